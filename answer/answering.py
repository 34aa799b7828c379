"""Retrieve, then quote."""

import uuid
from collections.abc import Iterator
from dataclasses import replace

from caselore.answer.question import Question
from caselore.core.records import Answer, Hit, Notice, Sentence
from caselore.core.settings import Settings
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Query, Redact
from caselore.retrieval.search import search

Event = tuple[Hit, ...] | str | Answer


def answer_question(
    knowledge: Knowledge, question: Question, settings: Settings, redact: Redact
) -> Answer:
    *_, answer = answer_events(knowledge, question, settings, redact)
    assert isinstance(answer, Answer)
    return answer


def answer_events(
    knowledge: Knowledge, question: Question, settings: Settings, redact: Redact
) -> Iterator[Event]:
    query = Query.prepare(question.text, knowledge.snapshot, redact, question.history)
    scope = replace(question.scope, solutions_only=True)
    scope = replace(scope, public_only=scope.public_only or question.reply)
    matches = search(knowledge, query, settings.search, k=settings.answer.passages, scope=scope)
    memories = () if scope.public_only else question.memories
    sources = (*(match.hit for match in matches), *memories)
    tickets = replace(scope, filter=(*scope.filter, ("solved", ("true",))))
    similar = search(knowledge, query, settings.search, k=3, scope=tickets)
    yield sources
    cosine = max(
        (float(knowledge.snapshot.vectors.read([m.row])[0] @ query.vector) for m in matches),
        default=0,
    )
    answer = Answer(
        id=uuid.uuid4().hex,
        answered=False,
        answer="",
        sources=sources,
        confidence=cosine / 1.5,
        similar_tickets=tuple(match.hit for match in similar),
        snapshot=knowledge.snapshot.id,
    )
    if answer.confidence < settings.answer.min_confidence:
        yield replace(answer, notice=Notice("not_covered", "The knowledge does not cover this."))
        return
    text = f"{sources[0].text} [1]"
    yield text
    yield replace(
        answer,
        answered=True,
        answer=text,
        method="quoted",
        sentences=(Sentence(sources[0].text, (1,)),),
    )


def load_models(knowledge: Knowledge, settings: Settings) -> None:
    knowledge.snapshot.encoder.embed_queries(["ready"])
