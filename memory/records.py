"""What is remembered. These fields are public and stable."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

from caselore.core.records import Turn
from caselore.state.references import digest

MemoryKind = Literal["episodic", "semantic"]
EXPORT_FORMAT = 1
TEAM = "team"  # the namespace of the notes that the console recalls in every case


@dataclass(frozen=True, kw_only=True)
class Memory:
    """Something that was said (episodic), or a fact or rule (semantic)."""

    id: str
    namespace: str
    text: str
    kind: MemoryKind = "semantic"
    user: str | None = None  # None: shared with everyone who reads the namespace
    conversation: str | None = None
    created_at: str
    weight: float = 1.0  # as it stood at `used_at`
    used_at: str | None = None
    said: tuple[Turn, ...] = ()  # the redacted words behind a summary
    drawn_from: tuple[str, ...] = ()  # erasing any of these erases this
    metadata: Mapping[str, Any] = field(default_factory=dict)
    position: int = 0  # orders records of the same second
    encoder: str | None = None  # the one that made the stored vector
    score: float | None = None  # set by a search

    @cached_property
    def key(self) -> str:
        """Unique in a store. Two users can use one id, and neither overwrites the other."""
        return digest(self.namespace, self.user, self.id)

    def to_dict(self) -> dict[str, Any]:
        """The record as it is printed and exported."""
        fields = self.to_stored()
        del fields["position"]
        return fields if self.score is None else {**fields, "score": self.score}

    def to_stored(self) -> dict[str, Any]:
        """All that a store keeps beside the vector, as JSON values."""
        fields = asdict(self)
        del fields["encoder"], fields["score"]
        return fields | {"said": list(fields["said"]), "drawn_from": list(self.drawn_from)}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any], encoder: str | None = None) -> Self:
        fields = dict(stored)
        fields["said"] = tuple(Turn(**turn) for turn in stored["said"])
        fields["drawn_from"] = tuple(stored["drawn_from"])
        return cls(**fields, encoder=encoder)


@dataclass(frozen=True, kw_only=True)
class Conversation:
    id: str
    user: str | None
    namespaces: tuple[str, ...]  # every one that it was asked with
    summary: str  # of the turns that have left the window
    updated_at: str
    turns: tuple[Turn, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        fields = asdict(self)
        return fields | {"namespaces": list(self.namespaces), "turns": list(fields["turns"])}


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a summariser makes of a conversation. Each quote and fact becomes a record too."""

    text: str = ""
    quotes: tuple[Turn, ...] = ()
    facts: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """A fact that several episodes repeat. It is stored only when a person accepts it."""

    id: str
    text: str
    episodes: tuple[Memory, ...]

    def to_dict(self) -> dict[str, Any]:
        episodes = [{"id": episode.id, "text": episode.text} for episode in self.episodes]
        return {"id": self.id, "text": self.text, "episodes": episodes}
