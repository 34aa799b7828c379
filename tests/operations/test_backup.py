import json
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from caselore import Caselore, CaseloreError
from caselore.core.home import Home
from caselore.core.settings.editing import edit_settings
from caselore.pipelines.repair import repair
from caselore.server.keys import Keys

from support.commands import command, command_json
from support.homes import files_holding, run, run_process, write_files
from support.memories import KEYWORDS_ONLY
from support.operations import SECRET, edit, kept_snapshots, make_internal, passages, stored_text

pytestmark = pytest.mark.slow


def test_backup_restores_the_whole_home_elsewhere(small, home, tmp_path):
    small.memory.add("acme", "They pay by invoice.")
    write_files(home, {"labels/ours.csv": "question,article\n"})
    file, elsewhere = tmp_path / "b.zip", tmp_path / "elsewhere"
    command("backup", file)
    assert file.stat().st_mode & 0o077 == 0
    assert command_json("restore", file, "--home", elsewhere) == small.status()
    restored = Caselore(elsewhere)
    assert restored.search("money back")[0].doc_id == "help/refunds.md"
    assert [memory.text for memory in restored.memory.list("acme")] == ["They pay by invoice."]
    assert (elsewhere / "labels/ours.csv").exists()
    assert not restored.ingest().published


def test_backup_and_restore_work_while_the_home_is_in_use(small, articles, home, tmp_path):
    small.memory.add("acme", "Before.")
    done, file = threading.Event(), tmp_path / "b.zip"

    def serve():
        requests = 0
        while not done.wait(0.02):
            assert small.search("refund", mode="bm25")
            small.memory.add("busy", f"Note {requests}.")
            requests += 1
        return requests

    with ThreadPoolExecutor(1) as pool:
        serving = pool.submit(serve)
        try:
            run_process("backup", file)
            small.memory.add("acme", "After.")
            edit(articles / "rota.md", "wombat")
            Caselore(home).ingest()
            assert "--yes" in run("restore", file, code=2).stderr
            run_process("restore", file, "--yes")
        finally:
            done.set()
        assert serving.result() > 1
    assert small.search("wombat", mode="bm25") == []
    assert [memory.text for memory in small.memory.list("acme")] == ["Before."]


def test_restore_does_not_undo_what_was_withdrawn_since(small, articles, home, tmp_path):
    small.ask("How is the vault opened?", conversation="c", user="al")
    small.memory.add("acme", "Their account is ACC-73914.")
    keys = Keys(Home(home))
    keys.create("leaver")
    file = small.backup(tmp_path / "b.zip")
    with zipfile.ZipFile(file) as archive:
        assert SECRET.encode() in archive.read("state.sqlite")

    (articles / "vault.md").rename(articles / "safe.md")
    make_internal(articles / "rota.md")
    edit(home / "caselore.toml", "[redaction.patterns]\naccount = 'ACC-\\d+'")
    lore = Caselore(home, settings={"ingest": {"keep_snapshots": 2}})
    lore.ingest()
    edit(articles / "kiosk.md", "wombat")
    lore.ingest()  # no snapshot knows the vault's first name any more
    lore.forget("help/safe.md")
    keys.revoke("leaver")

    lore.restore(file)
    audiences = {doc_id: hit.audience for doc_id, hit in passages(home).items()}
    assert audiences == {
        "help/kiosk.md": "public",
        "help/refunds.md": "public",
        "help/rota.md": "internal",
    }
    assert files_holding(home, SECRET) + files_holding(home, "73914") == []
    assert SECRET not in stored_text(home)
    assert keys.all()[0].revoked_at


def test_restore_mends_a_damaged_home(small, home, tmp_path):
    Caselore(home).memory.add("acme", "They pay by invoice.")
    file, copy = small.backup(tmp_path / "b.zip"), tmp_path / "copy"
    Caselore(copy).restore(file)
    database = f"snapshots/{kept_snapshots(home)[0]}/knowledge.duckdb"
    write_files(copy, dict.fromkeys(["current.json", "state.sqlite", database], "noise " * 999))
    Caselore(copy).restore(file)
    assert (len(passages(copy)), Caselore(copy).memory.count("acme")) == (4, 1)


@pytest.mark.parametrize("fault", ["missing", "cut short", "altered", "other zip", "newer"])
def test_bad_backup_is_refused_and_changes_nothing(small, home, tmp_path, fault):
    data, file = small.backup(tmp_path / "good.zip").read_bytes(), tmp_path / "bad.zip"
    middle = len(data) // 2
    if fault in ("cut short", "altered"):
        rest = b"\xff" * 400 + data[middle + 400 :] if fault == "altered" else b""
        file.write_bytes(data[:middle] + rest)
    elif fault != "missing":
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr("backup.json" if fault == "newer" else "a", json.dumps({"format": 9}))
    before = small.status()
    with pytest.raises(CaseloreError, match="nothing was changed"):
        small.restore(file)
    assert small.status() == before


def test_backup_never_overwrites_or_lands_in_the_home(small, home, tmp_path):
    write_files(tmp_path, {"taken.zip": "precious"})
    for file, reason in (
        (tmp_path / "taken.zip", "exists already"),
        (home / "b.zip", "outside the home"),
        (tmp_path / "no/folder/b.zip", "could not be made"),
    ):
        with pytest.raises(CaseloreError, match=reason):
            small.backup(file)
    assert (tmp_path / "taken.zip").read_text() == "precious"


def test_restore_knows_a_document_that_was_edited_and_renamed_before_it_was_withdrawn(
    small, articles, home, tmp_path
):
    file, lore = (
        small.backup(tmp_path / "b.zip"),
        Caselore(home, settings={"ingest": {"keep_snapshots": 2}}),
    )
    for name in ("vault.md", "rota.md"):
        edit(articles / name, "It has changed.")
    lore.ingest()
    for name in ("vault.md", "rota.md"):
        (articles / name).rename(articles / f"new-{name}")
    lore.ingest()
    make_internal(articles / "new-rota.md")
    lore.ingest()
    lore.forget("help/new-vault.md")

    lore.restore(file)
    assert files_holding(home, SECRET) == []
    assert passages(home)["help/rota.md"].audience == "internal"


def test_restore_keeps_a_source_closed_or_removed_and_deleted_memories_gone(small, home, tmp_path):
    lore = Caselore(home, settings=KEYWORDS_ONLY)
    lore.add_source("notes", write_files(tmp_path / "notes", {"a.md": "Feed the wombat."}))
    lore.ingest()
    kept, gone = (
        lore.memory.add("acme", text) for text in ("They pay late.", "They keep axolotls.")
    )
    lore.memory.add("Quoll Cafe", "Numbatsson runs it.")
    file = lore.backup(tmp_path / "b.zip")
    lore.memory.prune("Quoll Cafe", keep=0)  # so that the erasure finds nothing but the backup's
    lore.memory.delete("quoll cafe")
    lore.memory.delete("acme", ids=[gone.id])
    lore.memory.add("Quoll Cafe", "They have come back.")
    edit_settings(Home(home), {("sources", "help", "audience"): None})
    lore.remove_source("notes")
    later = lore.backup(tmp_path / "later.zip")

    lore.restore(file)
    lore.ingest()
    assert {(d.partition("/")[0], hit.audience) for d, hit in passages(home).items()} == {
        ("help", "internal")
    }
    assert (lore.memory.namespaces(), lore.memory.list("acme")[0].id) == ({"acme": 1}, kept.id)
    assert [word for word in ("Numbatsson", "axolotls", "uoll") if files_holding(home, word)] == []
    lore.restore(later)
    assert lore.memory.count("Quoll Cafe") == 1


@pytest.mark.parametrize(
    ("key", "value"), [("exclude", ["vault.*"]), ("include", ["r*.md", "kiosk.md"])]
)
def test_restore_keeps_out_what_a_source_no_longer_reads(small, home, tmp_path, key, value):
    file = small.backup(tmp_path / "b.zip")
    edit_settings(Home(home), {("sources", "help", key): value})
    Caselore(home).ingest(allow_removals=True)

    Caselore(home).restore(file)
    assert (len(passages(home)), SECRET in stored_text(home)) == (3, False)
    assert Caselore(home).ingest().added == 0
    Caselore(home).restore(file)
    edit_settings(Home(home), {("sources", "help", key): None})
    assert Caselore(home).ingest().added == 1


def test_restore_brings_back_a_deleted_file_of_a_source_that_only_grew(
    small, articles, home, tmp_path
):
    file = small.backup(tmp_path / "b.zip")
    (articles / "vault.md").unlink()
    more = write_files(tmp_path / "more", {"a.md": "Feed the wombat."})
    edit_settings(Home(home), {("sources", "help", "paths"): [str(articles), str(more)]})
    Caselore(home).ingest(allow_removals=True)
    Caselore(home).restore(file)
    assert "help/vault.md" in passages(home)


def test_a_released_home_that_loses_its_keys_accepts_none_from_a_backup(home, tmp_path):
    """That release recorded revocations in state.sqlite alone."""
    fixtures = Path(__file__).parents[1] / "fixtures"
    shutil.unpack_archive(fixtures / "home-format-1.zip", home)
    shutil.copytree(home, tmp_path / "then")
    file = Caselore(tmp_path / "then").backup(tmp_path / "b.zip")
    key = json.loads((home / "expected.json").read_text())["key"]
    (home / "state.sqlite").write_bytes(b"")

    Caselore(home).restore(file)
    keys = Keys(Home(home))
    assert keys.ever_created() and keys.find(key) is None
    assert repair(Home(home), confirm=True).confirmed
    assert keys.find(key)


def test_the_leads_later_lesson_outlasts_a_restore(small, tmp_path):
    question = "When does a refund reach the card?"
    small.lessons.add(question, "help/kiosk.md", user="dana", as_lead=False)
    backup = small.backup(tmp_path / "backup.zip")
    ruling = small.lessons.add(question, "help/refunds.md")

    small.restore(backup)

    assert ruling.id in {lesson.id for lesson in small.lessons.list() if lesson.confirmed_at}
    assert small.ask(question).sources[0].doc_id == "help/refunds.md"
