"""The sequence of an evaluation. It knows nothing of Prefect, and runs with it or without."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from caselore.core.errors import UsageError
from caselore.core.home import Home
from caselore.core.progress import Progress, no_progress
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.datasets.labelled.archives import is_address, unpacked
from caselore.datasets.labelled.beir import find_beir, read_beir
from caselore.datasets.labelled.questions import LabelledSet, sample
from caselore.eval.bench import Bench
from caselore.eval.evaluating import main_questions, summarise
from caselore.eval.judging.answers import judge_answers, judge_endpoint
from caselore.eval.labels.choosing import is_public_set, locate, require_questions, team_labels
from caselore.eval.report.writing import write_report
from caselore.eval.results import Evaluation
from caselore.eval.runs import choose_modes, run_modes
from caselore.eval.upkeep import JUDGEMENTS_FOLDER
from caselore.eval.wording import counted
from caselore.pipelines.side_homes import PUBLIC_SETS_FOLDER, index_public_set
from caselore.pipelines.steps import RunStep, run_directly
from caselore.retrieval.knowledge import Knowledge, LiveKnowledge, Scope


@dataclass(frozen=True, kw_only=True)
class EvaluationRequest:
    dataset: str | None = None  # None: quality.dataset, else the mined labels
    split: str | None = None
    scope: Scope = field(default_factory=Scope)
    history: bool = True
    limit: int | None = None
    rerank: bool | None = None  # None: if it is in use, or quick


@dataclass(frozen=True)
class Subject:
    """What is measured: questions, and the documents that they are put to."""

    location: str
    labels: LabelledSet
    knowledge: Knowledge
    public_set: Path | None = None


def run_evaluation(
    home: Home,
    settings: Settings,
    request: EvaluationRequest,
    *,
    step: RunStep = run_directly,
    progress: Progress = no_progress,
) -> Evaluation:
    """Load the questions, search in each mode, judge the answers, and write the report."""
    judge_endpoint(settings)  # a mistake there should not cost a whole run
    subject = step("load-questions", lambda: load_subject(home, settings, request, progress))
    bench = Bench(subject.knowledge, Redactor(settings.redaction).redact, request.scope, progress)
    questions = subject.labels.answerable
    modes, notes = choose_modes(bench, questions, settings.search, request.rerank)
    labels = replace(subject.labels, notes=(*subject.labels.notes, *notes))
    runs = step("search", lambda: run_modes(bench, questions, modes))
    asked, cache = list(main_questions(questions).values()), home.cache / JUDGEMENTS_FOLDER
    judged = step("judge", lambda: judge_answers(bench, asked, settings, cache))
    found = step("compare", lambda: summarise(bench, labels, runs, judged, settings))
    same = (subject.location, labels.name, request.scope.filter, request.history, request.limit)
    series = hashlib.sha256(repr(same).encode()).hexdigest()[:16]
    return step(
        "write-report",
        lambda: write_report(
            home, settings, found, series=series, bench=bench, labels=labels, runs=runs
        ),
    )


def load_subject(
    home: Home, settings: Settings, request: EvaluationRequest, progress: Progress
) -> Subject:
    if request.limit is not None and request.limit < 1:
        raise UsageError("The limit must be at least 1.")
    location = locate(home, settings, request.dataset)
    if not is_public_set(location):
        if request.split:
            raise UsageError("Only a BEIR set has splits; leave --split out.")
        knowledge = LiveKnowledge(home).current()
        labels = team_labels(home, settings, knowledge, location)
        return Subject(location, _narrowed(labels, request), knowledge)
    folder = Path(location)
    if is_address(location) or not folder.is_dir():
        home.create()
        folder = unpacked(location, home.cache / PUBLIC_SETS_FOLDER)
    folder = find_beir(folder, location)
    name = Path(urlsplit(location).path if is_address(location) else location).name
    labels = _narrowed(read_beir(folder, request.split, name.removesuffix(".zip")), request)
    knowledge, failed = index_public_set(home, settings, folder, progress)
    if failed:
        note = f"{counted(failed, 'document')} of the set had no id or no text, or came twice."
        labels = replace(labels, notes=(*labels.notes, note))
    return Subject(location, labels, knowledge, folder)


def _narrowed(labels: LabelledSet, request: EvaluationRequest) -> LabelledSet:
    require_questions(labels)
    answerable, notes = labels.answerable, labels.notes
    kept = {question.id for question in sample(answerable, request.limit)}
    if len(kept) < len(answerable):
        notes = (*notes, f"A sample of {len(kept):,} of the {len(answerable):,} questions is used.")
    questions = (q for q in labels.questions if q.id in kept or not q.relevant)
    return replace(
        labels,
        questions=tuple(q if request.history else replace(q, history=()) for q in questions),
        left_out=round(labels.left_out * len(kept) / len(answerable)),
        notes=notes,
    )
