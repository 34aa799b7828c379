"""Threads with a bounded queue. Each kind of work has its own, so none holds up another."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import ParamSpec, TypeVar

from caselore.server.errors import HttpError

P = ParamSpec("P")
T = TypeVar("T")


class Lane:
    """Used from the event loop only."""

    def __init__(self, name: str, *, workers: int, waiting: int) -> None:
        self.name = name
        self.load = 0  # running and waiting
        self._capacity = workers + waiting
        self._threads = ThreadPoolExecutor(workers, thread_name_prefix=name)

    def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
        if self.load >= self._capacity:
            message = "The server has too much work waiting. Try again in a moment."
            raise HttpError(503, "overloaded", message, {"Retry-After": "2"})
        result = asyncio.wrap_future(self._threads.submit(work, *args, **kwargs))
        self.load += 1
        result.add_done_callback(self._leave)
        return result

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _leave(self, _: object) -> None:
        self.load -= 1
