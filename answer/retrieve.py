"""Gathering the passages that an answer may draw on."""

from dataclasses import dataclass, replace

from caselore.answer.coverage import confidence_in
from caselore.answer.question import Question
from caselore.answer.relevance import Relevance
from caselore.core.records import Hit
from caselore.core.settings import Settings
from caselore.retrieval.follow_ups import is_fragment
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.query import Query
from caselore.retrieval.search import Match, search

NOT_STORED = -1  # the row of a memory
_CANDIDATES = 10
_PER_DOCUMENT = 4
_ARTICLE_HANDICAP = 0.25  # tickets are worded like questions, so they always seem closer
_MEMORY_LEAST = 0.35
_SIMILAR_LEAST = 0.8


@dataclass(frozen=True)
class Evidence:
    matches: list[Match]  # the one to answer from comes first
    confidence: float
    nearest_articles: list[Hit]
    similar_tickets: tuple[Hit, ...]
    relevance: Relevance
    query: Query


def gather(knowledge: Knowledge, question: Question, query: Query, settings: Settings) -> Evidence:
    scope = replace(question.scope, solutions_only=True)
    scope = replace(scope, public_only=scope.public_only or question.reply)
    relevance = Relevance(
        query.in_context if is_fragment(query.text) else query, knowledge.snapshot
    )

    def find(within: Scope, kind: str) -> tuple[list[Match], float]:
        within = replace(within, filter=(*within.filter, ("kind", (kind,))))
        if not knowledge.allowed_documents(within).any():
            return [], 0.0
        per_document = _PER_DOCUMENT if kind == "article" else 1
        found = search(
            knowledge,
            query,
            settings.search,
            k=_CANDIDATES,
            scope=within,
            per_document=per_document,
        )
        return found, confidence_in(knowledge, query, found)

    articles, article_confidence = find(scope, "article")
    tickets, ticket_confidence = find(scope, "ticket")
    closeness = relevance.meaning_of_rows([match.row for match in tickets])
    near = [m for m, meaning in zip(tickets, closeness, strict=True) if meaning >= _SIMILAR_LEAST]
    least = settings.answer.min_confidence
    if ticket_confidence >= least and not (
        article_confidence >= least and _article_serves(articles, tickets[0], relevance)
    ):
        near = near or tickets[:1]
        matches, confidence = [*near[:2], *articles], ticket_confidence
    else:
        matches, confidence = [*articles, *near[:1]], article_confidence
    if question.memories and not scope.public_only:
        matches, confidence = _with_memories(matches, confidence, question, relevance, least)
    solved = [match.hit for match in near if match.hit.ticket]
    return Evidence(
        matches,
        max(confidence, ticket_confidence),
        [m.hit for n, m in enumerate(articles) if _is_first_of_its_document(n, articles)],
        tuple(solved[: settings.answer.similar_tickets]),
        relevance,
        query,
    )


def _is_first_of_its_document(place: int, matches: list[Match]) -> bool:
    return all(match.hit.doc_id != matches[place].hit.doc_id for match in matches[:place])


def _article_serves(articles: list[Match], ticket: Match, relevance: Relevance) -> bool:
    """Whether an article covers what the ticket does. Then it wins, as the one kept up to date."""
    best = max(relevance.of_passage(match.row, match.hit) for match in articles[:3])
    url, resolution = articles[0].hit.url, ticket.hit.ticket and ticket.hit.ticket.resolution
    if url and resolution and url.removesuffix(".html") in resolution:
        return True
    return best >= relevance.of_passage(ticket.row, ticket.hit) - _ARTICLE_HANDICAP


def _with_memories(
    matches: list[Match], confidence: float, question: Question, relevance: Relevance, least: float
) -> tuple[list[Match], float]:
    """Memories were recalled as relevant already. One leads when the knowledge has no better."""
    memories = [Match(hit, NOT_STORED) for hit in question.memories]
    meanings = relevance.meaning_of_texts([match.hit.text for match in memories])
    best = max(range(len(memories)), key=meanings.__getitem__)
    rival = relevance.meaning_of_rows([matches[0].row])[0] if confidence >= least else _MEMORY_LEAST
    if meanings[best] <= rival:
        return [*matches, *memories], confidence
    rest = matches if confidence >= least else []
    return [memories.pop(best), *rest, *memories], max(confidence, least)
