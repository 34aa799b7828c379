import json
import threading
import time

import pytest

from caselore import Caselore, CaseloreError

from support.endpoints import Reply, chat_stream, scripted_server
from support.homes import write_lines
from support.quality import completion, judge_reply, small_home

ROWS = [
    {
        "text": "How do I reset a password? I am ann@example.com",
        "relevant": ["kb/account/password.md"],
        "answer": "Choose Forgot password.",
    },
    {"text": "How long does a refund to my card take?", "relevant": ["kb/refunds.md"]},
    {"text": "Who painted the Sistine Chapel?", "relevant": ["kb/shipping.md"], "answer": "No."},
]


@pytest.fixture
def judge(home, kb, tmp_path):
    small_home(home, kb)

    def run(server, llm=None, **quality):
        quality = {"judge_model": "judge", "judge_endpoint": server.url, **quality}
        lore = Caselore(home, settings={"quality": quality, "llm": llm or {}})
        return lore.evaluate(write_lines(tmp_path / "q.jsonl", ROWS), rerank=False)

    return run


def test_ragas_scores_answers_within_its_concurrency_and_pays_once(judge, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-endpoint")
    lock, load = threading.Lock(), [0]

    def slowly(request):
        with lock:
            load.append(load[-1] + 1)
        time.sleep(0.05)
        with lock:
            load.append(load[-1] - 1)
        return judge_reply(request)

    with scripted_server(slowly) as server:
        judged = judge(server, judge_concurrency=2).judged
        paid = len(server.requests)
        again = judge(server).judged
    metrics = judged.metrics
    assert (judged.questions, judged.declined) == (3, 1)
    assert (metrics["faithfulness"].score.mean, metrics["faithfulness"].scored) == (0.5, 2)
    assert 0.5 < metrics["answer_relevancy"].score.mean < 1
    assert metrics["context_precision"].score.mean == pytest.approx(1)
    assert metrics["context_recall"].score.mean == 0.75
    assert metrics["context_recall"].unscored == {"the question has no reference answer": 1}
    assert max(load) <= 2
    assert (len(server.requests), again.cached, again.metrics) == (paid, 6, metrics)
    assert not any(b"ann@example.com" in request.body for request in server.requests)
    assert {request.headers["Authorization"] for request in server.requests} == {"Bearer none"}


def test_generated_answers_are_what_the_judge_sees(judge):
    written = "Choose Forgot password on the sign-in page"

    def respond(request):
        is_judge = request.json["model"] == "judge"
        return judge_reply(request) if is_judge else chat_stream([f"{written}. [1]"])

    with scripted_server(respond) as server:
        assert judge(server, llm={"model": "writer", "endpoint": server.url}).judged.generated >= 1
    judged = [request.body for request in server.requests if request.json["model"] == "judge"]
    assert any(f"{written}.".encode() in body for body in judged)


def test_rows_that_fail_are_counted_with_reasons_and_not_averaged_or_cached(judge):
    def faulty(request):
        body = request.body.decode()
        if "StatementGeneratorOutput" in body and "my card" in body:
            return completion('{"statements": []}')
        if "AnswerRelevanceOutput" in body:
            return completion("I think it is fine.")
        return Reply({}, status=401) if "ContextRecallOutput" in body else judge_reply(request)

    failing = [True]
    with scripted_server(lambda r: faulty(r) if failing else judge_reply(r)) as server:
        evaluation = judge(server)
        failing.clear()
        assert judge(server).judged.metrics["answer_relevancy"].scored == 2
    metrics = evaluation.judged.metrics
    assert metrics["faithfulness"].score.mean == 0.5
    assert metrics["faithfulness"].unscored == {"the judge found no statement to check": 1}
    assert metrics["answer_relevancy"].score is None
    assert "not the JSON" in next(iter(metrics["answer_relevancy"].unscored))
    assert metrics["context_recall"].unscored["the judge's endpoint answered 401"] == 1
    json.dumps(evaluation.to_dict(), allow_nan=False)


def test_a_judge_without_an_address_is_refused_before_any_work(home):
    with pytest.raises(CaseloreError, match="--judge-endpoint"):
        Caselore(home, settings={"quality": {"judge_model": "judge"}}).evaluate()
