"""What the routes share while the server runs: its queues of work, and its readiness."""

import asyncio
import logging
import math
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from typing import ParamSpec, TypeVar

from starlette.requests import Request

from caselore.api import Caselore
from caselore.core.database import if_storable
from caselore.core.errors import CaseloreError, DamagedError
from caselore.core.files import file_version
from caselore.core.home import Home
from caselore.core.settings.serving import ServerSettings
from caselore.ingest.rewrite import is_whole
from caselore.models.chat import Waiting
from caselore.retrieval.index import Index
from caselore.retrieval.snapshot import Snapshot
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


log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 15
_VERIFY_SECONDS = 300  # a failing disk changes bytes, and not the times of their files


class Readiness:
    """Loads each snapshot and the models in the background. `obstacle` is None once ready."""

    def __init__(self, lore: Caselore) -> None:
        self.obstacle: CaseloreError | None = CaseloreError("The models are still loading.")
        self._lore, self._home = lore, Home(lore.home)
        self._loaded: Snapshot | None = None
        self._verified_at = 0.0
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="readiness", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(timeout=20)

    def _watch(self) -> None:
        seen: object = ()
        retry_at = math.inf
        while True:
            # Warming up embeds a query, which an endpoint may charge for: do it only on a change.
            pointer = file_version(self._home.pointer_file)
            if pointer != seen or time.monotonic() > retry_at or self._was_touched():
                seen, found = pointer, self._look()
                if str(found) != str(self.obstacle):
                    log.info(f"Not ready: {found}" if found else "Ready.")
                self.obstacle = found
                retry_at = time.monotonic() + _RETRY_SECONDS if found else math.inf
            if self._stopped.wait(_POLL_SECONDS):
                return

    def _was_touched(self) -> bool:
        """Whether the snapshot was damaged or repaired. After an obstacle, the retry finds out."""
        index = self._loaded.index if self._loaded and not self.obstacle else None
        if index and time.monotonic() - self._verified_at > _VERIFY_SECONDS:
            self._verify(index)
        return bool(index and (index.is_damaged or index.has_changed()))

    def _verify(self, index: Index) -> None:
        index.verify()
        self._verified_at = time.monotonic()

    def _look(self) -> CaseloreError | None:
        try:
            earlier, live = self._loaded, self._lore.oversight.live_snapshot
            is_reopened = earlier and earlier is not live and earlier.id == live.id
            if is_reopened and not is_whole(self._home, live.id, thorough=True):
                raise DamagedError(f"The snapshot {live.id} is damaged")
            self._verify(live.index)  # if that fails, the next use opens it again and rebuilds it
            self._loaded = self._lore.oversight.live_snapshot if live.index.is_damaged else live
            self._lore.warm_up()
        except CaseloreError as error:
            return error
        except Exception:
            log.exception("The snapshot or a model could not be loaded.")
            return CaseloreError("Loading failed. The server's log says why.")
        return None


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
        self.readiness.start()
        with self.lore.notes.running(self.settings):
            yield
        self.readiness.stop()
        self.chores.stop()
        for lane in self._lanes:
            lane.close()


def context(request: Request) -> tuple[Service, Caller]:
    """Plain look-ups, which cost a search less than FastAPI's dependencies would."""
    return request.app.state.service, request.scope["caller"]
