"""Which site a page belongs to, whether that publishes it, and at what address."""

import posixpath
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from caselore.core.errors import UnreadableError
from caselore.ingest.readers.front_matter import DRAFT, is_draft, stated_audience
from caselore.ingest.readers.sites.addresses import INDEX_NAMES, NUMBER_PREFIX, text_field
from caselore.ingest.readers.sites.built import Build, Candidate
from caselore.ingest.readers.sites.files import EVERY_PAGE, NAMED_BUILD, SiteFiles
from caselore.ingest.readers.sites.generators import (
    LAYOUTS,
    MARKER_NAMES,
    SIGNS,
    SITE_FOLDERS,
    configurations_among,
)
from caselore.ingest.readers.sites.generators.built import BuiltSite
from caselore.ingest.readers.sites.generators.layout import MACHINERY, Layout
from caselore.ingest.readers.sites.references import stated_fields, title_of

_NO_PROSE = re.compile(r"\]\([^()]*\)|<[^<>]*>|\{[^{}]*\}|^(?:import|\.\.) .*", re.MULTILINE)


@dataclass(frozen=True)
class Publication:
    address: str = ""  # empty if it has none, or that cannot be told
    withheld: str | None = None  # why it is no article
    unlisted: str | None = None  # why it is for reps alone
    doubts: tuple[str, ...] = ()  # why the rest may be wrong


class Publisher:
    def __init__(self, files: SiteFiles, named_build: Build | None = None) -> None:
        self._files, self._named_build = files, named_build

    def layout(self, path: str) -> Layout:
        """The layout of the nearest site at or above a file."""
        return self._layout(posixpath.dirname(path))

    def _layout(self, folder: str) -> Layout:
        def nearest() -> Layout:
            own = self._configured_in(folder)
            if own and not (folder and own.generator == "obsidian"):
                return own
            outer = self._layout(posixpath.dirname(folder)) if folder else self._outermost()
            # A vault that holds another generator's pages is only where people edit them.
            is_in_site = outer.generator != "obsidian" and outer.folder is not None
            return own if own and not (is_in_site and outer.place(f"{folder}/index.md")) else outer

        return self._files.once("layout", folder, nearest)

    def _configured_in(self, folder: str) -> Layout | None:
        named, names = self._files.source.generator, self._files.markers(folder, MARKER_NAMES)
        start = f"{folder}/" if folder else ""
        for generator, name in configurations_among(names):
            if named in (None, generator):
                return LAYOUTS[generator](self._files, start, name)
        return None

    def _outermost(self) -> Layout:
        """The layout of a source that has no configuration at its top."""
        files, named = self._files, self._files.source.generator
        # In a product's repository, the README and the notes beside the site are not on it.
        for folder in filter(files.exists, SITE_FOLDERS):
            if (inner := self._configured_in(folder)) and inner.generator != "obsidian":
                return self._layout(folder)
        names = files.markers("", MARKER_NAMES)
        if named is None and BuiltSite.is_among(names):
            return BuiltSite(files, "")
        # Teams often ingest the folder of pages alone. The names beside it tell the generator.
        beside = configurations_among(files.markers("..", MARKER_NAMES))
        if beside and files.own_name in ("docs", "content"):
            return LAYOUTS[named or beside[0][0]](files)
        sign = next((generator for name, generator in SIGNS.items() if name in names), None)
        return LAYOUTS[named or sign](files)

    def why_no_article(self, path: str) -> str | None:
        """Why a file is not one of its site's articles, going by its place alone."""
        layout, top = self.layout(path), path.partition("/")[0]
        if layout.folder is None and top in layout.builds:
            build = self.build(layout)
            if build and build.name == top:
                return MACHINERY
        return layout.why_no_article(path)

    def defaults(self, path: str) -> dict[str, Any]:
        """The front matter that a page inherits from its site and from the folders above it."""
        return {name.lower(): value for name, value in self.layout(path).defaults(path).items()}

    def of(self, path: str, fields: dict[str, Any]) -> Publication:
        """`fields` is the page's own front matter."""
        layout = self.layout(path)
        planned, build = self._by_rules(path, fields), self.build(layout)
        if planned.withheld or not layout.place(path):
            return planned if planned.withheld else Publication(unlisted=_BESIDE_THE_SITE)
        if build is None:
            if reason := layout.why_unconfirmed(path, fields):
                return Publication(unlisted=reason)
            return Publication(planned.address, doubts=tuple(dict.fromkeys(layout.doubts())))
        if address := build.find(planned.address) or self._moved(layout, build).get(path):
            return Publication(address)
        return Publication(unlisted=_missing_from(build))

    def of_built(self, path: str) -> Publication:
        """For a finished page of HTML, in a source that is a built site."""
        layout = self.layout(path)
        if not (isinstance(layout, BuiltSite) and (build := self.build(layout))):
            return Publication()
        address = build.address_of(path)
        if build is self._named_build:
            address = build.find(address) or ""
        is_missing = not address or build.leaves_unlisted(address)
        return Publication(address, unlisted=_NOT_IN_SITEMAP if is_missing else None)

    def address_of(self, path: str) -> str:
        """Another page's address; empty if it is not published."""

        def worked_out() -> str:
            try:
                return self.of(path, self._files.parts(path)[0]).address
            except UnreadableError:  # that page fails; those that link to it need not
                return ""

        return self._files.once("address", path, worked_out)

    def is_internal(self, path: str) -> bool:
        """Whether a page is marked as for staff."""

        def worked_out() -> bool:
            try:
                own = stated_fields(*self._files.parts(path))
                return stated_audience(self.defaults(path) | own) == "internal"
            except UnreadableError:
                return True

        return self._files.once("internal", path, worked_out)

    def _by_rules(self, path: str, own: dict[str, Any]) -> Publication:
        layout, fields = self.layout(path), self.defaults(path) | own
        reason = layout.why_no_article(path) or layout.why_withheld(path, fields)
        if reason or is_draft(fields):
            return Publication(withheld=reason or DRAFT)
        return Publication(layout.address(path, fields) if layout.place(path) else "")

    def build(self, layout: Layout) -> Build | None:
        """The build that the source names, or else the one that lies in the site's folder."""
        files = self._files
        if files.source.built_site == "none":
            return None
        if self._named_build:
            files.consulted.add(NAMED_BUILD)
            return self._named_build
        return files.once("build", str(layout.folder), lambda: self._own_build(layout))

    def _own_build(self, layout: Layout) -> Build | None:
        files, sitemap = self._files, layout.top + "sitemap.xml"
        for folder in (posixpath.normpath(layout.top + name) for name in layout.build_folders()):
            built = files.built("" if folder == "." else folder)
            if not any(posixpath.basename(name) in ("index.html", "sitemap.xml") for name in built):
                continue
            build = Build(folder, layout.base_url, built)
            # With no configuration, a folder called `public` can be one of articles.
            if layout.folder is not None or self._is_built_from(layout, build):
                return build
        if layout.generator != "none" and files.exists(sitemap):
            text = files.text(sitemap)
            return Build(sitemap, layout.base_url, {sitemap: lambda: text}) or None
        return None

    def _is_built_from(self, layout: Layout, build: Build) -> bool:
        pages = self._candidates(layout)
        found = sum(bool(build.find(page.address)) for page in pages.values())
        return 2 * (found + len(self._moved(layout, build))) > len(pages)

    def _moved(self, layout: Layout, build: Build) -> dict[str, str]:
        def matched() -> dict[str, str]:
            return build.match(self._candidates(layout), rules_hold=not any(layout.doubts()))

        return self._files.once("moved", f"{layout.folder} {build.name}", matched)

    def _candidates(self, layout: Layout) -> dict[str, Candidate]:
        def gathered() -> dict[str, Candidate]:
            with self._files.resting_on(EVERY_PAGE):
                found = {path: self._candidate(path, layout) for path in self._files.pages()}
            return {path: candidate for path, candidate in found.items() if candidate}

        return self._files.once("candidates", str(layout.folder), gathered)

    def _candidate(self, path: str, layout: Layout) -> Candidate | None:
        fields, body = self._files.parts(path)
        try:
            if self.layout(path).folder != layout.folder or not layout.place(path):
                return None
            if (planned := self._by_rules(path, fields)).withheld:
                return None
        except UnreadableError:
            return None
        file = PurePosixPath(path)
        name = file.parent.name if file.stem.lower() in INDEX_NAMES else file.stem
        slug = posixpath.basename(text_field(fields, "slug").rstrip("/"))
        names = (name, NUMBER_PREFIX.sub("", name), slug, title_of(fields, body))
        return Candidate(planned.address, names, _NO_PROSE.sub(" ", body[:3000]))


_BESIDE_THE_SITE = (
    "The page is not among the site's pages, and so internal. Move it there to publish it."
)
_NOT_IN_SITEMAP = (
    "The page is not in the site's sitemap, and so internal. "
    'List it there, or set the source\'s `built_site` to "none".'
)


def _missing_from(build: Build) -> str:
    return (
        f"The page is missing from the built site (`{build.name}`), and so internal. "
        'If it is published, build the site again, or set the source\'s `built_site` to "none".'
    )
