"""Erasing a customer, a user, a conversation or some memories."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from difflib import get_close_matches
from typing import Any

from caselore.core.clock import timestamp
from caselore.core.database import Where
from caselore.erasure.inventory import STORES
from caselore.erasure.namesakes import customer_meant
from caselore.erasure.records import Account, erase_records, finish_erasures, redact_again
from caselore.erasure.trace import trace
from caselore.memory.records import EXPORT_FORMAT, TEAM, Memory
from caselore.memory.service import Memories
from caselore.memory.storage import MemoryStorage
from caselore.memory.stores.protocol import Selection, owned_by, visible_to
from caselore.state import references, sentences
from caselore.state.checks import check_names, check_namespace, checked_date
from caselore.state.store import Erasure, Record, Subject
from caselore.state.table import Table

_log = logging.getLogger(__name__)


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
        named, namespace = namespace, self.customer(namespace) if ids is None else namespace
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
            if named != namespace and not dry_run:  # a backup may hold them under the bare name
                erase_records(self._storage, _of_customer(named))
        elif ids is not None:
            erasure = replace(erasure, sentences=self._sentences(erasure, memories))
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
        """All that is held on one customer, by store, without its copies in others' records."""
        namespace = self.customer(namespace)
        traced = trace(self._storage, _of_customer(namespace))
        held = {
            store.name: own
            for store in STORES
            if (own := [r for r in store.find(self._storage, traced) if self._is_own(traced, r)])
        }
        if not held:
            near = ", ".join(_names_like(namespace, self.customers()))
            advice = f"Did you mean: {near}?" if near else "Check how the name is spelt."
            _log.warning("Nothing is held under the name %r. %s", namespace, advice)
        about = {"format": EXPORT_FORMAT, "customer": namespace, "exported_at": timestamp()}
        return about | {"stores": held}

    def customer(self, name: str) -> str:
        """The customer whom a name means. A name that several have is refused."""
        check_namespace(name)
        return customer_meant(name, self.customers())

    def customers(self) -> list[str]:
        """Every customer on whom anything is held, though it be only a case or a question."""
        storage = self._storage
        names = [*storage.store.spellings()]
        names += [n for c in storage.cases.find(Where()) for n in c.namespaces]
        names += [name for entry in storage.log.find(Where()) for name in entry.namespaces]
        names += [
            n for t in STORES if isinstance(t, Table) for n in t.customers_named(storage.home)
        ]
        others = (name for name in references.distinct(names) if references.fold(name) != TEAM)
        return sorted(others, key=references.fold)

    def _is_own(self, traced: Erasure, record: Record) -> bool:
        """False for what is filed under another customer, or quotes another's memory."""
        names = record.get("namespaces") or [record.get("namespace") or TEAM]
        if "said_at" in record:  # a turn
            key = references.of_conversation(record["user"], record["conversation"])
            names = getattr(self._storage.cases.get(key), "namespaces", ())
        team = {references.of_namespace(TEAM)}
        filed = {*map(references.of_namespace, names)} - team
        quoted = references.customers_in(record.get("drawn_from") or ())
        return (not filed or bool(filed & traced.sources)) and quoted - team <= traced.sources

    def _sentences(self, erasure: Erasure, memories: Sequence[Memory]) -> frozenset[str]:
        """What lessons and replies must lose with these memories. The rest of them stays."""
        traced, home = trace(self._storage, erasure), self._storage.home
        texts = (
            row[name] or ""
            for table in STORES
            if isinstance(table, Table) and table.answer
            for row in table.reached(home, traced).values()
            for name in table.text
        )
        told = [text for memory in memories for text in _told(memory)]
        return sentences.marks_of(told, texts) | erasure.memories  # never empty, even for an answer


def _told(memory: Memory) -> Iterator[str]:
    """The words of a memory that are not Caselore's own answers."""
    if memory.metadata.get("role") not in ("assistant", "summary"):
        yield memory.text
    yield from (turn.text for turn in memory.said if turn.role == "user")


def _names_like(name: str, known: Sequence[str]) -> list[str]:
    wanted, folded = references.fold(name), {references.fold(each): each for each in known}
    near = [each for each in folded if wanted in each or each in wanted]
    return [folded[each] for each in (near or get_close_matches(wanted, folded))[:5]]


def erase_conversation(storage: MemoryStorage, id: str, user: str | None) -> None:
    key = references.of_conversation(user, id)
    erase_records(storage, Erasure(conversations=frozenset({key}), within=id))
