"""The solved tickets to try, and the knowledge as it stood when each one arrived."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from caselore.answer.question import Question, overlap, term_weights
from caselore.answer.saved import SavedReply
from caselore.core.settings import Settings
from caselore.core.text.limits import shortened
from caselore.datasets.labelled.questions import LabelledQuestion, NoLabelsError
from caselore.eval.backtest.results import SolvedTicket
from caselore.eval.backtest.rubric import Kind
from caselore.eval.bench import Bench
from caselore.eval.leakage import held_out_lessons
from caselore.learning.matching import Lessons
from caselore.learning.replies import Replies
from caselore.learning.tickets import PastTicket, past_tickets
from caselore.retrieval.catalogue import Catalogue
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.query import Query
from caselore.retrieval.rerank import headed_text
from caselore.retrieval.search import search, with_choices

PUBLIC_ARTICLES = Scope.of({"kind": "article"}, public_only=True)

_NEAREST = 2
_SAME_REMEDY = 0.6  # of a reply's terms; a passage with this many says what the rep said
_LINK = re.compile(r"https?://\S+")
_ACTION = re.compile(
    r"(?i)\b(?:I|we)(?:['’]ve| have)?(?: (?:now|just|also|already|gone ahead and))* "
    r"(?!(?:attach|link|includ|receiv|notic|ne|test|tri|us|mention|describ|list)ed\b)"
    r"(?:\w+ed|sent|reset|put|given)\b"
)
# These were the remedy even beside a link, which then only gives the policy.
_SURE_ACTION = re.compile(
    r"(?i)\b(?:(?:I|we)(?:['’]ve| have)?(?: (?:now|just|also|already|gone ahead and))*"
    r"|(?:has|have) (?:now )?been) (?:refunded|credited|restored|cancell?ed|waived|unlocked)\b"
    r"|\b(?:a|your) (?:replacement|refund|new \w+) (?:is|will be) (?:now )?"
    r"(?:going out|on (?:its|the) way)"
)
_CONDITION = re.compile(r"(?i)\b(?:if|once|when|after|until|unless)\b[^.!?\n]*")


def solved_between(bench: Bench, since: str | None, before: str | None) -> list[PastTicket]:
    """The solved tickets that arrived in a period, newest first."""
    found = past_tickets(bench.knowledge, bench.catalogue)
    solved = [t for t in found if t.resolution and any(map(str.isalnum, t.question))]
    if not solved:
        raise NoLabelsError(
            "A backtest needs solved tickets with the reps' replies, and there are none. Ingest an "
            "export of your tickets, or add your helpdesk with `caselore sources add`."
        )
    if not (since or before):
        return solved
    dated = [ticket for ticket in solved if ticket.date]
    within = [t for t in dated if t.date >= (since or "") and (not before or t.date < before)]
    if not within:
        held = (
            f"run from {dated[-1].date[:10]} to {dated[0].date[:10]}" if dated else "have no dates"
        )
        raise NoLabelsError(f"No solved ticket arrived in that period. The tickets {held}.")
    return within


def as_question(ticket: SolvedTicket) -> LabelledQuestion:
    relevant = dict.fromkeys(ticket.wanted, 1)
    return LabelledQuestion(id=ticket.id, text=ticket.question, relevant=relevant, origin="ticket")


def with_kind(bench: Bench, settings: Settings, past: PastTicket) -> SolvedTicket:
    """What it took to solve a ticket, as far as the reply's links and words show."""
    knowledge, catalogue = bench.knowledge, bench.catalogue
    public = knowledge.allowed_documents(PUBLIC_ARTICLES)
    articles = linked = [d for d in past.articles if public[catalogue[d].number]]
    is_action = bool(_SURE_ACTION.search(_CONDITION.sub("", past.resolution)))
    kind: Kind = "action" if is_action else "covered"
    if not linked:
        remedy = shortened(_LINK.sub("", past.resolution).strip() or past.question)
        query = Query.prepare(remedy, knowledge.snapshot, bench.redact)
        hybrid = with_choices(settings.search, "hybrid", False)
        hits = [m.hit for m in search(knowledge, query, hybrid, k=_NEAREST, scope=PUBLIC_ARTICLES)]
        weights = term_weights(query, knowledge.snapshot.bm25)
        same = [hit for hit in hits if overlap(weights, headed_text(hit)) >= _SAME_REMEDY]
        is_action = is_action or bool(_ACTION.search(remedy))
        kind = "action" if is_action else "covered" if same else "not_covered"
        articles = [hit.doc_id for hit in same or hits]
    references = [catalogue[doc_id].reference for doc_id in articles]
    topics = [bench.redact(tag) for tag in past.tags]
    return SolvedTicket(
        id=past.doc_id,
        date=past.date,
        question=bench.redact(shortened(past.question)),
        reply=bench.redact(shortened(past.resolution)),
        topics=topics or [article.title for article in references[:1] if kind == "covered"],
        kind=kind,
        articles=references,
        is_linked=bool(linked),
    )


@dataclass(frozen=True)
class Past:
    """What a draft may draw on: today's articles, and what was learned before the ticket came."""

    knowledge: Knowledge
    lessons: Lessons
    arrival: str  # empty if it is not known, so that nothing is earlier
    replies: Replies
    catalogue: Catalogue

    @classmethod
    def before(cls, ticket: SolvedTicket, bench: Bench, replies: Replies) -> "Past":
        question, arrival = as_question(ticket), arrival_of(ticket, bench)
        # A ticket's last date counts, since an older one may have been solved after this one came.
        hidden = bench.own_tickets(question) | {
            doc_id
            for doc_id, entry in bench.catalogue.items()
            if entry.kind == "ticket" and not (entry.updated_at and entry.updated_at < arrival)
        }
        earlier = [
            x.ticket in bench.catalogue and x.ticket not in hidden
            if x.ticket
            else x.taught_at < arrival
            for x in bench.lessons.lessons
        ]
        lessons = bench.lessons.among(np.array(earlier, bool))
        as_then = [
            replace(x, confirmed_at=None) if x.confirmed_at and x.confirmed_at >= arrival else x
            for x in lessons.lessons
        ]
        return cls(
            bench.knowledge.without([bench.catalogue[doc_id].number for doc_id in hidden]),
            held_out_lessons(
                replace(lessons, lessons=as_then), bench.query(question).in_context, ()
            ),
            arrival,
            replies,
            bench.catalogue,
        )

    def similar_replies(self, question: Question, queries: Sequence[Query]) -> list[SavedReply]:
        def since(reply: SavedReply) -> str:
            macro = self.catalogue.get(reply.hit.doc_id)
            return reply.credit.approved_at or (macro and macro.updated_at) or ""

        found = self.replies.similar(self.knowledge, question, queries)
        return [reply for reply in found if since(reply) < self.arrival]


def arrival_of(ticket: SolvedTicket, bench: Bench) -> str:
    return str(bench.passages(ticket.id)[0].metadata.get("created_at") or "")
