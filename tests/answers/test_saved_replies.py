"""Saved replies: whom they reach, what approval lets through, and macros."""

import json
import sqlite3
from contextlib import closing

import pytest

from caselore import Caselore, CaseloreError
from caselore.answer.saved import promise_in
from caselore.core.settings.answering import AnswerSettings
from caselore.core.text.blanks import with_blanks

from support.homes import files_holding, run, run_json, write_files
from support.llm import scripted_llm
from support.stores import damage, settle

SITE = "https://help.example.com/"
ARTICLES = {
    "refunds.md": "# Refunds\n\nYou get a full refund within 14 days of paying. Open Billing.",
    "pause.md": "# Pause or cancel your subscription\n\nOpen Billing, and choose Pause or Cancel.",
    "errors.md": "# Sync errors\n\nFW-4021 means a lost link. FW-4023 means a full disk.",
    "labels.md": "# Order labels\n\nOrder label rolls in the shop, or from shop@acme.example.",
}
REFUND, YES = "I paid 3 days ago. Can I get a refund?", "Yes, you are within 14 days."
LABELS, JOBS = "How do I order label rolls?", "Are you hiring pastry chefs?"


@pytest.fixture
def team(home, kb):
    lore = Caselore(home)
    lore.ingest(write_files(kb, ARTICLES), name="help", audience="public", base_url=SITE)
    return lore


def offered(lore, question, text):
    return lore.replies.offer(lore.ask(question, reply=True, user="ben").id, text, user="ben")


def approved(lore, question, text, **options):
    return lore.replies.approve(offered(lore, question, text).id, user="lead", **options)


def test_a_reply_opens_a_repeat_and_never_another_code_task_or_set_of_facts(team):
    story = "We are a small bakery, and the shop is shut for building work all through the summer. "
    others = {
        "Sync stops with FW-4021": "Sync stops with FW-4023",
        f"{story}How do I pause my subscription?": f"{story}How do I cancel my subscription?",
        REFUND: "I paid seven months ago. Can I get a refund?",
        "Can I get a refund? I have used it": "Can I get a refund? I have not used it",
        "Move us from monthly to yearly": "Move us from yearly to monthly",
    }
    for question, other in others.items():
        reply = approved(team, question, "These are the team's words.")
        for public_only in (False, True):
            repeat = team.ask(f"Hi,\n\n{question}\n\nThanks", reply=True, public_only=public_only)
            assert (repeat.approved_reply.id, repeat.certainty) == (reply.id, "sure")
            assert "team's words" not in team.ask(other, reply=True, public_only=public_only).answer
    beside = team.ask("Sync stops with FW-4023", reply=True).saved_replies
    assert team.replies.list()[-1].hit not in beside


def test_a_rewording_is_offered_the_reply_and_the_rep_may_choose_it(team):
    approved(team, LABELS, "Our shop sells them.")
    reworded = "Where can we buy more rolls of labels?"
    beside = team.ask(reworded, reply=True)
    chosen = team.ask(reworded, reply=True, doc_id=beside.saved_replies[0].doc_id)

    assert ("Our shop" in beside.answer, "Our shop" in chosen.answer) == (False, True)
    assert chosen.certainty == "check"
    assert beside.saved_replies[0].title == "Saved reply: Our shop sells them."
    team.feedback(chosen.id, helpful=True, doc_id=beside.saved_replies[0].doc_id)
    assert [lesson.doc_id for lesson in team.lessons.list()] == ["help/labels.md"]
    assert team.ask(reworded, reply=True, public_only=True).saved_replies == ()


@pytest.mark.parametrize(
    ("text", "approval", "asked"),
    [
        ("I have refunded you in full.", {}, {}),
        ("Refund sorted, look out for it.", {}, {}),
        (YES, {"applies": "It is their first payment"}, {}),
        (YES, {}, {"facts": {"plan": "Enterprise"}}),
        ("Yes, it comes to [amount].", {"keep": ["[amount]"]}, {}),
    ],
)
def test_a_reply_that_a_rep_must_check_never_goes_to_a_public_key(team, text, approval, asked):
    approved(team, REFUND, text, **approval)
    draft = team.ask(REFUND, reply=True, **asked)

    assert (text in draft.answer, draft.certainty, bool(draft.notice)) == (True, "check", True)
    assert text not in json.dumps(team.ask(REFUND, reply=True, public_only=True, **asked).to_dict())


def test_any_word_of_money_back_or_of_a_deed_is_a_promise_and_plain_advice_is_not():
    promises = (
        "The whole sum was credited this morning.",
        "Expect your money to be back by Friday.",
        "That is back on your card now.",
        "I've popped another in the post.",
        "We have put a new one aside.",
        "We'll swap it for free.",
        "A spare has been ordered for you.",
        "You will receive a new one.",
    )
    advice = (
        "We take any credit card.",
        AnswerSettings().sign_off,
        "I'm sorry, we need the serial number. I hope that helps.",
        "We have no shop. Go back to Settings, and you will see it.",
    )
    assert [text for text in (*promises, *advice) if promise_in(text)] == list(promises)


def test_the_preview_names_a_promise(team):
    (concern,) = team.replies.preview(text="We will refund all of it.")["concerns"]
    assert (concern["text"], "no public key" in concern["reason"]) == ("We will refund", True)


def test_a_placeholder_is_a_blank_however_it_is_written_and_code_is_not():
    text = "{first_name} {!Contact.FirstName} ${total} %order_id% [Promo Code] {agent_name}"
    blanks = "[customer's name] [customer's name] $[total] [order id] [promo code] [your name]"
    code = 'Put {"a": 1} or {} in ${HOME} or %TEMP%, press [Save], see [Order number](x).'
    assert (with_blanks(text), with_blanks(blanks), with_blanks(code)) == (blanks, blanks, code)


def test_approval_keeps_the_leads_words_and_shows_what_the_customer_gets(team, home):
    reply = offered(
        team, LABELS, "Hi Jo,\n\nMail shop@acme.example, not jo@b.example.\n\nBest,\nBen"
    )
    words = "Write to orders@acme.example, or ring +44 20 7946 0958."
    with pytest.raises(CaseloreError, match=r"“\[EMAIL\]” is a mask"):
        team.replies.approve(reply.id, keep=["[EMAIL]"])
    shown = team.replies.preview(reply.id, text=words)
    team.replies.approve(reply.id, text=words)
    later = Caselore(home, settings={"redaction": {"patterns": {"po": r"PO-\d+"}}})
    later.ingest()

    assert reply.text == "Mail shop@acme.example, not [EMAIL]."
    assert shown == {"draft": later.ask(LABELS, reply=True).answer, "concerns": []}
    for part in (words, f"{SITE}labels", team._context.settings.answer.sign_off):
        assert part in shown["draft"]
    with pytest.raises(CaseloreError, match="never stored"):
        team.replies.approve(reply.id, text="Pay with 4111 1111 1111 1111.")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Thanks for waiting, Marta. The shop has them.", ["Marta"]),
        ("Priya will bring them to 14 Mill Lane, LS1 4AP.", ["Priya", "Mill Lane", "LS1 4AP"]),
        ("Ask Mark in the shop. They came in box 8841207.", ["Ask Mark", "8841207"]),
        (
            "Sorry, that is annoying! Open Billing on Monday. Labels can wait. Unfortunately, no.",
            [],
        ),
    ],
)
def test_approval_stops_at_a_likely_name_until_the_lead_keeps_it(team, text, names):
    reply = offered(team, f"{LABELS}\n\nMarta", text)
    assert [each["text"] for each in run_json("replies", "preview", reply.id)["concerns"]] == names
    if names:
        with pytest.raises(CaseloreError, match=names[0]):
            team.replies.approve(reply.id)
    run("replies", "approve", reply.id, *(f"--keep={name}" for name in names))
    assert team.replies.list()[0].status == "approved"


def test_approval_answers_an_earlier_complaint_and_not_a_later_one(team):
    team.feedback(team.ask(LABELS).id, helpful=False, wrong="wording")
    approved(team, LABELS, "Our shop sells them.")
    mended = team.ask(LABELS, reply=True)
    team.feedback(team.ask(LABELS).id, helpful=False)  # the console votes on the rep's answer

    assert (mended.certainty, team.ask(LABELS, reply=True).certainty) == ("sure", "check")
    assert not team.ask(LABELS, reply=True, public_only=True).answered


def test_a_reply_needs_no_article_and_a_vote_against_it_waits_for_the_lead(team, home):
    assert not team.ask(JOBS).answered
    reply = offered(team, JOBS, "We have no vacancies at present.")
    assert not team.ask(JOBS, reply=True).answered
    team.replies.approve(reply.id)
    draft = team.ask(JOBS, reply=True, customer_name="Jo Berg")
    team.feedback(draft.id, helpful=False)
    doubted = team.ask(JOBS)
    team.oversight.review(draft.id)

    assert draft.answer == "Hello Jo,\n\nWe have no vacancies at present."
    assert (doubted.certainty, team.ask(JOBS, public_only=True).certainty) == ("check", "sure")
    team.replies.delete(reply.id)
    assert not files_holding(home, "vacancies")


@pytest.mark.parametrize("change", ["edited", "internal", "removed"])
def test_a_reply_is_held_when_its_article_changes(team, kb, change):
    reply = approved(team, LABELS, "Our shop sells them.")
    texts = {"edited": "{} Or ring.", "internal": "---\naudience: internal\n---\n{}"}
    (kb / "labels.md").unlink()
    if change in texts:
        write_files(kb, {"labels.md": texts[change].format(ARTICLES["labels.md"])})
    team.ingest()

    assert "Our shop" not in json.dumps(team.ask(LABELS, reply=True).to_dict())
    assert [r.id for r in team.replies.list(status="held")] == [reply.id]
    if change == "edited":
        assert team.replies.approve(reply.id).status == "approved"
    else:
        with pytest.raises(CaseloreError, match="cannot be approved"):
            team.replies.approve(reply.id)
        run("replies", "approve", reply.id, "--doc", "")
        assert team.ask(LABELS, reply=True).answer == "Hello,\n\nOur shop sells them."


def test_a_macro_opens_its_own_request_with_blanks_and_follows_the_leads_word(team, kb):
    def export(text):
        body = f"Hi {{{{ticket.requester.first_name}}}},\n\n{text}\n\n{{{{current_user.name}}}}"
        rows = f'title,content\nBilling::Charged twice,"{body}"\nLabels,{LABELS} Ask us for rolls.'
        write_files(kb, {"canned-replies.csv": rows})
        team.ingest()

    twice = "I was charged twice"
    export("It is a hold on {{ticket.plan}}. Quote {{ticket.id}} to your bank.")
    draft = team.ask(twice, reply=True, customer_name="Jo", facts={"plan": "Pro"})
    assert draft.answer == "Hi Jo,\n\nIt is a hold on Pro. Quote [ticket id] to your bank."
    assert (draft.blanks, draft.certainty) == (("[ticket id]",), "check")
    assert "in the shop" in team.ask(LABELS, reply=True).answer

    export("It is only a hold.")
    assert not team.ask(twice, reply=True, public_only=True).answered
    assert {reply.status for reply in team.replies.list()} == {"imported"}
    team.replies.approve(id := draft.approved_reply.id)
    assert [reply.id for reply in team.replies.list(status="approved")] == [id]
    outside = team.ask(twice, reply=True, public_only=True)
    assert (outside.answer, outside.sources[0].title) == (
        "Hi,\n\nIt is only a hold.",
        "Saved reply",
    )
    export("It is only a hold, for a week.")
    assert not team.ask(twice, reply=True, public_only=True).answered
    assert team.replies.list(status="approved") == []
    team.replies.hold(id)
    export("It is only a hold, for a day.")
    assert "a hold" not in json.dumps(team.ask(twice, reply=True).to_dict())


def test_a_model_adapts_a_reply_beside_its_article_and_is_sure_only_of_a_repeat(team, home):
    approved(team, REFUND, f"{YES} Open Billing.")
    reworded, late = "Please refund my payment", "I paid seven months ago. Can I get a refund?"
    with scripted_llm(choose="Saved reply", write=f"ANSWER\n{YES} [2]") as llm:
        lore = Caselore(home, settings=llm.settings)
        repeat, adapted = lore.ask(REFUND, reply=True), lore.ask(reworded, reply=True)
        written = llm.prompts("write")[-1]
        llm.calls.clear()
        lore.ask(late, reply=True)
        lore.ask(reworded, reply=True, public_only=True)

    assert (repeat.certainty, adapted.certainty) == ("sure", "check")
    assert adapted.approved_reply.approved_by == "lead"
    assert (YES in written, "14 days" in written, "3 days" in written) == (True, True, False)
    assert not any(YES in prompt for prompt in llm.prompts("choose") + llm.prompts("write"))


@pytest.mark.parametrize("is_in_backup", [True, False])
def test_a_held_macro_stays_held_when_the_state_is_lost(team, kb, tmp_path, is_in_backup):
    backup = None if is_in_backup else team.backup(tmp_path / "backup.zip")
    write_files(kb, {"canned-replies.csv": f"title,content\n{JOBS},No.\nGift cards,We sell none."})
    team.ingest()
    backup = backup or team.backup(tmp_path / "backup.zip")
    team.replies.hold(id := team.ask(JOBS, reply=True).approved_reply.id)
    settle(team.home)
    damage(team.home / "state.sqlite", "overwritten")

    team.restore(backup)
    team.ingest()

    assert not team.ask(JOBS, reply=True).answered
    assert [reply.question for reply in team.replies.list(status="imported")] == ["Gift cards"]
    team.replies.approve(id)
    assert team.ask(JOBS, reply=True).approved_reply.id == id


def test_a_placeholder_that_an_earlier_release_stored_is_a_blank(team):
    team.replies.add(JOBS, "Not before spring.")
    with closing(sqlite3.connect(team.home / "state.sqlite")) as db, db:
        db.execute("UPDATE replies SET text = 'Not before {month}, {first_name}.'")

    draft = team.ask(JOBS, reply=True, customer_name="Jo")

    assert "Not before [month], Jo." in draft.answer and draft.blanks == ("[month]",)
    assert not team.ask(JOBS, reply=True, public_only=True).answered
