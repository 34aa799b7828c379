"""Many clients, slow models, new snapshots, and being stopped."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from caselore import Caselore

from support.homes import write_files
from support.serving import (
    PATIENCE,
    SIGN_IN,
    Client,
    events_of,
    model_at,
    refusal,
    serving,
    serving_process,
)
from support.waiting import wait_until

pytestmark = pytest.mark.slow


def answers_in_progress(server, number):
    return f"caselore_answers_in_progress {number}.0" in server.anyone.get("/metrics").text


def test_sixteen_clients_see_no_failure_while_three_snapshots_are_published(demo_home, kb):
    seen = set()  # the snapshots that the clients were answered from
    done, deadline = threading.Event(), time.monotonic() + 3 * PATIENCE

    def work(number):
        statuses = []
        with Client(server.url) as client:
            while not done.wait(0.25) and time.monotonic() < deadline:
                if number < 12:
                    statuses.append(client.call("search", query=SIGN_IN).status_code)
                    continue
                with client.streaming(SIGN_IN, conversation=f"c{number}") as response:
                    name, answer = list(events_of(response.iter_lines()))[-1]
                statuses.append(response.status_code if name == "answer" else name)
                seen.add(answer.get("snapshot"))
        return statuses

    with serving_process(demo_home) as server, ThreadPoolExecutor(16) as pool:
        clients = [pool.submit(work, number) for number in range(16)]
        try:
            for word in ("aardvark", "bandicoot", "capybara"):
                write_files(kb, {f"{word}.md": f"# News\n\nThe {word} plan starts on Monday."})
                Caselore(demo_home).ingest(kb, name="news")
                (hit,) = server.anyone.ok("search", query=word, mode="bm25")["hits"]
                assert hit["doc_id"] == f"news/{word}.md"
                wait_until(
                    lambda: server.anyone.get("/v1/status").json()["snapshot"] in seen, PATIENCE
                )
        finally:
            done.set()
        results = [client.result() for client in clients]
    print(f"{sum(len(statuses) for statuses in results)} requests")
    assert all(set(statuses) == {200} for statuses in results)
    assert len(seen) >= 3


def test_slow_generation_holds_up_no_search_and_overload_is_refused(demo_home, slow_model):
    limits = {"concurrent_answers": 1, "max_waiting": 1}
    with serving(demo_home, settings=model_at(slow_model), **limits) as server:
        with ThreadPoolExecutor(2) as pool:
            asked = [pool.submit(server.client(None).ok, "ask", question=SIGN_IN) for _ in "ab"]
            wait_until(lambda: slow_model.requests and answers_in_progress(server, 2), PATIENCE)
            assert server.anyone.ok("search", query=SIGN_IN)["hits"]
            for stream in False, True:
                refused = server.anyone.call("ask", question=SIGN_IN, stream=stream)
                assert refusal(refused) == (503, "overloaded") and refused.headers["retry-after"]
            assert not any(each.done() for each in asked)
            slow_model.release.set()
            assert [each.result()["method"] for each in asked] == ["generated"] * 2
        assert server.anyone.ok("ask", question=SIGN_IN)["answered"]


def test_client_that_hangs_up_frees_its_place_while_the_model_still_writes(demo_home, slow_model):
    finished = threading.Event()

    def rambling():
        while not finished.wait(0.2):
            yield "and "

    slow_model.ending = rambling()
    slow_model.release.set()
    with serving(demo_home, settings=model_at(slow_model)) as server:
        with server.client(None).streaming(SIGN_IN, conversation="left") as response:
            next(name for name, _ in events_of(response.iter_lines()) if name == "text")
        wait_until(lambda: answers_in_progress(server, 0), PATIENCE)
        finished.set()
        assert server.anyone.get("/v1/conversations/left").status_code == 404


def test_stopped_server_finishes_the_answer_in_flight(demo_home, slow_model):
    def is_listening():
        try:
            return bool(httpx.get(f"{server.url}/healthz", verify=False))
        except httpx.TransportError:
            return False

    flags = ("--llm", "scripted", "--llm-endpoint", f"{slow_model.url}/v1")
    with serving_process(demo_home, *flags) as server, server.anyone.streaming(SIGN_IN) as response:
        events = events_of(response.iter_lines())
        assert [next(events)[0], next(events)[0]] == ["sources", "text"]
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: not is_listening(), PATIENCE)
        slow_model.release.set()
        name, answer = list(events)[-1]
        assert (name, answer["method"]) == ("answer", "generated")
        assert server.process.wait(PATIENCE) == 0
        assert "Traceback" not in server.process.stderr.read()


@pytest.mark.parametrize("stream", [False, True])
def test_unexpected_failure_is_reported_without_its_details(server, monkeypatch, stream):
    def failing(*_, **__):
        yield ()
        raise RuntimeError("in /private/place")

    monkeypatch.setattr("caselore.api.Caselore.ask_stream", failing)
    response = server.anyone.call("ask", question=SIGN_IN, stream=stream)
    name, body = (
        list(events_of(response.iter_lines()))[-1] if stream else ("error", response.json())
    )
    assert (name, body["error"]["code"]) == ("error", "internal_error")
    assert "private" not in response.text
    assert server.anyone.ok("search", query=SIGN_IN)["hits"]
