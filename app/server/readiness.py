"""Loads the models at the start, and each new snapshot before a request has to."""

import logging
import math
import threading
import time

from caselore.api import Caselore
from caselore.core.errors import CaseloreError
from caselore.core.home import Home

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_RETRY_SECONDS = 15


class Readiness:
    def __init__(self, lore: Caselore) -> None:
        self.obstacle: CaseloreError | None = CaseloreError("The models are still loading.")
        self._lore = lore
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
            if (pointer := self._pointer()) != seen or time.monotonic() > retry_at:
                seen, found = pointer, self._look()
                if str(found) != str(self.obstacle):
                    log.info(f"Not ready: {found}" if found else "Ready.")
                self.obstacle = found
                retry_at = time.monotonic() + _RETRY_SECONDS if found else math.inf
            if self._stopped.wait(_POLL_SECONDS):
                return

    def _pointer(self) -> tuple[int, int] | None:
        try:
            status = Home(self._lore.home).pointer_file.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _look(self) -> CaseloreError | None:
        try:
            self._lore.warm_up()
        except CaseloreError as error:
            return error
        except Exception:
            log.exception("The snapshot or a model could not be loaded.")
            return CaseloreError("Loading failed. The server's log says why.")
        return None
