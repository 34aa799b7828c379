"""GitBook, which publishes the pages that SUMMARY.md lists."""

import posixpath
from functools import lru_cache
from typing import Any

from caselore.ingest.readers.sites.generators.layout import Fields, Layout, Place, html_route, table
from caselore.ingest.readers.sites.references import link_targets


class GitBook(Layout):
    generator = "gitbook"
    renames_files = True
    builds = ("_book",)

    def _configuration(self, path: str) -> dict[str, Any]:
        return super()._configuration(path) if path.endswith((".yaml", ".json")) else {}

    def place(self, path: str) -> Place | None:
        return Place(inner) if (inner := self.within(path, self.config.get("root"))) else None

    def why_no_article(self, path: str) -> str | None:
        if posixpath.basename(path) == "SUMMARY.md":
            return "It is the site's table of contents, and no article."
        return super().why_no_article(path)

    def defaults(self, path: str) -> dict[str, Any]:
        if not (place := self.place(path)):
            return super().defaults(path)
        listed = _listed(self.files.text(path.removesuffix(place.path) + "SUMMARY.md"))
        return {"unlisted": True} if listed and place.path not in {*listed, "README.md"} else {}

    def _route(self, place: Place, fields: Fields, path: str) -> str:
        return html_route(place.path, "", ("README", "readme", "index")).rstrip("/")

    def variables(self) -> dict[str, Any]:
        return {"book": table(self.config, "variables")}


@lru_cache(maxsize=4)
def _listed(contents: str) -> frozenset[str]:
    return frozenset(posixpath.normpath(target) for target, _ in link_targets(contents))
