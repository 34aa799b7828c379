"""Link targets: finding them in prose, and making them whole."""

import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

from caselore.core.decoding import clean_text
from caselore.core.documents import Block
from caselore.core.records import Link
from caselore.ingest.readers.formats import MARKDOWN_SUFFIXES

_BARE = re.compile(r"https?://[^\s<>\"`|\\^{}\[\]\u3000-\u303f\uff00-\uffef]+", re.IGNORECASE)
_MARKDOWN_SUFFIX = re.compile(rf"(?:{'|'.join(map(re.escape, MARKDOWN_SUFFIXES))})(?=$|[#?])", re.I)
_OPENABLE = ("", "http", "https", "mailto", "tel", "ftp")


def bare_links(text: str) -> tuple[Link, ...]:
    """The addresses that are written out in a text."""
    if "://" not in text:
        return ()
    links = []
    for match in _BARE.finditer(text):
        url = match[0].rstrip(".,;:!?'*’”")
        if (unopened := url.count(")") - url.count("(")) > 0:
            url = url.rsplit(")", unopened)[0].rstrip(".,;:!?")
        links.append(Link(url, url))
    return tuple(dict.fromkeys(links))


def join_url(base: str | None, address: str) -> str | None:
    """Resolve an address; None for one that is malformed or would run a script."""
    try:
        url = urljoin(base or "", address)
        return url if urlsplit(url).scheme in _OPENABLE else None
    except ValueError:
        return None


def without_markdown_suffix(url: str) -> str:
    return _MARKDOWN_SUFFIX.sub("", url, count=1)


def resolve_links(blocks: Iterable[Block], base: str | None) -> tuple[Block, ...]:
    """Give each block its links in full and once each, with the addresses in its prose."""
    return tuple(_resolved(block, base) for block in blocks)


def _resolved(block: Block, base: str | None) -> Block:
    links = []
    for link in block.links:
        address = clean_text(link.url).strip()
        if not address or (address.startswith("#") and not base):
            continue
        if url := join_url(base, address):
            if base and url != address:
                url = without_markdown_suffix(url)
            links.append(Link(" ".join(clean_text(link.text).split()) or url, url))
    if block.kind != "code":
        anchored = {link.url for link in links}
        links += [link for link in bare_links(block.text) if link.url not in anchored]
    return replace(block, links=tuple(dict.fromkeys(links))) if links or block.links else block
