"""EPUB books: a zip of web pages, read in the order of its spine."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

from caselore.core.decoding import decode_text
from caselore.core.documents import Block, Document
from caselore.core.errors import UnreadableError
from caselore.core.office import check_package
from caselore.ingest.readers.article import make_article
from caselore.ingest.readers.html.blocks import html_blocks
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.office.parts import parse_part

# XHTML may close any element at once, which an HTML parser takes for an opening tag.
_SELF_CLOSED = re.compile(r"<(?!br|hr|img|col)([\w:]+)((?:\s[^<>]*)?)/>")


def read(job: FileJob, report: Report) -> Iterator[Document]:
    check_package(job.data, job.limits.max_unpacked_mb, kind="EPUB")
    with zipfile.ZipFile(io.BytesIO(job.data)) as book:
        container = parse_part(book.read("META-INF/container.xml"))
        path = container.find(".//{*}rootfile").get("full-path")
        package = parse_part(book.read(path))
        items = {item.get("id"): item for item in package.iterfind("{*}manifest/{*}item")}

        def place(name: str) -> str:
            address = unquote(items[name].get("href"))
            return posixpath.normpath(posixpath.join(posixpath.dirname(path), address))

        pages = [
            place(name)
            for name in package.xpath("//*[local-name()='itemref']/@idref")
            if "nav" not in items[name].get("properties", "").split()
        ]
        if "META-INF/encryption.xml" in book.NameToInfo:
            locked = unquote(decode_text(book.read("META-INF/encryption.xml")))
            if any(page in locked for page in pages):
                raise UnreadableError("The book is locked (DRM). Ask for a copy that is not.")
        sheets = (
            place(name) for name, item in items.items() if item.get("media-type") == "text/css"
        )
        style = "".join(decode_text(book.read(s)) for s in sheets if s in book.NameToInfo)
        blocks = [b for page in pages for b in _page_blocks(book.read(page), style, report)]
    return make_article(job, blocks, title=package.findtext("{*}metadata/{*}title"))


def _page_blocks(data: bytes, style: str, report: Report) -> Iterator[Block]:
    markup = _SELF_CLOSED.sub(r"<\1\2></\1>", decode_text(data))
    markup = markup.replace("</head>", f"<style>{style}</style></head>", 1)
    for block in html_blocks(markup, warn=report.warn):
        # A link from one of its files to another leads nowhere outside the book.
        yield replace(block, links=tuple(link for link in block.links if ":" in link.url))
