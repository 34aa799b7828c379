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
from functools import cached_property, lru_cache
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

    @staticmethod
    def record(home: Home, event: Event, name: str | None = None) -> str:
        """Store a new event, or a named one's new state. Returns its name.

        Each deleted case is an event, so the others are not parsed or encoded again for this.
        """
        name = name or _event_name()
        with ledger_lock(home):
            if not (stored := _as_recorded(home)):
                stored = _Encoded.of(_read(home))
                _set_aside_damaged(home)
            _recorded[:] = [changed := stored.with_event(name, event)]
            _write(home, changed.text)
        return name

    def save(self, home: Home) -> None:
        """Write both copies. The caller holds the ledger's lock."""
        self.generation += 1
        _set_aside_damaged(home)
        _write(home, self.to_text())

    def to_text(self) -> str:
        return _Encoded.of(self).text

    def add(self, event: Event) -> None:
        self.events[_event_name()] = event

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


@dataclass(frozen=True)
class _Encoded:
    """A ledger that is only read, with the JSON of each of its fields and events by name."""

    ledger: Ledger
    fields: dict[str, str]
    events: dict[str, str]

    @classmethod
    def of(cls, ledger: Ledger) -> "_Encoded":
        body: dict[str, Any] = ledger.model_dump()
        body |= {"format": LEDGER_FORMAT, "erased": ledger.erased}
        events = _members(body.pop("events"))
        return cls(ledger, _members(body), events)

    def with_event(self, name: str, event: Event) -> "_Encoded":
        newer = {"generation": self.ledger.generation + 1}
        return _Encoded(
            self.ledger.model_copy(update={**newer, "events": self.ledger.events | {name: event}}),
            self.fields | _members(newer),
            self.events | _members({name: event.model_dump()}),
        )

    @cached_property
    def text(self) -> str:
        fields = self.fields | {"events": f'"events": {_object(self.events)}'}
        return _object(fields | _members({"checksum": _checksum(_object(fields))}))


_recorded: list[_Encoded] = []  # the ledger that this process last put an event on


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
        checksum = body.pop("checksum")
        return body if checksum == _checksum(json.dumps(body, sort_keys=True)) else None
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
    return stored.ledger if (stored := _as_recorded(home)) else _read(home)


def _as_recorded(home: Home) -> _Encoded | None:
    """The ledger that was last recorded on, if both of this home's files hold just that."""
    texts = map(_text_of, home.ledger_files)
    return next((last for last in _recorded if all(text == last.text for text in texts)), None)


def _set_aside_damaged(home: Home) -> None:
    for file in home.ledger_files:
        if file.exists() and read_copy(file) is None:
            home.set_aside(file)


def _write(home: Home, text: str) -> None:
    for file in home.ledger_files:
        for leftover in home.path.glob(f".{file.name}.*{PARTIAL_SUFFIX}"):
            leftover.unlink(missing_ok=True)
        write_atomically(file, text)
    home.mark("withdrawals")
    _cached.cache_clear()


def _event_name() -> str:
    return secrets.token_hex(8)


def _members(body: dict[str, Any]) -> dict[str, str]:
    encode = json.JSONEncoder(sort_keys=True, default=sorted).encode
    return {name: encode({name: value})[1:-1] for name, value in body.items()}


def _object(members: dict[str, str]) -> str:
    """What `json.dumps` with sorted keys gives, since a reader takes the checksum of that."""
    return "{" + ", ".join(map(members.__getitem__, sorted(members))) + "}"


def _text_of(file: Path) -> str:
    try:
        return file.read_text(encoding="ascii", errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return ""


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
