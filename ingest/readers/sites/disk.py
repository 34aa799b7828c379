"""A site's folder on disk: read without ever leaving it, and watched for changes."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from caselore.core.clock import timestamp
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.readers.sites.addresses import is_page
from caselore.ingest.readers.sites.built import Build
from caselore.ingest.readers.sites.files import (
    BUILD,
    EVERY_PAGE,
    LISTING,
    MARKERS,
    NAMED_BUILD,
    PAGE_NAMES,
    PRESENCE,
    TODAY,
    SiteFiles,
    built_files,
)
from caselore.ingest.readers.sites.folder import SiteFolder
from caselore.ingest.readers.sites.generators import MARKER_NAMES
from caselore.ingest.readers.sites.site import Site

_LARGEST_INCLUDE = 16 << 20


class NamedBuild(NamedTuple):
    build: Build
    state: str  # changes when the build does


class DiskFolder:
    """The source's root. If that is one file, nothing beside it belongs to the source."""

    def __init__(
        self,
        root: Path,
        names: list[str],
        source: SourceSettings,
        is_home: Callable[[str], bool],
        named_build: NamedBuild | None = None,
    ) -> None:
        self._is_one_file = root.is_file()
        self._root = str(root.parent if self._is_one_file else root.resolve())
        self._names, self._is_home = names, is_home
        self._listings: dict[str, frozenset[str]] = {}
        self._states = {NAMED_BUILD: named_build.state if named_build else ""}
        self._files = SiteFiles(
            names, self._read, source, list_folder=self._list, own_name=root.name
        )
        self._site = SiteFolder(self._files, named_build.build if named_build else None)

    def site_for(self, path: str, data: bytes) -> tuple[Site, list[str]]:
        """What a page needs, and the names of all that this depends on, for `state_of`."""
        self._files.consulted = set()
        return self._site.site_for(path, data), sorted(self._files.consulted)

    def why_no_article(self, path: str, included: Collection[str]) -> str | None:
        """Why a file is skipped. One that was named on its own never is."""
        return None if self._is_one_file else self._site.why_no_article(path, included)

    def state_of(self, names: Iterable[str]) -> str:
        """A digest that changes when any of these files or folders' listings does."""
        return _digest(map(self._state, names))

    def _state(self, name: str) -> str:
        if name in self._states:
            return self._states[name]
        if name == TODAY:
            state = timestamp()[:13]  # to the hour
        elif name == EVERY_PAGE:
            state = _digest(page + self._state(page) for page in self._names if is_page(page))
        elif name == PAGE_NAMES:
            state = _digest(filter(is_page, self._names))
        elif name.startswith(BUILD):
            built = built_files(name.removeprefix(BUILD), self._list)
            state = _digest(file + self._state(file) for file in built)
        elif name.startswith(PRESENCE):
            folder, _, entry = name.removeprefix(PRESENCE).rpartition("/")
            state = str(entry in self._list(folder))
        elif name.startswith(MARKERS):
            state = _digest(
                sorted(self._list(name.removeprefix(MARKERS)).intersection(MARKER_NAMES))
            )
        elif name.startswith(LISTING):
            state = _digest(sorted(self._list(name.removeprefix(LISTING))))
        else:
            try:
                status = os.stat(f"{self._root}/{name}")  # noqa: PTH116 - Path would double the time
                state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            except OSError:
                state = ""
        self._states[name] = state
        return state

    def _list(self, folder: str) -> frozenset[str]:
        if folder not in self._listings:
            path = Path(self._root, folder)
            is_barred = folder not in ("", "..") and (path.is_symlink() or self._is_home(str(path)))
            try:
                names = () if self._is_one_file or is_barred else [p.name for p in path.iterdir()]
            except OSError:
                names = ()
            self._listings[folder] = frozenset(names)
        return self._listings[folder]

    def _read(self, name: str) -> bytes | None:
        self._state(name)
        path = Path(os.path.realpath(Path(self._root, name)))
        if not path.is_relative_to(self._root) or not path.is_file():
            return None
        folders = path.relative_to(self._root).parents[:-1]
        if any(self._is_home(str(self._root / folder)) for folder in folders):
            return None
        return path.read_bytes() if path.stat().st_size <= _LARGEST_INCLUDE else None


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()[:24]
