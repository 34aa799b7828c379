"""Every home and backup that a release wrote must open, whole, in this one."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import tomlkit

from caselore import Caselore
from caselore.core.home import Home
from caselore.core.settings import removed
from caselore.core.settings.removed import REMOVED_KEYS
from caselore.state.audit import AuditTrail
from caselore.state.ledger import Ledger
from caselore.state.note_queue import Queue

from support.homes import files_holding, write_files
from support.operations import stored_text
from support.serving import serving
from support.stores import unlisted

pytestmark = pytest.mark.slow

FIXTURES = Path(__file__).parent / "fixtures"
ARCHIVES = sorted(FIXTURES.glob("home-format-*.zip"))
BACKUPS = sorted(FIXTURES.glob("backup-*.zip"))
CASES = sorted(FIXTURES.glob("cases-*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def released(request, home):
    shutil.unpack_archive(request.param, home)
    return Caselore(home)


def expected(lore, what):
    return json.loads((lore.home / "expected.json").read_text())[what]


def test_there_is_a_home_to_open():
    assert ARCHIVES and BACKUPS and CASES


def test_every_passage_is_there_and_can_be_found(released):
    stored = expected(released, "passages")
    found = [hit.to_dict() for hit in released.export()]

    assert [{key: hit[key] for key in stored[0]} for hit in found] == stored
    for mode in ("bm25", "vector", "hybrid"):
        assert released.search("pair the printer", mode=mode)[0].doc_id == "help/wifi.md"
    assert {source["name"] for source in released.status()["sources"]} == {"help", "tickets"}


def test_conversations_memories_feedback_and_reports_are_there(released):
    asked = released.conversation("case-1", user="dana").turns[0]

    assert asked.text == "How long does a refund take?"
    assert "Chromebooks" in released.memory.search("acme", "Which laptops?")[0].text
    assert [released.memory.count("acme", user=user) for user in ("dana", "lee")] == [2, 1]
    assert asked.text in [question.text for question in released.labels().questions]
    assert released.reports()[0].to_dict()["questions"] == 2


@pytest.mark.parametrize("released", ARCHIVES[1:], ids=lambda zip: zip.stem, indirect=True)
def test_what_the_second_release_added_is_there(released):
    (reply,) = released.replies.list(status="approved")
    (turn,) = released.cases.open("case-2", user="lee")["turns"]
    taught = {lesson.question: lesson.doc_id for lesson in released.lessons.list()}

    assert released.ask("How do I pair the printer?", reply=True).approved_reply.id == reply.id
    confirmed = [lesson.question for lesson in released.lessons.list() if lesson.confirmed_at]
    assert confirmed == ["The gadget will not talk to my laptop"]
    assert turn["question"] == "When is my refund?"
    (draft,) = turn["versions"]
    assert (draft["answer"]["disposition"], draft["instruction"]) == ("answer", "")
    assert taught["The gadget will not talk to my laptop"] == "help/wifi.md"
    assert released.usage(days=3660).questions >= 3
    assert [entry.action for entry in AuditTrail(Home(released.home)).entries()] == ["sync"]
    assert Queue(Home(released.home)).next("desk").ticket == "7"
    assert files_holding(released.home, "quokkafjord") == []


@pytest.mark.parametrize("released", ARCHIVES[3:], ids=lambda zip: zip.stem, indirect=True)
def test_a_case_of_the_fourth_format_is_there(released):
    stored = expected(released, "case")

    assert known_fields(released.cases.open("case-3", user="lee"), stored) == stored


def test_every_file_and_table_of_it_is_still_known(released):
    (released.home / "expected.json").unlink()
    released.conversations()  # which takes in the tables that cases once had

    assert unlisted(released.home) == set()


def test_its_key_still_opens_the_server(released):
    with serving(released.home) as server:
        assert server.client(None).get("/v1/me").status_code == 401
        assert server.client(expected(released, "key")).get("/v1/me").json()["user"] == "dana"


def test_it_takes_new_knowledge_and_rolls_back_with_its_withdrawals(released, kb):
    result = released.ingest(write_files(kb, {"ink.md": "Ink dries in a minute."}))
    assert (result.added, result.embedded) == (1, 1)

    released.rollback()
    released.rollback()

    audiences = {hit.doc_id: hit.audience for hit in released.export()}
    assert audiences == {
        "help/paper.md": "internal",
        "help/refunds.md": "public",
        "help/wifi.md": "public",
    }
    assert list(released.forgotten()) == ["help/old-prices.md"]


def known_fields(value, stored):
    """The value as JSON, without the fields that later releases added."""
    if hasattr(value, "to_dict"):
        value = value.to_dict()
    if isinstance(stored, dict):
        return {key: known_fields(value[key], stored[key]) for key in stored}
    if isinstance(stored, list):
        return [known_fields(*pair) for pair in zip(value, stored, strict=True)]
    return value


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda backup: backup.stem)
def test_a_released_backup_restores_whole(backup, home, kb):
    stored, lore = json.loads(backup.with_suffix(".json").read_text()), Caselore(home)

    lore.restore(backup)

    for name, records in {
        "passages": lore.export(),
        "memories": lore.memory.export("acme", user="dana"),
        "conversations": [lore.conversation(id, user="dana") for id in ("case-0", "case-1")],
    }.items():
        assert known_fields(records, stored[name]) == stored[name]
    assert lore.search("pair the printer")[0].doc_id == "help/wifi.md"
    assert "Chromebooks" in lore.memory.search("acme", "Which laptops?")[0].text
    assert {q.text: list(q.relevant) for q in lore.labels().questions} == stored["votes"]
    with serving(home) as server:
        me = {name: server.client(key).get("/v1/me") for name, key in stored["keys"].items()}
    assert (me["dana"].json()["role"], me["widget"].json()["public_only"]) == ("admin", True)
    assert me["revoked"].status_code == 401

    erased = "# Old prices\n\nA roll of quokkafjord labels used to cost three euros."
    lore.ingest(write_files(kb, {"prices.md": erased, "ink.md": "Ink dries in a minute."}))
    assert lore.forgotten() == stored["forgotten"]
    assert "Ink dries" in stored_text(home) and "quokkafjord" not in stored_text(home)
    assert files_holding(home, "quokkafjord") == []


@pytest.mark.parametrize("backup", BACKUPS[1:], ids=lambda backup: backup.stem)
def test_a_backup_restores_what_the_second_release_added(backup, home):
    stored, lore = json.loads(backup.with_suffix(".json").read_text()), Caselore(home)

    lore.restore(backup)

    for name, found in {
        "lessons": lore.lessons.list(),
        "replies": lore.replies.list(),
        "case": lore.cases.open("case-3", user="lee"),
        "usage": lore.usage(),
    }.items():
        assert stored[name] and known_fields(found, stored[name]) == stored[name]
    assert lore.ask("The gadget will not talk to my laptop").sources[0].doc_id == "help/wifi.md"
    draft = lore.ask("How do I pair the printer?", reply=True)
    assert draft.approved_reply.id == stored["replies"][0]["id"]
    assert Queue(Home(home)).next("desk").ticket == "7"
    assert any(event.erasure for event in Ledger.load(Home(home)).events.values())
    assert lore.memory.count("gone") == 0 and files_holding(home, "quokkafjord") == []


def test_settings_with_removed_keys_open_and_restore_with_a_warning(home, tmp_path, caplog):
    old = tmp_path / "old.zip"
    with zipfile.ZipFile(BACKUPS[-1]) as backup, zipfile.ZipFile(old, "w") as changed:
        settings = tomlkit.parse(backup.read("caselore.toml"))
        settings["sources"]["help"]["tickets_per_run"] = 7
        for table, key in (name.split(".") for name in REMOVED_KEYS):
            settings.setdefault(table, {})[key] = False
        settings["answer"]["similar_tickets"] = 0
        changed.writestr("caselore.toml", tomlkit.dumps(settings))
        for name in set(backup.namelist()) - {"caselore.toml"}:
            changed.writestr(name, backup.read(name))

    removed._warn_once.cache_clear()

    Caselore(home).restore(old)

    for name in (*REMOVED_KEYS, "sources.help.tickets_per_run"):
        assert caplog.text.count(f"{name} is no longer used") == 1
    lore = Caselore(home)
    answer = lore.ask("When do I get my money back?")
    assert answer.answered and not answer.similar_tickets
    assert all("tickets_per_run" not in source for source in lore.sources())
    assert lore.repair(dry_run=True).to_dict()["faults"] == []


@pytest.fixture(params=CASES, ids=lambda archive: archive.stem)
def with_cases(request, tmp_path):
    """A folder with `home`, its `backup.zip` and `expected.json`."""
    shutil.unpack_archive(request.param, tmp_path / "old")
    return tmp_path / "old"


def assert_cases_are_whole(lore, folder):
    stored = json.loads((folder / "expected.json").read_text())
    listed = lore.cases.search("", user="dana", limit=99, offset=0)["cases"]
    assert {case["id"] for case in listed} == {case["id"] for case in stored["cases"]}
    for case in stored["cases"]:
        assert known_fields(lore.cases.open(case["id"], user="dana"), case) == case
    said = {
        each.id: lore.conversation(each.id, user="dana") for each in lore.conversations(user="dana")
    }
    assert {id: each.to_dict()["turns"] for id, each in said.items()} == stored["turns"]
    assert unlisted(lore.home) == set() and not files_holding(lore.home, "dibbler")


def test_cases_open_whole_and_a_restore_under_an_open_home_keeps_a_deleted_one_away(with_cases):
    lore = Caselore(with_cases / "home")
    assert_cases_are_whole(lore, with_cases)

    lore.restore(with_cases / "backup.zip")
    assert_cases_are_whole(lore, with_cases)

    lore.cases.delete("worked", user="dana")
    lore.cases.save("ended", user="dana", customer="yew", filter={}, typed="")
    lore.restore(with_cases / "backup.zip")
    assert not files_holding(lore.home, "Our vans")
    assert "Kept after" in json.dumps(lore.memory.export_customer("yew"))
    assert "Kept after" not in json.dumps(lore.memory.export_customer("elm"))


def test_erasing_a_customer_reaches_what_repeated_their_reply_before_the_upgrade(with_cases):
    lore = Caselore(with_cases / "home")
    for reply in lore.replies.list():
        lore.replies.approve(reply.id, text="Hold the blue button.")
    assert "bandicoot" in lore.conversation("repeats", user="dana").turns[1].text
    assert "bandicoot" in repr(lore.memory.export("birch"))

    lore.memory.delete("acme")

    for _ in ("at once", "after a restore"):
        assert not files_holding(lore.home, "bandicoot")
        assert lore.cases.open("second", user="dana")["turns"] and lore.memory.count("elm")
        assert [turn.role for turn in lore.conversation("repeats", user="dana").turns] == ["user"]
        lore.restore(with_cases / "backup.zip")


# For each statement, a process opens a home or restores a backup, and dies as SQLite starts that.
_KILLER = """
import json, os, signal, sqlite3, sys
import caselore.erasure.people, caselore.pipelines.backup
from caselore import Caselore

statements, home, *backup = sys.argv[1:]
connect = sqlite3.connect

def watched(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda sql: statement in sql and os.kill(os.getpid(), signal.SIGKILL))
    return db

sqlite3.connect = watched
for statement in json.loads(statements):
    if not os.fork():
        lore = Caselore(home)
        for file in backup:
            lore.restore(file)
        lore.memory.export_customer("acme")
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
_IN_EVERY_MIGRATION = (
    "CREATE INDEX query_log_by_conversation",
    "ALTER TABLE turns ADD COLUMN edit",
    "DROP TABLE IF EXISTS case_answers",
    "REPLACE INTO formats VALUES ('conversations'",
    "CREATE INDEX replies_by_answer",
)
_AMONG_CASES = (
    "UPDATE turns SET id",
    "INSERT INTO turns",
    "UPDATE replies SET origins",
)


def kill_at_each(statements, home, *backup):
    """Each run starts from what the last one left."""
    command = [sys.executable, "-P", "-c", _KILLER, json.dumps(statements), home, *backup]
    done = subprocess.run(command, capture_output=True, text=True)
    assert [*map(int, done.stdout.split())] == [-signal.SIGKILL] * len(statements), done.stderr


@pytest.mark.parametrize("released", ARCHIVES[:2], ids=lambda zip: zip.stem, indirect=True)
def test_a_home_opens_whole_after_kills_in_its_migration(released):
    kill_at_each(_IN_EVERY_MIGRATION, released.home)

    with closing(sqlite3.connect(released.home / "state.sqlite")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    test_every_passage_is_there_and_can_be_found(released)
    test_conversations_memories_feedback_and_reports_are_there(released)


@pytest.mark.parametrize("backup", BACKUPS[:-1], ids=lambda backup: backup.stem)  # the last is new
def test_a_backup_restores_whole_after_kills_in_its_migration(backup, home, kb):
    kill_at_each(_IN_EVERY_MIGRATION, home, backup)

    test_a_released_backup_restores_whole(backup, home, kb)


def test_cases_are_whole_after_kills_in_their_migration_and_in_their_backups(with_cases):
    home, backup = with_cases / "home", with_cases / "backup.zip"
    kill_at_each((*_AMONG_CASES[:2], _IN_EVERY_MIGRATION[3], _AMONG_CASES[2]), home)
    assert_cases_are_whole(Caselore(home), with_cases)

    kill_at_each((*_AMONG_CASES[1:], "DELETE FROM conversations"), home, backup)
    shutil.rmtree(home / "work")  # the unpacked backup, which the next restore or erasure clears
    assert_cases_are_whole(lore := Caselore(home), with_cases)
    lore.restore(backup)
    assert_cases_are_whole(lore, with_cases)
