"""The quality gate: a new snapshot must find what the live one finds, on the same questions."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from caselore.core.clock import timestamp
from caselore.core.errors import ModelError, RefusedError
from caselore.core.files import read_state, write_state
from caselore.core.home import Home
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.core.settings.retrieval import SearchSettings
from caselore.datasets.labelled.questions import LabelledQuestion, sample
from caselore.eval.bench import Bench
from caselore.eval.labels.mine import locate, team_labels
from caselore.eval.metrics import RECALL, rank_metrics
from caselore.eval.statistics import Scores
from caselore.eval.wording import counted, excerpt
from caselore.retrieval.catalogue import Catalogue, is_article
from caselore.retrieval.knowledge import Knowledge, LiveKnowledge
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.snapshot import Snapshot
from caselore.state.ledger import Withdrawals

log = logging.getLogger(__name__)

_MOST_QUESTIONS = 1000
_NAMED = 10


@dataclass(frozen=True)
class Regression:
    summary: str
    details: str


def find_regression(
    home: Home, settings: Settings, folder: Path, *, removals_meant: bool
) -> Regression | None:
    quality, redact = settings.quality, Redactor(settings.redaction).redact
    old = Bench(LiveKnowledge(home).current(), redact)
    new = Bench(Knowledge(Snapshot(folder), Withdrawals.load(home)), redact)
    labels = team_labels(home, settings, old.knowledge, locate(home, settings, None))
    wanted = {doc_id for question in labels.questions for doc_id in question.relevant}
    renamed = _renames(wanted, old.catalogue, new.catalogue)
    removed = wanted - new.catalogue.keys() - renamed.keys()
    meant = removed if removals_meant else _long_gone(home, removed, quality.gate_removal_days)
    prepared = (_for_gate(question, meant, old.catalogue) for question in labels.questions)
    questions = sample([question for question in prepared if question.relevant], _MOST_QUESTIONS)
    if not questions:
        log.warning("The quality gate has no question to check; see `caselore labels`.")
        return None
    search = settings.search.model_copy(update={"rerank": False})
    try:
        before = _recall(old, questions, search)
    except ModelError:
        log.warning("The live snapshot's model is gone, so the gate compares keyword search only.")
        search = search.model_copy(update={"mode": "bm25"})
        before = _recall(old, questions, search)
    followed = [
        replace(q, relevant={renamed.get(doc_id, doc_id): 1 for doc_id in q.relevant})
        for q in questions
    ]
    after = _recall(new, followed, search)
    change = f"{before.mean():.3f} to {after.mean():.3f} on {counted(len(questions), 'question')}"
    if before.mean() - after.mean() <= quality.gate_tolerance + 1e-9:
        log.info("The quality gate passed: %s went from %s.", RECALL, change)
        return None
    broken = [q for q, was, now in zip(questions, before, after, strict=True) if now < was]
    summary = (
        f"The quality gate kept the old snapshot live: {RECALL} would fall from {change}, "
        f"by more than quality.gate_tolerance ({quality.gate_tolerance:g})."
    )
    return Regression(summary, _details(broken, removed, old, quality.gate_removal_days))


def _recall(bench: Bench, questions: Sequence[LabelledQuestion], search: SearchSettings) -> Scores:
    return rank_metrics(questions, bench.rankings(questions, search, "Gate"), [RECALL])[RECALL]


def _for_gate(
    question: LabelledQuestion, gone: Collection[str], catalogue: Catalogue
) -> LabelledQuestion:
    relevant = {doc_id: 1 for doc_id in question.relevant if doc_id not in gone}
    # New tickets on a topic outrank its article in time. That is no fault, and must not refuse.
    wants_articles = all(is_article(catalogue, doc_id) for doc_id in relevant)
    return replace(question, relevant=relevant, origin="ticket" if wants_articles else "given")


def _renames(wanted: set[str], old: Catalogue, new: Catalogue) -> dict[str, str]:
    """The new id of each wanted document that has moved, told by its text, address or title."""
    arrived = defaultdict(list)
    traits = ("text_digest", "url", "title")
    for doc_id in new.keys() - old.keys():
        for trait in traits:
            arrived[trait, new[doc_id].kind, getattr(new[doc_id], trait)].append(doc_id)
    renamed: dict[str, str] = {}
    for doc_id in wanted - new.keys():
        for trait in traits:
            value = getattr(old[doc_id], trait)
            if value and len(found := arrived[trait, old[doc_id].kind, value]) == 1:
                renamed.setdefault(doc_id, found[0])
    return renamed


def _long_gone(home: Home, removed: set[str], days: float) -> set[str]:
    """Note when each document was first missed. One that stays away was removed on purpose."""
    file, now = home.path / "gate.json", datetime.now(UTC)
    noted = read_state(file).get("missing_since", {})
    digests = {doc_id: hashlib.sha256(doc_id.encode()).hexdigest() for doc_id in removed}
    since = {digest: noted.get(digest, timestamp(now)) for digest in digests.values()}
    if since != noted:
        write_state(file, {"missing_since": since})
    cutoff = timestamp(now - timedelta(days=days))
    return {doc_id for doc_id, digest in digests.items() if since[digest] <= cutoff}


def _details(broken: Sequence[LabelledQuestion], removed: set[str], old: Bench, days: float) -> str:
    lines = ["Questions that no longer find their article:"]
    for question in broken[:_NAMED]:
        wanted = ", ".join(f"{d} (removed)" if d in removed else d for d in question.relevant)
        lines.append(f"  {question.id}: “{excerpt(old.redact(question.text), 80)}” wants {wanted}")
    if len(broken) > _NAMED:
        lines.append(f"  and {len(broken) - _NAMED} more")
    lines.append("Repair those articles, or publish anyway with `caselore ingest --skip-gate`.")
    if any(removed & question.relevant.keys() for question in broken):
        lines.append(f"An article that stays away for {days:g} days counts as removed on purpose.")
    return "\n".join(lines)


class GateRefusedError(RefusedError):
    """The message names the questions that broke. `summary` holds none of the team's text."""

    def __init__(self, summary: str, details: str = "") -> None:
        super().__init__(f"{summary}\n{details}".strip())
        self.summary = summary


def check_gate(
    home: Home, settings: Settings, folder: Path, *, override: bool, removals_meant: bool = False
) -> None:
    """Refuse the written, unpublished snapshot in `folder` if recall has fallen too far."""
    quality = settings.quality
    if override or not (quality.gate and quality.dataset) or Pointer.load(home).live is None:
        return

    if regression := find_regression(home, settings, folder, removals_meant=removals_meant):
        raise GateRefusedError(regression.summary, regression.details)
