"""The sequence of an ingest. It knows nothing of Prefect, and runs with it or without."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from caselore.core.errors import CaseloreError, RefusedError
from caselore.core.home import Home
from caselore.core.progress import Progress, no_progress
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.erasure.audience import lift_restrictions, restrict
from caselore.erasure.enforce import enforce_before_ingest, note_published
from caselore.eval.gate import check_gate
from caselore.ingest.build import Plan, SnapshotBuilder, plan_documents, safeguards_digest
from caselore.ingest.chunk import recipe_for
from caselore.ingest.embed import clear_embedding_cache, cut_and_embed
from caselore.ingest.language import recipe_for_language
from caselore.ingest.publish import ingest_lock, publish, write_snapshot
from caselore.ingest.read import LocalWorkers, Workers
from caselore.ingest.stage import SourceVisit, stage_source
from caselore.learning.lessons import learn_from_snapshot
from caselore.pipelines.outcome import IngestResult, summarise
from caselore.pipelines.steps import RunStep, run_directly
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.schema import Recipe, SourceState
from caselore.state.ledger import Withdrawals
from caselore.state.runs import record_start

# Counted apart, because a source's many tickets would hide the loss of all its articles.
_TITLES_LOST = """
    SELECT coalesce(nullif(title, ''), doc_id) FROM base.documents ANTI JOIN chosen USING (doc_id)
    WHERE source_name = ? AND text_digest NOT IN (SELECT text_digest FROM chosen)
    ORDER BY kind, doc_id LIMIT 10
"""
_ARTICLES_LOST = """
    SELECT source_name, count(*),
           count(*) FILTER (doc_id NOT IN (SELECT doc_id FROM chosen) AND (source_name, text_digest)
                            NOT IN (SELECT (source_name, text_digest) FROM chosen)),
           'articles'
    FROM base.documents WHERE kind = 'article' GROUP BY source_name
"""


@dataclass(frozen=True, kw_only=True)
class IngestRequest:
    sources: tuple[str, ...] | None = None  # None: all that the settings name
    drop: tuple[str, ...] = ()  # sources whose documents go on purpose
    reread: bool = False
    allow_removals: bool = False
    skip_gate: bool = False
    scheduled: bool = False  # nobody is watching, so a rollback's hold applies


def run_ingest(
    home: Home,
    settings: Settings,
    request: IngestRequest,
    *,
    step: RunStep = run_directly,
    progress: Progress = no_progress,
) -> IngestResult:
    """Read, chunk, embed, write the next snapshot, check it, and publish it."""
    names = sources_to_visit(settings, request)
    cluster = _workers(settings, in_flow=step is not run_directly)
    with ingest_lock(home, settings.ingest.lock_wait_seconds), cluster as workers:
        step("apply-erasures", lambda: enforce_before_ingest(home, settings))
        record_start(home)
        recipe = step("load-model", lambda: recipe_for(settings))
        pointer, withdrawals = Pointer.load(home), Withdrawals.load(home)
        with SnapshotBuilder(home, pointer.live) as builder:
            read = partial(stage_source, builder, settings, workers, progress, request.reread)
            visits = [step(f"read-{name}", partial(read, name)) for name in names]
            _label_sources(builder, settings, request)
            builder.seal(withdrawals)
            plan = plan_documents(builder)
            restrict(builder, plan, visits)
            result = replace(summarise(builder, visits, plan), held=pointer.held)
            if _is_worth_publishing(builder, plan, recipe, visits):
                if pointer.held and request.scheduled:
                    return replace(result, waiting=True)
                if result.removed and not request.allow_removals:
                    guard_against_mass_removal(builder, plan, settings, request.drop)
                if result.added * 10 > result.unchanged:  # enough to change the main language
                    recipe = step(
                        "language", partial(recipe_for_language, home, settings, builder, recipe)
                    )
                embedded = step("embed", lambda: cut_and_embed(builder, recipe, workers, progress))
                safeguards = safeguards_digest(withdrawals, Redactor(settings.redaction))
                folder = step("write", lambda: write_snapshot(builder, recipe, safeguards))
                step("quality-gate", lambda: _check_quality(home, settings, folder, request))
                step("publish", lambda: publish(home, folder, keep=settings.ingest.keep_snapshots))
                result = replace(result, snapshot=folder.name, published=True, embedded=embedded)
            lift_restrictions(builder, visits)
            if result.published:
                note_published(home, settings)
                step("learn", lambda: learn_from_snapshot(home, settings))
            if result.published or not (request.sources or result.unreachable):
                clear_embedding_cache(home)
            return result


def sources_to_visit(settings: Settings, request: IngestRequest) -> tuple[str, ...]:
    if request.sources is None and not settings.sources:
        raise CaseloreError("No source is remembered yet; run `caselore ingest FOLDER` first.")
    names = tuple(settings.sources) if request.sources is None else request.sources
    if unknown := [name for name in names if name not in settings.sources]:
        known = ", ".join(settings.sources) or "none yet"
        raise CaseloreError(f"There is no source named {unknown[0]}; the sources are: {known}.")
    return names


def _workers(settings: Settings, *, in_flow: bool) -> AbstractContextManager[Workers]:
    if not settings.ingest.dask_scheduler:
        return nullcontext(LocalWorkers())
    from caselore.pipelines.dask import ClusterWorkers

    return ClusterWorkers(settings.ingest, in_flow=in_flow)


def _label_sources(builder: SnapshotBuilder, settings: Settings, request: IngestRequest) -> None:
    """Apply each source's audience and tags, visited or not, and drop the sources that went."""
    for name, source in settings.sources.items():
        labels = {"audience": source.audience, "tags": source.tags}
        builder.sources[name] = builder.sources.get(name, SourceState()).model_copy(update=labels)
    unnamed = builder.sources.keys() - settings.sources.keys() if request.sources is None else ()
    for name in {*request.drop, *unnamed}:
        builder.sources.pop(name, None)


def _is_worth_publishing(
    builder: SnapshotBuilder, plan: Plan, recipe: Recipe, visits: list[SourceVisit]
) -> bool:
    if builder.base is None:
        return any(counts.added for counts in plan.counts.values())
    behind = any(visit.has_more for visit in visits)  # only publishing moves a cursor on
    return plan.changes_something or behind or builder.base.recipe != recipe


def _check_quality(home: Home, settings: Settings, folder: Path, request: IngestRequest) -> None:
    removals_meant = request.allow_removals or bool(request.drop)
    check_gate(home, settings, folder, override=request.skip_gate, removals_meant=removals_meant)


class MassRemovalError(RefusedError):
    def __init__(
        self, lost: int, before: int, what: str, source: str, *, listed: bool, documents: list[str]
    ) -> None:
        advice = (
            "Check that the source is mounted and readable"
            if listed
            else "The source is no longer in caselore.toml, so add it again"
        )
        self.summary = (
            f"This run would remove {lost} of the {before} {what} of {source}, so nothing was "
            f"published. {advice}; if the removal is meant, run `caselore ingest --allow-removals`."
        )
        self.documents = documents  # titles, which unlike the summary are never stored or sent on
        super().__init__(f"{self.summary} They include: {'; '.join(documents)}.")


def guard_against_mass_removal(
    builder: SnapshotBuilder, plan: Plan, settings: Settings, dropped: Collection[str]
) -> None:
    """Raise MassRemovalError if a source would lose too many documents, or too many articles."""
    losses = [(name, c.before, c.lost, "documents") for name, c in plan.counts.items()]
    for name, before, lost, what in (*losses, *builder.rows(_ARTICLES_LOST)):
        if name not in dropped and lost > settings.ingest.max_removed_share * before:
            titles = [title for (title,) in builder.rows(_TITLES_LOST, name)]
            listed = name in settings.sources
            raise MassRemovalError(lost, before, what, name, listed=listed, documents=titles)
