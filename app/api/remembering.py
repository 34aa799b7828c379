"""Conversations, and the way to long-term memory. A conversation's id is its user's own."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from caselore.api.base import Base
from caselore.core.errors import NotFoundError, UsageError
from caselore.memory.checks import check_names
from caselore.memory.conditions import Where
from caselore.memory.records import Conversation, Memory
from caselore.memory.references import of_conversation

if TYPE_CHECKING:
    from caselore.api.memories import Memories
    from caselore.memory.exchange import Exchange
    from caselore.memory.storage import Storage

_opening = threading.RLock()


class Remembering(Base):
    _opened_storage: "Storage | None" = None
    _opened_memory: "Memories | None" = None

    @property
    def memory(self) -> "Memories":
        """Long-term memory: add, search, list, count, delete, prune, export, import, distill."""
        from caselore.api.memories import Memories

        with _opening:
            if self._opened_memory is None or self._opened_memory._storage is not self._storage:
                self._opened_memory = Memories(self._storage)
            return self._opened_memory

    def conversation(self, id: str, *, user: str | None = None) -> Conversation:
        """An open conversation, with its redacted turns."""
        check_names(conversation=id or "", user=user)
        key, conversations = of_conversation(user, id), self.memory._storage.conversations
        if not (found := conversations.get(key)):
            raise NotFoundError(
                f"No open conversation of yours is called {id!r}; check its id and the user."
            )
        return replace(found, turns=tuple(item.turn for item in conversations.turns(key)))

    def conversations(self, *, user: str | None = None) -> list[Conversation]:
        """The user's open conversations, newest first, without their turns."""
        check_names(user=user)
        own = Where().owned_by([user])
        return list(self.memory._storage.conversations.find(own).values())

    def end_conversation(
        self,
        id: str,
        *,
        user: str | None = None,
        namespace: str | None = None,
        private: bool = False,
    ) -> list[Memory]:
        """Store a conversation through the summariser, and close it.

        It goes to the one namespace that it was asked with, unless another is named. The records
        are shared with the other reps, unless they are `private`.
        """
        from caselore.memory.ending import end_conversation

        found = self.conversation(id, user=user)
        check_names(namespace=namespace)
        if private and user is None:
            raise UsageError("Private memories need an owner; name the user.")
        if namespace is None and len(found.namespaces) != 1:
            asked_with = f" It was asked with: {', '.join(found.namespaces)}."
            raise UsageError(
                "Name the namespace that this conversation belongs in, usually the customer's."
                + (asked_with if found.namespaces else "")
            )
        key, place = of_conversation(user, id), namespace or found.namespaces[0]
        stored = end_conversation(self._storage, key, found, place, private=private)
        self.memory._long_term.embed(stored)
        return stored

    def delete_conversation(self, id: str, *, user: str | None = None) -> None:
        """Erase an open conversation and its log entries, storing nothing."""
        from caselore.memory.erasing import erase_conversation

        self.conversation(id, user=user)
        self.memory._follow(erase_conversation(self._storage, of_conversation(user, id)))

    @property
    def _storage(self) -> "Storage":
        from caselore.memory.storage import Storage

        with _opening:
            if self._opened_storage is None or self._opened_storage.settings is not self._settings:
                self._opened_storage = Storage(self._home, self._settings)
            return self._opened_storage

    def _exchange(
        self, question: str, user: str | None, conversation: str | None, namespaces: Sequence[str]
    ) -> "Exchange":
        from caselore.memory.exchange import Exchange

        memory = self.memory
        return Exchange(
            memory._storage,
            memory._meaning,
            memory._long_term,
            question=question,
            user=user,
            conversation=conversation,
            namespaces=namespaces,
        )
