"""The API as a client meets it, on a server without keys."""

import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from caselore import Caselore
from caselore.core.home import Home
from caselore.core.settings.serving import LogSettings
from caselore.state.query_log import QueryLog

from support.endpoints import free_port
from support.homes import files_holding, write_files
from support.serving import SIGN_IN, SIGN_IN_ARTICLE, events_of, refusal, serving

JSON = {"Content-Type": "application/json"}


@pytest.fixture
def client(shared_server):
    return shared_server.anyone


@pytest.mark.parametrize("mode", ["bm25", "vector", "hybrid"])
def test_search_gives_what_the_python_api_gives(shared_server, client, mode):
    wanted = Caselore(shared_server.home).search(SIGN_IN, mode=mode, k=4)
    hits = client.ok("search", query=SIGN_IN, mode=mode, k=4)["hits"]
    assert hits == [{**hit.to_dict(), "score": pytest.approx(hit.score)} for hit in wanted]


def test_filter_values_may_be_lists_and_booleans(client):
    wanted = {"solved": True, "tag": ["billing", "payroll"]}
    hits = client.ok("search", query="problem", filter=wanted)["hits"]
    assert hits and all(hit["ticket"]["solved"] for hit in hits)
    assert all({"billing", "payroll"} & set(hit["metadata"]["tags"]) for hit in hits)


def test_stream_sends_sources_then_text_then_the_same_answer(client):
    whole = client.ok("ask", question=SIGN_IN)
    with client.streaming(SIGN_IN) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        events = list(events_of(response.iter_lines()))
    assert re.fullmatch(r"sources (text )+answer", " ".join(name for name, _ in events))
    assert events[0][1]["sources"][0]["doc_id"] == SIGN_IN_ARTICLE
    assert whole["answered"] and events[-1][1]["sentences"] == whole["sentences"]


def test_declined_question_is_no_error(client):
    answer = client.ok("ask", question="Who won the 1966 World Cup final?")
    assert (answer["answered"], answer["notice"]["code"]) == (False, "not_covered")


def test_document_comes_in_reading_order(client):
    passages = client.get("/v1/document", params={"doc_id": SIGN_IN_ARTICLE}).json()["passages"]
    assert [passage["section"] for passage in passages][:3] == ["", "Cause", "Fix"]


def test_feedback_joins_the_redacted_question_in_the_log(shared_server, client):
    answer = client.ok("ask", question=f"{SIGN_IN}, write to annika@orchard.example")
    client.ok("feedback", answer_id=answer["id"], helpful=False, doc_id=SIGN_IN_ARTICLE)
    entry = QueryLog(Home(shared_server.home), LogSettings()).get(answer["id"], None)
    assert (entry.answered, entry.helpful, entry.right_doc_id) == (True, False, SIGN_IN_ARTICLE)
    assert SIGN_IN in entry.question and SIGN_IN_ARTICLE in entry.retrieved
    assert not files_holding(shared_server.home, "annika@orchard")


@pytest.mark.parametrize(
    ("route", "body", "named"),
    [
        ("search", {}, "query"),
        ("search", {"query": " "}, "empty"),
        ("search", {"query": "a" * 50_001}, "50000"),
        ("search", {"query": "a", "k": 0}, "k"),
        ("search", {"query": "a", "k": 101}, "100"),
        ("search", {"query": "a", "mode": "fuzzy"}, "hybrid"),
        ("search", {"query": "a", "filters": {"kind": "article"}}, "filters"),
        ("search", {"query": "a", "filter": {"updated_after": "soon"}}, "date"),
        ("ask", {"question": " ", "stream": True}, "empty"),
        ("feedback", {"answer_id": "a"}, "helpful"),
    ],
)
def test_bad_request_is_told_what_is_wrong(client, route, body, named):
    response = client.call(route, **body)
    assert refusal(response) == (422, "invalid_request")
    assert named in response.json()["error"]["message"] and len(response.text) < 400


def test_every_other_error_has_the_same_shape(client):
    assert refusal(client.get("/v1/nothing")) == (404, "not_found")
    assert refusal(client.get("/console/..%2Fkeys.py")) == (404, "not_found")
    assert refusal(client.get("/v1/document?doc_id=none")) == (404, "not_found")
    assert refusal(client.call("feedback", answer_id="none", helpful=True)) == (404, "not_found")
    assert refusal(client.get("/v1/search")) == (405, "method_not_allowed")
    assert refusal(client.post("/v1/search", content='{"query": "a"}'))[0] == 415
    assert refusal(client.post("/v1/search", content="{", headers=JSON))[0] == 422
    assert refusal(client.post("/v1/search", content=b'"\xff"', headers=JSON))[0] == 400
    assert refusal(client.post("/v1/search", content="[" * 200_000, headers=JSON))[0] == 400


def test_large_body_is_refused_whether_or_not_it_declares_its_length(client):
    body = json.dumps({"query": "a" * (1 << 20)}).encode()
    for content in (body, iter([body[:1000], body[1000:]])):
        assert refusal(client.post("/v1/search", content=content, headers=JSON))[1] == "too_large"


def test_ticket_cut_in_the_middle_of_an_emoji_is_still_answered(client):
    body = json.dumps({"question": f"{SIGN_IN} \ud83d"})
    assert client.post("/v1/ask", content=body, headers=JSON).json()["answered"]


def test_metrics_count_requests_and_answers_without_their_words(client):
    def read():
        families = text_string_to_metric_families(client.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    before = read()
    client.ok("ask", question=SIGN_IN)
    client.get("/v1/conversations/annika")
    client.get("/annika")
    after = read()
    for counter in (
        ("caselore_requests_total", "/v1/ask", "200"),
        ("caselore_answers_total", "quoted"),
    ):
        assert after[counter] == before.get(counter, 0) + 1
    assert after["caselore_ready",] == 1 and "annika" not in str(after)


def test_console_may_load_nothing_from_other_hosts_and_replies_are_not_cached(client):
    policy = client.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and "http" not in policy
    assert client.call("search", query="a").headers["cache-control"] == "no-store"


def test_empty_home_is_served_and_becomes_ready_after_its_first_ingest(home, kb):
    with serving(home, ready=False) as server:
        assert server.anyone.get("/healthz").status_code == 200
        for response in server.anyone.get("/readyz"), server.anyone.call("search", query="a"):
            assert response.status_code == 503 and response.headers["retry-after"]
        assert not home.exists()
        write_files(kb, {"a.md": "# Parcels\n\nParcels leave on Fridays.\u2028Never later."})
        Caselore(home).ingest(kb)
        server.wait_until_ready()
        with server.anyone.streaming("When do parcels leave?") as response:
            assert list(events_of(response.iter_lines()))[-1][1]["sources"][0]["title"] == "Parcels"


def test_dead_model_endpoint_is_named_to_reps_only(demo_home):
    address = f"127.0.0.1:{free_port()}"
    llm = {"model": "gone", "endpoint": f"http://{address}/v1"}
    with serving(demo_home, settings={"llm": llm}) as server:
        for_rep = server.user("dana").ok("ask", question=SIGN_IN)
        for_customer = server.user("widget", public_only=True).ok("ask", question=SIGN_IN)
    assert for_rep["method"] == for_customer["method"] == "quoted"
    assert address in for_rep["notice"]["message"] and address not in str(for_customer)
