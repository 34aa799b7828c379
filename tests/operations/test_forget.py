import os
import pty
import shutil
import subprocess

import duckdb
import pytest

from caselore import Caselore, CaseloreError

from support.commands import command, command_json
from support.homes import COMMAND, files_holding, write_files, write_lines
from support.operations import SECRET, edit, kept_snapshots, passages, run_killed, stored_text

pytestmark = pytest.mark.slow

TICKETS = """id,subject,description,status,resolution
1,Kiosk frozen,The kiosk of account ACC-73914 hangs,solved,Hold the power button for ten seconds
2,Rota missing,Nobody at Zanzibar Bakery sees the rota,solved,Publish it from the calendar page
"""


def holds(home, text):
    return bool(files_holding(home, text)), text in stored_text(home)


def test_forgotten_text_is_in_no_file_and_does_not_come_back(small, articles, home, tmp_path):
    edit(articles / "vault.md", "It is logged.")
    small.ingest()
    assert small.ask("How is the vault opened?", conversation="c", user="al").answered
    question = {"_id": "1", "text": "Who opens the vault?", "relevant": ["help/vault.md"]}
    small.evaluate(write_lines(tmp_path / "labels.jsonl", [question]))
    edit(articles / "vault.md", "It is filmed.")
    run_killed("caselore.ingest.publish:build_index:1", "ingest")
    places = {file.relative_to(home).parts[0] for file in files_holding(home, SECRET)}
    assert {"snapshots", "work"} < places
    assert any(place.startswith("state.sqlite") for place in places)
    assert holds(home, SECRET) == (True, True)

    assert command_json("forget", "help/vault.md", "--yes")["erased"] == ["help/vault.md"]
    assert holds(home, SECRET) == (False, False)
    assert not list(home.glob("cache/*.sqlite"))
    assert len(kept_snapshots(home)) == 2
    assert "help/vault.md" not in [hit.doc_id for hit in small.search("vault")]
    small.rollback()
    edit(articles / "rota.md", "It is printed.")  # so that there is something to write
    run_killed("caselore.ingest.publish:build_index:1", "ingest", "--reread")
    assert holds(home, SECRET) == (False, False)
    small.ingest(reread=True)
    assert holds(home, SECRET) == (False, False)
    assert len(passages(home)) == 3


def test_forgotten_text_goes_under_its_earlier_name_and_stays_out_under_a_new_one(
    small, articles, home
):
    (articles / "vault.md").rename(articles / "safe.md")
    small.ingest()
    small.forget("help/safe.md")
    assert holds(home, SECRET) == (False, False)
    (articles / "safe.md").rename(articles / "strongroom.md")
    small.ingest()
    assert holds(home, SECRET) == (False, False)

    assert [entry["doc_id"] for entry in command_json("forget", "--list")["erased"]] == [
        "help/safe.md"
    ]
    command("forget", "--lift", "help/safe.md")
    assert small.ingest().added == 1
    assert SECRET in passages(home)["help/strongroom.md"].text


def test_filter_reaches_a_document_that_only_an_old_snapshot_holds(small, articles, home):
    (articles / "vault.md").unlink()
    small.ingest()
    assert holds(home, SECRET) == (True, True)
    assert small.forget(filter={"title": "Vault"}).erased == ("help/vault.md",)
    assert holds(home, SECRET) == (False, False)


def test_one_ticket_of_an_export_is_forgotten_and_let_back_in(home, kb):
    lore = Caselore(home)
    lore.ingest(write_files(kb, {"tickets.csv": TICKETS}))
    lore.forget("kb:ticket:2")
    assert (set(passages(home)), holds(home, "Zanzibar")) == ({"kb:ticket:1"}, (False, False))
    lore.unforget("kb:ticket:2")
    assert lore.ingest().added == 1


def test_twin_is_named_and_stays(small, articles, home):
    shutil.copy(articles / "vault.md", articles / "copy.md")
    small.ingest()
    assert small.forget("help/vault.md").twins == ("help/copy.md",)
    small.ingest(reread=True)
    assert "help/copy.md" in passages(home)


def test_everything_can_be_forgotten_and_the_home_still_works(small, articles):
    assert len(small.forget(filter={"source": "help"}).erased) == 4
    assert (small.search("refund"), small.status()["documents"]) == ([], 0)
    write_files(articles, {"new.md": "# New\n\nSome words.\n"})
    assert small.ingest().added == 1


def test_forget_asks_first(small, home):
    assert "--yes" in command("forget", "help/vault.md", code=2)
    assert small.forget("help/vault.md", dry_run=True).erased == ("help/vault.md",)
    keyboard, terminal = pty.openpty()
    for answer, documents in ((b"n\n", 4), (b"y\n", 3)):
        os.write(keyboard, answer)
        subprocess.run([COMMAND, "forget", "help/vault.md"], stdin=terminal, capture_output=True)
        assert len(passages(home)) == documents
    os.close(keyboard)
    os.close(terminal)


def test_mistaken_forget_erases_nothing(small, home):
    with pytest.raises(CaseloreError, match=r"No snapshot holds help/typo\.md"):
        small.forget("help/vault.md", "help/typo.md")
    with pytest.raises(CaseloreError, match="Name the documents"):
        small.forget(filter={})
    with pytest.raises(CaseloreError, match="was not erased"):
        small.unforget("help/vault.md")
    assert small.forget(filter={"tag": "nothing"}).erased == ()
    assert len(passages(home)) == 4


def test_killed_forget_hides_at_once_and_the_next_run_finishes_it(small, articles, home):
    edit(articles / "rota.md", "wombat")
    small.ingest()
    small.ask("How is the vault opened?", conversation="c", user="al")
    run_killed("caselore.ingest.rewrite:write_snapshot:1", "forget", "help/vault.md", "--yes")
    assert "help/vault.md" not in passages(home)
    assert holds(home, SECRET) == (True, True)
    small.ingest()
    assert holds(home, SECRET) == (False, False)


def test_new_redaction_pattern_reaches_old_snapshots_and_memory(home, kb):
    lore = Caselore(home)
    lore.ingest(write_files(kb, {"tickets.csv": TICKETS}))
    edit(kb / "tickets.csv", "3,Refund late,No money yet,open,")
    lore.ingest()
    lore.memory.add("acme", "Their account is ACC-73914.")
    assert holds(home, "73914") == (True, True)
    shutil.rmtree(kb)  # so that reading it again cannot be what masks it
    edit(home / "caselore.toml", "[redaction.patterns]\naccount = 'ACC-\\d+'")
    lore.ingest()
    assert holds(home, "73914") == (False, False)
    assert len(kept_snapshots(home)) == 2
    assert "[ACCOUNT]" in passages(home)["kb:ticket:1"].text
    assert [memory.text for memory in lore.memory.list("acme")] == ["Their account is [ACCOUNT]."]


def test_a_warning_that_quotes_a_forgotten_document_goes_with_it(small, articles, home):
    edit(articles / "vault.md", "Ask [her](Wilhelmina.md).")
    small.ingest()
    with duckdb.connect(
        home / "snapshots" / kept_snapshots(home)[0] / "knowledge.duckdb", True
    ) as db:
        assert "Wilhelmina" in repr(db.sql("SELECT problems FROM items").fetchall())
    assert small.forget("help/vault.md").stores == {"copies_in_snapshots": 2}
    assert holds(home, "Wilhelmina") == (False, False)
