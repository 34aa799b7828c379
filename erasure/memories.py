"""How memories, conversations and the query log are erased and redacted again."""

from dataclasses import asdict, replace

from caselore.core.database import Where
from caselore.erasure.trace import stored_by_then, trace
from caselore.memory.records import Memory
from caselore.memory.storage import MemoryStorage
from caselore.memory.stores.protocol import EVERY
from caselore.state import references
from caselore.state.store import Erasure, Record, Store


class _Log(Store[MemoryStorage]):
    def find(self, storage: MemoryStorage, erasure: Erasure) -> list[Record]:
        return [asdict(entry) for entry in storage.log.find(Where().among("id", erasure.answers))]

    def erase(self, storage: MemoryStorage, erasure: Erasure) -> None:
        storage.log.remove(Where().among("id", erasure.answers))
        if erasure.is_quoted_elsewhere:
            storage.log.unlink(erasure.sources)

    def redact(self, storage: MemoryStorage) -> None:
        storage.log.rewrite(storage.redact)


class _Turns(Store[MemoryStorage]):
    def find(self, storage: MemoryStorage, erasure: Erasure) -> list[Record]:
        return storage.conversations.export(self._where(erasure), storage.redact)

    def erase(self, storage: MemoryStorage, erasure: Erasure) -> None:
        # What a rep added to a saved reply is another customer's. Beside an erased document, it
        # may well retell that, so it goes.
        if not erasure.documents and (replies := references.replies_in(erasure.sources)):
            others = Where().overlaps("drawn_from", replies)
            storage.cases.spare_own_words(others, but_for=erasure.conversations)
        storage.conversations.remove_turns(self._where(erasure))
        if erasure.is_quoted_elsewhere:  # a draft may have been stored since it was traced
            storage.conversations.remove_turns(Where().overlaps("drawn_from", erasure.sources))

    def redact(self, storage: MemoryStorage) -> None:
        storage.conversations.rewrite(storage.redact)

    def _where(self, erasure: Erasure) -> Where:
        return Where().among("number", references.turn_numbers(erasure.sources))


class _Cases(Store[MemoryStorage]):
    """What a rep has filled in. A conversation that was touched after `until` keeps it."""

    def find(self, storage: MemoryStorage, erasure: Erasure) -> list[Record]:
        names = ("user", "namespaces", "updated_at", "customer", "facts", "filter", "typed")
        return [
            {"conversation": case.id} | {name: getattr(case, name) for name in names}
            for case in storage.cases.find(self._where(erasure))
            if case.case_id
        ]

    def erase(self, storage: MemoryStorage, erasure: Erasure) -> None:
        storage.conversations.remove(self._where(erasure))

    def redact(self, storage: MemoryStorage) -> None:
        storage.cases.redact(storage)

    def _where(self, erasure: Erasure) -> Where:
        return Where().among("key", erasure.conversations).add("updated_at < ?", erasure.until)


class _Memories(Store[MemoryStorage]):
    def find(self, storage: MemoryStorage, erasure: Erasure) -> list[Record]:
        return [memory.to_dict() for memory in self._reached(storage, erasure)[::-1]]

    def erase(self, storage: MemoryStorage, erasure: Erasure) -> None:
        keys = tuple(memory.key for memory in self._reached(storage, erasure))
        storage.store.delete(replace(EVERY, keys=keys))
        if (settings := storage.settings).memory.store != "sqlite":
            # A team that has moved to another store may have left its records in the default one.
            default = settings.memory.model_copy(update={"store": "sqlite"})
            left = MemoryStorage(storage.home, settings.model_copy(update={"memory": default}))
            self.erase(left, trace(left, erasure))

    def redact(self, storage: MemoryStorage) -> None:
        stored = storage.store.find(EVERY)
        if changed := [masked for m in stored if (masked := storage.redact_memory(m)) != m]:
            storage.store.put(changed)

    def _reached(self, storage: MemoryStorage, erasure: Erasure) -> list[Memory]:
        found = storage.store.find(replace(EVERY, keys=references.memory_keys(erasure.sources)))
        return stored_by_then(storage, erasure, found)


QUERY_LOG = _Log(name="query_log", tables=("query_log",))
CONVERSATIONS = _Turns(name="conversation_turns", tables=("turns",))
CASES = _Cases(name="cases", tables=("conversations",))
MEMORIES = _Memories(name="memories", tables=("memories", "memory_revisions"), files=("qdrant/*",))
