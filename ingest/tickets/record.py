"""One ticket's fields, whichever helpdesk or file format they came in."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from caselore.core.decoding import clean_text
from caselore.core.tables import column_key
from caselore.ingest.readers.front_matter import split_tags
from caselore.ingest.tickets.columns import ColumnMap
from caselore.ingest.tickets.replies import Reply, read_replies
from caselore.ingest.tickets.values import identities, text_of

Fields = Sequence[tuple[str, Any]]  # names can repeat

_NO_VALUE = ("", "-", "null", "nan", "none")
_FRESHDESK_STATUSES = {"2": "open", "3": "pending", "4": "resolved", "5": "closed"}
_DATES = ("updated", "solved", "created")
# Who wrote in helps nobody find an answer, and names cannot be redacted.
_PERSONAL = re.compile(
    r"(?:requester|reporter|submitter|creator|contact|customer|user|full|first|last)?name"
    r"|requester|reporter|submitter|creator|contact|watchers|(?:customer|postal|street)?address"
)
_LONG_TEXT_WORDS = 8


@dataclass(frozen=True, kw_only=True)
class TicketRecord:
    id: str = ""
    subject: str = ""
    problem: str = ""
    resolutions: tuple[str, ...] = ()  # a label such as "Fixed", an answer, or both
    status: str = ""
    replies: tuple[Reply, ...] = ()
    tags: tuple[str, ...] = ()
    dates: Mapping[str, str] = field(default_factory=dict)  # as written
    url: str = ""
    remarks: tuple[str, ...] = ()  # prose in columns that are not mapped
    other: Mapping[str, Any] = field(default_factory=dict)
    is_jira: bool = False


def flatten(ticket: Mapping[str, Any]) -> dict[str, Any]:
    """Lift the fields out of the wrappers that helpdesks' JSON puts around them."""
    if len(ticket) == 1 and isinstance(inner := next(iter(ticket.values())), dict):
        ticket = inner
    fields = dict(ticket)
    if isinstance(fields.get("fields"), dict):
        fields |= fields.pop("fields")
    if isinstance(fields.get("ticket"), dict):
        fields |= fields.pop("ticket")
    return fields


def to_record(fields: Fields, columns: ColumnMap) -> TicketRecord:
    cells = defaultdict(list)
    for name, value in fields:
        if (value and not (isinstance(value, str) and value.lower() in _NO_VALUE)) or value == 0:
            cells[name].append(value)

    def take(name: str) -> list[Any]:
        return [value for column in columns.names.get(name, ()) for value in cells.pop(column, ())]

    def texts(name: str) -> list[str]:
        return list(dict.fromkeys(filter(None, map(text_of, take(name)))))

    def first(name: str) -> str:
        return next(iter(texts(name)), "")

    requester = frozenset(name for value in take("requester") for name in identities(value))
    subjects, problems, status = texts("subject"), texts("problem"), first("status")
    values: dict[str, Any] = {
        "id": re.sub(r"^#\s*|(?<=\d)\.0$", "", first("id")),
        "resolutions": tuple(texts("resolution")),
        "replies": tuple(read_replies(take("comments"), requester)),
        "tags": tuple(
            dict.fromkeys(tag for cell in take("tags") for tag in split_tags(cell, on_spaces=True))
        ),
        "dates": {name: written for name in _DATES if (written := first(name))},
        "url": first("url"),
    }
    other = dict(_other_fields(cells))
    prose = [name for name, value in other.items() if _is_prose(value)]
    remarks = [f"{name.replace('_', ' ').capitalize()}: {other.pop(name)}" for name in prose]
    return TicketRecord(
        subject=next(iter(subjects), ""),
        problem=next(iter(problems), ""),
        status=_FRESHDESK_STATUSES.get(status, status),
        remarks=(*subjects[1:], *problems[1:], *remarks),
        other=other,
        is_jira=columns.is_jira,
        **values,
    )


def _other_fields(cells: Mapping[str, list[Any]]) -> Iterator[tuple[str, Any]]:
    for name, values in cells.items():
        key = re.sub(r"\W+", "_", clean_text(name).lower()).strip("_")
        if not key or _PERSONAL.fullmatch(column_key(name)):
            continue
        if key in ("custom_fields", "custom_field", "fields"):
            custom = values[0]
            if isinstance(custom, list):
                entries = (entry for entry in custom if isinstance(entry, dict))
                custom = {f"field_{entry.get('id')}": entry.get("value") for entry in entries}
            if isinstance(custom, dict):
                yield from _other_fields({str(k): [v] for k, v in custom.items()})
                continue
        items = (
            item for value in values for item in (value if isinstance(value, list) else [value])
        )
        if texts := list(filter(None, map(text_of, items))):
            yield key, texts[0] if len(texts) == 1 else texts


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and (len(value) > 200 or len(value.split()) >= _LONG_TEXT_WORDS)
