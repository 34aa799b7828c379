"""The sequence of an ingest. It knows nothing of Prefect, and runs with it or without."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from caselore.core.errors import CaseloreError, RefusedError
from caselore.core.home import Home
from caselore.core.progress import Progress, no_progress
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.ingest.cutting import cut_documents, recipe_for
from caselore.ingest.draft import Draft, safeguards_digest
from caselore.ingest.embedding import clear_embedding_cache, embed_chunks
from caselore.ingest.planning import Plan, plan_documents
from caselore.ingest.publishing import ingest_lock, publish
from caselore.ingest.rewriting import rewrite_snapshots
from caselore.ingest.staging import stage_source
from caselore.ingest.workers import LocalWorkers, Workers
from caselore.ingest.writing import write_snapshot
from caselore.pipelines.outcome import IngestResult, summarise
from caselore.pipelines.steps import RunStep, run_directly
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.schema import Recipe, SourceState
from caselore.retrieval.withdrawals import Withdrawals


@dataclass(frozen=True, kw_only=True)
class IngestRequest:
    sources: tuple[str, ...] | None = None  # None: all that the settings name
    drop: tuple[str, ...] = ()  # sources whose documents go on purpose
    reread: bool = False
    allow_removals: bool = False
    skip_gate: bool = False


def run_ingest(
    home: Home,
    settings: Settings,
    request: IngestRequest,
    *,
    step: RunStep = run_directly,
    workers: Workers | None = None,
    progress: Progress = no_progress,
) -> IngestResult:
    """Read, chunk, embed, write the next snapshot, and publish it."""
    workers, names = workers or LocalWorkers(), _sources_to_visit(settings, request)
    with ingest_lock(home, settings.ingest.lock_wait_seconds):
        recipe = step("load-model", lambda: recipe_for(settings))
        step("apply-erasures", lambda: rewrite_snapshots(home, settings))
        withdrawals = Withdrawals.load(home)
        with Draft(home, Pointer.load(home).live) as draft:
            read = partial(stage_source, draft, settings, workers, progress, request.reread)
            visits = [step(f"read-{name}", partial(read, name)) for name in names]
            _label_sources(draft, settings, request)
            draft.seal(withdrawals)
            plan = plan_documents(draft)
            result = summarise(draft, visits, plan)
            _restrict(home, add=plan.no_longer_public)
            if not request.allow_removals:
                _guard_against_mass_removal(plan, settings.ingest.max_removed_share, request.drop)
            if _is_worth_publishing(draft, plan, recipe):
                step("chunk", lambda: cut_documents(draft, recipe, progress))
                embedded = step("embed", lambda: embed_chunks(draft, recipe, workers, progress))
                safeguards = safeguards_digest(withdrawals, Redactor(settings.redaction))
                folder = step("write", lambda: write_snapshot(draft, recipe, safeguards))
                step("publish", lambda: publish(home, folder, keep=settings.ingest.keep_snapshots))
                clear_embedding_cache(home)
                result = replace(result, snapshot=folder.name, published=True, embedded=embedded)
            _restrict(home, lift=_confirmed_public(draft, [v.name for v in visits if v.reachable]))
            return result


def _sources_to_visit(settings: Settings, request: IngestRequest) -> tuple[str, ...]:
    if request.sources is None and not settings.sources:
        raise CaseloreError("No source is remembered yet; run `caselore ingest FOLDER` first.")
    names = tuple(settings.sources) if request.sources is None else request.sources
    if unknown := [name for name in names if name not in settings.sources]:
        known = ", ".join(settings.sources) or "none yet"
        raise CaseloreError(f"There is no source named {unknown[0]}; the sources are: {known}.")
    return names


def _label_sources(draft: Draft, settings: Settings, request: IngestRequest) -> None:
    """Apply each source's audience and tags, visited or not, and drop the sources that went."""
    for name, source in settings.sources.items():
        labels = {"audience": source.audience, "tags": source.tags}
        draft.sources[name] = draft.sources.get(name, SourceState()).model_copy(update=labels)
    unnamed = draft.sources.keys() - settings.sources.keys() if request.sources is None else ()
    for name in {*request.drop, *unnamed}:
        draft.sources.pop(name, None)


def _guard_against_mass_removal(plan: Plan, share: float, dropped: Collection[str]) -> None:
    for name, counts in plan.counts.items():
        if name not in dropped and counts.lost > share * counts.before:
            raise RefusedError(
                f"This run would remove {counts.lost} of the {counts.before} documents of {name}, "
                "so nothing was published. Check that the source is mounted and readable; if the "
                "removal is meant, run `caselore ingest --allow-removals`."
            )


def _is_worth_publishing(draft: Draft, plan: Plan, recipe: Recipe) -> bool:
    if draft.base is None:
        return any(counts.added for counts in plan.counts.values())
    return plan.changes_something or draft.base.recipe != recipe


def _confirmed_public(draft: Draft, visited: Collection[str]) -> set[str]:
    rows = draft.rows("SELECT source_name, doc_id FROM chosen WHERE next_audience = 'public'")
    return {doc_id for source_name, doc_id in rows if source_name in visited}


def _restrict(home: Home, *, add: Collection[str] = (), lift: Collection[str] = ()) -> None:
    """Keep the list of documents that are internal whichever snapshot is live."""
    before = Withdrawals.load(home)
    internal = before.internal.union(add).difference(lift)
    if internal != before.internal:
        replace(before, internal=internal).save(home)
