import json
import shutil
import sqlite3

import duckdb
import pytest

from caselore import Caselore, CaseloreError
from caselore.core.database import Database
from caselore.core.errors import NewerFormatError
from caselore.ingest import chunk, embed

from support.endpoints import free_port
from support.homes import write_files, write_lines

ARTICLES = {
    "refunds.md": "# Refunds\n\n## Cards\n\nA refund takes ten days.\n\n## Cash\n\nAt the till.",
    "delivery.txt": "Parcels leave the depot every weekday at noon.",
    "setup/wifi.html": "<h1>Wi-Fi</h1><p>Hold the blue button until the lamp blinks.</p>",
}
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture
def lore(home, kb):
    lore = Caselore(home)
    lore.ingest(write_files(kb, {k: v for k, v in ARTICLES.items() if not k.endswith("html")}))
    return lore


def live_database(lore):
    return lore.home / "snapshots" / lore.status()["snapshot"] / "knowledge.duckdb"


def test_a_snapshot_is_plain_tables_that_sql_can_query(home, kb):
    lore = Caselore(home)
    result = lore.ingest(write_files(kb, ARTICLES))

    with duckdb.connect(live_database(lore), read_only=True) as db:
        ids = db.sql("SELECT doc_id FROM documents").fetchall()
        kinds = db.sql("SELECT DISTINCT typeof(vector) FROM chunks").fetchall()
    assert ids == [("kb/delivery.txt",), ("kb/refunds.md",), ("kb/setup/wifi.html",)]
    assert kinds == [("FLOAT[384]",)]
    assert (result.added, result.embedded) == (3, 4)


def test_only_the_changed_chunk_is_embedded(lore, kb):
    write_files(kb, {"refunds.md": ARTICLES["refunds.md"].replace("ten", "five")})

    result = lore.ingest()

    assert (result.changed, result.unchanged, result.embedded) == (1, 1, 1)
    assert "five days" in lore.search("how long does a refund take")[0].text


@pytest.mark.parametrize("mode", ["bm25", "vector", "hybrid"])
def test_deleted_article_leaves_every_search_mode(lore, kb, mode):
    assert lore.search("parcels depot", mode=mode)[0].doc_id == "kb/delivery.txt"
    (kb / "delivery.txt").unlink()

    assert lore.ingest().removed == 1
    assert "kb/delivery.txt" not in [hit.doc_id for hit in lore.search("parcels depot", mode=mode)]


def test_changing_the_model_embeds_everything_again_and_is_remembered(lore):
    before = lore.status()
    undecided = Caselore(lore.home, settings={"embedding": {"model": MINILM}})
    scores = [h.score for h in lore.search("refund", mode="vector")]
    assert [h.score for h in undecided.search("refund", mode="vector")] == scores

    result = lore.ingest(model=MINILM)

    assert result.embedded == before["chunks"]
    assert lore.status()["embedding_model"] == MINILM
    assert lore.search("money back", mode="vector")[0].doc_id == "kb/refunds.md"
    assert not Caselore(lore.home).ingest().published


@pytest.mark.parametrize("fault", ["model", "endpoint", "path"])
def test_a_bad_ingest_says_what_to_do_and_leaves_the_snapshot(lore, tmp_path, fault):
    before, missing = lore.status()["snapshot"], tmp_path / "nothing"
    embedding = {
        "model": {"model": str(missing)},
        "endpoint": {"endpoint": f"http://127.0.0.1:{free_port()}/v1"},
        "path": {},
    }[fault]

    with pytest.raises(CaseloreError, match=r"does not exist; |cannot be reached .*; start it"):
        Caselore(lore.home, settings={"embedding": embedding}).ingest(
            *[missing] if fault == "path" else []
        )

    assert lore.status()["snapshot"] == before


def test_a_malformed_line_is_named_and_its_document_stays(home, tmp_path):
    rows = [{"_id": name, "title": "", "text": f"About the {name}."} for name in ("ink", "drum")]
    corpus, lore = write_lines(tmp_path / "corpus.jsonl", rows), Caselore(home)
    lore.ingest(corpus)
    corpus.write_text(json.dumps(rows[0]) + '\n{"_id": "drum", "text": \n')

    result = lore.ingest()

    assert "line 2" in result.failed[0].reason.lower()
    assert lore.search("drum", mode="bm25")[0].doc_id == "drum"


def test_a_text_is_embedded_once_and_the_first_batch_leaves_before_the_last_is_cut(
    lore, tmp_path, monkeypatch
):
    monkeypatch.setattr(embed, "BATCH", 2)
    monkeypatch.setattr(embed, "_CHUNKS_PER_LOOKUP", 5)
    rows = [{"_id": f"d{n}", "title": "Shelf", "text": f"It holds {n % 7}."} for n in range(20)]
    cut, real, reports = [], chunk.chunk_document, []
    monkeypatch.setattr(chunk, "chunk_document", lambda *given: cut.append(1) or real(*given))

    result = lore.ingest(
        write_lines(tmp_path / "shelves.jsonl", rows),
        progress=lambda stage, *count: "Embed" in stage and reports.append((*count, len(cut))),
    )

    assert (result.added, result.embedded) == (20, 7)
    assert (reports[0], reports[-1]) == ((2, 20, 5), (20, 20, 20))
    with duckdb.connect(live_database(lore), read_only=True) as db:
        sql = "SELECT count(*), count(DISTINCT vector) FROM chunks WHERE text LIKE 'It holds%'"
        assert db.sql(sql).fetchall() == [(20, 7)]


def test_a_missing_index_is_rebuilt_from_the_tables(lore):
    before = lore.search("refund for a card")
    shutil.rmtree(next(live_database(lore).parent.glob("index-*")))

    assert Caselore(lore.home).search("refund for a card") == before


def test_a_database_migrates_in_order_and_refuses_a_newer_format(tmp_path):
    file, first = tmp_path / "state.sqlite", ["CREATE TABLE notes (text TEXT)"]
    with Database(file, "notes", [first]).transaction() as db:
        db.execute("INSERT INTO notes VALUES ('kept')")
    second = ["ALTER TABLE notes ADD COLUMN weight REAL DEFAULT 1"]

    assert [*Database(file, "notes", [first, second]).query("SELECT * FROM notes")[0]] == [
        "kept",
        1,
    ]
    with pytest.raises(NewerFormatError, match="Upgrade Caselore"):
        Database(file, "notes", [first]).query("SELECT * FROM notes")
    assert sqlite3.connect(file).execute("SELECT * FROM formats").fetchall() == [("notes", 2)]


def test_a_snapshot_written_in_slices_keeps_each_chunk_with_its_vector(lore, kb, monkeypatch):
    monkeypatch.setattr("caselore.ingest.publish._SLICE_CHUNKS", 2)
    fruits = ("apples", "lemons", "mangoes", "plums", "walnuts")
    lore.ingest(write_files(kb, {f"{fruit}.txt": f"We sell {fruit}." for fruit in fruits}))

    ids = [hit.chunk_id for hit in lore.export()]
    assert ids == sorted(set(ids))
    assert len(ids) == 8
    for word in (*fruits, "delivery"):
        assert lore.search(word, mode="vector")[0].doc_id == f"kb/{word}.txt"


def test_quoted_history_is_indexed_only_while_the_message_that_it_quotes_is_absent(lore, kb):
    head = "From: pat@example.com\nSubject: Lamp\n"
    question = "The lamp on my printer blinks three times and then it stops printing labels."
    quoted = f"On Mon, 2 Mar 2026 at 10:00, Pat <pat@example.com> wrote:\n> {question}\n"
    reply = f"{head}In-Reply-To: <1@example.com>\n\nClose the lid firmly.\n\n{quoted}"

    def mails_after(files):
        lore.ingest(write_files(kb, files))
        return {hit.doc_id for hit in lore.export(filter={"kind": "ticket"})}

    assert mails_after({"b.eml": reply}) == {"kb/b.eml", "kb/b.eml#quoted"}
    first = f"{head}Message-ID: <1@example.com>\n\n{question}\n"
    assert mails_after({"a.eml": first}) == {"kb/a.eml", "kb/b.eml"}

    outlook = "See below.\n\nFrom: Pat\nSent: Monday\nTo: Help\nSubject: Lamp\n\n"
    nested = f"{outlook}Close the lid firmly.\n\n{quoted}"
    typed_in = f"{outlook}{question} Change the wombat roller."
    files = {
        "b.eml": f"Message-ID: <2@example.com>\n{reply}",
        "c.eml": f"{head}In-Reply-To: <2@example.com>\n\n{nested}",
        "d.eml": f"{head}In-Reply-To: <1@example.com>\n\n{typed_in}",
    }
    assert [doc_id for doc_id in mails_after(files) if "#" in doc_id] == ["kb/d.eml#quoted"]
    assert lore.search("wombat roller", mode="bm25")[0].doc_id == "kb/d.eml#quoted"
