"""A file to read, described so that a worker needs no folder, and the report on reading it."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from caselore.core.documents import Document, Problem, Reading
from caselore.core.errors import UnreadableError
from caselore.core.settings.reading import ReadingSettings
from caselore.core.settings.sources import SourceSettings
from caselore.core.text import valid_text
from caselore.ingest.readers.sites.site import Site


@dataclass(frozen=True, kw_only=True)
class FileJob:
    source_name: str
    relative_path: str  # with forward slashes; its suffix chooses the reader
    origin: str  # the file's full path or address, for `Document.source` and for problems
    data: bytes = field(repr=False)
    source: SourceSettings = field(default_factory=SourceSettings)
    limits: ReadingSettings = field(default_factory=ReadingSettings)
    site: Site = field(default_factory=Site, repr=False)

    @property
    def doc_id(self) -> str:
        return f"{self.source_name}/{self.relative_path}"


_MAX_LISTED = 100


@dataclass(frozen=True)
class Report:
    origin: str
    place: str = ""  # the row, message or attachment being read
    depth: int = 0  # of attachments
    _reasons: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def fail(self, reason: str) -> None:
        self._add("failed", reason)

    def skip(self, reason: str) -> None:
        self._add("skipped", reason)

    def warn(self, reason: str) -> None:
        self._add("warnings", reason)

    def note(self, reason: str) -> None:
        self._add("notes", reason)

    def at(self, place: str, *, nested: bool = False) -> Self:
        """The same report, with each reason prefixed by a place in the file."""
        place = f"{self.place}, {place}" if self.place else place
        return replace(self, place=place, depth=self.depth + 1 if nested else self.depth)

    @property
    def count(self) -> int:
        """How many things failed or were skipped so far."""
        return len(self._reasons["failed"]) + len(self._reasons["skipped"])

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Record an error as a failure of this place, and carry on after it."""
        try:
            yield
        except UnreadableError as error:
            self.fail(str(error))
        except RecursionError:
            self.fail("The content is nested too deeply to read. Save a simpler copy.")
        except MemoryError:
            self.fail("There is not enough memory to read it. Split it into smaller files.")
        except Exception as error:  # noqa: BLE001 - parsers raise anything on damaged input
            cause = f"{type(error).__name__}: {str(error)[:160]}"
            self.fail(f"It is damaged or cut short ({cause}). Save or export it again.")

    def reading(self, documents: tuple[Document, ...]) -> Reading:
        problems = {}
        for outcome, reasons in self._reasons.items():
            listed = reasons[:_MAX_LISTED]
            if len(reasons) > _MAX_LISTED:
                listed.append(f"And {len(reasons) - _MAX_LISTED:,} more in this file.")
            problems[outcome] = tuple(Problem(self.origin, reason) for reason in listed)
        return Reading(documents=documents, **problems)

    def _add(self, outcome: str, reason: str) -> None:
        prefix = f"{self.place[:1].upper()}{self.place[1:]}: " if self.place else ""
        reason = valid_text(prefix + reason)
        if outcome != "warnings" or reason not in self._reasons[outcome][:_MAX_LISTED]:
            self._reasons[outcome].append(reason)
