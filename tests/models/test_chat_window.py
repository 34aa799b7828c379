"""A prompt is fitted to the model's window, and is never silently cut."""

import shutil

import pytest

from caselore import Caselore
from caselore.core.settings.answering import LlmSettings
from caselore.models import chat_window
from caselore.models.chat import Message, WindowError, result_of
from caselore.models.llm import load_llm

from support.homes import write_files
from support.providers import (
    LlamaCpp,
    Ollama,
    OpenRouter,
    Provider,
    Vllm,
    behind_a_gateway,
    prompt_of,
    refused,
    served,
    tokens_of,
)

FACT = "Hold the amber button for eleven seconds to descale the boiler."
FILLER = "Wipe shelf {n} with a dry cloth, and then put each of the jars back where it stood. "


def model_at(server, **llm):
    return load_llm(LlmSettings(**server.llm, reasoning=False, **llm))


def window_of(model):
    return result_of(model.room(0))


def prompt(tokens):
    return [Message("user", "Say it. " * (tokens // 2))]


@pytest.fixture(scope="module")
def long_article_home(built_demo_home, tmp_path_factory):
    """The demo, with an article of about 7,000 tokens."""
    folder = tmp_path_factory.mktemp("window")
    parts = [f"## Shelf {n}\n\n{FILLER.format(n=n) * 12}" for n in range(28)]
    article = "\n\n".join([f"# Descale the boiler\n\n{FACT}", *parts])
    lore = Caselore(shutil.copytree(built_demo_home, folder / "home"))
    lore.ingest(write_files(folder / "kb", {"boiler.md": article}), audience="public")
    return lore.home


@pytest.mark.parametrize("hidden", [False, True], ids=["reported", "unreported"])
@pytest.mark.parametrize("kind", [Ollama, LlamaCpp, Vllm])
def test_a_long_ticket_and_article_are_answered_in_a_window_of_4096(
    long_article_home, kind, hidden
):
    provider = behind_a_gateway(kind()) if hidden else kind()
    ticket = "How do I descale the boiler? " + "The boiler has been slow to heat since May. " * 250

    with served(provider) as server:
        lore = Caselore(long_article_home, settings={"llm": server.llm})
        first = lore.ask(ticket, reply=True)
        earlier = len(server.chats())
        second = lore.ask(ticket, reply=True)

    for answer in first, second:
        assert (answer.method, answer.certainty) == ("generated", "sure"), answer.notice
        assert FACT in answer.answer
    too_long = [body for body in server.chats() if tokens_of(body) + body["max_tokens"] > 4096]
    assert bool(too_long) == hidden and not any(b in too_long for b in server.chats()[earlier:])
    assert "How do I descale" in prompt_of(server.chats()[-2])


def test_a_window_that_is_too_small_gives_a_quoted_answer_that_says_so(long_article_home):
    with served(LlamaCpp(window=2048)) as server:
        lore = Caselore(long_article_home, settings={"llm": server.llm})
        answer = lore.ask("How do I descale the boiler?")

    assert (answer.method, answer.notice.code) == ("quoted", "llm_window")
    assert all(tokens_of(body) < 2048 for body in server.chats())


@pytest.mark.parametrize("kind", [OpenRouter, LlamaCpp, Vllm])
def test_the_smaller_of_the_reported_window_and_the_setting_is_used(kind):
    with served(kind(window=16_000)) as server:
        sizes = [window_of(model_at(server, context_tokens=n)) for n in (None, 8000, 32_000)]

    assert sizes == [16_000, 8000, 16_000]


def test_ollama_is_taken_for_small_until_it_has_loaded_the_model():
    with served(Ollama(window=32_768)) as server:
        model = model_at(server)
        assert window_of(model) == 4096
        model.complete(prompt(10), 100)
        assert window_of(model) == 32_768


@pytest.mark.parametrize("tokens", [4200, 9000])
@pytest.mark.parametrize("llm", [{}, {"context_tokens": 32_768}], ids=str)
@pytest.mark.parametrize("provider", [Ollama, lambda: behind_a_gateway(Ollama())])
def test_a_reply_to_a_prompt_that_ollama_cut_is_never_used(provider, llm, tokens):
    with served(provider()) as server:
        model = model_at(server, **llm)
        with pytest.raises(WindowError):
            model.complete(prompt(tokens), 100)
        assert window_of(model) == 4096
        with pytest.raises(WindowError):
            model.complete(prompt(tokens), 100)


@pytest.mark.parametrize(
    "refusal",
    [
        "This model's maximum context length is 8192 tokens. However, you requested 20000 tokens",
        "request (20000 tokens) exceeds the available context size (8192 tokens)",
        "prompt is too long: 20000 tokens > 8192 maximum",
        "The model is loaded with context length of only 8192 tokens, which is not enough.",
    ],
)
def test_a_refusal_tells_the_window_however_often_it_comes(refusal):
    with served(Provider(chat=lambda _: refused(refusal))) as server:
        model = model_at(server)
        for _ in range(3):
            with pytest.raises(WindowError):
                model.complete(prompt(8000), 100)
        assert window_of(model) == 8192


def test_a_short_prompt_is_sent_again_with_less_room_for_thinking():
    with served(behind_a_gateway(Vllm())) as server:
        assert load_llm(LlmSettings(**server.llm)).complete(prompt(100), 2048) == "Hello."


def test_a_server_that_is_started_with_a_larger_window_is_noticed(monkeypatch):
    monkeypatch.setattr(chat_window, "_KEPT_SECONDS", 0)

    with served(provider := LlamaCpp()) as server:
        model = model_at(server)
        assert window_of(model) == 4096
        provider.window = 16_384
        assert window_of(model) == 16_384
