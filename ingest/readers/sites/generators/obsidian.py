"""An Obsidian vault, as Obsidian Publish serves it."""

import posixpath
from collections.abc import Iterator
from typing import Any

from caselore.ingest.readers.front_matter import flag
from caselore.ingest.readers.sites.addresses import text_field
from caselore.ingest.readers.sites.generators.layout import (
    NAME_THE_BUILD,
    PARTIAL,
    UNPUBLISHED,
    Fields,
    Layout,
    Place,
    items,
    table,
)


class Obsidian(Layout):
    generator = "obsidian"
    renames_files = True
    builds = ()

    def _configuration(self, path: str) -> dict[str, Any]:
        return table(self.files.data(f"{self.top}.obsidian/publish.json"))

    def doubts(self) -> Iterator[str]:
        yield f"A vault may not show which of its notes are published, or where. {NAME_THE_BUILD}"

    def why_no_article(self, path: str) -> str | None:
        settings = (
            ("templates", "folder"),
            ("plugins/templater-obsidian/data", "templates_folder"),
        )
        for name, key in settings:
            folder = text_field(table(self.files.data(f"{self.top}.obsidian/{name}.json")), key)
            if folder.strip("/") and path.startswith(f"{self.top}{folder.strip('/')}/"):
                return PARTIAL
        is_drawing = path.endswith(".excalidraw.md")
        return "It is a drawing, and no article." if is_drawing else super().why_no_article(path)

    def _is_in(self, key: str, path: str) -> bool:
        names = (str(name).strip("/") for name in items(self.config.get(key)))
        return path.startswith(tuple(posixpath.join(self.top + name, "") for name in names))

    def why_withheld(self, path: str, fields: Fields) -> str | None:
        if self._is_in("excluded", path) and not flag(fields.get("publish")):
            return UNPUBLISHED
        return super().why_withheld(path, fields)

    def why_unconfirmed(self, path: str, fields: Fields) -> str | None:
        is_marked = any(flag(fields.get(name)) for name in ("publish", "dg-publish"))
        if is_marked or self._is_in("included", path):
            return None
        return (
            "The note is internal, because the vault does not say that it is published. "
            "Give it `publish: true`, or name the site with --built-site."
        )

    def _route(self, place: Place, fields: Fields, path: str) -> str:
        route = posixpath.splitext(path.removeprefix(self.top))[0].replace(" ", "+")
        return text_field(fields, "permalink") or route
