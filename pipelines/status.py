"""What is live, how fresh it is, and alerts when a run failed, was refused or is overdue."""

import logging
import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from caselore.core.clock import timestamp
from caselore.core.errors import NoSnapshotError
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.retrieval.knowledge import LiveKnowledge, Scope
from caselore.retrieval.pointer import Pointer
from caselore.state.runs import editing_records, finishing_run, read_records, run_record

if TYPE_CHECKING:
    from caselore.pipelines.outcome import IngestResult


COUNTS = ("added", "changed", "removed", "unchanged")
_FAILURES_KEPT = 200
_NEVER_RUN = {"last_run": None, "last_success": None, "outcome": None, **dict.fromkeys(COUNTS, 0)}
Event = Literal["failed", "refused", "overdue"]
_log = logging.getLogger(__name__)
_TEAMS_WORKFLOW = re.compile(r"/workflows/[\w-]+/triggers/manual/paths/invoke\b")
_REMINDER = timedelta(days=1)


def record_result(home: Home, started_at: str, result: "IngestResult") -> None:
    unreachable = result.unreachable
    outcome = "published" if result.published else "held" if result.waiting else "unchanged"
    message = f"Not reachable: {', '.join(unreachable)}." if unreachable else None
    run = run_record(started_at, "failed" if unreachable else outcome, message)
    with finishing_run(home, run) as known:
        for source in result.sources:
            its_outcome = "held" if result.waiting else "synced"
            its_outcome = its_outcome if source.reachable else "unreachable"
            record = known.setdefault(source.name, {})
            record.update({name: getattr(source, name) for name in COUNTS})
            record.update(
                last_run=timestamp(),
                outcome=its_outcome,
                failed=[asdict(problem) for problem in source.failed[:_FAILURES_KEPT]],
            )
            if its_outcome == "synced":
                record["last_success"] = record["last_run"]


def record_failure(
    home: Home, started_at: str, sources: tuple[str, ...], outcome: str, message: str
) -> None:
    with finishing_run(home, run_record(started_at, outcome, message)) as known:
        for name in sources:
            known.setdefault(name, {}).update(
                dict.fromkeys(COUNTS, 0), last_run=timestamp(), outcome=outcome
            )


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


def alert(
    home: Home, settings: Settings, event: Event, message: str, sources: Sequence[str]
) -> bool:
    """Return whether anybody was told. An alert's failure never hides the run's own."""
    webhook, services = settings.ingest.webhook, list(settings.ingest.notify)
    text = f"Caselore on {socket.gethostname()}: {message}"
    if webhook and _TEAMS_WORKFLOW.search(webhook):
        body = _teams_card(text)
    else:
        body = {"event": event, "text": text, "sources": list(sources), "home": str(home.path)}
        body["at"] = timestamp()
    told = [_notify(address, number, text) for number, address in enumerate(services, 1)]
    return bool(webhook and _post(webhook, body)) or any(told)


def _post(webhook: str, body: Mapping[str, Any]) -> bool:
    import httpx

    from caselore.core.retry import retrying

    try:
        with httpx.Client(timeout=10) as client:
            reply = retrying(client.send, 2)(client.build_request("POST", webhook, json=body))
        if reply.is_success:
            return True
        cause = f"status {reply.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = type(error).__name__  # its message can hold the address, which is a secret
    _log.warning("The webhook was not told (%s); check ingest.webhook.", cause)
    return False


def _teams_card(text: str) -> dict[str, Any]:
    """Return the one form that Teams' stock workflow shows. It accepts any other, silently."""
    words = {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}
    card = {"type": "AdaptiveCard", "version": "1.4", "body": [words]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _notify(address: str, number: int, text: str) -> bool:
    from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

    logging.getLogger("apprise").setLevel(logging.CRITICAL)  # it logs the address, a secret
    # Without a logo, which the service would fetch from GitHub.
    asset = AppriseAsset(app_id="Caselore", image_url_mask="", image_url_logo="")
    service = Apprise(asset=asset)
    if not service.add(address):
        _log.warning("Address %d of ingest.notify is not one that Apprise knows.", number)
    elif service.notify(text, "Caselore", NotifyType.FAILURE, NotifyFormat.TEXT):
        return True
    else:
        _log.warning("Address %d of ingest.notify was not told; check it.", number)
    return False


def alert_if_overdue(home: Home, settings: Settings, status: Mapping[str, Any]) -> None:
    """Report stale sources, and then at most once a day for as long as they stay so."""
    late = [source["name"] for source in status["sources"] if source["stale"]]
    if not (late and (settings.ingest.webhook or settings.ingest.notify)):
        return
    with editing_records(home) as records:
        told = records.get("overdue", {})
    recently = timestamp(datetime.now(UTC) - _REMINDER)
    if any(told.get(name, "") < recently for name in late):
        hours = settings.ingest.stale_after_hours
        message = f"{', '.join(late)} did not sync in the last {hours:g} hours."
        if alert(home, settings, "overdue", message, late):
            with editing_records(home) as records:
                records["overdue"] = dict.fromkeys(late, timestamp())
