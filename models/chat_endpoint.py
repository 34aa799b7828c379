"""An OpenAI-compatible endpoint: the parameters that it takes, and one request to it."""

import asyncio
import logging
import re
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai

from caselore.core.records import LlmUsage
from caselore.core.settings.answering import LlmSettings
from caselore.models.chat import GenerationError, Message, Schema, UnfinishedError, WindowError
from caselore.models.chat_failures import NoStreamError, explained
from caselore.models.chat_window import Window
from caselore.models.endpoint_encoder import estimate_tokens

_MOST_THINKING_TOKENS = 8192
_FINISHED = {"stop", "end_turn", "eos", "eos_token", "stop_sequence"}
_AT_LIMIT = {"length", "max_tokens", "model_length"}
# Parameters that an endpoint may refuse, and how its refusal names them.
_OPTIONAL = {
    "max_tokens": r"max_completion_tokens|max_tokens\W* (?:is )?(?:not |un)support",
    "temperature": r"temperature",
    "stream_options": r"stream_options|include_usage",
    "response_format": r"response_format|(?i:schema|structured output)",
    "reasoning_effort": r"(?i)reasoning|think",
}
_OVERFLOW = re.compile(
    r"(?i)context[ _](?:length|size|window)|prompt is too long|too many (?:input )?tokens"
    r"|maximum (?:model length|number of tokens)"
)
_REPLY_TOO_LONG = re.compile(
    r"(?i)max_(?:completion_)?tokens.{0,60}(?:too large|less than|at most|valid range|>)"
)

_log = logging.getLogger(__name__)


class ChatEndpoint:
    """What has been learned of one model at one address. It is used on the client's loop only.

    A model's name does not tell which parameters it takes, so the endpoint's refusals do.
    """

    def __init__(self, settings: LlmSettings, key: str, key_variable: str) -> None:
        address = urlsplit(settings.endpoint or "")
        self.settings, self.key_variable = settings, key_variable
        self.name = f"The language model at {address.scheme}://{address.netloc.split('@')[-1]}"
        self.client = _client(settings, key)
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


def _client(settings: LlmSettings, key: str) -> openai.AsyncOpenAI:
    address = urlsplit(settings.endpoint or "")
    path = address.path.rstrip("/").removesuffix("/chat/completions")  # as Azure's portal gives it
    query = dict(parse_qsl(address.query))
    # The library fills these from OPENAI_* variables, which are meant for another program.
    headers: dict[str, Any] = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
    if key and "api-version" in query:
        headers["api-key"] = key
    client = openai.AsyncOpenAI(
        base_url=address._replace(path=path, query="").geturl(),
        default_query=query,
        default_headers=headers,
        # Never empty, or the library would send OPENAI_API_KEY to whoever runs the endpoint.
        api_key=key or "none",
        timeout=None,  # keep-alive comments would reset it, so a timer bounds the wait instead
        max_retries=0,
        # Tickets go to the named address alone, and by no proxy if that is this machine.
        http_client=openai.DefaultAsyncHttpxClient(
            follow_redirects=False, trust_env=not settings.is_local
        ),
    )
    _ = client.chat.completions  # its slow import would otherwise hold up the loop
    return client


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
        self._estimate = sum(estimate_tokens(message.text) for message in messages)
        self._refused: set[str] = set()
        self._is_sent = self._is_accepted = False
        self._text = ""
        self._finish: str | None = None
        self._counted: LlmUsage | None = None

    def usage(self) -> LlmUsage:
        """The endpoint's count, or else an estimate. A request that it refused is free."""
        if not self._is_sent:
            return LlmUsage()
        return self._counted or LlmUsage(1, self._estimate, estimate_tokens(self._text))

    async def send(self, show: Callable[[str], None], *, is_urgent: bool, retries: int) -> str:
        endpoint = self._endpoint
        queue = nullcontext() if is_urgent else endpoint.places_for_others
        try:
            async with asyncio.timeout(endpoint.settings.timeout_seconds), queue, endpoint.places:
                await endpoint.window.discover()
                async with await self._open(retries) as chunks:
                    await self._read(chunks, show)
        except GenerationError:
            raise
        except Exception as error:  # a stream can break in the client, its HTTP library or parser
            about = (endpoint.name, endpoint.settings, endpoint.key_variable)
            raise explained(error, *about, was_accepted=self._is_accepted) from error
        characters = sum(len(" ".join(message.text.split())) for message in self._messages)
        counted = self._counted.prompt_tokens if self._counted else 0
        if endpoint.window.has_cut(characters, self._estimate, counted):
            raise WindowError
        return self._whole_reply()

    async def _open(self, retries: int) -> Any:
        endpoint = self._endpoint
        client = endpoint.client.with_options(max_retries=retries) if retries else endpoint.client
        messages: Any = [{"role": m.role, "content": m.text} for m in self._messages]
        while True:
            sent, limit = self._parameters(), self._token_limit()
            self._is_sent = True
            try:
                chunks = await client.chat.completions.create(
                    model=str(endpoint.settings.model), messages=messages, stream=True, **sent
                )
                break
            except openai.APIError as error:
                self._is_sent = False
                is_refusal = getattr(error, "status_code", None) in (400, 413, 422)
                if not (is_refusal and self._adapt(error.message, sent, limit)):
                    raise
        # Only now is it known that these were the cause, and not words in some other complaint.
        for name in (self._refused - endpoint.refused) & {"temperature", "reasoning_effort"}:
            _log.warning("%s refuses the %s, so its own is used.", endpoint.name, name)
        endpoint.refused |= self._refused
        return chunks

    def _adapt(self, refusal: str, sent: dict[str, Any], limit: int) -> bool:
        """Change the request so that it may be accepted. False if nothing can be changed."""
        endpoint = self._endpoint
        if _OVERFLOW.search(refusal):
            endpoint.window.shrink(refusal, self._estimate + limit)
            fits = self._estimate + self._reply_tokens <= endpoint.window.tokens
            if not (fits and self._token_limit() < limit):
                raise WindowError
            return True
        if _REPLY_TOO_LONG.search(refusal):
            thinking = max(limit - self._reply_tokens, 0)
            endpoint.most_thinking = min(endpoint.most_thinking, thinking // 2)
            return thinking > 0
        for name, pattern in _OPTIONAL.items():
            if name in sent and re.search(pattern, refusal):
                self._refused.add(name)
                return True
        return False

    def _token_limit(self) -> int:
        """For the reply and the thinking. vLLM refuses a limit that its window has no room for."""
        room = max(self._endpoint.window.tokens - self._estimate, self._reply_tokens // 2)
        return min(self._reply_tokens + self._endpoint.thinking_tokens, room)

    def _parameters(self) -> dict[str, Any]:
        settings, refused = self._endpoint.settings, self._endpoint.refused | self._refused
        # OpenAI's reasoning models refuse `max_tokens`, while Ollama reads nothing else.
        limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
        strict = {"name": "reply", "strict": True, "schema": self._schema}
        wanted = {
            limit: self._token_limit(),
            "temperature": settings.temperature,
            "reasoning_effort": settings.reasoning_effort,
            "stream_options": {"include_usage": True},
            "response_format": self._schema and {"type": "json_schema", "json_schema": strict},
        }
        return {n: v for n, v in wanted.items() if v is not None and n not in refused}

    async def _read(self, chunks: Any, show: Callable[[str], None]) -> None:
        self._is_accepted = True
        shown, chunk = 0, None
        async for chunk in chunks:
            if (usage := chunk.usage) and usage.prompt_tokens:
                # Gemini counts its thinking in the total alone.
                rest = (usage.total_tokens or 0) - usage.prompt_tokens
                written = max(usage.completion_tokens or 0, rest)
                self._counted = LlmUsage(1, usage.prompt_tokens, written)
            for choice in chunk.choices or ():
                self._finish = choice.finish_reason or self._finish
                self._text += (choice.delta and choice.delta.content) or ""
            visible = _without_thinking(self._text)
            if len(visible) > shown:
                show(visible[shown:])
                shown = len(visible)
        if chunk is None and "event-stream" not in chunks.response.headers.get("content-type", ""):
            self._is_sent = False
            raise NoStreamError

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


def _without_thinking(text: str) -> str:
    """The text less its <think> blocks, and less what may be the start of one."""
    before, *blocks = text.split("<think>")
    said = before + "".join(block.partition("</think>")[2] for block in blocks)
    return re.sub(r"<(?:t|th|thi|thin|think)?\Z", "", said).lstrip()
