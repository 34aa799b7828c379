"""Storing a backtest as a report, and writing it again as the lead grades its drafts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from pydantic import TypeAdapter

from caselore.core.errors import NotFoundError
from caselore.core.files import read_state, write_atomically, write_state
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.eval.backtest.grades import add_grade, with_grades
from caselore.eval.backtest.results import Backtest, Findings
from caselore.eval.backtest.rubric import Grade
from caselore.eval.backtest.scores import summarise
from caselore.eval.report import store
from caselore.eval.report.page import render_backtest
from caselore.eval.report.write import write_csv

_EARLIER = 8


def write_backtest(
    home: Home, settings: Settings, findings: Findings, sources: Sequence[str]
) -> Backtest:
    """`sources` names what its text may come from, beside its tickets and their articles."""
    folder, named = home.reports / findings.id, set(sources)
    for ticket in findings.results:
        named |= {ticket.id, *(article.doc_id for article in ticket.articles)}
        for draft in ticket.drafts:
            named |= {*draft.shortlist, *(article.doc_id for article in draft.cited)}
    folder.mkdir(parents=True)
    store.write_contents(folder, store.Contents(sorted(named), store.redaction_digest(settings)))
    backtest = _write(home, findings)
    store.prune_reports(home, settings)
    return backtest


def read_backtest(home: Home, id: str) -> Findings:
    """With the lead's grades as they are now."""
    kept = {summary.id for summary in store.list_reports(home, "backtest") if summary.report}
    if id not in kept or not (stored := read_state(home.reports / id / store.DATA_FILE)):
        raise NotFoundError("That backtest's drafts are no longer kept. Run a new one.")
    findings = TypeAdapter(Findings).validate_python(stored)
    return replace(findings, results=with_grades(home, findings.results))


def grade_draft(home: Home, id: str, draft: str, grade: Grade) -> Backtest:
    with store.reports_lock(home):
        findings = read_backtest(home, id)
        owners = {t.name_of(d): t.id for t in findings.results for d in t.drafts if d.text}
        if draft not in owners:
            raise NotFoundError("That backtest has no such draft. Load its drafts again.")
        add_grade(home, owners[draft], draft, grade)
        return _write(home, findings)


def _write(home: Home, findings: Findings) -> Backtest:
    folder = home.reports / findings.id
    backtest = summarise(replace(findings, results=with_grades(home, findings.results)))
    backtest = replace(backtest, report=str(folder / store.PAGE_FILE))
    earlier = [report for report in store.list_reports(home, "backtest") if report.id < findings.id]
    write_atomically(folder / store.PAGE_FILE, render_backtest(backtest, earlier[:_EARLIER]))
    write_state(folder / store.DATA_FILE, backtest.to_dict())
    write_csv(folder / "drafts.csv", _rows(backtest))
    summary = store.ReportSummary(
        id=backtest.id,
        kind="backtest",
        created_at=backtest.created_at,
        dataset="solved tickets",
        series="backtest",
        snapshot=backtest.snapshot,
        questions=backtest.tickets,
        current=backtest.search_mode,
        headline=backtest.verdict[0],
        modes=backtest.to_dict()["search"],
        outcomes={str(name): count for name, count in backtest.setups[0].outcomes.items()},
    )
    store.write_summary(folder, summary)
    return backtest


def _rows(backtest: Backtest) -> Iterator[list[object]]:
    yield [
        *("ticket", "date", "kind", "question", "reply", "setup", "draft", "certainty", "cited"),
        *("lead", "judge", "reason", "faithfulness", "agreement", "cause"),
    ]
    causes = {fault.ticket: fault.cause for fault in backtest.faults}
    for t in backtest.results:
        for name, d in zip(backtest.setup_names, t.drafts, strict=True):
            yield [
                *(t.id, t.date, t.kind, t.question, t.reply, name, d.text, d.certainty),
                "\n".join(article.doc_id for article in d.cited),
                *(d.lead, d.judge, d.reason, d.faithfulness, d.agreement),
                causes.get(t.id) if d is t.drafts[0] else None,
            ]
