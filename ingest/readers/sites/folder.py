"""Gathering what each page needs from its folder: includes, other pages' addresses, settings."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from caselore.core.clock import timestamp
from caselore.core.decoding import clean_text, decode_text
from caselore.core.errors import UnreadableError
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.readers.article import MARKDOWN_SUFFIXES
from caselore.ingest.readers.front_matter import split_front_matter, stated_audience
from caselore.ingest.readers.sites.addresses import is_under, page_address, under_base
from caselore.ingest.readers.sites.layout import (
    MARKER_NAMES,
    PARTIAL,
    SIGNS,
    Layout,
    cascaded,
    configuration_among,
    parse_data,
    table,
)
from caselore.ingest.readers.sites.references import included_names, link_targets
from caselore.ingest.readers.sites.site import Included, Site

# A page depends on the content of files, named by their paths, and on these:
EVERY_PAGE, TODAY = "/every page", "/today"
PRESENCE, LISTING, MARKERS = "/is ", "/in ", "/markers in "  # each followed by a path

_INCLUDE_FOLDERS = (
    "_includes", "includes", "snippets", "_snippets", "partials", "_partials", "layouts",
    "layouts/partials", "content", "docs", "",
)  # fmt: skip
_PARTIAL_FOLDERS = frozenset({"includes", "partials", "snippets", "reusables", "fragments"})
_INDEX_FILES = ("index.md", "index.mdx", "_index.md", "README.md")
_DATA_SUFFIXES = (".yml", ".yaml", ".json", ".toml")
_TITLE = re.compile(r"^# \S|^=+ *$|<h1\b", re.MULTILINE)
_MAX_INCLUDES = 500

T = TypeVar("T")


def is_page(path: str, data: bytes = b"") -> bool:
    """Whether a generator would build this file: Markdown, or HTML under front matter."""
    has_front_matter = data.removeprefix(b"\xef\xbb\xbf").startswith((b"---", b"+++"))
    html = (".html", ".htm") if has_front_matter else ()
    return path.lower().endswith((*MARKDOWN_SUFFIXES, *html))


class SiteFolder:
    """A folder or an archive of pages. Paths are relative to it, with forward slashes.

    `consulted` collects all that was looked at, so that a caller can tell when to ask again.
    """

    def __init__(
        self,
        names: Iterable[str],
        read_bytes: Callable[[str], bytes | None],
        source: SourceSettings,
        *,
        list_folder: Callable[[str], Collection[str]] | None = None,
        own_name: str = "",
    ) -> None:
        self._names, self._read_bytes, self._source = list(names), read_bytes, source
        self._list_folder, self._own_name = list_folder or _listing(self._names), own_name
        self._known: dict[tuple[str, str], tuple[Any, set[str]]] = {}
        self.consulted: set[str] = set()

    def site_for(self, path: str, data: bytes) -> Site:
        """What this page needs. Raises UnreadableError if a file that it rests on is damaged."""
        settings = {name: clean_text(value) for name, value in self._source.variables.items()}
        site = Site(wordings=self._source.components, variables=settings)
        if not is_page(path, data):
            return site
        layout = self._layout(posixpath.dirname(path))
        try:
            fields, body = self._split(data)
        except UnreadableError:
            return site  # the reader says what is wrong with it
        includes = self._includes(path, body)
        texts = {path: body} | {found.path: found.text for found in includes.values()}
        links: dict[str, str] = {}
        for holder, text in texts.items():
            for target, is_reference in link_targets(text):
                if target not in links and (
                    linked := self._linked(target, holder, path, is_reference)
                ):
                    links[target] = linked
        defaults = self._defaults(path)
        return replace(
            site,
            path=path,
            generator=layout.generator,
            address=self._address(path, defaults | fields),
            links=links,
            includes=includes,
            variables=self._variables(layout, "\n".join(texts.values())) | settings,
            defaults=defaults,
            withheld=self._out_of_date(fields),
        )

    def why_no_article(self, path: str, included: Collection[str] = ()) -> str | None:
        """Why a file is no article, or None. `included` holds the files that pages include."""
        layout = self._layout(folder := posixpath.dirname(path))
        if reason := layout.why_no_article(path, is_page=is_page(path, b"---")):
            return reason
        if layout.generator == "gitbook" and posixpath.basename(path) == "SUMMARY.md":
            return "It is the site's table of contents, and no article."
        signs = [path in included, not _PARTIAL_FOLDERS.isdisjoint(folder.split("/"))]
        if any(signs) and is_page(path, b"---") and layout.generator != "none":
            fields, body = self._parts(path)
            signs.append(not fields.get("title") and not _TITLE.search(body))
        return PARTIAL if signs.count(True) >= 2 else None

    def _once(self, kind: str, name: str, work_out: Callable[[], T]) -> T:
        """A result that many pages share. Each of them depends on what it depended on."""
        if (kind, name) not in self._known:
            outer, self.consulted = self.consulted, set()
            try:
                self._known[kind, name] = work_out(), self.consulted
            finally:
                self.consulted = outer
        result: T
        result, consulted = self._known[kind, name]
        self.consulted |= consulted
        return result

    def _listed(self, folder: str) -> Collection[str]:
        self.consulted.add(LISTING + folder)
        return self._list_folder(folder)

    def _markers(self, folder: str) -> set[str]:
        """The names in a folder that tell a generator. Other files come and go without effect."""
        self.consulted.add(MARKERS + folder)
        return {name for name in MARKER_NAMES if name in self._list_folder(folder)}

    def _exists(self, path: str) -> bool:
        """Whether the path is in the folder. It goes step by step, to follow no link out of it."""
        folder = ""
        for name in path.split("/"):
            is_there = name in self._list_folder(folder)
            folder = posixpath.join(folder, name)
            if not is_there:
                break
        self.consulted.add(PRESENCE + folder)
        return is_there

    def _read(self, path: str) -> bytes | None:
        if not self._exists(path):
            return None
        self.consulted.add(path)
        return self._read_bytes(path)

    def _split(self, data: bytes) -> tuple[dict[str, Any], str]:
        return split_front_matter(clean_text(decode_text(data, self._source.encoding)))

    def _parts(self, path: str) -> tuple[dict[str, Any], str]:
        """Another page's front matter and body. If it is damaged, its own reading says so."""
        try:
            return self._split(self._read(path) or b"")
        except (UnreadableError, OSError):
            return {}, ""

    def _data(self, path: str) -> Any:
        def parsed() -> Any:
            data = self._read(path)
            return parse_data(path, decode_text(data, self._source.encoding)) if data else None

        return self._once("data", path, parsed)

    def _layout(self, folder: str) -> Layout:
        """The layout of the nearest site at or above a folder."""

        def nearest() -> Layout:
            named, names = self._source.generator, self._markers(folder)
            found = configuration_among(names)
            if not found and {"SUMMARY.md", "README.md"} <= names:
                found = ("gitbook", "SUMMARY.md")
            if found and named in (None, found[0]):
                start = f"{folder}/" if folder else ""
                return Layout(found[0], start, self._config(start + found[1]))
            if folder:
                return self._layout(posixpath.dirname(folder))
            # Teams often ingest the folder of pages alone. The names beside it tell the generator.
            beside = configuration_among(self._markers(".."))
            is_its_pages = beside and self._own_name in ("docs", "content")
            sign = next((generator for name, generator in SIGNS.items() if name in names), None)
            return Layout(named or (beside[0] if beside and is_its_pages else sign))

        return self._once("layout", folder, nearest)

    def _config(self, path: str) -> dict[str, Any]:
        if path.endswith(_DATA_SUFFIXES):
            return table(self._data(path))
        script = (self._read(path) or b"") if "docusaurus" in path else b""
        route = re.search(rb"""docs: *\{[^{}]*?routeBasePath: *["']([\w/-]*)""", script)
        return {"routeBasePath": route[1].decode().strip("/")} if route else {}

    def _defaults(self, path: str) -> dict[str, Any]:
        """The front matter that a page inherits from its site and from the folders above it."""
        layout = self._layout(posixpath.dirname(path))
        fields, place = layout.defaults(path), layout.place(path)
        for parent in reversed(PurePosixPath(path).parents):
            section, shared = str(parent / "_index.md"), str(parent / ".meta.yml")
            if self._exists(section):
                own = self._once("section", section, lambda s=section: self._section(s))  # type: ignore[misc]
                fields |= cascaded(own, place[0] if place else path)
            if self._exists(shared):
                fields |= table(self._data(shared))
        if layout.generator == "gitbook" and place:
            contents = path.removesuffix(place[0]) + "SUMMARY.md"
            listed = self._once("contents", contents, lambda: self._contents(contents))
            if listed and place[0] not in listed and place[0] != "README.md":
                fields["unlisted"] = True
        return {name.lower(): value for name, value in fields.items()}

    def _section(self, path: str) -> dict[str, Any]:
        try:
            return self._split(self._read(path) or b"")[0]
        except UnreadableError as error:
            raise UnreadableError(f"It inherits from {path}, which is damaged. {error}") from error

    def _contents(self, path: str) -> set[str]:
        return {posixpath.normpath(target) for target, _ in link_targets(self._parts(path)[1])}

    def _out_of_date(self, fields: Mapping[str, Any]) -> str | None:
        start, end = (str(fields.get(name, ""))[:10] for name in ("publishdate", "expirydate"))
        if not (start or end):
            return None
        self.consulted.add(TODAY)
        today = timestamp()[:10]
        is_out = (start[:4].isdecimal() and start > today) or (end[:4].isdecimal() and end <= today)
        reason = "Its publishDate or expiryDate keeps it off the site. Change that to publish it."
        return reason if is_out else None

    def _variables(self, layout: Layout, text: str) -> dict[str, Any]:
        """The site's values that the text names, so that a change to others reads no page again."""
        if layout.folder is None or not re.search(r"\{[{%]|\.vars\.", text):
            return {}
        words = set(re.findall(r"[\w-]+", text))
        variables = {
            name: {key: item for key, item in value.items() if key in words or key == "params"}
            if name in ("site", "config")
            else value
            for name, value in layout.variables().items()
            if name in words or name == "site"
        }
        if "site" in variables and "data" in words:
            variables["site"]["data"] = self._data_folder(f"{layout.folder}_data", words)
        if "vars" in words:
            variables["space"] = {"vars": self._data(f"{layout.folder}.gitbook/vars.yaml")}
        return variables

    def _data_folder(self, folder: str, words: Collection[str]) -> dict[str, Any]:
        values = {}
        for name in sorted(self._listed(folder)) if self._exists(folder) else ():
            stem, suffix = posixpath.splitext(name)
            if stem in words and suffix in _DATA_SUFFIXES:
                values[stem] = self._data(f"{folder}/{name}")
            elif stem in words and not suffix:
                values[stem] = self._data_folder(f"{folder}/{name}", words)
        return values

    def _includes(self, path: str, body: str) -> dict[tuple[str, str], Included]:
        includes: dict[tuple[str, str], Included] = {}
        waiting, seen = [(path, body)], {path}
        while waiting and len(seen) < _MAX_INCLUDES:
            holder, text = waiting.pop()
            for name in included_names(text):
                found = next(filter(None, map(self._included, self._places(name, holder))), None)
                if found:
                    includes[holder, name] = found
                    if found.path not in seen:
                        waiting.append((found.path, found.text))
                    seen.add(found.path)
        return includes

    def _places(self, name: str, holder: str) -> Iterator[str]:
        """Where an included file may be, likeliest first."""
        here = posixpath.dirname(holder)
        layout = self._layout(here)
        starts = [here] if name.startswith(".") else []
        if not name.startswith(("./", "../")):
            name = re.sub(r"^(?:@site|@|~)?/", "", name)
            own = layout.config.get("includes_dir")
            folders = (own, *_INCLUDE_FOLDERS) if isinstance(own, str) else _INCLUDE_FOLDERS
            parents = PurePosixPath(holder).parents
            starts += [str(parent / folder) for folder in folders for parent in parents]
        for start in starts:
            for written in self._spellings(name):
                path = posixpath.normpath(posixpath.join(start, written))
                has_suffix = posixpath.splitext(path)[1]
                yield from (
                    path + end for end in ([""] if has_suffix else [".md", ".html", ".liquid"])
                )

    def _spellings(self, name: str) -> Iterable[str]:
        """A path, and the same without the folder of pages, which may be the source's own."""
        first, _, rest = name.partition("/")
        return (name, rest) if rest and first in (self._own_name, "docs", "content") else (name,)

    def _included(self, path: str) -> Included | None:
        def loaded() -> Included | None:
            # Hidden files, such as .env, are not the site's text.
            is_hidden = any(part[:1] == "." and part != ".gitbook" for part in path.split("/"))
            if is_hidden or (data := self._read(path)) is None:
                return None
            try:
                if not is_page(path, data):
                    return Included(path, clean_text(decode_text(data, self._source.encoding)))
                fields, body = self._split(data)
            except UnreadableError as error:
                raise UnreadableError(f"It includes {path}, which is damaged. {error}") from error
            return Included(path, body, is_internal=stated_audience(fields) == "internal")

        return self._once("included", path, loaded) if self._exists(path) else None

    def _address(self, path: str, fields: Mapping[str, Any]) -> str:
        layout, base = self._layout(posixpath.dirname(path)), self._source.base_url
        inner, start = layout.place(path) or (path, "")
        base = under_base(start, base) if start else base
        generator = layout.generator or (None if is_page(path) else "jekyll")
        return page_address(inner, fields, base, generator, layout.config)

    def _address_of(self, path: str) -> str:
        def worked_out() -> str:
            try:
                return self._address(path, self._defaults(path) | self._parts(path)[0])
            except UnreadableError:  # that page fails; those that link to it need not
                return page_address(path, {}, self._source.base_url)

        return self._once("address", path, worked_out)

    def _linked(self, target: str, holder: str, page: str, is_reference: bool) -> str | None:
        """The address of the page that a link names, by its file or by its own address."""
        layout = self._layout(posixpath.dirname(page))
        names_a_file = target.lower().endswith(MARKDOWN_SUFFIXES)
        is_rooted = target.startswith(("/", "@site/"))
        # Where addresses end in a slash, "../billing/" is relative to the address, not the file.
        follows_address = layout.generator in ("hugo", "mkdocs", "jekyll")
        if not (names_a_file or is_reference or is_rooted) and follows_address:
            return None
        place = layout.place(page)
        top = page.removesuffix(place[0]) if place else ""
        starts = [] if is_rooted else [posixpath.dirname(holder), posixpath.dirname(page)]
        if is_rooted or is_reference or (names_a_file and not target.startswith(".")):
            starts += [top, layout.folder or ""]
        name = target.removeprefix("@site").lstrip("/")
        for start in starts:
            for written in self._spellings(name):
                path = posixpath.normpath(posixpath.join(start, written))
                files = [path] if names_a_file or (is_reference and path.endswith(".html")) else []
                files += [path + suffix for suffix in MARKDOWN_SUFFIXES]
                files += [posixpath.normpath(f"{path}/{index}") for index in _INDEX_FILES]
                if found := next(filter(self._exists, files), None):
                    return self._address_of(found)
        if is_reference:
            return self._by_name(name)
        is_outside_base = is_rooted and not is_under(target, self._source.base_url)
        return self._by_address(target) if is_outside_base else None

    def _pages(self) -> list[str]:
        self.consulted.add(EVERY_PAGE)
        return [name for name in self._names if is_page(name)]

    def _by_name(self, name: str) -> str | None:
        """Hugo's `ref` and Jekyll's `post_url` may name a page without its folders."""

        def index() -> dict[str, str]:
            stems = {re.sub(r"(?:/_?index)?\.\w+$", "", page): page for page in self._pages()}
            return {posixpath.basename(stem).lower(): page for stem, page in stems.items()}

        stem = re.sub(r"(?:/_?index)?\.(?:md|markdown)$|/$", "", name)
        found = self._once("names", "", index).get(posixpath.basename(stem).lower())
        return self._address_of(found) if found and stem.lower() in found.lower() else None

    def _by_address(self, route: str) -> str | None:
        """A link such as /start can leave out the path that the whole site is under."""

        def index() -> dict[str, str]:
            outer, self.consulted = self.consulted, set()
            addresses = [self._address_of(page) for page in self._pages()]
            self.consulted = outer | {EVERY_PAGE}
            return {unquote(urlsplit(address).path).rstrip("/"): address for address in addresses}

        wanted = urlsplit(self._source.base_url or "").path.rstrip("/") + route.rstrip("/")
        return self._once("addresses", "", index).get(wanted)


def _listing(names: Iterable[str]) -> Callable[[str], Collection[str]]:
    folders: dict[str, set[str]] = {}
    for name in names:
        while name.strip("/"):
            name, entry = posixpath.split(name)
            folders.setdefault(name, set()).add(entry)
    return lambda folder: folders.get(folder, ())
