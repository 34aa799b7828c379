"""Whole HTML pages, partitioned by unstructured after the repairs that it needs."""

import re
from collections.abc import Iterator

from lxml import html
from unstructured.partition.html import partition_html

from caselore.core.dates import parse_timestamp
from caselore.core.decoding import decode_text, known_encoding
from caselore.core.documents import Block, Document
from caselore.core.errors import UnreadableError
from caselore.core.records import Link
from caselore.ingest.jobs import FileJob
from caselore.ingest.readers.article import make_article, site_url
from caselore.ingest.readers.front_matter import split_tags, stated_audience
from caselore.ingest.readers.html import (
    CONTAINERS,
    HEADINGS,
    STRUCTURES,
    Element,
    element_blocks,
    image_text,
    parse_html,
)
from caselore.ingest.readers.html_content import main_content
from caselore.ingest.readers.links import resolve_links
from caselore.ingest.readers.report import Report
from caselore.ingest.readers.unstructured_setup import LANGUAGES, SHIELD, SetAside

_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^>]{0,200}?(?:charset|encoding)=["']?([\w-]+)""", re.I)
_DATE_FIELDS = ("article:modified_time", "last-modified", "dcterms.modified", "datemodified")
_BREAK = "\ufdd1"  # carries a line break through unstructured, which would make it a space


def read(job: FileJob, report: Report) -> Iterator[Document]:
    declared = _CHARSET.search(job.data[:4096])
    encoding = known_encoding(declared[1].decode()) if declared else None
    root = parse_html(decode_text(job.data, encoding or job.source.encoding))
    meta = {
        (tag.get("name") or tag.get("property") or tag.get("http-equiv") or "").lower(): content
        for tag in root.iter("meta")
        if (content := tag.get("content"))
    }
    canonical = root.xpath("string(//link[@rel='canonical']/@href)") or meta.get("og:url")
    base = site_url(job, href) if (href := root.xpath("string(//base/@href)")) else None
    title = meta.get("og:title") or root.xpath("string(//title[not(ancestor::svg)])")
    blocks = list(_partition(main_content(root)))
    if not blocks:
        raise UnreadableError(
            "The page has no text beside its menus. If scripts draw it, save it from a browser."
        )
    tags = split_tags(meta.get("keywords"))
    return make_article(
        job,
        resolve_links(blocks, base) if base else blocks,
        title=_page_title(blocks, " ".join(title.split())),
        url=site_url(job, canonical) if canonical else None,
        audience=stated_audience(meta),
        updated_at=next((parse_timestamp(meta[f]) for f in _DATE_FIELDS if f in meta), None),
        metadata={"tags": tags} if tags else {},
    )


def _page_title(blocks: list[Block], title: str) -> str:
    """Prefer the page's own heading: <title> tends to add the name of the site, or be only that."""
    headings = [block for block in blocks if block.kind == "heading"]
    if headings and (headings[0].level == 1 or headings[0].text.casefold() in title.casefold()):
        has_peers = any(heading.level <= headings[0].level for heading in headings[1:])
        if not has_peers or headings[0].text.casefold() in title.casefold():
            return headings[0].text
    return title


def _partition(content: Element) -> Iterator[Block]:
    set_aside = SetAside()
    content.tag, content.tail = "div", None
    _repair(content, set_aside)
    markup = html.tostring(content, encoding="unicode")
    for element in partition_html(text=markup, languages=LANGUAGES):
        text = element.text.replace(SHIELD, "")
        if (blocks := set_aside.blocks_for(text)) is not None:
            yield from blocks
            continue
        found = element.metadata
        names = (name.replace(SHIELD, "").replace(_BREAK, " ") for name in found.link_texts or ())
        links = tuple(map(Link, names, found.link_urls or ()))
        text = re.sub(r"\n{3,}", "\n\n", re.sub(f" ?{_BREAK} ?", "\n", text)).strip()
        if text:
            yield Block("paragraph", text, links=links)


def _repair(parent: Element, set_aside: SetAside) -> None:
    """unstructured drops step numbers, accordions, figures, forms, labels and lone characters."""
    parent.text = _shielded(parent.text)
    for element in parent:
        element.tail = _shielded(element.tail)
        if element.tag in STRUCTURES or element.tag in HEADINGS:
            token = set_aside.token_for(element_blocks(element))
            element.clear(keep_tail=True)
            element.tag, element.text = "p", token
            continue
        if element.tag in ("br", "img"):
            element.text = _BREAK if element.tag == "br" else image_text(element)
        if element.tag != "a":
            element.tag = "div" if element.tag in CONTAINERS else "span"
        _repair(element, set_aside)


def _shielded(text: str | None) -> str | None:
    start = (text or "").strip()[:2]
    if text and start and (len(start) == 1 or not start[0].isalnum()):
        return text.replace(start[0], SHIELD + start[0], 1)
    return text
