"""Dropping the memories, conversations and log entries that have grown too old."""

from caselore.core.clock import days_ago
from caselore.core.database import Where
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.memory.ending import end_conversation
from caselore.memory.storage import MemoryStorage
from caselore.memory.stores.protocol import Selection
from caselore.models.chat import result_of


def prune_memories(
    storage: MemoryStorage, selection: Selection, keep: int | None, days: float | None
) -> int:
    """Drop all but the newest `keep`, and all that are older than `days`."""
    if keep is None and days is None:
        return 0
    oldest = "" if days is None else days_ago(days)
    keys = tuple(
        memory.key
        for newer, memory in enumerate(storage.store.find(selection))
        if memory.created_at < oldest or (keep is not None and newer >= keep)
    )
    storage.store.delete(Selection(namespace=selection.namespace, users=selection.users, keys=keys))
    return len(keys)


def apply_retention(storage: MemoryStorage) -> dict[str, int]:
    """Apply the settings to the whole home, and count what was dropped."""
    settings = storage.settings.memory
    dropped = {"memories": 0, "conversations": 0, "log_entries": 0}
    if storage.is_blank:
        return dropped
    if settings.end_idle_days is not None:
        _end_idle(storage, settings.end_idle_days)
    if settings.max_episodes is not None or settings.episode_days is not None:
        for namespace in storage.store.count(Selection(namespace=None, users=None)):
            episodes = Selection(namespace=namespace, users=None, kind="episodic")
            dropped["memories"] += prune_memories(
                storage, episodes, settings.max_episodes, settings.episode_days
            )
    dropped["conversations"] = storage.conversations.remove(_idle_for(settings.conversation_days))
    dropped["log_entries"] = len(storage.log.remove_expired())
    if any(dropped.values()):
        storage.scrub()
    return dropped


def _end_idle(storage: MemoryStorage, days: float) -> None:
    for key, conversation in storage.conversations.find(_idle_for(days)).items():
        if len(conversation.namespaces) == 1:  # else only a person knows where it belongs
            namespace = conversation.namespaces[0]
            result_of(end_conversation(storage, key, conversation, namespace, private=False))


def _idle_for(days: float) -> Where:
    return Where().add("updated_at < ?", days_ago(days))


def prune(home: Home, settings: Settings) -> dict[str, int]:
    """Apply retention. Returns how many memories, conversations and log entries were dropped."""
    return apply_retention(MemoryStorage(home, settings))
