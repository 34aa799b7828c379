"""A document as readers produce it, before it is chunked."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from caselore.core.records import Audience, Link, Ticket

BlockKind = Literal["heading", "paragraph", "list", "code", "table"]
RESOLUTION_LABEL = "Resolution: "


@dataclass(frozen=True, slots=True)
class Block:
    """One structural unit of plain text.

    A list holds a whole list, one item a line, each with its marker ("1. ", "- ") and two spaces
    of indent for each level. A table holds one row a line, cells joined by " | ", header first.
    """

    kind: BlockKind
    text: str
    level: int = 0  # of a heading, from 1
    page: int | None = None
    links: tuple[Link, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Document:
    """An article, a saved reply, or customers' words: a ticket or, with `ticket` unset, an e-mail.

    A ticket's first block is the customer's opening message (empty if there is none). Its
    resolution, if any, is the next block and starts with RESOLUTION_LABEL.
    """

    doc_id: str
    source: str
    title: str
    blocks: tuple[Block, ...]
    kind: Literal["article", "ticket", "reply"] = "article"
    audience: Audience | None = None  # what the document says of itself
    url: str | None = None
    updated_at: str | None = None  # ISO 8601, in UTC
    ticket: Ticket | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)  # JSON values; "tags" is a list
    search_terms: str = ""  # an article's keywords and description: searched, but never quoted
    people: tuple[str, ...] = ()  # customers' names, for the redactor; never stored

    @property
    def text(self) -> str:
        return "\n\n".join(block.text for block in self.blocks if block.text)

    def to_json(self) -> str:
        """The form stored in snapshots."""
        ticket = self.ticket
        fields = {name: getattr(self, name) for name in self.__slots__}
        del fields["people"]
        if not self.search_terms:  # so that a document without them keeps its digest
            del fields["search_terms"]
        fields["ticket"] = ticket and [ticket.status, ticket.solved, ticket.resolution]
        fields["blocks"] = [
            [b.kind, b.text, b.level, b.page, [[link.text, link.url] for link in b.links]]
            for b in self.blocks
        ]
        return json.dumps(fields, sort_keys=True, default=str)

    @classmethod
    def from_json(cls, stored: str) -> Self:
        fields = json.loads(stored)
        fields["ticket"] = fields["ticket"] and Ticket(*fields["ticket"])
        fields["blocks"] = tuple(
            Block(kind, text, level, page, tuple(Link(*link) for link in links))
            for kind, text, level, page, links in fields["blocks"]
        )
        return cls(**fields)


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that was not read, with the cause and the remedy."""

    source: str
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """All that came of reading one file or one remote item."""

    documents: tuple[Document, ...] = ()
    failed: tuple[Problem, ...] = ()  # with any failure, documents read earlier stay live
    skipped: tuple[Problem, ...] = ()  # left out on purpose: drafts, unsupported attachments
    warnings: tuple[Problem, ...] = ()  # read, but with a loss or a doubt
    notes: tuple[Problem, ...] = ()  # for information, such as the column mapping used
