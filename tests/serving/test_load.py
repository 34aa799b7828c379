"""Many clients, slow models, new snapshots, and being stopped."""

import json
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx
import pytest

from caselore import Caselore
from caselore.answer.events import Sources

from support.homes import write_files
from support.llm import Held, scripted_llm
from support.serving import (
    PATIENCE,
    SIGN_IN,
    Client,
    events_of,
    refusal,
    serving,
    serving_process,
)
from support.waiting import wait_until

pytestmark = pytest.mark.slow

OPENING, REST = "ANSWER\nUpdate the app to version 5.2.1 or later", ". [1]"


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


def test_slow_generation_holds_up_no_search_and_overload_is_refused(demo_home):
    limits, held = {"concurrent_answers": 1, "max_waiting": 1}, Held(OPENING, REST)
    with (
        scripted_llm(write=held) as llm,
        serving(demo_home, settings=llm.settings, **limits) as server,
        ThreadPoolExecutor(2) as pool,
    ):
        asked = [pool.submit(server.client(None).ok, "ask", question=SIGN_IN) for _ in "ab"]
        wait_until(lambda: held.started.is_set() and answers_in_progress(server, 2), PATIENCE)
        assert server.anyone.ok("search", query=SIGN_IN)["hits"]
        for stream in False, True:
            refused = server.anyone.call("ask", question=SIGN_IN, stream=stream)
            assert refusal(refused) == (503, "overloaded") and refused.headers["retry-after"]
        assert not any(each.done() for each in asked)
        held.release()
        assert [each.result()["method"] for each in asked] == ["generated"] * 2
        assert server.anyone.ok("ask", question=SIGN_IN)["answered"]


def test_waiting_for_the_model_holds_no_worker(demo_home):
    held = Held(OPENING, REST)
    with (
        scripted_llm(write=held) as llm,
        serving(demo_home, settings=llm.settings, concurrent_answers=1) as server,
        ThreadPoolExecutor(8) as pool,
    ):
        asked = [pool.submit(server.client(None).ok, "ask", question=SIGN_IN) for _ in range(8)]
        wait_until(lambda: len(llm.prompts("write")) == 8, PATIENCE)
        held.release()
        assert {each.result()["method"] for each in asked} == {"generated"}


def test_a_rep_is_served_while_a_public_key_fills_its_queue_and_its_share_of_the_model(demo_home):
    held = Held(OPENING, REST)
    with scripted_llm(write=lambda p: held if "flood" in p else OPENING + REST) as llm:
        settings = {"llm": llm.settings["llm"] | {"concurrent_requests": 4}}
        with (
            serving(demo_home, settings=settings, max_waiting=6) as server,
            ThreadPoolExecutor(8) as pool,
        ):
            rep, widget = server.user("dana"), server.user("widget", public_only=True)
            admin = server.user("ada", role="admin")
            flood = [pool.submit(widget.ok, "ask", question=f"{SIGN_IN}, flood") for _ in range(8)]
            is_full = "caselore_public_answers_in_progress 8.0"
            wait_until(lambda: is_full in admin.get("/metrics").text, PATIENCE)
            wait_until(lambda: len(llm.prompts("write")) >= 2, PATIENCE)

            assert refusal(widget.call("ask", question=SIGN_IN)) == (503, "overloaded")
            assert rep.ok("ask", question=SIGN_IN)["method"] == "generated"
            assert sum("flood" in prompt for prompt in llm.prompts("write")) == 2
            assert not any(each.done() for each in flood)
            held.release()
            assert {each.result()["method"] for each in flood} == {"generated"}


@pytest.mark.parametrize(
    ("stage", "stream"), [("choose", True), ("write", True), ("review", True), ("write", False)]
)
def test_a_client_that_hangs_up_ends_the_request_to_the_model(demo_home, stage, stream):
    held = Held(OPENING)
    body = json.dumps({"question": SIGN_IN, "conversation": "left", "stream": stream})
    with scripted_llm(**{stage: held}) as llm, serving(demo_home, settings=llm.settings) as server:
        with closing(HTTPConnection(urlsplit(server.url).netloc)) as client:
            client.request("POST", "/v1/ask", body, {"Content-Type": "application/json"})
            assert held.started.wait(PATIENCE)

        assert held.hung_up.wait(PATIENCE)
        wait_until(lambda: answers_in_progress(server, 0), PATIENCE)
        wait_until(lambda: Caselore(demo_home).usage().llm.calls == len(llm.calls), PATIENCE)
        assert llm.calls[-1][0] == stage
        assert server.owner.get("/v1/conversations/left").status_code == 404


def test_stopped_server_finishes_the_answer_in_flight(demo_home):
    def is_listening():
        try:
            return bool(httpx.get(f"{server.url}/healthz", verify=False))
        except httpx.TransportError:
            return False

    held = Held(OPENING, REST)
    with (
        scripted_llm(write=held) as llm,
        serving_process(demo_home, "--llm", "m", "--llm-endpoint", f"{llm.url}/v1") as server,
        server.anyone.streaming(SIGN_IN) as response,
    ):
        events = events_of(response.iter_lines())
        assert [next(events)[0], next(events)[0]] == ["sources", "text"]
        server.process.send_signal(signal.SIGTERM)
        wait_until(lambda: not is_listening(), PATIENCE)
        held.release()
        name, answer = list(events)[-1]
        assert (name, answer["method"]) == ("answer", "generated")
        assert server.process.wait(PATIENCE) == 0
        assert "Traceback" not in server.process.stderr.read()


@pytest.mark.parametrize("stream", [False, True])
def test_unexpected_failure_is_reported_without_its_details(server, monkeypatch, stream):
    def failing(*_, **__):
        yield Sources(())
        raise RuntimeError("in /private/place")

    monkeypatch.setattr("caselore.api.Caselore.answer_events", failing)
    response = server.anyone.call("ask", question=SIGN_IN, stream=stream)
    name, body = (
        list(events_of(response.iter_lines()))[-1] if stream else ("error", response.json())
    )
    assert (name, body["error"]["code"]) == ("error", "internal_error")
    assert "private" not in response.text
    assert server.anyone.ok("search", query=SIGN_IN)["hits"]
