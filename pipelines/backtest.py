"""The sequence of a backtest."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from filelock import FileLock, Timeout

from caselore.core.clock import timestamp
from caselore.core.errors import BusyError, UsageError
from caselore.core.home import Home
from caselore.core.progress import Progress, no_progress
from caselore.core.records import MODES
from caselore.core.settings import Settings
from caselore.eval.backtest.drafting import Drafter
from caselore.eval.backtest.requests import KeptModel, Requests
from caselore.eval.backtest.results import Backtest, Findings, JudgeUsed, SolvedTicket
from caselore.eval.backtest.setups import Estimate, estimate, setups_of
from caselore.eval.backtest.tickets import (
    PUBLIC_ARTICLES,
    arrival_of,
    as_question,
    solved_between,
    with_kind,
)
from caselore.eval.bench import Bench
from caselore.eval.metrics import DEEP, DEEP_RECALL, RECALL, rank_metrics, run_async
from caselore.eval.report.backtest import write_backtest
from caselore.eval.report.store import new_report_id
from caselore.eval.results import Table
from caselore.eval.statistics import share_interval
from caselore.eval.wording import counted
from caselore.memory.storage import MemoryStorage
from caselore.models.llm import judge_endpoint, judge_settings
from caselore.models.meter import Meter
from caselore.pipelines.context import Context
from caselore.pipelines.steps import RunStep, run_directly, wants_flow
from caselore.retrieval.knowledge import LiveKnowledge
from caselore.retrieval.search import with_choices
from caselore.state.checks import checked_date

MOST_TICKETS = 2000


@dataclass(frozen=True, kw_only=True)
class BacktestRequest:
    limit: int | None = None  # None: quality.backtest_tickets
    since: str | None = None  # the period in which the tickets arrived
    before: str | None = None
    compare: Sequence[str] = ()
    announce: Callable[[Estimate], None] = lambda _: None  # before any request is sent


def run_backtest(
    home: Home,
    settings: Settings,
    request: BacktestRequest,
    *,
    step: RunStep = run_directly,
    progress: Progress = no_progress,
) -> Backtest:
    """Choose the tickets, check the judge, draft, judge, score search, and write the report."""
    setups, context = setups_of(settings, request.compare), _context(home, settings)
    _ = context.knowledge  # a home that does not exist is not to be created
    with _only_backtest(home):
        requests = Requests(home, settings)  # before any text is read
        bench = _bench(context, progress)
        tickets, in_all = step("choose-tickets", lambda: _tickets(bench, settings, request))
        request.announce(estimate(bench, tickets, setups, settings))
        judging = _Judging(home, settings, bench, requests)
        judge = step("check-judge", judging.check)
        meter = Meter(home, settings.llm, "evaluation")
        drafter = Drafter(bench, setups, context.replies, requests, meter)
        drafted = step("draft", lambda: run_async(drafter.draft_all(tickets)))
        results, judge = step("judge", lambda: judging.grade(drafted, judge))
        findings = Findings(
            id=new_report_id(),
            created_at=timestamp(),
            snapshot=bench.knowledge.snapshot.id,
            setup_names=[setup.name for setup in setups],
            results=results,
            judge=judge,
            search=step("search", lambda: _search_scores(bench, results, settings)),
            search_mode=settings.search.mode,
            paid=requests.paid,
            remarks=[
                *_beyond_limit(request, tickets, in_all),
                *_remarks(bench, results, drafter.failures),
            ],
        )

        def write() -> Backtest:
            copies = [copy for t in results for copy in bench.own_tickets(as_question(t))]
            with requests.unerased():
                return write_backtest(home, settings, findings, copies)

        return step("write-report", write)


def estimate_backtest(home: Home, settings: Settings, request: BacktestRequest) -> Estimate:
    setups, bench = setups_of(settings, request.compare), _bench(_context(home, settings))
    return estimate(bench, _tickets(bench, settings, request)[0], setups, settings)


def backtest(
    home: Home, settings: Settings, request: BacktestRequest, *, prefect: bool, progress: Progress
) -> Backtest:
    """The backtest, run directly or as a recorded Prefect flow."""
    run = partial(run_backtest, home, settings, request, progress=progress)
    if not (prefect or wants_flow(settings)):
        return run()
    from caselore.pipelines.prefect.flows import leave_summary, run_as_flow

    def as_flow(step: RunStep) -> Backtest:
        found = run(step=step)
        leave_summary("backtest", figures_of(found))
        return found

    return run_as_flow("backtest", settings, as_flow)


def figures_of(found: Backtest) -> dict[str, object]:
    """Counts alone, which may go to Prefect."""
    outcomes = {str(name): count for name, count in found.setups[0].outcomes.items()}
    return {"tickets": found.tickets, "basis": found.basis, **outcomes, "report": found.id}


class _Judging:
    """The judge's two steps. RAGAS is slow to import, so a run without a judge does not."""

    def __init__(self, home: Home, settings: Settings, bench: Bench, requests: Requests) -> None:
        self._quality, self._bench, self._model = settings.quality, bench, None
        if judge_settings(settings):
            meter = Meter(home, settings.llm, "judge")
            self._model = KeptModel(judge_endpoint(settings), meter, requests)

    def check(self) -> JudgeUsed | None:
        if not self._model:
            return None
        from caselore.eval.backtest.judging import Grader

        return run_async(Grader(self._model, self._quality, self._bench).check())

    def grade(
        self, tickets: list[SolvedTicket], judge: JudgeUsed | None
    ) -> tuple[list[SolvedTicket], JudgeUsed | None]:
        if not (self._model and judge):
            return tickets, None
        from caselore.eval.backtest.judging import Grader

        if judge.has_passed:
            tickets = run_async(Grader(self._model, self._quality, self._bench).grade_all(tickets))
        return tickets, replace(judge, tokens=self._model.tokens)


def _context(home: Home, settings: Settings) -> Context:
    return Context(home, settings, LiveKnowledge(home), MemoryStorage(home, settings))


def _bench(context: Context, progress: Progress = no_progress) -> Bench:
    knowledge = context.knowledge
    lessons = context.lessons.current(knowledge)
    return Bench(knowledge, context.redact, PUBLIC_ARTICLES, progress, lessons)


def _tickets(
    bench: Bench, settings: Settings, request: BacktestRequest
) -> tuple[list[SolvedTicket], int]:
    """The newest that the request asks for, and how many there are in its period."""
    limit = settings.quality.backtest_tickets if request.limit is None else request.limit
    if not 1 <= limit <= MOST_TICKETS:
        raise UsageError(f"A backtest takes from 1 to {MOST_TICKETS:,} tickets; give such a limit.")
    since, before = (date and checked_date(date) for date in (request.since, request.before))
    solved = solved_between(bench, since, before)
    return [with_kind(bench, settings, ticket) for ticket in solved[:limit]], len(solved)


def _beyond_limit(
    request: BacktestRequest, tickets: Sequence[SolvedTicket], in_all: int
) -> Iterator[str]:
    if (request.since or request.before) and in_all > len(tickets):
        yield (
            f"These are the newest {len(tickets):,} of the period's {in_all:,} solved tickets. "
            "Raise --limit to take more."
        )


def _search_scores(bench: Bench, tickets: Sequence[SolvedTicket], settings: Settings) -> Table:
    """Only on the reps' own links: an article that search has guessed would flatter it."""
    questions = [as_question(ticket) for ticket in tickets if ticket.is_linked and ticket.wanted]
    table: Table = {}
    for mode in MODES if questions else ():
        search = with_choices(settings.search, mode, False)
        rankings = [bench.ranking(question, search, DEEP) for question in questions]
        scores = rank_metrics(questions, rankings, ("recall@1", RECALL, DEEP_RECALL), DEEP)
        table[mode] = {name: share_interval(values > 0) for name, values in scores.items()}
    return table


def _remarks(bench: Bench, tickets: Sequence[SolvedTicket], failures: list[str]) -> Iterator[str]:
    if failures:
        yield (
            f"Left out: {counted(len(failures), 'ticket')} for which the endpoint failed. "
            f"{bench.redact(failures[-1])} Another run tries only those again."
        )
    fallbacks = Counter(d.fallback for ticket in tickets for d in ticket.drafts if d.fallback)
    for code, count in fallbacks.items():
        yield (
            f"The language model gave nothing usable for {counted(count, 'draft')} ({code}), so "
            "the quoted one that a rep would get is scored."
        )
    if undated := sum(not arrival_of(ticket, bench) for ticket in tickets):
        yield (
            f"For {counted(undated, 'ticket')}, the date of creation is not known, so every other "
            "ticket and lesson was hidden. Export that date too, for fairer scores."
        )


@contextmanager
def _only_backtest(home: Home) -> Iterator[None]:
    """Two at once would pay for the same requests."""
    lock = FileLock(home.path / "backtest.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout as error:
        raise BusyError("Another backtest is running in this home. Wait for it.") from error
    try:
        yield
    finally:
        lock.release()
