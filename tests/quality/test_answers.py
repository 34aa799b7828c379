"""Scores of answers, and the rule that no question is scored with its own lesson or ticket."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from lxml import html

from caselore import Caselore, RefusedError
from caselore.eval.bench import Bench

from support.homes import files_holding, write_lines
from support.llm import scripted_llm
from support.quality import small_home

pytestmark = pytest.mark.slow

SHOP = "https://help.shop.example/"
PASSWORD, REFUNDS, SHIPPING = "kb/account/password.md", "kb/refunds.md", "kb/shipping.md"
# Only a lesson or the ticket itself could lead from these words to the delivery article.
ODD = "I forgot my password and cannot get past the sign-in page on the blue kiosk"
ROWS = [
    {
        "text": "How do I reset a password?",
        "relevant": [PASSWORD],
        "answer": "Choose Forgot password",
    },
    {
        "text": "How long does a refund take?",
        "relevant": [REFUNDS],
        "answer": "About a week or so.",
    },
    {"_id": "mislabelled", "text": "When is a returned order refunded?", "relevant": [SHIPPING]},
    {"text": "Who painted the Sistine Chapel?", "relevant": []},
]


@pytest.fixture
def shop(three_articles, home):
    return Caselore(shutil.copytree(three_articles, home))


@pytest.fixture(scope="module")
def solved_home(tmp_path_factory):
    """A solved ticket that links to an article, and a near copy of it."""
    place = tmp_path_factory.mktemp("solved")
    (place / "kb").mkdir()
    lore = small_home(place / "home", place / "kb", base_url=SHOP)
    tickets = [
        {
            "id": n,
            "subject": "Help",
            "description": text,
            "status": "solved",
            "resolution": f"It is on its way, see {SHOP}shipping",
        }
        for n, text in enumerate((ODD, f"{ODD} today"), 1)
    ]
    lore.ingest(write_lines(place / "t.jsonl", tickets), name="desk", kind="ticket")
    return lore.home


@pytest.fixture
def solved(solved_home, home):
    return Caselore(shutil.copytree(solved_home, home))


def first_cited(answer):
    return answer.sources[answer.sentences[0].citations[0] - 1].doc_id


def test_scores_and_the_worst_drafts_are_those_of_what_ask_returns(shop, tmp_path):
    evaluation = shop.evaluate(write_lines(tmp_path / "q.jsonl", ROWS), rerank=False)

    answers, given = evaluation.answers, [shop.ask(row["text"]) for row in ROWS]
    scores, sure = answers.scores, [answer.certainty == "sure" for answer in given]
    assert (scores["right_first"].mean, answers.counts["right_first"]) == (2 / 3, 3)
    assert scores["right_first"].low < 0.3
    assert (scores["wrongly_declined"].mean, scores["wrongly_sure"].mean) == (0, 0)
    assert scores["sure"].mean == sum(sure) / 4
    assert scores["right_when_sure"].mean == sum(sure[:2]) / sum(sure)
    (worst,) = answers.worst
    assert (worst.id, worst.draft, worst.source.doc_id) == ("mislabelled", given[2].answer, REFUNDS)
    card = html.parse(evaluation.report).xpath("string(//*[@id='drafts'])")
    assert all(text in card for text in (given[2].answer, "Delivery times", "arrive by courier"))
    with Path(evaluation.report).with_name("answers.csv").open(encoding="utf-8-sig") as file:
        assert [row["answer"] for row in csv.DictReader(file)] == [a.answer for a in given]
    assert "right article first for 67%" in evaluation.verdict[0]
    evaluation.require("right_first=0.6")
    with pytest.raises(RefusedError, match=r"right_first of answers is 0\.667.*mislabelled"):
        evaluation.require("right_first=0.7")
    json.dumps(evaluation.to_dict(), allow_nan=False)


def test_a_language_model_is_asked_only_on_request(shop, tmp_path):
    questions = write_lines(tmp_path / "q.jsonl", ROWS[:1])
    with scripted_llm() as server:
        settings = dict(server.settings)
        quoted = Caselore(shop.home, settings=settings).evaluate(questions, rerank=False)
        assert not server.requests
        settings["quality"] = {"score_generated": True}
        written = Caselore(shop.home, settings=settings).evaluate(questions, rerank=False)
    assert "--generated" in quoted.notes[-1]
    assert (quoted.answers.generated, written.answers.generated) == (0, 1)
    assert [(row["purpose"], row["calls"]) for row in shop.usage().llm.by_purpose] == [
        ("evaluation", len(server.calls))
    ]


def test_a_mined_question_is_not_scored_with_its_own_lesson_or_a_near_copys(solved):
    assert first_cited(solved.ask(ODD)) == SHIPPING

    answers = solved.evaluate(rerank=False).answers

    assert (answers.learning.lessons, answers.counts["right_first"]) == (2, 2)
    assert answers.scores["right_first"].mean == answers.learning.with_lessons.mean == 0


def test_a_typed_copy_of_a_taught_question_is_not_scored_with_that_lesson(shop, tmp_path):
    shop.feedback(shop.ask(f"{ODD}, ann@example.com").id, helpful=False, doc_id=SHIPPING)
    assert first_cited(shop.ask(ODD)) == SHIPPING
    rows = [{"text": text, "relevant": [SHIPPING]} for text in (ODD, f"Hi, {ODD.upper()} again")]

    for dataset in (write_lines(tmp_path / "q.jsonl", rows), "mined"):
        assert shop.evaluate(dataset, rerank=False).answers.scores["right_first"].mean == 0


def test_search_the_gate_and_tune_never_see_a_questions_own_ticket(solved, tmp_path, monkeypatch):
    assert solved.search(ODD)[0].kind == "ticket"
    rankings, ranking = [], Bench.ranking
    monkeypatch.setattr(Bench, "ranking", lambda *a: rankings.append(ranking(*a)) or rankings[-1])
    # The gate would search only articles for a label that names nothing else.
    other = {"id": 3, "subject": "Gift cards", "description": "Do you sell them?", "status": "open"}
    solved.ingest(write_lines(tmp_path / "more.jsonl", [other]), name="more", kind="ticket")
    row = {"text": ODD, "relevant": [SHIPPING, "more:ticket:3"]}
    questions = write_lines(tmp_path / "q.jsonl", [row])
    gated = Caselore(solved.home, settings={"quality": {"dataset": str(questions)}})
    new = write_lines(tmp_path / "new.jsonl", [{"_id": "new", "text": "We open at nine."}])

    for run in (
        lambda: gated.evaluate(rerank=False),
        lambda: gated.tune(rerank=False),
        lambda: gated.ingest(new),
    ):
        rankings.clear()
        run()
        found = {doc_id for ranked in rankings for doc_id in ranked}
        assert "more:ticket:3" in found
        assert not found & {"desk:ticket:1", "desk:ticket:2"}


def test_erasing_a_ticket_erases_the_report_that_quotes_a_copy_of_it(solved, tmp_path):
    rows = [{"text": ODD, "relevant": [SHIPPING]}]
    solved.evaluate(write_lines(tmp_path / "q.jsonl", rows), rerank=False)
    assert files_holding(solved.home / "reports", "blue kiosk")
    solved.forget("desk:ticket:1")
    assert not files_holding(solved.home / "reports", "blue kiosk")
