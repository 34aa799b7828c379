"""The sequence of a search, and of a question."""

from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from caselore.answer.ask import answer_events, load_models
from caselore.answer.events import Drafted, Event, Progress, Sources, answer_and_draft
from caselore.answer.question import Question
from caselore.answer.retrieve import Retrieval
from caselore.core.database import if_storable
from caselore.core.errors import UsageError
from caselore.core.records import Answer, Filter, Hit, Mode, Notice, Turn
from caselore.core.text.limits import TURNS_READ, check_length, shortened
from caselore.core.text.ticket import plain_ticket
from caselore.models.chat import Waiting
from caselore.models.llm import load_llm
from caselore.models.meter import Meter
from caselore.pipelines.context import Context
from caselore.retrieval import search as retrieval
from caselore.retrieval.filters import admits_memory
from caselore.retrieval.knowledge import Scope
from caselore.retrieval.query import Query, check_query
from caselore.state.checks import check_names, checked_namespaces
from caselore.state.ledger import Ledger
from caselore.state.usage import FrontDoor

if TYPE_CHECKING:
    from caselore.memory.exchange import Exchange

History = Iterable[Turn | Mapping[str, Any]]

_SHORT_CHARACTERS = 2000
_FELL_BACK = "This answer is quoted from the sources."
_NO_ANSWER = "There is no answer to give."


@dataclass(frozen=True, kw_only=True)
class AskRequest:
    """A question as a front door takes it, unchecked. `Caselore.ask` describes most fields."""

    text: str
    conversation: str | None = None
    user: str | None = None
    namespaces: Sequence[str] = ()
    filter: Filter | None = None
    history: History = ()
    thread: History = ()
    subject: str | None = None
    customer_name: str | None = None
    facts: Mapping[str, str] | None = None
    instruction: str | None = None
    draft: str | None = None
    reply: bool = False
    public_only: bool = False
    doc_id: str | None = None
    front_door: FrontDoor = "python"
    with_draft: bool = False  # the rep's answer, and before it the customer's draft as `Drafted`
    repeat_of: str | None = None  # the answer that this one redrafts, so that it adds no turn
    account: str = ""  # the name under which a case is filed, which may be a company's
    team_notes: bool = False
    ticket: str | None = None  # the doc_id of the ticket that asks, whose erasure reaches the log
    brand: tuple[str, str] | None = None  # the name and subdomain of a Zendesk ticket's
    dry_run: bool = False  # nothing is stored


def ask(context: Context, request: AskRequest) -> Generator[Event, None, None]:
    """Recall, answer, remember and log. The last event is the Answer."""
    from caselore.answer.names import for_the_log, name_masker  # a search needs neither

    question = _question_of(_within_brand(context, request))
    check_names(conversation=request.conversation, user=request.user)
    request = replace(request, namespaces=checked_namespaces(request.namespaces))
    if request.public_only:
        request = replace(request, conversation=None, namespaces=())
    is_urgent = not request.public_only and request.front_door != "helpdesk"
    meter = Meter(context.home, context.settings.llm, "answers")
    model = load_llm(context.settings.llm, meter, is_urgent=is_urgent)
    if question.instruction and not model:
        raise UsageError("An instruction needs a language model. Run `caselore setup` to name one.")
    knowledge, redacted, exchange = context.knowledge, context.redact(question.text), None
    ledger = Ledger.load(context.home)
    if (request.conversation or request.namespaces) and not request.repeat_of:
        exchange = context.conversations.exchange(
            redacted,
            request.user,
            request.conversation,
            request.namespaces,
            team_notes=request.team_notes,
        )
        question = yield from _with_recollections(question, exchange)
    unnamed = name_masker(knowledge, question, context.settings)
    lessons = replace(context.lessons.current(knowledge), unnamed=unnamed)
    replies = partial(context.replies.similar, knowledge)
    retrieval = Retrieval(knowledge, question, context.settings, context.redact, lessons, replies)
    shown = _progress_for_outsiders if request.public_only else None
    answer, draft = yield from answer_and_draft(answer_events(retrieval, model), shown)
    if not request.dry_run:
        with if_storable("A question"):
            if exchange or context.settings.log.enabled:
                context.storage.note_rules()
            if exchange:
                exchange.keep(answer)
            logged = for_the_log(redacted, unnamed)  # it becomes lessons, gaps and reports
            _log(context, request, redacted, logged, answer)
            if draft:
                _log(context, replace(request, repeat_of=answer.id), redacted, logged, draft)
            _erase_if_overtaken(context, request, ledger)
    if draft:
        yield Drafted(draft)
    yield _answer_for_outsiders(answer) if request.public_only else answer


def _within_brand(context: Context, request: AskRequest) -> AskRequest:
    if not request.brand:
        return request
    from caselore.ingest.sources.brands import sources_for_brand

    if not (sources := sources_for_brand(context.settings, *request.brand)):
        return request
    return replace(request, filter={"source": sources, **(request.filter or {})})


def _question_of(request: AskRequest) -> Question:
    check_query(request.text)
    facts = request.facts or {}
    if not isinstance(facts, Mapping):
        raise UsageError('Give facts as names and values, such as {"plan": "Pro"}.')
    facts = {str(name): str(value) for name, value in facts.items() if value not in (None, "")}
    short = (
        request.subject,
        request.customer_name,
        request.instruction,
        " ".join(chain(*facts.items())),
    )
    if any(len(text or "") > _SHORT_CHARACTERS for text in short):
        raise UsageError(
            "The subject, the name, the facts and the instruction may each have "
            f"{_SHORT_CHARACTERS:,} characters. Shorten the one that has more."
        )
    check_length(request.draft or "", "The draft")
    if request.draft and not request.instruction:
        raise UsageError("A draft is rewritten by an instruction, such as 'shorter'. Give one.")
    if request.instruction and request.public_only:
        raise UsageError("Only a rep can give an instruction, and this is for public use.")
    text, thread = request.text, turns_of(request.thread)
    if subject := " ".join((request.subject or "").split()):
        # Once there is a thread, the subject describes its first message and not its newest.
        if thread:
            thread = (Turn(thread[0].role, f"Subject: {subject}\n\n{thread[0].text}"), *thread[1:])
        else:
            text = shortened(f"Subject: {subject}\n\n{plain_ticket(text)}")
    history = turns_of(request.history)
    if request.public_only:  # an outsider has seen all that they send
        thread, history = thread + history, ()
    return Question(
        text=text,
        history=history,
        thread=thread,
        customer_name=request.customer_name or "",
        account=request.account,
        facts=facts,
        instruction=(request.instruction or "").strip(),
        draft=request.draft or "",
        scope=Scope.of(request.filter, public_only=request.public_only),
        reply=request.reply,
        with_draft=request.with_draft,
        doc_id=request.doc_id,
    )


def _log(context: Context, request: AskRequest, question: str, logged: str, answer: Answer) -> None:
    asker: dict[str, Any] = {
        "user": request.user,
        "conversation": request.conversation or request.ticket,
    }
    is_drafted = request.reply or (request.with_draft and not request.conversation)
    context.usage.count_answer(
        answer,
        **asker,
        question=question,  # only its digest is kept
        front_door=request.front_door,
        may_repeat=is_drafted or request.doc_id is not None,
        repeat_of=request.repeat_of,
    )
    context.storage.log.record(
        answer,
        **asker,
        question=logged,
        namespaces=request.namespaces,
        outsider=request.public_only,
    )


def _erase_if_overtaken(context: Context, request: AskRequest, before: Ledger) -> None:
    """A model can take a minute, in which the customer, the user or the ticket may be erased."""
    if Ledger.load(context.home).generation != before.generation:
        from caselore.erasure.records import erase_late_question

        erase_late_question(
            context.storage,
            before,
            namespaces=request.namespaces,
            user=request.user,
            conversation=request.conversation or request.ticket,
        )


def _with_recollections(
    question: Question, exchange: "Exchange"
) -> Generator[Waiting, None, Question]:
    window, summary = yield from exchange.window_and_summary()
    recalled = () if question.reply else exchange.memories()
    memories = tuple(hit for hit in recalled if admits_memory(question.scope.filter, hit))
    return replace(question, history=window + question.history, summary=summary, memories=memories)


def search(
    context: Context,
    text: str,
    *,
    mode: Mode | None = None,
    k: int = 10,
    rerank: bool | None = None,
    filter: Filter | None = None,
    history: History = (),
    public_only: bool = False,
) -> list[Hit]:
    """The best passage of each of the k best documents."""
    check_query(text)
    settings = retrieval.with_choices(context.settings.search, mode, rerank)
    scope, knowledge = Scope.of(filter, public_only=public_only), context.knowledge
    turns, keywords_only = turns_of(history), settings.mode == "bm25"
    query = Query.prepare(
        text, knowledge.snapshot, context.redact, turns, keywords_only=keywords_only
    )
    hits = [match.hit for match in retrieval.search(knowledge, query, settings, k=k, scope=scope)]
    return [for_outsiders(hit) for hit in hits] if public_only else hits


def document(context: Context, doc_id: str, *, public_only: bool) -> list[Hit]:
    hits = context.knowledge.document(doc_id, public_only=public_only)
    return [for_outsiders(hit) for hit in hits] if public_only else hits


def warm_up(context: Context) -> None:
    load_models(context.knowledge, context.settings, context.lessons.current(context.knowledge))
    context.redact("ready")
    search(context, "ready", k=1)


def turns_of(history: History) -> tuple[Turn, ...]:
    try:
        turns = tuple(t if isinstance(t, Turn) else Turn(t["role"], t["text"]) for t in history)
    except (KeyError, TypeError):
        turns = None
    if turns is None or not all(
        turn.role in ("user", "assistant") and isinstance(turn.text, str) for turn in turns
    ):
        raise UsageError('Give history as a list of {"role": "user" or "assistant", "text": "…"}.')
    for turn in turns:
        check_length(turn.text, "A turn of the history")
    return turns[-TURNS_READ:]


def for_outsiders(hit: Hit) -> Hit:
    """A public passage without the team's own paths and fields."""
    tags = {"tags": hit.metadata["tags"]} if "tags" in hit.metadata else {}
    title = "Saved reply" if hit.kind == "reply" else hit.title  # a macro's is for the team
    return replace(hit, title=title, source=None, metadata=tags)


def _progress_for_outsiders(event: Progress) -> Progress:
    return Sources(tuple(map(for_outsiders, event.hits))) if isinstance(event, Sources) else event


def _answer_for_outsiders(answer: Answer) -> Answer:
    if answer.llm and answer.notice:  # the reason why a model failed can name the team's endpoint
        message = _FELL_BACK if answer.answered else _NO_ANSWER
        text = answer.answer if answer.answered else message
        answer = replace(answer, answer=text, notice=Notice(answer.notice.code, message))
    return replace(
        answer,
        sources=tuple(map(for_outsiders, answer.sources)),
        alternatives=tuple(map(for_outsiders, answer.alternatives)),
        lesson=None,  # it names a rep or a ticket
        approved_reply=answer.approved_reply and replace(answer.approved_reply, approved_by=None),
    )
