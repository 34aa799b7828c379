"""What every store in a home offers to erasure. `erasure/inventory.py` lists the stores."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from time import time_ns
from typing import Any, Generic, Literal, TypeVar

from caselore.core.home import Home
from caselore.state import references
from caselore.state.ledger import Event, Ledger, ledger_lock
from caselore.state.storage import Storage

Record = dict[str, Any]
Opened = TypeVar("Opened", bound=Storage, contravariant=True)


@dataclass(frozen=True, kw_only=True)
class Subject:
    """Whose records to erase: those that meet every condition. It holds digests, never names."""

    customer: str | None = None
    users: tuple[str, ...] | None = None
    conversation: str | None = None
    before: str | None = None

    @classmethod
    def of(
        cls,
        namespace: str | None = None,
        users: Iterable[str | None] | None = None,
        conversation: str | None = None,
        before: str | None = None,
    ) -> "Subject":
        """A None among the users stands for the records that have no user."""
        return cls(
            customer=None if namespace is None else references.of_namespace(namespace),
            users=None if users is None else tuple(map(references.of_owner, users)),
            conversation=None if conversation is None else references.digest(conversation),
            before=before,
        )

    def covers(
        self,
        namespaces: Iterable[str],
        users: Iterable[str | None],
        conversation: str | None,
        when: str | None,
    ) -> bool:
        """Whether a record of these customers and users is the subject's."""
        return (
            self.is_among(namespaces)
            and self.includes(users, conversation)
            and is_before(when, self.before)
        )

    def is_among(self, namespaces: Iterable[str]) -> bool:
        return self.customer is None or self.customer in map(references.of_namespace, namespaces)

    def includes(self, users: Iterable[str | None], conversation: str | None) -> bool:
        owned = self.users is None or any(references.of_owner(u) in self.users for u in users)
        return owned and self.conversation in (None, references.digest(conversation))


def is_before(when: str | None, limit: str | None) -> bool:
    """True also when the time is unknown: in doubt, a record is erased."""
    return when is None or limit is None or when < limit


@dataclass(frozen=True, kw_only=True)
class Erasure:
    """What to remove from every store. `erasure.trace` adds the copies of what was named."""

    subject: Subject | None = None
    documents: frozenset[str] = frozenset()
    memories: frozenset[str] = frozenset()  # the keys of those that were asked for
    conversations: frozenset[str] = frozenset()  # keys; what was said in them before `until` goes
    until: str | None = None
    answers: frozenset[str] = frozenset()
    sources: frozenset[str] = frozenset()  # the reference of all that goes, and may be quoted
    rows: frozenset[str] = frozenset()  # `Table.reference` of each
    sentences: frozenset[str] = frozenset()  # digests; lessons and replies lose only these
    moment: int | None = None  # when it was made, as a `Memory.position`
    within: str | None = None  # the id of its only conversation, which spares reading the others

    @cached_property
    def tickets(self) -> frozenset[str]:
        """A helpdesk's note, and the case opened from it, have their ticket's id as their own."""
        return frozenset(doc_id for doc_id in self.documents if ":ticket:" in doc_id)

    @property
    def is_quoted_elsewhere(self) -> bool:
        """False if it reaches nothing outside its only conversation."""
        return self.within is None or references.quoted_elsewhere(self.sources)

    def to_stored(self) -> dict[str, Any]:
        """As the ledger keeps it. Turns are left out: a restored home numbers them anew."""
        sources = (name for name in self.sources if not references.turn_numbers([name]))
        now = time_ns() // 1000
        fields = asdict(replace(self, sources=frozenset(sources), moment=now, within=None))
        return {k: sorted(v) if isinstance(v, frozenset) else v for k, v in fields.items() if v}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "Erasure":
        fields: Record = {k: frozenset(v) if isinstance(v, list) else v for k, v in stored.items()}
        if subject := stored.get("subject"):
            fields["subject"] = Subject(**subject)
        return cls(**fields)


@contextmanager
def on_record(home: Home, erasure: Erasure) -> Iterator[None]:
    """Put an erasure on the ledger, and mark it finished once the block has carried it out."""
    with ledger_lock(home):
        name = Ledger.record(home, event := Event(erasure=erasure.to_stored()))
        yield
        Ledger.record(home, event.model_copy(update={"finished": True}), name)


@dataclass(frozen=True, kw_only=True)
class Store(Generic[Opened]):
    """Files or tables of a home. One that holds people's words overrides the three methods."""

    name: str
    files: tuple[str, ...] = ()  # globs, relative to the home
    tables: tuple[str, ...] = ()  # in state.sqlite
    if_damaged: Literal["discard", "restore"] = "restore"
    checked: bool = True  # whether `repair` reads the JSON and SQLite files that it may discard

    def find(self, storage: Opened, erasure: Erasure) -> list[Record]:
        """The records that `erase` would remove, for a preview, an account or an export."""
        return []

    def erase(self, storage: Opened, erasure: Erasure) -> None:
        """Remove them. A killed erasure is run again, so this must be safe to repeat."""

    def redact(self, storage: Opened) -> None:
        """Pass the stored words through `storage.redact` again."""


class _SetAside(Store[Storage]):
    """A damaged file cannot be edited, so it goes whole if it may hold any erased word."""

    def find(self, storage: Storage, erasure: Erasure) -> list[Record]:
        paths = self._reached(storage.home, erasure)
        return [{"file": str(path.relative_to(storage.home.path))} for path in paths]

    def erase(self, storage: Storage, erasure: Erasure) -> None:
        self.remove(storage.home, erasure)

    def remove(self, home: Home, erasure: Erasure) -> None:
        for path in self._reached(home, erasure):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _reached(self, home: Home, erasure: Erasure) -> list[Path]:
        spared = {file.name for file in (*home.ledger_files, home.settings_file, home.pointer_file)}
        spared.add(home.recovery.name)
        if not erasure.documents:
            spared |= {home.snapshots.name, home.cache.name}
        return sorted(path for path in home.damaged.glob("*/*") if path.name not in spared)


SET_ASIDE = _SetAside(name="damaged_files", files=("damaged/*",))
