"""The flows that a schedule runs. Each starts in a new process, and reads the settings afresh."""

import logging
import sys
from collections.abc import Callable, Mapping
from functools import partial

from prefect import flow
from prefect.runtime import flow_run

from caselore.core.clock import timestamp
from caselore.core.errors import (
    BusyError,
    CaseloreError,
    ModelError,
    NoSnapshotError,
    UnreachableError,
)
from caselore.core.home import Home
from caselore.core.settings import Settings, load_settings
from caselore.pipelines.dask import ClusterError
from caselore.pipelines.ingest import IngestRequest, run_ingest
from caselore.pipelines.outcome import IngestResult
from caselore.pipelines.prefect.client import load_prefect
from caselore.pipelines.prefect.flows import StepFailedError, flow_name, leave_summary, run_as_task
from caselore.pipelines.steps import Result, text_free
from caselore.pipelines.sync import supervised
from caselore.state.runs import read_records

Figures = Mapping[str, object]


@flow(name=flow_name("ingest"), persist_result=False)
def ingest() -> None:
    """Sync every source, and publish if the safeguards agree."""
    _run("ingest", _ingest)


@flow(name=flow_name("prune"), persist_result=False)
def prune() -> None:
    """Apply retention to memories, conversations and the query log."""
    _run("prune", _prune)


@flow(name=flow_name("report"), persist_result=False)
def report() -> None:
    """Score the live snapshot, and write the quality report."""
    _run("report", _report)


@flow(name=flow_name("backtest"), persist_result=False)
def backtest() -> None:
    """Draft replies to the newest solved tickets, and report how good they are."""
    _run("backtest", _backtest)


class _PartlyDoneError(UnreachableError):
    def __init__(self, result: IngestResult) -> None:
        self.result, self.summary = result, f"Not reachable: {', '.join(result.unreachable)}."
        super().__init__(self.summary)


def sync_with_retries(home: Home, settings: Settings) -> IngestResult:
    """Inside a flow: try again while a source, an endpoint or the cluster may come back."""
    request = IngestRequest(scheduled=True)

    def attempt() -> IngestResult:
        result = run_ingest(home, settings, request, step=run_as_task)
        if result.unreachable:  # the other sources have been published
            raise _PartlyDoneError(result)
        return result

    def attempts() -> IngestResult:
        try:
            return _retrying("sync", settings, attempt)
        except _PartlyDoneError as error:
            return error.result

    return supervised(home, settings, request, attempts)


def _ingest(home: Home, settings: Settings) -> Figures:
    if _has_been_overtaken(home, settings):
        return {"skipped": "a sync has started since this one was due"}
    result = sync_with_retries(home, settings)
    if result.unreachable:
        leave_summary("ingest", result.figures())
        raise _PartlyDoneError(result)
    return result.figures()


def _has_been_overtaken(home: Home, settings: Settings) -> bool:
    """Of the runs that queued up behind a long one, only the first has anything to do."""
    records, due = read_records(home), timestamp(flow_run.scheduled_start_time)
    started = records["last_run"]["started_at"] if records["last_run"] else ""
    synced = (records["sources"].get(name, {}).get("last_success", "") for name in settings.sources)
    return started > due and all(moment >= started for moment in synced)


def _prune(home: Home, settings: Settings) -> Figures:
    from caselore.memory.retention import prune as prune_memory

    return _retrying("prune", settings, partial(prune_memory, home, settings))


def _report(home: Home, settings: Settings) -> Figures:
    from caselore.datasets.labelled.questions import NoLabelsError
    from caselore.pipelines.evaluate import EvaluationRequest, run_evaluation

    work = partial(run_evaluation, home, settings, EvaluationRequest(), step=run_as_task)
    try:
        scores = _retrying("evaluate", settings, work).to_dict()
    except (NoLabelsError, NoSnapshotError):
        return {"skipped": "there are no labelled questions to score yet"}
    modes = scores["modes"].items()
    means = {f"{mode} nDCG@10": f"{found['ndcg@10']['mean']:.3f}" for mode, found in modes}
    return {**means, "report": scores["report"]}


def _backtest(home: Home, settings: Settings) -> Figures:
    from caselore.datasets.labelled.questions import NoLabelsError
    from caselore.pipelines.backtest import BacktestRequest, figures_of, run_backtest

    work = partial(run_backtest, home, settings, BacktestRequest(), step=run_as_task)
    try:
        return figures_of(_retrying("backtest", settings, work))
    except (NoLabelsError, NoSnapshotError):
        return {"skipped": "there are no solved tickets to try yet"}


def _run(name: str, work: Callable[[Home, Settings], Figures]) -> None:
    load_prefect()
    logging.getLogger("caselore").addHandler(logging.StreamHandler(sys.stderr))
    home = Home.find()
    try:
        figures = work(home, load_settings(home.usable_settings_file))
    except CaseloreError as error:
        line, failure = f"Error: {error}", text_free(error)
    except Exception as error:
        logging.getLogger(__name__).exception("The scheduled %s met an unforeseen error.", name)
        line, failure = "failed", text_free(error)
    else:
        leave_summary(name, figures)
        line, failure = ", ".join(f"{what}: {value}" for what, value in figures.items()), ""
    print(f"{timestamp()} {name}: {line}", file=sys.stderr, flush=True)
    if failure:
        raise StepFailedError(failure)


def _retrying(name: str, settings: Settings, work: Callable[[], Result]) -> Result:
    def may_pass(error: Exception) -> bool:
        if isinstance(error, ModelError):  # an endpoint comes back; a mistyped name does not
            return settings.embedding.endpoint is not None
        passing = isinstance(error, BusyError | UnreachableError | ClusterError)
        return passing or not isinstance(error, CaseloreError)

    schedule = settings.schedule
    delays = [schedule.retry_seconds * 2**n for n in range(schedule.retries)]
    return run_as_task(name, work, delays=delays, may_pass=may_pass)
