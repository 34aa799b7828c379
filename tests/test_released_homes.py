"""Every home and backup that a release wrote must open, whole, in this one."""

import json
import shutil
import zipfile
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


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def released(request, home):
    shutil.unpack_archive(request.param, home)
    return Caselore(home)


def expected(lore, what):
    return json.loads((lore.home / "expected.json").read_text())[what]


def test_there_is_a_home_to_open():
    assert ARCHIVES and BACKUPS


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


def test_every_file_and_table_of_it_is_still_known(released):
    (released.home / "expected.json").unlink()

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
