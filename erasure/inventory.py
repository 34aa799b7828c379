"""The one list of all that a home holds. Erasure walks it; a test fails on what it omits."""

import re
import shutil
from contextlib import suppress

from caselore.core.errors import BusyError, DamagedError
from caselore.core.files import locked, read_state, write_state
from caselore.erasure.memories import CASES, CONVERSATIONS, MEMORIES, QUERY_LOG
from caselore.erasure.reports import LABELS, REPORTS
from caselore.learning.rulings import DISMISSALS
from caselore.learning.store import LESSONS, REPLIES
from caselore.memory.storage import MemoryStorage
from caselore.retrieval.pointer import Pointer
from caselore.state.audit import AUDIT_TRAIL
from caselore.state.keys import KEYS
from caselore.state.ledger import Ledger, Withdrawals
from caselore.state.note_queue import NOTE_QUEUE, NOTE_SOURCES
from caselore.state.revisions import REVISIONS_FILE
from caselore.state.runs import reword_records
from caselore.state.storage import Storage
from caselore.state.store import SET_ASIDE, Erasure, Record, Store
from caselore.state.tokens import LLM_TOKENS
from caselore.state.usage import USAGE


class _Snapshots(Store[Storage]):
    """Rewriting them takes the ingest lock, which only those who forget documents hold."""

    def find(self, storage: Storage, erasure: Erasure) -> list[Record]:
        if not erasure.documents:
            return []
        from caselore.ingest.rewrite import is_whole, stored_copies

        return [
            {"snapshot": kept, "doc_id": copy.doc_id}
            for kept in Pointer.load(storage.home).snapshots
            if is_whole(storage.home, kept)
            for copy in stored_copies(storage.home, kept)
            if copy.doc_id in erasure.documents
        ]

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        if erasure.documents:
            self.redact(storage)

    def redact(self, storage: Storage) -> None:
        from caselore.ingest.rewrite import rewrite_snapshots

        rewrite_snapshots(storage.home, storage.settings, Withdrawals.load(storage.home))


class _Cache(Store[Storage]):
    """It holds what was computed from documents, and no logged question."""

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        if erasure.documents and storage.home.cache.exists():
            shutil.rmtree(storage.home.cache)

    def redact(self, storage: Storage) -> None:
        """Drop the tickets that an interrupted sync fetched under other rules."""
        if (storage.home.cache / "checkpoints").exists():
            shutil.rmtree(storage.home.cache / "checkpoints")


class _RunRecords(Store[Storage]):
    """The reason why a file failed can quote a cell or a subject line."""

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        if erasure.documents:
            forgotten = Ledger.load(storage.home).documents
            sources = {d.source_name for i, d in forgotten.items() if i in erasure.documents}
            reword_records(storage.home, lambda _: "Run `caselore ingest` to see why.", sources)

    def redact(self, storage: Storage) -> None:
        reword_records(storage.home, storage.redact)


class _Losses(Store[Storage]):
    """A reason can quote a file, and cannot be traced to a document, but only to its source."""

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        """Keep only why that source's files were not read, without what the reasons quote."""
        if not erasure.documents:
            return
        home, forgotten = storage.home, Ledger.load(storage.home).documents
        sources = {d.source_name for i, d in forgotten.items() if i in erasure.documents}
        with locked(home.path / "losses.lock"):
            try:
                account = read_state(home.losses_file)
            except DamagedError:
                self.redact(storage)
                return
            for name, record in account.get("sources", {}).items():
                if sources & {name, None}:
                    unread = (loss for loss in record["losses"] if loss["outcome"] != "warning")
                    record["losses"] = [*map(_without_quotes, unread)]
            if account:
                write_state(home.losses_file, account)

    def redact(self, storage: Storage) -> None:
        storage.home.losses_file.unlink(missing_ok=True)


def _without_quotes(loss: Record) -> Record:
    remedy = re.sub(r"""(?<!\w)(['"]).*\1(?!\w)""", "…", loss["remedy"], flags=re.DOTALL)
    examples = [example | {"reason": loss["cause"]} for example in loss["examples"]]
    return loss | {"remedy": remedy, "examples": examples}


class _Scratch(Store[Storage]):
    """A killed backup or restore leaves a copy of state.sqlite in `work/`."""

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        if any(storage.home.work.rglob("*")):
            from caselore.ingest.publish import ingest_lock

            # Whoever holds the lock has cleared up already, and will again.
            with suppress(BusyError), ingest_lock(storage.home, 0, tidy=False):
                shutil.rmtree(storage.home.work)


SNAPSHOTS = _Snapshots(name="copies_in_snapshots", files=("snapshots/*", "current.json"))

STORES: tuple[Store[MemoryStorage], ...] = (
    # Knowledge
    SNAPSHOTS,
    _RunRecords(name="run_records", files=("runs.json",), if_damaged="discard"),
    _Losses(name="losses", files=("losses.json",), if_damaged="discard"),
    # Quality
    REPORTS,  # before the cache, so that a running backtest has stopped writing to it
    _Cache(name="cache", files=("cache/*",), if_damaged="discard"),
    LABELS,
    Store(name="gate", files=("gate.json",), if_damaged="discard"),
    # What is learned from questions
    QUERY_LOG,
    CONVERSATIONS,
    CASES,
    MEMORIES,
    LESSONS,
    DISMISSALS,
    REPLIES,
    # The server
    KEYS,
    USAGE,
    LLM_TOKENS,
    AUDIT_TRAIL,
    # Notes on helpdesk tickets
    NOTE_QUEUE,
    NOTE_SOURCES,
    # The home itself
    Store(name="settings", files=("caselore.toml", "recovery/*")),
    Store(name="withdrawals", files=("withdrawn.json", "erasures.json", "*.revoked")),
    Store(name="revisions", files=(REVISIONS_FILE,), if_damaged="discard", checked=False),
    Store(name="state", files=("state.sqlite*",), tables=("formats", "redaction_rules")),
    Store(name="prefect", files=("prefect/*",), if_damaged="discard"),
    _Scratch(
        name="scratch", files=("work/*", "*.lock", "*.partial"), if_damaged="discard", checked=False
    ),
    SET_ASIDE,  # last, since the others may set a file aside as they go
)
