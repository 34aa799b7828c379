"""Putting labelled questions to one view of the knowledge, under any search settings."""

import time
from collections.abc import Sequence
from functools import cached_property

from caselore.answer.ask import answer_question
from caselore.answer.question import Question
from caselore.answer.ranking.confidence import confidence_for
from caselore.answer.ranking.evidence import gather
from caselore.answer.ranking.rank import Candidate
from caselore.core.progress import Progress, no_progress
from caselore.core.records import Answer, Hit
from caselore.core.settings import Settings
from caselore.core.settings.retrieval import SearchSettings
from caselore.datasets.labelled.questions import FEEDBACK_PREFIX, LabelledQuestion
from caselore.eval.leakage import copied_tickets, held_out_lessons
from caselore.eval.metrics import DEPTH, Ranking
from caselore.learning.matching import NO_LESSONS, Lessons
from caselore.models.meter import Meter
from caselore.retrieval.catalogue import Catalogue, catalogue_of
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.query import Query, Redact
from caselore.retrieval.search import rank, search

ARTICLES = Scope.of({"kind": "article"})


class Bench:
    """Runs labelled questions, each without its own ticket and lesson.

    A question is embedded once, and reranked once against each passage.
    """

    def __init__(
        self,
        knowledge: Knowledge,
        redact: Redact,
        scope: Scope | None = None,
        progress: Progress = no_progress,
        lessons: Lessons = NO_LESSONS,
        meter: Meter | None = None,
    ) -> None:
        self.lessons, self._meter = lessons, meter
        self.knowledge, self.redact, self.progress = knowledge, redact, progress
        self._scope = scope or Scope()
        self._queries: dict[tuple[str, bool], Query] = {}
        self._own_tickets: dict[str, set[str]] = {}

    @cached_property
    def catalogue(self) -> Catalogue:
        return catalogue_of(self.knowledge)

    def scope(self, question: LabelledQuestion) -> Scope:
        return (
            Scope(self._scope.filter + ARTICLES.filter) if question.articles_only else self._scope
        )

    def query(self, question: LabelledQuestion, *, keywords_only: bool = False) -> Query:
        """The question as `search` prepares it, which for keywords alone needs no encoder."""
        if (key := (question.id, keywords_only)) not in self._queries:
            self._queries[key] = self._prepare(question, keywords_only)
        return self._queries[key]

    def own_tickets(self, question: LabelledQuestion) -> set[str]:
        """The ids of the ticket that the question comes from, and of the near copies of either."""
        if question.id not in self._own_tickets:
            entry = self.catalogue.get(question.id)
            own = entry.number if entry and entry.kind == "ticket" else None
            found = copied_tickets(self.knowledge, self.query(question, keywords_only=True), own)
            self._own_tickets[question.id] = found
        return self._own_tickets[question.id]

    def view(self, question: LabelledQuestion) -> Knowledge:
        """The knowledge without the question's own tickets, unless its label asks for them."""
        hidden = () if question.articles_only else self.own_tickets(question) - {*question.relevant}
        numbers = [self.catalogue[doc_id].number for doc_id in hidden]
        return self.knowledge.without(numbers) if numbers else self.knowledge

    def answer(self, question: LabelledQuestion, settings: Settings) -> Answer:
        """What `ask` returns."""
        lessons = self._held_out(question, self.lessons)
        asked = self._as_asked(question)
        knowledge = self.view(question)
        return answer_question(knowledge, asked, settings, self.redact, lessons, self._meter)

    def first_article(
        self, question: LabelledQuestion, settings: Settings, lessons: Lessons
    ) -> str | None:
        """The document that a quoted answer would cite first, without the cost of writing it."""
        asked, held_out = self._as_asked(question), self._held_out(question, lessons)
        found = gather(self.view(question), asked, self.query(question), settings, held_out)
        leads = [e.lead for e in found if isinstance(e.lead, Candidate)]
        nearest = [article for evidence in found for article in evidence.articles[:1]]
        return next((candidate.hit.doc_id for candidate in leads or nearest), None)

    def passages(self, doc_id: str) -> list[Hit]:
        rows = self.knowledge.snapshot.rows_of(self.catalogue[doc_id].number)
        return [self.knowledge.hit(row) for row in rows]

    def best_passage(self, question: LabelledQuestion, doc_id: str) -> str:
        scope = Scope.of({"doc_id": doc_id})
        found = search(self.knowledge, self.query(question), SearchSettings(), k=1, scope=scope)
        return found[0].hit.text if found else ""

    def words(self, question: LabelledQuestion) -> int:
        return len(self.query(question).text.split())

    def ranking(
        self, question: LabelledQuestion, settings: SearchSettings, k: int = DEPTH
    ) -> Ranking:
        """The documents that `search` returns."""
        query = self.query(question, keywords_only=settings.mode == "bm25")
        scope = self.scope(question)
        if settings.rerank:
            matches = search(self.view(question), query, settings, k=k, scope=scope)
            return [match.hit.doc_id for match in matches]
        owners = self.knowledge.snapshot.owners
        ranked = rank(self.view(question), query, settings, k=k, scope=scope)
        return [self._doc_ids[owners[row]] for row, _ in ranked]

    def rankings(
        self, questions: Sequence[LabelledQuestion], settings: SearchSettings, stage: str
    ) -> list[Ranking]:
        found = []
        for question in questions:
            found.append(self.ranking(question, settings))
            self.progress(stage, len(found), len(questions))
        return found

    def seconds(self, question: LabelledQuestion, settings: SearchSettings) -> float:
        """How long a search takes from cold text. Its work is kept for later rankings."""
        view, start = self.view(question), time.perf_counter()
        keywords_only = settings.mode == "bm25"
        query = self._queries[question.id, keywords_only] = self._prepare(question, keywords_only)
        search(view, query, settings, k=DEPTH, scope=self.scope(question))
        return time.perf_counter() - start

    def confidence(self, question: LabelledQuestion, settings: Settings) -> float:
        """What `ask` compares with answer.min_confidence."""
        return confidence_for(
            self.view(question), self.query(question), settings, self.scope(question)
        )

    @cached_property
    def _doc_ids(self) -> dict[int, str]:
        return {entry.number: doc_id for doc_id, entry in self.catalogue.items()}

    def _as_asked(self, question: LabelledQuestion) -> Question:
        return Question(text=question.text, history=question.history, scope=self.scope(question))

    def _held_out(self, question: LabelledQuestion, lessons: Lessons) -> Lessons:
        if not lessons:
            return lessons
        own = {question.id.removeprefix(FEEDBACK_PREFIX), *self.own_tickets(question)}
        return held_out_lessons(lessons, self.query(question).in_context, own)

    def _prepare(self, question: LabelledQuestion, keywords_only: bool) -> Query:
        return Query.prepare(
            question.text,
            self.knowledge.snapshot,
            self.redact,
            question.history,
            keywords_only=keywords_only,
        )
