"""An OpenAI-compatible endpoint: the parameters that it takes, its window, and its failures."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from caselore.core.records import LlmUsage
from caselore.core.settings.answering import LlmSettings
from caselore.models.chat import (
    KEY_VARIABLE,
    GenerationError,
    Message,
    Schema,
    UnfinishedError,
    WindowError,
)
from caselore.models.chat_window import Window, count_tokens

_MOST_THINKING_TOKENS = 8192
_FINISHED = {"stop", "end_turn", "eos", "eos_token", "stop_sequence"}
_AT_LIMIT = {"length", "max_tokens", "model_length"}
# Parameters that an endpoint may refuse, and how its refusal names them.
_OPTIONAL = {
    "max_tokens": r"max_completion_tokens|max_tokens\W* (?:is )?(?:not |un)support",
    "temperature": r"temperature",
    "reasoning_effort": r"reasoning|think",
    "stream_options": r"stream_options|include_usage",
    "response_format": r"response_format|json_schema|schema",
}
_OVERFLOW = re.compile(
    r"(?i)context[ _](?:length|size|window)|prompt is too long|too many (?:input )?tokens"
    r"|maximum (?:model length|number of tokens)"
)
_REPLY_TOO_LONG = re.compile(
    r"(?i)max_(?:completion_)?tokens.{0,60}(?:too large|less than|at most|>)"
)


class ChatEndpoint:
    """What has been learned of one model at one address. It is used on the client's loop only.

    A model's name does not tell which parameters it takes, so the endpoint's refusals do.
    """

    def __init__(self, settings: LlmSettings, key: str | None) -> None:
        address = urlsplit(settings.endpoint or "")
        self.settings = settings
        self.name = f"The language model at {address.scheme}://{address.netloc.split('@')[-1]}"
        self.client = openai.AsyncOpenAI(
            base_url=address._replace(query="").geturl(),
            default_query=dict(parse_qsl(address.query)),
            # Never empty, or the library would send OPENAI_API_KEY to whoever runs the endpoint.
            api_key=key or "none",
            timeout=None,  # keep-alive comments would reset it, so a timer bounds the wait instead
            max_retries=0,  # a rep is waiting, and the quoted answer is ready
        )
        self.window = Window(self.client, settings)
        self.refused: set[str] = set()
        self.most_thinking = _MOST_THINKING_TOKENS if settings.reasoning else 0
        # Other work first queues for half of the places, so it never crowds reps out.
        self.places = asyncio.Semaphore(settings.concurrent_requests)
        self.places_for_others = asyncio.Semaphore(max(1, settings.concurrent_requests // 2))

    @property
    def thinking_tokens(self) -> int:
        return min(self.most_thinking, self.window.tokens // 8)

    async def prompt_room(self, reply_tokens: int) -> int:
        await self.window.discover()
        return self.window.tokens - self.thinking_tokens - reply_tokens

    def call(self, messages: Sequence[Message], reply_tokens: int, schema: Schema | None) -> "Call":
        return Call(self, messages, reply_tokens, schema)


class Call:
    """One request, sent again for as long as a parameter is refused."""

    def __init__(
        self,
        endpoint: ChatEndpoint,
        messages: Sequence[Message],
        reply_tokens: int,
        schema: Schema | None,
    ) -> None:
        self._endpoint, self._messages = endpoint, messages
        self._reply_tokens, self._schema = reply_tokens, schema
        self._estimate = sum(count_tokens(message.text) for message in messages)
        self._is_accepted = False
        self._text = ""
        self._finish: str | None = None
        self._counted: LlmUsage | None = None

    def usage(self) -> LlmUsage:
        """The endpoint's count, or else an estimate."""
        if not self._is_accepted:
            return LlmUsage()
        return self._counted or LlmUsage(1, self._estimate, count_tokens(self._text))

    async def send(self, show: Callable[[str], None], *, is_urgent: bool) -> str:
        endpoint = self._endpoint
        queue = nullcontext() if is_urgent else endpoint.places_for_others
        try:
            timer = asyncio.timeout(endpoint.settings.timeout_seconds)
            async with timer, queue, endpoint.places, await self._open() as chunks:
                self._is_accepted = True
                await self._read(chunks, show)
        except GenerationError:
            raise
        except Exception as error:
            # A stream can break in the client, its HTTP library or its parser.
            raise self._explain(error) from error
        characters = sum(len(message.text) for message in self._messages)
        if self._counted and endpoint.window.has_cut(characters, self._counted.prompt_tokens):
            raise WindowError
        return self._whole_reply()

    async def _open(self) -> Any:
        endpoint = self._endpoint
        messages: Any = [{"role": m.role, "content": m.text} for m in self._messages]
        while True:
            sent, thinking = self._parameters(), endpoint.thinking_tokens
            try:
                return await endpoint.client.chat.completions.create(
                    model=str(endpoint.settings.model), messages=messages, stream=True, **sent
                )
            except openai.APIStatusError as error:
                if error.status_code not in (400, 413, 422):
                    raise
                if _OVERFLOW.search(error.message):
                    endpoint.window.shrink(error.message, self._estimate + self._reply_tokens)
                    raise WindowError from error
                if thinking and _REPLY_TOO_LONG.search(error.message):
                    endpoint.most_thinking = thinking // 2
                    continue
                named = (
                    n for n in _OPTIONAL if n in sent and re.search(_OPTIONAL[n], error.message)
                )
                if (name := next(named, None)) is None:
                    raise
                endpoint.refused.add(name)

    def _parameters(self) -> dict[str, Any]:
        endpoint = self._endpoint
        # OpenAI's reasoning models refuse `max_tokens`, while Ollama reads nothing else.
        limit = "max_completion_tokens" if "max_tokens" in endpoint.refused else "max_tokens"
        strict = {"name": "reply", "strict": True, "schema": self._schema}
        wanted = {
            limit: self._reply_tokens + endpoint.thinking_tokens,
            "temperature": endpoint.settings.temperature,
            "reasoning_effort": endpoint.settings.reasoning_effort,
            "stream_options": {"include_usage": True},
            "response_format": self._schema and {"type": "json_schema", "json_schema": strict},
        }
        return {n: v for n, v in wanted.items() if v is not None and n not in endpoint.refused}

    async def _read(self, chunks: Any, show: Callable[[str], None]) -> None:
        shown = 0
        async for chunk in chunks:
            if (usage := chunk.usage) and usage.prompt_tokens:
                self._counted = LlmUsage(1, usage.prompt_tokens, usage.completion_tokens or 0)
            for choice in chunk.choices or ():
                self._finish = choice.finish_reason or self._finish
                self._text += (choice.delta and choice.delta.content) or ""
            visible = _without_thinking(self._text)
            if len(visible) > shown:
                show(visible[shown:])
                shown = len(visible)

    def _whole_reply(self) -> str:
        # Some servers put the opening <think> in the prompt, so the reply only closes it.
        text = _without_thinking(self._text.rpartition("</think>")[2]).strip()
        finish = (self._finish or "").lower()
        if finish in _FINISHED:
            if not text:
                raise UnfinishedError("llm_empty", "The language model returned no answer.")
            return text
        if finish in _AT_LIMIT and not text:
            raise UnfinishedError(
                "llm_empty",
                "The language model spent all its tokens on thinking. "
                "Lower llm.reasoning_effort, or raise llm.answer_tokens.",
            )
        if finish in _AT_LIMIT:
            cause = "at the token limit. Raise llm.answer_tokens, or lower llm.reasoning_effort"
        elif finish == "content_filter":
            cause = "by the endpoint's content filter"
        else:
            cause = "when the endpoint broke off"
        raise UnfinishedError("llm_cut_off", f"The model's answer was cut off {cause}.", text)

    def _explain(self, error: Exception) -> GenerationError:
        where, settings = self._endpoint.name, self._endpoint.settings
        if isinstance(error, TimeoutError):
            limit = f"{settings.timeout_seconds:g} s (llm.timeout_seconds)"
            return GenerationError("llm_timeout", f"{where} took longer than {limit}.")
        if isinstance(error, openai.APIStatusError):
            is_limited = error.status_code == 429 and error.code != "insufficient_quota"
            code = "llm_rate_limited" if is_limited else "llm_unavailable"
            return GenerationError(code, f"{where} answered {error.status_code}: {_remedy(error)}.")
        if self._is_accepted:
            reason = f": {_reason(error.body)}" if type(error) is openai.APIError else ""
            return GenerationError("llm_unavailable", f"{where} broke off its reply{reason}.")
        return GenerationError(
            "llm_unavailable", f"{where} could not be reached. Start it, or correct llm.endpoint."
        )


def _remedy(error: openai.APIStatusError) -> str:
    status = error.status_code
    if status == 402 or error.code == "insufficient_quota":
        return "the account has no credit left, so add some"
    if status == 429:
        return "it is over its rate limit, so try again shortly, or lower llm.concurrent_requests"
    if status in (401, 403):  # its own message can quote the key
        return f"it refuses the key, so check {KEY_VARIABLE}"
    if status == 404:
        return "check llm.model, and that llm.endpoint ends in /v1 (at Azure, in /openai/v1)"
    if status >= 500:
        return "it is overloaded or down, so try again shortly"
    return _reason(error.body)


def _reason(body: object) -> str:
    """The message in the body of an endpoint's error, on one short line."""
    while isinstance(body, dict):
        body = body.get("message") or body.get("error") or body.get("detail")
    return " ".join(str(body or "no reason given").split())[:200].rstrip(".")


def _without_thinking(text: str) -> str:
    """The text less its <think> blocks, and less what may be the start of one."""
    before, *blocks = text.split("<think>")
    said = before + "".join(block.partition("</think>")[2] for block in blocks)
    return re.sub(r"<(?:t|th|thi|thin|think)?\Z", "", said).lstrip()
