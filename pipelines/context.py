"""What every call works with: a home, its settings, and the stores opened under them."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from caselore.core.errors import CaseloreError
from caselore.core.files import file_version
from caselore.core.home import Home
from caselore.core.settings import Overrides, Settings, load_settings
from caselore.learning.feedback import Feedback
from caselore.learning.lessons import Teaching
from caselore.learning.replies import Replies
from caselore.memory.storage import MemoryStorage
from caselore.retrieval.knowledge import Knowledge, LiveKnowledge
from caselore.state.usage import UsageCounts

if TYPE_CHECKING:
    from caselore.erasure.people import ErasableMemories
    from caselore.memory.service import OpenConversations

Service = TypeVar("Service")
_log = logging.getLogger(__name__)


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
        return Replies(self.storage, self.live, self.lessons)

    @cached_property
    def usage(self) -> UsageCounts:
        return UsageCounts(self.home)

    @cached_property
    def feedback(self) -> Feedback:
        log = self.storage.log
        return Feedback(log, self.usage, self.live, self.lessons, lambda: self.conversations)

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
        self._version = file_version(home.settings_file)
        self._context, self._fault = self._load(), ""

    def current(self) -> Context:
        """The context of the last valid settings, so that a typo in the file stops no rep."""
        with self._lock:
            if (version := file_version(self._home.settings_file)) != self._version:
                self._version = version
                try:
                    self._context, self._fault = self._load(), ""
                except CaseloreError as error:
                    self._fault = str(error)
                    _log.warning("%s Questions are answered with the earlier settings.", error)
            return self._context

    def checked(self) -> Configured:
        """The home and its settings, for work that must not run on outdated ones."""
        context = self.current()
        if self._fault:
            raise CaseloreError(self._fault)
        return Configured(context.home, context.settings)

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
        self._version = ()

    def _load(self) -> Context:
        if self._home.has_lost_settings:
            _log.warning("%s is missing or empty. Run `caselore repair`.", self._home.settings_file)
        settings = load_settings(self._home.settings_file, self.overrides)
        return Context(self._home, settings, self._live, MemoryStorage(self._home, settings))
