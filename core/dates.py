"""Dates as people and helpdesks write them."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from typing import Any, Literal

from caselore.core.clock import timestamp

DateOrder = Literal["dmy", "mdy"]

_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_EXPORTED = re.compile(
    r"\d\d?([./-])(\d\d?|[A-Za-z]{3})\1(\d{4}|\d\d)(?:( \d\d?:\d\d)(:\d\d)?( [AaPp][Mm])?)?"
)
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "pl", "da", "sv", "ru", "zh", "ja", "ko"]


@lru_cache(maxsize=65536)
def parse_timestamp(written: str, order: DateOrder | None = None) -> str | None:
    """The stored form of a date. None if it is no date, or if it needs an `order` and has none."""
    written = written.strip().lstrip("'")
    try:
        moment = _parse(written, order)
        return timestamp(moment) if moment and 1900 < moment.year < 2200 else None
    except (ValueError, OverflowError, OSError):
        return None


def is_ambiguous(written: str) -> bool:
    """Whether a date, such as 01/02/2026, reads two ways."""
    match = _NUMERIC.search(written)
    return bool(match and match[2] != "." and int(match[1]) != int(match[3]) and not _order(match))


def infer_order(dates: Iterable[str]) -> DateOrder | None:
    """The order that a file's dates prove, by a day above 12; None if they do not, or disagree."""
    orders = {_order(match) for match in map(_NUMERIC.search, dates) if match} - {None}
    return orders.pop() if len(orders) == 1 else None


def _order(match: re.Match[str]) -> DateOrder | None:
    if int(match[1]) > 12:
        return "dmy"
    return "mdy" if int(match[3]) > 12 else None


def _parse(written: str, order: DateOrder | None) -> datetime | None:
    if re.fullmatch(r"\d{5}(?:[.,]\d+)?", written):
        days = float(written.replace(",", "."))
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400))
    if re.fullmatch(r"\d{9,10}(?:\.\d+)?|\d{13}", written):
        return datetime.fromtimestamp(
            float(written) / (1000 if len(written) == 13 and written.isdigit() else 1), UTC
        )
    try:
        return datetime.fromisoformat(written)
    except ValueError:
        if not 6 <= len(written) <= 80 or (is_ambiguous(written) and not order):
            return None
    numeric = _NUMERIC.search(written)
    settled = (_order(numeric) or order or "dmy") if numeric else "dmy"
    parser = _parser("ymd" if re.match(r"\d{4}\D", written) else settled)
    moment: datetime | None = parser.get_date_data(written, _formats(written, settled)).date_obj
    return moment


def _formats(written: str, order: str) -> list[str] | None:
    """The format of a date as exports write it.

    Given it, dateparser takes 0.25 ms and not 1.5. At that pace the dates of 100,000 tickets would
    use up the time that is allowed for reading their file.
    """
    if not (found := _EXPORTED.fullmatch(written)):
        return None
    mark, middle, year, clock, seconds, half = found.groups()
    parts = ["%d", "%b"] if middle.isalpha() else [f"%{letter}" for letter in order[:2]]
    day = mark.join((*parts, "%Y" if len(year) == 4 else "%y"))
    time = f" {'%I' if half else '%H'}:%M{':%S' if seconds else ''}{' %p' if half else ''}"
    return [day + time if clock else day]


@cache
def _parser(order: str) -> Any:
    from dateparser.date import DateDataParser  # late, because it is slow to import

    settings = {
        "DATE_ORDER": order.upper(),
        "PARSERS": ["custom-formats", "absolute-time"],
        "REQUIRE_PARTS": ["month", "year"],
        "PREFER_DAY_OF_MONTH": "first",
        "TIMEZONE": "UTC",
    }
    return DateDataParser(_LANGUAGES, settings=settings)
