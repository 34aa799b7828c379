"""`Caselore.memory`: long-term memories, by namespace."""

import builtins
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import get_args

from caselore.core.clock import timestamp
from caselore.core.errors import NotFoundError, UsageError
from caselore.core.progress import Progress
from caselore.core.records import MODES, Mode
from caselore.memory import references
from caselore.memory.checks import (
    MAX_TEXT,
    check_choice,
    check_counts,
    check_names,
    check_namespace,
    checked_date,
)
from caselore.memory.distilling import propose
from caselore.memory.erasing import Erased, erase
from caselore.memory.importing import Line, new_id, read_records
from caselore.memory.long_term import LongTerm
from caselore.memory.meaning import Meaning
from caselore.memory.records import Memory, MemoryKind, Proposal
from caselore.memory.retention import apply_retention, prune_memories
from caselore.memory.storage import Storage
from caselore.memory.stores.protocol import Selection, visible_to
from caselore.retrieval.query import check_query


class Memories:
    """A record belongs to one user, or with `user=None` is shared by the namespace's readers.

    A reader sees the shared records and their own. `delete`, `prune`, `export` and
    `import_records` are an operator's tools: with no user, they reach every user's records.
    """

    def __init__(self, storage: Storage) -> None:
        storage.redact_again()
        self._storage, self._meaning = storage, Meaning(storage.settings)
        self._long_term = LongTerm(storage, self._meaning)

    def add(
        self,
        namespace: str,
        text: str,
        *,
        user: str | None = None,
        conversation: str | None = None,
        kind: MemoryKind = "semantic",
    ) -> Memory:
        """Redact and store one record."""
        check_namespace(namespace, user=user, conversation=conversation)
        check_choice("kind", kind, get_args(MemoryKind))
        memory = Memory(
            id=new_id(),
            namespace=namespace,
            text=_checked_text(text),
            kind=kind,
            user=user,
            conversation=conversation,
            created_at=timestamp(),
        )
        return self._put([memory])[0]

    def search(
        self,
        namespace: str,
        query: str,
        *,
        k: int = 10,
        mode: Mode | None = None,
        user: str | None = None,
    ) -> builtins.list[Memory]:
        """The k best records, each with its `score`."""
        check_namespace(namespace, user=user)
        check_query(query)
        check_counts(1, k=k)
        check_choice("mode", mode, MODES)
        return self._long_term.search(namespace, query, user, k, mode)

    def list(
        self,
        namespace: str,
        *,
        user: str | None = None,
        all_users: bool = False,
        kind: MemoryKind | None = None,
        conversation: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> builtins.list[Memory]:
        """One page of records, newest first."""
        check_counts(0, limit=limit, offset=offset)
        selection = _readable(namespace, user, all_users, kind, conversation)
        return self._storage.store.find(selection, offset=offset, limit=limit)

    def count(
        self,
        namespace: str,
        *,
        user: str | None = None,
        all_users: bool = False,
        kind: MemoryKind | None = None,
        conversation: str | None = None,
    ) -> int:
        selection = _readable(namespace, user, all_users, kind, conversation)
        return sum(self._storage.store.count(selection).values())

    def namespaces(self, *, user: str | None = None, all_users: bool = False) -> dict[str, int]:
        """Each namespace in which the user sees any record, and how many."""
        check_names(user=user)
        selection = Selection(namespace=None, users=None if all_users else visible_to(user))
        return dict(sorted(self._storage.store.count(selection).items()))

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
        filter, all of the namespace goes.
        """
        check_namespace(namespace, user=user, conversation=conversation)
        selection = Selection(
            namespace=namespace,
            users=visible_to(user) if shared else _owned(user),
            ids=None if ids is None else (ids,) if isinstance(ids, str) else tuple(ids),
            conversation=conversation,
            before=None if before is None else checked_date(before),
        )
        for name in selection.ids or ():
            check_names(id=name)
        return self._follow(erase(self._storage, selection))

    def prune(
        self,
        namespace: str,
        *,
        keep: int | None = None,
        older_than_days: float | None = None,
        user: str | None = None,
        kind: MemoryKind | None = None,
    ) -> int:
        """Keep the newest records, or drop old ones. With no limit, the settings' limits apply."""
        check_counts(0, keep=keep, older_than_days=older_than_days)
        selection = replace(_readable(namespace, user, False, kind, None), users=_owned(user))
        if keep is None and older_than_days is None:
            settings = self._storage.settings.memory
            keep, older_than_days = settings.max_episodes, settings.episode_days
            selection = replace(selection, kind=kind or "episodic")
        if dropped := prune_memories(self._storage, selection, keep, older_than_days):
            self._storage.scrub()
        return dropped

    def apply_retention(self) -> dict[str, int]:
        """Prune the whole home by the settings, as the schedule does, and count what went."""
        return apply_retention(self._storage)

    def export(self, namespace: str, *, user: str | None = None) -> builtins.list[Memory]:
        """Records in the order that `import_records` restores: oldest first."""
        return self._storage.store.find(_readable(namespace, user, user is None, None, None))[::-1]

    def import_records(
        self,
        namespace: str,
        records: Iterable[Line],
        *,
        user: str | None = None,
        progress: Progress | None = None,
    ) -> int:
        """Store JSON lines, dictionaries or exported records, replacing any with the same id."""
        check_namespace(namespace, user=user)
        return len(self._put(read_records(namespace, records, user), progress))

    def distill(
        self, namespace: str, *, user: str | None = None, min_conversations: int = 2
    ) -> builtins.list[Proposal]:
        """Facts that episodes keep repeating. Nothing is stored until one is accepted."""
        check_counts(2, min_conversations=min_conversations)
        memories = self._storage.store.find(_readable(namespace, user, False, None, None))
        return propose(memories, self._meaning, min_conversations)

    def accept(
        self, namespace: str, proposal_id: str, *, user: str | None = None, text: str | None = None
    ) -> Memory:
        """Store a proposal as a fact, in other words if `text` is given.

        It is shared, unless it rests on any of the user's own episodes.
        """
        proposals = {proposal.id: proposal for proposal in self.distill(namespace, user=user)}
        if not (proposal := proposals.get(proposal_id)):
            raise NotFoundError(f"No proposal has the id {proposal_id!r} now; distill again.")
        fact = Memory(
            id=proposal.id,
            namespace=namespace,
            text=_checked_text(proposal.text if text is None else text),
            user=user if any(episode.user for episode in proposal.episodes) else None,
            created_at=timestamp(),
            drawn_from=tuple(references.of_memory(episode.key) for episode in proposal.episodes),
        )
        return self._put([fact])[0]

    def _put(
        self, memories: Sequence[Memory], progress: Progress | None = None
    ) -> builtins.list[Memory]:
        stored = self._storage.put(memories)
        self._long_term.embed(stored, progress)
        return stored

    def _follow(self, erased: Erased) -> int:
        """Take erased questions out of the reports and labels that were made from the log."""
        if erased.answer_ids:
            from caselore.eval.upkeep import forget_questions

            forget_questions(self._storage.home, erased.answer_ids)
        return erased.memories


def _readable(
    namespace: str,
    user: str | None,
    all_users: bool,
    kind: MemoryKind | None,
    conversation: str | None,
) -> Selection:
    check_namespace(namespace, user=user, conversation=conversation)
    check_choice("kind", kind, get_args(MemoryKind))
    users = None if all_users else visible_to(user)
    return Selection(namespace=namespace, users=users, kind=kind, conversation=conversation)


def _owned(user: str | None) -> tuple[str] | None:
    return None if user is None else (user,)


def _checked_text(text: str) -> str:
    if not text.strip():
        raise UsageError("The text is empty; give the fact or the words to remember.")
    if len(text) > MAX_TEXT:
        raise UsageError(f"A memory holds up to {MAX_TEXT:,} characters; ingest longer texts.")
    return text.strip()
