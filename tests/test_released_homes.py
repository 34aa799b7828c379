"""Every home that a release wrote must open, whole, in this one."""

import json
import shutil
from pathlib import Path

import pytest

from caselore import Caselore

from support.homes import write_files
from support.serving import serving

ARCHIVES = sorted((Path(__file__).parent / "fixtures").glob("home-format-*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def released(request, home):
    shutil.unpack_archive(request.param, home)
    return Caselore(home)


def expected(lore, what):
    return json.loads((lore.home / "expected.json").read_text())[what]


def test_there_is_a_home_to_open():
    assert ARCHIVES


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
