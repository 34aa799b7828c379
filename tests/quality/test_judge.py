import json
import shutil
import threading
import time

import pytest

from caselore import Caselore, CaseloreError

from support.endpoints import (
    Reply,
    chat_only,
    chat_stream,
    refusal_of_reasoning_model,
    scripted_server,
)
from support.homes import write_lines
from support.llm import scripted_llm
from support.quality import judge_reply

pytestmark = pytest.mark.slow

ROWS = [
    {
        "text": "How do I reset a password? I am ann@example.com",
        "relevant": ["kb/account/password.md"],
        "answer": "Choose Forgot password.",
    },
    {"text": "How long does a refund to my card take?", "relevant": ["kb/refunds.md"]},
    {"text": "Who painted the Sistine Chapel?", "relevant": ["kb/shipping.md"], "answer": "No."},
]


def judge_server(respond):
    return scripted_server(chat_only(respond))


@pytest.fixture
def judge(three_articles, home, tmp_path):
    shutil.copytree(three_articles, home)

    def run(server, llm=None, **quality):
        quality = {"judge_model": "judge", "judge_endpoint": server.url, **quality}
        lore = Caselore(home, settings={"quality": quality, "llm": llm or {}})
        return lore.evaluate(write_lines(tmp_path / "q.jsonl", ROWS), rerank=False)

    return run


def test_ragas_scores_answers_within_its_concurrency_and_pays_once(judge, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-endpoint")
    lock, load = threading.Lock(), [0]

    def slowly(request):
        with lock:
            load.append(load[-1] + 1)
        time.sleep(0.05)
        with lock:
            load.append(load[-1] - 1)
        return judge_reply(request)

    with judge_server(slowly) as server:
        judged = judge(server, judge_concurrency=2).judged
        paid = len(server.posts())
        again = judge(server).judged
    metrics = judged.metrics
    assert (judged.questions, judged.declined) == (3, 1)
    assert (metrics["faithfulness"].score.mean, metrics["faithfulness"].scored) == (0.5, 2)
    assert 0.5 < metrics["answer_relevancy"].score.mean < 1
    assert metrics["context_precision"].score.mean == pytest.approx(1)
    assert metrics["context_recall"].score.mean == 0.75
    assert metrics["context_recall"].unscored == {"the question has no reference answer": 1}
    assert max(load) <= 2
    assert (len(server.posts()), again.cached, again.metrics) == (paid, 6, metrics)
    assert not any(b"ann@example.com" in request.body for request in server.posts())
    assert {request.headers["Authorization"] for request in server.posts()} == {"Bearer none"}
    (counted,) = Caselore(home).usage().llm.by_purpose
    assert (counted["purpose"], counted["calls"]) == ("judge", paid)


def test_generated_answers_are_what_the_judge_sees(judge):
    written = "Choose Forgot password on the sign-in page"

    with judge_server(judge_reply) as server, scripted_llm(write=f"ANSWER\n{written}. [1]") as llm:
        assert judge(server, llm=llm.settings["llm"]).judged.generated >= 1
    assert any(f"{written}.".encode() in request.body for request in server.posts())


def test_rows_that_fail_are_counted_with_reasons_and_not_averaged_or_cached(judge):
    def faulty(request):
        body = request.body.decode()
        if "StatementGeneratorOutput" in body and "my card" in body:
            return chat_stream(['{"statements": []}'])
        if "AnswerRelevanceOutput" in body:
            return chat_stream(["I think it is fine."])
        return Reply({}, status=401) if "ContextRecallOutput" in body else judge_reply(request)

    failing = [True]
    with judge_server(lambda r: faulty(r) if failing else judge_reply(r)) as server:
        evaluation = judge(server)
        failing.clear()
        assert judge(server).judged.metrics["answer_relevancy"].scored == 2
    metrics = evaluation.judged.metrics
    assert metrics["faithfulness"].score.mean == 0.5
    assert metrics["faithfulness"].unscored == {"the judge found no statement to check": 1}
    assert metrics["answer_relevancy"].score is None
    assert "not the JSON" in next(iter(metrics["answer_relevancy"].unscored))
    assert "401: it needs a valid key in CASELORE_JUDGE_API_KEY" in str(
        metrics["context_recall"].unscored
    )
    json.dumps(evaluation.to_dict(), allow_nan=False)


@pytest.mark.parametrize("name", ["gpt-5.1", "our-deployment"])
def test_a_reasoning_model_judges_under_any_name(judge, name):
    with judge_server(lambda r: refusal_of_reasoning_model(r) or judge_reply(r)) as server:
        metrics = judge(server, judge_model=name).judged.metrics
    assert (metrics["faithfulness"].scored, metrics["answer_relevancy"].scored) == (2, 2)


def test_a_cut_off_reply_is_called_that_and_the_limit_can_be_raised(judge):
    def respond(request):
        if "response_format" in request.json:
            return Reply({"error": {"message": "This response_format type is unavailable"}}, 400)
        enough = request.json["max_tokens"] > 12_000
        return judge_reply(request) if enough else chat_stream(['{"stat'], finish="length")

    with judge_server(respond) as server:
        (reason,) = judge(server).judged.metrics["faithfulness"].unscored
        assert judge(server, judge_max_tokens=4096).judged.metrics["faithfulness"].scored == 2
    assert "cut off; raise quality.judge_max_tokens" in reason


def test_a_busy_judge_is_asked_again_and_only_with_a_strict_schema(judge):
    busy = [Reply({}, status, {"Retry-After": "0.01"}) for status in (429, 529, 503)]

    with judge_server(lambda request: busy.pop() if busy else judge_reply(request)) as server:
        metrics = judge(server, judge_concurrency=1).judged.metrics

    assert (metrics["faithfulness"].scored, metrics["answer_relevancy"].scored) == (2, 2)
    for request in server.posts():
        wanted = request.json["response_format"]["json_schema"]
        assert wanted["strict"] and wanted["schema"]["additionalProperties"] is False


def test_an_endpoint_that_refuses_every_row_is_given_up_on_with_its_own_settings_named(
    judge, monkeypatch
):
    monkeypatch.setattr("caselore.eval.judge._FAILURES_BEFORE_GIVING_UP", 2)
    with judge_server(lambda _: Reply({"error": {"message": "No such model."}}, 404)) as server:
        metrics = judge(server, judge_concurrency=1).judged.metrics
    ((reason, rows),) = metrics["answer_relevancy"].unscored.items()
    assert "check quality.judge_model" in reason and rows == 2
    assert len(server.posts()) == 2


def test_a_judge_without_an_address_is_refused_before_any_work(home):
    with pytest.raises(CaseloreError, match="--judge-endpoint"):
        Caselore(home, settings={"quality": {"judge_model": "judge"}}).evaluate()
