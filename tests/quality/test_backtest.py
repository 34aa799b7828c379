"""The backtest: what a draft may see, what is paid for, who grades, and what is kept."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from lxml import html

from caselore import Caselore, CaseloreError
from caselore.answer.retrieve import Retrieval
from caselore.eval.backtest import drafting, rubric

from support.endpoints import Reply
from support.homes import files_holding, run, run_json, write_files, write_lines
from support.llm import first_sentence, scripted_llm
from support.quality import small_home

pytestmark = pytest.mark.slow

SHOP = "https://help.shop.example/"
PASSWORD, REFUNDS, SHIPPING = "kb/account/password.md", "kb/refunds.md", "kb/shipping.md"
ODD = "I forgot my password and cannot get past the sign-in page on the blue kiosk"
# The day on which each came and was solved, its question, and the rep's reply.
TICKETS = {
    1: (1, 1, "How long does a refund to my card take?", f"Five working days: {SHOP}refunds"),
    2: (2, 2, f"{ODD} today", f"It is on its way, see {SHOP}shipping"),
    3: (3, 9, "When does the courier bring parcels?", "Parcels arrive by courier in two days."),
    4: (4, 4, ODD, f"It is on its way, see {SHOP}shipping"),
    5: (5, 5, "Refund order 88 now, ann@example.com", "I have refunded the walnut order."),
    6: (6, 6, "Can I pay with gold doubloons?", "Yes, choose Doubloons at the checkout."),
}


def ticket(number):
    return f"desk:ticket:{number}"


def exported(tickets):
    return [
        {
            "id": number,
            "subject": "",
            "description": question,
            "status": "solved",
            "resolution": reply,
            "created_at": f"2020-03-{came:02}",
            "solved_at": f"2020-03-{solved:02}",
        }
        for number, (came, solved, question, reply) in tickets.items()
    ]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    place = tmp_path_factory.mktemp("backtest")
    (place / "kb").mkdir()
    lore = small_home(place / "home", place / "kb", base_url=SHOP, audience="public")
    lore.ingest(write_lines(place / "t.jsonl", exported(TICKETS)), name="desk", kind="ticket")
    return lore.home


@pytest.fixture
def shop(built, home):
    return Caselore(shutil.copytree(built, home))


def judging(grade=lambda case: 4):
    """A judge that knows the planted drafts, and answers each of RAGAS's prompts."""
    planted = {draft.response: 4 if is_good else 1 for draft, is_good in rubric.PLANTED}

    def reply(prompt):
        case = json.loads(prompt.rpartition("\ninput: ")[2].removesuffix("Output: "))
        if prompt.startswith(rubric.SORTING):
            score = (
                1 if "refunded" in case["reference"] else 2 if "Doub" in case["reference"] else 3
            )
        elif prompt.startswith(rubric.GRADING):
            score = planted.get(case["response"]) or grade(case)
        elif "StatementGeneratorOutput" in prompt:
            return json.dumps({"statements": ["One.", "Two."]})
        else:
            rows = [
                {"statement": "s", "reason": "r", "verdict": v, "attributed": v} for v in (1, 0)
            ]
            return json.dumps({"statements": rows, "classifications": rows[:1]})
        return json.dumps({"feedback": "Ask <i>bo</i>, bo@example.com.", "score": score})

    return reply


def opened(shop, llm, **quality):
    return Caselore(shop.home, settings={**llm.settings, "quality": quality})


def by_number(backtest):
    return {int(result.id.rpartition(":")[2]): result for result in backtest.results}


def rows_in(home):
    with closing(sqlite3.connect(home / "state.sqlite")) as database:
        return [line for line in database.iterdump() if line.startswith("INSERT")]


def test_no_draft_sees_its_own_ticket_a_near_copy_or_anything_later(shop, monkeypatch):
    answer = shop.ask(TICKETS[1][2], reply=True)
    shop.feedback(answer.id, helpful=True)
    shop.replies.approve(shop.replies.offer(answer.id, "It takes five zanzibar days.").id)
    assert "zanzibar" in shop.ask(TICKETS[1][2], reply=True).answer
    assert shop.ask(ODD).sources[0].doc_id == SHIPPING
    seen = {}

    def watched(knowledge, question, settings, redact, lessons, replies):
        visible = {hit.doc_id for hit in knowledge.passages() if hit.kind == "ticket"}
        seen[question.text] = visible, {lesson.ticket for lesson in lessons.lessons}
        return Retrieval(knowledge, question, settings, redact, lessons, replies)

    monkeypatch.setattr(drafting, "Retrieval", watched)
    with scripted_llm() as llm:
        results = by_number(opened(shop, llm).backtest(compare=["quoted"]))

    # 2 is a near copy of 4, and 3 was solved after all the others came.
    earlier = {1: [], 2: [1], 3: [1, 2], 4: [1], 5: [1, 2, 4], 6: [1, 2, 4, 5]}
    for number, result in results.items():
        visible, taught = seen[result.question]
        assert visible == set(map(ticket, earlier[number])), number
        assert taught <= visible
        asked = [prompt for _, prompt in llm.calls if f"<ticket>\n{result.question}\n" in prompt]
        hidden = [TICKETS[n][3] for n in (3, 5, 6) if n not in earlier[number]]
        assert asked and not any(text in p for p in asked for text in (*hidden, "zanzibar"))
        assert "zanzibar" not in result.drafts[1].text
    assert ticket(1) in seen[results[6].question][1]
    assert SHIPPING not in [article.doc_id for article in results[4].drafts[1].cited]


def test_a_reply_from_before_a_ticket_is_used_and_is_erased_with_its_customer(shop, tmp_path):
    answer = shop.ask("How do I get a refund to my card?", reply=True, namespaces=["acme"])
    shop.replies.approve(shop.replies.offer(answer.id, "It takes five zanzibar days.").id)
    (later,) = exported({7: (7, 7, "How do I get a refund to my card?", "It takes five days.")})
    later |= {"created_at": "2150-01-01", "solved_at": "2150-01-02"}
    shop.ingest(write_lines(tmp_path / "later.jsonl", [later]), name="later", kind="ticket")

    with scripted_llm(write="ANSWER\nIt takes five zanzibar days [1].") as llm:
        found = opened(shop, llm).backtest(limit=1, compare=["quoted"])

    assert "zanzibar" in found.results[0].drafts[1].text
    shop.memory.erase("globex")
    assert files_holding(shop.home / "reports", "zanzibar")
    assert files_holding(shop.home / "cache", "zanzibar")
    shop.memory.erase("acme")
    assert not files_holding(shop.home, "zanzibar")


@pytest.mark.parametrize("stage", ["Drafting", "Judging"])
def test_an_interrupted_run_repeats_no_request(shop, stage):
    def interrupt(now, done, _):
        if (now, done) == (stage, 2):
            raise KeyboardInterrupt

    with scripted_llm(other=judging()) as llm:
        lore, told = opened(shop, llm, judge_model="judge", judge_concurrency=1), []
        with pytest.raises(KeyboardInterrupt):
            lore.backtest(progress=interrupt, announce=lambda e: told.append((e, len(llm.calls))))
        before = len(llm.calls)
        resumed = lore.backtest()
        paid = len(llm.calls)
        again = lore.backtest()

    assert len(rubric.PLANTED) < before < paid == len(llm.calls) == len(set(llm.calls))
    assert (resumed.paid.calls, again.paid.calls) == (paid - before, 0)
    assert again.setups == resumed.setups and again.setups[0].tokens > 0
    ((estimate, sent),) = told
    assert sent == 0
    # The estimate allows for replies of a real model's length, and these are a few words.
    assert paid <= estimate.requests
    assert 1 < estimate.tokens / sum(len(prompt) / 4 for _, prompt in llm.calls) < 2


def test_without_a_judge_it_counts_and_writes_nothing_but_its_report(shop):
    shop.replies.list()  # so that every table exists
    before = rows_in(shop.home)

    found = run_json("backtest", "--home", shop.home)

    assert before and rows_in(shop.home) == before
    assert (found["tickets"], found["basis"]) == (6, "counts")
    assert found["kinds"] == {"covered": 4, "not_covered": 1, "action": 1}
    assert found["setups"][0]["outcomes"]["right_article"] == 2
    causes = {fault["ticket"]: fault["cause"] for fault in found["faults"]}
    assert causes == {ticket(2): "not_chosen", ticket(4): "not_chosen", ticket(6): "not_covered"}
    assert "does not say how many could be sent" in found["verdict"][-1]
    assert found["search"]["hybrid"]["recall@25"]["mean"] == 1
    assert (shop.reports(), shop.reports("backtest")[0].report) == ([], found["report"])


def test_a_judge_grades_each_setup_and_is_compared_with_the_lead(shop, tmp_path):
    guidance = write_files(tmp_path, {"curt.txt": "Be curt."}) / "curt.txt"

    def write(prompt):
        return "NOT_COVERED\nWe will look." if "Be curt" in prompt else first_sentence(prompt)

    def grade(case):
        return 2 if "courier" in case["user_input"] else 1 if "kiosk" in case["user_input"] else 4

    with scripted_llm(write=write, other=judging(grade)) as llm:
        lore = opened(shop, llm, judge_model="judge")
        found = lore.backtest(compare=[f"guidance={guidance}", "quoted"])
    first, curt, quoted = found.setups

    assert (found.basis, found.kinds["action"], first.good.of) == ("judge", 1, 5)
    assert first.outcomes == {"send": 2, "trim": 0, "rewrite": 1, "wrong": 2, "no_draft": 0}
    assert "could send the draft for 2 of 5" in found.verdict[0]
    assert (first.faithfulness.mean, first.agreement.mean, quoted.faithfulness) == (0.5, 1, None)
    assert (curt.name, curt.outcomes["no_draft"], curt.held_back.mean) == (
        "guidance=curt.txt",
        5,
        1,
    )
    assert (curt.against_first.losses, curt.against_first.significant) == (2, False)
    assert {f.ticket: f.cause for f in found.faults}[ticket(3)] == "badly_written"
    assert not any("ann@example.com" in prompt for _, prompt in llm.calls)
    assert not files_holding(shop.home / "reports", "@example.com")
    assert "Ask <i>bo</i>" in html.parse(found.report).xpath("string(//*[@id='drafts'])")

    drafts = shop.oversight.drafts_to_grade(found.id)
    assert drafts[0].keys() == {"id", "question", "reply", "draft", "articles", "grade"}
    bad = next(
        d
        for d in drafts
        if d["draft"] == by_number(found)[3].drafts[0].text and "cour" in d["question"]
    )
    verdict = " ".join(shop.oversight.grade(found.id, bad["id"], "trim"))
    assert "for 3 of 5" in verdict and "agrees with your grades on 0 of 1" in verdict


@pytest.mark.parametrize("reply", ['{"feedback": "Fine.", "score": 4}', "It looks good to me."])
def test_a_judge_that_fails_the_planted_drafts_gets_no_headline_and_no_more_work(shop, reply):
    with scripted_llm(other=reply) as llm:
        found = opened(shop, llm, judge_model="judge").backtest()

    assert (found.basis, found.judge.has_passed) == ("counts", False)
    assert "so it was not used" in found.verdict[-1]
    assert len(llm.prompts("other")) == len(rubric.PLANTED)


def test_the_leads_grades_count_only_as_a_fair_sample_and_outlast_the_run(shop, monkeypatch):
    monkeypatch.setattr("caselore.eval.backtest.scores.LEAST_GRADED", 3)
    first = shop.backtest()
    opening, *rest = shop.oversight.drafts_to_grade(first.id)

    for draft in rest:
        verdict = shop.oversight.grade(first.id, draft["id"], "send")
        assert "right article" in verdict[0]
    assert f"You have graded {len(rest)} of {len(rest) + 1} drafts" in verdict[-1]
    headline = shop.oversight.grade(first.id, opening["id"], "wrong")[0]

    assert headline.startswith("By your grades")
    assert headline in html.parse(first.report).xpath("string(//*[@class='lead'])")
    assert shop.backtest().verdict[0] == headline
    for report, draft in ((first.id, "none"), ("../labels", opening["id"])):
        with pytest.raises(CaseloreError, match=r"no such draft|no longer kept"):
            shop.oversight.grade(report, draft, "send")


def test_a_period_takes_the_tickets_that_came_in_it(shop):
    period = ["--since", "2020-03-03", "--before", "2020-03-06", "--home", shop.home]

    found = run_json("backtest", *period, "--limit", "2")

    assert [result["id"] for result in found["results"]] == [ticket(5), ticket(4)]
    assert "newest 2 of the period's 3" in found["notes"][0]
    with pytest.raises(CaseloreError, match="run from 2020-03-01 to 2020-03-06"):
        shop.estimate_backtest(since="2021-01-01")


def test_a_refund_or_a_replacement_is_an_action_even_beside_a_link(shop, tmp_path):
    replies = {
        f"I've refunded order 55 in full. See {SHOP}refunds": "action",
        "That looks lost. A replacement is going out to you today.": "action",
        f"Your order has now been cancelled. {SHOP}refunds": "action",
        f"Once the order has been cancelled, it takes five days: {SHOP}refunds": "covered",
        f"I've checked, and this explains it: {SHOP}shipping": "covered",
    }
    later = {n: (n, n, f"What about order {n}?", reply) for n, reply in enumerate(replies, 10)}
    shop.ingest(write_lines(tmp_path / "t.jsonl", exported(later)), name="later", kind="ticket")

    assert {t.reply: t.kind for t in shop.backtest(since="2020-03-10").results} == replies


def test_a_failing_endpoint_is_never_scored_as_the_model(shop):
    refused = Reply({"error": {"message": "Filtered."}}, 403)

    def write(prompt):
        if "refund to my card take" in prompt:
            return "ANSWER\nIt takes 90 days [1]."
        return refused if "doubloons" in prompt else first_sentence(prompt)

    with scripted_llm(write=write) as llm:
        found = opened(shop, llm).backtest()
    with scripted_llm(choose=refused) as llm, pytest.raises(CaseloreError, match="goes on where"):
        opened(shop, llm).backtest()

    assert by_number(found).keys() == {1, 2, 3, 4, 5}
    assert "Left out: 1 ticket" in found.notes[0]
    assert "nothing usable for 1 draft (unsupported)" in found.notes[1]


def test_erasing_a_ticket_reaches_the_report_the_grades_and_the_kept_replies(shop):
    with scripted_llm(write="CLARIFY\nDo you mean doubloons?") as llm:
        found = opened(shop, llm).backtest()
    for draft in shop.oversight.drafts_to_grade(found.id):
        shop.oversight.grade(found.id, draft["id"], "send")
    assert files_holding(shop.home / "cache", "doubloons")

    shop.forget(ticket(6))

    assert not files_holding(shop.home, "doubloons")
    assert not files_holding(shop.home / "labels", ticket(6))
    assert files_holding(shop.home / "labels", ticket(1))
    assert [report.report for report in shop.reports("backtest")] == [None]


def test_new_redaction_rules_drop_what_a_backtest_kept(shop):
    with scripted_llm(write="CLARIFY\nDo you mean doubloons?") as llm:
        opened(shop, llm).backtest()
    with (shop.home / "caselore.toml").open("a") as file:
        file.write('\n[redaction.patterns]\ncoin = "(?i)doub+loons"\n')

    shop.ingest()

    assert not files_holding(shop.home, "doubloons")


def test_an_erasure_during_a_run_stops_it_before_it_writes_the_ticket_back(shop):
    def forget(_, done, total):
        if done == total:
            Caselore(shop.home).forget(ticket(6))

    with pytest.raises(CaseloreError, match="erased during the backtest"):
        shop.backtest(progress=forget)

    assert not files_holding(shop.home, "doubloons")


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--compare", "search=fuzzy"], "search=bm25|vector|hybrid"),
        (["--compare", "quoted"], "in use already"),
        (["--compare", f"guidance={__file__}"], "Only a language model"),
        (["--limit", "5000"], "from 1 to 2,000"),
        (["--since", "03/04/2020"], "not a clear date"),
    ],
)
def test_a_mistaken_option_is_explained(shop, arguments, advice):
    assert advice in run("backtest", "--home", shop.home, *arguments, code=2).stderr


def test_a_home_without_solved_tickets_is_told_what_to_ingest(three_articles, home):
    with pytest.raises(CaseloreError, match="needs solved tickets"):
        Caselore(shutil.copytree(three_articles, home)).backtest()
