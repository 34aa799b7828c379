import csv
import json
import math
import shutil
from pathlib import Path
from statistics import mean

import ir_measures
import pytest
from lxml import html

from caselore import Caselore, CaseloreError, RefusedError
from caselore.core.home import Home
from caselore.eval.labels.generate import add_generated

from support.endpoints import Reply, scripted_server
from support.homes import files_holding, run, write_files, write_lines
from support.quality import QUESTIONS, small_home, write_beir

pytestmark = pytest.mark.slow

ASKED = [
    {"_id": "money", "text": "When is my money back on the card?", "relevant": ["kb/refunds.md"]},
    {"_id": "login", "text": "forgot password", "relevant": ["kb/account/password.md"]},
]


@pytest.fixture(scope="module")
def scored(built_demo_home, tmp_path_factory):
    lore = Caselore(shutil.copytree(built_demo_home, tmp_path_factory.mktemp("scored") / "home"))
    return lore, lore.evaluate(QUESTIONS, rerank=False)


@pytest.mark.parametrize("mode", ["bm25", "vector", "hybrid"])
def test_scores_are_those_of_what_search_returns(scored, mode):
    lore, evaluation = scored
    ndcg, recall, precision, differing = [], [], [], 0
    with Path(evaluation.report).with_name("questions.csv").open(encoding="utf-8-sig") as file:
        returned = {
            r["id"]: r["returned"].split() for r in csv.DictReader(file) if r["mode"] == mode
        }
    for row in map(json.loads, QUESTIONS.read_text().splitlines()):
        if row["relevant"]:
            hits = lore.search(row["text"], mode=mode, history=row.get("history", ()))
            differing += [hit.doc_id for hit in hits] != returned[row["_id"]]
            right = [doc_id in row["relevant"] for doc_id in returned[row["_id"]]]
            ideal = sum(1 / math.log2(n + 2) for n in range(len(row["relevant"])))
            ndcg.append(sum(r / math.log2(n + 2) for n, r in enumerate(right)) / ideal)
            recall.append(sum(right[:5]) / len(row["relevant"]))
            precision += [mean(right[:5])] if right else []
    # Only a question whose own ticket is hidden gets other results than a rep would.
    (hidden,) = (int(note.split()[1]) for note in evaluation.notes if "near copy" in note)
    assert 0 < differing <= hidden < 10
    scores = evaluation.to_dict()["modes"][mode]
    assert scores["ndcg@10"]["mean"] == pytest.approx(mean(ndcg))
    assert scores["ndcg@10"]["low"] < mean(ndcg) < scores["ndcg@10"]["high"]
    assert scores["recall@5"]["mean"] == pytest.approx(mean(recall))
    assert scores["context_recall"]["mean"] == pytest.approx(mean(recall))
    assert scores["context_precision"]["mean"] == pytest.approx(mean(precision))


def test_trec_files_give_the_reported_score(scored):
    folder = Path(scored[1].report).parent
    qrels = ir_measures.read_trec_qrels(str(folder / "qrels.txt"))
    ranked = ir_measures.read_trec_run(str(folder / "hybrid.trec"))
    (score,) = ir_measures.calc_aggregate([ir_measures.nDCG @ 10], qrels, ranked).values()
    assert score == pytest.approx(scored[1].modes["hybrid"]["ndcg@10"].mean)


def test_page_opens_with_the_verdict_shows_the_misses_and_loads_nothing(scored):
    lore, evaluation = scored
    page = html.parse(evaluation.report)
    assert page.xpath("string(//section[1])").strip().startswith(evaluation.verdict[0])
    card, miss = page.xpath("string(//article[1])"), evaluation.misses[0]
    assert all(t in card for t in (miss.question, miss.wanted[0].title, miss.returned[0].title))
    assert not page.xpath("//script | //link | //*[@src]")
    assert sum(group.questions for group in evaluation.by_length) == evaluation.questions == 68
    assert evaluation.declines.unanswerable == 10
    assert [report.report for report in lore.reports()] == [evaluation.report]


def test_the_learning_curve_runs_from_no_lesson_to_the_reported_score(scored):
    answers = scored[1].answers
    learning = answers.learning
    assert [point.lessons for point in learning.curve] == [0, 40]
    assert learning.curve[0].right_first == learning.without
    assert learning.curve[-1].right_first == learning.with_lessons == answers.scores["right_first"]
    assert learning.gain.mean == pytest.approx((learning.wins - learning.losses) / 68)
    assert "40 lessons" in html.parse(scored[1].report).getroot().text_content()


def test_mined_questions_never_find_a_ticket_and_model_labels_are_scored_apart(lore):
    add_generated(Home(lore.home), "help/rota/print.md", "Zebra quartz?")
    evaluation = lore.evaluate(rerank=False)
    assert (evaluation.questions, evaluation.origins["generated"]) == (40, 1)
    assert evaluation.model_labelled["bm25"]["ndcg@10"].mean == 0
    ranked = Path(evaluation.report).with_name("hybrid.trec").read_text().splitlines()
    assert {line.split()[2].partition("/")[0] for line in ranked} == {"help"}


def test_users_text_stays_text_and_few_questions_are_called_few(home, kb, tmp_path):
    markup = "<img src=x onerror=alert(1)>"
    write_lines(kb / "c.jsonl", [{"_id": "=odd id", "title": markup, "text": "Zebra stripes."}])
    lore = small_home(home, kb)
    text = f"=SUM(1) {markup} ann@example.com refund"
    row = {"text": text, "relevant": ["=odd id", markup + "?!x"], "tags": [markup]}
    rows = [row, {"text": f"forgot password {markup}", "relevant": ["kb/shipping.md"]}]
    evaluation = lore.evaluate(write_lines(tmp_path / "q.jsonl", rows), rerank=False)
    page, folder = html.parse(evaluation.report), Path(evaluation.report).parent
    assert not page.xpath("//img")
    assert markup in page.xpath("string(//article)")
    assert "too few questions" in page.xpath("string(//section[1])")
    with (folder / "questions.csv").open(encoding="utf-8-sig", newline="") as file:
        first = next(csv.DictReader(file))
    assert (first["question"][:8], first["wanted"]) == ("'=SUM(1)", "'=odd id")
    assert (folder / "qrels.txt").read_text().startswith("line-1 0 =odd%20id 1\n")
    assert not files_holding(home, "ann@example.com")
    assert "SUM" not in evaluation.to_markdown()


def test_trend_follows_snapshots_and_outlives_an_erased_report(home, kb, tmp_path):
    small_home(home, kb)
    lore = Caselore(home, settings={"search": {"mode": "bm25"}})
    questions = write_lines(tmp_path / "q.jsonl", ASKED)
    lore.evaluate(questions, rerank=False)
    write_files(kb, {"account/password.md": "# Lorem\n\nIpsum dolor."})
    lore.ingest()
    lore.evaluate(questions, rerank=False)
    evaluation = lore.evaluate(questions, rerank=False)
    before, after = evaluation.trend
    assert "recall@5 has fallen from 1.00 to 0.50" in evaluation.verdict[1]
    assert after.ndcg["bm25"] == before.ndcg["bm25"] - 0.5
    assert files_holding(lore.home / "reports", "my money back")
    run("forget", "kb/refunds.md", "--yes")
    assert not files_holding(home, "my money back")
    assert [report.report for report in lore.reports()] == [None] * 3


def test_fail_under_counts_a_question_whose_article_is_gone_as_missed(home, kb, tmp_path):
    gone = {"_id": "gone", "text": "warranty", "relevant": ["kb/warranty.md"]}
    questions = write_lines(tmp_path / "q.jsonl", [*ASKED, gone])
    evaluation = small_home(home, kb).evaluate(questions, rerank=False)
    evaluation.require(0.6)
    with pytest.raises(RefusedError, match=r"ndcg@10 of hybrid search is 0\.667"):
        evaluation.require("ndcg@10=0.9")
    done = run("eval", questions, "--fail-under", "0.9", "--rerank", "--json", code=4)
    assert json.loads(done.stdout)["modes"]["reranked"]["recall@1"]["mean"] == 1
    assert "METRIC=NUMBER" in run("eval", questions, "--fail-under", "speed=1", code=2).stderr


def test_the_reranker_is_scored_by_default_only_where_it_is_in_use(lore):
    assert list(lore.evaluate(limit=3).modes) == ["bm25", "vector", "hybrid"]
    reranking = Caselore(lore.home, settings={"search": {"rerank": True, "rerank_depth": 3}})
    assert reranking.evaluate(limit=3).current == "reranked"


@pytest.fixture
def beir(tmp_path):
    corpus = [
        {"_id": "a", "title": "Otters", "text": "They hold hands.", "hint": "volcano"},
        {"_id": "b", "title": "", "text": "A volcano erupts."},
    ]
    history = [{"role": "user", "text": "Tell me about otters"}]
    queries = [{"_id": "1", "text": "volcano"}, {"_id": "2", "text": "why?", "history": history}]
    qrels = [("1", "b", 1), ("1", "a", 0), ("2", "a", 1)]
    return write_beir(tmp_path / "sets" / "tiny", corpus, queries, qrels, split="dev")


def test_a_beir_set_is_indexed_apart_and_once_and_uses_history_unless_told(home, beir):
    lore, stages = Caselore(home), []
    assert lore.evaluate(beir, rerank=False).modes["bm25"]["ndcg@10"].mean == 1
    again = lore.evaluate(
        beir, rerank=False, history=False, progress=lambda s, *_: stages.append(s)
    )
    assert again.modes["bm25"]["ndcg@10"].mean == 0.5
    assert again.modes["bm25"]["context_precision"].mean == 1  # the empty result is not a zero
    assert not any(stage.startswith("Embed") for stage in stages)
    assert lore.status()["snapshot"] is None
    assert not files_holding(home, '"hint"')
    with pytest.raises(CaseloreError, match="its splits are: dev"):
        lore.evaluate(beir, split="test")


def test_a_beir_set_loads_from_a_zip_and_from_an_address(home, beir, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "tiny", "zip", beir.parent))
    replies = {"/tiny.zip": Reply(archive.read_bytes()), "/page": Reply("<html>")}
    lore = Caselore(home)
    assert lore.evaluate(archive, rerank=False).dataset == "tiny (dev)"
    with scripted_server(lambda request: replies.get(request.path, Reply(status=404))) as server:
        assert lore.evaluate(f"{server.url}/tiny.zip", rerank=False).questions == 2
        for path, message in (("/page", "zip file"), ("/other.zip", "answered 404")):
            with pytest.raises(CaseloreError, match=message):
                lore.evaluate(server.url + path)


def test_a_missing_set_or_a_home_without_labels_gets_advice(home, kb):
    lore = small_home(home, kb)
    for dataset, message in (
        ("no.csv", "does not exist"),
        (kb, "not a BEIR"),
        (None, "--generate"),
    ):
        with pytest.raises(CaseloreError, match=message):
            lore.evaluate(dataset)
