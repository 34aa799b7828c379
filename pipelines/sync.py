"""Around an ingest: choosing how it runs, recording how it ended, and raising the alarm."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from caselore.core.clock import timestamp
from caselore.core.errors import (
    BusyError,
    CaseloreError,
    NewerFormatError,
    RefusedError,
    UsageError,
)
from caselore.core.home import Home
from caselore.core.progress import Progress, no_progress
from caselore.core.settings import Settings
from caselore.core.settings.editing import edit_settings
from caselore.erasure.enforce import withdraw_source
from caselore.ingest.checkpoint import clear_checkpoint
from caselore.ingest.sources.registry import remember_paths, source_options
from caselore.pipelines.ingest import IngestRequest, run_ingest, sources_to_visit
from caselore.pipelines.losses import record_losses
from caselore.pipelines.outcome import IngestResult
from caselore.pipelines.status import Event, alert, record_failure, record_result
from caselore.pipelines.steps import RunStep, text_free, wants_flow
from caselore.retrieval.pointer import Pointer
from caselore.state.runs import editing_records

_log = logging.getLogger(__name__)


def sync(
    home: Home,
    settings: Settings,
    request: IngestRequest,
    *,
    prefect: bool = False,
    progress: Progress = no_progress,
) -> IngestResult:
    """Run an ingest directly, or as a flow if that is asked for or a server is configured."""
    run = partial(run_ingest, home, settings, request, progress=progress)
    if not (prefect or wants_flow(settings)):
        return supervised(home, settings, request, run)
    from caselore.pipelines.prefect.flows import leave_summary, run_as_flow

    def as_steps(step: RunStep) -> IngestResult:
        result = run(step=step)
        leave_summary("ingest", result.figures())
        return result

    return supervised(home, settings, request, partial(run_as_flow, "ingest", settings, as_steps))


def drop_source(home: Home, settings: Settings, name: str) -> int:
    """How many documents went. They go before the setting, so a killed attempt can be repeated."""
    sources_to_visit(settings, IngestRequest(sources=(name,)))
    removed = 0
    if Pointer.load(home).live:
        request = IngestRequest(sources=(), drop=(name,), skip_gate=True)
        removed = sync(home, settings, request).removed
    clear_checkpoint(home, name)
    edit_settings(home, {("sources", name): None})
    withdraw_source(home, settings, name)
    with editing_records(home) as records:
        records["sources"].pop(name, None)
    return removed


def supervised(
    home: Home, settings: Settings, request: IngestRequest, run: Callable[[], IngestResult]
) -> IngestResult:
    """The run's result. How it ended is recorded for `status`, and a failure raises an alert."""
    names, started_at = sources_to_visit(settings, request), timestamp()
    try:
        for name, table in settings.sources.items():
            if name not in request.drop:  # every run applies every source's audience
                source_options(name, table)
        result = run()
    except UsageError:
        raise
    except Exception as error:
        event: Event = "refused" if isinstance(error, RefusedError) else "failed"
        # Another run's record is not ours to replace, nor a newer release's home ours to write.
        if not isinstance(error, BusyError | NewerFormatError):
            _record(partial(record_failure, home, started_at, names, event, _reason(error)))
        alert(home, settings, event, text_free(error), names)
        raise
    _record(partial(record_result, home, started_at, result))
    _record(partial(record_losses, home, settings, [s.name for s in result.sources], result.losses))
    for name in () if result.waiting else {*names} - {*result.unreachable}:
        clear_checkpoint(home, name)
    if lost := result.unreachable:
        message = f"{', '.join(lost)} could not be reached. See `caselore status`."
        alert(home, settings, "failed", message, lost)
    return result


def _reason(error: Exception) -> str:
    """A reason that is safe to store: a message can quote questions, or anything at all."""
    if isinstance(error, CaseloreError):
        return str(getattr(error, "summary", None) or error)
    return f"An unforeseen {type(error).__name__}; the run's own output has the details."


def _record(write: Callable[[], None]) -> None:
    try:
        write()
    except (OSError, CaseloreError) as error:  # a full disk must not hide what the run did
        _log.warning("This run could not be recorded for `caselore status`: %s", error)


def remember(
    home: Home,
    settings: Settings,
    paths: Sequence[str | os.PathLike[str]],
    name: str | None,
    options: Mapping[str, Any],
) -> tuple[str, ...] | None:
    """The sources that an ingest should visit, or None for all. New paths become sources."""
    if paths:
        given = [Path(path) for path in paths]
        return tuple(remember_paths(home, settings.sources, given, name, options))
    if any(options.values()):
        raise UsageError("Give the path that these options are for, or edit caselore.toml.")
    return (name,) if name else None
