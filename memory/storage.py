"""A home's storage, with its conversations and long-term memories."""

import threading
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from caselore.core.home import Home
from caselore.core.records import Turn
from caselore.core.settings import Settings
from caselore.memory.conversations import Conversations
from caselore.memory.records import Memory
from caselore.memory.stores import open_store
from caselore.memory.stores.folded import FoldedStore
from caselore.state.storage import Storage

_LISTING_SECONDS = 60


class MemoryStorage(Storage):
    def __init__(self, home: Home, settings: Settings) -> None:
        super().__init__(home, settings)
        self.conversations = Conversations(home)
        self.cases = self.conversations.cases
        self._numbering = threading.Lock()
        self._next_position = 0

    @cached_property
    def store(self) -> FoldedStore:
        settings = self.settings.memory
        seconds = 0 if settings.store in ("sqlite", "in-memory") else _LISTING_SECONDS
        return FoldedStore(open_store(self.home, settings), cache_seconds=seconds)

    @property
    def is_blank(self) -> bool:
        """Whether nothing has ever been remembered."""
        has_state = self.home.state_file.exists() or self.home.has_had("state")
        return self.settings.memory.store == "sqlite" and not has_state

    def put(self, memories: Sequence[Memory]) -> list[Memory]:
        """Redact records, and store them in the order given."""
        with self._numbering:
            first = max(time.time_ns() // 1000, self._next_position)
            self._next_position = first + len(memories)
        masked = [replace(self.redact_memory(m), position=n) for n, m in enumerate(memories, first)]
        if masked:
            self.note_rules()
            self.store.put(masked)
        return masked

    def redact_memory(self, memory: Memory) -> Memory:
        from caselore.core.documents import Document

        metadata = memory.metadata
        if metadata:  # as a ticket's fields are: with each name as the context of its value
            ticket = Document(doc_id="", source="", title="", blocks=(), kind="ticket")
            metadata = self._redactor.redact_document(replace(ticket, metadata=metadata)).metadata
        said = tuple(Turn(turn.role, self.redact(turn.text)) for turn in memory.said)
        return replace(memory, text=self.redact(memory.text), said=said, metadata=metadata)
