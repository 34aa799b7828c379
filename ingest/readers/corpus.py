"""One JSON record as one article."""

import hashlib
from collections.abc import Iterable
from typing import Any

from caselore.core.dates import parse_timestamp
from caselore.core.decoding import clean_text
from caselore.core.documents import Block, Document
from caselore.core.errors import UnreadableError
from caselore.core.tables import column_key
from caselore.ingest.jobs import FileJob
from caselore.ingest.readers.article import site_url
from caselore.ingest.readers.front_matter import json_value, split_tags, stated_audience
from caselore.ingest.readers.html import KNOWN_TAGS, closed_tags, html_blocks
from caselore.ingest.readers.links import bare_links, resolve_links
from caselore.ingest.readers.text import paragraphs
from caselore.ingest.tickets.values import text_of

ARTICLE_BODIES = ("body", "bodyhtml", "html", "content", "text", "answer", "description")
_TITLES = ("title", "question", "subject", "name")


def corpus_record(job: FileJob, fields: dict[str, Any]) -> Document:
    """A line of {"_id" or "id", "title", "text"}. Its text is plain, and kept as written."""
    fields = dict(fields)
    doc_id = text_of(fields.pop("_id" if "_id" in fields else "id", None))
    if not doc_id:
        raise UnreadableError('The record has no "_id" or "id". Give it one.')
    title, text = text_of(fields.pop("title", None)), fields.pop("text", None)
    parts = paragraphs(clean_text(text) if isinstance(text, str) else text_of(text))
    blocks = (Block("paragraph", part, links=bare_links(part)) for part in parts)
    return _document(job, doc_id, title, blocks, fields)


def article_record(job: FileJob, fields: dict[str, Any]) -> Document:
    """An article or a question with its answer, as help centres export them."""
    fields = dict(fields)
    names = {column_key(name): name for name, value in fields.items() if text_of(value)}

    def take(keys: Iterable[str]) -> str:
        return next((text_of(fields.pop(names[key])) for key in keys if key in names), "")

    title, body = take(_TITLES), take(ARTICLE_BODIES)
    key = take(["id"]) or hashlib.sha256(f"{title}\n{body}".encode()).hexdigest()[:12]
    if closed_tags(body) & KNOWN_TAGS:
        blocks = html_blocks(body, base_url=_url(job, fields))
    else:
        blocks = resolve_links((Block("paragraph", part) for part in paragraphs(body)), None)
    return _document(job, f"{job.source_name}:article:{key}", title, blocks, fields)


def _url(job: FileJob, fields: dict[str, Any]) -> str | None:
    address = fields.get("html_url") or fields.get("url")
    return site_url(job, address) if address and isinstance(address, str) else None


def _document(
    job: FileJob, doc_id: str, title: str, blocks: Iterable[Block], fields: dict[str, Any]
) -> Document:
    blocks = tuple(blocks)
    if not title and not blocks:
        raise UnreadableError(f"The record {doc_id} has no text. Add some, or remove it.")
    if not fields:
        return Document(doc_id=doc_id, source=job.origin, title=title, blocks=blocks)
    if isinstance(fields.get("metadata"), dict):
        fields = fields.pop("metadata") | fields
    metadata = json_value(fields)
    if tags := metadata.get("tags") or metadata.get("label_names"):
        metadata["tags"] = split_tags(tags)
    updated = metadata.get("updated_at")
    return Document(
        doc_id=doc_id,
        source=job.origin,
        title=title,
        blocks=blocks,
        audience=stated_audience(metadata),
        url=_url(job, metadata),
        updated_at=parse_timestamp(str(updated), job.source.date_order) if updated else None,
        metadata=metadata,
    )
