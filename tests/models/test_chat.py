"""The client for language models, against endpoints that behave as the usual providers do."""

import threading
from contextlib import contextmanager

import pytest

from caselore.core.records import LlmUsage
from caselore.core.settings.answering import LlmSettings
from caselore.models.chat import (
    GenerationError,
    Message,
    blocking,
    result_of,
)
from caselore.models.llm import load_llm

from support import providers
from support.endpoints import Reply, chat_stream, free_port, scripted_server
from support.providers import Provider, delta, events, refused, served, written
from support.waiting import wait_until

HELLO = [Message("system", "Be brief."), Message("user", "Say hello.")]
SCHEMA = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
PATIENCE = 60


def model_at(server, *, is_urgent=True, retries=0, **llm):
    return load_llm(LlmSettings(**server.llm | llm), is_urgent=is_urgent, retries=retries)


@contextmanager
def answering(chat, **llm):
    """A model whose endpoint answers each request with `chat(request)`, and that server."""
    with served(Provider(chat=chat)) as server:
        yield model_at(server, **llm), server


def failure_of(model):
    with pytest.raises(GenerationError) as failed:
        model.complete(HELLO, 100)
    return failed.value.code, str(failed.value)


@pytest.mark.parametrize(
    "name", ["OpenAI", "Azure", "Anthropic", "Gemini", "OpenRouter", "Ollama", "LlamaCpp", "Vllm"]
)
@pytest.mark.parametrize("llm", [{}, {"temperature": 0, "reasoning_effort": "low"}], ids=str)
def test_every_provider_answers_and_refuses_a_parameter_only_once(name, llm):
    with served(getattr(providers, name)()) as server:
        assert model_at(server, **llm).complete(HELLO, 100, SCHEMA) == "Hello."
        earlier, model = len(server.chats()), model_at(server, **llm)
        assert model.complete(HELLO, 100, SCHEMA) == "Hello."

    (last,) = server.chats()[earlier:]
    assert last["response_format"]["json_schema"]["strict"]
    assert ("max_completion_tokens" in last) == (name in ("OpenAI", "Azure"))
    assert (model.usage.calls, model.usage.prompt_tokens) == (1, providers.tokens_of(last))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("response_format", "This response_format type is unavailable now"),
        ("response_format", "Invalid JSON Schema: enum is only allowed for strings"),
        ("stream_options", "Unrecognized request argument supplied: stream_options"),
    ],
)
def test_an_option_that_is_refused_is_left_out(name, message):
    def chat(request):
        return refused(message) if name in request.json else written(request.json)

    with answering(chat) as (model, _):
        assert model.complete(HELLO, 100, SCHEMA) == "Hello."
    assert model.usage.calls == 1 and model.usage.prompt_tokens > 0


def test_a_complaint_that_only_mentions_an_option_does_not_switch_it_off():
    complaints = [refused("The prompt about a database schema was blocked.")] * 2

    def chat(request):
        return complaints.pop() if complaints else written(request.json)

    with answering(chat) as (model, server):
        with pytest.raises(GenerationError, match="was blocked"):
            model.complete(HELLO, 100, SCHEMA)
        model.complete(HELLO, 100, SCHEMA)

    assert "response_format" in server.chats()[-1]


def test_room_for_thinking_gives_way_to_a_limit_on_the_reply():
    def chat(request):
        if request.json["max_tokens"] > 4096:
            return refused("'max_tokens' or 'max_completion_tokens' is too large: at most 4096")
        return written(request.json, thinking=2000)

    with answering(chat) as (model, server):
        assert model.complete(HELLO, 1000) == "Hello."
        with pytest.raises(GenerationError, match="too large"):
            model.complete(HELLO, 5000)

    assert all("max_tokens" in body for body in server.chats())


@pytest.mark.parametrize(
    "pieces",
    [
        ["<thi", "nk>the user wants</th", "ink>\n", "Hel", "lo."],
        ["<think>", "</think>", "Hello", "."],
    ],
)
def test_thinking_is_not_streamed(pieces):
    with answering(lambda _: chat_stream(pieces)) as (model, _):
        assert "".join(blocking(model.stream(HELLO, 100))) == "Hello."


def test_thinking_that_the_prompt_opened_is_not_in_the_reply():
    with answering(lambda _: chat_stream(["They want a word.</think>", "Hello."])) as (model, _):
        assert model.complete(HELLO, 100) == "Hello."


def test_thinking_that_is_counted_only_in_the_total_is_paid_for():
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 512}

    with answering(lambda _: events(delta("stop", content="Hi.") | {"usage": usage})) as (model, _):
        model.complete(HELLO, 100)

    assert model.usage == LlmUsage(1, 10, 502)


START = delta(content="It costs £5.")
BAD_KEY = '[{"error": {"code": 400, "message": "Please pass a valid API key"}}]'
FAILURES = {
    "no credit": (lambda: refused("Insufficient credits", 402), "unavailable", "no credit"),
    "no quota": (lambda: refused("…", 429, code="insufficient_quota"), "unavailable", "no credit"),
    "rate limit": (lambda: refused("Slow down", 429), "rate_limited", "try again shortly"),
    "overloaded": (lambda: refused("Overloaded", 529), "unavailable", "overloaded"),
    "no memory": (lambda: refused("out of memory", 500), "unavailable", "out of memory"),
    "bad key": (lambda: refused("Wrong: sk-secret", 401), "unavailable", "CASELORE_LLM_API_KEY"),
    "bad key as a 400": (lambda: Reply(BAD_KEY, 400), "unavailable", "CASELORE_LLM_API_KEY"),
    "no such model": (lambda: refused("No such model", 404), "unavailable", "check llm.model"),
    "a web page": (lambda: Reply("<html>Welcome</html>"), "unavailable", "ends in /v1"),
    "error in the stream": (
        lambda: events(START, {"error": {"message": "Provider disconnected"}} | delta("error")),
        "unavailable",
        "broke off its reply: Provider disconnected",
    ),
    "nonsense": (lambda: events("data: {nonsense\n\n"), "unavailable", "broke off"),
    "no finish reason": (lambda: events(START, "data: [DONE]\n\n"), "cut_off", "broke off"),
    "closed early": (lambda: events(START), "cut_off", "broke off"),
    "unknown finish": (lambda: events(START, delta("abort")), "cut_off", "broke off"),
    "token limit": (lambda: events(START, delta("length")), "cut_off", "llm.answer_tokens"),
    "filter": (lambda: events(START, delta("content_filter")), "cut_off", "content filter"),
    "only thought": (lambda: events(delta("length", reasoning="Hm")), "empty", "thinking"),
    "thought in tags": (lambda: events(delta("length", content="<think>Hm")), "empty", "thinking"),
    "silent": (lambda: events(delta("stop", content=" ")), "empty", "no answer"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_names_its_remedy_and_no_rep_waits_for_a_retry(case):
    reply, code, remedy = FAILURES[case]

    with answering(lambda _: reply()) as (model, server):
        found, message = failure_of(model)

    assert found == f"llm_{code}" and remedy in message and "sk-secret" not in message
    assert len(server.chats()) == 1


def test_an_endpoint_that_is_down_is_named_without_its_password():
    llm = LlmSettings(model="m", endpoint=f"http://ann:secret@127.0.0.1:{free_port()}/v1")

    code, message = failure_of(load_llm(llm))

    assert code == "llm_unavailable" and "Start it" in message and "secret" not in message


def test_unattended_work_tries_again_when_it_is_told_to():
    busy = [Reply({}, status, {"Retry-After": "0.01"}) for status in (429, 529)]

    with answering(lambda r: busy.pop() if busy else written(r.json), retries=2) as (model, _):
        assert model.complete(HELLO, 100) == "Hello."
    assert model.usage.calls == 1


class Endless:
    """A stream that sends `opening`, and then only comments until the client hangs up."""

    def __init__(self, *opening):
        self._opening, self.hung_up = opening, threading.Event()

    def __call__(self, _):
        return Reply(self._lines(), headers={"Content-Type": "text/event-stream"})

    def _lines(self):
        try:
            yield from events(*self._opening).body
            for _ in range(PATIENCE * 50):
                yield ": keep-alive\n\n"
                threading.Event().wait(0.02)
        except GeneratorExit:
            self.hung_up.set()
            raise


def test_keep_alive_comments_do_not_put_off_the_timeout():
    stream = Endless()

    with answering(stream) as (patient, server):
        result_of(patient.room(100))  # loading the client does not count towards the limit
        code, message = failure_of(model_at(server, timeout_seconds=2))
        assert stream.hung_up.wait(PATIENCE)

    assert code == "llm_timeout" and "llm.timeout_seconds" in message


def test_closing_a_stream_closes_the_connection_and_counts_what_was_spent():
    stream = Endless(START)

    with answering(stream) as (model, _):
        pieces = blocking(model.stream(HELLO, 100))
        assert next(pieces) == "It costs £5."
        pieces.close()
        assert stream.hung_up.wait(PATIENCE)

    assert model.usage.calls == 1 and model.usage.completion_tokens > 0


def test_a_request_that_is_stopped_before_any_reply_is_counted_too():
    release = threading.Event()

    with answering(lambda _: release.wait(PATIENCE) and Reply()) as (model, server):
        pieces = model.stream(HELLO, 100)
        next(pieces)
        wait_until(server.chats, PATIENCE)
        pieces.close()
        release.set()

    assert model.usage.calls == 1 and model.usage.prompt_tokens > 0


def test_a_rep_is_served_while_other_work_waits_for_its_places():
    release = threading.Event()

    def chat(request):
        if request.json["messages"][0]["content"] == "note":
            release.wait(PATIENCE)
        return written(request.json)

    with answering(chat, concurrent_requests=4) as (rep, server):
        note = model_at(server, is_urgent=False, concurrent_requests=4)
        notes = [note.stream([Message("user", "note")], 100) for _ in range(10)]
        for started in notes:
            next(started)
        wait_until(lambda: len(server.chats()) >= 2, PATIENCE)
        assert rep.complete(HELLO, 100) == "Hello."
        assert len(server.chats()) == 3
        release.set()
        assert [result_of(each) for each in notes] == ["Hello."] * 10


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_azures_address_for_a_deployment_keeps_its_version(ending, monkeypatch):
    monkeypatch.setenv("CASELORE_LLM_API_KEY", "the-key\n")

    with served(providers.Azure(path="/openai/deployments/ours")) as server:
        address = f"{server.llm['endpoint']}{ending}?api-version=2025-04-01-preview"
        assert model_at(server, endpoint=address).complete(HELLO, 100) == "Hello."

    last = server.requests[-1]
    assert last.path == "/openai/deployments/ours/chat/completions?api-version=2025-04-01-preview"
    assert last.headers["api-key"] == "the-key"


def test_nothing_that_is_meant_for_openai_reaches_another_endpoint(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "for-another-service")

    with served(Provider()) as server:
        model_at(server).complete(HELLO, 100)
        model_at(server, retries=1).complete(HELLO, 100)

    assert not any("another-service" in str(request.headers) for request in server.requests)


def test_a_ticket_follows_neither_a_redirect_nor_a_proxy_off_this_machine(monkeypatch):
    with scripted_server(lambda request: written(request.json)) as elsewhere:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", elsewhere.url)
        with answering(lambda _: Reply("", 307, {"Location": elsewhere.url})) as (model, _):
            assert "another address" in failure_of(model)[1]

    assert not elsewhere.requests
