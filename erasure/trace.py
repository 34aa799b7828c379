"""Tracing an erasure to every copy of the words that it names. This only reads."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from caselore.core.clock import timestamp
from caselore.core.database import Where
from caselore.learning.store import REPLIES, offered_from
from caselore.memory.records import Memory
from caselore.memory.storage import MemoryStorage
from caselore.memory.stores.protocol import EVERY
from caselore.state import references
from caselore.state.query_log import LogEntry
from caselore.state.store import Erasure, Subject, is_before

_LOGGING_DELAY = timedelta(minutes=1)  # an exchange is logged a moment after it is stored
_Known = tuple[str, str | None, str, tuple[str, ...]]  # a conversation's key, user, id, namespaces


def trace(storage: MemoryStorage, erasure: Erasure) -> Erasure:
    """The erasure, with the conversations behind its memories and all that quotes any of it."""
    subject, log = (
        erasure.subject,
        storage.log.find(Where().add("conversation = ?", erasure.within)),
    )
    memories = _selected(storage, erasure)
    known = [] if erasure.within else _known_conversations(storage, log)
    conversations = erasure.conversations | _conversations_behind(subject, memories, known)
    conversations |= {key for key, _, id, _ in known if id in erasure.tickets}
    conversations |= _cases_deleted_as_rows(storage, erasure)
    # A conversation can be taken up again after it was stored, and the new part is no copy.
    until = subject.before if subject else erasure.until or _just_after(memories)
    until = None if erasure.documents else until

    gone = {*erasure.sources, *erasure.documents}
    gone.update(references.of_memory(memory.key) for memory in memories)
    turns = Where().among("conversation", conversations).add("said_at < ?", until)
    gone.update(storage.conversations.references(turns))
    if subject and subject.customer and subject == Subject(customer=subject.customer):
        gone.add(subject.customer)  # reaches the copies of memories that were pruned
        names = {*storage.store.spellings(), *(name for *_, some in known for name in some)}
        names.update(name for entry in log for name in entry.namespaces)
        gone.update(references.of_spelling(name) for name in names if subject.is_among([name]))
    if not erasure.within:  # else all of its turns go, and nothing else quotes a turn
        gone = _with_copies(storage, gone)

    def is_erased(entry: LogEntry) -> bool:
        asked = entry.namespaces, [entry.user], entry.conversation, entry.asked_at
        return (subject is not None and subject.covers(*asked)) or (
            _key_of(entry) in conversations and is_before(entry.asked_at, until)
        )

    erased = [entry for entry in log if entry.id in erasure.answers or is_erased(entry)]
    # The first release's console logged a draft as the same question, with no customer or case.
    asked = {(entry.user, entry.question) for entry in erased}
    alike = Where(conversation=None).among("length(question)", {len(text) for _, text in asked})
    erased += [
        entry
        for entry in storage.log.find(alike.among("question", {text for _, text in asked}))
        if (entry.user, entry.question) in asked and not entry.namespaces
    ]
    traced = replace(
        erasure,
        memories=erasure.memories | {memory.key for memory in memories},
        conversations=conversations,
        until=until,
        answers=erasure.answers | {entry.id for entry in erased},
        sources=frozenset(gone),
    )
    return _with_replies(storage, traced)


def _with_replies(storage: MemoryStorage, erasure: Erasure) -> Erasure:
    """A reply is repeated in other customers' drafts, and in what is kept or offered of those."""
    lost = _replies_lost(storage, erasure)
    # The lead deletes a reply when a better one was made of it, and that one must stay.
    origins = {name for id, name in lost.items() if REPLIES.reference(id) not in erasure.rows}
    if heirs := offered_from(storage.home, origins | references.customers_in(erasure.sources)):
        erasure = replace(erasure, rows=erasure.rows | {REPLIES.reference(r.id) for r in heirs})
        lost = _replies_lost(storage, erasure)
    return replace(erasure, sources=erasure.sources | _with_copies(storage, lost.values()))


def _replies_lost(storage: MemoryStorage, erasure: Erasure) -> dict[object, str]:
    """The reference of each reply that goes or loses words, by its id."""
    return {
        id: references.of_reply(str(id))
        for id, reply in REPLIES.reached(storage.home, erasure).items()
        if (REPLIES.left_of(erasure, reply) or {}).get("text") != reply["text"]
    }


def _cases_deleted_as_rows(storage: MemoryStorage, erasure: Erasure) -> set[str]:
    """So the ledger names a case that was deleted while cases had a table of their own."""
    cases = storage.cases.find(Where()) if erasure.rows and not erasure.within else ()
    return {case.key for case in cases if references.digest("cases", case.case_id) in erasure.rows}


def _selected(storage: MemoryStorage, erasure: Erasure) -> list[Memory]:
    """The memories that the erasure names, by key, by subject or by their ticket."""
    found = storage.store.find(replace(EVERY, keys=tuple(erasure.memories)))
    if subject := erasure.subject:
        names = references.distinct(n for n in storage.store.spellings() if subject.is_among([n]))
        found += [
            memory
            for name in names
            for memory in storage.store.find(replace(EVERY, namespace=name))
            if subject.covers([name], [memory.user], memory.conversation, memory.created_at)
        ]
    if erasure.tickets:
        found += [m for m in storage.store.find(EVERY) if m.conversation in erasure.tickets]
    return stored_by_then(storage, erasure, found)


def stored_by_then(
    storage: MemoryStorage, erasure: Erasure, memories: list[Memory]
) -> list[Memory]:
    """Limit an erasure to what was stored before it, since a remote store is in no backup."""
    if erasure.moment is None or storage.settings.memory.store == "sqlite":
        return memories
    return [memory for memory in memories if memory.position <= erasure.moment]


def _known_conversations(storage: MemoryStorage, log: Iterable[LogEntry]) -> list[_Known]:
    known = [(c.key, c.user, c.id, tuple(c.namespaces)) for c in storage.cases.find(Where())]
    return known + [
        (key, entry.user, entry.conversation, tuple(entry.namespaces))
        for entry in log
        if entry.conversation and (key := _key_of(entry))
    ]


def _conversations_behind(
    subject: Subject | None, memories: Collection[Memory], known: Collection[_Known]
) -> set[str]:
    """The keys of the subject's conversations, and of those that the memories came from."""
    customers = {references.of_namespace(memory.namespace) for memory in memories}
    customers.update([subject.customer] if subject and subject.customer else ())
    tied = {
        key
        for key, *_, names in known
        if customers.intersection(map(references.of_namespace, names))
    }
    # An id that recurs with other namespaces only is another customer's conversation.
    foreign = {key for key, *_, names in known if names} - tied
    found = {key for memory in memories for key in _named_origins(memory)}
    found |= {
        references.of_conversation(memory.user, memory.conversation)
        for memory in memories
        if memory.conversation and not _named_origins(memory)
    } - foreign
    if subject is None:
        return found
    matching = {key for key, user, id, _ in known if subject.includes([user], id)}
    if subject.customer is None:
        return found | matching
    return found | (matching - foreign if subject.conversation else matching & tied)


def _with_copies(storage: MemoryStorage, originals: Iterable[str]) -> set[str]:
    """The references, and those of the turns and memories drawn from them, even indirectly."""
    gone = newest = set(originals)
    while newest:
        drawn = storage.store.find(replace(EVERY, drawn_from=tuple(newest)))
        turns = storage.conversations.references(Where().overlaps("drawn_from", newest))
        newest = {*(references.of_memory(memory.key) for memory in drawn), *turns} - gone
        gone |= newest
    return gone


def _key_of(entry: LogEntry) -> str | None:
    return entry.conversation and references.of_conversation(entry.user, entry.conversation)


def _just_after(memories: Collection[Memory]) -> str | None:
    if not memories:
        return None
    newest = datetime.fromisoformat(max(memory.created_at for memory in memories))
    return timestamp(newest + _LOGGING_DELAY)


def _named_origins(memory: Memory) -> list[str]:
    return [name for name in memory.drawn_from if name.startswith("conversation:")]
