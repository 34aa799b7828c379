"""Erasing a customer, a user, a conversation or some memories."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from caselore.core.clock import timestamp
from caselore.erasure.inventory import STORES
from caselore.erasure.records import Account, erase_records, finish_erasures, redact_again
from caselore.erasure.trace import trace
from caselore.memory.records import EXPORT_FORMAT
from caselore.memory.service import Memories
from caselore.memory.storage import MemoryStorage
from caselore.memory.stores.protocol import Selection, owned_by, visible_to
from caselore.state import references
from caselore.state.checks import check_names, check_namespace, checked_date
from caselore.state.store import Erasure, Subject


def _of_customer(namespace: str) -> Erasure:
    spelt = frozenset({references.of_spelling(namespace)})
    return Erasure(subject=Subject.of(namespace), sources=spelt)


class ErasableMemories(Memories):
    """`Caselore.memory`. Deleting a memory also reaches its copies in every other store."""

    def __init__(self, storage: MemoryStorage) -> None:
        """What a killed erasure left is finished first."""
        finish_erasures(storage)
        redact_again(storage)
        super().__init__(storage)

    def delete(
        self,
        namespace: str,
        *,
        user: str | None = None,
        shared: bool = False,
        conversation: str | None = None,
        before: str | datetime | None = None,
        ids: Sequence[str] | None = None,
    ) -> int:
        """Erase the records that meet every filter, with their conversations and log entries.

        `user` limits it to that user's own, and `shared` adds the shared ones to those. With no
        filter, all of the namespace goes. Returns how many memories went.
        """
        return self.erase(
            namespace, user=user, shared=shared, conversation=conversation, before=before, ids=ids
        ).deleted

    def erase(
        self,
        namespace: str,
        *,
        user: str | None = None,
        shared: bool = False,
        conversation: str | None = None,
        before: str | datetime | None = None,
        ids: Sequence[str] | None = None,
        dry_run: bool = False,
    ) -> Account:
        """As `delete`, but says what went from each store, and what is out of reach."""
        check_namespace(namespace, user=user, conversation=conversation)
        selection = Selection(
            namespace=namespace,
            users=visible_to(user) if shared else owned_by(user),
            ids=None if ids is None else (ids,) if isinstance(ids, str) else tuple(ids),
            conversation=conversation,
            before=None if before is None else checked_date(before),
        )
        for name in selection.ids or ():
            check_names(id=name)
        memories = self._storage.store.find(selection)
        if conversation is not None and selection.users is not None:
            # Ending a user's conversation stores shared records, which name it by digest.
            origins = tuple(references.of_conversation(u, conversation) for u in selection.users)
            shared_ones = replace(selection, users=(None,), drawn_from=origins)
            memories += self._storage.store.find(shared_ones)
        subject = Subject.of(namespace, selection.users, conversation, selection.before)
        keys = frozenset(memory.key for memory in memories)
        erasure = Erasure(subject=subject if ids is None else None, memories=keys)
        if selection == Selection(namespace=namespace, users=None):
            erasure = _of_customer(namespace)
        return erase_records(self._storage, erasure, dry_run=dry_run)

    def erase_user(self, user: str, *, dry_run: bool = False) -> Account:
        """Erase all that a user asked, stored or taught, in every namespace, and their keys."""
        check_names(user=user or "")
        # The shared records that their conversations left hold their words, but not their name.
        left = frozenset(
            memory.key
            for memory in self._storage.store.find(Selection(namespace=None, users=(None,)))
            if memory.conversation
            and references.of_conversation(user, memory.conversation) in memory.drawn_from
        )
        erasure = Erasure(subject=Subject.of(users=[user]), memories=left)
        return erase_records(self._storage, erasure, dry_run=dry_run)

    def export_customer(self, namespace: str) -> dict[str, Any]:
        """All that is held on one customer, by store: what erasing them would remove."""
        check_namespace(namespace)
        traced = trace(self._storage, _of_customer(namespace))
        held = {s.name: found for s in STORES if (found := s.find(self._storage, traced))}
        about = {"format": EXPORT_FORMAT, "customer": namespace, "exported_at": timestamp()}
        return about | {"stores": held}


def erase_conversation(storage: MemoryStorage, id: str, user: str | None) -> None:
    key = references.of_conversation(user, id)
    erase_records(storage, Erasure(conversations=frozenset({key})))
