"""The sequence of a tuning run."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from caselore.core.errors import UsageError
from caselore.core.home import Home
from caselore.core.progress import Progress, no_progress
from caselore.core.redaction import Redactor
from caselore.core.settings import Overrides, Settings, load_settings
from caselore.core.settings.editing import edit_settings
from caselore.core.settings.retrieval import ChunkingSettings
from caselore.datasets.labelled.questions import LabelledSet
from caselore.eval.bench import Bench
from caselore.eval.evaluate import main_questions
from caselore.eval.tune import Tuning, advise, fusion_candidates, rerank_candidates, scored
from caselore.eval.wording import counted
from caselore.models.encoder import load_encoder, portable
from caselore.pipelines.evaluate import (
    EvaluationRequest,
    Subject,
    index_again,
    index_public_set,
    load_subject,
)
from caselore.retrieval.knowledge import Knowledge

_SMALLEST_CHUNK = 32

_RERANKER_LEFT_OUT = "The reranker was not tried, as it takes minutes. `--rerank` tries it too."


def run_tuning(
    home: Home,
    settings: Settings,
    request: EvaluationRequest,
    *,
    chunk_tokens: Sequence[int] = (),
    models: Sequence[str] = (),
    error_rate: float,
    progress: Progress = no_progress,
) -> Tuning:
    """Score every candidate on every question, choose with cross-validation, then calibrate."""
    if not 0 < error_rate < 1:
        raise UsageError("The error rate is a share between 0 and 1, such as 0.05.")
    variants = list(_variants(settings, chunk_tokens, models))
    subject = load_subject(home, settings, request, progress)
    labels, redact = _without_model_labels(subject.labels), Redactor(settings.redaction).redact
    bench, questions = Bench(subject.knowledge, redact, request.scope, progress), labels.answerable
    candidates = [scored(bench, questions, settings, "Scoring the settings in use")]
    candidates += fusion_candidates(bench, questions, settings)
    if settings.search.rerank if request.rerank is None else request.rerank:
        candidates += rerank_candidates(bench, questions, settings)
    for variant in variants:
        other = Bench(_index(home, variant, subject, progress), redact, request.scope, progress)
        candidates += fusion_candidates(other, questions, variant)
    distinct = [candidates[0], *(c for c in candidates if c.changes(settings))]
    tuning = advise(distinct, labels, settings, error_rate)
    if request.rerank is None and not settings.search.rerank:
        return replace(tuning, notes=[*tuning.notes, _RERANKER_LEFT_OUT])
    return tuning


def apply_tuning(home: Home, tuning: Tuning, overrides: Overrides) -> Tuning:
    if not tuning.changes:
        return tuning
    changes = {tuple(name.split(".")): value for name, value in tuning.changes.items()}
    edit_settings(home, changes)
    now = load_settings(home.settings_file, overrides)
    notes = [
        f"A CASELORE_* variable or an argument overrides {table}.{key}; remove it."
        for (table, key), value in changes.items()
        if getattr(getattr(now, table), key) != value
    ]
    return replace(tuning, applied=True, notes=[*tuning.notes, *notes])


def _variants(
    settings: Settings, chunk_tokens: Sequence[int], models: Sequence[str]
) -> Iterator[Settings]:
    """Each other pair of chunk size and encoder."""
    if any(size < _SMALLEST_CHUNK for size in chunk_tokens):
        raise UsageError(f"A chunk holds at least {_SMALLEST_CHUNK} tokens; give a larger size.")
    chunkings = [settings.chunking, *(ChunkingSettings(max_tokens=size) for size in chunk_tokens)]
    embeddings = [settings.embedding]
    for model in models:
        # Prompts that were set for one model do not suit another.
        other = {"model": model, "query_prompt": None, "document_prompt": None}
        embeddings.append(portable(settings.embedding.model_copy(update=other)))
        load_encoder(embeddings[-1])  # a misspelt name should not cost a whole run
    for chunking, embedding in list(dict.fromkeys(product(chunkings, embeddings)))[1:]:
        yield settings.model_copy(update={"chunking": chunking, "embedding": embedding})


def _index(home: Home, variant: Settings, subject: Subject, progress: Progress) -> Knowledge:
    if subject.public_set:
        return index_public_set(home, variant, subject.public_set, progress)[0]
    return index_again(home, variant, subject.knowledge.snapshot.id, progress)


def _without_model_labels(labels: LabelledSet) -> LabelledSet:
    """They share their article's words, so they would pull the weight toward keywords."""
    main = list(main_questions(labels.answerable).values())
    notes = labels.notes
    if apart := len(labels.answerable) - len(main):
        notes = (*notes, f"Left out: {counted(apart, 'model-labelled question')}.")
    elif main[0].origin == "generated":
        notes = (*notes, "These questions are model-labelled; customers' own may tune otherwise.")
    unanswerable = (question for question in labels.questions if not question.relevant)
    return replace(labels, questions=(*main, *unanswerable), notes=notes)
