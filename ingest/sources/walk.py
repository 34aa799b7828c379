"""Listing the files of a source folder without ever leaving it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from caselore.core.documents import Problem
from caselore.core.home import Home
from caselore.core.settings.sources import SourceSettings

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
