"""Keeping a language model's replies, so that a backtest sends no request twice."""

import hashlib
import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import TYPE_CHECKING

from caselore.core.errors import BusyError
from caselore.core.files import read_state, write_state
from caselore.core.home import Home
from caselore.core.records import LlmUsage
from caselore.core.settings import Settings
from caselore.eval.report import store
from caselore.models.chat import (
    ChatModel,
    GenerationError,
    Message,
    Schema,
    UnfinishedError,
    Waiting,
    WindowError,
)
from caselore.models.llm import UNATTENDED_RETRIES
from caselore.models.meter import Meter

if TYPE_CHECKING:
    from caselore.models.chat_endpoint import ChatEndpoint


class Requests:
    """A file for each reply. Erasure empties the folder as it does a report's."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self.paid, self._home, self._folder = LlmUsage(), home, store.requests_folder(home)
        with store.reports_lock(home):
            self._folder.mkdir(parents=True, exist_ok=True)
            rules, earlier = store.redaction_digest(settings), store.read_contents(self._folder)
            if not earlier or earlier.redaction != rules:
                store.strip_report(self._folder)
            store.write_contents(self._folder, store.Contents([], rules))

    def get(self, key: str) -> tuple[str, LlmUsage] | None:
        with self.unerased():
            stored = read_state(self._folder / f"{key}.json")
        return (stored["text"], LlmUsage(**stored["usage"])) if stored else None

    def put(self, key: str, text: str, usage: LlmUsage) -> None:
        with self.unerased():
            write_state(self._folder / f"{key}.json", {"text": text, "usage": asdict(usage)})

    @contextmanager
    def unerased(self) -> Iterator[None]:
        """A run holds text in memory, which an erasure since its start may have covered."""
        with store.reports_lock(self._home):
            if store.read_contents(self._folder) is None:
                raise BusyError("Something was erased during the backtest. Run it again.")
            yield


class KeptModel(ChatModel):
    """`usage` counts kept replies too. `failure` is the endpoint's, which a caller may hide."""

    def __init__(self, endpoint: "ChatEndpoint", meter: Meter, requests: Requests) -> None:
        super().__init__(endpoint, meter)
        self.failure: GenerationError | None = None
        self._requests = requests

    @property
    def tokens(self) -> int:
        return self.usage.prompt_tokens + self.usage.completion_tokens

    def stream(
        self, messages: Sequence[Message], reply_tokens: int, schema: Schema | None = None
    ) -> Generator[str | Waiting, None, str]:
        llm = self._endpoint.settings
        asked = (
            llm.endpoint,
            llm.model,
            llm.temperature,
            llm.reasoning_effort,
            reply_tokens,
            schema,
        )
        key = hashlib.sha256(json.dumps([asked, [*map(asdict, messages)]]).encode()).hexdigest()
        if kept := self._requests.get(key):
            self.usage += kept[1]
            yield kept[0]
            return kept[0]
        model = ChatModel(self._endpoint, self._meter, is_urgent=False, retries=UNATTENDED_RETRIES)
        try:
            text = yield from model.stream(messages, reply_tokens, schema)
        except GenerationError as error:
            if not isinstance(error, UnfinishedError | WindowError):
                self.failure = error
            raise
        finally:
            self.usage += model.usage
            self._requests.paid += model.usage
        self._requests.put(key, text, model.usage)
        return text
