"""Asking a language model: the one client for answers, summaries and the judge.

Requests run on an event loop of their own. A caller gets a generator that yields `Waiting` instead
of blocking, so a server needs no thread for the wait, and closing the generator ends the request.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Generator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from caselore.core.errors import ModelError
from caselore.core.records import LlmUsage
from caselore.models.meter import Meter

if TYPE_CHECKING:
    from caselore.models.chat_endpoint import ChatEndpoint

KEY_VARIABLE = "CASELORE_LLM_API_KEY"

Result = TypeVar("Result")
Event = TypeVar("Event")
Schema = dict[str, Any]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    text: str


@dataclass(frozen=True)
class Waiting:
    """The generator has nothing more to give until this future is done."""

    until: Future[None]


class GenerationError(ModelError):
    """A model that wrote nothing usable. `code` becomes the code of the answer's notice."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class UnfinishedError(GenerationError):
    """The endpoint works, but this reply is empty or stops before its end."""

    def __init__(self, code: str, message: str, text: str = "") -> None:
        super().__init__(code, message)
        self.text = text


class WindowError(GenerationError):
    """The prompt did not fit. `ChatModel.room` is smaller now, so a new prompt may."""

    def __init__(self) -> None:
        super().__init__(
            "llm_window",
            "The prompt does not fit the language model's window. Give the model a window of at "
            "least 8,192 tokens, and correct llm.context_tokens if you have set it.",
        )


class ChatModel:
    """One piece of work's use of an endpoint. Urgent work, which a rep waits for, goes first.

    Work that nobody waits for may have `retries`, for an endpoint that is busy or down.
    """

    def __init__(
        self,
        endpoint: "ChatEndpoint",
        meter: Meter | None = None,
        *,
        is_urgent: bool = True,
        retries: int = 0,
    ) -> None:
        self.usage = LlmUsage()
        self._endpoint, self._meter = endpoint, meter
        self._is_urgent, self._retries = is_urgent, retries

    def room(self, reply_tokens: int) -> Generator[Waiting, None, int]:
        """The tokens that a prompt may have, beside the reply and the model's thinking."""
        work = _results_of(lambda _: self._endpoint.prompt_room(reply_tokens))
        return (yield from without_text(work))

    def stream(
        self, messages: Sequence[Message], reply_tokens: int, schema: Schema | None = None
    ) -> Generator[str | Waiting, None, str]:
        """Yield the reply in pieces, and return the whole of it. Thinking is left out.

        The endpoint is asked to keep to `schema`, but not every one does.
        """
        if self._meter and (refusal := self._meter.refusal(is_urgent=self._is_urgent)):
            raise GenerationError("llm_daily_limit", refusal)
        call = self._endpoint.call(messages, reply_tokens, schema)
        send = partial(call.send, is_urgent=self._is_urgent, retries=self._retries)
        try:
            return (yield from _results_of(send))
        finally:  # a reply that was stopped or cut off is paid for too
            self.usage += (spent := call.usage())
            if self._meter and spent.calls:
                self._meter.add(spent)

    def complete(
        self, messages: Sequence[Message], reply_tokens: int, schema: Schema | None = None
    ) -> str:
        """The whole reply. This blocks."""
        return result_of(self.stream(messages, reply_tokens, schema))


def result_of(events: Generator[Any, None, Result]) -> Result:
    """Run a generator to its end in this thread, and give what it returns."""
    waited = blocking(events)
    try:
        while True:
            next(waited)
    except StopIteration as end:
        result: Result = end.value
        return result


async def awaited(events: Generator[Any, None, Result]) -> Result:
    """As `result_of`, for a caller that has an event loop of its own."""
    try:
        while True:
            if isinstance(event := next(events), Waiting):
                await asyncio.wrap_future(event.until)
    except StopIteration as end:
        result: Result = end.value
        return result
    finally:
        events.close()


def blocking(events: Generator[Event | Waiting, None, Result]) -> Generator[Event, None, Result]:
    """The other events, with this thread doing the waiting."""
    try:
        while True:
            event = next(events)
            if isinstance(event, Waiting):
                event.until.result()
            else:
                yield event
    except StopIteration as end:
        result: Result = end.value
        return result
    finally:
        events.close()


def without_text(
    events: Generator[str | Waiting, None, Result],
) -> Generator[Waiting, None, Result]:
    """Only the waiting, for a reply that nobody watches being written."""
    try:
        while True:
            if isinstance(event := next(events), Waiting):
                yield event
    except StopIteration as end:
        result: Result = end.value
        return result
    finally:
        events.close()


def _results_of(
    start: Callable[[Callable[[str], None]], Coroutine[Any, Any, Result]],
) -> Generator[str | Waiting, None, Result]:
    """Run a coroutine on the client's loop, passing on the text that it shows."""
    inbox = _Inbox()
    work = asyncio.run_coroutine_threadsafe(start(inbox.put), _loop())
    work.add_done_callback(lambda _: inbox.put(""))
    try:
        while True:
            arrival = inbox.next_arrival()
            is_done = work.done()
            if text := inbox.take():
                yield text
            if is_done:
                return work.result()
            yield Waiting(arrival)
    finally:
        work.cancel()


class _Inbox:
    """Text on its way from the client's loop to the caller's thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pieces: list[str] = []
        self._arrival: Future[None] | None = None

    def next_arrival(self) -> Future[None]:
        arrival = Future[None]()
        arrival.set_running_or_notify_cancel()  # so that no waiter can cancel it under `put`
        with self._lock:
            self._arrival = arrival
        return arrival

    def put(self, text: str) -> None:
        with self._lock:
            self._pieces.append(text)
            arrival, self._arrival = self._arrival, None
        if arrival:
            arrival.set_result(None)

    def take(self) -> str:
        with self._lock:
            pieces, self._pieces = self._pieces, []
        return "".join(pieces)


_starting = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _started_loop()


@cache
def _started_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="language-model", daemon=True).start()
    return loop
