"""Making several notes at once in one thread, which never waits for a single one's model."""

import time
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Generic, TypeVar

from caselore.models.chat import Waiting

Result = TypeVar("Result")

MOST_AT_ONCE = 16


class Underway(Generic[Result]):
    """Pieces of work by name. Each runs until it has to wait for a language model."""

    def __init__(self, lock: Callable[[], AbstractContextManager[object]] = nullcontext) -> None:
        self._lock, self._held = lock, ExitStack()
        self._waiting: dict[str, tuple[Future[None], Generator[Waiting, None, Result]]] = {}

    @property
    def names(self) -> list[str]:
        return list(self._waiting)

    @property
    def has_room(self) -> bool:
        return len(self._waiting) < MOST_AT_ONCE

    def begin(self, name: str, steps: Generator[Waiting, None, Result]) -> list[Result]:
        """Its result, if it needs no wait. The lock is held while any work is under way."""
        if not self._waiting:
            self._held.enter_context(self._lock())
        return self._advance(name, steps)

    def finished(self, seconds: float) -> list[Result]:
        """Carry the work on until some has ended, or this long has passed."""
        deadline, results = time.monotonic() + seconds, list[Result]()
        while self._waiting and not results:
            left = deadline - time.monotonic()
            ready, _ = wait([until for until, _ in self._waiting.values()], left, FIRST_COMPLETED)
            for name in [name for name, (until, _) in self._waiting.items() if until in ready]:
                results += self._advance(name, self._waiting.pop(name)[1])
            if left <= 0:
                break
        return results

    def close(self) -> None:
        """Drop what is unfinished, which ends its requests to the model."""
        with self._held:
            while self._waiting:
                _, (_, steps) = self._waiting.popitem()
                steps.close()

    def _advance(self, name: str, steps: Generator[Waiting, None, Result]) -> list[Result]:
        try:
            self._waiting[name] = (next(steps).until, steps)
            return []
        except StopIteration as end:
            return [end.value]
        finally:
            if not self._waiting:
                self._held.close()
