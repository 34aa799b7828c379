"""The sequences that measure answers: an evaluation, the labels and the gaps."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from caselore.core.database import Where
from caselore.core.errors import NotFoundError, UsageError
from caselore.core.home import Home
from caselore.core.progress import Progress, no_progress
from caselore.core.settings import Settings
from caselore.core.settings.sources import SourceSettings
from caselore.datasets.labelled.beir import copy_corpus, find_beir, is_address, read_beir, unpacked
from caselore.datasets.labelled.questions import LabelledSet, sample
from caselore.eval.answers import score_answers
from caselore.eval.bench import Bench
from caselore.eval.evaluate import choose_modes, main_questions, run_modes, summarise
from caselore.eval.labels.generate import generate_questions
from caselore.eval.labels.mine import MINED, is_public_set, locate, require_questions, team_labels
from caselore.eval.report.store import JUDGEMENTS_FOLDER, TRIALS_FOLDER, redaction_digest
from caselore.eval.report.write import check_labels_file, write_labels, write_report
from caselore.eval.results import Evaluation
from caselore.eval.wording import counted
from caselore.ingest.publish import ingest_lock
from caselore.learning.matching import NO_LESSONS
from caselore.learning.rulings import Dismissal, dismiss, key_of
from caselore.learning.tickets import PastTicket, past_tickets
from caselore.memory.storage import MemoryStorage
from caselore.models.llm import is_configured, judge_settings, load_llm
from caselore.models.meter import Meter
from caselore.pipelines.context import Context
from caselore.pipelines.ingest import IngestRequest, run_ingest
from caselore.pipelines.steps import RunStep, run_directly, wants_flow
from caselore.retrieval.catalogue import catalogue_of
from caselore.retrieval.knowledge import Knowledge, LiveKnowledge, Scope
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.snapshot import Snapshot
from caselore.state.ledger import Withdrawals

if TYPE_CHECKING:
    from caselore.eval.gaps import Gaps
    from caselore.eval.missing_article import ArticleDraft

PUBLIC_SETS_FOLDER = "public-sets"


def index_public_set(
    home: Home, settings: Settings, folder: Path, progress: Progress
) -> tuple[Knowledge, int]:
    """A BEIR set's documents, and how many could not be read. A second call embeds nothing."""
    home.create()
    place = home.cache / PUBLIC_SETS_FOLDER / _digest(folder)
    copy_corpus(folder, place / "corpus.jsonl")
    sources = {"corpus": SourceSettings(paths=(str(place / "corpus.jsonl"),))}
    side = Home(place / _digest(settings.embedding, settings.chunking))
    request = IngestRequest(allow_removals=True)
    result = run_ingest(side, _for_indexing(settings, sources), request, progress=progress)
    return LiveKnowledge(side).current(), len(result.failed)


def index_again(home: Home, settings: Settings, snapshot_id: str, progress: Progress) -> Knowledge:
    """One of the home's snapshots, chunked and embedded by other settings. No source is read."""
    trials, prefix = home.cache / TRIALS_FOLDER, f"{redaction_digest(settings)}-{snapshot_id}-"
    for earlier in trials.glob("*"):
        if not earlier.name.startswith(prefix):
            shutil.rmtree(earlier)
    side = Home(trials / (prefix + _digest(settings.embedding, settings.chunking)))
    with ingest_lock(side, settings.ingest.lock_wait_seconds):
        if Pointer.load(side).live is None:
            Pointer().save(side)
            copy = side.snapshots / snapshot_id
            shutil.copytree(home.snapshots / snapshot_id, copy, copy_function=_link)
            Pointer((snapshot_id,)).save(side)
    request = IngestRequest(sources=(), allow_removals=True)
    result = run_ingest(side, _for_indexing(settings, settings.sources), request, progress=progress)
    return Knowledge(Snapshot(side.snapshots / str(result.snapshot)), Withdrawals.load(home))


def _for_indexing(settings: Settings, sources: dict[str, SourceSettings]) -> Settings:
    """Without the team's gate and stores, and keeping one snapshot."""
    return Settings.model_construct(
        sources=sources,
        reading=settings.reading,
        redaction=settings.redaction,
        chunking=settings.chunking,
        embedding=settings.embedding,
        search=settings.search,
        ingest=settings.ingest.model_copy(update={"keep_snapshots": 1}),
    )


def _link(source: str, target: str) -> None:
    """A snapshot's files never change, so they need no copy where the disk has hard links."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class EvaluationRequest:
    dataset: str | None = None  # None: quality.dataset, else the mined labels
    split: str | None = None
    scope: Scope = field(default_factory=Scope)
    history: bool = True
    limit: int | None = None
    rerank: bool | None = None  # None: if it is in use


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
    """Load the questions, score search and answers, ask the judge, and write the report."""
    from caselore.eval.judge import judge_answers  # RAGAS is slow to import

    judge_settings(settings)  # a mistake there should not cost a whole run
    subject = step("load-questions", lambda: load_subject(home, settings, request, progress))
    context = Context(home, settings, LiveKnowledge(home), MemoryStorage(home, settings))
    lessons = NO_LESSONS if subject.public_set else context.lessons.current(subject.knowledge)
    meter = Meter(home, settings.llm, "evaluation")
    bench = Bench(subject.knowledge, context.redact, request.scope, progress, lessons, meter)
    labels, modes = subject.labels, choose_modes(settings.search, request.rerank)
    questions = labels.answerable
    runs = step("search", lambda: run_modes(bench, questions, modes))
    asked, cache = list(main_questions(questions).values()), home.cache / JUDGEMENTS_FOLDER
    judging = Meter(home, settings.llm, "judge")
    unanswerable = [question for question in labels.questions if not question.relevant]
    scored = step("answer", lambda: score_answers(bench, asked + unanswerable, settings))
    judged = step("judge", lambda: judge_answers(bench, asked, settings, cache, judging))
    found = step("compare", lambda: summarise(bench, labels, runs, scored, judged, settings))
    same = (subject.location, labels.name, request.scope.filter, request.history, request.limit)
    series = hashlib.sha256(repr(same).encode()).hexdigest()[:16]
    return step(
        "write-report",
        lambda: write_report(
            home,
            settings,
            found,
            series=series,
            bench=bench,
            labels=labels,
            runs=runs,
            scored=scored,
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


def evaluate(
    context: Context, request: EvaluationRequest, *, prefect: bool, progress: Progress
) -> Evaluation:
    """The evaluation, run directly or as a recorded Prefect flow."""
    run = partial(
        run_evaluation,
        context.home,
        context.settings,
        request,
        progress=progress,
    )
    if not (prefect or wants_flow(context.settings)):
        return run()
    from caselore.pipelines.prefect.flows import run_as_flow

    def as_flow(step: RunStep) -> Evaluation:
        from prefect.artifacts import create_markdown_artifact

        evaluation = run(step=step)
        create_markdown_artifact(evaluation.to_markdown(), key="caselore-eval")
        return evaluation

    return run_as_flow("eval", context.settings, as_flow)


def labels(
    context: Context,
    dataset: str | None,
    *,
    generate: int,
    out: str | os.PathLike[str] | None,
    progress: Progress,
) -> LabelledSet:
    """The labelled questions, matched to the live documents, after generating any new ones."""
    home, settings, knowledge = context.home, context.settings, context.knowledge
    location = locate(home, settings, dataset or MINED)
    if generate < 0 or (generate and location != MINED):
        raise UsageError("Generated questions join the mined labels; give a count and no file.")
    target = None if out is None else check_labels_file(Path(out).expanduser())
    notes = []
    if generate:
        write = partial(generate_questions, home, settings, knowledge, context.redact)
        notes.append(write(count=generate, progress=progress))
    found = team_labels(home, settings, knowledge, location)
    if target:
        write_labels(target, found.questions)
    return replace(found, notes=(*notes, *found.notes))


def gaps(context: Context, *, limit: int, progress: Progress, use_llm: bool = True) -> "Gaps":
    from caselore.eval.gaps import find_gaps

    if limit < 1:
        raise UsageError("The limit must be at least 1.")
    home, settings, knowledge = context.home, context.settings, context.knowledge
    lessons = context.lessons.current(knowledge)
    is_checked = use_llm and is_configured(settings.llm)
    meter = Meter(home, settings.llm, "evaluation") if is_checked else None
    return find_gaps(
        home,
        settings,
        knowledge,
        context.redact,
        lessons,
        limit=limit,
        progress=progress,
        meter=meter,
    )


def dismiss_gap(context: Context, ids: Sequence[str]) -> None:
    logged = context.storage.log.find(Where().among("id", ids))
    dismissals = [
        *(Dismissal(answer_id=entry.id, wording=key_of(entry.question)) for entry in logged),
        *(Dismissal(ticket=t.doc_id, wording=key_of(t.question)) for t in _tickets(context, ids)),
    ]
    if not dismissals:
        raise NotFoundError("No ticket or answer has those ids; see `caselore gaps`.")
    dismiss(context.home, dismissals)


def draft_article(context: Context, ids: Sequence[str]) -> "ArticleDraft":
    from caselore.eval import missing_article

    settings = context.settings
    if not (model := load_llm(settings.llm, Meter(context.home, settings.llm, "evaluation"))):
        raise UsageError("Drafting an article needs a language model. Run `caselore setup`.")
    if not (solved := [ticket for ticket in _tickets(context, ids) if ticket.resolution]):
        raise UsageError("No ticket on this was solved, so there is nothing to draft from.")
    return missing_article.draft_article(model, solved, settings)


def _tickets(context: Context, ids: Sequence[str]) -> list[PastTicket]:
    knowledge = context.knowledge
    catalogue = catalogue_of(knowledge)
    tickets = past_tickets(knowledge, catalogue) if catalogue.keys() & ids else ()
    return [ticket for ticket in tickets if ticket.doc_id in ids]
