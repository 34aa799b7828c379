"""Answering a ticket. A language model chooses and writes; without one, an article is quoted."""

from collections.abc import Generator
from dataclasses import replace
from functools import partial

from caselore.answer.briefing import brief
from caselore.answer.choose import Choice, choose
from caselore.answer.events import Drafted, Event, Sources, Stage, Text
from caselore.answer.question import Question
from caselore.answer.quoting.answer import quoted_answer
from caselore.answer.ranking.advice import Adviser
from caselore.answer.render import Renderer
from caselore.answer.retrieve import Retrieval
from caselore.answer.saved import opened_with
from caselore.answer.sources import read_sources
from caselore.answer.verify.verdict import Verdict, verify
from caselore.answer.write import write
from caselore.core.errors import ModelError, NotRewrittenError
from caselore.core.records import Answer, Notice
from caselore.core.settings import Settings
from caselore.models.chat import ChatModel, GenerationError, UnfinishedError, blocking
from caselore.models.cross_encoder import load_cross_encoder
from caselore.models.llm import load_llm
from caselore.models.meter import Meter
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.query import Redact

_INSTEAD = "This answer is quoted instead."
_UNCOVERED = Notice("not_covered", "The team has found that no article answers this.")


def answer_events(retrieval: Retrieval, model: ChatModel | None) -> Generator[Event, None, None]:
    """The sources, unchecked text as it is written, any draft beside it, and last the Answer."""
    question, seen = retrieval.question, set[type]()
    try:
        if model and not _is_uncovered(retrieval):
            answers = yield from _passed_on(_written(retrieval, model), question, seen)
        else:
            answers = _quoted(retrieval)
    except GenerationError as error:
        if question.draft:  # a quotation would be no rewriting of it
            has_answered = isinstance(error, UnsupportedError | UnfinishedError)
            failure = NotRewrittenError if has_answered else ModelError
            raise failure(f"The draft was not rewritten. {error}") from error
        answers = _quoted(retrieval, error)
    usage = model.usage if model else None
    answer, *drafts = (_with_offers(replace(each, llm=usage), retrieval) for each in answers)
    if Sources not in seen:
        yield Sources(answer.sources)
    if Text not in seen and answer.answered:
        yield Text(answer.answer)
    yield from map(Drafted, drafts)
    yield answer


def _written(retrieval: Retrieval, model: ChatModel) -> Generator[Event, None, list[Answer]]:
    """Retrieve, choose, write, verify and render: an answer for each reader."""
    question, settings = retrieval.question, retrieval.settings
    briefing = brief(retrieval.knowledge, question, settings)
    yield Stage("choosing")
    shortlist, choice = yield from choose(model, briefing, retrieval)
    if not (choice.is_by_model or choice.entries()):
        return _quoted(retrieval)  # the ranking declines, and the model has not said otherwise
    renderer = Renderer(briefing, choice, shortlist, retrieval)
    verdicts: dict[bool, Verdict] = {}
    answers = []
    for is_draft in question.readers:
        # The rep reads the customer's reply too, unless their answer rests on something internal.
        for_customer = is_draft or not choice.is_internal(at_all=not question.wants_draft)
        entries = choice.entries(public_only=for_customer)
        if for_customer not in verdicts and (entries or (question.wants_draft and choice.requests)):
            read = partial(read_sources, retrieval, entries)
            writing = yield from write(model, briefing, read, settings.llm, for_customer)
            verdicts[for_customer] = yield from verify(model, briefing, writing, settings.llm)
        verdict = verdicts.get(for_customer)
        if verdict and not verdict.is_usable(is_outsider=question.scope.public_only):
            raise UnsupportedError(verdict, choice)
        answers.append(renderer.render(verdict, for_customer=is_draft))
    return answers


def _is_uncovered(retrieval: Retrieval) -> bool:
    """Whether the team has said that nothing answers the ticket, and has saved no reply for it."""
    is_said = all(evidence.taught.is_uncovered for evidence in retrieval.found)
    return is_said and not (retrieval.opening_reply or retrieval.question.instruction)


def _with_offers(answer: Answer, retrieval: Retrieval) -> Answer:
    """A rep is shown the saved replies that may fit, and that the answer does not use."""
    if retrieval.question.scope.public_only or answer.disposition == "no_reply":
        return answer
    used = answer.approved_reply and answer.approved_reply.id
    others = tuple(reply.hit for reply in retrieval.replies if reply.credit.id != used)
    return replace(answer, saved_replies=others)


class UnsupportedError(GenerationError):
    """A reply that failed its checks. The model's choice of article may still be right."""

    def __init__(self, verdict: Verdict, choice: Choice) -> None:
        reason = verdict.failure or " ".join(verdict.problems[:1])
        super().__init__("unsupported", f"The model's reply did not pass the checks. {reason}")
        self.doc_id = choice.only_article


def _quoted(retrieval: Retrieval, error: GenerationError | None = None) -> list[Answer]:
    """A quoted answer for each reader, which says why it is not a written one."""
    question = retrieval.question
    chosen = error.doc_id if isinstance(error, UnsupportedError) else None
    is_redirected = bool(chosen) and not (question.doc_id or question.scope.public_only)
    answers = []
    for is_draft in question.readers:
        own = replace(question, reply=is_draft, doc_id=chosen if is_redirected else question.doc_id)
        found = (
            retrieval.found if own == replace(question, reply=False) else retrieval.evidence(own)
        )
        answer = quoted_answer(retrieval.knowledge, own, found, retrieval.settings)
        reply = retrieval.opening_reply
        if reply and (is_draft or retrieval.chosen_reply or not answer.answered):
            answer = opened_with(reply, answer, own, retrieval.settings.answer)
        elif all(evidence.taught.is_uncovered for evidence in found) and not answer.answered:
            answer = replace(answer, answer=_UNCOVERED.message, notice=_UNCOVERED)
        answer = retrieval.with_cautions(answer, found)
        if error and answer.answered:
            answer = replace(answer, notice=Notice(error.code, f"{error} {_INSTEAD}"))
        elif error and answer.notice:
            answer = replace(answer, notice=Notice(answer.notice.code, f"{answer.answer} {error}"))
        answers.append(
            replace(answer, certainty="check") if is_redirected and answer.answered else answer
        )
    return answers


def _passed_on(
    events: Generator[Event, None, list[Answer]], question: Question, seen: set[type]
) -> Generator[Event, None, list[Answer]]:
    """The events of the first writing only. An outsider is shown nothing unchecked."""
    is_shown = not question.scope.public_only
    try:
        while True:
            event = next(events)
            if isinstance(event, Sources) and Sources in seen:
                is_shown = False
            if is_shown or not isinstance(event, Sources | Text):
                seen.add(type(event))
                yield event
    except StopIteration as end:
        return list(end.value)
    finally:
        events.close()


def answer_question(
    knowledge: Knowledge,
    question: Question,
    settings: Settings,
    redact: Redact,
    lessons: Adviser,
    meter: Meter | None = None,
) -> Answer:
    """The answer alone, for an evaluation. This thread waits for any model."""
    retrieval = Retrieval(knowledge, question, settings, redact, lessons)
    model = load_llm(settings.llm, meter, is_urgent=False)
    *_, answer = blocking(answer_events(retrieval, model))
    assert isinstance(answer, Answer)
    return answer


def load_models(knowledge: Knowledge, settings: Settings, lessons: Adviser) -> None:
    """Load all that answering will need, by answering once without the language model."""
    warm = Retrieval(knowledge, Question(text="How do I sign in?"), settings, str, lessons)
    _quoted(warm)
    if settings.search.rerank:
        load_cross_encoder(settings.search.reranker).logits([("ready", "ready")])
    if load_llm(settings.llm):
        brief(knowledge, warm.question, settings)
