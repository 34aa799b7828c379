"""A small edit reuses the last snapshot's files, and gives the same result as writing them anew."""

import json
import os
import shutil
from datetime import timedelta

import duckdb
import numpy as np
import pytest

from caselore import Caselore, CaseloreError
from caselore.ingest import publish
from caselore.retrieval import index
from caselore.retrieval.index import INDEX_FOLDER, index_is_whole, rebuild_index
from caselore.retrieval.snapshot import Snapshot

from support.homes import files_holding, write_files, write_lines
from support.operations import kept_snapshots, stored_text

pytestmark = pytest.mark.slow

TOPICS = ("printer", "kiosk", "rota", "invoice", "badge")
ROWS = [{"_id": f"n{n:02}", "text": f"Restart {TOPICS[n % 5]} {n}."} for n in range(90)]
ARTICLES = {
    "a-refunds.md": "# Refunds\n\n## Cards\n\nA refund takes ten days.\n\n## Cash\n\nAt the till.",
    "b-vault.md": "# Vault\n\nThe quokkafjord procedure opens the vault.",
}


@pytest.fixture(scope="module")
def first_state(tmp_path_factory):
    """Snapshots hold the paths of files, so the source folder keeps its place."""
    folder = tmp_path_factory.mktemp("edits")
    write_lines(write_files(folder / "kb", ARTICLES) / "notes.jsonl", ROWS)
    Caselore(folder / "home").ingest(folder / "kb", audience="public")
    shutil.copytree(folder / "kb", folder / "original")
    return folder


@pytest.fixture
def kb(first_state):
    shutil.rmtree(first_state / "kb")
    return shutil.copytree(first_state / "original", first_state / "kb")


@pytest.fixture
def lore(first_state, kb, home):
    return Caselore(shutil.copytree(first_state / "home", home))


def live(lore):
    return lore.home / "snapshots" / kept_snapshots(lore.home)[0]


def edit(lore, kb, files):
    """Publishes the files, and says whether the last snapshot's index was reused."""
    before = (live(lore) / INDEX_FOLDER / "main.f32").stat()
    write_files(kb, files)
    assert lore.ingest().published
    return os.path.samestat(before, (live(lore) / INDEX_FOLDER / "main.f32").stat())


def as_searched(folder):
    """All that a search can see of a snapshot, by chunk id."""
    snapshot, seen = Snapshot(folder), {}
    terms = ["refund", "vault", "restart", "printer", "ten", "quokkafjord", "ink"]
    query, bm25 = np.full(384, 384**-0.5, np.float32), snapshot.bm25
    scores, scan = bm25.scores(terms), snapshot.vectors.scan(query)
    other = snapshot.bm25_with(2.0, 0.1).scores(terms)
    doc_ids = [doc_id for (doc_id,) in snapshot.query("SELECT doc_id FROM snapshot.documents")]
    for row in snapshot.rows_by_doc_id:
        hit, owner = snapshot.hit(row), snapshot.owners[row]
        assert doc_ids[owner] == hit.doc_id
        seen[hit.chunk_id] = (
            hit,
            snapshot.blocks(row),
            snapshot.rows_of(owner).index(row),
            [mask[owner] for mask in snapshot.traits.values()],
            snapshot.vectors.read([row]).tobytes(),
            (scores[row], other[row], scan[row]),
            [term for term in terms if row in bm25.postings(term)[0]],
        )
    return list(seen.items()), bm25.size, set(bm25.vocabulary), [*map(bm25.idf, terms)]


def as_queried(folder):
    with duckdb.connect(folder / "knowledge.duckdb", read_only=True) as db:
        tables = ("items", "records", "documents", "chunks")
        return [db.sql(f"FROM {table} ORDER BY ALL").fetchall() for table in tables]


def test_a_run_of_edits_gives_what_writing_everything_gives(lore, kb, tmp_path, monkeypatch):
    twin = Caselore(shutil.copytree(lore.home, tmp_path / "twin"))
    rows = [*ROWS[:7], ROWS[7] | {"text": "Shake the ink."}, *ROWS[8:]]
    for files in (
        {"a-refunds.md": "# Refunds\n\nA refund takes five days.", "c-ink.md": "Ink dries."},
        {"notes.jsonl": "".join(json.dumps(row) + "\n" for row in rows)},
        {"b-vault.md": "---\naudience: internal\n---\n# Vault\n\nAsk the duty manager."},
        {"a-refunds.md": ARTICLES["a-refunds.md"], "broken.json": "{"},
    ):
        assert edit(lore, kb, files)
        with monkeypatch.context() as patch:
            patch.setattr(publish, "_MOST_CHANGED", 0)
            assert not edit(twin, kb, {})

        assert as_searched(live(lore)) == as_searched(live(twin))
        assert as_queried(live(lore)) == as_queried(live(twin))

    assert "kb/b-vault.md" not in [hit.doc_id for hit in lore.search("vault", public_only=True)]
    assert not lore.ingest().published
    rebuild_index(live(lore))
    assert as_searched(live(lore)) == as_searched(live(twin))


def test_an_edit_leaves_the_earlier_snapshot_as_it_was_for_readers_and_rollback(lore, kb):
    first = live(lore)
    before = {file: file.read_bytes() for file in first.rglob("*") if file.is_file()}

    assert edit(lore, kb, {"b-vault.md": "# Vault\n\nAsk the duty manager."})

    assert {file: file.read_bytes() for file in before} == before
    assert not lore.search("quokkafjord", mode="bm25")
    lore.rollback()
    assert lore.search("quokkafjord", mode="bm25")


def test_words_that_are_edited_out_leave_the_live_snapshot_at_once_and_then_the_home(lore, kb):
    assert edit(lore, kb, {"b-vault.md": "# Safe\n\nThe numbatfjord procedure opens it."})
    assert files_holding(live(lore), "quokkafjord") == files_holding(live(lore), "Vault") == []
    assert live(lore) / "knowledge.duckdb" in files_holding(live(lore), "numbatfjord")

    for number in range(3):  # until no kept snapshot has either text
        assert edit(lore, kb, {"b-vault.md": f"# Safe\n\nAsk manager {number}."})
        assert files_holding(live(lore), "numbatfjord") == []
    assert files_holding(lore.home, "fjord") == [] and "fjord" not in stored_text(lore.home)


def test_an_edit_gives_no_new_checksum_to_a_damaged_file(lore, kb, monkeypatch):
    monkeypatch.setattr(index, "_ALWAYS_CHECKED_BYTES", 0)
    lines = live(lore) / INDEX_FOLDER / "main.chunks.jsonl"
    lines.write_bytes(lines.read_bytes().replace(b"ten days", b"two days"))

    assert not edit(lore, kb, {"b-vault.md": "# Vault\n\nAsk the duty manager."})
    assert files_holding(live(lore), "two days") == []


@pytest.mark.parametrize("cause", ["removal", "a week", "many changes", "damage"])
def test_everything_is_written_afresh_after(lore, kb, monkeypatch, cause):
    files = {"b-vault.md": "# Vault\n\nAsk the duty manager."}
    if cause == "removal":
        (kb / "a-refunds.md").unlink()
    elif cause == "a week":
        monkeypatch.setattr(publish, "_REWRITE_AFTER", timedelta(seconds=-5))
    elif cause == "many changes":
        assert edit(lore, kb, {f"{n}.md": f"Note {n}." for n in range(9)})
        files["c-ink.md"] = "Ink dries."
    else:
        (live(lore) / INDEX_FOLDER / "main.holders.npy").write_bytes(b"")

    assert not edit(lore, kb, files)
    assert files_holding(live(lore), "quokkafjord") == []


def test_an_edit_is_published_where_there_are_no_hard_links(lore, kb, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr(index.os, "link", refuse)
    edit(lore, kb, {"c-ink.md": "Ink dries."})

    assert (live(lore) / INDEX_FOLDER / "recent.f32").exists()
    assert index_is_whole(live(lore), thorough=True)


def test_any_damaged_file_of_the_index_is_noticed(lore, kb):
    assert edit(lore, kb, {"c-ink.md": "Ink dries."})
    folder = live(lore)
    before = as_searched(folder)
    for file in (folder / INDEX_FOLDER).iterdir():
        whole = file.read_bytes()
        for damaged in (whole[:-1], bytes([whole[0] ^ 1]) + whole[1:]):
            file.write_bytes(damaged)
            assert not index_is_whole(folder), file.name
        file.unlink()
        assert not index_is_whole(folder), file.name
        file.write_bytes(whole)
    assert index_is_whole(folder)

    (folder / INDEX_FOLDER / "main.traits.npz").write_bytes(b"")

    assert as_searched(folder) == before
    assert index_is_whole(folder, thorough=True)


def test_damage_inside_a_large_file_is_explained_and_found_by_the_thorough_check(lore, monkeypatch):
    monkeypatch.setattr(index, "_ALWAYS_CHECKED_BYTES", 0)
    lines = live(lore) / INDEX_FOLDER / "main.chunks.jsonl"
    lines.write_bytes(b"?" * lines.stat().st_size)

    with pytest.raises(CaseloreError, match="caselore repair"):
        lore.search("refund")
    assert not index_is_whole(live(lore), thorough=True)
