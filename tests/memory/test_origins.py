"""A copy knows where it came from, so an erasure reaches every copy, and nothing else."""

import json

import pytest

from caselore import Caselore
from caselore.core.errors import NotFoundError, UsageError
from caselore.models.chat import blocking, result_of

from support.homes import files_holding, run, write_files
from support.llm import choice, scripted_llm
from support.serving import PATIENCE, serving
from support.stores import damage, settle
from support.waiting import wait_until

PARCELS = "Which day do parcels leave the depot?"
TILLS = "Which tablets are our tills?"
ARTICLES = {
    "parcels.md": "# Parcels\n\nParcels leave the Ptarmigan depot on Fridays.",
    "returns.md": "# Returns\n\nA returned parcel is refunded by the Sandpiper team within a week.",
}


@pytest.fixture
def lore(home, kb):
    lore = Caselore(home)
    lore.ingest(write_files(kb, ARTICLES), name="kb", audience="public")
    return lore


def asked(lore, id, customer, question=PARCELS):
    *_, turn = lore.cases.ask(id, question, user="dana", customer=customer, filter={})
    return turn


def reopened(lore, id):
    return lore.cases.open(id, user="dana")["turns"][0]


def approved(lore, turn, text="Our bandicoot vans leave the depot on Fridays."):
    lore.cases.offer(turn["versions"][0]["id"], text, user="dana")
    return lore.replies.approve(lore.replies.list(status="offered")[0].id, user="ada")


def exported(lore, customer):
    return json.dumps(lore.memory.export_customer(customer))


def test_erasing_a_customer_reaches_their_approved_reply_in_others_drafts(lore):
    approved(lore, asked(lore, "a", "acme"))
    turn = asked(lore, "b", "birch")
    lore.cases.save("b", user="dana", customer="birch", filter={}, typed="Dibbler asks again")
    assert "bandicoot" in turn["versions"][0]["answer"]["answer"]
    for id in ("open", "ended"):
        answer = lore.ask(PARCELS, conversation=id, namespaces=["birch"], reply=True)
        assert "bandicoot" in answer.answer
    lore.end_conversation("ended")
    assert "Dibbler" not in exported(lore, "acme") and "birch" not in exported(lore, "acme")

    lore.memory.delete("acme")

    assert not files_holding(lore.home, "bandicoot")
    assert reopened(lore, "b")["question"] == PARCELS and "Dibbler" in exported(lore, "birch")


@pytest.mark.parametrize("erased", ["the first customer", "the reply"])
def test_what_a_rep_added_to_a_reply_outlasts_it_and_goes_with_its_own_customer(lore, erased):
    reply = approved(lore, asked(lore, "a", "acme"))
    result_of(lore.cases.end("a", "acme", user="dana"))
    (draft,) = asked(lore, "b", "birch")["versions"]
    own = "Bram, your Numbat depot needs a ramp."
    edit = f"{draft['answer']['answer']}\nSo bandicoot vans leave then. {own}"
    lore.cases.edit(draft["id"], edit, user="dana")

    lore.replies.delete(reply.id) if erased == "the reply" else lore.memory.erase("acme")

    with pytest.raises(NotFoundError):
        lore.cases.edit(draft["id"], edit, user="dana")
    assert not files_holding(lore.home, "bandicoot")
    assert reopened(lore, "b")["withdrawn_edits"] == [own]
    *_, again = lore.cases.draft(reopened(lore, "b")["id"], user="dana")
    assert "Ptarmigan" in again["versions"][0]["answer"]["answer"]
    assert again["withdrawn_edits"] == [own] and "Numbat" in exported(lore, "birch")
    lore.memory.erase("birch")
    assert not files_holding(lore.home, "Numbat")


@pytest.mark.parametrize("then", ["the case is moved", "the memory is forgotten"])
def test_an_edited_draft_does_not_rest_on_a_memory_that_was_recalled_beside_it(lore, then):
    memory = lore.memory.add("acme", "Our parcels leave the Zorilla depot each day.")
    turn = asked(lore, "c", "acme")
    assert "Zorilla" in json.dumps(turn["answer"]["sources"])
    lore.cases.edit(turn["versions"][0]["id"], "They leave on Fridays, Bram.", user="dana")

    if then == "the case is moved":
        lore.cases.save("c", user="dana", customer="birch", filter={}, typed="")
    else:
        lore.memory.delete("acme", ids=[memory.id])

    assert [v["edit"] for v in reopened(lore, "c")["versions"]] == ["They leave on Fridays, Bram."]
    assert "Zorilla" not in json.dumps(reopened(lore, "c"))


def test_a_reply_opens_its_own_one_line_ticket_whoever_signs_it(lore):
    reply = approved(lore, asked(lore, "a", "acme", f"Hi, {PARCELS} Thanks, Odalys"))

    for ending in (" Thanks, Odalys", " Cheers, Bram", "\n\nKind regards,\nIlse Brandt", ""):
        assert lore.ask(f"Hi, {PARCELS}{ending}", reply=True).approved_reply.id == reply.id
    assert not lore.ask(f"{PARCELS} And from Leeds?", reply=True).approved_reply


@pytest.mark.parametrize("meanwhile", ["nothing", "the first is deleted", "and a restore"])
def test_erasing_a_customer_reaches_the_replies_that_were_made_of_theirs(lore, tmp_path, meanwhile):
    own = lore.replies.add("Do you sell tea?", "We sell tea.")
    first = approved(lore, asked(lore, "a", "acme"))
    approved(lore, asked(lore, "b", "birch"), "Bandicoot vans go out each Friday.")
    draft = lore.ask(PARCELS, namespaces=["cedar"], reply=True)
    last = lore.replies.offer(draft.id, "Each Friday our bandicoot vans go out.")
    lore.replies.approve(last.id)
    assert asked(lore, "d", "dogwood")["versions"][0]["answer"]["approved_reply"]["id"] == last.id
    backup = lore.backup(tmp_path / "backup.zip")
    if meanwhile != "nothing":
        lore.replies.delete(first.id)
        assert len(lore.replies.list()) == 3
    if meanwhile == "and a restore":
        lore.restore(backup)

    assert lore.memory.erase("acme").stores["replies"] == (3 if meanwhile == "nothing" else 2)

    for _ in ("at once", "after a restore"):
        assert not files_holding(lore.home, "andicoot")
        assert [reply.id for reply in lore.replies.list()] == [own.id]
        assert [reopened(lore, id)["question"] for id in "bd"] == [PARCELS] * 2
        lore.restore(backup)


@pytest.mark.parametrize("then", ["remember", "restore"])
def test_correcting_a_cases_customer_keeps_the_two_apart(lore, tmp_path, then):
    lore.memory.add("acme", "Our tills are Zorilla tablets.")
    turn = asked(lore, "c", "acme", f"We keep axolotls. {TILLS}")
    assert "Zorilla" in turn["answer"]["answer"]
    turn = asked(lore, "c", "acme", f"We keep axolotls. {PARCELS}")
    lore.cases.teach(turn["id"], "kb/returns.md", user="dana")
    backup = lore.backup(tmp_path / "backup.zip")

    lore.cases.save("c", user="dana", customer="birch", filter={}, typed="")
    if then == "restore":
        lore.restore(backup)
        assert lore.cases.open("c", user="dana")["customer"] == "birch"
    else:
        result_of(lore.cases.end("c", "birch", user="dana"))

    assert "axolotls" not in exported(lore, "acme") and "Zorilla" in exported(lore, "acme")
    assert "Zorilla" not in exported(lore, "birch") and "axolotls" in exported(lore, "birch")
    assert lore.memory.erase("acme").stores == {"memories": 1}
    assert not files_holding(lore.home, "Zorilla")
    lore.memory.delete("birch")
    assert not files_holding(lore.home, "axolotls")


def test_conversation_that_ends_under_another_customer_leaves_out_the_firsts_memory(lore):
    lore.memory.add("acme", "Our tills are Zorilla tablets.")
    answer = lore.ask(f"We keep axolotls. {TILLS}", conversation="c", namespaces=["acme"])
    assert "Zorilla" in answer.answer
    assert "Zorilla" not in repr(lore.end_conversation("c", namespace="birch"))


def test_forgetting_a_sentence_takes_it_from_lessons_and_replies_and_leaves_them(lore, tmp_path):
    turn = asked(lore, "c", "acme", f"We keep axolotls in the shop. {PARCELS}")
    lore.cases.vote(turn["id"], True, user="dana")
    reply, lessons = approved(lore, turn), lore.lessons.count()
    other = asked(lore, "d", "birch", f"We keep numbats in the shop. {PARCELS}")
    *_, other = lore.cases.draft(other["id"], user="dana", doc_id=reply.doc_id)
    lore.cases.edit(other["versions"][-1]["id"], "My own words.", user="dana")
    backup = lore.backup(tmp_path / "backup.zip")
    fact = result_of(lore.cases.end("c", "acme", user="dana"))[0]
    assert fact.text == "We keep axolotls in the shop." and lessons

    assert "replies" in lore.memory.erase("acme", ids=[fact.id]).stores

    for _ in ("at once", "after a restore"):
        assert not files_holding(lore.home, "axolotls")
        assert [lesson.question for lesson in lore.lessons.list()] == [PARCELS] * lessons
        assert [(r.question, r.text) for r in lore.replies.list()] == [(PARCELS, reply.text)]
        assert reopened(lore, "d")["versions"][-1]["edit"] == "My own words."
        lore.restore(backup)


def test_a_case_keeps_the_names_that_its_lesson_and_its_offered_reply_lose(lore):
    ticket = f"Imre Quillfeather keeps axolotls. {PARCELS}\n\nRegards,\nZsofi"
    turn = asked(lore, "c", "Imre Quillfeather (Zendesk 1)", ticket)
    lore.cases.vote(turn["id"], True, user="dana")
    lore.cases.offer(turn["versions"][0]["id"], "On Fridays, so Zsofi can wait.", user="dana")

    assert reopened(lore, "c")["question"] == ticket
    assert [x.question for x in lore.lessons.list()] == [f"[NAME] keeps axolotls. {PARCELS}"]
    assert lore.replies.list()[0].text == "On Fridays, so [NAME] can wait."
    fact = result_of(lore.cases.end("c", "Imre Quillfeather (Zendesk 1)", user="dana"))[0]
    lore.memory.erase(fact.namespace, ids=[fact.id])
    assert not files_holding(lore.home, "axolotls")


def test_forgetting_a_team_note_leaves_what_was_taught_by_an_answer_that_cited_it(lore):
    note = lore.memory.add("team", "Our tills are Zorilla tablets.")
    turn = asked(lore, "c", "acme", TILLS)
    assert "Zorilla" in turn["answer"]["answer"]
    lore.cases.teach(turn["id"], "kb/returns.md", user="dana")

    stores = lore.memory.erase("team", ids=[note.id]).stores

    assert stores.keys() == {"memories", "conversation_turns"}
    assert lore.lessons.count() == 1 and not files_holding(lore.home, "Zorilla")


def test_erasing_an_admin_takes_their_name_off_the_replies_that_they_approved(lore):
    reply = approved(lore, asked(lore, "c", "acme"))
    assert "replies" not in lore.memory.erase_user("ada").stores
    (left,) = lore.replies.list(status="approved")
    assert (left.text, left.approved_by) == (reply.text, None)


def test_edit_outlasts_a_rewording_and_a_hold_of_its_approved_reply(lore):
    reply = approved(lore, asked(lore, "a", "acme"))
    turn = asked(lore, "b", "birch")
    lore.cases.edit(turn["versions"][0]["id"], "My own words.", user="dana")

    lore.replies.approve(reply.id, user="ada", text="Vans leave the depot on Fridays.")
    (draft,) = reopened(lore, "b")["versions"]
    assert (draft["edit"], draft["answer"]["outdated"]) == ("My own words.", True)

    lore.replies.hold(reply.id)
    *_, turn = lore.cases.draft(turn["id"], user="dana", again=True)
    assert turn["withdrawn_edits"] == ["My own words."]
    assert [each["edit"] for each in turn["versions"]] == [None]


def test_edit_outlasts_the_removal_of_an_article_that_was_read_and_not_cited(lore, kb):
    written = "ANSWER\nParcels leave the Ptarmigan depot on Fridays [1]."
    with scripted_llm(choose=choice("Parcels", "Returns"), write=written) as llm:
        cases = Caselore(lore.home, settings=llm.settings).cases
        *_, turn = blocking(cases.ask("c", PARCELS, user="dana", customer="", filter={}))
    (draft,) = turn["versions"]
    assert "kb/returns.md" in [hit["doc_id"] for hit in draft["answer"]["sources"]]
    lore.cases.edit(draft["id"], "My own words.", user="dana")

    (kb / "returns.md").unlink()
    lore.ingest(allow_removals=True)

    turn = reopened(lore, "c")
    assert turn["versions"][0]["edit"] == "My own words." and "Sandpiper" not in json.dumps(turn)


def test_export_under_a_partial_name_says_so_and_no_customer_is_called_team(lore):
    lore.cases.save("c", user="dana", customer="Quoll Cafe", filter={}, typed="Half a question")
    done = run("memory", "export-customer", "quoll", "--home", lore.home)
    assert "Did you mean: Quoll Cafe?" in done.stderr and "Cafe" not in done.stdout

    with pytest.raises(UsageError, match="team's notes"):
        asked(lore, "d", "TEAM")
    asked(lore, "d", "")
    with pytest.raises(UsageError, match="team's notes"):
        result_of(lore.cases.end("d", " Team", user="dana"))


def test_ticket_that_no_sync_has_read_can_be_forgotten(lore):
    asked(lore, "desk:ticket:7", "", f"Dibbler asks: {PARCELS}")
    with pytest.raises(NotFoundError):
        lore.forget("desk:ticket:8")
    with serving(lore.home, ready=False) as server:
        admin = server.user("ada", role="admin")
        admin.ok("admin/forget", doc_id="desk:ticket:7")
        wait_until(lambda: admin.get("/v1/admin/chore").json()["chore"]["finished_at"], PATIENCE)
    assert not files_holding(lore.home, "Dibbler")


def test_deleting_a_reply_erases_the_drafts_that_repeat_it(lore):
    reply = approved(lore, asked(lore, "a", "acme"))
    result_of(lore.cases.end("a", "acme", user="dana"))
    assert "bandicoot" in asked(lore, "b", "birch")["versions"][0]["answer"]["answer"]
    lore.replies.delete(reply.id)
    assert not files_holding(lore.home, "bandicoot")


@pytest.mark.parametrize("is_lost", [False, True])
def test_later_decisions_outlast_a_restore(lore, tmp_path, is_lost):
    replies = [
        lore.replies.add(f"Do you sell {x}?", f"We sell {x}.") for x in ("tea", "ink", "oil")
    ]
    answers = [lore.ask(question) for question in (PARCELS, "When is a returned parcel refunded?")]
    for answer in answers:
        lore.feedback(answer.id, helpful=True)
    backup = lore.backup(tmp_path / "backup.zip")
    lore.replies.approve(replies[0].id, text="We no longer sell tea.")
    lore.replies.hold(replies[1].id)
    lore.feedback(answers[0].id, helpful=False, doc_id="kb/returns.md")
    ledger = (lore.home / "withdrawn.json").read_bytes()
    lore._context.feedback.withdraw(answers[1].id, user=None)
    assert (lore.home / "withdrawn.json").read_bytes() == ledger  # which grows with each erasure
    if is_lost:
        settle(lore.home)
        damage(lore.home / "state.sqlite", "overwritten")
    damage(lore.home / "revisions.log", "overwritten" if is_lost else "missing")

    for _ in range(2):
        lore.restore(backup)
        served = {reply.text for reply in lore.replies.list(status="approved")}
        assert served == {"We sell oil.", *([] if is_lost else ["We no longer sell tea."])}
        taught = [(x.question, x.doc_id) for x in lore.lessons.list() if x.helpful]
        assert taught == ([] if is_lost else [(PARCELS, "kb/returns.md")])
        votes = [entry.helpful for entry in lore._context.storage.log.entries()]
        assert votes == [None if is_lost else False, None]


def test_a_case_shows_after_a_restore_the_vote_that_stands(lore, tmp_path):
    turn = asked(lore, "c", "acme")
    lore.cases.vote(turn["id"], True, user="dana")
    backup = lore.backup(tmp_path / "backup.zip")
    lore.cases.vote(turn["id"], False, user="dana")
    lore.cases.teach(turn["id"], "kb/returns.md", user="dana")

    lore.restore(backup)

    turn = reopened(lore, "c")
    assert (turn["helpful"], turn["taught"]["doc_id"]) == (False, "kb/returns.md")
