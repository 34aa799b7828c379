"""The quoted answer: from what the ranking found, to the text and its sources."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from caselore.answer.briefing import first_name
from caselore.answer.phrases import holding_reply, phrases_for
from caselore.answer.question import Question
from caselore.answer.quoting.excerpt import Excerpt, excerpt
from caselore.answer.quoting.layout import (
    Paragraph,
    quoted_paragraphs,
    text_for_customer,
    text_for_rep,
)
from caselore.answer.quoting.passages import passages_in
from caselore.answer.ranking.confidence import is_sure
from caselore.answer.ranking.evidence import Evidence
from caselore.answer.ranking.rank import Candidate, shares
from caselore.answer.ranking.weights import weights
from caselore.core.records import Answer, Disposition, Hit, Notice, Request, Sentence
from caselore.core.settings import Settings
from caselore.core.text.email import without_courtesies
from caselore.core.text.language import language_of
from caselore.core.text.ticket import kind_of, point_of, question_in
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.spelling import vocabulary_of

_ALTERNATIVES = 4
_NEAREST = 3
_WORTH_LISTING = 0.1  # an article's chance of being the right one
_MARK_PUBLIC = (
    "Mark a source as public with `caselore ingest PATH --audience public`, or an article with "
    "`audience: public` in its front matter."
)
_THANKS = Notice("no_reply", "This only says thanks, and needs no answer.")
_AUTOMATIC = Notice("no_reply", "This is an automatic message, and needs no reply.")
_ATTACHMENT = Notice("clarify", "The ticket only points to an attachment. Ask what it shows.")
_NO_REQUEST: dict[str, tuple[Disposition, Notice]] = {
    "thanks": ("no_reply", _THANKS),
    "automatic": ("no_reply", _AUTOMATIC),
    "attachment_only": ("clarify", _ATTACHMENT),
}
_UNSURE = Notice("choose", "No article clearly answers this. Choose one of the nearest.")
_DESTRUCTIVE = Notice(
    "choose",
    "The nearest steps delete, cancel or refund something, and the customer did not ask for that. "
    "Choose an article yourself.",
)
_OTHER_LANGUAGE = Notice(
    "other_language", "The article is in another language than the ticket. Translate the reply."
)


@dataclass(frozen=True)
class _Part:
    """One request, with what is quoted for it."""

    evidence: Evidence
    excerpt: Excerpt = field(default_factory=Excerpt)  # without passages, the link alone is given
    is_answered: bool = False
    is_sure: bool = False
    withheld: Notice | None = None  # why there is a best guess, and still no answer


def quoted_answer(
    knowledge: Knowledge, question: Question, found: Sequence[Evidence], settings: Settings
) -> Answer:
    """An answer in the sources' own words, or the reason why there is none."""
    blank = Answer(id=uuid.uuid4().hex, answered=False, answer="", snapshot=knowledge.snapshot.id)
    if question.doc_id is None and (outcome := _NO_REQUEST.get(kind_of(question.text))):
        return _declined(blank, *outcome, question, settings)
    parts = [_part(knowledge, question, evidence, settings) for evidence in found]
    is_sure = all(part.is_sure for part in parts)
    answered = [part.evidence for part in parts if part.is_answered]
    tickets = {c.hit.doc_id: c.hit for evidence in found for c in evidence.tickets}
    nearest = _next_best(found, set())
    answer = replace(
        blank,
        sources=nearest[:_NEAREST],
        similar_tickets=tuple(tickets.values())[: settings.answer.similar_tickets],
        confidence=round(max(evidence.confidence for evidence in found), 4),
        alternatives=nearest,
        requests=tuple(Request(evidence.asked.query.written, False) for evidence in found),
    )
    if not answered or (question.scope.public_only and not is_sure):
        withheld = next((part.withheld for part in parts if part.withheld), None)
        if withheld or answered:
            return _declined(answer, "choose", withheld or _UNSURE, question, settings)
        notice = _reason_to_decline(knowledge, question, found)
        return _declined(answer, "not_covered", notice, question, settings)
    draft = _quote(knowledge, question, parts, settings)
    sentences = tuple(sentence for paragraph in draft.paragraphs for sentence in paragraph)
    cited = [draft.sources[n - 1] for sentence in sentences for n in sentence.citations]
    is_foreign = question.reply and _differ_in_language(answered[0], cited[0])
    return replace(
        answer,
        answered=True,
        answer=draft.text(question, settings),
        method="quoted",
        notice=_OTHER_LANGUAGE if is_foreign else None,
        sentences=sentences,
        sources=tuple(draft.sources),
        confidence=round(min(evidence.confidence for evidence in answered), 4),
        certainty="sure" if is_sure and not is_foreign else "check",
        alternatives=_next_best(found, {hit.doc_id for hit in cited}),
        requests=tuple(draft.requests),
        lesson=next((evidence.lesson for evidence in answered if evidence.lesson), None),
    )


def _declined(
    answer: Answer, disposition: Disposition, notice: Notice, question: Question, settings: Settings
) -> Answer:
    name, ticket = first_name(question.customer_name), question_in(question.text)
    holding = holding_reply(disposition, ticket, settings.answer, name) if question.reply else None
    return replace(
        answer, answer=notice.message, notice=notice, disposition=disposition, holding_reply=holding
    )


def _part(
    knowledge: Knowledge, question: Question, evidence: Evidence, settings: Settings
) -> _Part:
    """A rep may be shown a guess. What a customer reads is held to a higher standard."""
    lead = evidence.lead
    if lead is None:
        return _Part(evidence)
    hit = lead if isinstance(lead, Hit) else lead.hit
    is_sent = question.reply or question.scope.public_only
    is_chosen = hit.doc_id == question.doc_id and not question.scope.public_only
    if is_sent and not is_chosen and evidence.confidence < settings.answer.draft_confidence:
        return _Part(evidence, withheld=_UNSURE)
    if isinstance(lead, Hit):
        quoted = Excerpt(passages_in(hit, hit.text), 1.0)
    elif hit.ticket and hit.ticket.resolution:
        quoted = Excerpt(passages_in(hit, without_courtesies(hit.ticket.resolution)), 1.0)
    else:
        quoted = excerpt(knowledge, evidence.asked, lead.number)
    if quoted.is_destructive and is_sent and not is_chosen:
        return _Part(evidence, withheld=_DESTRUCTIVE)
    limits = weights()["thresholds"]
    if question.reply and hit.url and quoted.chance < limits["quote"]:
        quoted = Excerpt()
    elif not quoted.passages:
        if is_sent:
            return _Part(evidence, withheld=_UNSURE)
        quoted = Excerpt(passages_in(hit, hit.text))
    is_clear = quoted.chance >= limits["sure_part"] and not quoted.is_destructive
    return _Part(evidence, quoted, True, is_clear and is_sure(evidence.confidence, settings))


def _differ_in_language(evidence: Evidence, source: Hit) -> bool:
    asked = language_of([evidence.asked.query.written])
    return asked is not None and language_of([source.text]) not in (asked, None)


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
    language = language_of([found[0].asked.query.written])
    if language and vocabulary_of(knowledge.snapshot).language not in (language, None):
        return Notice(
            "not_covered",
            "Nothing matches, but the ticket is in another language than most articles. "
            "Ask again in theirs.",
        )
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

    def text(self, question: Question, settings: Settings) -> str:
        unanswered = [point_of(request.text) for request in self.requests if not request.answered]
        if question.reply:
            name = first_name(question.customer_name)
            phrases = partial(phrases_for, settings=settings.answer, name=name)
            return text_for_customer(
                self.paragraphs, self.sources, phrases, is_partial=bool(unanswered)
            )
        return text_for_rep(self.paragraphs, unanswered)


def _quote(
    knowledge: Knowledge, question: Question, parts: Sequence[_Part], settings: Settings
) -> _Draft:
    """The quoted answer, and its sources: what it quotes, then close articles, then memories."""
    draft, said = _Draft(), set()
    for part in parts:
        lead, passages, citations = part.evidence.lead, part.excerpt.passages, {}
        for row in (line.row for passage in passages for line in passage.lines):
            is_stored = isinstance(lead, Candidate) and row >= 0
            citations[row] = draft.cite(
                knowledge.hit(row, lead.hit.score)
                if isinstance(lead, Candidate) and is_stored
                else passages[0].hit
            )
        if part.is_answered and not passages and isinstance(lead, Candidate):
            citations[lead.row] = draft.cite(lead.hit)
            draft.paragraphs.append(
                (Sentence(lead.hit.title, (citations[lead.row],), kind="heading"),)
            )
        new = [passage for passage in passages if (passage.hit.doc_id, passage.text) not in said]
        said |= {(passage.hit.doc_id, passage.text) for passage in new}
        draft.paragraphs += quoted_paragraphs(new, citations)
        numbers = tuple(dict.fromkeys(citations.values()))
        draft.requests.append(Request(part.evidence.asked.query.written, part.is_answered, numbers))
    for evidence in (part.evidence for part in parts if part.is_answered):
        if not (isinstance(evidence.lead, Candidate) and evidence.articles):
            continue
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
