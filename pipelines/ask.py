"""The sequence of a search, and of a question."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from caselore.answer.ask import Event, answer_events, load_models
from caselore.answer.question import Question
from caselore.core.errors import UsageError
from caselore.core.records import Answer, Filter, Hit, Mode, Turn
from caselore.core.text.limits import TURNS_READ, check_length
from caselore.pipelines.context import Context
from caselore.retrieval import search as retrieval
from caselore.retrieval.filters import admits_memory
from caselore.retrieval.knowledge import Scope
from caselore.retrieval.query import Query, check_query
from caselore.state.checks import check_names, checked_namespaces
from caselore.state.usage import FrontDoor

if TYPE_CHECKING:
    from caselore.memory.exchange import Exchange

History = Iterable[Turn | Mapping[str, Any]]


def ask(
    context: Context,
    text: str,
    *,
    conversation: str | None = None,
    user: str | None = None,
    namespaces: Sequence[str] = (),
    filter: Filter | None = None,
    history: History = (),
    reply: bool = False,
    public_only: bool = False,
    doc_id: str | None = None,
    front_door: FrontDoor = "python",
    repeat_of: str | None = None,
    team_notes: bool = False,
    ticket: str | None = None,
    dry_run: bool = False,
) -> Iterator[Event]:
    """Recall, answer, remember and log. Yields the sources, unchecked text, then the Answer.

    `repeat_of` names an answer that this one only drafts or redirects, so no turn is added to the
    conversation. `ticket` is the doc_id of the ticket that asks, whose erasure then reaches the
    log. A dry run stores nothing.
    """
    check_query(text)
    check_names(conversation=conversation, user=user)
    namespaces = checked_namespaces(namespaces)
    if public_only:
        conversation, namespaces = None, ()
    scope = Scope.of(filter, public_only=public_only)
    question = Question(
        text=text, history=turns_of(history), scope=scope, reply=reply, doc_id=doc_id
    )
    knowledge, redacted, exchange = context.knowledge, context.redact(text), None
    if (conversation or namespaces) and not repeat_of:
        exchange = context.conversations.exchange(
            redacted, user, conversation, namespaces, team_notes=team_notes
        )
        question = _with_recollections(question, exchange)
    lessons = context.lessons.current(knowledge)
    for event in answer_events(knowledge, question, context.settings, context.redact, lessons):
        if isinstance(event, Answer) and reply:
            event = context.replies.in_own_words(knowledge, event, text)
        if isinstance(event, Answer) and not dry_run:
            if exchange or context.settings.log.enabled:
                context.storage.note_rules()
            if exchange:
                exchange.keep(event)
            asker: dict[str, Any] = {
                "question": redacted,
                "user": user,
                "conversation": conversation or ticket,
            }
            again = reply or doc_id is not None
            context.usage.count_answer(
                event, **asker, front_door=front_door, may_repeat=again, repeat_of=repeat_of
            )
            context.storage.log.record(event, **asker, namespaces=namespaces, outsider=public_only)
        yield _event_for_outsiders(event) if public_only else event


def _with_recollections(question: Question, exchange: "Exchange") -> Question:
    window, summary = exchange.window_and_summary()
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
    return replace(hit, source=None, metadata=tags)


def _event_for_outsiders(event: Event) -> Event:
    if isinstance(event, Answer):
        approved = event.approved_reply and replace(event.approved_reply, approved_by=None)
        return replace(
            event,
            sources=tuple(map(for_outsiders, event.sources)),
            alternatives=tuple(map(for_outsiders, event.alternatives)),
            lesson=None,  # it names a rep or a ticket
            approved_reply=approved,
        )
    return event if isinstance(event, str) else tuple(map(for_outsiders, event))
