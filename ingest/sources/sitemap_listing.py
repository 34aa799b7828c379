"""Finding a site's pages: its robots.txt, its sitemaps, and the sitemaps inside those."""

import re
import zlib
from collections.abc import Iterator
from urllib.parse import urlsplit
from xml.etree.ElementTree import ParseError

from defusedxml import ElementTree
from protego import Protego

from caselore.core.errors import UnreachableError
from caselore.ingest.sources.site import MAX_BYTES, USER_AGENT, Site

_MAX_SITEMAPS = 1000


def names_a_sitemap(url: str) -> bool:
    return bool(re.search(r"sitemap[^/]*/?$|\.(?:xml|gz|txt)$", urlsplit(url).path, re.I))


def obey_robots(site: Site) -> list[str]:
    """Apply the site's rules to every later request. Return the sitemaps that it names."""
    page = site.request(site.at("/robots.txt"), {})  # raises if the rules cannot be known
    rules = Protego.parse(page.body.decode("utf-8-sig", "replace") if page.status == 200 else "")
    site.allows = lambda url: rules.can_fetch(url, USER_AGENT)
    site.pause = max(site.pause, rules.crawl_delay(USER_AGENT) or 0)
    return [url for url in rules.sitemaps if site.holds(url)]


def list_pages(site: Site, url: str, named_by_robots: list[str]) -> dict[str, str | None]:
    """Each page's address, and its date if given. An incomplete list is an error."""
    waiting = [url] if names_a_sitemap(url) else named_by_robots or [_usual_place(site, url)]
    pages: dict[str, str | None] = {}
    for sitemap in waiting:  # it grows as indexes are read
        if len(waiting) > _MAX_SITEMAPS:
            raise UnreachableError(f"It has over {_MAX_SITEMAPS} sitemaps. Name one as the url.")
        for is_sitemap, address, date in _entries(site, sitemap):
            if not (is_sitemap and site.holds(address)):  # one off the site is reported as such
                pages[address.partition("#")[0]] = date
            elif address not in waiting:
                waiting.append(address)
    return pages


def _usual_place(site: Site, url: str) -> str:
    beside, at_root = url.rstrip("/") + "/sitemap.xml", site.at("/sitemap.xml")
    is_beside = beside != at_root and site.allows(beside) and site.request(beside, {}).status == 200
    return beside if is_beside else at_root


def _entries(site: Site, url: str) -> Iterator[tuple[bool, str, str | None]]:
    page = site.request(url, {})
    if page.status != 200:
        raise UnreachableError(f"{url} answered {page.status}. Give the sitemap's own address.")
    try:
        body = _unzipped(page.body).removeprefix(b"\xef\xbb\xbf").strip()
        if body.startswith(b"http"):
            yield from ((False, line, None) for line in body.decode().split())
            return
        root = ElementTree.fromstring(body)
        kind = root.tag.rpartition("}")[2]
        if kind not in ("urlset", "sitemapindex"):
            raise ValueError(kind)
    except (ParseError, ValueError, LookupError, zlib.error) as error:
        raise UnreachableError(
            f"{url} is not a whole sitemap. Give the sitemap's own address, or try again later."
        ) from error
    for entry in root:
        if address := (entry.findtext("{*}loc") or "").strip():
            yield kind == "sitemapindex", address, entry.findtext("{*}lastmod")


def _unzipped(body: bytes) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    reader = zlib.decompressobj(wbits=31)
    text = reader.decompress(body, MAX_BYTES)
    if not reader.eof:
        raise ValueError("cut short, or too large")
    return text
