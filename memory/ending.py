"""Ending a conversation: its turns become long-term memories."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import Any

from caselore.core.errors import BusyError, CaseloreError, NotFoundError
from caselore.core.plugins import load_class
from caselore.core.records import Turn
from caselore.memory.conversations import StoredTurn
from caselore.memory.records import TEAM, Conversation, Memory, MemoryKind, Summary
from caselore.memory.statements import sentences_of
from caselore.memory.storage import MemoryStorage
from caselore.memory.summarise import Extractive, LlmSummariser, PassThrough, Summariser
from caselore.models.chat import Waiting
from caselore.models.endpoint_encoder import estimate_tokens
from caselore.models.llm import load_llm
from caselore.models.meter import Meter
from caselore.retrieval.analyser import analyse
from caselore.state import references


def end_conversation(
    storage: MemoryStorage, key: str, conversation: Conversation, namespace: str, *, private: bool
) -> Generator[Waiting, None, list[Memory]]:
    """Store the conversation through the summariser, and only then drop its turns."""
    every = storage.conversations.turns(key)
    # Sharing a conversation must not share the user's own records, which an answer may quote.
    own = references.of_owner(conversation.user)
    stored = [item for item in every if private or own not in item.drawn_from]
    if references.fold(namespace) != TEAM:  # nor may one customer's memory hold another's
        fit = {references.of_namespace(name) for name in (namespace, TEAM)}
        stored = [item for item in stored if references.customers_in(item.drawn_from) <= fit]
    if not stored:
        return []
    summariser, turns = _summariser(storage), [item.turn for item in stored]
    if isinstance(summariser, LlmSummariser):
        summary = yield from summariser.summarise(turns)
    else:
        summary = summariser.summarise(turns)
    if not isinstance(summary, Summary):
        raise CaseloreError(
            "The summariser must return a caselore.extend.Summary; the conversation is still open."
        )
    left = {item.number for item in storage.conversations.turns(key)}
    if not left:
        raise NotFoundError("The conversation was ended or erased meanwhile; start a new one.")
    if any(item.number not in left for item in stored):
        raise BusyError("Part of the conversation was erased meanwhile; end it again.")
    blank = Memory(
        id="",
        namespace=storage.store.spelling(namespace),
        text="",
        user=conversation.user if private else None,
        conversation=conversation.id,
        created_at=stored[-1].said_at,
        drawn_from=(key,),
    )
    memories = storage.put(_records(summary, stored, blank))
    storage.conversations.end(key, every[-1].number)
    return memories


def _summariser(storage: MemoryStorage) -> Summariser | LlmSummariser:
    settings = storage.settings
    choice = settings.memory.summariser
    if choice == "passthrough":
        return PassThrough()
    if ":" in choice:
        own: Summariser = load_class(choice, "memory.summariser", Summariser)()
        return own
    meter = Meter(storage.home, settings.llm, "summaries")
    if choice != "extractive" and (model := load_llm(settings.llm, meter)):
        return LlmSummariser(model, settings)
    if choice == "llm":
        raise CaseloreError(
            'memory.summariser is "llm", but no language model is set. Set llm.model, or use '
            '"extractive"; the conversation is still open.'
        )
    return Extractive(settings.memory.summary_tokens, estimate_tokens)


def _records(summary: Summary, stored: Sequence[StoredTurn], blank: Memory) -> list[Memory]:
    told = [item.turn.text for item in stored if item.turn.role == "user"]
    own_terms = {term for text in told for term in analyse(text)}
    answers = [(item, set(analyse(item.turn.text))) for item in stored if item.drawn_from]
    records: list[Memory] = []

    def add(text: str, kind: MemoryKind, drawn_from: Iterable[str], **fields: Any) -> None:
        # Ids repeat if an ending is interrupted and run again, so nothing is stored twice.
        name = references.digest(*blank.drawn_from, stored[0].number, stored[0].said_at, text)
        record = replace(blank, id=f"{name[:13]}{len(records):03}", text=text, kind=kind)
        sources = (*blank.drawn_from, *sorted(set(drawn_from)))
        records.append(replace(record, drawn_from=sources, **fields))

    def borrowed(text: str, role: str = "user") -> list[str]:
        """What the answers drew on, if the text repeats any words that only they held."""
        terms = set(analyse(text)) - (own_terms if role == "user" else set())
        whole = [item for item, _ in answers if item.turn == Turn("assistant", text)]
        used = whole or [item for item, held in answers if held & terms]
        return [name for item in used for name in item.drawn_from]

    for quote in summary.quotes:
        if quote.text.strip():
            sources = borrowed(quote.text, quote.role)
            add(quote.text, "episodic", sources, metadata={"role": quote.role})
    for fact in filter(str.strip, summary.facts):
        add(fact, "semantic", borrowed(fact), said=_grounds(fact, told))
    if summary.text.strip():
        # It holds every word, so it goes when any part or any source is deleted.
        parts = [references.of_memory(record.key) for record in records]
        labels = {"topics": list(summary.topics), "entities": list(summary.entities)}
        add(
            summary.text,
            "episodic",
            [*parts, *(name for item in stored for name in item.drawn_from)],
            said=tuple(item.turn for item in stored),
            metadata={"role": "summary", **labels},
        )
    return records


def _grounds(fact: str, told: Sequence[str]) -> tuple[Turn, ...]:
    """The user's sentence that is closest to a fact."""
    terms = set(analyse(fact))
    shared = {s: len(terms.intersection(analyse(s))) for text in told for s in sentences_of(text)}
    best = max(shared, key=shared.__getitem__, default="")
    return (Turn("user", best),) if shared.get(best) else ()
