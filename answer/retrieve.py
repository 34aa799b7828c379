"""The first stage: what the ranking makes of a ticket, and a wide shortlist for a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest

from caselore.answer.question import Asked, Question
from caselore.answer.ranking.advice import Adviser
from caselore.answer.ranking.evidence import Evidence, articles_in, gather
from caselore.answer.ranking.rank import Candidate, chunks_to_read
from caselore.answer.saved import SavedReply, with_caution
from caselore.core.records import Answer, Hit, Notice, Turn
from caselore.core.settings import Settings
from caselore.core.text import last_heading
from caselore.core.text.ticket import parts_of
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Query, Redact
from caselore.retrieval.search import rank

SHORTLIST = 25  # articles
_RANKERS_BEST = 3
_TICKETS = 3


_DOUBTED = Notice("voted_down", "A colleague found this answer unhelpful for such a ticket.")

FindReplies = Callable[[Question, Sequence[Query]], Sequence[SavedReply]]  # the best first


@dataclass(frozen=True)
class Entry:
    """An article, a saved reply, a solved ticket or a memory that the model may choose."""

    hit: Hit  # its best passage
    number: int | None = None  # of its document in the snapshot; a memory has none
    headings: tuple[str, ...] = ()
    is_taught: bool = False  # a lesson ties it to this question, or to one like it
    section: str = ""  # the part of it that a lesson names
    reply: SavedReply | None = None

    @property
    def is_public(self) -> bool:
        return self.hit.kind in ("article", "reply") and self.hit.audience == "public"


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
    def replies(self) -> Sequence[SavedReply]:
        if not self.find_replies:
            return ()
        parts = [part.text for part in parts_of(self.query.text)]
        queries = [self.query, *map(self.query.narrowed, parts if parts[1:] else ())]
        return self.find_replies(self.question, queries)

    @cached_property
    def chosen_reply(self) -> SavedReply | None:
        doc_id = self.question.doc_id
        if not doc_id or self.question.scope.public_only:
            return None
        return next((reply for reply in self.replies if reply.hit.doc_id == doc_id), None)

    @cached_property
    def opening_reply(self) -> SavedReply | None:
        """The reply that the rep chose, or the one for this very request.

        That gives way to another article that the rep has chosen, or the lead has taught since.
        """
        reply = self.replies[0] if self.replies and self.replies[0].is_repeat else None
        if self.chosen_reply or not reply:
            return self.chosen_reply
        own = {hit.doc_id for _, hit in reply.articles}
        if self.question.doc_id and self.question.doc_id not in own:
            return None
        if self.question.scope.public_only and _is_doubted(
            own, self.found, reply.credit.approved_at
        ):
            return None
        for evidence in () if self.question.doc_id else self.found:
            said, is_own = evidence.taught, any(c.hit.doc_id in own for c in evidence.articles[:1])
            is_later = said.ruled_at > reply.credit.approved_at
            if is_later and (said.is_uncovered or not is_own) and (own or not said.is_uncovered):
                return None
        return reply

    def evidence(self, question: Question) -> list[Evidence]:
        if self.chosen_reply:
            question = replace(question, doc_id=None)
        return gather(self.knowledge, question, self.query, self.settings, self.lessons)

    def with_cautions(self, answer: Answer, found: Sequence[Evidence]) -> Answer:
        """The answer, marked `check` for a complaint against it or a doubt about a saved reply."""
        if not answer.answered:
            return answer
        read = {hit.doc_id for hit in answer.sources}
        cited = {answer.sources[n - 1].doc_id for s in answer.sentences for n in s.citations}
        notices = [r.caution(self.question) for r in self.replies if r.hit.doc_id in read]
        since = answer.approved_reply.approved_at if answer.approved_reply else ""
        notices.append(_DOUBTED if _is_doubted(cited, found, since) else None)
        return with_caution(answer, next(filter(None, notices), None))

    def shortlist(self, search: str = "") -> list[Entry]:
        """Articles for the ticket and each of its requests, saved replies, tickets and memories.

        With `search`, the articles are those that these other words find.
        """
        queries = [self.query, *(e.asked.query for e in self.found if len(self.found) > 1)]
        hits = self._searched([self._query(search)] if search else queries)
        for evidence in self.found:
            for candidate in evidence.articles[:_RANKERS_BEST]:
                hits.setdefault(candidate.number, candidate.hit)
        replies = [
            Entry(r.hit, is_taught=r is self.opening_reply, reply=r)
            for r in self.replies
            if r is self.opening_reply or not (r.is_repeat or self.question.scope.public_only)
        ]
        hits |= {n: hit for r in self.replies for n, hit in r.articles if n not in hits}
        leads = ((e.lead, e.taught.section) for e in self.found if e.lesson)
        taught = {lead.number: part for lead, part in leads if isinstance(lead, Candidate)}
        articles = [
            Entry(hit, n, self._headings(n), n in taught, taught.get(n, ""))
            for n, hit in hits.items()
        ]
        solved = {c.number: Entry(c.hit, c.number) for e in self.found for c in e.tickets}
        tickets = [entry for number, entry in solved.items() if number not in hits][:_TICKETS]
        return [*articles, *replies, *tickets, *map(Entry, self.question.memories)]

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


def _is_doubted(doc_ids: set[str], found: Sequence[Evidence], since: str) -> bool:
    """Approving a reply answers the complaints about its articles that were made before then."""
    return any(e.taught.doubted & doc_ids and e.taught.doubted_at > since for e in found)
