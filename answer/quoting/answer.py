"""The quoted answer: from what the ranking found, to the text and its sources."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from caselore.answer.question import Question
from caselore.answer.quoting.excerpt import excerpt
from caselore.answer.quoting.layout import (
    Paragraph,
    quoted_paragraphs,
    text_for_customer,
    text_for_rep,
)
from caselore.answer.quoting.passages import Passage, passages_in
from caselore.answer.ranking.confidence import is_sure
from caselore.answer.ranking.evidence import Evidence
from caselore.answer.ranking.rank import Candidate, shares
from caselore.core.records import Answer, Hit, Notice, Request, Sentence
from caselore.core.settings import Settings
from caselore.core.text.email import without_courtesies
from caselore.core.text.ticket import point_of
from caselore.retrieval.knowledge import Knowledge, Scope

_ALTERNATIVES = 4
_NEAREST = 3
_WORTH_LISTING = 0.1  # an article's chance of being the right one
_MARK_PUBLIC = (
    "Mark a source as public with `caselore ingest PATH --audience public`, or an article with "
    "`audience: public` in its front matter."
)


def quoted_answer(
    knowledge: Knowledge, question: Question, found: Sequence[Evidence], settings: Settings
) -> Answer:
    answer = _outline(knowledge, found, settings)
    if not answer.answered:
        notice = _reason_to_decline(knowledge, question, found)
        return replace(answer, answer=notice.message, notice=notice)
    draft = _quote(knowledge, question, found, settings)
    unanswered = [point_of(request.text) for request in draft.requests if not request.answered]
    if question.reply:
        text = text_for_customer(draft.paragraphs, draft.sources, settings.answer, unanswered)
    else:
        text = text_for_rep(draft.paragraphs, unanswered)
    sentences = tuple(sentence for paragraph in draft.paragraphs for sentence in paragraph)
    cited = {draft.sources[n - 1].doc_id for sentence in sentences for n in sentence.citations}
    return replace(
        answer,
        answer=text,
        method="quoted",
        sentences=sentences,
        sources=tuple(draft.sources),
        alternatives=_next_best(found, cited),
        requests=tuple(draft.requests),
    )


def _outline(knowledge: Knowledge, found: Sequence[Evidence], settings: Settings) -> Answer:
    """The answer without its text. It is as sure as the least sure of its parts."""
    answered = [evidence for evidence in found if evidence.lead]
    confidence = (
        min(e.confidence for e in answered) if answered else max(e.confidence for e in found)
    )
    sure = len(answered) == len(found) and is_sure(confidence, settings)
    tickets = {c.hit.doc_id: c.hit for evidence in found for c in evidence.tickets}
    nearest = _next_best(found, set())
    return Answer(
        id=uuid.uuid4().hex,
        answered=bool(answered),
        disposition="answer" if answered else "not_covered",
        answer="",
        sources=nearest[:_NEAREST],
        similar_tickets=tuple(tickets.values())[: settings.answer.similar_tickets],
        confidence=round(confidence, 4),
        snapshot=knowledge.snapshot.id,
        certainty="sure" if sure else "check" if answered else None,
        alternatives=nearest,
        requests=tuple(Request(evidence.asked.query.written, False) for evidence in found),
        lesson=next((evidence.lesson for evidence in answered if evidence.lesson), None),
    )


def _next_best(found: Sequence[Evidence], cited: set[str]) -> tuple[Hit, ...]:
    """The best articles that are not cited, taking each request's in turn."""
    ranked = (
        (place, candidate.hit)
        for evidence in found
        for place, candidate in enumerate(c for c in evidence.articles if c.hit.doc_id not in cited)
    )
    hits: dict[str, Hit] = {}
    for _, hit in sorted(ranked, key=lambda pair: pair[0]):
        hits.setdefault(hit.doc_id, hit)
    return tuple(hits.values())[:_ALTERNATIVES]


def _reason_to_decline(
    knowledge: Knowledge, question: Question, found: Sequence[Evidence]
) -> Notice:
    # Only a rep may learn that internal knowledge exists.
    if question.reply and not question.scope.public_only:
        if not knowledge.allowed_documents(Scope(public_only=True)).any():
            return Notice("no_public_source", f"No source is public yet. {_MARK_PUBLIC}")
        if any(evidence.is_internal for evidence in found):
            reason = "Nothing public covers this, so no reply can be drafted. Internal sources do."
            return Notice("no_public_source", f"{reason} {_MARK_PUBLIC}")
    if not any(evidence.articles or evidence.tickets for evidence in found):
        hint = "Loosen the filter." if question.scope.filter else "Ingest articles that cover it."
        return Notice("no_results", f"No article or solved ticket matches this question. {hint}")
    return Notice(
        "not_covered",
        "The knowledge does not seem to cover this: even the nearest passages are a weak match. "
        "Try the product's own words, or look at the nearest articles.",
    )


@dataclass
class _Draft:
    sources: list[Hit] = field(default_factory=list)
    paragraphs: list[Paragraph] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)

    def cite(self, hit: Hit) -> int:
        """The number of a source, which is added if it is new."""
        known = [source.chunk_id for source in self.sources]
        if hit.chunk_id not in known:
            self.sources.append(hit)
        return [*known, hit.chunk_id].index(hit.chunk_id) + 1


def _quote(
    knowledge: Knowledge,
    question: Question,
    found: Sequence[Evidence],
    settings: Settings,
) -> _Draft:
    """The quoted answer, and its sources: what it quotes, then close articles, then memories."""
    draft, said = _Draft(), set()
    for evidence in found:
        lead, citations = evidence.lead, {}
        passages = [] if lead is None else _passages(knowledge, evidence, lead)
        for piece in (piece for passage in passages for piece in passage.pieces):
            if isinstance(lead, Candidate) and piece.row >= 0:
                hit = knowledge.hit(piece.row, lead.hit.score)
            else:
                hit = passages[0].hit
            citations[piece.row] = draft.cite(hit)
        new = [passage for passage in passages if (passage.hit.doc_id, passage.text) not in said]
        said |= {(passage.hit.doc_id, passage.text) for passage in new}
        if new and len(found) > 1 and new[0].hit.kind == "article":
            title = Sentence(new[0].hit.title, (citations[new[0].pieces[0].row],), kind="heading")
            if title.text:
                draft.paragraphs.append((title,))
        draft.paragraphs += quoted_paragraphs(new, citations)
        numbers = tuple(dict.fromkeys(citations.values()))
        draft.requests.append(Request(evidence.asked.query.written, lead is not None, numbers))
    for evidence in (e for e in found if isinstance(e.lead, Candidate) and e.articles):
        chances = shares(evidence.articles).tolist()
        is_settled = question.doc_id is not None or evidence.lesson is not None
        for candidate, chance in zip(evidence.articles, chances, strict=True):
            if is_settled or any(hit.doc_id == candidate.hit.doc_id for hit in draft.sources):
                continue
            if chance >= _WORTH_LISTING and len(draft.sources) < settings.answer.passages:
                draft.cite(candidate.hit)
    for memory in question.memories:
        draft.cite(memory)
    return draft


def _passages(knowledge: Knowledge, evidence: Evidence, lead: Candidate | Hit) -> list[Passage]:
    if isinstance(lead, Hit):
        return passages_in(lead, lead.text)
    if lead.hit.ticket and lead.hit.ticket.resolution:
        return passages_in(lead.hit, without_courtesies(lead.hit.ticket.resolution))
    return excerpt(knowledge, evidence.asked, lead.number)
