"""The reports in a home: a folder each, whose small summary outlives the rest for the trend."""

import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, get_args

from caselore.core.clock import timestamp
from caselore.core.files import locked, read_state, write_state
from caselore.core.home import Home
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings

ReportKind = Literal["evaluation", "backtest"]

PAGE_FILE = "report.html"
DATA_FILE = "report.json"
_SUMMARY_FILE = "summary.json"
_CONTENTS_FILE = "contents.json"
TRIALS_FOLDER = "trials"  # in the home's cache: its snapshot, indexed with other settings
JUDGEMENTS_FOLDER = "judgements"


@dataclass(frozen=True, kw_only=True)
class ReportSummary:
    """It holds no question and names no document."""

    id: str
    created_at: str
    dataset: str
    series: str  # equal for reports whose scores can be compared
    snapshot: str
    questions: int
    current: str  # the mode that the settings choose
    headline: str
    modes: dict[str, dict[str, dict[str, float]]]
    answers: dict[str, dict[str, float]] = field(default_factory=dict)
    report: str | None = None  # the page's path, while it is kept
    kind: ReportKind = "evaluation"
    outcomes: dict[str, int] = field(default_factory=dict)  # of a backtest's drafts

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Contents:
    """What a report's text was drawn from, so that it can be erased with its sources."""

    sources: list[str]  # the ids of documents and of questions
    redaction: str


def new_report_id() -> str:
    """Later ones sort last."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"[:-3] + uuid.uuid4().hex[:3]


def requests_folder(home: Home) -> Path:
    """What language models replied in backtests. Its contents name the redaction rules."""
    return home.cache / "requests"


def reports_lock(home: Home) -> AbstractContextManager[None]:
    """Held by erasure and by a backtest as it writes, so that erased text is not written back."""
    return locked(home.path / "reports.lock")


def write_summary(folder: Path, summary: ReportSummary) -> None:
    """Written last: a folder without it is not a report."""
    write_state(folder / _SUMMARY_FILE, {**asdict(summary), "report": None})


def write_contents(folder: Path, contents: Contents) -> None:
    """Written first, so that even a half-written report can be erased."""
    write_state(folder / _CONTENTS_FILE, asdict(contents))


def read_contents(folder: Path) -> Contents | None:
    state = read_state(folder / _CONTENTS_FILE)
    return Contents(**state) if state else None


def list_reports(home: Home, kind: ReportKind = "evaluation") -> list[ReportSummary]:
    """Newest first."""
    summaries = []
    for file in sorted(home.reports.glob(f"*/{_SUMMARY_FILE}"), reverse=True):
        page = file.with_name(PAGE_FILE)
        fields: dict[str, Any] = read_state(file) | {"report": str(page) if page.exists() else None}
        summaries.append(ReportSummary(**fields))
    return [summary for summary in summaries if summary.kind == kind]


def report_contents(home: Home) -> Iterator[tuple[Path, Contents]]:
    for folder in (*sorted(home.reports.glob("*")), requests_folder(home)):
        if contents := read_contents(folder):
            yield folder, contents


def strip_report(folder: Path) -> None:
    """Delete all but the summary. The contents go last, so a killed run is finished by the next."""
    for file in sorted(folder.iterdir(), key=lambda file: file.name == _CONTENTS_FILE):
        if file.is_file() and file.name != _SUMMARY_FILE:
            file.unlink(missing_ok=True)


def prune_reports(home: Home, settings: Settings) -> None:
    """Reports quote logged questions, so they are kept no longer than the log."""
    days = min(max(settings.log.retention_days, 1), 36_500)
    oldest = timestamp(datetime.now(UTC) - timedelta(days=days))
    for kind in get_args(ReportKind):
        whole = [summary for summary in list_reports(home, kind) if summary.report]
        for number, summary in enumerate(whole):
            if number >= settings.quality.keep_reports or summary.created_at < oldest:
                strip_report(home.reports / summary.id)
    with reports_lock(home):
        for file in requests_folder(home).glob("*"):
            written = timestamp(datetime.fromtimestamp(file.stat().st_mtime, UTC))
            if file.name != _CONTENTS_FILE and written < oldest:
                file.unlink()


def redaction_digest(settings: Settings) -> str:
    return Redactor(settings.redaction).fingerprint
