"""A spreadsheet cell's value, as its author sees it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from typing import Any

from caselore.core.decoding import clean_text
from caselore.core.text.looks import Look, from_symbol_font, spell_out

_ESCAPED = re.compile(r"_x(00[01][0-9A-Fa-f])_")

_FORMAT_PART = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].'
    r"|(?P<digits>[#0?][#0?,]*(?:\.[#0?]+)?)|(?P<literal>.)"
)
_FRACTION = re.compile(r"([#0]+\\? +)?[#?0]+/([?#0]+|\d+)")
_DATE_FORMAT = re.compile(r'(?i)(?:"[^"]*"|\[[^\]]*\]|\\.|[^dy"\[\\])*+[dy]')
_EPOCH = datetime(1899, 12, 30)


def shown_value(value: Any, number_format: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return clean_text(_ESCAPED.sub(lambda code: chr(int(code[1], 16)), value)).strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        moment = (value + timedelta(microseconds=500_000)).replace(microsecond=0)
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, time):
        return value.isoformat("minutes" if not value.second else "seconds")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if seconds else "")
    if isinstance(value, date):
        return value.isoformat()
    if number_format and _DATE_FORMAT.match(number_format) and 60 < value < 10**6:  # in a chart
        return shown_value(_EPOCH + timedelta(days=value), None)
    return _number(value, number_format or "General")


def _number(value: float, number_format: str) -> str:
    exact = Decimal(str(value) if isinstance(value, int) else f"{value:.15g}")
    if not exact.is_finite() or abs(exact.adjusted()) > 20:
        return str(value)
    sections = number_format.split(";")
    if layout := _FRACTION.fullmatch(sections[0].strip()):
        return _fraction(value, layout)
    # A format such as "Yes";;"No" or 0;-0;"Free" shows a word in place of some numbers.
    position = 0 if value > 0 else 1 if value < 0 else 2
    own = sections[position] if position < len(sections) else ""
    if (word := re.fullmatch(r'(?:\[[A-Za-z]+\d*\])?"([^"]+)"', own)) and not re.search(
        r"\[[<>=]", number_format
    ):
        return word[1]
    parts = list(_FORMAT_PART.finditer(sections[0]))
    patterns = [part["digits"] for part in parts if part["digits"]]
    if len(patterns) != 1 or patterns[0].endswith(","):  # general, thousands, powers
        return f"{exact:f}"
    if any(part["literal"] == "%" for part in parts):
        exact *= 100
    whole, _, fraction = patterns[0].partition(".")
    rounded = abs(exact).quantize(Decimal(1).scaleb(-min(len(fraction), 6)), ROUND_HALF_UP)
    units, _, decimals = f"{rounded:{',' if ',' in whole else ''}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(fraction.count("0"), "0")
    digits = units.zfill(whole.count("0")) + (f".{decimals}" if decimals else "")
    shown = (
        digits if part["digits"] else part[part.lastgroup] if part.lastgroup else ""
        for part in parts
    )
    return ("-" if exact < 0 else "") + "".join(shown).strip()


def _fraction(value: float, layout: re.Match[str]) -> str:
    """As "# ?/?" and its relatives show a number."""
    fixed = int(layout[2]) if layout[2].strip("?#0") else 0
    whole = int(abs(value)) if layout[1] else 0
    rest = Fraction(abs(value) - whole).limit_denominator(10 ** len(layout[2]) - 1)
    above, below = (
        (round((abs(value) - whole) * fixed), fixed) if fixed else rest.as_integer_ratio()
    )
    if above in (0, below):
        return f"{round(value)}"
    return f"{'-' if value < 0 else ''}{f'{whole} ' if whole else ''}{above}/{below}"


@dataclass(frozen=True, slots=True)
class Font:
    name: str = ""
    look: Look = "plain"


def styled_text(runs: Iterable[tuple[str, Font]]) -> str:
    """A cell's text without what is struck out, and with raised text and symbols spelled out."""
    spelled = spell_out([(from_symbol_font(text, font.name), font.look) for text, font in runs])
    return shown_value("".join(spelled), None)
