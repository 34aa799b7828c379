"""Erasing text from what measuring has stored. Scores stay, so the trend does too."""

import shutil
from pathlib import Path
from typing import Any

from caselore.core.database import Where
from caselore.core.errors import DamagedError
from caselore.core.files import read_state
from caselore.datasets.labelled.questions import FEEDBACK_PREFIX
from caselore.eval.backtest.grades import remove_grades
from caselore.eval.labels.generate import remove_generated
from caselore.eval.report.store import (
    TRIALS_FOLDER,
    prune_reports,
    redaction_digest,
    report_contents,
    reports_lock,
    requests_folder,
    strip_report,
)
from caselore.learning.store import REPLIES
from caselore.state.storage import Storage
from caselore.state.store import Erasure, Record, Store

_SUMMARY = "summary.json"


class _Reports(Store[Storage]):
    def find(self, storage: Storage, erasure: Erasure) -> list[Record]:
        return [{"report": folder.name} for folder in self._quoting(storage, erasure)]

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        with reports_lock(storage.home):
            for folder in self._quoting(storage, erasure):
                strip_report(folder)
            requests = requests_folder(storage.home)
            if requests.exists() and (erasure.documents or REPLIES.find(storage, erasure)):
                strip_report(requests)

    def redact(self, storage: Storage) -> None:
        """Drop the reports and trial indexes made under other rules, and expired reports."""
        home, rules = storage.home, redaction_digest(storage.settings)
        with reports_lock(home):
            for folder, contents in report_contents(home):
                if contents.redaction != rules:
                    strip_report(folder)
        for trial in (home.cache / TRIALS_FOLDER).glob("*"):
            if not trial.name.startswith(rules):
                shutil.rmtree(trial)
        prune_reports(home, storage.settings)

    def _quoting(self, storage: Storage, erasure: Erasure) -> list[Path]:
        erased = erasure.documents | {FEEDBACK_PREFIX + answer for answer in erasure.answers}
        folders = {
            file.parent for file in storage.home.reports.glob("*/*") if file.name != _SUMMARY
        }
        if folders:  # a backtest's drafts can be in a saved reply's words
            erased |= {f"reply:{reply['id']}" for reply in REPLIES.find(storage, erasure)}
        # Whose question it was is no longer known once it has left the log, so it may be theirs.
        entries = storage.log.find(Where()) if erasure.subject and folders else None
        logged = {FEEDBACK_PREFIX + entry.id for entry in entries or ()}

        def may_quote(folder: Path) -> bool:
            if (sources := _contents(folder).get("sources")) is None:
                return True
            questions = {name for name in sources if name.startswith(FEEDBACK_PREFIX)}
            return not erased.isdisjoint(sources) or bool(
                entries is not None and questions - logged
            )

        return sorted(filter(may_quote, folders))


def _contents(folder: Path) -> dict[str, Any]:
    """What a report was drawn from; nothing if that is no longer known."""
    try:
        return read_state(folder / "contents.json")
    except DamagedError:
        return {}


class _Labels(Store[Storage]):
    """Generated questions and the lead's grades. Mined labels go with their ticket."""

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        if erasure.documents:
            remove_generated(storage.home, erasure.documents)
            remove_grades(storage.home, erasure.documents)


REPORTS = _Reports(name="reports", files=("reports/*", "cache/requests/*"), if_damaged="discard")
LABELS = _Labels(name="generated_questions", files=("labels/*",), if_damaged="discard")
