"""Hugo: its languages, bundles, cascades and permalinks, and the dates that hold a page back."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Any

from caselore.ingest.readers.front_matter import flag
from caselore.ingest.readers.sites.addresses import text_field
from caselore.ingest.readers.sites.generators.layout import (
    NOT_YET,
    UNPUBLISHED,
    Fields,
    Layout,
    Place,
    filled,
    items,
    table,
)

_IN_BUNDLE = "Hugo builds no page for a file beside a bundle's index.md. Rename that to _index.md."


class Hugo(Layout):
    generator = "hugo"
    machinery = ("layouts", "themes", "archetypes", "resources", "data", "i18n")

    def _configuration(self, path: str) -> dict[str, Any]:
        config = {} if posixpath.basename(path) == "config" else _lowered(self.files.data(path))
        for folder in (f"{self.top}config/_default", f"{self.top}config/production"):
            for name in sorted(self.files.listed(folder)) if self.files.exists(folder) else ():
                key, suffix = posixpath.splitext(name)
                if suffix in (".toml", ".yaml", ".yml", ".json"):
                    values = _lowered(self.files.data(f"{folder}/{name}"))
                    config |= values if key in ("hugo", "config") else {key: values}
        return config

    def _configured_address(self) -> str:
        return text_field(self.config, "baseurl")

    def build_folders(self) -> Iterable[str]:
        return [text_field(self.config, "publishdir") or "public"]

    def unfollowed(self) -> Iterator[str]:
        yield from (key for key in ("frontmatter", "disablekinds", "versions") if self._moves(key))
        if isinstance(self.config.get("permalinks"), list):
            yield "permalinks"
        for mount in items(table(self.config, "module").get("mounts")):
            if table(mount).keys() & {"includefiles", "excludefiles", "files", "sites"}:
                yield "module.mounts"

    def _moves(self, key: str) -> bool:
        value = self.config.get(key)
        if key == "frontmatter":
            return bool(table(value).keys() & {"date", "publishdate", "expirydate"})
        return bool({"page", "section"} & {*map(str, items(value))} if key != "versions" else value)

    def place(self, path: str) -> Place | None:
        languages = table(self.config, "languages")
        main = text_field(self.config, "defaultcontentlanguage").lower() or "en"
        found = ((self.within(path, f) or "", *rest) for f, *rest in self._content_folders())
        inner, under, language = next((one for one in found if one[0]), ("", "", ""))
        if not inner:
            return None
        stem, suffix = posixpath.splitext(inner)
        if (named := stem.rpartition(".")[2].lower()) in (*languages, main) and "." in stem:
            language, inner = named, stem.rpartition(".")[0] + suffix
        language = language or main
        is_off = flag(table(languages, language).get("disabled")) or language in items(
            self.config.get("disablelanguages")
        )
        is_ignored = any(_is_found(p, "/" + path) for p in items(self.config.get("ignorefiles")))
        has_prefix = language != main or flag(self.config.get("defaultcontentlanguageinsubdir"))
        return Place(
            posixpath.join(under, inner),
            language if has_prefix else "",
            locale=language if languages or "defaultcontentlanguage" in self.config else None,
            left_out=UNPUBLISHED if is_off or is_ignored else None,
        )

    def _content_folders(self) -> Iterator[tuple[str, str, str]]:
        """Each folder of pages, the section that it is served under, and its language."""
        for language, options in table(self.config, "languages").items():
            if folder := text_field(table(options), "contentdir"):
                yield folder, "", language
        for mount in map(table, items(table(self.config, "module").get("mounts"))):
            top, _, under = text_field(mount, "target").partition("/")
            if top == "content":
                yield text_field(mount, "source"), under, text_field(mount, "lang").lower()
        yield text_field(self.config, "contentdir") or "content", "", ""

    def _folders_above(self, path: str) -> list[str]:
        """Those among the site's pages, outermost first."""
        folders = map(str, reversed(PurePosixPath(path).parents))
        return [folder for folder in folders if self.place(_file(folder, "_index.md"))]

    def _index_in(self, folder: str, stem: str, path: str) -> str | None:
        """A folder's own page, in the language of the page at a path if it has that."""
        names = (f"{stem}{PurePosixPath(PurePosixPath(path).stem).suffix}.md", f"{stem}.md")
        return next(filter(self.files.exists, (_file(folder, name) for name in names)), None)

    def why_no_article(self, path: str) -> str | None:
        if path.endswith(".md") and not posixpath.basename(path).startswith("_"):
            folders = self._folders_above(path)[1:]
            if posixpath.basename(path).startswith("index."):
                folders = folders[:-1]
            if any(self._index_in(folder, "index", path) for folder in folders):
                return super().why_no_article(path) or _IN_BUNDLE
        return super().why_no_article(path)

    def defaults(self, path: str) -> dict[str, Any]:
        if not (place := self.place(path)):
            return super().defaults(path)
        fields = cascaded(self.config, place.path)
        for folder in self._folders_above(path):
            if section := self._index_in(folder, "_index", path):
                fields |= cascaded(self.files.fields(section), place.path)
        return fields

    def why_withheld(self, path: str, fields: Fields) -> str | None:
        starts = (fields.get(name) for name in ("publishdate", "pubdate", "published", "date"))
        start = next((value for value in starts if re.search(r"\d{4}", str(value))), None)
        end = fields.get("expirydate") or fields.get("unpublishdate")
        is_early = not flag(self.config.get("buildfuture")) and self.files.is_future(start)
        is_late = not flag(self.config.get("buildexpired")) and self.files.is_future(end) is False
        return NOT_YET if is_early or is_late else None

    def address(self, path: str, fields: Fields) -> str:
        place = self.place(path) or Place(path)
        address = super().address(path, fields)
        if address and (host := table(self.config, "languages", place.locale or "").get("baseurl")):
            route = address.removeprefix(self.base_url).removeprefix(f"/{place.prefix}")
            return f"{str(host).rstrip('/')}/{route.lstrip('/')}"
        return address

    def _route(self, place: Place, fields: Fields, path: str) -> str | None:
        file = PurePosixPath(place.path)
        is_section = file.stem == "_index" or place.path == "index.md"
        page = file.parent if file.stem in ("index", "_index") else file.with_suffix("")
        *folders, name = page.parts or [""]
        slug = "" if is_section else text_field(fields, "slug")
        section = file.parts[0] if folders or is_section else ""
        own = self.config | table(self.config, "languages", place.locale or "")
        patterns = table(own, "permalinks")
        patterns = patterns | table(patterns, "section" if is_section else "page")
        url, pattern = text_field(fields, "url"), text_field(patterns, section.lower() or "/")
        route: str | None = self._tidy("/".join([*folders, slug or name]))
        if url or pattern:
            values = self._values(name, slug, fields, path) | {"section": section}
            route = filled(url or pattern, {key: self._tidy(text) for key, text in values.items()})
        if route is None:
            return None
        prefix, ugly = "" if url.startswith("/") else place.prefix, own.get("uglyurls")
        if url and posixpath.splitext(url)[1]:
            return f"{prefix}/{route}"
        is_ugly = flag(table(ugly).get(section, ugly)) and not (is_section or url)
        return f"{prefix}/{route.rstrip('/')}{'.html' if is_ugly else '/'}"

    def _values(self, name: str, slug: str, fields: Fields, path: str) -> dict[str, str]:
        """What the tokens of a permalink stand for."""
        first, *deeper = self._folders_above(path)[1:] or [""]
        nested = (folder for folder in deeper if self._index_in(folder, "_index", path))
        sections = [posixpath.basename(folder) for folder in (first, *nested)]
        title = text_field(fields, "title").replace("/", "-")
        values = {
            "sections": "/".join(sections),
            "sections[last]": sections[-1],
            **{f"sections[{number}]": folder for number, folder in enumerate(sections)},
            **dict.fromkeys(("filename", "contentbasename"), name),
            **dict.fromkeys(("slugorfilename", "slugorcontentbasename"), slug or name),
            "title": title,
            "slug": slug or title,
        }
        with suppress(ValueError):
            day = date.fromisoformat(str(fields.get("date") or fields.get("publishdate"))[:10])
            values |= {"year": f"{day:%Y}", "month": f"{day:%m}", "day": f"{day:%d}"}
        return values

    def _tidy(self, route: str) -> str:
        """Hugo's rule for the characters of a path."""
        if flag(self.config.get("removepathaccents")):
            route = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", route))
        kept = "".join(
            letter
            for letter in route.replace(" ", "-")
            if letter in "./_#+~-@" or unicodedata.category(letter)[0] in "LMN"
        )
        return kept if flag(self.config.get("disablepathtolower")) else kept.lower()


def cascaded(fields: Fields, path: str) -> dict[str, Any]:
    """The front matter that a `cascade` hands down to the page at a path."""
    handed: dict[str, Any] = {}
    kind = "section" if posixpath.basename(path).startswith("_index.") else "page"
    for entry in items(fields.get("cascade")):
        target = table(entry, "target") or table(entry, "_target")
        pattern = str(target.get("path", "*")).strip("{}").split(",")
        is_its_kind = kind in str(target.get("kind", kind))
        if is_its_kind and any(fnmatch("/" + path, f"{choice}*") for choice in pattern):
            handed = table(entry) | table(entry, "params") | handed
    return handed


def _lowered(values: Any) -> dict[str, Any]:
    """A table with its keys in lower case, since Hugo takes them in any."""

    def inner(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(inner, value)]
        return _lowered(value) if isinstance(value, dict) else value

    return {key.lower(): inner(value) for key, value in table(values).items()}


def _file(folder: str, name: str) -> str:
    return str(PurePosixPath(folder, name))


def _is_found(pattern: object, path: str) -> bool:
    try:
        return bool(re.search(str(pattern), path))
    except re.error:  # Go's syntax, and not Python's; the page is left out to be safe
        return True
