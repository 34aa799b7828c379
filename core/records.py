"""What search and answering return. These fields are public and stable."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

Audience = Literal["public", "internal"]
Kind = Literal["article", "ticket", "memory", "reply"]
Mode = Literal["bm25", "vector", "hybrid"]
Certainty = Literal["sure", "check"]
Disposition = Literal["answer", "clarify", "escalate", "choose", "not_covered", "no_reply"]
LessonOrigin = Literal["correction", "vote", "ticket"]
Wrong = Literal["article", "part", "wording", "not_covered"]  # what a vote says was wrong
MODES: tuple[Mode, ...] = ("bm25", "vector", "hybrid")

# A key must match one of its values; every key must match.
Filter = Mapping[str, str | Sequence[str]]


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    url: str


@dataclass(frozen=True, slots=True)
class Ticket:
    """How a past ticket ended. `solved` means that it holds a real answer."""

    status: str | None
    solved: bool
    resolution: str | None


@dataclass(frozen=True, slots=True)
class Turn:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Hit:
    """One passage, and the document that it comes from."""

    doc_id: str
    chunk_id: str
    score: float = 0.0
    title: str = ""
    section: str = ""
    page: int | None = None
    text: str
    url: str | None = None
    links: tuple[Link, ...] = ()
    source: str | None = None
    kind: Kind = "article"
    audience: Audience = "internal"
    ticket: Ticket | None = None
    updated_at: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "links": [asdict(link) for link in self.links]}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        ticket = fields.get("ticket")
        nested = {
            "links": tuple(Link(**link) for link in fields.get("links") or ()),
            "ticket": Ticket(**ticket) if ticket else None,
        }
        merged: dict[str, Any] = {**fields, **nested}
        return cls(**merged)


@dataclass(frozen=True, slots=True)
class Notice:
    """Why a question was declined, or why generation fell back. Codes are stable."""

    code: str
    message: str


@dataclass(frozen=True, slots=True)
class Sentence:
    """One sentence or step of an answer. Citations count from 1 into the answer's sources."""

    text: str
    citations: tuple[int, ...]
    supported: bool = True
    kind: Literal["text", "item", "code", "table", "heading"] = "text"


@dataclass(frozen=True, slots=True)
class Request:
    """One thing that a ticket asks, in the ticket's own words, and the sources that answer it."""

    text: str
    answered: bool
    citations: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class LessonCredit:
    """The lesson that chose an answer's article, and where it came from."""

    id: str
    origin: LessonOrigin
    user: str | None  # the rep who taught it
    ticket: str | None  # the doc_id of the solved ticket
    taught_at: str
    confirmed_at: str | None = None  # when the lead taught or confirmed it

    def describe(self) -> str:
        """Where it came from, such as "a correction by dana on 2026-03-02"."""
        by = f"a {self.origin}{f' by {self.user}' if self.user else ''} on {self.taught_at[:10]}"
        origin = f"the solved ticket {self.ticket}" if self.origin == "ticket" else by
        return f"{origin}, on the lead's word" if self.confirmed_at else origin


@dataclass(frozen=True, slots=True, kw_only=True)
class ReplyCredit:
    """The saved reply whose words an answer uses."""

    id: str
    approved_by: str | None
    approved_at: str  # empty for a macro that no lead has approved


@dataclass(frozen=True, slots=True)
class LlmUsage:
    """What a language model was asked, and wrote, for one answer."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0

    def __add__(self, other: "LlmUsage") -> "LlmUsage":
        return LlmUsage(
            self.calls + other.calls,
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Answer:
    """The reply to a question. When it is declined, `sources` holds the nearest articles."""

    id: str
    answered: bool
    answer: str
    method: Literal["quoted", "generated"] | None = None
    notice: Notice | None = None
    sentences: tuple[Sentence, ...] = ()
    sources: tuple[Hit, ...] = ()
    similar_tickets: tuple[Hit, ...] = ()
    confidence: float = 0.0
    snapshot: str | None = None
    certainty: Certainty | None = None  # None when declined
    alternatives: tuple[Hit, ...] = ()  # the next best articles
    requests: tuple[Request, ...] = ()
    lesson: LessonCredit | None = None
    approved_reply: ReplyCredit | None = None
    disposition: Disposition = "answer"  # `answered` is true only for "answer"
    holding_reply: str | None = None  # a draft that states no fact, where there is no answer
    llm: LlmUsage | None = None
    saved_replies: tuple[Hit, ...] = ()  # that may fit; ask again with one's doc_id to use it
    blanks: tuple[str, ...] = ()  # that the rep must fill in

    def to_dict(self) -> dict[str, Any]:
        return {
            **asdict(self),
            "sentences": [{**asdict(s), "citations": list(s.citations)} for s in self.sentences],
            "sources": [hit.to_dict() for hit in self.sources],
            "similar_tickets": [hit.to_dict() for hit in self.similar_tickets],
            "alternatives": [hit.to_dict() for hit in self.alternatives],
            "saved_replies": [hit.to_dict() for hit in self.saved_replies],
            "blanks": list(self.blanks),
            "requests": [{**asdict(r), "citations": list(r.citations)} for r in self.requests],
        }
