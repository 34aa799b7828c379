"""Finding the page that a link names: by its file, its name, its label or its address."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath
from urllib.parse import quote_plus, unquote, urlsplit

from caselore.ingest.readers.sites.addresses import (
    FULL_ADDRESS,
    PAGE_SUFFIXES,
    is_same_site,
    is_under,
    path_key,
)
from caselore.ingest.readers.sites.files import EVERY_PAGE, SiteFiles
from caselore.ingest.readers.sites.publication import Publisher
from caselore.ingest.readers.sites.references import labels_in, link_targets, title_of
from caselore.ingest.readers.sites.site import Target

_INDEX_FILES = ("index.md", "index.mdx", "_index.md", "README.md")


class Links:
    """An address is empty if the page is not published, and None if there is no such page."""

    def __init__(self, files: SiteFiles, publisher: Publisher) -> None:
        self._files, self._publisher = files, publisher

    def addresses(self, page: str, texts: dict[str, str]) -> dict[str, str]:
        """For the links in a page's own text and in its includes, which are given by path."""
        links: dict[str, str] = {}
        for holder, text in texts.items():
            for target, is_reference in link_targets(text):
                if target not in links:
                    address = self._linked(target, holder, page, is_reference)
                    links |= {} if address is None else {target: address}
        return links

    def staff_addresses(self, page: str, text: str) -> tuple[str, ...]:
        """The addresses of internal pages that a page for customers may write out in full."""

        def index() -> dict[str, str]:
            with self._files.resting_on(EVERY_PAGE):
                internal = filter(self._publisher.is_internal, self._files.pages())
                return {path_key(a): a for a in map(self._publisher.address_of, internal) if a}

        base_url = self._publisher.layout(page).base_url
        written = (found[1] for found in FULL_ADDRESS.finditer(text))
        keys = {path_key(a) for a in written if not base_url or is_same_site(a, base_url)}
        if not keys or self._is_for_staff(page):
            return ()
        internal = self._files.once("staff addresses", "", index)
        return tuple(internal[key] for key in sorted(keys & internal.keys()))

    def _is_for_staff(self, page: str) -> bool:
        return self._files.source.audience == "internal" or self._publisher.is_internal(page)

    def _address(self, target: str, page: str) -> str:
        """Only a page for staff leads to another that is."""
        may_lead = self._is_for_staff(page) or not self._publisher.is_internal(target)
        return self._publisher.address_of(target) if may_lead else ""

    def _linked(self, target: str, holder: str, page: str, is_reference: bool) -> str | None:
        layout = self._publisher.layout(page)
        names_a_file = target.lower().endswith(PAGE_SUFFIXES)
        is_rooted = target.startswith(("/", "@site/"))
        # Where addresses end in a slash, "../billing/" is relative to the address, not the file.
        follows_address = layout.generator in ("hugo", "mkdocs", "jekyll")
        if not (names_a_file or is_reference or is_rooted) and follows_address:
            return None
        place = layout.place(page)
        top = page.removesuffix(place.path) if place else ""
        starts = [] if is_rooted else [posixpath.dirname(holder), posixpath.dirname(page)]
        if is_rooted or is_reference or (names_a_file and not target.startswith(".")):
            starts += [top, layout.top]
        name = target.removeprefix("@site").lstrip("/")
        for start in starts:
            for written in spellings(name, self._files.own_name):
                path = posixpath.normpath(posixpath.join(start, written))
                files = [path] if names_a_file or (is_reference and path.endswith(".html")) else []
                files += [path.removesuffix(".html") + suffix for suffix in PAGE_SUFFIXES]
                files += [posixpath.normpath(f"{path}/{index}") for index in _INDEX_FILES]
                meant = (own for file in files for own in layout.linked_files(file, page))
                if found := next(filter(self._files.exists, meant), None):
                    return self._address(found, page)
        if is_reference or (names_a_file and layout.generator == "obsidian"):
            found = self.page_named(name, page)
            return self._address(found, page) if found else None
        if names_a_file:  # what a build lacks as well is not guessed at
            return "" if self._publisher.build(layout) else None
        is_outside_base = is_rooted and not is_under(target, layout.base_url)
        found = self._by_address(target, layout.base_url) if is_outside_base else None
        return found and self._address(found, page)

    def _by_address(self, route: str, base_url: str) -> str | None:
        """The page for a link such as /start, which leaves out the path that the site is under."""

        def index() -> dict[str, str]:
            with self._files.resting_on(EVERY_PAGE):
                pages = {self._publisher.address_of(page): page for page in self._files.pages()}
                return {unquote(urlsplit(a).path).rstrip("/"): p for a, p in pages.items() if a}

        wanted = urlsplit(base_url).path.rstrip("/") + route.rstrip("/")
        return self._files.once("addresses", "", index).get(wanted)

    def page_named(self, name: str, near: str) -> str | None:
        """The page whose path ends in a name, as wiki links and Hugo's `ref` give it."""

        def index() -> dict[str, list[str]]:
            pages = defaultdict(list)
            for page in self._files.pages():
                for stem in _stems(page):
                    pages[posixpath.basename(stem)].append(page)
            return pages

        if name.startswith(("./", "../")):
            name = posixpath.normpath(posixpath.join(posixpath.dirname(near), name))
        wanted = _stems(name.rstrip("/"))[0].lstrip("/")
        named = self._files.once("names", "", index).get(posixpath.basename(wanted), ())
        site = self._publisher.layout(near).top
        found = (p for p in named if any(f"/{s}".endswith(f"/{wanted}") for s in _stems(p)))
        return min(
            (page for page in found if page.startswith(site)),
            key=lambda page: (-len(posixpath.commonpath([page, near])), page.count("/"), page),
            default=None,
        )

    def wiki_target(self, written: str, page: str) -> Target | None:
        """Where `Note#Heading` leads."""
        name, _, part = (piece.strip() for piece in written.partition("#"))
        if not (found := self.page_named(name, page) if name else page):
            return None
        address = self._address(found, page)
        fragment = f"#{quote_plus(part.rpartition('#')[2], safe='^')}" if part and address else ""
        return Target(address + fragment, PurePosixPath(found).stem)

    def sphinx_target(self, written: str, page: str) -> Target | None:
        """Where the name of a document, or a label, leads."""
        files, layout = self._files, self._publisher.layout(page)
        name, _, fragment = written.partition("#")
        start = layout.top if name.startswith("/") else posixpath.dirname(page)
        path = posixpath.normpath(posixpath.join(start, name.lstrip("/")))
        paths = [path] if path.endswith(PAGE_SUFFIXES) else [f"{path}.rst", f"{path}.md"]
        if name and (found := next(filter(files.exists, paths), None)):
            title = title_of(*files.parts(found))
        elif label := self._labels(layout.top).get((name or fragment).lower()):
            found, title = label
            fragment = re.sub(r"[\W_]+", "-", (name or fragment).lower()).strip("-")
        else:
            return None
        # The title of a page that is not published is not to be shown either.
        address = self._address(found, page)
        return (
            Target(address + f"#{fragment}" if fragment else address, title)
            if address
            else Target()
        )

    def _labels(self, top: str) -> dict[str, tuple[str, str]]:
        def index() -> dict[str, tuple[str, str]]:
            with self._files.resting_on(EVERY_PAGE):
                return {
                    label.lower(): (page, title)
                    for page in self._files.pages()
                    if page.startswith(top)
                    for label, title in labels_in(self._files.parts(page)[1])
                }

        return self._files.once("labels", top, index)


def spellings(name: str, own_name: str) -> Iterable[str]:
    """A path, and the same without the folder of pages, which may be the source's own."""
    first, _, rest = name.partition("/")
    return (name, rest) if rest and first in (own_name, "docs", "content") else (name,)


def _stems(path: str) -> list[str]:
    """A page's path without its suffix and, for an index, first its folder's."""
    stem = re.sub(r"\.(?:mdx?|markdown|rst)$", "", path.lower())
    return list(dict.fromkeys([re.sub(r"/_?index$", "", stem), stem]))
