"""What the routes share while the server runs: its queues of work, and its readiness."""

import asyncio
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from typing import ParamSpec, TypeVar

from starlette.requests import Request

from caselore.api import Caselore
from caselore.core.database import if_storable
from caselore.core.settings.serving import ServerSettings
from caselore.models.chat import Waiting
from caselore.readiness import Readiness
from caselore.server.access import Access, Caller
from caselore.server.chores import Chores
from caselore.server.errors import HttpError
from caselore.server.metrics import Metrics
from caselore.server.streaming import Stops

P = ParamSpec("P")
T = TypeVar("T")


class Lane:
    """A pool of threads with a bounded queue. It is used from the event loop only."""

    def __init__(self, name: str, *, workers: int, waiting: int) -> None:
        self.name = name
        self.load = 0  # running and waiting
        self._capacity = workers + waiting
        self._threads = ThreadPoolExecutor(workers, thread_name_prefix=name)

    def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
        self._enter()
        result = asyncio.wrap_future(self._threads.submit(work, *args, **kwargs))
        result.add_done_callback(self._leave)
        return result

    async def each(self, events: Generator[T | Waiting, None, None]) -> AsyncGenerator[T, None]:
        """The generator's events. While it waits for a language model, it holds no thread.

        If the caller gives up, the generator is closed, which ends its request to the model.
        """
        self._enter()
        step, is_finished = self._threads.submit(next, events, None), False
        try:
            while (event := await asyncio.wrap_future(step)) is not None:
                if isinstance(event, Waiting):
                    await asyncio.wrap_future(event.until)
                else:
                    yield event
                step = self._threads.submit(next, events, None)
            is_finished = True
        finally:
            self._leave()
            if not is_finished:  # closing can write to the home, so it is kept off the event loop
                step.add_done_callback(lambda _: threading.Thread(target=events.close).start())

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _enter(self) -> None:
        if self.load >= self._capacity:
            message = "The server has too much work waiting. Try again in a moment."
            raise HttpError(503, "overloaded", message, {"Retry-After": "2"})
        self.load += 1

    def _leave(self, _: object = None) -> None:
        self.load -= 1


class Service:
    def __init__(self, lore: Caselore, settings: ServerSettings, access: Access) -> None:
        self.lore, self.settings, self.access = lore, settings, access
        self.readiness = Readiness(lore)
        self.chores = Chores(lore)
        self.stops = Stops()
        waiting = settings.max_waiting
        self.searches = Lane("searches", workers=settings.concurrent_searches, waiting=waiting)
        self.answers = Lane("answers", workers=settings.concurrent_answers, waiting=waiting)
        # Public keys queue apart, so that however much they ask, no rep waits behind them.
        self.public_answers = Lane(
            "public_answers", workers=max(1, settings.concurrent_answers // 2), waiting=waiting
        )
        self.records = Lane("record_requests", workers=4, waiting=waiting)
        self.analyses = Lane("analyses", workers=1, waiting=4)
        self._lanes = tuple(lane for lane in vars(self).values() if isinstance(lane, Lane))
        self.metrics = Metrics()
        self.metrics.watch("ready", "1 when ready.", lambda: self.readiness.obstacle is None)
        for lane in self._lanes:
            load = partial(getattr, lane, "load")
            self.metrics.watch(f"{lane.name}_in_progress", "Running and waiting.", load)

    async def audit(self, caller: Caller, action: str, target: str | None = None) -> None:
        """Put a change that was just made on the audit trail. A target is an id, never words."""
        # Not on a lane: a full queue must not leave a change unrecorded.
        record = self.lore.oversight.audit_trail.record
        with if_storable(f"The audit entry {action} {target or ''}"):
            await asyncio.to_thread(record, caller.user, action, target)

    @asynccontextmanager
    async def running(self, _: object) -> AsyncIterator[None]:
        with self.readiness.watching(), self.lore.notes.running(self.settings):
            yield
        self.chores.stop()
        for lane in self._lanes:
            lane.close()


def context(request: Request) -> tuple[Service, Caller]:
    """Plain look-ups, which cost a search less than FastAPI's dependencies would."""
    return request.app.state.service, request.scope["caller"]
