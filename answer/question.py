"""A question with all that is known around it, and one thing that it asks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from caselore.answer.verify.literals import codes_in
from caselore.core.records import Hit, Turn
from caselore.retrieval.analyser import analyse
from caselore.retrieval.bm25 import Bm25
from caselore.retrieval.knowledge import Scope
from caselore.retrieval.query import Query

_CODE_TERMS = 20


@dataclass(frozen=True, kw_only=True)
class Question:
    text: str  # as pasted; it is redacted before any model that is not the encoder sees it
    history: tuple[Turn, ...] = ()
    thread: tuple[Turn, ...] = ()  # the ticket's earlier messages, which the customer has seen
    customer_name: str = ""  # for the greeting; no model is given it
    account: str = ""  # a person's name or a company's, so it is masked and greets nobody
    facts: Mapping[str, str] = field(default_factory=dict)  # about the customer, such as the plan
    instruction: str = ""  # the rep's, on how to write the reply
    draft: str = ""  # the reply that the instruction is about
    summary: str = ""  # of the turns before `history`
    memories: tuple[Hit, ...] = ()  # recalled for this question, of kind "memory"
    scope: Scope = field(default_factory=Scope)
    reply: bool = False
    with_draft: bool = False  # the rep's answer, and the customer's draft beside it
    doc_id: str | None = None  # the document that the rep chose to answer from

    @property
    def wants_draft(self) -> bool:
        return self.reply or self.with_draft

    @property
    def readers(self) -> tuple[bool, ...]:
        """For each answer to give, whether it is a draft for the customer."""
        return (False, True) if self.with_draft and not self.reply else (self.reply,)


@dataclass(frozen=True)
class Asked:
    """One thing that a ticket asks, as a query."""

    query: Query  # as it is searched, with any earlier turns
    section: str = ""  # the heading of the part that the team has taught for it

    @cached_property
    def whole(self) -> Query:
        """All that is known of the request: for a follow-up, with the question before it."""
        return self.query.in_context

    @cached_property
    def point(self) -> Query:
        """What is newly asked: of a follow-up, its own words."""
        return self.query if self.query.terms else self.whole

    @cached_property
    def pairs(self) -> set[tuple[str, str]]:
        return set(pairwise(self.whole.terms))

    @cached_property
    def codes(self) -> set[str]:
        """The error codes of a request so short that they are its subject."""
        naming = self.query if codes_in(self.query.text) else self.whole
        return codes_in(naming.text) if len(naming.terms) <= _CODE_TERMS else set()

    @cached_property
    def names_something_unknown(self) -> bool:
        """Whether it has a name that the knowledge lacks, as a near miss often has: "Slack"."""
        names = " ".join(re.findall(r"(?<=[a-z] )[A-Z][a-z]+", self.query.text))
        return not all(map(self.query.is_known, analyse(names)))


def term_weights(query: Query, bm25: Bm25) -> dict[str, float]:
    """Each term of a query, with its inverse document frequency."""
    return {term: bm25.idf(term) for term in sorted({*query.terms} - {"a", "i"})}


def overlap(weights: dict[str, float], text: str) -> float:
    """The share of the weighted terms that a text holds."""
    held = weights.keys() & analyse(text)
    return sum(weights[term] for term in held) / (sum(weights.values()) or 1)
