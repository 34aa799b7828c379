"""What ingesting, erasing and the schedule ask of memory. None of these creates a home."""

from collections.abc import Iterable

from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.memory.erasing import remove_copies
from caselore.memory.retention import apply_retention
from caselore.memory.storage import Storage


def forget_documents(home: Home, settings: Settings, doc_ids: Iterable[str]) -> None:
    """Remove every answer, summary, memory and log reference drawn from these documents."""
    storage = Storage(home, settings)
    if not storage.is_blank:
        storage.log.unlink(remove_copies(storage, set(doc_ids), spare=()))
        storage.scrub()


def redact_again(home: Home, settings: Settings) -> None:
    """Apply changed redaction rules to memories, conversations and the query log."""
    Storage(home, settings).redact_again()


def prune(home: Home, settings: Settings) -> dict[str, int]:
    """Apply retention. Returns how many memories, conversations and log entries were dropped."""
    return apply_retention(Storage(home, settings))
