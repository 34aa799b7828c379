"""Long-term memories by namespace, and open conversations. `erasure/people.py` deletes them."""

import builtins
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import get_args

from caselore.core.clock import timestamp
from caselore.core.database import Where
from caselore.core.errors import NotFoundError, UsageError
from caselore.core.progress import Progress
from caselore.core.records import MODES, Mode
from caselore.memory.distill import propose
from caselore.memory.ending import end_conversation
from caselore.memory.exchange import FEEDBACK, Exchange, memories_among
from caselore.memory.recall import LongTerm
from caselore.memory.records import TEAM, Conversation, Memory, MemoryKind, Proposal
from caselore.memory.retention import apply_retention, prune_memories
from caselore.memory.similarity import Embedder
from caselore.memory.storage import MemoryStorage
from caselore.memory.stores.protocol import Selection, owned_by, visible_to
from caselore.memory.transfer import Line, new_id, read_records
from caselore.models.chat import Waiting
from caselore.retrieval.query import check_query
from caselore.state import references
from caselore.state.checks import (
    MAX_TEXT,
    check_choice,
    check_counts,
    check_names,
    check_namespace,
    checked_namespaces,
)
from caselore.state.query_log import LogEntry


class Memories:
    """A record belongs to one user, or with `user=None` is shared by the namespace's readers.

    A reader sees the shared records and their own. `delete`, `prune`, `export` and
    `import_records` are an operator's tools: with no user, they reach every user's records.
    """

    def __init__(self, storage: MemoryStorage) -> None:
        self._storage, self._embedder = storage, Embedder(storage.settings)
        self._long_term = LongTerm(storage, self._embedder)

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
            namespace=self._storage.store.spelling(namespace),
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
        selection = replace(_readable(namespace, user, False, kind, None), users=owned_by(user))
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
        spelling = self._storage.store.spelling(namespace)
        return len(self._put(read_records(spelling, records, user), progress))

    def distill(
        self, namespace: str, *, user: str | None = None, min_conversations: int = 2
    ) -> builtins.list[Proposal]:
        """Facts that episodes keep repeating. Nothing is stored until one is accepted."""
        check_counts(2, min_conversations=min_conversations)
        memories = self._storage.store.find(_readable(namespace, user, False, None, None))
        return propose(memories, self._embedder, min_conversations)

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
            namespace=self._storage.store.spelling(namespace),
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


def _checked_text(text: str) -> str:
    if not text.strip():
        raise UsageError("The text is empty; give the fact or the words to remember.")
    if len(text) > MAX_TEXT:
        raise UsageError(f"A memory holds up to {MAX_TEXT:,} characters; ingest longer texts.")
    return text.strip()


class OpenConversations:
    """The conversations that have not ended. A conversation's id is its user's own."""

    def __init__(self, memories: Memories) -> None:
        self._memories, self._storage = memories, memories._storage

    def get(self, id: str, user: str | None) -> Conversation:
        check_names(conversation=id or "", user=user)
        key, conversations = references.of_conversation(user, id), self._storage.conversations
        if not (found := conversations.get(key)):
            raise NotFoundError(
                f"No open conversation of yours is called {id!r}; check its id and the user."
            )
        return replace(found, turns=tuple(item.turn for item in conversations.turns(key)))

    def of(self, user: str | None) -> list[Conversation]:
        check_names(user=user)
        return list(self._storage.conversations.find(Where().owned_by([user])).values())

    def end(
        self, id: str, user: str | None, namespace: str | None, *, private: bool
    ) -> Generator[Waiting, None, list[Memory]]:
        found = self.get(id, user)
        check_names(namespace=namespace)
        if private and user is None:
            raise UsageError("Private memories need an owner; name the user.")
        if namespace is None and len(found.namespaces) != 1:
            asked_with = f" It was asked with: {', '.join(found.namespaces)}."
            raise UsageError(
                "Name the namespace that this conversation belongs in, usually the customer's."
                + (asked_with if found.namespaces else "")
            )
        key, place = references.of_conversation(user, id), namespace or found.namespaces[0]
        stored = yield from end_conversation(self._storage, key, found, place, private=private)
        self._memories._long_term.embed(stored)
        return stored

    def exchange(
        self,
        question: str,
        user: str | None,
        conversation: str | None,
        namespaces: Sequence[str],
        *,
        team_notes: bool = False,
    ) -> Exchange:
        """Memory's part in one redacted question."""
        return Exchange(
            self._storage,
            self._memories._embedder,
            self._memories._long_term,
            question=question,
            user=user,
            conversation=conversation,
            namespaces=namespaces,
            team_notes=team_notes,
        )

    def reweigh(self, entry: LogEntry, sources: Sequence[str], *, helpful: bool) -> None:
        """Credit or blame the memories among an answer's sources."""
        used = memories_among(
            self._storage, sources, checked_namespaces([*entry.namespaces, TEAM]), entry.user
        )
        # A changed verdict first takes back the earlier one.
        change = FEEDBACK * (1 if entry.helpful is None else 2)
        self._memories._long_term.reweigh(used, change if helpful else -change)
