"""The last stage: a checked reply as an Answer, for the rep or as an e-mail for the customer."""

import re
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from caselore.answer.briefing import Briefing
from caselore.answer.choose import Choice
from caselore.answer.phrases import as_mail, holding_reply, phrases_for
from caselore.answer.quoting.answer import INTERNAL_ONLY
from caselore.answer.ranking.confidence import ON_TOPIC
from caselore.answer.retrieve import Entry, Retrieval
from caselore.answer.sources import Source, title_of
from caselore.answer.verify.parse import Statement, citations_for
from caselore.answer.verify.polarity import content_terms
from caselore.answer.verify.verdict import Verdict
from caselore.core.records import Answer, Disposition, Hit, Notice, Request, Sentence
from caselore.core.settings.answering import AnswerSettings

NOT_COVERED = "The language model found nothing in the knowledge that answers this."

_UNSUPPORTED = " [not supported by the sources]"
_ALTERNATIVES = 4
_NEAREST = 3
_SURE_CONFIDENCE = 0.95
_REASONS = {
    "clarify": "The customer must say more before this can be answered.",
    "escalate": "This needs someone to act, and no article can do that.",
    "choose": "No answer could be found that is sure enough.",
    "not_covered": NOT_COVERED,
    "no_reply": "This message needs no reply.",
}


@dataclass(frozen=True)
class Renderer:
    """Makes the answers to one ticket."""

    briefing: Briefing
    choice: Choice
    shortlist: Sequence[Entry]
    retrieval: Retrieval

    @property
    def settings(self) -> AnswerSettings:
        return self.retrieval.settings.answer

    def render(self, verdict: Verdict | None, *, for_customer: bool) -> Answer:
        """`verdict` is None where nothing had to be written."""
        if verdict and verdict.writing.disposition == "answer":
            answer = self._answer(verdict, for_customer)
            answer = self.retrieval.with_cautions(answer, self.retrieval.found)
            # An outsider has no rep to check a guess.
            is_withheld = self.retrieval.question.scope.public_only and answer.certainty != "sure"
            return self._declined("choose", for_customer) if is_withheld else answer
        unwritten: Disposition = "not_covered" if self.choice.requests else "no_reply"
        answer = self._declined(verdict.writing.disposition if verdict else unwritten, for_customer)
        # With no rep to read it first, a holding reply is always our own.
        is_for_rep = not self.retrieval.question.scope.public_only
        if is_for_rep and answer.holding_reply and verdict and verdict.is_sure:
            body = _laid_out(verdict.writing.statements)
            return replace(answer, holding_reply=self._as_mail(body, ()))
        return answer

    def _declined(self, disposition: Disposition, for_customer: bool) -> Answer:
        notice = Notice(disposition, _REASONS[disposition])
        if for_customer and disposition == "not_covered" and self.choice.is_internal():
            notice = INTERNAL_ONLY
        outline = self._outline(set(), for_customer)
        ticket, name = self.briefing.message, self.briefing.first_name
        return replace(
            outline,
            answer=notice.message,
            notice=notice,
            disposition=disposition,
            sources=outline.alternatives[:_NEAREST],
            confidence=min(outline.confidence, ON_TOPIC / 2),
            holding_reply=holding_reply(disposition, ticket, self.settings, name)
            if for_customer
            else None,
        )

    def _answer(self, verdict: Verdict, for_customer: bool) -> Answer:
        statements, sources = verdict.writing.statements, verdict.writing.sources
        faulty = {fault.place for fault in verdict.faults}
        hits: list[Hit] = []
        sentences = []
        for place, statement in enumerate(statements):
            is_supported = place not in faulty
            passages = _passages_for(statements, place, sources) if is_supported else []
            hits += [hit for hit in passages if hit not in hits]
            numbers = tuple(hits.index(hit) + 1 for hit in passages)
            sentences.append(Sentence(statement.text, numbers, is_supported, statement.kind))
        cited = {hit.doc_id for hit in hits}
        if for_customer:
            text = self._as_mail(_laid_out(statements, left_out=faulty), hits)
            sentences = [sentence for sentence in sentences if sentence.supported]
        else:
            text = _laid_out(_with_marks(statements, sentences))
        outline = self._outline(cited, for_customer)
        requests = tuple(_request(asks, entries, hits) for asks, entries in self.choice.requests)
        if len(requests) == 1:
            requests = (Request(requests[0].text, True, tuple(range(1, len(hits) + 1))),)
        is_sure = verdict.is_sure and all(request.answered for request in requests)
        recalled = () if for_customer else self.retrieval.question.memories
        read = {hit.doc_id: hit for hit in (*(source.hit for source in sources), *recalled)}
        taught = (
            e.lesson for e in self.retrieval.found if e.lesson and e.articles[0].hit.doc_id in cited
        )
        return replace(
            outline,
            answered=True,
            disposition="answer",
            answer=text,
            method="generated",
            notice=verdict.notice,
            sentences=tuple(sentences),
            # All that the model read is listed, so that erasing any of it reaches this answer.
            sources=(*hits, *(hit for hit in read.values() if hit.doc_id not in cited)),
            certainty="sure" if is_sure else "check",
            confidence=max(outline.confidence, _SURE_CONFIDENCE if is_sure else ON_TOPIC),
            requests=requests,
            lesson=next(taught, None),
            approved_reply=next(
                (r.credit for r in self.retrieval.replies if r.hit.doc_id in cited), None
            ),
        )

    def _outline(self, cited: set[str], for_customer: bool) -> Answer:
        ranked = [c.hit for evidence in self.retrieval.found for c in evidence.articles[:2]]
        hits = (*(e.hit for e in self.choice.entries()), *ranked, *(e.hit for e in self.shortlist))
        others: dict[str, Hit] = {}
        for hit in hits:
            is_allowed = hit.audience == "public" or not for_customer
            if hit.kind == "article" and is_allowed and hit.doc_id not in cited:
                others.setdefault(hit.doc_id, hit)
        tickets = [] if for_customer else [e.hit for e in self.shortlist if e.hit.kind == "ticket"]
        return Answer(
            id=uuid.uuid4().hex,
            answered=False,
            answer="",
            similar_tickets=tuple(tickets[: self.settings.similar_tickets]),
            confidence=round(min(evidence.confidence for evidence in self.retrieval.found), 4),
            snapshot=self.retrieval.knowledge.snapshot.id,
            alternatives=tuple(others.values())[:_ALTERNATIVES],
            requests=tuple(Request(asks, False) for asks, _ in self.choice.requests),
        )

    def _as_mail(self, body: str, cited: Sequence[Hit]) -> str:
        # A short body is in the ticket's language, unless the rep has asked for another.
        is_telling = len(body.split()) >= 12 or self.briefing.instruction
        told = body if is_telling else f"{body}\n{self.briefing.message}"
        phrases = phrases_for(told, self.settings, self.briefing.first_name)
        if len({str(hit.metadata.get("version")) for hit in cited}) > 1:
            cited = [replace(hit, title=title_of(hit)) for hit in cited]
        # Our own sign-off suits a remedy, and not every reply is one.
        sign_off = phrases.sign_off if "sign_off" in self.settings.model_fields_set else ""
        return as_mail(body, cited, replace(phrases, sign_off=sign_off))


def _passages_for(
    statements: Sequence[Statement], place: int, sources: Sequence[Source]
) -> list[Hit]:
    """For each source that a statement cites, the passage that holds most of its words."""
    statement = statements[place]
    if statement.is_courtesy and not statement.citations and len(statements) > 1:
        return []
    terms = content_terms(statement.text)

    def nearest(among: Sequence[Source]) -> Hit:
        passages = (hit for source in among for hit in (source.hit, *source.passages))
        return max(passages, key=lambda hit: len(terms & content_terms(hit.text)))

    cited = [sources[n - 1] for n in citations_for(statements, place) if 1 <= n <= len(sources)]
    return [nearest([source]) for source in cited] or [nearest(sources)]


def _request(asks: str, entries: Sequence[Entry], cited: Sequence[Hit]) -> Request:
    own = {entry.hit.doc_id for entry in entries}
    numbers = tuple(n for n, hit in enumerate(cited, 1) if hit.doc_id in own)
    return Request(asks, bool(numbers), numbers)


def _with_marks(statements: Sequence[Statement], sentences: Sequence[Sentence]) -> list[Statement]:
    """The statements with their citations. A run from one source is cited once, at its end."""
    marked = []
    for statement, own, after in zip(statements, sentences, [*sentences[1:], None], strict=True):
        marks = "".join(f"[{number}]" for number in own.citations)
        if not own.supported:
            marks = _UNSUPPORTED
        elif not marks or (after and after.citations == own.citations):
            marks = ""
        else:
            marks = ("\n" if own.kind == "code" else " ") + marks
        marked.append(replace(statement, text=statement.text + marks))
    return marked


def _laid_out(statements: Sequence[Statement], left_out: Collection[int | None] = ()) -> str:
    text, gap = "", ""
    for place, statement in enumerate(statements):
        gap = max(gap, statement.gap, key=lambda space: (space.count("\n"), len(space)))
        if place not in left_out:
            is_code = statement.kind == "code"
            text += gap + (
                re.sub(r"(?m)^(?=.)", "    ", statement.text) if is_code else statement.text
            )
            gap = ""
    return text.strip("\n")
