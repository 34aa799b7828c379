"""Admin's long work: one chore at a time, outside the server's process, and on the audit trail."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from caselore.api import Caselore
from caselore.core.clock import timestamp
from caselore.server.errors import HttpError

ChoreName = Literal["sync", "report", "backtest", "rollback", "forget"]

# -P keeps the folder that the server was started in off the import path.
_WORKER = (sys.executable, "-P", "-m", "caselore.server.chore_worker")
_CRASHED = {"code": "internal_error", "message": "It stopped early. The server's log says why."}
_STOP_SECONDS = 20


@dataclass(frozen=True, kw_only=True)
class Chore:
    name: ChoreName
    user: str | None
    options: dict[str, Any]
    started_at: str = field(default_factory=timestamp)
    finished_at: str | None = None
    progress: dict[str, Any] | None = None
    result: dict[str, Any] | None = None
    error: dict[str, Any] | None = None


class Chores:
    def __init__(self, lore: Caselore) -> None:
        self.latest: Chore | None = None
        self._lore, self._lock = lore, threading.Lock()
        self._running: tuple[subprocess.Popen[str], threading.Thread] | None = None

    def start(self, name: ChoreName, user: str | None, target: str | None, **options: Any) -> Chore:
        """Begin a chore, which `latest` then follows. `target` is for the audit trail."""
        with self._lock:
            if self.latest and not self.latest.finished_at:
                message = f"Another chore ({self.latest.name}) is running. Wait for it to end."
                raise HttpError(409, "conflict", message)
            entry = self._lore.oversight.audit_trail.record(user, name, target, "started")
            pipe = subprocess.PIPE
            # In a session of its own, so that `stop` reaches the processes that it starts.
            process = subprocess.Popen(
                _WORKER, stdin=pipe, stdout=pipe, text=True, start_new_session=True
            )
            order = {"home": str(self._lore.home), "name": name, "options": options}
            self.latest = chore = Chore(name=name, user=user, options=options)
            follow = (process, order, chore, entry)
            thread = threading.Thread(target=self._follow, args=follow, name="chore", daemon=True)
            self._running = process, thread
            thread.start()
            return chore

    def stop(self) -> None:
        """Interrupt a running chore. Each is safe to stop at any moment, and to run again."""
        if self._running:
            process, thread = self._running
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)
            thread.join(_STOP_SECONDS)

    def _follow(
        self, process: subprocess.Popen[str], order: dict[str, Any], chore: Chore, entry: int
    ) -> None:
        assert process.stdin and process.stdout
        try:
            with process:
                with suppress(BrokenPipeError), process.stdin:
                    json.dump(order, process.stdin)
                for line in process.stdout:
                    self.latest = chore = replace(chore, **json.loads(line))
            outcome = "failed" if chore.result is None else "done"
            self._lore.oversight.audit_trail.finish(entry, outcome)
        finally:
            error = chore.error or (_CRASHED if chore.result is None else None)
            self.latest = replace(chore, error=error, finished_at=timestamp())
