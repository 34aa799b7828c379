"""Keeping a process that runs for long ready: its models loaded, and its search index whole."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from caselore.api import Caselore
from caselore.core.errors import CaseloreError, DamagedError
from caselore.core.files import file_version
from caselore.core.home import Home
from caselore.ingest.rewrite import is_whole
from caselore.retrieval.index import Index
from caselore.retrieval.snapshot import Snapshot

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

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._thread.start()
        try:
            yield
        finally:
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
