"""What every part of the Python API shares."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from caselore.core.errors import UsageError
from caselore.core.home import Home
from caselore.core.records import Hit, Turn
from caselore.core.settings import Overrides, load_settings
from caselore.retrieval.knowledge import LiveKnowledge

if TYPE_CHECKING:
    from caselore.core.redaction import Redactor

History = Iterable[Turn | Mapping[str, Any]]


class Base:
    def __init__(
        self, home: str | os.PathLike[str] | None = None, *, settings: Overrides | None = None
    ) -> None:
        self._home = Home.find(home)
        self._overrides = dict(settings or {})
        self._settings = load_settings(self._home.settings_file, self._overrides)
        self._live = LiveKnowledge(self._home)

    @property
    def home(self) -> Path:
        return self._home.path

    @cached_property
    def _redactor(self) -> "Redactor":
        from caselore.core.redaction import Redactor

        return Redactor(self._settings.redaction)

    def _redact(self, text: str) -> str:
        return self._redactor.redact(text)

    def _reload_settings(self) -> None:
        self._settings = load_settings(self._home.settings_file, self._overrides)
        self.__dict__.pop("_redactor", None)


def turns_of(history: History) -> tuple[Turn, ...]:
    try:
        turns = tuple(t if isinstance(t, Turn) else Turn(t["role"], t["text"]) for t in history)
    except (KeyError, TypeError):
        turns = None
    if turns is None or not all(
        turn.role in ("user", "assistant") and isinstance(turn.text, str) for turn in turns
    ):
        raise UsageError('Give history as a list of {"role": "user" or "assistant", "text": "…"}.')
    return turns


def for_outsiders(hit: Hit) -> Hit:
    """A public passage without the team's own paths and fields."""
    tags = {"tags": hit.metadata["tags"]} if "tags" in hit.metadata else {}
    return replace(hit, source=None, metadata=tags)
