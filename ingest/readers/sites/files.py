"""The files of a folder or an archive, with a record of all that was asked about them."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeVar

from caselore.core.clock import timestamp
from caselore.core.dates import parse_timestamp
from caselore.core.decoding import clean_text, decode_text
from caselore.core.errors import UnreadableError
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.readers.front_matter import json_value, split_front_matter
from caselore.ingest.readers.sites.addresses import is_page

# A page depends on the content of files, named by their paths, and on these:
EVERY_PAGE, PAGE_NAMES, NAMED_BUILD, TODAY = "/every page", "/page names", "/named build", "/today"
PRESENCE, LISTING, MARKERS, BUILD = "/is ", "/in ", "/markers in ", "/build in "  # and a path

_MAX_VALUES = 1_000_000

T = TypeVar("T")
ListFolder = Callable[[str], Collection[str]]


class SiteFiles:
    """Paths are relative to the folder, with forward slashes.

    `consulted` collects all that was looked at, so that a caller can tell when to ask again.
    """

    def __init__(
        self,
        names: Iterable[str],
        read_bytes: Callable[[str], bytes | None],
        source: SourceSettings,
        *,
        list_folder: ListFolder | None = None,
        own_name: str = "",
    ) -> None:
        self._names, self._read_bytes = list(names), read_bytes
        self._list_folder = list_folder or _listing(self._names)
        self._known: dict[tuple[str, str], tuple[Any, set[str]]] = {}
        self.source, self.own_name = source, own_name
        self.consulted: set[str] = set()

    def once(self, kind: str, name: str, work_out: Callable[[], T]) -> T:
        """A result that many pages share. Each of them depends on what it depended on."""
        if (kind, name) not in self._known:
            with self.resting_on():
                self._known[kind, name] = work_out(), self.consulted
        result: T
        result, consulted = self._known[kind, name]
        self.consulted |= consulted
        return result

    @contextmanager
    def resting_on(self, *names: str) -> Iterator[None]:
        """Note these names in place of all that the block looks at, which they stand for."""
        outer, self.consulted = self.consulted, set()
        try:
            yield
        finally:
            self.consulted = outer | set(names)

    def pages(self) -> list[str]:
        self.consulted.add(PAGE_NAMES)
        return [name for name in self._names if is_page(name)]

    def listed(self, folder: str) -> Collection[str]:
        self.consulted.add(LISTING + folder)
        return self._list_folder(folder)

    def markers(self, folder: str, known: Collection[str]) -> set[str]:
        """Those of a folder's names that tell a generator. Others come and go without effect."""
        self.consulted.add(MARKERS + folder)
        return {name for name in self._list_folder(folder) if name in known}

    def built(self, folder: str) -> dict[str, Callable[[], str]]:
        """The pages and sitemaps of a build, by their paths in it."""
        if folder and not self.exists(folder):
            return {}
        self.consulted.add(BUILD + folder)

        def reader(path: str) -> Callable[[], str]:
            return lambda: (self._read_bytes(path) or b"").decode(errors="replace")

        paths = built_files(folder, self._list_folder)
        return {path.removeprefix(folder).lstrip("/"): reader(path) for path in paths}

    def exists(self, path: str) -> bool:
        """Whether the path is in the folder. It goes step by step, to follow no link out of it."""
        folder = ""
        for name in path.split("/"):
            is_there = name in self._list_folder(folder)
            folder = posixpath.join(folder, name)
            if not is_there:
                break
        self.consulted.add(PRESENCE + folder)
        return is_there

    def read(self, path: str) -> bytes | None:
        if not self.exists(path):
            return None
        self.consulted.add(path)
        return self._read_bytes(path)

    def decoded(self, data: bytes) -> str:
        return clean_text(decode_text(data, self.source.encoding))

    def text(self, path: str) -> str:
        """Empty if there is no such file."""
        return self.once("text", path, lambda: self.decoded(self.read(path) or b""))

    def parts(self, path: str) -> tuple[dict[str, Any], str]:
        """Another page's front matter and body. If it is damaged, its own reading says so."""
        try:
            return split_front_matter(self.decoded(self.read(path) or b""))
        except (UnreadableError, OSError):
            return {}, ""

    def fields(self, path: str) -> dict[str, Any]:
        """The front matter of a page that others inherit from."""
        try:
            return self.once("fields", path, lambda: split_front_matter(self.text(path))[0])
        except UnreadableError as error:
            raise UnreadableError(f"It inherits from {path}, which is damaged. {error}") from error

    def data(self, path: str) -> Any:
        """The values in a configuration or a data file."""
        return self.once("data", path, lambda: _parsed(path, self.text(path)))

    def is_future(self, written: object) -> bool | None:
        """None if it is no date."""
        try:
            moment = timestamp(datetime.fromisoformat(re.sub(" (?=[+-])", "", str(written))))
        except (ValueError, OverflowError):
            moment = parse_timestamp(str(written), self.source.date_order) or ""
        if not moment:
            return None
        if is_future := moment > timestamp():
            self.consulted.add(TODAY)
        return is_future


def built_files(folder: str, list_folder: ListFolder) -> Iterator[str]:
    for name in sorted(list_folder(folder)):
        path = posixpath.join(folder, name)
        if name.endswith((".html", ".htm")) or (name.startswith("sitemap") and name[-4:] == ".xml"):
            yield path
        elif name[0] != "." and name != "node_modules":
            yield from built_files(path, list_folder)


def _parsed(name: str, text: str) -> Any:
    import yaml

    try:
        if not text.strip():
            return None
        if name.endswith(".toml"):
            return json_value(tomllib.loads(text), [_MAX_VALUES])
        if name.endswith(".json"):
            return json_value(json.loads(text), [_MAX_VALUES])
        return json_value(yaml.load(text, yaml.BaseLoader), [_MAX_VALUES])
    except (ValueError, RecursionError, yaml.YAMLError, UnreadableError) as error:
        cause = str(error).partition("\n")[0]
        raise UnreadableError(f"{name} cannot be read ({cause}). Correct it.") from error


def _listing(names: Iterable[str]) -> ListFolder:
    folders: dict[str, set[str]] = {}
    for name in names:
        while name.strip("/"):
            name, entry = posixpath.split(name)
            folders.setdefault(name, set()).add(entry)
    return lambda folder: folders.get(folder, ())
