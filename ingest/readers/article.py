"""Making one document of a file's blocks: its title, its address and its links."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from caselore.core.decoding import clean_text, decode_text
from caselore.core.documents import Block, Document
from caselore.core.errors import UnreadableError
from caselore.core.records import Audience, Link
from caselore.ingest.readers.job import FileJob, Report

MARKDOWN_SUFFIXES = (".md", ".markdown", ".mdx")
NOTION_ID = re.compile(r" ([0-9a-f]{32})$")  # ends the name of each file of a Notion export

_BARE = re.compile(r"https?://[^\s<>\"`|\\^{}\[\]\u3000-\u303f\uff00-\uffef]+", re.IGNORECASE)
_MARKDOWN_SUFFIX = re.compile(rf"(?:{'|'.join(map(re.escape, MARKDOWN_SUFFIXES))})(?=$|[#?])", re.I)
_OPENABLE = ("", "http", "https", "mailto", "tel", "ftp")


def file_text(job: FileJob, report: Report, declared: str | None = None) -> str:
    """A file's text. `declared` is the encoding that the file itself names."""
    text = decode_text(job.data, declared or job.source.encoding)
    if "\ufffd" in text:
        report.warn(
            "Some characters cannot be read, and are stored as \ufffd. "
            "Save the file as UTF-8, or name its encoding with --encoding."
        )
    return text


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


def make_article(
    job: FileJob,
    blocks: Iterable[Block],
    *,
    title: str | None = None,
    url: str | None = None,
    audience: Audience | None = None,
    updated_at: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    search_terms: str = "",
) -> Iterator[Document]:
    """Yield the file's document. `url` is the address that the file gives itself."""
    kept = [replace(b, text=text) for b in blocks if (text := clean_text(b.text)).strip()]
    if not kept:
        raise UnreadableError("The file has no text. Add some, or remove the file.")
    title = " ".join(clean_text(title or "").split())
    position = _title_position(kept, title)
    if position is not None:
        title = title or " ".join(kept[position].text.split())
        del kept[position]
    location = file_url(job)
    return iter(
        [
            Document(
                doc_id=job.doc_id,
                source=job.origin,
                title=title or title_from_name(job.relative_path),
                blocks=resolve_links(kept, location or url),
                kind=job.source.kind or "article",
                audience=audience,
                url=url or (location and without_markdown_suffix(location)),
                updated_at=updated_at,
                metadata=metadata or {},
                search_terms="" if job.source.kind == "ticket" else search_terms,
            )
        ]
    )


def file_url(job: FileJob) -> str | None:
    return site_url(job, "./" + quote(job.relative_path, errors="surrogateescape"))


def site_url(job: FileJob, address: str) -> str | None:
    """An address made whole with the source's base URL, or None if it cannot be."""
    base = job.source.base_url
    url = join_url(base and base.rstrip("/") + "/", address.strip())
    return url if url and url.lower().startswith(("http://", "https://")) else None


def title_from_name(relative_path: str) -> str:
    path = PurePosixPath(relative_path)
    is_folder_page = path.stem.lower() in ("index", "_index", "readme") and path.parent.name
    name = clean_text(path.parent.name if is_folder_page else path.stem)
    name = NOTION_ID.sub("", name)
    return " ".join(re.sub(r"_|(?<=[^\W\d])-(?=[^\W\d])", " ", name).split())


def _title_position(blocks: list[Block], title: str) -> int | None:
    """Find the heading that names the whole document, rather than one of its sections."""
    headings = [i for i, block in enumerate(blocks) if block.kind == "heading"]
    if not headings:
        return None
    first = blocks[headings[0]]
    if title:
        return headings[0] if first.text.casefold() == title.casefold() else None
    outranks_the_rest = all(blocks[i].level > first.level for i in headings[1:])
    signs = [headings[0] == 0, first.level == 1, outranks_the_rest]
    return headings[0] if signs.count(True) >= 2 else None
