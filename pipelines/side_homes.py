"""Indexes that are built only to be measured, each in a home of its own inside the cache."""

import hashlib
import os
import shutil
from pathlib import Path

from caselore.core.home import Home
from caselore.core.progress import Progress
from caselore.core.settings import Settings
from caselore.core.settings.sources import SourceSettings
from caselore.datasets.labelled.beir import copy_corpus
from caselore.eval.upkeep import TRIALS_FOLDER, redaction_digest
from caselore.ingest.publishing import ingest_lock
from caselore.pipelines.ingestion import IngestRequest, run_ingest
from caselore.retrieval.knowledge import Knowledge, LiveKnowledge
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.snapshot import Snapshot
from caselore.retrieval.withdrawals import Withdrawals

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
