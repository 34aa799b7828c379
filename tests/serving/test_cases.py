"""A saved case is shown again only as far as nothing has been withdrawn since."""

import json
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import pytest

from caselore import Caselore
from caselore.core.clock import days_ago
from caselore.core.errors import NotFoundError
from caselore.core.home import Home
from caselore.core.settings.editing import edit_settings
from caselore.models.chat import blocking

from support.homes import files_holding, write_files
from support.llm import Held, choice, scripted_llm
from support.serving import PATIENCE, SIGN_IN_ARTICLE, serving
from support.stores import unlisted

pytestmark = pytest.mark.slow

JSON = "application/json"
PARCELS = "Which day do parcels leave the depot?"
ARTICLES = {
    "parcels.md": "# Parcels\n\nParcels leave the Ptarmigan depot on Fridays.\n\n"
    "To trace one, write to depot@fernwick.example.",
    "returns.md": "# Returns\n\nA returned parcel is refunded by the Sandpiper team within a week.",
}


@pytest.fixture
def lore(home, kb):
    lore = Caselore(home)
    lore.ingest(write_files(kb, ARTICLES), name="kb", audience="public")
    return lore


def drafted(lore, question=PARCELS, customer="acme"):
    """The turn, and its draft."""
    *_, turn = lore.cases.ask("c", question, user="dana", customer=customer, filter={})
    return turn, turn["versions"][0]


def reopened(lore):
    return lore.cases.open("c", user="dana")["turns"][0]


def test_the_article_that_was_last_sent_from_is_the_one_taught(lore):
    def sent_from(doc_id):
        *_, shown = lore.cases.draft(turn["id"], user="dana", doc_id=doc_id)
        draft = next(each for each in shown["versions"] if each["chosen"] == doc_id)
        lore.cases.send(draft["id"], draft["answer"]["answer"], user="dana")
        return [lesson.doc_id for lesson in lore.lessons.list()]

    turn, _ = drafted(lore)
    one, other = "kb/returns.md", "kb/parcels.md"

    assert [sent_from(d) for d in (one, other, one, "")] == [[one], [other], [one], []]
    sent_from(one)
    lore.cases.teach(turn["id"], None, user="dana")
    assert sent_from(one) == [one]


def test_draft_is_withheld_once_its_article_is_internal_and_erased_with_it(lore, kb):
    turn, draft = drafted(lore)
    assert [hit["doc_id"] for hit in turn["answer"]["alternatives"]] == ["kb/returns.md"]
    lore.cases.edit(draft["id"], "Our Ptarmigan vans go on Fridays.", user="dana")
    lore.forget("kb/returns.md")
    assert not files_holding(lore.home, "Sandpiper") and unlisted(lore.home) == set()
    assert reopened(lore)["answer"]["alternatives"] == []
    assert reopened(lore)["versions"][0]["edit"] == "Our Ptarmigan vans go on Fridays."

    changed = ARTICLES["parcels.md"].replace("Fridays", "Mondays")
    write_files(kb, {"parcels.md": f"---\naudience: internal\n---\n{changed}"})
    lore.ingest()
    turn = reopened(lore)
    assert turn["versions"] == [] and turn["answer"]["outdated"]
    assert turn["answer"]["sources"][0]["audience"] == "internal"
    assert turn["withdrawn_edits"] == ["Our Ptarmigan vans go on Fridays."]
    with pytest.raises(NotFoundError, match="withdrawn"):
        lore.cases.send(draft["id"], "Sent from an old tab.", user="dana")

    lore.forget("kb/parcels.md")
    assert (reopened(lore)["question"], reopened(lore)["answer"]) == (PARCELS, None)
    assert not files_holding(lore.home, "Ptarmigan")


def test_edit_comes_back_as_typed_but_for_secrets_and_to_its_rep_alone(lore):
    turn, draft = drafted(lore, "How do I trace a parcel that left the depot?")
    text = draft["answer"]["answer"]
    assert "depot@fernwick.example" in text
    typed = f"{text}\nI have copied annika@orchard.example."
    assert not lore.cases.edit(draft["id"], typed, user="dana")
    edit_settings(Home(lore.home), {("redaction", "patterns", "order"): "Zoril+a"})
    lore.ingest()
    assert reopened(lore)["versions"][0]["edit"] == typed
    assert "annika@" not in json.dumps(lore.memory.export_customer("acme"))

    assert lore.cases.edit(draft["id"], f"{typed} Her card is 4111 1111 1111 1111.", user="dana")
    assert reopened(lore)["versions"][0]["edit"] == f"{typed} Her card is [CARD]."
    assert not files_holding(lore.home, "4111 1111")

    assert lore.cases.open("c", user="eli")["turns"] == []
    for attempt in (
        lambda: lore.cases.edit(draft["id"], "Mine now.", user="eli"),
        lambda: list(lore.cases.draft(turn["id"], user="eli")),
        lambda: list(lore.cases.rewrite(draft["id"], "Mine.", "shorter", user="eli")),
        lambda: lore.cases.restore(draft["id"], user="eli"),
        lambda: lore.cases.vote(turn["id"], False, user=None),
    ):
        with pytest.raises(NotFoundError):
            attempt()


def test_case_goes_with_a_corrected_customer_its_conversation_or_an_erasure_midway(lore):
    drafted(lore, f"Bettong asks: {PARCELS}")
    lore.cases.save("c", user="dana", customer="birch", filter={}, typed="")
    lore.memory.delete("birch")
    assert not files_holding(lore.home, "Bettong")

    drafted(lore, f"Quokka asks: {PARCELS}", customer="")
    lore.delete_conversation("c", user="dana")
    lore.cases.save("d", user="dana", customer="", filter={}, typed="Quokka is typing")
    lore.cases.delete("d", user="dana")
    assert not files_holding(lore.home, "Quokka")

    events = lore.cases.ask("e", f"Dibbler asks: {PARCELS}", user="dana", customer="oak", filter={})
    next(events)
    lore.memory.delete("oak")
    with pytest.raises(NotFoundError, match="erased meanwhile"):
        list(events)
    assert not files_holding(lore.home, "Dibbler")


def test_conversation_from_another_front_door_is_listed_and_a_reply_is_sent_without_a_log(lore):
    lore.ask(PARCELS, conversation="old", user="dana", namespaces=["acme"])
    (listed,) = lore.cases.search("ACME depot", user="dana", limit=5, offset=0)["cases"]
    case = lore.cases.open(listed["id"], user="dana")
    assert (case["customer"], case["asked_elsewhere"][0]["question"]) == ("acme", PARCELS)

    unlogged = Caselore(lore.home, settings={"log": {"enabled": False}})
    turn, _ = drafted(unlogged)
    *_, turn = unlogged.cases.draft(turn["id"], user="dana", doc_id="kb/returns.md")
    chosen = turn["versions"][-1]
    sent = unlogged.cases.send(chosen["id"], chosen["answer"]["answer"], user="dana")
    assert (sent["versions"][-1]["sent"], sent["taught"]) == ("copied", None)


def test_case_is_one_conversation_whose_drafts_are_never_recalled(lore):
    turn, draft = drafted(lore, f"Bettong asks: {PARCELS}")
    lore.cases.edit(draft["id"], "My own words.", user="dana")
    lore.ask(f"Bettong asks: {PARCELS}", conversation="c", user="dana")
    lore.cases.save("typed", user="dana", customer="", filter={}, typed="Not asked yet")

    assert [each.id for each in lore.conversations(user="dana")] == ["c"]
    said = lore.conversation("c", user="dana").turns
    assert [each.role for each in said] == ["user", "assistant"] * 2 and "Hello" not in repr(said)
    assert len(lore.cases.open("c", user="dana")["asked_elsewhere"]) == 1

    assert "Hello" not in repr(lore.end_conversation("c", user="dana"))
    assert lore.conversations(user="dana") == []
    assert reopened(lore)["versions"][0]["edit"] == "My own words."
    assert reopened(lore)["answer"] == turn["answer"]
    lore.cases.delete("c", user="dana")
    assert lore.memory.count("acme") and not files_holding(lore.home, "My own words")


def test_idle_case_expires_whole_and_an_edit_keeps_it(lore):
    def list_after_a_year(touch=lambda: None):
        with closing(sqlite3.connect(lore.home / "state.sqlite")) as db, db:
            db.execute("UPDATE conversations SET updated_at = ?", [days_ago(365)])
        touch()
        lore.cases.save("new", user="eli", customer="", filter={}, typed="")
        lore.cases.delete("new", user="eli")
        return lore.cases.search("", user="dana", limit=5, offset=0)["total"]

    _, draft = drafted(lore)
    assert list_after_a_year(partial(lore.cases.edit, draft["id"], "Dunnart.", user="dana")) == 1
    assert len(lore.conversation("c", user="dana").turns) == 2
    assert list_after_a_year() == 0
    assert lore.conversations(user="dana") == [] and not files_holding(lore.home, "Dunnart")


def test_case_opens_with_its_edit_while_the_home_has_no_snapshot(lore):
    turn, draft = drafted(lore)
    lore.cases.edit(draft["id"], "My own words.", user="dana")
    lore.cases.teach(turn["id"], "kb/returns.md", user="dana")
    shutil.rmtree(lore.home / "snapshots")
    lore.repair()
    assert lore.status()["snapshot"] is None

    turn = reopened(lore)
    assert (turn["question"], turn["withdrawn_edits"]) == (PARCELS, ["My own words."])
    assert lore.cases.search("depot", user="dana", limit=5, offset=0)["total"] == 1
    lore.ingest()
    assert reopened(lore)["versions"][0]["edit"] == "My own words."


def test_instruction_facts_and_holding_reply_are_redacted_exported_and_erased(lore):
    ticket = f"{PARCELS} One is for Priya Nair, and is late."
    holding = "CLARIFY\nWhich Bandicoot parcel do you mean?"
    with scripted_llm(choose=choice("Parcels"), write=holding) as llm:
        cases = Caselore(lore.home, settings=llm.settings).cases
        filled = {"customer": "Priya Nair", "facts": "Dunnart plan, pn@orchard.example"}
        *_, turn = blocking(cases.ask("c", ticket, user="dana", filter={}, **filled))
        (draft,) = turn["versions"]
        assert draft["answer"]["holding_reply"].startswith("Hello,\n\nWhich Bandicoot")
        instruction = "Mention Mulgara, and pn@orchard.example"
        *_, turn = blocking(cases.rewrite(draft["id"], "Which one?", instruction, user="dana"))
    assert "Dunnart plan" in llm.prompts("write")[-1]
    assert not [prompt for _, prompt in llm.calls if "Priya" in prompt or "pn@" in prompt]
    assert [each["edit"] for each in turn["versions"]] == ["Which one?", None]
    assert not files_holding(lore.home, "pn@orchard")
    cases.send(turn["versions"][1]["id"], "Which parcel?", user="dana")
    assert lore.usage().drafts_edited == 0

    words, exported = ("Bandicoot", "Dunnart", "Mulgara"), lore.memory.export_customer("Priya Nair")
    assert [word for word in words if word not in json.dumps(exported)] == []
    lore.memory.delete("Priya Nair")
    assert [word for word in words if files_holding(lore.home, word)] == []


def test_new_redaction_rule_reaches_what_a_model_repeated_and_spares_the_articles_address(lore):
    replies = [
        "ANSWER\nTo trace one, write to depot@fernwick.example [1].",
        "CLARIFY\nIs the Zorilla parcel the one that you mean?",
    ]
    with scripted_llm(choose=choice("Parcels"), write=replies) as llm:
        cases = Caselore(lore.home, settings=llm.settings).cases
        for id, question in ("c", "How do I trace a parcel?"), ("d", "Where is my Zorilla parcel?"):
            list(blocking(cases.ask(id, question, user="dana", customer="", filter={})))
    edit_settings(Home(lore.home), {("redaction", "patterns", "order"): "Zoril+a"})
    lore.ingest()
    assert not files_holding(lore.home, "Zorilla")
    assert "depot@fernwick.example" in reopened(lore)["versions"][0]["answer"]["answer"]


def test_case_that_is_erased_during_a_rewrite_leaves_nothing(lore):
    _, draft = drafted(lore, f"Bettong asks: {PARCELS}")
    held = Held("ANSWER\nParcels leave the Ptarmigan depot ", "on Fridays [1].")
    with scripted_llm(choose=choice("Parcels"), write=held) as llm:
        cases = Caselore(lore.home, settings=llm.settings).cases
        events = blocking(cases.rewrite(draft["id"], "Fridays.", "Say Mulgara", user="dana"))
        next(event for event in events if hasattr(event, "text"))
        assert held.started.wait(PATIENCE)
        lore.memory.delete("acme")
        held.release()
        with pytest.raises(NotFoundError, match="erased meanwhile"):
            list(events)
    assert not files_holding(lore.home, "Bettong") and not files_holding(lore.home, "Mulgara")


def test_hanging_up_before_the_first_event_ends_the_summary_of_a_long_case(lore):
    for _ in range(3):
        drafted(lore)
    held, body = Held("They "), json.dumps({"id": "c", "question": "And on Mondays?"}).encode()
    with scripted_llm(other=held) as llm:
        settings = llm.settings | {"memory": {"window_tokens": 32}}
        with serving(lore.home, settings=settings) as server:
            connection = HTTPConnection(server.url.removeprefix("http://"))
            key = {"Authorization": f"Bearer {server.key('dana')}"}
            connection.request("POST", "/v1/cases/ask", body, key | {"Content-Type": JSON})
            assert held.started.wait(PATIENCE)
            connection.close()
            assert held.hung_up.wait(PATIENCE)
    assert [stage for stage, _ in llm.calls] == ["other"]


def test_signed_name_greets_in_every_draft_and_never_reaches_the_model(lore):
    ticket = f"{PARCELS}\n\nKind regards,\nAnnika Berg"
    with scripted_llm() as llm:
        cases = Caselore(lore.home, settings=llm.settings).cases
        asking = partial(cases.ask, "c", user="dana", customer="", filter={})
        *_, turn = blocking(asking(ticket))
        *_, turn = blocking(cases.draft(turn["id"], user="dana", doc_id="kb/returns.md"))
        chosen = turn["versions"][-1]
        rewriting = cases.rewrite(chosen["id"], chosen["answer"]["answer"], "shorter", user="dana")
        *_, turn = blocking(rewriting)
        list(blocking(asking("And how long does that take?")))
    assert [each["answer"]["answer"][:13] for each in turn["versions"]] == ["Hello Annika,"] * 3
    assert "Annika" not in str(llm.calls)


def test_case_is_found_without_its_accents_and_by_the_article_that_it_used(demo_home):
    lore = Caselore(demo_home)
    question = "At our café nobody can get into the app since we updated it"
    list(lore.cases.ask("1", question, user="dana", customer="", filter={}, doc_id=SIGN_IN_ARTICLE))
    lore.cases.save("2", user="dana", customer="", filter={}, typed="Something else")

    for query in ("CAFE", lore.document(SIGN_IN_ARTICLE)[0].title):
        found = lore.cases.search(query, user="dana", limit=5, offset=0)
        assert [case["id"] for case in found["cases"]] == ["1"]
