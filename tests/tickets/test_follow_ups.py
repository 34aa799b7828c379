"""A follow-up leans on its case only when it cannot stand alone."""

import pytest

from caselore import CaseloreError
from caselore.core.text.limits import MAX_CHARACTERS
from caselore.core.text.ticket import parts_of
from caselore.retrieval.follow_ups import leans_on_history

ARCHIVE = "help/staff/archive.md"
THREAD = (
    "\n\nOn Mon, 2 Mar 2026 at 17:40, Support <help@example.com> wrote:\n"
    "> To reset your password, choose Forgot password on the sign-in page."
)


def cited(answer):
    return {answer.sources[n - 1].doc_id for line in answer.sentences for n in line.citations}


def ask_in_case(lore, question):
    *_, turn = lore.cases.ask("case", question, user="dana", customer="", filter={})
    return turn


@pytest.mark.parametrize(
    "question",
    [
        "Is there a way to book time off?",
        "One more question: how do I add a new starter?",
        "Also, how do I print?",
        "Is it possible to round clock times?",
        "How long does it take to publish a rota?",
        "Kim has left, how do I archive her?",
        "Can I copy this week's rota?",
        "Is there a report that shows overtime?",
        "Can someone else approve timesheets?",
        "Where are my invoices?",
        "Separately: does it do holiday carry-over?",
        "FW-4021",
        "請求書はどこでダウンロードできますか",
    ],
)
def test_a_question_that_names_its_subject_stands_alone(question):
    assert not leans_on_history(question)


@pytest.mark.parametrize(
    "question",
    [
        "And on Android?",
        "What about managers?",
        "Can I undo that if she comes back?",
        "One more question: is it free?",
        "Great, thanks. Will they be notified?",
        "Where do I find that setting?",
        "Can I use a spreadsheet instead?",
        "Is there another way?",
        "How do I cancel?",
        "Why?",
        "That didn't work, I already tried that",
        "Das hat leider nicht geholfen.",
    ],
)
def test_a_question_that_does_not_leans_on_the_case(question):
    assert leans_on_history(question)


@pytest.mark.parametrize(
    ("first", "then", "article"),
    [
        ("How do I export payroll?", "Is there a way to book time off?", "help/leave/request.md"),
        (
            "I forgot my password",
            "One more question: how do I invite a new starter?",
            "help/staff/invite.md",
        ),
    ],
)
def test_a_new_topic_in_a_case_is_answered_as_in_a_new_one(lore, first, then, article):
    lore.ask(first, conversation="case")

    assert cited(lore.ask(then, conversation="case")) == cited(lore.ask(then)) == {article}


def test_a_follow_up_and_its_draft_use_the_article_that_the_rep_chose(lore):
    first = ask_in_case(lore, "How do I stop paying for Kim?")
    assert first["answer"]["sources"][0]["doc_id"] != ARCHIVE
    list(lore.cases.draft(first["id"], user="dana", doc_id=ARCHIVE))

    turn = ask_in_case(lore, "Can I undo that if she comes back?")
    draft = turn["versions"][-1]["answer"]

    assert turn["answer"]["sources"][0]["doc_id"] == draft["sources"][0]["doc_id"] == ARCHIVE
    assert "Restore" in turn["answer"]["answer"]


def test_a_correction_is_stored_under_the_customers_new_words(lore):
    lore.ask("I forgot my password", conversation="case")
    ticket = f"Subject: Re: Password\n\nThat worked. Now I need an invoice.{THREAD}"
    answer = lore.ask(ticket, conversation="case")

    lore.feedback(answer.id, helpful=False, doc_id="help/billing/plans.md")

    taught = [lesson.question for lesson in lore.lessons.list() if lesson.answer_id == answer.id]
    assert taught == ["Now I need an invoice."]
    assert cited(lore.ask("I forgot my password")) == {"help/sign-in/reset-password.md"}


def test_every_way_in_refuses_the_same_length(lore):
    long = "x " * (MAX_CHARACTERS // 2 + 1)
    calls = [
        lambda: lore.ask(long),
        lambda: list(lore.ask_stream(long)),
        lambda: lore.search(long),
        lambda: lore.ask("Why?", history=[{"role": "user", "text": long}]),
        lambda: lore.lessons.add(long, ARCHIVE),
        lambda: ask_in_case(lore, long),
    ]

    for call in calls:
        with pytest.raises(CaseloreError, match="the limit is 50,000"):
            call()


def test_a_flood_of_questions_is_one_request():
    assert len(parts_of("How do I print the rota? " * 2000)) == 1
