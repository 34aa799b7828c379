"""A public help centre as a source: its robots.txt, its sitemaps and their pages."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree
from pathspec import GitIgnoreSpec
from protego import Protego
from pydantic import Field

from caselore.core.dates import parse_timestamp
from caselore.core.documents import Document, Problem, Reading
from caselore.core.errors import UnreachableError
from caselore.core.home import Home
from caselore.core.records import Link
from caselore.core.settings import Settings
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.interstitials import brief_wording, interstitial, is_home, leads_to_challenge
from caselore.ingest.readers import reader_version
from caselore.ingest.readers.job import FileJob
from caselore.ingest.sources.protocol import Change, Fetched, Gone, Memo, Source, short_digest
from caselore.ingest.sources.site import (
    MAX_BYTES,
    USER_AGENT,
    OffSiteError,
    Page,
    Site,
    host_of,
    shown,
)

_MAX_SITEMAPS = 1000
_CHALLENGED = (
    "The site's bot protection answered with a challenge. "
    f"Let this machine, or the user agent {USER_AGENT}, through."
)


class SitemapSettings(SourceSettings):
    sitemap_hosts: tuple[str, ...] = Field(
        default=(),
        description="Other hosts from which the site's sitemaps and robots.txt may be read, such "
        "as `cdn.example.com`. Pages are never read from them.",
    )


@dataclass
class _Listing:
    pages: dict[str, str | None] = field(default_factory=dict)  # address: date, if given
    is_whole: bool = False  # a page that it lacks has gone
    unread: dict[str, Problem] = field(default_factory=dict)  # by the sitemap's address


class _SitemapReader:
    """Reads robots.txt, and applies its rules to every later request of the site."""

    def __init__(self, site: Site, other_hosts: Iterable[str]) -> None:
        self._site = site
        self._other_hosts = {host_of(host) or host.lower() for host in other_hosts}
        page = self._get(site.at("/robots.txt"))  # raises if the rules cannot be known
        text = page.body.decode("utf-8-sig", "replace") if page.status == 200 else ""
        rules = Protego.parse(text)
        site.allows = lambda url: rules.can_fetch(url, USER_AGENT)
        site.pause = max(site.pause, rules.crawl_delay(USER_AGENT) or 0)
        self._named = [site.at(url) for url in rules.sitemaps]

    def list_pages(self, url: str) -> _Listing:
        """Return the pages of the sitemap at `url`, or of the site that it is part of."""
        listing = _Listing()
        if names_a_sitemap(url):
            self._read([url], listing)
            return listing
        self._read(list(self._named), listing)
        if not listing.is_whole:
            beside, at_root = url.rstrip("/") + "/sitemap.xml", self._site.at("/sitemap.xml")
            if beside != at_root and self._has(beside):
                self._read([beside], listing)
            elif not self._named or self._has(at_root):
                self._read([at_root], listing)
        return listing

    def _read(self, waiting: list[str], listing: _Listing) -> None:
        for sitemap in waiting:  # it grows as indexes are read
            if len(waiting) > _MAX_SITEMAPS:
                raise UnreachableError(
                    f"It has over {_MAX_SITEMAPS} sitemaps. Name one as the url."
                )
            if not (self._site.holds(sitemap) or host_of(sitemap) in self._other_hosts):
                reason = f"This sitemap was not read. {_on_another_host(sitemap)}"
                listing.unread[sitemap] = Problem(shown(sitemap), reason)
                continue
            if (page := self._get(sitemap)).status != 200:
                raise UnreachableError(
                    f"{page.url} answered {page.status}. Give the sitemap's own address."
                )
            kind, entries = parse_sitemap(page.url, page.body)
            if kind == "sitemapindex":
                waiting += [address for address in entries if address not in waiting]
            else:
                listing.pages |= {url.partition("#")[0]: date for url, date in entries.items()}
                listing.is_whole |= kind == "urlset"  # a feed has only the newest pages
        listing.is_whole &= not listing.unread

    def _has(self, url: str) -> bool:
        return self._site.allows(url) and self._get(url).status == 200

    def _get(self, url: str) -> Page:
        try:
            page = self._site.request(url, {}, other_hosts=self._other_hosts)
        except OffSiteError as error:
            if self._site.holds(error.url):
                raise
            where = f"{shown(url)} redirects to {shown(error.url)}"
            raise UnreachableError(f"{where}. {_on_another_host(error.url)}") from error
        if interstitial(page, moved=False) == "challenge":
            raise UnreachableError(_CHALLENGED)
        return page


def listed_pages(source: SourceSettings, url: str) -> list[str]:
    """Every address in the sitemap at `url`, or in the sitemaps of the site there."""
    with Site(source, url=url, public=True) as site:
        listing = _SitemapReader(site, ()).list_pages(url)
    if not listing.is_whole:
        raise UnreachableError(f"{shown(url)} has no whole sitemap. Name a copy of the built site.")
    return sorted(listing.pages)


def names_a_sitemap(url: str) -> bool:
    pattern = r"sitemap[^/]*/?$|\.(?:xml|gz|txt|rss|atom)$|/(?:feed|rss|atom)/?$"
    return bool(re.search(pattern, urlsplit(url).path, re.IGNORECASE))


def _on_another_host(url: str) -> str:
    return f'That is another host; to allow it, add "{host_of(url)}" to sitemap_hosts.'


def parse_sitemap(url: str, data: bytes) -> tuple[str, dict[str, str | None]]:
    """Return the name of its root element, and each address in it with its date."""
    try:
        body = _unzipped(data).removeprefix(b"\xef\xbb\xbf").strip()
        if body.startswith(b"http"):
            return "urlset", dict.fromkeys(body.decode().split())
        root = ElementTree.fromstring(body)
        kind = root.tag.rpartition("}")[2]
        if kind not in ("urlset", "sitemapindex", "rss", "RDF", "feed"):
            raise ValueError(kind)
    except (ParseError, ValueError, LookupError, zlib.error) as error:
        raise UnreachableError(
            f"{url} is not a whole sitemap. Give the sitemap's own address, or try again later."
        ) from error
    entries = [(e.findtext("{*}loc"), e.findtext("{*}lastmod")) for e in root]
    entries += [(e.findtext("{*}link"), e.findtext("pubDate")) for e in root.findall(".//{*}item")]
    entries += [
        (link.get("href"), entry.findtext("{*}updated"))
        for entry in root.findall("{*}entry")
        for link in entry.findall("{*}link")
        if link.get("rel", "alternate") == "alternate"
    ]
    return kind, {address.strip(): date for address, date in entries if (address or "").strip()}


def _unzipped(body: bytes) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    reader = zlib.decompressobj(wbits=31)
    text = reader.decompress(body, MAX_BYTES)
    if not reader.eof:
        raise ValueError("cut short, or too large")
    return text


_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "text/markdown": ".md",
    "text/plain": ".txt",
}
_FAILURES_IN_A_ROW = 10
# What many sites change on every request, and no reader sees.
_EVER_CHANGING = re.compile(
    rb"""<(script|style)\b.*?(?:</\1|\Z)|<!--.*?(?:-->|\Z)|<input\b[^<>]*|nonce=[^\s>]*"""
    rb"""|<meta[^<>]{0,300}?(?:csrf|token)[^<>]*""",
    re.I | re.S,
)


class SitemapSource(Source):
    Options = SitemapSettings
    options: SitemapSettings
    default_audience = "public"

    def __init__(self, name: str, home: Home, settings: Settings) -> None:
        super().__init__(name, home, settings)
        self._url = self.options.url or ""
        self._section = "" if names_a_sitemap(self._url) else _path(self._url)
        self._include = GitIgnoreSpec.from_lines(self.options.include or ["*"])
        self._exclude = GitIgnoreSpec.from_lines(self.options.exclude)
        self._memo = Memo(home, name)
        self._for_no_page: tuple[str, str | None] | None = None  # the reply's id and words
        readers = [reader_version(f"a{suffix}", settings.reading) for suffix in _SUFFIXES.values()]
        limits = settings.reading.model_dump(exclude={"readers"})
        self._reading = short_digest(repr((readers, limits)).encode())[:8]

    @classmethod
    def recognises(cls, where: str, given: Mapping[str, Any]) -> bool:
        return bool(re.match("(?i)https?://", where))

    def changes(self, known: Mapping[str, str], cursor: Mapping[str, Any]) -> Iterator[Change]:
        with Site(self.options, public=True) as site:
            listing = _SitemapReader(site, self.options.sitemap_hosts).list_pages(self._url)
            listed = listing.pages
            if not listing.is_whole:  # so ask for each known page, to learn whether it has gone
                listed |= {url: None for url in known if url not in listed}
            pages, left_out = self._choose(site, listed)
            yield Reading(skipped=tuple(left_out), warnings=tuple(listing.unread.values()))
            failures = 0
            for url in pages:
                try:
                    yield from self._visit(site, url, known.get(url), listed)
                    failures = 0
                except UnreachableError as error:
                    failures += 1
                    if failures == min(_FAILURES_IN_A_ROW, len(pages)):
                        raise
                    yield Reading(failed=(Problem(url, str(error)),))
        yield from map(Gone, known.keys() - pages)
        self._memo.save(set(pages))

    def leaves_out(self, item: str, document: Document) -> bool:
        return not self._is_wanted(item)

    def _is_wanted(self, url: str) -> bool:
        path = _path(url) or "index"
        in_section = not self._section or f"{path}/".startswith(f"{self._section}/")
        return in_section and self._include.match_file(path) and not self._exclude.match_file(path)

    def _choose(self, site: Site, listed: Mapping[str, Any]) -> tuple[list[str], list[Problem]]:
        pages: dict[str, str] = {}
        left_out = []
        for url in listed:
            if not site.holds(url):
                left_out.append(Problem(url, "It is on another site. Add that as a source."))
                continue
            if not self._is_wanted(url):
                continue
            if site.allows(url):
                pages.setdefault(self._doc_id(url), url)
            else:
                left_out.append(Problem(url, "The site's robots.txt does not allow it."))
        return list(pages.values()), left_out

    def _visit(
        self, site: Site, url: str, known: str | None, listed: Mapping[str, str | None]
    ) -> Iterator[Change]:
        # The hint counts only if the live snapshot holds the version that it describes.
        fingerprint, conditions = self._memo.hints.get(url, (None, {}))
        is_current = known and known == fingerprint and known.endswith(self._reading)
        try:
            page = site.request(url, conditions if is_current else {})
        except OffSiteError as error:
            if leads_to_challenge(error.url):
                raise UnreachableError(_CHALLENGED) from error
            yield _left_out(url, str(error))
            return
        if page.status == 304 and is_current:
            return
        media = page.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
        moved = self._doc_id(page.url) != self._doc_id(url)
        instead = interstitial(page, moved=moved)
        went_home = moved and self._is_front_page(page.url) and not self._is_front_page(url)
        if instead == "challenge":
            raise UnreachableError(_CHALLENGED)
        if instead == "sign-in":
            yield _left_out(url, "It needs a sign-in, or the site turns this program away.")
        elif instead or page.status in (404, 410) or went_home or (moved and page.url in listed):
            yield Gone(url)
            yield Reading(skipped=(Problem(url, "It is in the sitemap, but has gone or moved."),))
        elif page.status != 200:
            raise UnreachableError(f"It answered {page.status}. Check it in a browser.")
        elif media not in _SUFFIXES:
            yield _left_out(url, f"Pages of type {media} are not read.")
        else:
            lasting = _EVER_CHANGING.sub(b"", page.body) if "html" in media else page.body
            fingerprint = f"{short_digest(lasting)}:{self._reading}"
            self._memo.hints[url] = [fingerprint, _conditions(page)]
            if fingerprint == known:
                return
            if not self._is_front_page(url) and self._is_said_of_any_address(site, url, page):
                yield _left_out(url, "The site answers the same for a page that does not exist.")
            else:
                yield self._fetched(url, page, _SUFFIXES[media], fingerprint, listed[url])

    def _is_said_of_any_address(self, site: Site, url: str, page: Page) -> bool:
        """Whether a made-up address gets the same short page: "not found", in whatever words."""
        if not (wording := brief_wording(page)):
            return False
        if self._for_no_page is None:
            self._for_no_page = ("", None)
            with suppress(UnreachableError):
                reply = site.request(urljoin(self._url, "caselore-no-such-page"), {})
                self._for_no_page = (self._doc_id(reply.url), brief_wording(reply))
        doc_id, words = self._for_no_page  # a site may send unknown addresses on to a real page
        return words == wording and doc_id != self._doc_id(url)

    def _is_front_page(self, url: str) -> bool:
        return is_home(url) or _path(url) == _path(self._url)

    def _fetched(
        self, url: str, page: Page, suffix: str, fingerprint: str, date: str | None
    ) -> Fetched:
        # Readers take a file in a folder, so the page is made one in the folder of its address.
        folder = urljoin(page.url, ".")
        name = _path(page.url).rpartition("/")[2].removesuffix(suffix) or "index"
        job = FileJob(
            source_name=self.name,
            relative_path=name + suffix,
            origin=url,
            data=page.body,
            source=self.options.model_copy(update={"base_url": folder, "encoding": page.charset}),
            limits=self.settings.reading,
        )
        amend = partial(_as_page, self._doc_id(url), page.url, folder + quote(job.relative_path))
        return Fetched(url, fingerprint, job, parse_timestamp(date or ""), amend)

    def _doc_id(self, url: str) -> str:
        query = urlsplit(url).query
        return f"{self.name}/{_path(url) or 'index'}" + (f"?{query}" if query else "")


def _as_page(doc_id: str, url: str, as_file: str, document: Document) -> Document:
    def mended(link: Link) -> Link:
        rest = link.url.removeprefix(as_file)
        return replace(link, url=url + rest) if rest.startswith("#") else link

    blocks = tuple(replace(b, links=tuple(map(mended, b.links))) for b in document.blocks)
    return replace(document, doc_id=doc_id, url=url, blocks=blocks)


def _left_out(url: str, reason: str) -> Fetched:
    """Unlike a page that has gone, this one stays out of customers' sight through a rollback."""
    return Fetched(url, "left out", Reading(skipped=(Problem(url, reason),)))


def _conditions(page: Page) -> dict[str, str]:
    names = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
    given = {asked: page.headers.get(name, "") for name, asked in names.items()}
    return {asked: value for asked, value in given.items() if value and value.isascii()}


def _path(url: str) -> str:
    return unquote(urlsplit(url).path).strip("/")
