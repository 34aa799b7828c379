"""The record of how each source's last ingest ended."""

import logging
import os
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from typing import Any

from filelock import FileLock

from caselore.core.clock import timestamp
from caselore.core.errors import DamagedError
from caselore.core.files import read_state, write_state
from caselore.core.home import Home

_log = logging.getLogger(__name__)
RUNS_FILE = "runs.json"


def read_records(home: Home) -> dict[str, Any]:
    records = _stored(
        home, lambda: _log.warning("%s is damaged. Run `caselore repair`.", RUNS_FILE)
    )
    running = records.pop("running", None)
    if running:
        outcome = "running" if _is_alive(running["pid"]) else "interrupted"
        records["last_run"] = run_record(running["started_at"], outcome) | {"finished_at": None}
    return records


@contextmanager
def editing_records(home: Home) -> Iterator[dict[str, Any]]:
    with FileLock(home.path / "runs.lock"):
        records = _stored(home, lambda: home.set_aside(home.path / RUNS_FILE))
        yield records
        write_state(home.path / RUNS_FILE, records)


def _stored(home: Home, if_damaged: Callable[[], None]) -> dict[str, Any]:
    """The records, or none if they are damaged: losing them is no reason to stop an ingest."""
    records: dict[str, Any] = {"last_run": None, "sources": {}}
    try:
        return records | read_state(home.path / RUNS_FILE)
    except DamagedError:
        if_damaged()
        return records


def record_start(home: Home) -> None:
    """Leave a mark that a killed run cannot take away. The caller holds the ingest lock."""
    with editing_records(home) as records:
        records["running"] = {"started_at": timestamp(), "pid": os.getpid()}


def reword_records(
    home: Home, reword: Callable[[str], str], sources: Container[str | None] | None = None
) -> None:
    """Pass each recorded reason through `reword`: a reason can quote a cell or a subject."""
    if not (home.path / RUNS_FILE).exists():
        return
    with editing_records(home) as records:
        for name, record in records["sources"].items():
            for problem in record.get("failed", ()) if sources is None or name in sources else ():
                problem["reason"] = reword(problem["reason"])


@contextmanager
def finishing_run(home: Home, run: dict[str, Any]) -> Iterator[dict[str, Any]]:
    with editing_records(home) as records:
        running = records.get("running")
        if running and (running["pid"] == os.getpid() or not _is_alive(running["pid"])):
            del records["running"]
        records["last_run"] = run
        yield records["sources"]


def run_record(started_at: str, outcome: str, message: str | None = None) -> dict[str, Any]:
    times = {"started_at": started_at, "finished_at": timestamp()}
    return {**times, "outcome": outcome, "message": message}


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)  # signal 0 only asks
    except PermissionError:
        return True
    except ProcessLookupError:
        return False
    return True
