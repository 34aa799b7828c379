"""Dates as people and helpdesks write them."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Literal

from caselore.core.clock import timestamp

DateOrder = Literal["dmy", "mdy"]

_NUMERIC = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[年년./-] ?(\d\d?) ?[月월./-] ?(\d\d?)[日일.]?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_NO_YEAR = datetime(1904, 1, 1)
_ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "AEST": 10, "AEDT": 11,
}  # fmt: skip
# German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTHS = {
    "Jan": "januar janvier janv enero ene gennaio gen janeiro januari",
    "Feb": "februar fevrier fevr febrero febbraio fevereiro fev februari",
    "Mar": "marz mrz mars marzo marco maart mrt",
    "Apr": "avril avr abril abr aprile",
    "May": "mai mayo maggio mag maio mei",
    "Jun": "juni juin junio giugno giu junho",
    "Jul": "juli juillet juil julio luglio lug julho",
    "Aug": "aout agosto ago augustus",
    "Sep": "septembre septiembre settembre set setembro",
    "Oct": "oktober okt octobre octubre ottobre ott outubro out",
    "Nov": "novembre noviembre novembro",
    "Dec": "dezember dez decembre diciembre dic dicembre dezembro",
}
_ENGLISH = {name: month for month, names in _MONTHS.items() for name in names.split()}
_ENGLISH |= {"de": "", "um": "", "uhr": ""}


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
        return _parse_loosely(written, order) if 6 <= len(written) <= 80 else None


def _parse_loosely(written: str, order: DateOrder | None) -> datetime | None:
    from dateutil import parser

    if match := _YEAR_FIRST.match(written):
        written = f"{match[1]}-{match[2]}-{match[3]} {written[match.end() :].lstrip('T')}"
    elif match := _NUMERIC.search(written):
        if is_ambiguous(written) and not order:
            return None
        day_first = (_order(match) or order or "dmy") == "dmy"
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year = int(match[4]) if len(match[4]) == 4 else datetime.strptime(match[4], "%y").year
        written = f"{year}-{month}-{day} {written[match.end() :]}"
    written = unicodedata.normalize("NFKD", written).encode("ascii", "ignore").decode()
    written = re.sub(r"[A-Za-z]+", lambda word: _ENGLISH.get(word[0].lower(), word[0]), written)
    # dateutil reads "GMT+2" as POSIX does, two hours behind; people mean ahead.
    written = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)|\([A-Za-z ]+\)$", "", written)
    zones = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an unknown zone is taken as UTC
        moment = parser.parse(written, default=_NO_YEAR, tzinfos=zones)
    return None if moment.year == _NO_YEAR.year else moment
