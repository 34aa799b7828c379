"""What is live, how fresh it is, and what went wrong."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from caselore.core.clock import timestamp
from caselore.core.errors import NoSnapshotError
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.pipelines.records import COUNTS, read_records
from caselore.retrieval.knowledge import LiveKnowledge, Scope
from caselore.retrieval.pointer import Pointer

_NEVER_RUN = {"last_run": None, "last_success": None, "outcome": None, **dict.fromkeys(COUNTS, 0)}


def status_of(home: Home, settings: Settings, live: LiveKnowledge) -> dict[str, Any]:
    snapshot, counts = _snapshot(settings, live)
    records, pointer = read_records(home), Pointer.load(home)
    oldest = timestamp(datetime.now(UTC) - timedelta(hours=settings.ingest.stale_after_hours))
    sources = []
    for name, source in settings.sources.items():
        record = {**_NEVER_RUN, "failed": [], **records["sources"].get(name, {})}
        # A replica has snapshots but no records. A source that was only just added is not late.
        fresh_at = record["last_success"] or (name in counts and snapshot["published_at"])
        stale = fresh_at < oldest if fresh_at else record["last_run"] is not None
        described = {"name": name, "type": source.type, "documents": counts.get(name, 0)}
        sources.append({**described, **record, "stale": stale})
    return {
        **snapshot,
        "previous_snapshots": list(pointer.snapshots[1:]),
        "held": pointer.held,
        "stale": any(source["stale"] for source in sources),
        "last_run": records["last_run"],
        "sources": sources,
    }


def _snapshot(settings: Settings, live: LiveKnowledge) -> tuple[dict[str, Any], dict[str, int]]:
    try:
        knowledge = live.current()
    except NoSnapshotError:
        empty = {"snapshot": None, "documents": 0, "chunks": 0}
        return {**empty, "embedding_model": settings.embedding.model, "published_at": None}, {}
    snapshot, present = knowledge.snapshot, knowledge.allowed_documents(Scope())
    owners = np.array(
        [name for (name,) in snapshot.query("SELECT source_name FROM snapshot.documents")]
    )
    names, counts = np.unique(owners[present], return_counts=True)
    return {
        "snapshot": snapshot.id,
        "documents": int(present.sum()),
        "chunks": int(present[snapshot.owners].sum()),
        "embedding_model": snapshot.manifest.recipe.embedding.model,
        "published_at": snapshot.manifest.created_at,
    }, dict(zip(names.tolist(), counts.tolist(), strict=True))
