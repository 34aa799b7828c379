"""Serving a home's Prefect deployments until the process is stopped."""

import logging
import os
import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from caselore.core.errors import BusyError, CaseloreError
from caselore.core.home import Home
from caselore.core.settings import Settings, load_settings
from caselore.core.settings.operations import parse_interval
from caselore.ingest.sources.protocol import short_digest
from caselore.pipelines.backup import PREFECT_FOLDER
from caselore.pipelines.ingest import IngestRequest, sources_to_visit
from caselore.pipelines.prefect.client import PASSWORD_VARIABLE, connected_to
from caselore.pipelines.prefect.server import local_server
from caselore.pipelines.status import alert, alert_if_overdue, status_of
from caselore.pipelines.steps import configured_server
from caselore.retrieval.knowledge import LiveKnowledge
from caselore.state.runs import read_records

if TYPE_CHECKING:
    from prefect.deployments.runner import RunnerDeployment

_log = logging.getLogger(__name__)
_WATCH_SECONDS = 600
_TIME_TO_START = timedelta(minutes=1)


def serve_schedule(home: Home, settings: Settings, announce: Callable[[str], None]) -> None:
    sources_to_visit(settings, IngestRequest())
    with ExitStack() as stack:
        stack.enter_context(_only_schedule(home))
        address = configured_server(settings)
        if address is None:
            announce("Starting a local Prefect server.")
            folder, port = home.path / PREFECT_FOLDER, settings.schedule.port
            server = local_server(folder=folder, port=port, password=_password(announce))
            address = stack.enter_context(server)
        stack.enter_context(connected_to(address))
        from prefect import serve
        from prefect.settings import get_current_settings

        # Runs inherit these. The home is no parameter, so Prefect's users cannot choose another.
        os.environ["CASELORE_HOME"] = str(home.path)
        os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
        os.environ["PYTHONSAFEPATH"] = "1"  # or a folder here could pass for a library
        deployments = list(_deployments(home, settings))
        for deployment in deployments:
            announce(f"{deployment.flow_name}: {deployment.description}")
        ui = address.removesuffix("/api") if configured_server(settings) is None else None
        announce(f"Prefect's UI is at {ui or get_current_settings().ui_url}. Ctrl-C stops.")
        stack.enter_context(_watching_for_overdue(home, settings))
        # One run at a time: the others wait, so a report never scores half of an ingest.
        try:
            serve(*deployments, limit=1, print_starting_message=False)
        except Exception as error:
            lost = f"The schedule lost its Prefect server at {address} ({type(error).__name__})."
            alert(home, settings, "failed", lost, list(settings.sources))
            raise CaseloreError(
                f"{lost} Check the server, and start the schedule again."
            ) from error


def _password(announce: Callable[[str], None]) -> str:
    """Whoever can change a deployment can run code as this user, and so read the home."""
    if not os.environ.get(PASSWORD_VARIABLE):
        os.environ[PASSWORD_VARIABLE] = f"caselore:{secrets.token_urlsafe(24)}"  # runs inherit it
        announce(f"Its password is {os.environ[PASSWORD_VARIABLE]}")
    return os.environ[PASSWORD_VARIABLE]


def _deployments(home: Home, settings: Settings) -> Iterator["RunnerDeployment"]:
    from prefect.deployments.runner import RunnerDeployment
    from prefect.schedules import Cron, Interval
    from prefect.types.entrypoint import EntrypointType

    from caselore.pipelines.prefect import scheduled

    plan, place = settings.schedule, f"{_first_host_name(home)}:{home.path}"
    words = re.sub(r"[^\w-]+", "-", f"{home.path.parent.name}-{home.path.name}").strip("-")
    for flow, cron, every in (
        (scheduled.ingest, plan.cron, plan.every),
        (scheduled.prune, plan.prune_cron, None),
        (scheduled.report, plan.report_cron, None),
        (scheduled.backtest, plan.backtest_cron, None),
    ):
        if every:
            interval = parse_interval(every)
            due = _next_sync(home, settings, interval)
            times = [Interval(interval, anchor_date=due, timezone=plan.timezone)]
        else:
            times = [Cron(cron, timezone=plan.timezone)] if cron else []
        when = f"every {every}" if every else f'at "{cron}"' if cron else "only when asked"
        yield RunnerDeployment.from_flow(
            flow,
            name=f"{words}-{short_digest(place.encode())[:6]}",  # homes can share a server
            schedules=times,
            description=f"{when} ({plan.timezone})",
            tags=["caselore"],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )


def _next_sync(home: Home, settings: Settings, interval: timedelta) -> datetime:
    """One interval after the last sync, so that a restart postpones nothing; soon, if overdue."""
    records, soon = read_records(home)["sources"], datetime.now(UTC) + _TIME_TO_START
    synced = min(records.get(name, {}).get("last_success") or "" for name in settings.sources)
    return max(soon, datetime.fromisoformat(synced) + interval) if synced else soon


def _first_host_name(home: Home) -> str:
    """Each new container has another host name, and would leave its deployments behind."""
    file = home.path / PREFECT_FOLDER / "host"
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        file.write_text(socket.gethostname(), encoding="utf-8")
    return file.read_text(encoding="utf-8")


@contextmanager
def _only_schedule(home: Home) -> Iterator[None]:
    home.create()
    lock = FileLock(home.path / "schedule.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise BusyError(f"A schedule is already serving {home.path}; stop that first.") from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _watching_for_overdue(home: Home, settings: Settings) -> Iterator[None]:
    """Not a flow, because a run is overdue just when Prefect or another run is stuck."""
    stopped = threading.Event()

    def watch() -> None:
        nonlocal settings
        while not stopped.wait(_WATCH_SECONDS):
            with suppress(CaseloreError):  # runs report a broken file, and go overdue on it
                settings = load_settings(home.usable_settings_file)
            try:
                alert_if_overdue(home, settings, status_of(home, settings, LiveKnowledge(home)))
            except (CaseloreError, OSError) as error:
                _log.warning("Whether a run is overdue could not be checked: %s", error)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
