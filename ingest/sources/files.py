"""Folders and single files as a source. The walk never leaves the folder."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from caselore.core.clock import timestamp
from caselore.core.documents import Document, Problem, Reading
from caselore.core.errors import UnreachableError, UnreadableError
from caselore.core.home import Home
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.readers import is_supported, reader_version, why_unsupported
from caselore.ingest.readers.job import FileJob
from caselore.ingest.readers.sites.addresses import is_page
from caselore.ingest.readers.sites.disk import DiskFolder, NamedBuild
from caselore.ingest.readers.sites.generators.layout import PARTIAL
from caselore.ingest.readers.sites.site import Site
from caselore.ingest.sources.built_site import named_build
from caselore.ingest.sources.protocol import Change, Fetched, Gone, Memo, Source, short_digest

_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "$recycle.bin", "node_modules"}


@dataclass(frozen=True, slots=True)
class Found:
    path: str
    relative_path: str

    @property
    def item(self) -> str:
        return printable(self.path)


@dataclass(frozen=True)
class Unlisted:
    """A place that could not be looked into, so that nothing in it may be taken as deleted."""

    path: str
    reason: str


def printable(path: str) -> str:
    """A file name as valid text, whatever bytes it is made of."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def walk(root: Path, home: Home, source: SourceSettings) -> Iterator[Found | Unlisted | Problem]:
    """Each file to consider, in a fixed order. A Problem is something skipped."""
    if root.is_file():
        yield Found(str(root), root.name)
        return
    include = GitIgnoreSpec.from_lines(source.include)
    exclude = GitIgnoreSpec.from_lines(source.exclude)
    real_root = root.resolve()
    folders = [(str(root), "")]
    while folders:
        folder, prefix = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError as error:
            yield Unlisted(
                printable(folder),
                f"It cannot be listed ({error.strerror}), so its documents are kept. "
                "Restore it, or take it out of the source's paths in caselore.toml.",
            )
            continue
        for entry in entries:
            relative = prefix + entry.name
            if entry.name.startswith((".", "~$")) or entry.name.lower() in _LITTER:
                continue
            if entry.is_dir(follow_symlinks=False):
                if not exclude.match_file(relative + "/") and not _is_home(entry.path, home):
                    folders.append((entry.path, relative + "/"))
            elif (source.exclude and exclude.match_file(relative)) or (
                source.include and not include.match_file(relative)
            ):
                continue
            elif entry.is_file(follow_symlinks=False) or _links_inside(entry, real_root, home):
                yield Found(entry.path, relative)
            else:
                reason = "Only ordinary files, and links to files inside the folder, are read."
                yield Problem(printable(entry.path), reason)


def _is_home(folder: str, home: Home) -> bool:
    """Whether it is this home or another one: their indexes and reports are not knowledge."""
    other = Home(Path(folder).resolve())
    return other == home or (os.access(other.pointer_file, os.F_OK) and other.snapshots.is_dir())


def _links_inside(entry: os.DirEntry[str], root: Path, home: Home) -> bool:
    target = Path(os.path.realpath(entry.path))
    inside = target.is_relative_to(root) and not target.is_relative_to(home.path)
    return inside and target.is_file()


_MOST_SURVEYED = 5000  # files, for the preview of one page
_READ_OPTIONS = {
    "kind", "base_url", "columns", "date_order", "encoding", "generator", "components", "variables",
    "built_site", "versions",
}  # fmt: skip


class FileSource(Source):
    """A file is read again only if it, its reader, its settings or what it includes changed."""

    where_key = "paths"

    def __init__(self, name: str, home: Home, settings: Settings) -> None:
        super().__init__(name, home, settings)
        options = (
            self.options.model_dump(include=_READ_OPTIONS),
            settings.reading.model_dump(exclude={"readers"}),
            Redactor(settings.redaction).fingerprint,  # a rule that is turned off frees its text
        )
        self._read_options = short_digest(repr(options).encode())
        self._endings: dict[str, str] = {}
        self._memo = Memo(home, name)
        self._paths = [Path(path).expanduser() for path in self.options.paths]
        self._roots = [home.path / path for path in self._paths]
        self._include = GitIgnoreSpec.from_lines(self.options.include or ["*"])
        self._exclude = GitIgnoreSpec.from_lines(self.options.exclude)

    @classmethod
    def recognises(cls, where: str, given: Mapping[str, Any]) -> bool:
        return True

    def changes(self, known: Mapping[str, str], cursor: Mapping[str, Any]) -> Iterator[Change]:
        roots = self._roots
        if not any(root.exists() for root in roots):
            raise UnreachableError(
                f"{', '.join(map(str, roots)) or 'Its path'} does not exist. Mount it, or give "
                f"the new place with `caselore ingest PATH --name {self.name}`."
            )
        seen, unlisted = set(), []
        for root in roots:
            files, others = [], []
            for entry in walk(root, self.home, self.options):
                if isinstance(entry, Unlisted):
                    unlisted.append(entry.path + os.sep)
                    yield Reading(failed=(Problem(entry.path, entry.reason),))
                elif isinstance(entry, Problem):
                    yield Reading(skipped=(entry,))
                elif not is_supported(entry.relative_path, self.settings.reading):
                    others.append(entry)
                elif entry.item not in seen:
                    seen.add(entry.item)
                    files.append(entry)
            yield from self._compare(root, files, others, known)
        for item in known.keys() - seen:
            if not (item + os.sep).startswith(tuple(unlisted)):
                yield Gone(item)
        self._memo.save(seen)

    def leaves_out(self, item: str, document: Document) -> bool:
        file = Path(item)
        if file.suffix.lower() == ".zip" and self.options.exclude:
            members = re.split(r"(?i)\.zip/", document.doc_id)[1:]  # a ticket's id names none
            if any(map(self._exclude.match_file, members)) or (not members and file.exists()):
                return True
        names = [file.relative_to(root) for root in self._roots if file.is_relative_to(root)]
        if not names and os.access(file, os.F_OK) and all(map(Path.is_absolute, self._paths)):
            return True  # its folder was taken off the list
        if not names:  # the folder or the home has moved, and the id gives its place within
            tails = (file.relative_to(folder) for folder in reversed(file.parents))
            in_id = (tail for tail in tails if document.doc_id.startswith(f"{self.name}/{tail}"))
            names = [next(in_id, Path(file.name))]
        return not any(map(self._walk_reaches, names))

    def _walk_reaches(self, name: Path) -> bool:
        folders = (f"{folder}/" for folder in name.parents[:-1])
        is_excluded = any(map(self._exclude.match_file, (*folders, str(name))))
        return not name.parts or (self._include.match_file(name) and not is_excluded)

    def job_for(self, root: Path, path: Path) -> FileJob | Reading:
        """One file under a root as an ingest would take it, or why it would not be read."""
        name = root.name if root == path else path.relative_to(root).as_posix()
        if not is_supported(name, self.settings.reading):
            return Reading(skipped=(Problem(printable(str(path)), why_unsupported(name)),))
        entries = walk(root, self.home, self.options) if is_page(name, b"---") else iter(())
        files = [entry for entry in islice(entries, _MOST_SURVEYED) if isinstance(entry, Found)]
        folder = self._folder(root, [file.relative_path for file in files])
        included = self._survey(folder, files)[1]
        change = self._change(Found(str(path), name), folder, None, included, None)
        return change.content if isinstance(change, Fetched) else change or Reading()

    def _folder(self, root: Path, names: list[str]) -> DiskFolder:
        is_home = partial(_is_home, home=self.home)
        return DiskFolder(root, names, self.options, is_home, self._named_build)

    @cached_property
    def _named_build(self) -> NamedBuild | None:
        return named_build(self.home, self.options)

    def _compare(
        self, root: Path, files: list[Found], others: list[Found], known: Mapping[str, str]
    ) -> Iterator[Change]:
        """No reader takes the `others`, but a page may include them."""
        folder = self._folder(root, [file.relative_path for file in files])
        sites, included = self._survey(folder, files)
        for file in others:
            name = file.relative_path
            reason = PARTIAL if name in included else why_unsupported(name)
            yield Reading(skipped=(Problem(file.item, reason),))
        for file in files:
            site = sites.pop(file.item, None)
            if change := self._change(file, folder, site, included, known.get(file.item)):
                yield change

    def _survey(self, folder: DiskFolder, files: list[Found]) -> tuple[dict[str, Site], set[str]]:
        """Bring the pages' hints up to date. Returns the changed pages' needs, and all includes.

        This comes first because only the other pages can tell that a file is a partial.
        """
        sites, included = {}, set()
        for file in files:
            if is_page(file.relative_path, b"---"):
                # The error is reported when the file's turn comes.
                with suppress(OSError, UnreadableError):
                    if not self._hint(file, folder):
                        sites[file.item] = self._load(file, folder, None)[1]
                    included.update(Hint(*self._memo.hints[file.item]).includes)
        return sites, included

    def _hint(self, file: Found, folder: DiskFolder) -> "Hint | None":
        """What the last run noted about a file, if nothing that it rests on has changed since."""
        noted = self._memo.hints.get(file.item, [])
        if len(noted) != len(Hint._fields) or not isinstance(noted[0], str):
            return None  # none, or an earlier release's
        hint = Hint(*noted)
        state = self._read_options + folder.state_of([file.relative_path, *hint.consulted])
        return hint if hint.state == state else None

    def _load(self, file: Found, folder: DiskFolder, site: Site | None) -> tuple[bytes, Site, str]:
        """A file's bytes, what it needs from its folder, and a digest of both."""
        limit = self.settings.reading.max_file_mb
        folder.state_of([file.relative_path])  # first, so that an edit from now on is noticed
        if Path(file.path).stat().st_size > limit * 2**20:
            raise UnreadableError(
                f"It is larger than {limit} MB. Split it, or raise reading.max_file_mb."
            )
        data = Path(file.path).read_bytes()
        if site and (hint := self._hint(file, folder)) and hint.digest == _digest(data, site):
            return data, site, hint.digest
        site, consulted = folder.site_for(file.relative_path, data)
        state = self._read_options + folder.state_of([file.relative_path, *consulted])
        hint = Hint(state, _digest(data, site), consulted, sorted(site.partials))
        self._memo.hints[file.item] = list(hint)
        return data, site, hint.digest

    def _change(
        self,
        file: Found,
        folder: DiskFolder,
        site: Site | None,
        included: set[str],
        known: str | None,
    ) -> Fetched | Reading | None:
        try:
            if reason := folder.why_no_article(file.relative_path, included):
                skipped = Reading(skipped=(Problem(file.item, reason),))
                fingerprint = short_digest(reason.encode())
                return None if known == fingerprint else Fetched(file.item, fingerprint, skipped)
            ending = self._ending(file.relative_path)
            if (hint := self._hint(file, folder)) and known == hint.digest + ending:
                return None
            data, site, digest = self._load(file, folder, site)
            modified_at = datetime.fromtimestamp(Path(file.path).stat().st_mtime, UTC)
        except OSError as error:
            reason = f"It cannot be opened ({error.strerror}). Check its permissions."
            return Reading(failed=(Problem(file.item, reason),))
        except UnreadableError as error:
            return Reading(failed=(Problem(file.item, str(error)),))
        if known == digest + ending:
            return None
        job = FileJob(
            source_name=self.name,
            relative_path=printable(file.relative_path),
            origin=file.item,
            data=data,
            source=self.options,
            limits=self.settings.reading,
            site=site,
        )
        return Fetched(file.item, digest + ending, job, timestamp(modified_at))

    def _ending(self, name: str) -> str:
        """The part of a fingerprint that stands for the settings and for the file's own reader."""
        suffix = name.rpartition(".")[2]
        if suffix not in self._endings:
            version = reader_version(name, self.settings.reading)
            self._endings[suffix] = f":{self._read_options}:{version}"
            if suffix.lower() == "zip" and self.options.exclude:  # which applies inside it too
                self._endings[suffix] += f":{short_digest(repr(self.options.exclude).encode())}"
        return self._endings[suffix]


class Hint(NamedTuple):
    state: str  # of the settings, the file and all that was consulted for it
    digest: str
    consulted: list[str]
    includes: list[str]


def _digest(data: bytes, site: Site) -> str:
    return short_digest((short_digest(data) + ascii(site)).encode())
