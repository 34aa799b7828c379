"""Scripted endpoints that refuse, think, count and cut as the usual providers are reported to."""

import json
from contextlib import contextmanager
from urllib.parse import urlsplit

from caselore.answer import prompts

from support.endpoints import Reply, refusal_of_reasoning_model, scripted_server
from support.llm import careful_review, first_listed, first_sentence

MODEL = "a-model"
THINKING = 450  # tokens, which count towards the limit


def events(*chunks):
    """A stream of these objects. Text is sent as it is."""

    def lines():
        for chunk in chunks:
            yield chunk if isinstance(chunk, str) else f"data: {json.dumps(chunk)}\n\n"

    return Reply(lines(), headers={"Content-Type": "text/event-stream"})


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def refused(message, status=400, **fields):
    return Reply({"error": {"message": message, **fields}}, status)


def prompt_of(body):
    return "\n\n".join(message["content"] for message in body["messages"])


def tokens_of(body):
    return len(prompt_of(body)) // 4


def played(body):
    """A faithful reply to each call of the answer path, and "Hello." to any other."""
    parts = {
        prompts.CHOOSE: first_listed,
        prompts.WRITE_FOR_CUSTOMER: first_sentence,
        prompts.WRITE_FOR_REP: first_sentence,
        prompts.REVIEW: careful_review(),
    }
    return parts.get(body["messages"][0]["content"], lambda _: "Hello.")(prompt_of(body))


def written(body, *, thinking=0, read=None, before=(), text=None):
    """The reply, if the limit leaves room for it after the thinking, and usage if that is asked."""
    text, limit = text or played(body), body.get("max_tokens") or body["max_completion_tokens"]
    spent = thinking + len(text) // 4
    chunks = [delta(content=text), delta("stop")] if spent <= limit else [delta("length")]
    if body.get("stream_options", {}).get("include_usage"):
        usage = {"prompt_tokens": read or tokens_of(body), "completion_tokens": min(spent, limit)}
        chunks.append({"choices": [], "usage": usage})
    return events(*before, *chunks, "data: [DONE]\n\n")


class Provider:
    """A hosted model that thinks, and says nothing of its window."""

    path = "/v1"
    window = 200_000

    def __init__(self, **traits):
        vars(self).update(traits)

    def pages(self):
        return {f"{self.path}/models": {"data": [{"id": MODEL}]}}

    def chat(self, request):
        return written(request.json, thinking=THINKING)

    def respond(self, request):
        path = urlsplit(request.path).path
        if request.method == "POST" and path == f"{self.path}/chat/completions":
            return self.chat(request)
        page = self.pages().get(path)
        return Reply(page) if page else refused("No such route.", 404)


class OpenAI(Provider):
    def chat(self, request):
        return refusal_of_reasoning_model(request) or super().chat(request)


class Azure(OpenAI):
    path = "/openai/v1"

    def chat(self, request):
        filtered = {"choices": [], "prompt_filter_results": [{"prompt_index": 0}]}
        return refusal_of_reasoning_model(request) or written(
            request.json, thinking=THINKING, before=[filtered]
        )


class Anthropic(Provider):
    def chat(self, request):
        body = request.json
        if "temperature" in body:
            return refused("`temperature` is deprecated for this model.")
        if "response_format" in body and not body["response_format"]["json_schema"].get("strict"):
            return refused("response_format.json_schema.strict: Field required")
        return super().chat(request)


class Gemini(Provider):
    path = "/v1beta/openai"


class OpenRouter(Provider):
    path = "/api/v1"

    def pages(self):
        other = {"id": "another", "context_length": 512}
        return {"/api/v1/models": {"data": [other, {"id": MODEL, "context_length": self.window}]}}

    def chat(self, request):
        before = [": OPENROUTER PROCESSING\n\n", delta(content="", reasoning="Let me see.")]
        return written(request.json, thinking=THINKING, before=before)


class Ollama(Provider):
    """It tells its window once the model is loaded, and keeps half of it for a longer prompt."""

    window, is_loaded, cuts = 4096, False, 0

    def pages(self):
        loaded = [{"name": f"{MODEL}:latest", "context_length": self.window}]
        return {
            "/v1/models": {"data": [{"id": f"{MODEL}:latest", "owned_by": "library"}]},
            "/api/ps": {"models": loaded if self.is_loaded else []},
        }

    def chat(self, request):
        body, self.is_loaded = request.json, True
        if body.get("reasoning_effort", "none") != "none":
            return refused(f'"{MODEL}" does not support thinking')
        if tokens_of(body) > self.window:
            self.cuts += 1
            return written(body, read=self.window // 2 + 2, text="Something from half a prompt.")
        return written(body)


class LlamaCpp(Provider):
    window = 4096

    def pages(self):
        return {
            "/v1/models": {"data": [{"id": "weights.gguf", "owned_by": "llamacpp"}]},
            "/props": {"default_generation_settings": {"n_ctx": self.window}},
        }

    def chat(self, request):
        if (size := tokens_of(request.json)) > self.window:
            return refused(
                f"request ({size} tokens) exceeds the available context size "
                f"({self.window} tokens), try increasing it",
                type="exceed_context_size_error",
            )
        return written(request.json)


class Vllm(Provider):
    window = 4096

    def pages(self):
        return {"/v1/models": {"data": [{"id": MODEL, "max_model_len": self.window}]}}

    def chat(self, request):
        if (size := tokens_of(request.json) + request.json["max_tokens"]) > self.window:
            return refused(
                f"This model's maximum context length is {self.window} tokens. "
                f"However, you requested {size} tokens."
            )
        return written(request.json)


def behind_a_gateway(provider):
    """The same endpoint, with no way to ask for its window."""
    provider.pages = dict
    return provider


@contextmanager
def served(provider):
    """The server has `.llm`, the settings that name it, and `.chats()`, the bodies so far."""
    with scripted_server(provider.respond) as server:
        server.llm = {"model": MODEL, "endpoint": server.url + provider.path}
        server.chats = lambda: [request.json for request in server.posts()]
        yield server
