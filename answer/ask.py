"""Answering a question: understand it, choose what to answer from, then quote or generate."""

from collections.abc import Iterator
from dataclasses import replace

from caselore.answer.generate import generate, load_verifier
from caselore.answer.question import Question
from caselore.answer.quoting.answer import quoted_answer
from caselore.answer.quoting.layout import (
    paragraphs_of,
    text_for_customer,
    text_for_rep,
)
from caselore.answer.ranking.advice import Adviser
from caselore.answer.ranking.evidence import gather
from caselore.core.records import Answer, Hit
from caselore.core.settings import Settings
from caselore.models.cross_encoder import load_cross_encoder
from caselore.models.llm import is_configured, load_llm
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Query, Redact

Event = tuple[Hit, ...] | str | Answer


def answer_events(
    knowledge: Knowledge,
    question: Question,
    settings: Settings,
    redact: Redact,
    lessons: Adviser,
) -> Iterator[Event]:
    """The sources, then unchecked text as it is written, then the checked Answer."""
    query = Query.prepare(question.text, knowledge.snapshot, redact, question.history)
    found = gather(knowledge, question, query, settings, lessons)
    answer = quoted_answer(knowledge, question, found, settings)
    yield answer.sources
    if answer.answered and not is_configured(settings.llm):
        yield answer.answer
    elif answer.answered:
        written = yield from generate(question, query, answer.sources, settings, redact)
        if isinstance(written, tuple):
            paragraphs = paragraphs_of(written)
            text = text_for_rep(paragraphs)
            if question.reply:
                text = text_for_customer(paragraphs, answer.sources, settings.answer)
            answer = replace(answer, answer=text, sentences=written, method="generated")
        else:
            answer = replace(answer, notice=written)
    yield answer


def answer_question(
    knowledge: Knowledge,
    question: Question,
    settings: Settings,
    redact: Redact,
    lessons: Adviser,
) -> Answer:
    *_, answer = answer_events(knowledge, question, settings, redact, lessons)
    assert isinstance(answer, Answer)
    return answer


def load_models(knowledge: Knowledge, settings: Settings, lessons: Adviser) -> None:
    """Load all that answering will need, by answering once without the language model."""
    quoting = settings.llm.model_copy(update={"model": "none"})
    warm = Question(text="How do I sign in?")
    answer_question(knowledge, warm, settings.model_copy(update={"llm": quoting}), str, lessons)
    if settings.search.rerank:
        load_cross_encoder(settings.search.reranker).logits([("ready", "ready")])
    if is_configured(settings.llm):
        load_llm(settings.llm)
        if verifier := load_verifier(settings):
            verifier.logits([("ready", "ready")])
