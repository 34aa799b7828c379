"""Macros and canned responses, from a helpdesk, its export or a sheet, as saved replies."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from caselore.core.dates import DateOrder, infer_order, parse_timestamp
from caselore.core.decoding import clean_text
from caselore.core.documents import Block, Document
from caselore.core.tables import column_key
from caselore.core.text.blanks import AGENT, CUSTOMER, with_blanks
from caselore.ingest.readers.html.blocks import KNOWN_TAGS, closed_tags, html_blocks
from caselore.ingest.readers.job import FileJob, Report
from caselore.state.references import digest

Record = Mapping[str, Any]

_OWN_BODIES = ("commentvaluehtml", "commentvalue", "contenthtml", "cannedresponse", "savedreply")
_BODIES = (*_OWN_BODIES, "body", "content", "text", "bodytext", "reply", "response", "message")
_OWN_TITLES = ("shortcode", "macro", "macroname", "macrotitle")
_TITLES = ("title", "name", *_OWN_TITLES, "shortcut", "subject")
MACRO_KEYS = frozenset((*_TITLES, *_BODIES))
_OF_TICKETS = frozenset({"requester", "requesterid", "customer", "comments", "resolution"})
_FILE_NAME = re.compile(r"(?i)(?:^|[\W_])(?:macros|canned|saved[\W_]?(?:repl|respons))[^/]*$")
_NO = ("false", "no", "0", "inactive", "archived", "disabled")
_OWN = ("personal", "private", "me", "myself", "only_me")
_FRESHDESK_PERSONAL = "1"


def are_macros(job: FileJob, sample: Sequence[Record]) -> bool:
    """Whether records are saved replies, by a vendor's fields, the file's name or placeholders."""
    if 2 * sum(_is_zendesks(r) or r.get("type") == "macro" for r in sample) > len(sample):
        return True
    records = [_fields(record) for record in sample]
    keys = {key for record in records for key in record}
    if job.source.kind or job.source.columns or keys & _OF_TICKETS:
        return False
    if not (keys.intersection(_TITLES) and keys.intersection(_BODIES)):
        return False
    bodies = [with_blanks(_first(record, _BODIES)) for record in records]
    addressed = sum(CUSTOMER in body or AGENT in body for body in bodies)
    is_named = keys.intersection((*_OWN_TITLES, *_OWN_BODIES[3:])) or _FILE_NAME.search(
        job.relative_path
    )
    is_freshdesks = {"contenthtml", "folderid"} <= keys
    return bool(is_named) or is_freshdesks or 3 * addressed >= len(bodies)


def read_macros(
    job: FileJob, report: Report, records: Iterable[tuple[str, Record]]
) -> Iterator[Document]:
    seen, listed = set(), list(records)
    order = job.source.date_order or infer_order(_updated(record) for _, record in listed)
    for place, record in listed:
        with report.at(place).catching():
            fields = _fields(record)
            key = _first(fields, ["id"]) or digest(_first(fields, _TITLES))[:12]
            if key in seen:
                key = digest(key, _first(fields, _BODIES))[:12]
            seen.add(key)
            if reason := why_left_out(record):
                report.at(place).skip(reason)
            else:
                yield macro_document(record, f"{job.source_name}:reply:{key}", job.origin, order)


def why_left_out(record: Record) -> str | None:
    """Why a macro is no reply of the team's to a customer, if there is a reason."""
    fields = _fields(record)

    def said(*names: str) -> str:
        return _first(fields, names).casefold()

    restriction, seen_by = record.get("restriction"), said("visibility", "visibleto", "availableto")
    if said("active", "enabled", "status") in _NO:
        return "The macro is not active."
    if (
        (isinstance(restriction, dict) and restriction.get("type") == "User")
        or seen_by in (*_OWN, _FRESHDESK_PERSONAL)
        or said("personal") in ("true", "yes")
    ):
        return "The macro is one agent's own."
    if said("commentmodeispublic", "public") in _NO or said("type", "kind").endswith("note"):
        return "The macro writes a private note."
    return None if _text(_first(fields, _BODIES)) else "The macro has no reply."


def macro_document(
    record: Record, doc_id: str, origin: str, date_order: DateOrder | None = None
) -> Document:
    fields = _fields(record)
    title = " ".join(clean_text(_first(fields, _TITLES)).replace("_", " ").split())
    return Document(
        doc_id=doc_id,
        source=origin,
        title=title,
        blocks=(Block("paragraph", _text(_first(fields, _BODIES))),),
        kind="reply",
        audience="internal",
        updated_at=parse_timestamp(_updated(record), date_order),
    )


def _updated(record: Record) -> str:
    return _first(_fields(record), ["updatedat"])


def _is_zendesks(record: Record) -> bool:
    if not (isinstance(actions := record.get("actions"), list) and actions):
        return False
    return all(isinstance(a, dict) and a.keys() == {"field", "value"} for a in actions)


def _fields(record: Record) -> dict[str, Any]:
    """A record's fields by plain names. Zendesk's reply is one of its actions."""
    actions = record["actions"] if _is_zendesks(record) else ()
    comments = {
        a["field"]: a.get("value") for a in actions if str(a["field"]).startswith("comment")
    }
    return {column_key(name): value for name, value in {**record, **comments}.items()}


def _first(fields: Record, names: Iterable[str]) -> str:
    values = (fields.get(name) for name in names)
    # Zendesk may give the name of a channel before the text.
    plain = (value[-1] if isinstance(value, list) and value else value for value in values)
    return next((str(v).strip() for v in plain if isinstance(v, str | int) and str(v).strip()), "")


def _text(body: str) -> str:
    """A reply as plain text, with its blanks and the addresses of its links."""
    body = with_blanks(body)
    if not (closed_tags(body) & KNOWN_TAGS or re.search(r"(?i)<br\b", body)):
        return clean_text(body).strip()
    parts = []
    for block in html_blocks(body):
        text = block.text
        for link in block.links:
            if link.url.removeprefix("mailto:") not in text:
                text = text.replace(link.text, f"{link.text} ({link.url})", 1)
        parts.append(text)
    return "\n\n".join(parts).strip()
