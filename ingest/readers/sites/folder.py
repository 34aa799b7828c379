"""Gathering what each page needs from its folder: includes, other pages' addresses, settings."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from caselore.core.decoding import clean_text
from caselore.core.errors import UnreadableError
from caselore.ingest.readers.front_matter import is_unlisted, split_front_matter, stated_audience
from caselore.ingest.readers.sites.addresses import is_page
from caselore.ingest.readers.sites.built import Build
from caselore.ingest.readers.sites.files import SiteFiles
from caselore.ingest.readers.sites.generators.layout import PARTIAL, Layout
from caselore.ingest.readers.sites.links import Links, spellings
from caselore.ingest.readers.sites.publication import Publication, Publisher
from caselore.ingest.readers.sites.references import (
    included_names,
    is_for_sphinx,
    sphinx_includes,
    sphinx_targets,
    stated_fields,
    title_of,
    wiki_links,
)
from caselore.ingest.readers.sites.site import Included, Site, Target

_INCLUDE_FOLDERS = (
    "_includes", "includes", "snippets", "_snippets", "partials", "_partials", "layouts",
    "layouts/partials", "content", "docs", "",
)  # fmt: skip
_PARTIAL_FOLDERS = frozenset({"includes", "partials", "snippets", "reusables", "fragments"})
_DATA_SUFFIXES = (".yml", ".yaml", ".json", ".toml")
_MAX_INCLUDES = 500


class SiteFolder:
    """A folder or an archive of pages."""

    def __init__(self, files: SiteFiles, named_build: Build | None = None) -> None:
        self._files, self._publisher = files, Publisher(files, named_build)
        self._links = Links(files, self._publisher)

    def site_for(self, path: str, data: bytes) -> Site:
        """What this page needs. Raises UnreadableError if a file that it rests on is damaged."""
        source = self._files.source
        settings = {name: clean_text(value) for name, value in source.variables.items()}
        site = Site(wordings=source.components, variables=settings)
        if not is_page(path, data):
            is_html = is_page(path, b"---")
            return self._published(site, path, self._publisher.of_built(path)) if is_html else site
        layout = self._publisher.layout(path)
        try:
            fields, body = split_front_matter(self._files.decoded(data))
        except UnreadableError:
            return site  # the reader says what is wrong with it
        site = self._published(site, path, self._publisher.of(path, fields))
        site = replace(site, path=path, generator=layout.generator, base_url=layout.base_url)
        if site.withheld:
            return site
        if for_sphinx := is_for_sphinx(path, body, layout.generator):
            body += f"\n{layout.config.get('rst_prolog')}\n{layout.config.get('rst_epilog')}"
        body += (appended := layout.appended())
        includes = self._includes(path, body, for_sphinx=for_sphinx)
        texts = {path: body} | {found.path: found.text for found in includes.values()}
        whole = "\n".join(texts.values())
        return replace(
            site,
            address=site.address or "",
            files_at=layout.files_at(path, site.address or ""),
            links=self._links.addresses(path, texts),
            staff_addresses=self._links.staff_addresses(path, whole),
            targets=self._targets(path, whole, for_sphinx=for_sphinx),
            includes=includes,
            appended=appended,
            variables=self._variables(layout, whole) | settings,
            defaults=self._publisher.defaults(path),
        )

    def why_no_article(self, path: str, included: Collection[str] = ()) -> str | None:
        """Why a file is no article, or None. `included` holds the partials that pages include."""
        if reason := self._publisher.why_no_article(path):
            return reason
        signs = [path in included, not _PARTIAL_FOLDERS.isdisjoint(path.split("/")[:-1])]
        generator = self._publisher.layout(path).generator
        if any(signs) and is_page(path, b"---") and generator != "none":
            signs.append(not title_of(*self._files.parts(path)))
        return PARTIAL if signs.count(True) >= 2 else None

    def _published(self, site: Site, path: str, publication: Publication) -> Site:
        return replace(
            site,
            address=publication.address or None,
            withheld=publication.withheld,
            unlisted=publication.unlisted,
            doubts=publication.doubts,
            metadata=self._publisher.layout(path).edition(path),
        )

    def _targets(self, path: str, text: str, *, for_sphinx: bool) -> dict[str, Target]:
        if for_sphinx:
            found = {name: self._links.sphinx_target(name, path) for name in sphinx_targets(text)}
        else:
            names = (name for link in wiki_links(text) for name in (link.target, link.label))
            found = {name: self._links.wiki_target(name, path) for name in names if name}
        return {name: target for name, target in found.items() if target}

    def _variables(self, layout: Layout, text: str) -> dict[str, Any]:
        """The site's values that the text names, so that a change to others reads no page again."""
        if layout.generator == "sphinx":
            return layout.variables()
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
            variables["space"] = {"vars": self._files.data(f"{layout.folder}.gitbook/vars.yaml")}
        return variables

    def _data_folder(self, folder: str, words: Collection[str]) -> dict[str, Any]:
        values = {}
        for name in sorted(self._files.listed(folder)) if self._files.exists(folder) else ():
            stem, suffix = posixpath.splitext(name)
            if stem in words and suffix in _DATA_SUFFIXES:
                values[stem] = self._files.data(f"{folder}/{name}")
            elif stem in words and not suffix:
                values[stem] = self._data_folder(f"{folder}/{name}", words)
        return values

    def _includes(
        self, path: str, body: str, *, for_sphinx: bool
    ) -> dict[tuple[str, str], Included]:
        includes: dict[tuple[str, str], Included] = {}
        waiting, seen = [(path, body)], {path}
        while waiting and len(seen) < _MAX_INCLUDES:
            holder, text = waiting.pop()
            # Sphinx looks for a file from the page, even if another include names it.
            holder = path if for_sphinx else holder
            named = {
                name: next(filter(None, map(self._included, self._places(name, holder))), None)
                for name in (sphinx_includes if for_sphinx else included_names)(text)
            }
            for link in () if for_sphinx else wiki_links(text):
                if link.is_embed:
                    named[f"[[{link.note}]]"] = self._embedded(link.note, holder)
            for name, found in named.items():
                if found:
                    includes[holder, name] = found
                if found and found.path not in seen:
                    waiting.append((found.path, found.text))
                    seen.add(found.path)
        return includes

    def _places(self, name: str, holder: str) -> Iterator[str]:
        """Where an included file may be, likeliest first."""
        here, layout = posixpath.dirname(holder), self._publisher.layout(holder)
        is_beside = layout.generator in ("sphinx", "vitepress") and name[:1] not in "@/"
        starts = [here] if name.startswith(".") or is_beside else []
        if not name.startswith(("./", "../")):
            if name[:1] in "@/" and (place := layout.place(holder)):
                starts.append(holder.removesuffix(place.path))
            name = re.sub(r"^(?:@site|@|~)?/", "", name)
            folders = (*layout.include_folders(), *_INCLUDE_FOLDERS)
            parents = PurePosixPath(holder).parents
            starts += [str(parent / folder) for folder in folders for parent in parents]
        for start in starts:
            for written in spellings(name, self._files.own_name):
                path = posixpath.normpath(posixpath.join(start, written))
                has_suffix = posixpath.splitext(path)[1]
                yield from (
                    path + end for end in ([""] if has_suffix else [".md", ".html", ".liquid"])
                )

    def _included(self, path: str) -> Included | None:
        def loaded() -> Included | None:
            # Hidden files, such as .env, are not the site's text.
            is_hidden = any(part[:1] == "." and part != ".gitbook" for part in path.split("/"))
            if is_hidden or (data := self._files.read(path)) is None:
                return None
            try:
                text = self._files.decoded(data)
                fields, body = split_front_matter(text) if is_page(path, data) else ({}, text)
                fields = stated_fields(fields, body)
            except UnreadableError as error:
                raise UnreadableError(f"It includes {path}, which is damaged. {error}") from error
            return Included(path, body, is_internal=stated_audience(fields) == "internal")

        return self._files.once("included", path, loaded) if self._files.exists(path) else None

    def _embedded(self, name: str, holder: str) -> Included | None:
        """A note that another shows. Unlike a partial, it must be published itself."""
        path = self._links.page_named(name, holder) if name else holder
        if not (path and (found := self._included(path))):
            return None
        settled = self._publisher.defaults(path) | self._files.parts(path)[0]
        is_public = self._publisher.address_of(path) and not is_unlisted(settled)
        is_internal = path != holder and (found.is_internal or not is_public)
        return replace(found, is_internal=is_internal, is_partial=False)
