"""The quoted answer: from what the ranking found, to the text and its sources."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, zip_longest

from caselore.answer.briefing import first_name
from caselore.answer.phrases import holding_reply, phrases_for
from caselore.answer.question import Question
from caselore.answer.quoting import layout
from caselore.answer.quoting.excerpt import Excerpt, Reading, excerpt
from caselore.answer.quoting.passages import NOT_STORED, passages_in
from caselore.answer.ranking.confidence import from_chance, is_sure
from caselore.answer.ranking.evidence import Evidence
from caselore.answer.ranking.rank import Candidate, shares
from caselore.core.records import Answer, Disposition, Hit, Notice, Request, Sentence
from caselore.core.settings import Settings
from caselore.core.text.email import without_courtesies
from caselore.core.text.english import may_be_only_thanks, says_advice_failed
from caselore.core.text.language import language_of
from caselore.core.text.ticket import kind_of, plain_ticket, point_of, question_in
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.spelling import vocabulary_of

_ALTERNATIVES, _NEAREST = 4, 3
_WORTH_LISTING = 0.1  # an article's chance of being the right one
_SURE_DRAFT = 0.65  # the chance of the article and its part both being right; set by blind grades
_NO_REQUEST: dict[str, tuple[Disposition, str]] = {
    "thanks": ("no_reply", "This only says thanks, and needs no answer."),
    "automatic": ("no_reply", "This is an automatic message, and needs no reply."),
    "attachment_only": ("clarify", "The ticket only points to an attachment. Ask what it shows."),
}
_UNSURE = "No article clearly answers this."
_TRIED = "The customer has tried what the nearest article says."
_MARK_PUBLIC = (
    "Mark a source as public with `caselore ingest PATH --audience public`, or an article with "
    "`audience: public` in its front matter."
)
INTERNAL_ONLY = Notice(
    "no_public_source",
    f"Nothing public covers this, so no reply can be drafted. Internal sources do. {_MARK_PUBLIC}",
)
_OTHER_LANGUAGE = Notice(
    "other_language", "The article is in another language than the ticket. Translate the reply."
)


@dataclass(frozen=True)
class _Part:
    """One request, with what is quoted for it."""

    evidence: Evidence
    source: Hit | None = None  # if it is answered
    excerpt: Excerpt = field(default_factory=Excerpt)  # without passages, only the link is given
    is_sure: bool = False
    withheld: str = ""  # why there is a best guess, and still no answer


def quoted_answer(
    knowledge: Knowledge, question: Question, found: Sequence[Evidence], settings: Settings
) -> Answer:
    """An answer in the sources' own words, or the reason why there is none."""
    answer = Answer(id=uuid.uuid4().hex, answered=False, answer="", snapshot=knowledge.snapshot.id)
    name = first_name(question.customer_name)

    def declined(disposition: Disposition, message: str, code: str = "") -> Answer:
        holding = holding_reply(disposition, question_in(question.text), settings.answer, name)
        return replace(
            answer,
            answer=message,
            notice=Notice(code or disposition, message),
            disposition=disposition,
            holding_reply=holding if question.reply else None,
        )

    if question.doc_id is None and (outcome := _NO_REQUEST.get(kind_of(question.text))):
        return declined(*outcome)
    parts = [_part(knowledge, question, evidence, settings) for evidence in found]
    answered = [(part.evidence, part.source) for part in parts if part.source]
    is_foreign = question.reply and any(_differ_in_language(*pair) for pair in answered)
    is_sure = all(part.is_sure for part in parts) and not is_foreign
    tickets = {c.hit.doc_id: c.hit for evidence in found for c in evidence.tickets}
    answer = replace(
        answer,
        sources=_next_best(found)[:_NEAREST],
        similar_tickets=tuple(tickets.values())[: settings.answer.similar_tickets],
        confidence=round(max(evidence.confidence for evidence in found), 4),
        alternatives=_next_best(found),
        requests=tuple(Request(evidence.asked.query.written, False) for evidence in found),
    )
    if not answered or (question.scope.public_only and not is_sure):
        if withheld := max(part.withheld for part in parts) or (_UNSURE if answered else ""):
            return declined("choose", f"{withheld} Choose an article to answer from.")
        return declined("not_covered", *_reason_to_decline(knowledge, question, found))
    paragraphs, sources, requests = _quote(knowledge, parts)
    unanswered = [point_of(request.text) for request in requests if not request.answered]
    if question.reply:
        phrases = partial(phrases_for, settings=settings.answer, name=name)
        text = layout.text_for_customer(paragraphs, sources, phrases, is_partial=bool(unanswered))
    else:
        text = layout.text_for_rep(paragraphs, unanswered)
    cited = {hit.doc_id for hit in sources}
    close = (h for e, _ in answered if not question.doc_id for h in _contenders(e, cited))
    sources += [*close][: max(0, settings.answer.passages - len(sources))]
    sources += () if question.reply else question.memories
    return replace(
        answer,
        answered=True,
        answer=text,
        method="quoted",
        notice=_OTHER_LANGUAGE if is_foreign else None,
        sentences=tuple(chain.from_iterable(paragraphs)),
        sources=tuple({hit.chunk_id: hit for hit in sources}.values()),
        confidence=round(min(evidence.confidence for evidence, _ in answered), 4),
        certainty="sure" if is_sure else "check",
        alternatives=_next_best(found, *cited),
        requests=tuple(requests),
        lesson=next((evidence.lesson for evidence, _ in answered if evidence.lesson), None),
    )


def _part(knowledge: Knowledge, question: Question, found: Evidence, settings: Settings) -> _Part:
    """A rep may be shown a guess. What a customer reads is held to a higher standard."""
    if (lead := found.lead) is None:
        return _Part(found)
    hit, tried = lead if isinstance(lead, Hit) else lead.hit, _already_tried(question)
    is_sent = question.reply or question.scope.public_only
    is_chosen = hit.doc_id == question.doc_id and not question.scope.public_only
    if is_sent and not is_chosen and found.confidence < settings.answer.draft_confidence:
        return _Part(found, withheld=_UNSURE)
    if is_sent and not is_chosen and may_be_only_thanks(plain_ticket(question.text)):
        return _Part(found, withheld="This may only say thanks.")
    if isinstance(lead, Hit):
        quoted = Excerpt(passages_in(hit, hit.text), 1.0)
    elif hit.ticket and hit.ticket.resolution:
        quoted = Excerpt(passages_in(hit, without_courtesies(hit.ticket.resolution)), 1.0)
    else:
        quoted = excerpt(Reading(knowledge, found.asked, lead.number, "" if is_chosen else tried))
    if tried and not is_chosen and not any(passage.steps for passage in quoted.passages):
        return _Part(found, withheld=_TRIED)
    if quoted.objection and is_sent and not is_chosen:
        return _Part(found, withheld=quoted.objection)
    if not (quoted.passages or is_sent):
        quoted = Excerpt(passages_in(hit, hit.text))
    if question.reply and not (quoted.passages or hit.url):
        return _Part(found, withheld=_UNSURE)
    is_clear = bool(quoted.passages) and not (quoted.objection or tried)
    if is_clear and (is_sent or question.with_draft):  # the answer beside a draft says the same
        least = from_chance(_SURE_DRAFT / max(quoted.chance, 0.01))
        is_clear = found.confidence >= least and not found.asked.names_something_unknown
        is_clear = is_clear and (quoted.is_named or is_chosen or found.lesson is not None)
    return _Part(found, hit, quoted, is_clear and is_sure(found.confidence, settings))


def _already_tried(question: Question) -> str:
    """All that was advised before, if the customer says that it did not help."""
    if not says_advice_failed(question_in(question.text)):
        return ""
    sent = [turn.text for turn in (*question.thread, *question.history) if turn.role != "user"]
    quoted = [line for line in plain_ticket(question.text).splitlines() if line.startswith(">")]
    return "\n".join([*sent, *quoted])


def _differ_in_language(evidence: Evidence, source: Hit) -> bool:
    asked = language_of([evidence.asked.query.written])
    return asked is not None and language_of([source.text]) not in (asked, None)


def _next_best(found: Sequence[Evidence], *cited: str) -> tuple[Hit, ...]:
    """The best articles that are not cited, taking each request's in turn."""
    ranked = ([c.hit for c in e.articles if c.hit.doc_id not in cited] for e in found)
    hits: dict[str, Hit] = {}
    for hit in filter(None, chain.from_iterable(zip_longest(*ranked))):
        hits.setdefault(hit.doc_id, hit)
    return tuple(hits.values())[:_ALTERNATIVES]


def _contenders(evidence: Evidence, cited: set[str]) -> list[Hit]:
    if evidence.lesson or not (evidence.articles and isinstance(evidence.lead, Candidate)):
        return []
    ranked = zip(evidence.articles, shares(evidence.articles), strict=True)
    return [c.hit for c, share in ranked if share >= _WORTH_LISTING and c.hit.doc_id not in cited]


def _reason_to_decline(
    knowledge: Knowledge, question: Question, found: Sequence[Evidence]
) -> tuple[str, str]:
    """A notice's message and code. Only a rep may learn that internal knowledge exists."""
    if question.reply and not question.scope.public_only:
        if not knowledge.allowed_documents(Scope(public_only=True)).any():
            return f"No source is public yet. {_MARK_PUBLIC}", INTERNAL_ONLY.code
        if any(evidence.is_internal for evidence in found):
            return INTERNAL_ONLY.message, INTERNAL_ONLY.code
    if not any(evidence.articles or evidence.tickets for evidence in found):
        hint = "Loosen the filter." if question.scope.filter else "Ingest articles that cover it."
        return f"No article or solved ticket matches this question. {hint}", "no_results"
    language = language_of([found[0].asked.query.written])
    hint = "Try the product's own words, or look at the nearest articles."
    if language and vocabulary_of(knowledge.snapshot).language not in (language, None):
        hint = "The ticket is in another language than most articles, so ask again in theirs."
    return f"The knowledge does not seem to cover this. {hint}", "not_covered"


def _quote(
    knowledge: Knowledge, parts: Sequence[_Part]
) -> tuple[list[layout.Paragraph], list[Hit], list[Request]]:
    """The paragraphs of all parts, the sources that they cite, and each request's citations."""
    paragraphs: list[layout.Paragraph] = []
    sources: dict[str, Hit] = {}
    requests, said = [], set[str]()
    for part in parts:
        citations, passages = {}, part.excerpt.passages
        if source := part.source:
            for row in [line.row for p in passages for line in p.lines] or [NOT_STORED]:
                hit = source if row == NOT_STORED else knowledge.hit(row, source.score)
                sources.setdefault(hit.chunk_id, hit)
                citations[row] = list(sources).index(hit.chunk_id) + 1
            link = (Sentence(source.title, tuple(citations.values()), kind="heading"),)
            new = [passage for passage in passages if passage.text not in said]
            paragraphs += layout.quoted_paragraphs(new, citations) if passages else [link]
            said |= {passage.text for passage in new}
        numbers = tuple(dict.fromkeys(citations.values()))
        requests.append(Request(part.evidence.asked.query.written, bool(source), numbers))
    return paragraphs, list(sources.values()), requests
