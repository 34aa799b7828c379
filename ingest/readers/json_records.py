"""JSON and JSON lines files: an export of tickets, a corpus, or a help centre's articles."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from caselore.core.dates import parse_timestamp
from caselore.core.decoding import clean_text, decode_text, without_code_fence
from caselore.core.documents import Block, Document
from caselore.core.errors import UnreadableError
from caselore.core.tables import column_key
from caselore.ingest.readers.article import (
    bare_links,
    make_article,
    resolve_links,
    site_url,
    title_from_name,
)
from caselore.ingest.readers.front_matter import is_draft, json_value, split_tags, stated_audience
from caselore.ingest.readers.html.blocks import KNOWN_TAGS, closed_tags, html_blocks
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.layout import table_block
from caselore.ingest.readers.macros import are_macros, read_macros
from caselore.ingest.readers.text import paragraphs
from caselore.ingest.tickets.columns import ALIASES, ColumnMap
from caselore.ingest.tickets.export import are_tickets, read_tickets
from caselore.ingest.tickets.privacy import (
    explain_privacy,
    has_personal_address,
    keep_private,
    sign_of_contacts,
    sign_of_customers,
)
from caselore.ingest.tickets.record import text_of
from caselore.ingest.tickets.vendors import flatten

_DECODER = json.JSONDecoder(strict=False)  # lets a text hold a raw tab or line break
_LISTS = (
    "tickets",
    "issues",
    "articles",
    "results",
    "records",
    "items",
    "data",
    "documents",
    "conversations",
    "cases",
    "macros",
)
_OWN_FIELDS = frozenset({"id", "_id", "subject", "text", "description", "summary"})


def json_records(text: str, report: Report) -> Iterator[tuple[str, Any]]:
    """Yield each record with its place. In JSON lines, a bad line is reported and costs itself."""
    text = without_code_fence(text)
    try:
        whole = _DECODER.decode(text)
    except ValueError as error:
        lines = text.split("\n")
        filled = [line.rstrip() for line in lines if line.strip()]
        if 2 * sum(line[0] == "{" and line[-1] == "}" for line in filled) >= len(filled):
            yield from _lines(lines, report)
        else:
            report.fail(
                f"The file is not valid JSON ({error}). "
                "Correct it or, if it was cut short, export it again."
            )
        return
    is_one_line = text.lstrip().startswith("{") and "\n" not in text.strip()
    for number, record in enumerate(records := _unwrapped(whole), 1):
        yield "line 1" if is_one_line and len(records) == 1 else f"record {number}", record


def _lines(lines: list[str], report: Report) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(lines, 1):
        try:
            records = _unwrapped(_DECODER.decode(line.lstrip("\ufeff"))) if line.strip() else []
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply").removesuffix(" at")
            report.fail(f"Line {number} is not valid JSON ({cause}). Correct it, or export again.")
            continue
        yield from ((f"line {number}", record) for record in records)


def _unwrapped(value: Any) -> list[Any]:
    """The records in a list, in a page such as {"tickets": [...]}, or in an object keyed by id."""
    if isinstance(value, list):
        return [record for item in value for record in _unwrapped(item)]
    if not isinstance(value, dict) or not _OWN_FIELDS.isdisjoint(map(str.lower, value)):
        return [value]
    lists = {
        name.lower(): items
        for name, items in value.items()
        if isinstance(items, list) and all(isinstance(item, dict) for item in items)
    }
    if named := [name for name in _LISTS if name in lists]:
        # Zendesk sends a page's users beside its tickets, and only they tell a CC from an agent.
        users = {user.get("id"): user for user in lists.get("users", ())}
        return [_with_users(record, users) if users else record for record in lists[named[0]]]
    if len(lists) == 1 and "comments" not in lists and not isinstance(value.get("ticket"), dict):
        (items,) = lists.values()
        if items and len(value) <= len(items[0]) + 2:
            return items
    for wrapper in ("data", "_embedded", "result"):
        if isinstance(value.get(wrapper), dict):
            return _unwrapped(value[wrapper])
    if len(value) > 1 and all(isinstance(v, dict) and k[-1:].isdigit() for k, v in value.items()):
        return [{"id": key, **record} for key, record in value.items()]
    return [value]


def _with_users(ticket: dict[str, Any], users: Mapping[Any, Any]) -> dict[str, Any]:
    if "requester_id" not in ticket:
        return ticket
    authors = (c.get("author_id") for c in ticket.get("comments") or () if isinstance(c, dict))
    involved = (ticket["requester_id"], *(ticket.get("collaborator_ids") or ()), *authors)
    return ticket | {"users": [users[number] for number in involved if number in users]}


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


Records = Iterable[tuple[str, dict[str, Any]]]

_SAMPLE = 200
_MAX_COLUMNS = 500
_STAFF = re.compile(r"(?i)author|editor|owner|maintainer|reviewer|(?:created|updated|modified)_?by")
_TICKET_KEYS = frozenset({"subject", "resolution", "comments"})


def read(job: FileJob, report: Report) -> Iterator[Document]:
    text = decode_text(job.data, job.source.encoding)
    values = json_records(text, report)
    first = list(islice(values, _SAMPLE))
    sample = [flatten(value) for _, value in first if isinstance(value, dict)]
    names = list(dict.fromkeys(name for fields in sample for name in fields))
    keys = set(map(column_key, names))
    records = _objects(chain(first, values), report)
    if are_macros(job, [value for _, value in first if isinstance(value, dict)]):
        yield from read_macros(job, report, records)
        return
    columns = ColumnMap.recognise(names, job.source.columns)
    is_corpus = (
        "text" in names
        and not job.source.columns
        and (
            "_id" in names
            or ("id" in names and (job.source.kind == "article" or not keys & _TICKET_KEYS))
        )
    )
    if not is_corpus and are_tickets(job, columns, [list(fields.items()) for fields in sample]):
        tickets = [(place, flatten(fields)) for place, fields in records]
        every_name = (name for _, fields in tickets for name in fields)
        columns = ColumnMap.recognise(every_name, job.source.columns)
        placed = ((place, list(fields.items())) for place, fields in tickets)
        yield from read_tickets(job, report, columns, placed)
        return
    has_articles = keys.intersection(ARTICLE_BODIES) and (
        len(first) > 1 or keys & {"title", "question"}
    )
    # A lone object is some program's settings, as folders of documentation often hold.
    is_settings = (
        len(first) == 1 and job.relative_path.lower().endswith(".json") and text.lstrip()[0] != "["
    )
    if is_corpus or has_articles:
        documents = list(_documents(job, report, records, is_corpus=is_corpus))
        if sign := not job.source.kind and _sign_in_documents(
            documents, is_benchmark="_id" in names
        ):
            explain_privacy(job, report, sign, names)
            documents = [keep_private(d, _table([d.metadata])) for d in documents]
        yield from documents
    elif (
        not job.source.kind
        and sample
        and not is_settings
        and (sign := sign_of_customers(rows := _table([flatten(f) for _, f in records])))
    ):
        explain_privacy(job, report, sign, names)
        for table in make_article(
            job, [table_block(rows)], title=title_from_name(job.relative_path)
        ):
            yield keep_private(table, rows)
    elif first:
        found = ", ".join(names[:12]) or "none"
        reason = (
            f"It holds neither tickets nor documents (its fields: {found}). "
            'Give each record an "id" and a "text", or name its fields in the source\'s `columns` '
            f"setting: {', '.join(ALIASES)}."
        )
        (report.skip if is_settings and not job.source.kind else report.fail)(reason)


def _sign_in_documents(documents: list[Document], *, is_benchmark: bool) -> str | None:
    """What suggests customers in records that read as articles, which may quote an address."""
    fields = [
        {name: value for name, value in document.metadata.items() if not _STAFF.search(name)}
        for document in documents
    ]
    quoting = () if is_benchmark else (has_personal_address(d.text) for d in documents)
    if 3 * sum(quoting) >= max(len(documents), 1):
        return "It holds people's e-mail addresses"
    return sign_of_contacts(_table(fields))


def _table(records: Sequence[Mapping[str, Any]]) -> list[Sequence[str]]:
    """Records as rows under a header, with each nested value written out in its cell."""
    names = list(dict.fromkeys(name for record in records for name in record))[:_MAX_COLUMNS]
    return [names, *([_cell(record.get(name)) for name in names] for record in records)]


def _cell(value: Any) -> str:
    if isinstance(value, dict | list):
        return "; ".join(
            filter(None, map(_cell, value.values() if isinstance(value, dict) else value))
        )
    return text_of(value)


def _objects(values: Iterable[tuple[str, Any]], report: Report) -> Records:
    for place, value in values:
        if isinstance(value, dict):
            yield place, value
        else:
            report.at(place).fail("It is not a JSON object. Correct it, or remove it.")


def _documents(
    job: FileJob, report: Report, records: Records, *, is_corpus: bool
) -> Iterator[Document]:
    seen: dict[str, tuple[str, Document]] = {}
    for place, fields in records:
        here = report.at(place)
        with here.catching():
            if not is_corpus and is_draft(fields):
                here.skip("It is marked as a draft. Remove the mark to publish it.")
                continue
            document = (corpus_record if is_corpus else article_record)(job, fields)
            first_place, first = seen.setdefault(document.doc_id, (place, document))
            if first is document:
                yield replace(document, kind="ticket") if job.source.kind == "ticket" else document
            elif first != document:
                raise UnreadableError(
                    f"The id {document.doc_id} is taken by {first_place}. Give it one of its own."
                )
