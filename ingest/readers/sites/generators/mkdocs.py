"""MkDocs, with the plugin for translations and Material's folder-wide front matter."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from caselore.ingest.readers.front_matter import flag
from caselore.ingest.readers.sites.addresses import quoted, text_field
from caselore.ingest.readers.sites.generators.layout import (
    UNPUBLISHED,
    Fields,
    Layout,
    Place,
    html_route,
    items,
    table,
)

_MOVES_PAGES = re.compile(
    r"blog|mike|monorepo|multirepo|projects|exclude(?!-search)|publisher|pub-|slug|encrypt|"
    r"file-filter|same-dir|simple|prefix|rename"
)
_HIDES_PAGES = re.compile(r"exclude(?!-search)|encrypt|file-filter")


class MkDocs(Layout):
    generator = "mkdocs"
    machinery = ("overrides", "theme")

    def _exclusions(self) -> Iterable[object]:
        listed = (text_field(self.config, name) for name in ("exclude_docs", "draft_docs"))
        return "\n".join(["/templates/", *listed]).split("\n")

    def _configured_address(self) -> str:
        return text_field(self.config, "site_url")

    def build_folders(self) -> Iterable[str]:
        return [text_field(self.config, "site_dir") or "site"]

    def _plugins(self, key: str = "plugins") -> dict[str, Any]:
        entries = items(self.config.get(key))
        tables = (entry if isinstance(entry, dict) else {str(entry): {}} for entry in entries)
        return {name.removeprefix("material/"): own for one in tables for name, own in one.items()}

    def _snippets(self, option: str) -> list[str]:
        options = table(self._plugins("markdown_extensions"), "pymdownx.snippets")
        return list(map(str, items(options.get(option))))

    def include_folders(self) -> list[str]:
        return self._snippets("base_path")

    def appended(self) -> str:
        return "".join(f'\n\n--8<-- "{name}"' for name in self._snippets("auto_append"))

    def unread_exclusions(self) -> Iterator[str]:
        yield from (f"plugins.{name}" for name in self._plugins() if _HIDES_PAGES.search(name))
        for key in ("exclude_docs", "draft_docs"):
            if isinstance(self.config.get(key), list):  # !ENV [NAME, default]
                yield key

    def unfollowed(self) -> Iterator[str]:
        yield from (f"plugins.{name}" for name in self._plugins() if _MOVES_PAGES.search(name))
        yield from (key for key in ("INHERIT", "hooks") if key in self.config)
        if table(self.config, "extra", "version"):
            yield "extra.version"

    def place(self, path: str) -> Place | None:
        if not (inner := self.within(path, self.config.get("docs_dir") or "docs")):
            return None
        place = Place(inner, locale=text_field(table(self.config, "theme"), "language") or None)
        is_readme = posixpath.basename(path) == "README.md"
        if is_readme and self.files.exists(path.removesuffix("README.md") + "index.md"):
            return replace(place, left_out=UNPUBLISHED)
        return self._translated(place, table(self._plugins(), "i18n"))

    def _translated(self, place: Place, options: Fields) -> Place:
        languages = {
            str(table(one).get("locale")): table(one) for one in items(options.get("languages"))
        }
        main = next((name for name, own in languages.items() if flag(own.get("default"))), None)
        if options.get("docs_structure") == "folder":
            locale, _, inner = place.path.partition("/")
        else:
            stem, suffix = posixpath.splitext(place.path)
            stem, _, locale = stem.rpartition(".")
            inner = stem + suffix
        if locale not in languages:
            return replace(place, locale=main or place.locale)
        left_out = UNPUBLISHED if flag(languages[locale].get("build")) is False else None
        return Place(inner, "" if locale == main else locale, locale, left_out=left_out)

    def linked_files(self, path: str, page: str) -> list[str]:
        stem, suffix = posixpath.splitext(path)
        place = self.place(page) if "i18n" in self._plugins() else None
        return [f"{stem}.{place.locale}{suffix}", path] if place else [path]

    def files_at(self, path: str, address: str) -> str:
        return f"{self.base_url}/{quoted((self.place(path) or Place(path)).path)}"

    def defaults(self, path: str) -> dict[str, Any]:
        fields = super().defaults(path)
        for folder in reversed(PurePosixPath(path).parents):
            fields |= table(self.files.data(str(folder / ".meta.yml")))
        return fields

    def _route(self, place: Place, fields: Fields, path: str) -> str | None:
        if "blog" in self._plugins() and "/posts/" in f"/{place.path}":
            return None
        suffix = ".html" if flag(self.config.get("use_directory_urls")) is False else "/"
        return f"{place.prefix}/{html_route(place.path, suffix, ('index', 'README'))}"

    def variables(self) -> dict[str, Any]:
        extra = table(self.config, "extra")
        return {**extra, "extra": extra, "config": dict(self.config)}
