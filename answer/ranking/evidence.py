"""What each request of a question is answered from: an article, a solved ticket or a memory."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from caselore.answer.question import Asked, Question
from caselore.answer.ranking.advice import Adviser, Taught
from caselore.answer.ranking.confidence import (
    ON_TOPIC,
    confidence_in,
    from_chance,
    is_mostly_unknown,
    is_on_topic,
    is_sure,
)
from caselore.answer.ranking.destructive import without_refusals
from caselore.answer.ranking.rank import Candidate, rank_documents, reranked, shares
from caselore.core.errors import NotFoundError
from caselore.core.records import Hit, LessonCredit
from caselore.core.settings import Settings
from caselore.core.text import english
from caselore.core.text.ticket import parts_of
from caselore.memory.statements import asks_for_memory, may_answer
from caselore.models.similarity import similarity_scale
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.query import Query

# Similarities, on the scale where 1 is a plain question and its answer.
_ARTICLE_HANDICAP = 0.25  # tickets are worded like questions, so they always seem closer
_SIMILAR_TICKET = 0.8
_USEFUL_MEMORY = 0.35
# Chances that an article is right.
_CONTENDER = 0.2
_STANDS_IN = 0.6
_ON_ITS_MERITS, _DESPITE_A_NAME = 0.45, 0.8
_STORY_WORDS = 60  # in a longer ticket, a further question is about the same trouble


@dataclass(frozen=True)
class Evidence:
    """What was found for one request."""

    asked: Asked
    articles: list[Candidate] = field(default_factory=list)  # best first
    tickets: list[Candidate] = field(default_factory=list)  # similar solved ones, best first
    lead: Candidate | Hit | None = None  # what to answer from; a Hit is a memory
    confidence: float = 0.0
    lesson: LessonCredit | None = None
    taught: Taught = field(default_factory=Taught)
    is_internal: bool = False  # it is covered, but by nothing that a customer may read


def gather(
    knowledge: Knowledge, question: Question, query: Query, settings: Settings, lessons: Adviser
) -> list[Evidence]:
    """The evidence for each request, in the ticket's order."""
    scope = replace(question.scope, solutions_only=True)
    requests = list(map(_without_refusals, requests_of(knowledge, query, settings, scope)))
    chosen = _from_document(knowledge, question, requests, settings)
    if chosen and len(requests) == 1:
        return [chosen]
    found = []
    for asked in requests:
        evidence = _article(knowledge, asked, settings, scope, lessons)
        evidence = _with_tickets(knowledge, evidence, settings, scope)
        if question.reply:
            evidence = _for_customer(knowledge, evidence, settings)
        elif question.memories:
            evidence = _with_memories(knowledge, evidence, question, settings)
        found.append(evidence)
    least = settings.answer.min_confidence
    if question.scope.public_only:  # an outsider has no rep to check a guess
        least = max(least, settings.answer.public_min_confidence)
    surest = 1 if chosen else max(evidence.confidence for evidence in found)
    for n, e in enumerate(found):
        # Beside a real answer, a guess at another request only spoils the reply.
        needed = _DESPITE_A_NAME if e.asked.names_something_unknown else _ON_ITS_MERITS
        is_unknown = not e.lesson and is_mostly_unknown(knowledge, e.asked.query)
        is_guess = is_unknown or e.confidence < from_chance(needed)
        if e.confidence < least or (e.confidence < surest and is_guess):
            found[n] = replace(e, lead=None, lesson=None)
    return [chosen if chosen and chosen.asked.query is e.asked.query else e for e in found]


def requests_of(
    knowledge: Knowledge, query: Query, settings: Settings, scope: Scope
) -> list[Asked]:
    """The things that a message asks. Two questions that lead to one article are one request."""
    parts, written = parts_of(query.text), parts_of(query.written)
    if len(parts) < 2 or len(parts) != len(written):
        return [Asked(query)]
    requests: list[Asked] = []
    likeliest: set[int] = set()
    is_long = len(query.text.split()) > _STORY_WORDS
    for part, original in zip(parts, written, strict=True):
        asked = Asked(query.narrowed(part.text, original.text))
        found = rank_documents(knowledge, asked, settings, articles_in(scope))
        ranked = zip(found, shares(found) if found else (), strict=True)
        own = {c.number for c, share in ranked if c is found[0] or share >= _CONTENDER / 2}
        if requests and (own & likeliest or is_long) and not part.announced:
            before = requests.pop().query
            asked = Asked(
                query.narrowed(f"{before.text} {part.text}", f"{before.written} {original.text}")
            )
        else:
            likeliest = own
        requests.append(asked)
    return requests if len(requests) > 1 else [Asked(query)]


def _without_refusals(asked: Asked) -> Asked:
    query, wanted = asked.query, without_refusals(asked.query.text)
    if wanted == query.text or not english.substance(wanted):
        return asked
    return Asked(query.narrowed(wanted, query.written))


def articles_in(scope: Scope) -> Scope:
    return replace(scope, filter=(*scope.filter, ("kind", ("article",))))


def request_for(
    knowledge: Knowledge, requests: Sequence[Asked], number: int, settings: Settings, scope: Scope
) -> Asked:
    """The request that a document serves best."""

    def share(asked: Asked) -> float:
        found = rank_documents(knowledge, asked, settings, scope, [number])
        return sum(
            s for c, s in zip(found, shares(found).tolist(), strict=True) if c.number == number
        )

    return max(requests, key=share) if len(requests) > 1 else requests[0]


def _article(
    knowledge: Knowledge, asked: Asked, settings: Settings, scope: Scope, lessons: Adviser
) -> Evidence:
    scope = articles_in(scope)
    advice = lessons.advise(asked, knowledge.allowed_documents(scope))
    found = rank_documents(knowledge, asked, settings, scope, advice.documents)
    if not found:
        return Evidence(asked)
    if is_on_topic(knowledge, asked, found) and advice.settled is None:
        found = reranked(knowledge, asked, found, settings)
    taught, said = advice.apply(found)
    is_displaced = taught[0].number != found[0].number
    if is_displaced and is_sure(confidence_in(knowledge, asked, found), settings):
        advice = advice.sparing(asked, found)
        taught, said = advice.apply(found)
    if said.is_uncovered:
        return Evidence(asked, taught, taught=said)
    was_first = taught[0].number == found[0].number
    unaided = confidence_in(knowledge, asked, found if was_first else taught)
    confidence = advice.confidence(taught[0], unaided, was_first=was_first)
    asked = replace(asked, section=said.section) if said.section else asked
    return Evidence(asked, taught, [], taught[0], confidence, said.lesson, said)


def _with_tickets(
    knowledge: Knowledge, evidence: Evidence, settings: Settings, scope: Scope
) -> Evidence:
    """An article is kept up to date, so a ticket leads only where no article comes close."""
    scope = replace(scope, filter=(*scope.filter, ("kind", ("ticket",))))
    if not knowledge.allowed_documents(scope).any():
        return evidence
    found = rank_documents(knowledge, evidence.asked, settings, scope)
    confidence = confidence_in(knowledge, evidence.asked, found)
    covers = bool(found) and confidence >= settings.answer.min_confidence
    similar = [c for c in found if c.features["cosine"] >= _SIMILAR_TICKET]
    if covers and not similar:
        similar = found[:1]
    evidence = replace(evidence, tickets=similar)
    if not covers or evidence.taught != Taught():
        return evidence
    ticket, articles = similar[0], evidence.articles
    nearest = max((article.features["cosine"] for article in articles[:3]), default=0)
    is_covered = evidence.confidence >= settings.answer.min_confidence
    ahead = ticket.features["cosine"] - nearest
    lacks_code = is_covered and articles[0].features["code"] > ticket.features["code"]
    if is_covered and (ahead <= 0 or confidence <= evidence.confidence or lacks_code):
        return evidence
    # The same question was once solved by sending an article, so that article covers it.
    if sent := [article for article in articles if _links_to(ticket.hit, article.hit)]:
        others = [article for article in articles if article is not sent[0]]
        own = evidence.confidence if sent[0] is articles[0] else 0
        return replace(
            evidence, articles=[sent[0], *others], lead=sent[0], confidence=max(own, confidence)
        )
    if is_covered and ahead <= _ARTICLE_HANDICAP:
        return evidence
    return replace(evidence, lead=ticket, confidence=confidence)


def _links_to(ticket: Hit, article: Hit) -> bool:
    resolution = (ticket.ticket and ticket.ticket.resolution) or ""
    sent = f"{resolution} {' '.join(link.url for link in ticket.links)}"
    url = (article.url or "").removesuffix(".html").removesuffix(".txt")
    return bool(url and re.search(rf"{re.escape(url)}(?![\w-])", sent))


def _for_customer(knowledge: Knowledge, evidence: Evidence, settings: Settings) -> Evidence:
    """The same article if it is public; another only if that one answers the same request."""
    asked, lead = evidence.asked, evidence.lead
    public = [article for article in evidence.articles if article.hit.audience == "public"]
    if evidence.taught.is_uncovered or any(article is lead for article in public):
        return replace(evidence, articles=public, tickets=[])
    is_covered = lead is not None and evidence.confidence >= settings.answer.min_confidence
    confidence = confidence_in(knowledge, asked, public)
    doubts = Taught(doubted=evidence.taught.doubted, doubted_at=evidence.taught.doubted_at)
    if public and not (evidence.lesson and confidence < from_chance(_STANDS_IN)):
        # Among the public ones alone, any article can seem a clear winner.
        share = shares(evidence.articles)[evidence.articles.index(public[0])]
        is_strong = confidence >= from_chance(_STANDS_IN) and share >= _CONTENDER / 4
        if is_strong or not is_covered or (lead is evidence.articles[0] and share >= _CONTENDER):
            confidence = min(confidence, evidence.confidence, from_chance(_STANDS_IN - 0.1))
            return Evidence(asked, public, [], public[0], confidence, taught=doubts)
    return Evidence(asked, public, confidence=min(confidence, ON_TOPIC / 2), is_internal=is_covered)


def _with_memories(
    knowledge: Knowledge, evidence: Evidence, question: Question, settings: Settings
) -> Evidence:
    """Memories were recalled as relevant already. One leads when the knowledge has no better."""
    least, lead, text = settings.answer.min_confidence, evidence.lead, evidence.asked.query.written
    covered = isinstance(lead, Candidate) and evidence.confidence >= least
    usable = [hit for hit in question.memories if may_answer(text, hit, covered=covered)]
    if not usable:
        return evidence
    if not asks_for_memory(text):
        encoder = knowledge.snapshot.encoder
        cosines = (
            encoder.embed_documents([hit.text for hit in usable]) @ evidence.asked.point.vector
        )
        rival = (
            lead.features["point_cosine"]
            if covered and isinstance(lead, Candidate)
            else _USEFUL_MEMORY
        )
        if similarity_scale(encoder)(float(cosines.max())) <= rival:
            return evidence
        usable = [usable[int(np.argmax(cosines))]]
    return replace(evidence, lead=usable[0], confidence=max(least, ON_TOPIC), lesson=None)


def _from_document(
    knowledge: Knowledge, question: Question, requests: list[Asked], settings: Settings
) -> Evidence | None:
    """The evidence for the request that the chosen document fits best, if one was chosen."""
    scope, doc_id = question.scope, question.doc_id
    if doc_id is None:
        return None
    chosen = knowledge.allowed_documents(
        replace(scope, filter=(*scope.filter, ("doc_id", (doc_id,))))
    )
    if not chosen.any():
        hint = "Loosen the filter, or search" if scope.filter else "Search"
        raise NotFoundError(f"There is no such document. {hint} again for its current id.")
    number = int(np.argmax(chosen))
    asked = request_for(knowledge, requests, number, settings, articles_in(scope))
    ranked = rank_documents(knowledge, asked, settings, articles_in(scope), [number])
    lead = next(candidate for candidate in ranked if candidate.number == number)
    others = [
        c for c in ranked if c is not lead and (c.hit.audience == "public" or not question.reply)
    ]
    if question.reply and lead.hit.audience != "public":
        return Evidence(asked, others, is_internal=True)
    confidence = max(confidence_in(knowledge, asked, [lead, *others]), ON_TOPIC)
    return Evidence(asked, [lead, *others], lead=lead, confidence=confidence)
