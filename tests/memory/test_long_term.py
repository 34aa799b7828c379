import json

import pytest

from caselore import Caselore, CaseloreError

from support.endpoints import Reply, scripted_server
from support.homes import files_holding
from support.memories import CHROMEBOOKS, KEYWORDS_ONLY, LAPTOPS, days_ago, texts

FACTS = [CHROMEBOOKS, "Invoices go to Priya in finance", "Error FW-4021 came back in May"]


@pytest.fixture
def memory(home):
    return Caselore(home).memory


def with_endpoint(home, server):
    return Caselore(home, settings={"embedding": {"model": "m", "endpoint": server.url}}).memory


def test_search_finds_by_meaning_and_by_code_without_a_snapshot(memory):
    memory.import_records("acme", [{"text": text} for text in FACTS])
    assert texts(memory.search("acme", LAPTOPS, k=1)) == [CHROMEBOOKS]
    assert texts(memory.search("acme", LAPTOPS, k=1, mode="vector")) == [CHROMEBOOKS]
    assert memory.search("acme", LAPTOPS, mode="bm25") == []
    assert texts(memory.search("acme", "fw4021", mode="bm25")) == [FACTS[2]]


def test_a_user_sees_their_own_and_the_shared_records_only(memory):
    for user in (None, "ana", "ben"):
        memory.import_records("acme", [{"id": "1", "text": f"note of {user}", "user": user}])
    memory.add("other", "note elsewhere", user="ben")
    for mode in ("bm25", "vector", "hybrid"):
        found = memory.search("acme", "note of ben", user="ana", mode=mode)
        assert sorted(texts(found)) == ["note of None", "note of ana"]
    assert texts(memory.search("acme", "note")) == texts(memory.list("acme")) == ["note of None"]
    assert texts(memory.export("acme", user="ana")) == ["note of None", "note of ana"]
    assert memory.namespaces(user="ana") == {"acme": 2}
    assert memory.count("acme", all_users=True) == 3


def test_a_reply_is_found_by_the_question_before_it(memory):
    talk = ["Which till system is in the shop?", "Zettle, since June.", "Lovely weather today."]
    memory.import_records("acme", [{"text": text, "conversation": "1"} for text in talk])
    assert texts(memory.search("acme", "till system", mode="bm25")) == talk[:2]


def test_of_two_equal_matches_the_newer_or_the_weightier_comes_first(memory):
    def first(**fields):
        rows = [{"id": id, "text": "They pay by card", **own} for id, own in fields.items()]
        memory.import_records("".join(fields), rows)
        return memory.search("".join(fields), "card")[0].id

    assert first(old={"created_at": days_ago(300)}, new={}) == "new"
    assert first(light={}, heavy={"weight": 3}) == "heavy"
    then = {"created_at": days_ago(900)}
    unused, used = {"weight": 5, "used_at": days_ago(800)}, {"weight": 1, "used_at": days_ago(1)}
    assert first(unused=then | unused, used=then | used) == "used"


@pytest.mark.parametrize("settings", [KEYWORDS_ONLY, {"embedding": {"model": "none"}}])
def test_records_stored_with_no_encoder_are_embedded_once_there_is_one(home, settings):
    plain = Caselore(home, settings=settings).memory
    plain.import_records("acme", [{"text": text} for text in FACTS])
    assert texts(plain.search("acme", "invoice")) == [FACTS[1]]
    assert {record.encoder for record in plain.list("acme")} == {None}
    assert texts(Caselore(home).memory.search("acme", LAPTOPS, k=1)) == [CHROMEBOOKS]


def test_changing_the_encoder_loses_nothing_and_sends_only_redacted_text(home, memory):
    def embed(request):
        vectors = [[float("Priya" in text), 0.1] for text in request.json["input"]]
        return Reply({"data": [{"index": n, "embedding": v} for n, v in enumerate(vectors)]})

    memory.import_records("acme", [{"text": text} for text in FACTS])
    with scripted_server(embed) as server:
        other = with_endpoint(home, server)
        other.add("acme", "Write to pat@example.com")
        found = other.search("acme", "Priya or lee@example.com", mode="vector")
    assert (found[0].text, len(found)) == (FACTS[1], 4)
    assert not any(b"example.com" in request.body for request in server.requests)
    assert texts(memory.search("acme", LAPTOPS, k=1)) == [CHROMEBOOKS]


def test_a_failing_encoder_leaves_keywords_working(home, caplog):
    with scripted_server(lambda request: Reply("no", 400)) as server:
        memory = with_endpoint(home, server)
        memory.add("acme", FACTS[1])
        assert texts(memory.search("acme", "invoices")) == [FACTS[1]]
        with pytest.raises(CaseloreError):
            memory.search("acme", "invoices", mode="vector")
    assert "keywords alone" in caplog.text


def test_text_said_and_metadata_are_redacted_before_they_are_stored(home, memory):
    said = [{"role": "user", "text": "I am pat@example.com"}]
    row = {"text": "Card 4111 1111 1111 1111", "said": said, "contact": "pat@example.com"}
    memory.import_records("acme", [row])
    (stored,) = memory.list("acme")
    assert (stored.text, stored.metadata) == ("Card [CARD]", {"contact": "[EMAIL]"})
    assert files_holding(home, "pat@example.com") == files_holding(home, "4111 1111") == []


@pytest.mark.parametrize(
    "line",
    [
        "{not json",
        '["text"]',
        '{"id": "x"}',
        '{"text": " "}',
        '{"text": "x", "created_at": "soon"}',
        '{"text": "x", "kind": "dream"}',
        '{"text": "x", "user": ""}',
        '{"text": "x", "user": "ben"}',
        '{"text": "x", "weight": NaN}',
        '{"text": "x", "note": "\\ud800"}',
        '{"text": "x", "id": 1}',
    ],
)
def test_a_bad_import_line_is_named_and_nothing_is_stored(memory, line):
    with pytest.raises(CaseloreError, match="line 3 is wrong"):
        memory.import_records("acme", ['{"text": "fine", "id": "1"}', "", line], user="ana")
    assert memory.count("acme", all_users=True) == 0


def test_an_export_from_a_later_release_is_refused(memory):
    with pytest.raises(CaseloreError, match="Upgrade"):
        memory.import_records("acme", [json.dumps({"text": "x", "format": 99})])


def test_prune_keeps_the_newest_or_drops_by_age(memory):
    rows = [{"text": f"{age} days", "created_at": days_ago(age)} for age in (40, 1, 20, 10)]
    memory.import_records("acme", rows)
    memory.import_records("other", rows)
    assert memory.prune("acme") == 0
    assert memory.prune("acme", older_than_days=30) == 1
    assert memory.prune("acme", keep=2) == 1
    assert texts(memory.list("acme")) == ["1 days", "10 days"]
    assert memory.count("other") == 4


def test_distill_proposes_what_recurs_and_stores_it_only_when_accepted(memory):
    talk = {
        "1": ["We use Xero for payroll.", "Our week starts on Sunday.", "The till is broken."],
        "2": ["Our payroll goes through Xero.", "Our week starts on Monday.", "Is it free?"],
        "3": ["The till is not broken.", "Is it free?", "We like tea.", "We like tea."],
    }
    rows = [{"text": text, "conversation": id} for id, said in talk.items() for text in said]
    memory.import_records("acme", rows)

    (proposal,) = memory.distill("acme")
    assert sorted(texts(proposal.episodes)) == [talk["2"][0], talk["1"][0]]
    assert memory.count("acme", kind="semantic") == 0
    fact = memory.accept("acme", proposal.id, text="Wages: Xero")
    assert memory.list("acme", kind="semantic")[0].id == fact.id
    assert memory.distill("acme") == []
    with pytest.raises(CaseloreError, match="distill again"):
        memory.accept("acme", proposal.id)


def test_a_fact_distilled_from_own_episodes_stays_the_users_own(memory):
    rows = [{"text": "We use Xero for payroll.", "conversation": id} for id in "12"]
    memory.import_records("acme", rows, user="ana")
    assert memory.distill("acme", user="ben") == []
    (proposal,) = memory.distill("acme", user="ana")
    assert memory.accept("acme", proposal.id, user="ana").user == "ana"


def test_reading_creates_no_home(home, memory):
    assert memory.search("acme", "anything") == memory.list("acme") == memory.distill("acme") == []
    assert memory.delete("acme") == memory.prune("acme", keep=0) == 0
    assert not home.exists()
