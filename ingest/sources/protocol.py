"""What a kind of source is, and the changes that it reports.

An item is the unit that a source fetches whole: a file, a page, an article or a ticket. An item
that the source does not mention keeps its documents.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from caselore.core.documents import Document, Reading
from caselore.core.errors import CaseloreError
from caselore.core.files import read_state, write_state
from caselore.core.home import Home
from caselore.core.records import Audience
from caselore.core.settings import Settings
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.readers.job import FileJob


@dataclass(frozen=True)
class Fetched:
    """A new or changed item: its documents, or a file still to be read. Staging redacts it."""

    item: str
    fingerprint: str  # handed back as `known` next time
    content: Reading | FileJob
    modified_at: str | None = None  # dates the documents that give no date themselves
    amend: Callable[[Document], Document] | None = None  # adds what a file's bytes cannot tell


@dataclass(frozen=True)
class Gone:
    """An item that no longer exists."""

    item: str
    may_be_restricted: bool = False  # so no rollback may show it to customers again


@dataclass(frozen=True)
class Cursor:
    """Where the next run should resume. It is kept only if this run publishes."""

    value: dict[str, Any]
    has_more: bool = False  # this run stopped short of the end


# A bare Reading reports problems that change no document, such as a file that would not open.
Change = Fetched | Gone | Cursor | Reading


class Source(ABC):
    """A kind of source. Subclass it, and name the subclass as a source's `type`."""

    Options: ClassVar[type[SourceSettings]] = SourceSettings  # the keys of its table
    where_key: ClassVar[str] = "url"  # the required key that `sources add NAME WHERE` fills
    default_audience: ClassVar[Audience] = "internal"  # of articles that name none

    def __init__(self, name: str, home: Home, settings: Settings) -> None:
        self.name, self.home, self.settings = name, home, settings
        self.options = settings.sources[name]  # an instance of `Options`

    @classmethod
    def recognises(cls, where: str, given: Mapping[str, Any]) -> bool:
        """Whether `sources add` means this kind, given that address, those keys and no type."""
        return False

    def check(self) -> str | None:
        """A sentence on what the credentials can see, or None if there are none to try.

        `sources add` shows it. Raise UnreachableError if they are refused.
        """
        return None

    def leaves_out(self, item: str, document: Document) -> bool:
        """Whether today's settings rule out a document that was read earlier. It asks no server.

        A rollback or a restore brings back a document that has gone, unless this says so.
        """
        return False

    @abstractmethod
    def changes(self, known: Mapping[str, str], cursor: Mapping[str, Any]) -> Iterator[Change]:
        """What differs from `known`: each item's fingerprint, empty if it must be read again.

        Raising UnreachableError discards all that was yielded, and keeps the source as it was.
        Its message is stored as it is, so it must not quote a customer.
        """


class Memo:
    """Hints that spare a source work on its next run. Losing them costs only time."""

    def __init__(self, home: Home, source_name: str) -> None:
        self._file = home.cache / f"source-{short_digest(source_name.encode())}.json"
        try:
            self._stored: dict[str, list[Any]] = read_state(self._file).get("items", {})
        except CaseloreError:
            self._stored = {}
        self.hints = dict(self._stored)

    def save(self, items: Collection[str]) -> None:
        kept = {item: hint for item, hint in self.hints.items() if item in items}
        if kept != self._stored:
            self._file.parent.mkdir(exist_ok=True)
            write_state(self._file, {"items": kept})


def short_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
