"""An answer as server-sent events: `sources`, `text` (repeated), then `answer` or `turn`."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Hashable
from contextlib import aclosing
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from caselore.answer.events import Drafted, Sources, Stage, Text
from caselore.core.records import Answer
from caselore.server.errors import HttpError, explain
from caselore.server.wire import encode

Event = Stage | Sources | Text | Drafted | Answer | dict[str, Any]
Events = AsyncGenerator[Event, None]
T = TypeVar("T")

_KEEP_ALIVE_SECONDS = 10


class AnswerStream(StreamingResponse):
    """Relays the events, and stops them when the client hangs up.

    With `stages`, the event `stage` names each piece of a language model's work.
    """

    def __init__(self, events: Events, *, outsider: bool, stages: bool = False) -> None:
        self._outsider, self._stages = outsider, stages
        self._frames: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._work = asyncio.create_task(self._produce(events))
        self._work.add_done_callback(lambda _: self._frames.put_nowait(None))
        self._first: bytes | None = None
        # Without the header, nginx holds the events back until the end.
        super().__init__(
            self._relay(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"}
        )

    async def opened(self, request: Request) -> "AnswerStream":
        """Wait for the first event, so that a bad request still gets its own status."""
        try:
            self._first = await _unless_hung_up(self._frames.get(), request)
        except BaseException:
            self._work.cancel()
            raise
        if self._first is None:
            self._work.result()
        return self

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._work.cancel()

    async def _produce(self, events: Events) -> None:
        async with aclosing(events):
            async for event in events:
                is_aside = isinstance(event, Stage) and not self._stages
                self._frames.put_nowait(b": working\n\n" if is_aside else _frame_of(event))

    async def _relay(self) -> AsyncIterator[bytes]:
        frame = self._first
        while frame is not None:
            yield frame
            try:
                frame = await asyncio.wait_for(self._frames.get(), _KEEP_ALIVE_SECONDS)
            except TimeoutError:
                frame = b": waiting\n\n"
        if isinstance(error := self._work.exception(), Exception):
            yield _frame(b"error", explain(error, outsider=self._outsider).body)


async def last_of(events: Events, request: Request) -> Event:
    """The last event, for a client that wants no stream. The work stops if it hangs up."""

    async def run() -> Event:
        async with aclosing(events):
            return [event async for event in events][-1]

    return await _unless_hung_up(run(), request)


async def _unless_hung_up(awaited: Awaitable[T], request: Request) -> T:
    # The body has been read, so the next message can only say that the client has gone.
    work, hang_up = asyncio.ensure_future(awaited), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((work, hang_up), return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise ClientDisconnect
        return work.result()
    finally:
        hang_up.cancel()
        work.cancel()


class Stops:
    """The work that can be stopped by name. It is used from the event loop only."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[Any]] = {}

    async def watched(self, events: Events, name: Hashable) -> Events:
        """The same events, which end in an error once they are stopped."""
        task = asyncio.current_task()
        assert task
        self.stop(name)  # a request that is sent again takes the first one's place
        self._running[name] = task
        try:
            async with aclosing(events):
                async for event in events:
                    yield event
        except asyncio.CancelledError:
            if self._running.get(name) is task:
                raise
            raise HttpError(409, "stopped", "The question was stopped.") from None
        finally:
            if self._running.get(name) is task:
                del self._running[name]

    def stop(self, name: Hashable) -> bool:
        """False if no such work is running."""
        task = self._running.pop(name, None)
        return task is not None and task.cancel()


def _frame_of(event: Event) -> bytes:
    match event:
        case Stage(name):
            return _frame(b"stage", encode({"stage": name}))
        case Sources(hits):
            return _frame(b"sources", encode({"sources": hits}))
        case Text(text):
            return _frame(b"text", encode({"text": text}))
        case Drafted(draft):
            return _frame(b"draft", encode(draft.to_dict()))
        case Answer():
            return _frame(b"answer", encode(event.to_dict()))
    return _frame(b"turn", encode(event))


def _frame(name: bytes, data: bytes) -> bytes:
    # JSON may hold these raw, but some clients would take them for the end of the line.
    for separator in "\u0085\u2028\u2029":
        data = data.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return b"event: %s\ndata: %s\n\n" % (name, data)
