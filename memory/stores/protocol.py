"""What a store of long-term memories must do. `contract.py` tests it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from caselore.core.vectors import Floats
from caselore.memory.records import Memory, MemoryKind


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The records that meet every condition. None sets no condition; () matches nothing."""

    namespace: str | None
    users: tuple[str | None, ...] | None  # a None among them stands for the shared records
    keys: tuple[str, ...] | None = None
    ids: tuple[str, ...] | None = None
    kind: MemoryKind | None = None
    conversation: str | None = None
    before: str | None = None  # created earlier than this timestamp
    drawn_from: tuple[str, ...] | None = None  # from any of these

    def matches(self, memory: Memory) -> bool:
        """Whether a record meets every condition, for a store that filters in Python."""
        return (
            self.namespace in (None, memory.namespace)
            and self.kind in (None, memory.kind)
            and self.conversation in (None, memory.conversation)
            and (self.users is None or memory.user in self.users)
            and (self.keys is None or memory.key in self.keys)
            and (self.ids is None or memory.id in self.ids)
            and (self.before is None or memory.created_at < self.before)
            and (self.drawn_from is None or any(r in self.drawn_from for r in memory.drawn_from))
        )


EVERY = Selection(namespace=None, users=None)


def visible_to(user: str | None) -> tuple[str | None, ...]:
    return (None,) if user is None else (None, user)


class MemoryStore(Protocol):
    """Holds redacted records and their vectors. Threads share one store."""

    def put(self, memories: Sequence[Memory]) -> None:
        """Store records without vectors, replacing any that has the same `key`."""

    def set_vectors(self, memories: Sequence[Memory], encoder: str, vectors: Floats) -> None:
        """Give each record that still exists its vector, and set its `encoder`."""

    def set_weight(self, memory: Memory, weight: float, used_at: str) -> None:
        """Change a record's weight, if it still exists."""

    def find(
        self, selection: Selection, *, offset: int = 0, limit: int | None = None
    ) -> list[Memory]:
        """Records, newest first by `created_at` and then `position`."""

    def count(self, selection: Selection) -> dict[str, int]:
        """How many records match, for each namespace that has any."""

    def nearest(
        self, selection: Selection, encoder: str, vector: Floats, limit: int
    ) -> dict[str, float]:
        """The keys and cosines of the closest records, among those that this encoder embedded."""

    def delete(self, selection: Selection) -> None:
        """Remove records and their vectors for good."""

    def revision(self, namespace: str) -> str:
        """A value that changes with any write to the namespace, by any process."""


def owned_by(user: str | None) -> tuple[str] | None:
    return None if user is None else (user,)
