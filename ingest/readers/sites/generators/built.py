"""A source that is itself a built site, whatever generator made it."""

import re
from collections.abc import Collection

from caselore.ingest.readers.sites.addresses import OTHER_VERSION
from caselore.ingest.readers.sites.generators.layout import MACHINERY, Layout, Place, items, table

BUILD_SIGNS = frozenset({"sitemap.xml", "404.html", "searchindex.js", "hashmap.json", ".buildinfo"})
# Generators copy a page's source, with its comments, and add lists, searches and data for scripts.
_NO_ARTICLE = re.compile(
    r"(?:^|/)(?:_sources|_static|_modules|pagefind|\.doctrees)/|\.(?:json|txt|md|mdx|rst)$"
    r"|(?:^|/)(?:404(?:/index)?|genindex[\w-]*|py-modindex|search|print|toc|page/\d+/index)\.html$"
)


class BuiltSite(Layout):
    builds = (".",)

    @staticmethod
    def is_among(names: Collection[str]) -> bool:
        return "index.html" in names and not (
            BUILD_SIGNS.isdisjoint(names) and "versions.json" not in names
        )

    def _versions(self) -> list[dict[str, object]]:
        """Those that MkDocs's tool mike has published, newest first."""
        return [table(entry) for entry in items(self.files.data("versions.json"))]

    def place(self, path: str) -> Place:
        top, versions = path.partition("/")[0], self._versions()
        own = next((v for v in versions if top in (v.get("version"), *items(v.get("aliases")))), {})
        if not own:
            return super().place(path) or Place(path)
        marked = (
            v for v in versions if {"latest", "stable"} & {*map(str, items(v.get("aliases")))}
        )
        is_read = own is next(marked, versions[0]) or self.files.source.versions == "all"
        left_out = OTHER_VERSION if not is_read else None if top == own["version"] else MACHINERY
        return Place(path, version=str(own["version"]), left_out=left_out)

    def why_no_article(self, path: str) -> str | None:
        return MACHINERY if _NO_ARTICLE.search(path) else self.place(path).left_out
