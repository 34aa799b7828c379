"""The first stage: what the ranking makes of a ticket, and a wide shortlist for a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest

from caselore.answer.question import Asked, Question
from caselore.answer.ranking.advice import Adviser
from caselore.answer.ranking.evidence import Evidence, articles_in, gather
from caselore.answer.ranking.rank import Candidate, chunks_to_read
from caselore.core.records import Hit, ReplyCredit, Turn
from caselore.core.settings import Settings
from caselore.core.text import last_heading
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Query, Redact
from caselore.retrieval.search import rank

SHORTLIST = 25  # articles
_RANKERS_BEST = 3
_TICKETS = 3


@dataclass(frozen=True)
class ApprovedReply:
    """The team's own words for a ticket like this one."""

    text: str
    doc_ids: tuple[str, ...]  # the public articles that it rests on
    credit: ReplyCredit


FindReplies = Callable[[Query], Sequence[ApprovedReply]]  # the nearest first


@dataclass(frozen=True)
class Entry:
    """An article, a solved ticket or a memory that the model may choose."""

    hit: Hit  # its best passage
    number: int | None = None  # of its document in the snapshot; a memory has none
    headings: tuple[str, ...] = ()
    is_taught: bool = False  # a lesson ties it to this question, or to one like it

    @property
    def is_public(self) -> bool:
        return self.hit.kind == "article" and self.hit.audience == "public"


@dataclass(frozen=True)
class Retrieval:
    """One question, and all that is found for it. Nothing is looked up before it is needed."""

    knowledge: Knowledge
    question: Question
    settings: Settings
    redact: Redact
    lessons: Adviser
    find_replies: FindReplies | None = None

    @cached_property
    def query(self) -> Query:
        return self._query(self.question.text, (*self.question.thread, *self.question.history))

    @cached_property
    def found(self) -> list[Evidence]:
        """What the ranking makes of each request, among all that the asker may read."""
        return self.evidence(replace(self.question, reply=False))

    @cached_property
    def replies(self) -> Sequence[ApprovedReply]:
        return self.find_replies(self.query) if self.find_replies else ()

    def evidence(self, question: Question) -> list[Evidence]:
        return gather(self.knowledge, question, self.query, self.settings, self.lessons)

    def shortlist(self, search: str = "") -> list[Entry]:
        """Articles for the ticket and for each of its requests, then solved tickets and memories.

        With `search`, the articles are those that these other words find.
        """
        queries = [self.query, *(e.asked.query for e in self.found if len(self.found) > 1)]
        hits = self._searched([self._query(search)] if search else queries)
        for evidence in self.found:
            for candidate in evidence.articles[:_RANKERS_BEST]:
                hits.setdefault(candidate.number, candidate.hit)
        taught = {e.lead.number for e in self.found if e.lesson and isinstance(e.lead, Candidate)}
        articles = [Entry(h, n, self._headings(n), n in taught) for n, h in hits.items()]
        solved = {c.number: Entry(c.hit, c.number) for e in self.found for c in e.tickets}
        tickets = [entry for number, entry in solved.items() if number not in hits][:_TICKETS]
        return [*articles, *tickets, *map(Entry, self.question.memories)]

    def _query(self, text: str, history: Sequence[Turn] = ()) -> Query:
        return Query.prepare(text, self.knowledge.snapshot, self.redact, history)

    def _searched(self, queries: Sequence[Query]) -> dict[int, Hit]:
        """Each query's best article, then each one's next best, and so on."""
        scopes = [articles_in(replace(self.question.scope, solutions_only=True))]
        if self.question.wants_draft:  # however many internal articles match, it needs public ones
            scopes.append(replace(scopes[0], public_only=True))
        rankings = (
            rank(self.knowledge, query, self.settings.search, k=SHORTLIST, scope=scope)
            for query in queries
            for scope in scopes
        )
        hits: dict[int, Hit] = {}
        for row, score in filter(None, chain.from_iterable(zip_longest(*rankings))):
            number = int(self.knowledge.snapshot.owners[row])
            if number not in hits and len(hits) < SHORTLIST:
                hits[number] = self.knowledge.hit(row, score)
        return hits

    def _headings(self, number: int) -> tuple[str, ...]:
        rows = chunks_to_read(self.knowledge, Asked(self.query), number).tolist()
        headings = (last_heading(self.knowledge.hit(row).section) for row in rows)
        return tuple(dict.fromkeys(filter(None, headings)))
