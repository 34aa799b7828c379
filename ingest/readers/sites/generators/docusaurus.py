"""Docusaurus: its sets of docs with their versions and translations, its blog and its pages."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from pathspec import GitIgnoreSpec

from caselore.ingest.readers.front_matter import flag
from caselore.ingest.readers.sites.addresses import (
    INDEX_NAMES,
    NUMBER_PREFIX,
    OTHER_VERSION,
    text_field,
    under_base,
)
from caselore.ingest.readers.sites.generators.layout import (
    PARTIAL,
    UNPUBLISHED,
    Fields,
    Layout,
    Place,
    items,
    table,
)
from caselore.ingest.readers.sites.javascript import COMPUTED_VALUE, literals_in, value_named

_TRANSLATION = re.compile(r"i18n/([^/]+)/docusaurus-plugin-content-(docs|blog|pages)-?([^/]*)/(.+)")
_DATED = re.compile(r"(.*?)(\d{4})[-/](\d\d?)[-/](\d\d?)[-/]?(.*)")
_FOLDERS = {"docs": "docs", "blog": "blog", "pages": "src/pages"}
_FOLLOWED = ("path", "routeBasePath", "lastVersion", "versions", "onlyIncludeVersions", "exclude")


class Docusaurus(Layout):
    generator = "docusaurus"
    renames_files = True
    builds = ("build",)

    def _configuration(self, path: str) -> dict[str, Any]:
        script = literals_in(self.files.text(path))
        presets = value_named(script, "presets")
        sets = [(kind, value_named(presets, kind)) for kind in _FOLDERS]
        for entry in items(value_named(script, "plugins")):
            name, options, *_ = (*items(entry), None, None)
            if kind := re.search(r"content-(docs|blog|pages)$", str(name)):
                sets.insert(0, (kind[1], options))
        known = ("url", "baseUrl", "trailingSlash", "i18n", "markdown")
        site = {name: value_named(script, name, beside="presets") for name in known}
        return site | {"sets": [(k, options) for k, options in sets if options != "false"]}

    def _configured_address(self) -> str:
        return _literal(self.config, "url", "").rstrip("/") + _literal(self.config, "baseUrl", "")

    def unfollowed(self) -> Iterator[str]:
        for kind, options in self.config.get("sets", ()):
            own = table(options)
            yield from [kind] if options == COMPUTED_VALUE else []
            yield from (f"{kind}.{key}" for key in _FOLLOWED if own.get(key) == COMPUTED_VALUE)
            yield from (f"{kind}.{key}" for key in ("include", "numberPrefixParser") if key in own)
        if self.config.get("baseUrl") == COMPUTED_VALUE:
            yield "baseUrl"
        if "parseFrontMatter" in table(self.config, "markdown"):
            yield "markdown.parseFrontMatter"
        for locale, options in table(self.config, "i18n", "localeConfigs").items():
            if table(options).keys() & {"path", "url", "baseUrl"}:
                yield f"i18n.localeConfigs.{locale}"
        if self.folder is None and self.files.markers("..", ["versions.json"]):
            yield "versions.json"

    def place(self, path: str) -> Place | None:
        return found[1] if (found := self._find(path)) else None

    def _find(self, path: str) -> tuple[str, Place] | None:
        """The kind of content that a file is, and its place."""
        if self.folder is None:
            return "docs", Place(path)
        translated = _TRANSLATION.fullmatch(path.removeprefix(self.top))
        for kind, written in self.config["sets"]:
            options = table(written)
            name = _literal(options, "id", "default")
            start = "" if name == "default" else f"{name}_"
            folder, inner = "current", self.within(path, _literal(options, "path", _FOLDERS[kind]))
            if translated:
                if (translated[2], translated[3] or "default") != (kind, name):
                    continue
                inner = translated[4]
                if kind == "docs":
                    folder, _, inner = inner.partition("/")
            elif kind == "docs" and (kept := self.within(path, f"{start}versioned_docs")):
                folder, _, inner = kept.partition("/")
            if not inner:
                continue
            place = Place(inner, _literal(options, "routeBasePath", kind.replace("pages", "")))
            if kind == "docs":
                place = self._versioned(place, folder.removeprefix("version-"), options, start)
            if _matches(items(options.get("exclude")), inner):
                place = replace(place, left_out=UNPUBLISHED)
            return kind, self._translated(place, translated[1] if translated else None)
        return None

    def _versioned(self, place: Place, name: str, options: Fields, start: str) -> Place:
        released = items(self.files.data(f"{self.top}{start}versions.json"))
        names = [] if flag(options.get("disableVersioning")) else [*map(str, released)]
        names += [] if flag(options.get("includeCurrentVersion")) is False else ["current"]
        if isinstance(chosen := options.get("onlyIncludeVersions"), list):
            names = [known for known in names if known in chosen]
        if name not in names:
            return replace(place, left_out=UNPUBLISHED)
        is_last, own = name == _literal(options, "lastVersion", names[0]), options.get("versions")
        label = "next" if name == "current" else name
        route = _literal(table(own, name), "path", "" if is_last else label)
        if name == "current" and is_last:
            label = "".join(re.findall(r"\d[\w.]*", _literal(table(own, name), "label", ""))[:1])
        return replace(
            place,
            prefix=f"{place.prefix}/{route}",
            version=label or None,
            left_out=None if is_last or self.files.source.versions == "all" else OTHER_VERSION,
        )

    def _translated(self, place: Place, locale: str | None) -> Place:
        languages = table(self.config, "i18n")
        main = _literal(languages, "defaultLocale", "")
        if locale in (None, main):
            return replace(place, locale=main or None)
        listed = languages.get("locales")
        left_out = UNPUBLISHED if isinstance(listed, list) and locale not in listed else None
        prefix = f"{locale}/{place.prefix}"
        return replace(place, prefix=prefix, locale=locale, left_out=place.left_out or left_out)

    def why_no_article(self, path: str) -> str | None:
        return (
            PARTIAL if "/_" in "/" + path.removeprefix(self.top) else super().why_no_article(path)
        )

    def address(self, path: str, fields: Fields) -> str:
        # People give the address of the docs as the base URL, and that is not to be repeated.
        address, base = super().address(path, fields), self.base_url
        is_as_given = base == (self.files.source.base_url or "").rstrip("/")
        is_repeated = is_as_given and self.folder is not None
        return under_base(address.removeprefix(base), base) if is_repeated else address

    def _route(self, place: Place, fields: Fields, path: str) -> str:
        kind, slug = (self._find(path) or ["pages"])[0], text_field(fields, "slug")
        file = PurePosixPath(place.path)
        *folders, name = *file.parent.parts, file.stem
        if kind == "docs":
            is_index = name.lower() in (*INDEX_NAMES, file.parent.name.lower())
            if flag(fields.get("parse_number_prefixes")) is not False:
                *folders, name = (NUMBER_PREFIX.sub("", part) for part in (*folders, name))
            last = slug or ("" if is_index else text_field(fields, "id") or name)
            route = posixpath.normpath(posixpath.join("/", *folders, last))
            route += "/" if last[-1:] in ("", "/") else ""
        else:
            route = re.sub(r"(?:^|/)index$", "", "/".join([*folders, name]))
            if kind == "blog" and (post := _DATED.fullmatch(route)):
                route = f"{post[2]}/{post[3]}/{post[4]}/{post[1]}{post[5]}"
            route = slug or route
        route, slash = f"{place.prefix}/{route}", flag(self.config.get("trailingSlash"))
        return route if slash is None else route.rstrip("/") + ("/" if slash else "")


def _literal(options: Fields, name: str, default: str) -> str:
    value = options.get(name)
    return value if isinstance(value, str) and value != COMPUTED_VALUE else default


def _matches(patterns: Iterable[object], path: str) -> bool:
    return GitIgnoreSpec.from_lines(f"/{pattern}" for pattern in patterns).match_file(path)
