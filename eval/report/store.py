"""The reports in a home: a folder each, whose small summary outlives the rest for the trend."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from caselore.core.clock import timestamp
from caselore.core.files import read_state, write_state
from caselore.core.home import Home
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings

PAGE_FILE = "report.html"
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

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True)
class Contents:
    """What a report's text was drawn from, so that it can be erased with its sources."""

    sources: list[str]  # the ids of documents and of questions
    redaction: str


def write_summary(folder: Path, summary: ReportSummary) -> None:
    """Written last: a folder without it is not a report."""
    write_state(folder / _SUMMARY_FILE, {**asdict(summary), "report": None})


def write_contents(folder: Path, contents: Contents) -> None:
    """Written first, so that even a half-written report can be erased."""
    write_state(folder / _CONTENTS_FILE, asdict(contents))


def list_reports(home: Home) -> list[ReportSummary]:
    """Newest first."""
    summaries = []
    for file in sorted(home.reports.glob(f"*/{_SUMMARY_FILE}"), reverse=True):
        page = file.with_name(PAGE_FILE)
        fields: dict[str, Any] = read_state(file) | {"report": str(page) if page.exists() else None}
        summaries.append(ReportSummary(**fields))
    return summaries


def report_contents(home: Home) -> Iterator[tuple[Path, Contents]]:
    for file in sorted(home.reports.glob(f"*/{_CONTENTS_FILE}")):
        if state := read_state(file):
            yield file.parent, Contents(**state)


def strip_report(folder: Path) -> None:
    """Delete all but the summary. The contents go last, so a killed run is finished by the next."""
    for file in sorted(folder.iterdir(), key=lambda file: file.name == _CONTENTS_FILE):
        if file.is_file() and file.name != _SUMMARY_FILE:
            file.unlink(missing_ok=True)


def prune_reports(home: Home, settings: Settings) -> None:
    """Reports quote logged questions, so they are kept no longer than the log."""
    days = min(max(settings.log.retention_days, 1), 36_500)
    oldest = timestamp(datetime.now(UTC) - timedelta(days=days))
    whole = [summary for summary in list_reports(home) if summary.report]
    for number, summary in enumerate(whole):
        if number >= settings.quality.keep_reports or summary.created_at < oldest:
            strip_report(home.reports / summary.id)


def redaction_digest(settings: Settings) -> str:
    return Redactor(settings.redaction).fingerprint
