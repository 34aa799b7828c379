"""Turning `--filter KEY=VALUE` into a condition on the documents table."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from caselore.core.clock import timestamp
from caselore.core.errors import UsageError
from caselore.core.records import Filter, Hit
from caselore.core.text import valid_text

FrozenFilter = tuple[tuple[str, tuple[str, ...]], ...]

_CHOICES = {
    "audience": ("public", "internal"),
    "kind": ("article", "ticket", "memory", "reply"),
    "solved": ("true", "false"),
}
_FIELDS = {
    "title": "title",
    "url": "url",
    "status": "coalesce(ticket ->> 'status', metadata ->> 'status')",
}
_DATES = {"updated_after": ">=", "updated_before": "<"}
_BUILT_IN = {*_CHOICES, *_FIELDS, *_DATES, "doc_id", "source", "tag"}


def freeze(filter: Filter | None) -> FrozenFilter:
    """Check a filter, and put it in a form that can key a cache."""
    frozen = []
    for name, given in (filter or {}).items():
        key = name.lower() if name.lower() in _BUILT_IN else valid_text(name)
        listed = given if isinstance(given, Sequence) and not isinstance(given, str) else [given]
        values = tuple(str(v).lower() if key in _CHOICES else valid_text(str(v)) for v in listed)
        if key in _CHOICES and not set(values) <= set(_CHOICES[key]):
            raise UsageError(f"The filter {key} takes one of: {', '.join(_CHOICES[key])}.")
        frozen.append((key, values))
    return tuple(sorted(frozen))


def condition(key: str, values: Sequence[str]) -> tuple[str, list[Any]]:
    """SQL and parameters for a key with free values. No key or value enters the SQL text."""
    lowered = [value.lower() for value in values]
    if key == "doc_id":
        return "doc_id IN (SELECT unnest(?::TEXT[]))", [list(values)]
    if key in _DATES:
        tests = " OR ".join(f"updated_at {_DATES[key]} ?" for _ in values)
        return tests or "false", [_moment(key, value) for value in values]
    if key in _FIELDS:
        return f"list_contains(?::TEXT[], lower({_FIELDS[key]}))", [lowered]
    pointer = "/" + ("tags" if key == "tag" else key).replace("~", "~0").replace("/", "~1")
    in_metadata = """
        list_contains(?::TEXT[], lower(json_extract_string(metadata, ?)))
        OR list_has_any(?::TEXT[], [lower(v) FOR v IN json_extract(metadata, ?) ->> '$[*]'])
    """
    parameters = [lowered, pointer, lowered, pointer]
    if key == "source":
        return f"list_contains(?::TEXT[], lower(source_name)) OR {in_metadata}", [
            lowered,
            *parameters,
        ]
    return in_metadata, parameters


def admits_memory(filter: FrozenFilter, hit: Hit) -> bool:
    """Whether a recalled memory meets a filter. As with a document, a missing field does not."""
    fields = {**hit.metadata, "kind": "memory", "audience": "internal"}

    def meets(key: str, value: str) -> bool:
        if key in _DATES:
            return ((hit.updated_at or "") >= _moment(key, value)) == (key == "updated_after")
        own = fields.get("tags" if key == "tag" else key)
        listed = own if isinstance(own, list) else [own]
        return value.lower() in [str(item).lower() for item in listed if item is not None]

    return all(any(meets(key, value) for value in values) for key, values in filter)


def _moment(key: str, value: str) -> str:
    try:
        return timestamp(datetime.fromisoformat(value))
    except (ValueError, OverflowError) as error:
        raise UsageError(f"The filter {key} takes a date such as 2026-03-31.") from error
