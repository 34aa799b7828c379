"""Erasing text from what measuring has stored. Scores stay, so the trend does too."""

import hashlib
import shutil
from collections.abc import Iterable

from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.eval.labels.generated import remove_generated
from caselore.eval.report.store import prune_reports, report_contents, strip_report

TRIALS_FOLDER = "trials"  # in the home's cache: its snapshot, indexed with other settings
JUDGEMENTS_FOLDER = "judgements"


def forget_documents(home: Home, doc_ids: Iterable[str]) -> None:
    """Mined labels are not stored: they go with the ticket that they come from."""
    erased = set(doc_ids)
    for folder, contents in report_contents(home):
        if erased.intersection(contents.documents):
            strip_report(folder)
    remove_generated(home, erased)
    for name in (TRIALS_FOLDER, JUDGEMENTS_FOLDER):
        if (home.cache / name).exists():
            shutil.rmtree(home.cache / name)


def redact_again(home: Home, settings: Settings) -> None:
    """Drop the reports and trial indexes made under other redaction rules, and expired reports."""
    rules = redaction_digest(settings)
    for folder, contents in report_contents(home):
        if contents.redaction != rules:
            strip_report(folder)
    for trial in (home.cache / TRIALS_FOLDER).glob("*"):
        if not trial.name.startswith(rules):
            shutil.rmtree(trial)
    prune_reports(home, settings)


def redaction_digest(settings: Settings) -> str:
    return hashlib.sha256(settings.redaction.model_dump_json().encode()).hexdigest()[:16]
