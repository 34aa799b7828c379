"""Running a sequence of steps as a recorded Prefect flow.

Prefect is told names, counts and states. Work, results and errors pass beside it, in a context
variable, because any of them can hold the team's text.
"""

import atexit
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

from caselore.core.settings import Settings
from caselore.pipelines.prefect.client import connected_to, load_prefect
from caselore.pipelines.prefect.server import local_server
from caselore.pipelines.steps import Result, RunStep, configured_server, text_free


class StepFailedError(Exception):
    """What Prefect sees in place of an error."""


@dataclass
class _Call:
    work: Callable[[], Any]
    result: Any = None
    error: Exception | None = None


_current: ContextVar[_Call] = ContextVar("call")
_starting = threading.Lock()


def run_as_flow(name: str, settings: Settings, work: Callable[[RunStep], Result]) -> Result:
    """Run `work` as a flow, on the configured server or else on a temporary one."""
    with _starting:
        address = configured_server(settings) or _temporary_server()
    with connected_to(address), _beside_prefect(lambda: work(run_as_task)) as call:
        from prefect import Flow

        Flow(_make_the_call, name=flow_name(name), description="", persist_result=False)()
    result: Result = call.result
    return result


def run_as_task(
    name: str,
    work: Callable[[], Result],
    *,
    delays: Sequence[float] = (),
    may_pass: Callable[[Exception], bool] = lambda _: False,
) -> Result:
    """Run a step of the current flow. An error that `may_pass` is retried after each delay."""
    from prefect import Task
    from prefect.cache_policies import NO_CACHE

    with _beside_prefect(work) as call:
        Task(
            _make_the_call,
            name=name,
            description="",
            cache_policy=NO_CACHE,
            persist_result=False,
            retries=len(delays),
            retry_delay_seconds=list(delays) or 0,
            retry_condition_fn=_Retry(may_pass) if delays else None,
        )()
    result: Result = call.result
    return result


def flow_name(name: str) -> str:
    return f"caselore-{name.removeprefix('caselore-')}"


def leave_summary(name: str, figures: Mapping[str, object]) -> None:
    """Attach a table of counts to the current flow run."""
    from prefect.artifacts import create_table_artifact

    rows = [{"what": what, "value": str(value)} for what, value in figures.items()]
    create_table_artifact(rows, key=re.sub("[^a-z0-9]+", "-", flow_name(name)))


@dataclass(frozen=True)
class _Retry:
    may_pass: Callable[[Exception], bool]

    def __call__(self, task: object, task_run: object, state: object) -> bool:
        error = _current.get().error
        return error is not None and self.may_pass(error)


@contextmanager
def _beside_prefect(work: Callable[[], Any]) -> Iterator[_Call]:
    call = _Call(work)
    token = _current.set(call)
    try:
        yield call
    except StepFailedError:
        if call.error is None:
            raise
    finally:
        _current.reset(token)
    if call.error:
        raise call.error


def _make_the_call() -> None:
    call = _current.get()
    try:
        call.result, call.error = call.work(), None
    except Exception as error:  # noqa: BLE001 - raised again by _beside_prefect
        call.error = error
    # Outside the handler, so that the real error is not chained to this one and logged with it.
    if call.error:
        raise StepFailedError(text_free(call.error))


def _temporary_server() -> str:
    """One server for all of this process's flows. It and Prefect's client load side by side."""
    starting = start_temporary_server()
    load_prefect()
    if starting.exception():
        start_temporary_server.cache_clear()  # the next flow tries again
    return starting.result()


@cache
def start_temporary_server() -> Future[str]:
    """Whoever will run a flow can call this early, and do other work while the server starts."""
    stack = ExitStack()
    # Registered before Prefect's own exit hooks, which then run first and send their last events.
    atexit.register(stack.close)
    pool = ThreadPoolExecutor(1)
    starting = pool.submit(stack.enter_context, local_server())
    pool.shutdown(wait=False)  # so that Ctrl-C does not wait for a server that nobody wants
    return starting
