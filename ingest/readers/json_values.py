"""The records in a JSON or JSON lines file, whichever of the two it really is."""

import json
import re
from collections.abc import Iterator
from typing import Any

from caselore.core.decoding import without_code_fence
from caselore.ingest.readers.report import Report

_DECODER = json.JSONDecoder(strict=False)  # lets a text hold a raw tab or line break
_BETWEEN = re.compile(r"(?:[\s,\ufeff]+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[}\]])|//[^\n]*')
_LISTS = ("tickets", "issues", "articles", "results", "records", "items", "data", "documents")
_OWN_FIELDS = frozenset({"id", "_id", "subject", "text", "description", "summary"})


def json_records(text: str, report: Report) -> Iterator[tuple[str, Any]]:
    """Yield each record with its place. A line that is not JSON is reported, and costs itself."""
    text = without_code_fence(text)
    start = _skip(text, 0)
    first_line_end = text.find("\n", start)
    if (
        text.startswith("{", start)
        and first_line_end > 0
        and text[:first_line_end].rstrip().endswith("}")
    ):
        yield from _lines(text, report)
        return
    try:
        values = list(_values(text))
    except ValueError as error:
        if len(re.findall(r'^\{".*\},?$', text, re.MULTILINE)) > text.count("\n") / 2 - 1 > -1:
            yield from _lines(text, report)
        else:
            report.fail(_explain(error, "Correct it or, if it was cut short, export it again."))
        return
    records = (record for value in values for record in _unwrapped(value))
    yield from ((f"record {number}", record) for number, record in enumerate(records, 1))


def _lines(text: str, report: Report) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            values = list(_values(line)) if line.strip() not in ("[", "]") else []
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply").removesuffix(" at")
            report.fail(f"Line {number} is not valid JSON ({cause}). Correct it, or export again.")
            continue
        yield from ((f"line {number}", record) for value in values for record in _unwrapped(value))


def _explain(error: ValueError, remedy: str) -> str:
    return f"The file is not valid JSON ({error}). {remedy}"


def _skip(text: str, position: int) -> int:
    between = _BETWEEN.match(text, position)
    return between.end() if between else position


def _values(text: str, *, repaired: bool = False) -> Iterator[Any]:
    position = _skip(text, 0)
    while position < len(text):
        try:
            value, position = _DECODER.raw_decode(text, position)
        except ValueError:
            if repaired:
                raise
            rest = _TRAILING_COMMA.sub(lambda match: match[1] or "", text[position:])
            yield from _values(rest, repaired=True)
            return
        yield value
        position = _skip(text, position)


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
        return lists[named[0]]
    if len(lists) == 1 and "comments" not in lists and not isinstance(value.get("ticket"), dict):
        (items,) = lists.values()
        if items and len(value) <= len(items[0]) + 2:
            return items
    if isinstance(value.get("data"), dict):
        return _unwrapped(value["data"])
    if len(value) > 1 and all(isinstance(v, dict) and k[-1:].isdigit() for k, v in value.items()):
        return [{"id": key, **record} for key, record in value.items()]
    return [value]
