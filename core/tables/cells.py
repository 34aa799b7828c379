"""A spreadsheet cell as its author sees it: 15%, 00420 and $4.50, not 0.15, 420 and 4.5."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from caselore.core.decoding import clean_text

_ESCAPED = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_FORMAT_PART = re.compile(
    r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<currency>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].'
    r"|(?P<digits>[#0?][#0?,]*(?:\.[#0?]+)?)|(?P<literal>.)"
)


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
    return _number(value, number_format or "General")


def _number(value: float, number_format: str) -> str:
    exact = Decimal(str(value) if isinstance(value, int) else f"{value:.15g}")
    if not exact.is_finite() or abs(exact.adjusted()) > 20:
        return str(value)
    parts = list(_FORMAT_PART.finditer(number_format.split(";")[0]))
    patterns = [part["digits"] for part in parts if part["digits"]]
    if len(patterns) != 1 or patterns[0].endswith(","):  # general, fractions, thousands, powers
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
