"""The ledger: a home's record of all that was erased, made internal, removed or revoked.

It outranks every snapshot and every backup. It holds ids and digests, never the erased words,
and is stored whole in two files, so that one damaged file loses nothing.
`erasure/enforce.py` is where it is enforced.
"""

import hashlib
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from caselore.core.clock import timestamp
from caselore.core.errors import DamagedError, NewerFormatError
from caselore.core.files import PARTIAL_SUFFIX, file_version, locked, write_atomically
from caselore.core.home import Home

LEDGER_FORMAT = 2
Unknown = Literal["documents", "memories", "keys"]


class ForgottenDocument(BaseModel):
    erased_at: str = Field(default_factory=timestamp)
    source_name: str | None = None  # None if no snapshot held the document
    digests: set[str] = set()  # of each version of its text
    earlier_ids: set[str] = set()  # what it was called before it was renamed
    finished: bool = False


class Event(BaseModel):
    """An erasure of records, or the removal of a source. What was stored later is not affected."""

    at: str = Field(default_factory=timestamp)
    erasure: dict[str, Any] | None = None  # a `state.store.Erasure`
    source: str | None = None
    finished: bool = False


class Ledger(BaseModel):
    generation: int = 0  # tells the newer copy, if a crash came between the two writes
    documents: dict[str, ForgottenDocument] = {}
    internal: set[str] = set()  # doc_ids that are internal whatever the live snapshot says
    not_public: set[str] = set()  # digests of the ids and texts of articles last seen internal
    public_sources: set[str] = set()  # those that have ever had a public article
    renamed: dict[str, set[str]] = {}  # a document's earlier ids, which a backup may hold
    noted: str = ""  # a digest of the snapshots that the three fields above were last taken from
    audiences: dict[str, str | None] = {}  # of each source, as its last ingest had it
    redaction: str = ""  # the digest of the rules that were last applied to the home's files
    events: dict[str, Event] = {}
    judged_macros: set[str] = set()  # ids; one whose decision is lost is held
    has_keys: bool | None = None  # None until the keys and their revocations have been noted
    revoked_keys: dict[str, str] = {}  # when, by id
    # Where the record was lost: every loss, what still awaits confirmation, and the keys in doubt.
    losses: dict[str, set[Unknown]] = {}
    unknown: set[Unknown] = set()
    suspended_keys: set[str] = set()

    @staticmethod
    def load(home: Home) -> "Ledger":
        """The ledger, for reading only. Raises DamagedError if neither copy can be used."""
        versions = (*map(file_version, home.ledger_files), home.has_had("withdrawals"))
        return _cached(home, versions)

    @staticmethod
    @contextmanager
    def editing(home: Home) -> Iterator["Ledger"]:
        """Store the changes that the block makes, and renew a copy that is damaged or behind."""
        with ledger_lock(home):
            ledger = _read(home)
            yield ledger
            if {*map(_text_of, home.ledger_files)} != {ledger.to_text()}:
                ledger.save(home)

    def save(self, home: Home) -> None:
        """Write both copies. The caller holds the ledger's lock."""
        self.generation += 1
        text = self.to_text()
        for file in home.ledger_files:
            if file.exists() and read_copy(file) is None:
                home.set_aside(file)
            for leftover in home.path.glob(f".{file.name}.*{PARTIAL_SUFFIX}"):
                leftover.unlink(missing_ok=True)
            write_atomically(file, text)
        home.mark("withdrawals")
        _cached.cache_clear()

    def to_text(self) -> str:
        body = json.loads(json.dumps(self.model_dump(), default=sorted))
        body |= {"format": LEDGER_FORMAT, "erased": sorted(self.erased)}
        return json.dumps(body | {"checksum": _checksum(body)}, sort_keys=True)

    def add(self, event: Event) -> str:
        """Record an event, and return its id."""
        self.events[name := secrets.token_hex(8)] = event
        return name

    def other_names(self, doc_id: str) -> set[str]:
        """The ids that a document had before it was renamed, or was given afterwards."""
        later = {new for new, earlier in self.renamed.items() if doc_id in earlier}
        return (self.renamed.get(doc_id, set()) | later) - {doc_id}

    @property
    def erased(self) -> frozenset[str]:
        return frozenset(self.documents).union(*(d.earlier_ids for d in self.documents.values()))

    @property
    def withdrawals(self) -> "Withdrawals":
        digests = frozenset(digest for d in self.documents.values() for digest in d.digests)
        return Withdrawals(self.erased, digests, frozenset(self.internal))


@dataclass(frozen=True)
class Withdrawals:
    """The part of the ledger that searches and ingests apply to documents."""

    erased: frozenset[str] = frozenset()
    erased_texts: frozenset[str] = frozenset()  # digests, so that renaming brings nothing back
    internal: frozenset[str] = frozenset()

    @classmethod
    def load(cls, home: Home) -> "Withdrawals":
        return Ledger.load(home).withdrawals

    def save(self, home: Home) -> None:
        """Store which documents are internal. The caller holds the ingest lock."""
        with Ledger.editing(home) as ledger:
            ledger.internal = set(self.internal)


@contextmanager
def ledger_lock(home: Home) -> Iterator[None]:
    """Be the only one to withdraw anything. An ingest does not hold this lock for long."""
    home.create()
    with locked(home.path / "withdrawals.lock"):
        yield


def read_copy(file: Path) -> dict[str, Any] | None:
    """What one of the two files holds; None if it is missing or damaged."""
    body = _parsed(_text_of(file))
    if body and body["format"] > LEDGER_FORMAT:
        raise NewerFormatError(file, body["format"], LEDGER_FORMAT)
    return body


@lru_cache(maxsize=1)  # the two files are the same, and one change reads each twice
def _parsed(text: str) -> dict[str, Any] | None:
    try:
        body: dict[str, Any] = json.loads(text)
        if body["format"] > LEDGER_FORMAT:
            return body
        if body["format"] == 1:
            return body if body.keys() & {"documents", "internal"} else None
        return body if body.pop("checksum") == _checksum(body) else None
    except (ValueError, KeyError, TypeError):
        return None


def salvage(home: Home) -> Ledger:
    """What files in format 1 say. There, erasures.json dated the erasures of withdrawn.json."""
    withdrawn, erasures = (read_copy(file) or {} for file in home.ledger_files)
    ledger = Ledger(documents=erasures.get("documents", {}), internal=withdrawn.get("internal", ()))
    for doc_id in set(withdrawn.get("erased", ())) - ledger.erased:
        ledger.documents[doc_id] = ForgottenDocument(digests=withdrawn["erased_texts"])
    return ledger


def _read(home: Home) -> Ledger:
    copies = [read_copy(file) for file in home.ledger_files]
    if whole := [copy for copy in copies if copy and copy["format"] == LEDGER_FORMAT]:
        return Ledger.model_validate(max(whole, key=lambda copy: copy["generation"]))
    ledger, (first, second) = salvage(home), home.ledger_files
    # In format 1 only the first file knew what is internal, and any finished erasure created it.
    is_lost = copies[0] is None and (
        first.exists()
        or (second.exists() and copies[1] is None)
        or any(document.finished for document in ledger.documents.values())
    )
    if is_lost or home.has_had("withdrawals"):
        raise DamagedError(
            f"The record of what was erased, made internal or revoked cannot be read from {first} "
            f"or {second.name}, so nothing is served"
        )
    return ledger


@lru_cache(maxsize=8)
def _cached(home: Home, versions: object) -> Ledger:
    return _read(home)


def _text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="ascii", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _checksum(body: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:32]
