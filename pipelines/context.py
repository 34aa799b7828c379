"""What every call works with: a home, its settings, and the stores opened under them."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from caselore.core.errors import CaseloreError
from caselore.core.home import Home
from caselore.core.settings import Overrides, Settings
from caselore.core.settings.watching import WatchedSettings
from caselore.learning.feedback import Feedback
from caselore.learning.lessons import Teaching
from caselore.learning.replies import Replies
from caselore.memory.storage import MemoryStorage
from caselore.retrieval.knowledge import Knowledge, LiveKnowledge
from caselore.state.store import Erasure
from caselore.state.usage import UsageCounts

if TYPE_CHECKING:
    from caselore.erasure.people import ErasableMemories
    from caselore.memory.service import OpenConversations

Service = TypeVar("Service")


@dataclass(frozen=True)
class Context:
    """It never changes: when the settings do, a new one takes its place."""

    home: Home
    settings: Settings
    live: LiveKnowledge
    storage: MemoryStorage
    _services: dict[object, Any] = field(default_factory=dict, repr=False)

    def shared(self, service: Callable[["Context"], Service]) -> Service:
        """This context's one instance of a service that is built on it."""
        if service not in self._services:
            self._services.setdefault(service, service(self))
        return cast(Service, self._services[service])

    @property
    def knowledge(self) -> Knowledge:
        """The live snapshot. Keep it for the length of one request."""
        return self.live.current()

    def redact(self, text: str) -> str:
        return self.storage.redact(text)

    @cached_property
    def memory(self) -> "ErasableMemories":
        from caselore.erasure.people import ErasableMemories

        return ErasableMemories(self.storage)

    @cached_property
    def conversations(self) -> "OpenConversations":
        from caselore.memory.service import OpenConversations

        return OpenConversations(self.memory)

    @cached_property
    def lessons(self) -> Teaching:
        return Teaching(self.storage, self.live)

    @cached_property
    def replies(self) -> Replies:
        # Migrating finds old turns by the words of their replies, so it precedes any rewording.
        self.storage.conversations.migrate()
        return Replies(self.storage, self.live, self.usage, self._erase)

    @cached_property
    def usage(self) -> UsageCounts:
        return UsageCounts(self.home)

    @cached_property
    def feedback(self) -> Feedback:
        log = self.storage.log
        return Feedback(log, self.usage, self.live, self.lessons, lambda: self.conversations)

    def _erase(self, erasure: Erasure) -> None:
        from caselore.erasure.records import erase_records

        erase_records(self.storage, erasure)

    def delete_conversation(self, id: str, user: str | None) -> None:
        from caselore.erasure.people import erase_conversation

        self.conversations.get(id, user)
        erase_conversation(self.storage, id, user)


class Configured(NamedTuple):
    """The first two arguments of most pipelines."""

    home: Home
    settings: Settings


class Contexts:
    """The one rule for settings: they are read again whenever caselore.toml has changed."""

    def __init__(self, home: Home, overrides: Overrides) -> None:
        self.overrides = dict(overrides)
        self._home, self._live, self._lock = home, LiveKnowledge(home), threading.Lock()
        self._file = WatchedSettings(home, self.overrides)
        self._context = self._built()

    def current(self) -> Context:
        """The context of the last whole and valid settings, so that a typo stops no rep."""
        with self._lock:
            self._file.look_again()
            if self._context.settings is not self._file.settled:
                self._context = self._built()
            self._live.follow(self._file.settled, self._file.latest)
            return self._context

    def checked(self) -> Configured:
        """The home and its settings, for work that must not run on outdated ones."""
        self.current()
        if self._file.fault:
            raise CaseloreError(self._file.fault)
        return Configured(self._home, self._file.latest)

    def choose_model(self, model: str) -> None:
        """Store the encoder's name, or the next scheduled run would embed everything back."""
        from caselore.core.settings.editing import edit_settings
        from caselore.models.encoder import load_encoder, portable

        wanted = self.checked().settings.embedding.model_copy(update={"model": model})
        embedding = portable(wanted)
        load_encoder(embedding)
        edit_settings(self._home, {("embedding", "model"): embedding.model})
        self.overrides["embedding"] = {
            **self.overrides.get("embedding", {}),
            "model": embedding.model,
        }
        with self._lock:
            self._file.look_again(force=True)

    def _built(self) -> Context:
        settings = self._file.settled
        return Context(self._home, settings, self._live, MemoryStorage(self._home, settings))
