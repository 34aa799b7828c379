"""Checking past tickets and logged questions against today's articles, one at a time.

The ranking alone cannot tell a missing article from one that it failed to find. So a gap needs
evidence: a rep's word, a ticket's resolution, or a language model that has read the articles.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from caselore.answer.ask import answer_question
from caselore.answer.question import Question, overlap, term_weights
from caselore.answer.ranking.confidence import from_chance, is_sure
from caselore.answer.ranking.evidence import Evidence, gather
from caselore.answer.render import NOT_COVERED
from caselore.answer.verify.facts import claimed_action
from caselore.core.records import Answer, Turn, Wrong
from caselore.core.settings import Settings
from caselore.core.text import split_sentences
from caselore.core.text.email import without_courtesies
from caselore.core.text.english import subject_words
from caselore.core.vectors import Floats
from caselore.eval.bench import ARTICLES
from caselore.learning.matching import NO_LESSONS, Lessons
from caselore.learning.reply_text import BARE_NAME
from caselore.learning.tickets import PastTicket
from caselore.models.meter import Meter
from caselore.retrieval.analyser import analyse
from caselore.retrieval.catalogue import Catalogue, is_article
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Query, Redact
from caselore.retrieval.rerank import headed_text
from caselore.retrieval.search import rank, with_choices
from caselore.state.query_log import LogEntry
from caselore.state.references import digest

Origin = Literal["declined", "voted_down", "guessed", "ticket"]
GapKind = Literal["no_article", "not_found", "unhelpful", "undecided"]
_Verdict = tuple[GapKind | None, str | None]  # and the article that answers

LIKELY = from_chance(0.5)  # the confidence from which the first article is probably right
DOUBTFUL = from_chance(0.25)  # an answer with less counts as a guess, even without a vote

_OFF_TOPIC = 0.1
_LINK = re.compile(r"https?://\S+")
_MASK = re.compile(r"\[[A-Z_]+\]")
_I_HAVE = re.compile(r"\bI(?:['’]ve| have) (?!no|an? |to )")
_LEAST_TO_WRITE_FROM = 6  # words of substance
# An article on a nearby subject resembles the question, but does not say what the rep said.
_NEUTRAL_OVERLAP = 0.45  # of a resolution's terms; more speaks for the article, less against
_SAME_REMEDY = 0.6  # with this much of them, the article says what the rep said
_LOG_ODDS_PER_OVERLAP = 12
_LOG_ODDS_OF_A_DEAD_LINK = -2.5

# What the model made of a question, by a digest, so that opening the page again costs nothing.
_verdicts: dict[str, _Verdict] = {}


@dataclass(frozen=True, kw_only=True)
class Need:
    """Something that a customer asked, and how today's articles serve it."""

    id: str
    origin: Origin
    title: str
    text: str
    question: str  # as a lesson would store it: a follow-up comes after the question before it
    date: str
    terms: list[str]
    vector: Floats
    gap: GapKind | None = None  # None: it is served
    article: str | None = None  # the one that covers it, if that is known
    nearest: str | None = None  # the one that is first today
    rejected: str | None = None  # the one that was cited in the answer that was voted down
    is_answered: bool = True  # today
    is_checked: bool = False  # by a rep or by a model
    resolution: str = ""
    dead_links: frozenset[str] = frozenset()

    @property
    def subjects(self) -> list[str]:
        """The terms of what was asked and answered, less courtesies, masks and empty words."""
        said = (BARE_NAME.sub("", without_courtesies(t)) for t in (self.question, self.resolution))
        return analyse(" ".join(subject_words(_MASK.sub("", "\n".join(said)))))

    def covered_by(self, article: str) -> "Need":
        """The need, now that this article is known to cover it."""
        is_found = self.is_answered and self.nearest == article
        return replace(self, article=article, gap=None if is_found else "not_found")


class Checker:
    def __init__(
        self,
        knowledge: Knowledge,
        catalogue: Catalogue,
        settings: Settings,
        redact: Redact,
        lessons: Lessons,
        wrong: Mapping[str | None, Wrong],
    ) -> None:
        self._knowledge, self._catalogue, self._redact = knowledge, catalogue, redact
        self._settings, self._lessons, self._wrong = settings, lessons, wrong

    def question(self, entry: LogEntry, history: tuple[Turn, ...]) -> Need:
        query = Query.prepare(entry.question, self._knowledge.snapshot, self._redact, history)
        whole = query.in_context
        need = Need(
            id=entry.id,
            origin="declined" if not entry.answered else "guessed",
            title=whole.written,
            text=entry.question,
            question=entry.question if whole is query else whole.text,
            date=entry.asked_at,
            terms=analyse(whole.text),
            vector=whole.vector,
        )
        cited = next((d for d in entry.cited if is_article(self._catalogue, d)), None)
        marked = entry.right_doc_id if is_article(self._catalogue, entry.right_doc_id) else None
        if entry.outsider:
            marked = None  # a public key teaches nothing
        if was_served(entry, self._settings) and marked in (None, cited):
            return replace(need, article=cited)
        need, today = self._ask_again(need, query)
        is_disliked = entry.answered and entry.helpful is False
        need = replace(need, origin="voted_down", rejected=cited) if is_disliked else need
        if today.taught.is_uncovered:
            return replace(need, gap="no_article", is_checked=True)
        if is_disliked and cited and marked in (None, cited):
            is_named = marked is not None or self._wrong.get(entry.id) in ("part", "wording")
            is_likely = entry.confidence >= LIKELY and entry.id not in self._wrong
            is_ruled = today.taught.ruled_at and cited not in today.taught.doubted
            is_met = is_ruled or today.taught.section or (need.nearest != cited and today.lesson)
            if (is_named or is_likely) and not (
                is_met or changed_since(self._catalogue, cited, entry)
            ):
                return replace(need, gap="unhelpful", article=cited, is_checked=is_named)
        if marked:
            return replace(need.covered_by(marked), is_checked=True)
        if need.nearest and (today.taught.ruled_at or (today.lesson and not is_disliked)):
            return need.covered_by(need.nearest)
        if need.nearest is None or self._is_off_topic(today):
            return replace(need, gap="no_article")
        if is_disliked and not self._is_newer(need.nearest, entry):
            return replace(need, gap="undecided")
        if today.confidence >= LIKELY:
            return need.covered_by(need.nearest)
        # A decline that has since become a fair guess is no longer a gap, and proves nothing.
        return replace(need, gap=None if today.confidence >= DOUBTFUL else "undecided")

    def by_model(self, need: Need, meter: Meter) -> Need | None:
        """The need as a language model finds it, by answering it. None if the model failed."""
        knowledge, settings = self._knowledge, self._settings
        key = digest(knowledge.snapshot.id, settings.llm.model, need.question)
        if key not in _verdicts:
            question = Question(text=need.question, scope=ARTICLES)
            answer = answer_question(knowledge, question, settings, self._redact, NO_LESSONS, meter)
            if not (verdict := _verdict_in(answer)):
                return None
            _verdicts[key] = verdict
        gap, article = _verdicts[key]
        need = replace(need, gap=gap, article=None, is_checked=True)
        return need.covered_by(article) if article and article in self._catalogue else need

    def ticket(self, ticket: PastTicket) -> Need:
        snapshot, resolution = self._knowledge.snapshot, _LINK.sub("", ticket.resolution).strip()
        opening = snapshot.rows_of(self._catalogue[ticket.doc_id].number)[:1]
        need = Need(
            id=ticket.doc_id,
            origin="ticket",
            title=ticket.subject or ticket.question,
            text=ticket.question,
            question=ticket.question,
            date=ticket.date,
            terms=analyse(" ".join((ticket.question, resolution, *ticket.tags))),
            vector=snapshot.vectors.read(opening)[0],
            resolution=resolution,
            dead_links=ticket.dead_links,
        )
        if ticket.articles:  # its link has made it a lesson already
            return replace(need, article=ticket.articles[0])
        need, today = self._ask_again(need, Query.prepare(ticket.question, snapshot, self._redact))
        if today.taught.is_uncovered:
            return replace(need, gap="no_article", is_checked=True)
        if need.nearest and today.lesson and today.confidence >= LIKELY:
            return need.covered_by(need.nearest)
        if _is_only_a_deed(resolution) and not ticket.dead_links:
            return need
        odds = _logit(today.confidence) - _logit(LIKELY if resolution else DOUBTFUL)
        if ticket.dead_links:
            odds += _LOG_ODDS_OF_A_DEAD_LINK
        held = self._articles_that_hold(resolution) if resolution else {}
        if resolution:
            odds += _LOG_ODDS_PER_OVERLAP * (max(held.values(), default=0) - _NEUTRAL_OVERLAP)
        if odds < 0:
            is_shown = resolution or ticket.dead_links or self._is_off_topic(today)
            return replace(need, gap="no_article" if is_shown else "undecided")
        if same := [doc_id for doc_id, share in held.items() if share >= _SAME_REMEDY]:
            return need.covered_by(need.nearest if need.nearest in same else same[0])
        return (
            need.covered_by(need.nearest) if need.nearest and today.confidence >= LIKELY else need
        )

    def _ask_again(self, need: Need, query: Query) -> tuple[Need, Evidence]:
        """Ask today's articles, and return the result for the request with the least confidence."""
        question = Question(text=need.text, scope=ARTICLES)
        found = gather(self._knowledge, question, query, self._settings, self._lessons)
        weakest = min(found, key=lambda evidence: evidence.confidence)
        nearest = weakest.articles[0].hit.doc_id if weakest.articles else None
        return replace(need, nearest=nearest, is_answered=weakest.lead is not None), weakest

    def _is_off_topic(self, evidence: Evidence) -> bool:
        """Whether nothing comes close, and no document has half of the request's words."""
        query = evidence.asked.whole
        terms = term_weights(query, self._knowledge.snapshot.bm25)
        is_unknown = 2 * sum(not query.is_known(term) for term in terms) >= len(terms)
        return is_unknown and evidence.confidence < _OFF_TOPIC

    def _is_newer(self, doc_id: str, entry: LogEntry) -> bool:
        """Whether the article was written or changed after the question was asked."""
        is_new = entry.snapshot != self._knowledge.snapshot.id and doc_id not in entry.retrieved
        return is_new or changed_since(self._catalogue, doc_id, entry)

    def _articles_that_hold(self, resolution: str) -> dict[str, float]:
        """The share of a resolution's terms in each of the likeliest articles, the most first."""
        knowledge, snapshot = self._knowledge, self._knowledge.snapshot
        query, held = Query(resolution, snapshot, self._redact), {}
        weights = term_weights(query, snapshot.bm25)
        keywords = with_choices(self._settings.search, "bm25")
        for row, _ in rank(knowledge, query, keywords, k=2, scope=ARTICLES):
            near = (r for r in snapshot.rows_of(snapshot.owners[row]) if abs(r - row) <= 3)
            text = " ".join(headed_text(knowledge.hit(r)) for r in near)
            held[knowledge.hit(row).doc_id] = overlap(weights, text)
        return dict(sorted(held.items(), key=lambda item: -item[1]))


def _is_only_a_deed(resolution: str) -> bool:
    """Whether the rep did something for the customer, and said too little else for an article."""
    said = BARE_NAME.sub("", without_courtesies(resolution))
    sentences = [s for line in said.splitlines() for s in split_sentences(line)]
    others = [s for s in sentences if not (claimed_action(s) or _I_HAVE.search(s))]
    return others != sentences and len(subject_words(" ".join(others))) < _LEAST_TO_WRITE_FROM


def _verdict_in(answer: Answer) -> _Verdict | None:
    if answer.method == "generated":
        holds = answer.certainty == "sure"
        return ("not_found", answer.sources[0].doc_id) if holds else ("undecided", None)
    if answer.notice and answer.notice.message == NOT_COVERED:
        return "no_article", None
    if answer.disposition == "no_reply":
        return None, None
    return ("undecided", None) if answer.disposition in ("clarify", "escalate") else None


def was_served(entry: LogEntry, settings: Settings) -> bool:
    """Whether a rep called the answer helpful, or it was sure and nobody objected."""
    if entry.helpful is None:
        return entry.answered and is_sure(entry.confidence, settings)
    return entry.answered and entry.helpful and not entry.outsider


def changed_since(catalogue: Catalogue, doc_id: str, entry: LogEntry) -> bool:
    return (catalogue[doc_id].updated_at or "") > entry.asked_at


def _logit(share: float) -> float:
    bounded = min(max(share, 1e-4), 1 - 1e-4)
    return math.log(bounded / (1 - bounded))
