"""What all generators have in common, which is also how a folder of no known generator is read."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, ClassVar
from urllib.parse import urlsplit

from pathspec import GitIgnoreSpec

from caselore.core.errors import UnreadableError
from caselore.ingest.readers.sites.addresses import is_page, plain_address, quoted
from caselore.ingest.readers.sites.files import SiteFiles

Fields = Mapping[str, Any]

PARTIAL = "A partial or a template is read only as part of the pages that include it."
UNPUBLISHED = "The site leaves it unpublished. Move it among the site's pages to publish it."
MACHINERY = "It is part of the site's set-up or of its built copy, and no article."
NAME_THE_BUILD = "Name the built site or its sitemap with --built-site."
NOT_YET = "Its date keeps it off the site. Change that to publish it."

_NOT_PAGES = frozenset({
    "_includes", "_layouts", "_partials", "_snippets", "_components", "_fragments", "_reusables",
    "_shared", "_templates", "_data", "_sass", "_plugins",
})  # fmt: skip
_SETTINGS_FILES = ("_category_.json", "_meta.json", "package.json", "package-lock.json")
_LANGUAGE = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2,4})?")
_ONLY_LANGUAGES = ("de", "es", "fr", "ja", "ko", "nl", "pt", "ru", "sv", "zh")
_VERSION = re.compile(r"(?:v|version-)(\d+(?:\.[\dx]+)*)|(\d{1,2}(?:\.[\dx]+)+)")


@dataclass(frozen=True)
class Place:
    path: str  # from the generator's folder of pages
    prefix: str = ""  # of its address: a language, a version, or where its folder is served
    locale: str | None = None
    version: str | None = None
    left_out: str | None = None  # why


class Layout:
    """The rules of one site. Paths are those of the source, unless they are a `Place`'s."""

    generator: ClassVar[str | None] = None
    builds: ClassVar[tuple[str, ...]] = ("_site", "site", "public", "build", "dist", "book", "out")
    machinery: ClassVar[tuple[str, ...]] = ()  # folders beside the configuration
    renames_files: ClassVar[bool] = False  # those that pages link to, such as PDFs

    def __init__(self, files: SiteFiles, folder: str | None = None, config_name: str = "") -> None:
        """`folder` holds the configuration, and ends in a slash. None: it is not in the source."""
        self.files, self.folder, self.top = files, folder, folder or ""
        self.config = self._configuration(self.top + config_name) if config_name else {}
        try:
            self._excluded = GitIgnoreSpec.from_lines(map(str, self._exclusions()))
        except ValueError as error:
            raise UnreadableError(
                f"The site excludes a wrong pattern ({error}). Correct it."
            ) from error

    def _configuration(self, path: str) -> dict[str, Any]:
        return table(self.files.data(path))

    def _exclusions(self) -> Iterable[object]:
        """The pages that the site does not build, as patterns of `.gitignore`."""
        return ()

    def _configured_address(self) -> str:
        """The site's address, or only its path, as the configuration has it."""
        return ""

    def _route(self, place: Place, fields: Fields, path: str) -> str | None:
        """A page's path under the site's address, unquoted; None if that cannot be told."""
        raise NotImplementedError

    def unfollowed(self) -> Iterator[str]:
        """The keys of the configuration that may move or hide pages, and are not followed."""
        yield from ()

    def unread_exclusions(self) -> Iterator[str]:
        """The keys of the configuration that hide pages, though it cannot be told which."""
        yield from ()

    def why_unconfirmed(self, path: str, fields: Fields) -> str | None:
        """Why a page is not taken to be published, unless a build shows that it is."""
        key = next(self.unread_exclusions(), None)
        return key and (
            f"The page is internal, because only the site's code can tell what `{key}` leaves out. "
            f"{NAME_THE_BUILD}"
        )

    def doubts(self) -> Iterator[str]:
        """Why the rules may be wrong for this site, where no build is at hand to tell."""
        for key in self.unfollowed():
            yield (
                f"The site's configuration has `{key}`, which is not followed, so an address may "
                f"be wrong or a page unpublished. {NAME_THE_BUILD}"
            )

    def build_folders(self) -> Iterable[str]:
        return self.builds

    def place(self, path: str) -> Place | None:
        """None for a file that lies beside the pages, such as the repository's README."""
        return Place(path)

    def edition(self, path: str) -> dict[str, str]:
        """A page's version and locale, from the site or from folders such as v2/ and de/."""
        if not (place := self.place(path)):
            return {}
        own, folder = place.locale or "", self._folder_locale(path)
        found = {
            "version": place.version or self._folder_version(path, place.path),
            "locale": own if own.lower().startswith(folder[:2]) else folder,
        }
        return {name: value for name, value in found.items() if value}

    def _folder_locale(self, path: str) -> str:
        """Some codes, such as "it" and "hr", are departments too, and count only beside "en"."""
        for folder in reversed(PurePosixPath(path).parents[:-1]):
            if _LANGUAGE.fullmatch(folder.name) and (
                folder.name[:2] in _ONLY_LANGUAGES
                or any(re.match(r"en\b", n) for n in self.files.listed(posixpath.dirname(folder)))
            ):
                return folder.name
        return ""

    def _folder_version(self, path: str, inner: str) -> str | None:
        """A lone folder counts at the top of the pages, or beside another copy of the page."""
        for folder in reversed(PurePosixPath(path).parents[:-1]):
            if number := _VERSION.fullmatch(folder.name):
                above, rest = posixpath.dirname(folder), path.removeprefix(f"{folder}/")
                if (
                    (number[1] and inner == f"{folder.name}/{rest}")
                    or self.files.exists(posixpath.join(above, rest))
                    or sum(1 for name in self.files.listed(above) if _VERSION.fullmatch(name)) > 1
                ):
                    return number[1] or number[2]
        return None

    def within(self, path: str, pages: object) -> str | None:
        """A path from a folder of pages, which is named as the configuration would."""
        if self.folder is None:
            return path
        start = PurePosixPath(posixpath.normpath(self.top + str(pages or ".")))
        is_inside = PurePosixPath(path).is_relative_to(start)
        return str(PurePosixPath(path).relative_to(start)) if is_inside else None

    @property
    def base_url(self) -> str:
        """The source's, with the path that the site is under if only the configuration has it."""
        base = (self.files.source.base_url or "").rstrip("/")
        given, own = urlsplit(base), urlsplit(self._configured_address())
        lacks_path = base and not given.path and own.netloc in ("", given.netloc)
        return f"{base}/{own.path.strip('/')}".rstrip("/") if lacks_path else base

    def address(self, path: str, fields: Fields) -> str:
        """In full with a base URL, and else a path from the root. Empty if it cannot be told."""
        if self.generator is None:
            return plain_address(path, fields, self.base_url)
        route = self._route(self.place(path) or Place(path), fields, path)
        if route is None:
            return ""
        return f"{self.base_url}/{quoted(re.sub('/+', '/', route).lstrip('/'))}"

    def files_at(self, path: str, address: str) -> str | None:
        """What a page's relative link to a file starts from. None: its path in the source."""
        if self.generator in (None, "none"):
            return None
        return "" if self.renames_files else address

    def linked_files(self, path: str, page: str) -> list[str]:
        """The files that a page's link to `path` may mean, likeliest first."""
        return [path]

    def include_folders(self) -> list[str]:
        return [str(folder) for folder in items(self.config.get("includes_dir"))]

    def appended(self) -> str:
        """The Markdown that the site adds to every page."""
        return ""

    def defaults(self, path: str) -> dict[str, Any]:
        """The front matter that a page inherits."""
        return {} if self.place(path) else {"unlisted": True}

    def why_withheld(self, path: str, fields: Fields) -> str | None:
        """Why the site does not publish a page now, going by its front matter."""
        is_early = self.files.is_future(fields.get("publishdate"))
        is_late = self.files.is_future(fields.get("expirydate")) is False
        return NOT_YET if is_early or is_late else None

    def why_no_article(self, path: str) -> str | None:
        """Why a file is not one of the site's articles, going by its place alone."""
        *folders, name = path.removeprefix(self.top).split("/")
        may_be_page = is_page(path, b"---")
        if not (path.startswith(self.top) or may_be_page or name in _SETTINGS_FILES):
            return None  # such as an export of tickets, beside the site's folder
        if not (may_be_page or self.generator or name in _SETTINGS_FILES):
            return None  # a shared drive can have a folder called _data too
        is_hidden = name.startswith("_") and not name.startswith("_index.")
        if _NOT_PAGES.intersection(folders) or (is_hidden and may_be_page):
            return PARTIAL
        own_folders = (*self.machinery, *self.build_folders())
        is_machinery = self.folder is not None and (
            any(path.startswith(posixpath.normpath(self.top + top) + "/") for top in own_folders)
            or (path == self.top + name and name.endswith(".json"))
        )
        if is_machinery or name in _SETTINGS_FILES or "_site" in folders:
            return MACHINERY
        place = self.place(path)
        if "_drafts" in folders or (place and self._excluded.match_file(place.path)):
            return UNPUBLISHED
        return place.left_out if place else None

    def variables(self) -> dict[str, Any]:
        """The configuration's values, by the names that the generator's templates use."""
        return {"site": dict(self.config)}


class OtherGenerator(Layout):
    """A site whose generator is told from its configuration, though its rules are not known."""

    builds = (*Layout.builds, ".vuepress/dist", ".output/public")
    _config_name = ""

    def _configuration(self, path: str) -> dict[str, Any]:
        self._config_name = posixpath.basename(path)
        return {}

    def place(self, path: str) -> Place | None:
        is_the_repositorys = path == f"{self.top}README.md" and self._config_name != ".vuepress"
        return None if is_the_repositorys else super().place(path)

    def files_at(self, path: str, address: str) -> str:
        return ""

    def doubts(self) -> Iterator[str]:
        known = f" (`{self._config_name}`)" if self.folder is not None else ""
        yield (
            f"The rules of the site's generator{known} are not known, so an address may be wrong "
            f"or a page unpublished. {NAME_THE_BUILD}"
        )


class NoGenerator(Layout):
    """Every file is an article at its own path."""

    generator = "none"
    builds = ()

    def _route(self, place: Place, fields: Fields, path: str) -> str:
        return posixpath.splitext(path)[0]

    def why_no_article(self, path: str) -> str | None:
        return None


def table(values: Any, *names: str) -> dict[str, Any]:
    """The table at a path of names, or an empty one."""
    for name in names:
        values = values.get(name) if isinstance(values, dict) else None
    return values if isinstance(values, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def filled(pattern: str, values: Mapping[str, str]) -> str | None:
    """A pattern such as /:year/:title/ with its values, or None if one is not known."""
    name = re.compile(r":([a-z_]+(?:\[\w+\])?)")
    if any(found not in values for found in name.findall(pattern)):
        return None
    return name.sub(lambda found: values[found[1]], pattern)


def html_route(path: str, suffix: str = ".html", indexes: Collection[str] = ("index",)) -> str:
    """The route of a page that is built as one file, whose folder stands for it if an index."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return f"{folder}/" if name in indexes else f"{folder}/{name}{suffix}"
