"""The quantities in a text, each with its unit and what it is counted per, in any language."""

import re
from dataclasses import dataclass
from functools import lru_cache
from importlib import import_module

from caselore.answer.verify.literals import without_literals
from caselore.core.text.language import ENGLISH

# Each unit's dimension and size. A month is no number of days, so it has a dimension of its own.
_UNITS = {
    "second": ("time", 1),
    "minute": ("time", 60),
    "hour": ("time", 3600),
    "day": ("time", 86_400),
    "week": ("time", 604_800),
    "month": ("months", 1),
    "year": ("months", 12),
    "working day": ("working days", 1),
    **{
        unit: (unit, 1)
        for unit in ("%", "kb", "mb", "gb", "tb", "km", "kg", "mile", "$", "€", "£", "¥")
    },
}
_PERIODS = ("second", "minute", "hour", "day", "week", "month", "year")
_MONEY = ("$", "€", "£", "¥")
_CURRENCIES = {"usd": "$", "dollar": "$", "dólar": "$", "dólares": "$", "eur": "€", "euro": "€"}
_CURRENCIES |= {"gbp": "£", "pound": "£", "libra": "£", "livre": "£", "pfund": "£"}
_ADVERBS = {"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month"}
_ADVERBS |= {"yearly": "year", "annual": "year", "annually": "year"}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_SPELLED = {w: n for n, w in enumerate(f"{_SMALL} fifteen sixteen seventeen eighteen".split())}
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SPELLED |= {"nineteen": 19} | {word: 10 * n for n, word in enumerate(_TENS, 2)}
_SPELLED |= {f"{t}-{w}": _SPELLED[t] + _SPELLED[w] for t in _TENS for w in _SMALL.split()[1:10]}
_MULTIPLES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "hundred": 100}
_PEOPLE = {"person", "user", "seat", "member", "employee", "staff", "agent", "head", "worker"}

_TOKEN = re.compile(
    r"\d{1,3}(?:[ \u00a0\u202f]\d{3})+(?![\d.,])|\d+(?:[.,]\d+)*|[a-z]+ty-[a-z]+"
    r"|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+|[$€£¥%/]|[.,;:!?|()\n]"
)
_CLAUSE_END = {*".,;:!?|()\n", "and", "or", "but", "instead", "than", "if", "on", "with"}
_PREPOSITIONS = {"in", "within", "for", "after", "over", "of", "to", "at", "per", "every"}
_BEFORE_UNIT = ("calendar", "full", "more", "de", "か", "ヶ", "个")
_SCOPE_TOKENS = 7


@dataclass(frozen=True)
class Quantity:
    written: str
    values: frozenset[float]  # "1.000" is one, or a thousand
    unit: str = ""
    per: frozenset[str] = frozenset()  # of a price: "month", "person"
    is_spelled: bool = False

    @property
    def kind(self) -> str:
        """What it measures. Two of one kind can be mistaken for each other."""
        if self.unit.removeprefix("working ") in _PERIODS:
            return "period"
        return "money" if self.unit in _MONEY else self.unit

    def equals(self, other: "Quantity") -> bool:
        """Whether it is the same amount. A bare number is taken to have the other's unit."""
        if not (self.unit and other.unit):
            return bool(self.values & other.values)
        (dimension, size), (its_dimension, its_size) = _UNITS[self.unit], _UNITS[other.unit]
        amounts = {value * size for value in self.values}
        return dimension == its_dimension and any(v * its_size in amounts for v in other.values)


def quantities_in(text: str, language: str = ENGLISH) -> list[Quantity]:
    units, numerals = _vocabulary(language)
    text = re.sub(
        r"(?m)^\s*(?:step )?\d{1,2}[.)]\s|\bsteps? \d\b(?:(?:,| and| to| or|[-–]) ?\d\b)*",
        " ",
        without_literals(text),
    )
    tokens = _TOKEN.findall(text)
    found: list[Quantity] = []
    price_ends = 0  # "a month" after a price says what it is per, and is no quantity of its own
    for place, token in enumerate(tokens):
        is_spelled = token in numerals
        if not (is_spelled or token[0].isdecimal()):
            continue
        values = {float(numerals[token])} if is_spelled else _values(token)
        end = place + 1
        if factor := _MULTIPLES.get(_at(tokens, end)):
            values, end = {value * factor for value in values}, end + 1
        unit, end = _unit_at(tokens, end, units)
        sign = units.get(_at(tokens, place - 1), "")
        start = place - 1 if sign in _MONEY and not unit else place
        unit = sign if start < place else unit
        is_word = is_spelled and values == {1}  # an article or a pronoun, more often than a count
        if is_word and (place < price_ends or not _is_one_period(tokens, place, unit)):
            continue
        scope = _clause_from(tokens, end) if unit in _MONEY else []
        if scope and "to" not in scope:
            price_ends = end + len(scope)
        written = re.sub(r"(?<=[$€£¥]) (?=\d)| (?=%)", "", " ".join(tokens[start:end]))
        per = _scope(scope, units, numerals)
        found.append(Quantity(written, frozenset(values), unit, per, is_spelled))
    return found


def scopes_in(text: str, language: str = ENGLISH) -> frozenset[str]:
    """Everything that a text counts something per, as a table's heading does."""
    return _scope(_TOKEN.findall(without_literals(text)), *_vocabulary(language))


def _at(tokens: list[str], place: int) -> str:
    return tokens[place] if 0 <= place < len(tokens) else ""


def _values(digits: str) -> set[float]:
    groups = re.split(r"[.,\s]", digits)
    values = set()
    if all(len(group) == 3 for group in groups[1:]):
        values.add(float("".join(groups)))
    if len(groups) > 1:
        values.add(float(f"{''.join(groups[:-1])}.{groups[-1]}"))
    return values


def _unit_at(tokens: list[str], place: int, units: dict[str, str]) -> tuple[str, int]:
    """The unit that follows a number, and where it ends."""
    first, second = _at(tokens, place), _at(tokens, place + 1)
    if first in ("business", "working") and units.get(second) == "day":
        return "working day", place + 2
    # One word may come between, as in "2 free months", but not "5 within hours".
    is_adjective = first.isalpha() and first not in {*units, *_CLAUSE_END, *_PREPOSITIONS}
    is_english_plural = second.endswith("s") and second[:-1] in _PERIODS
    if second in units and (first in _BEFORE_UNIT or (is_adjective and is_english_plural)):
        return units[second], place + 2
    if first + second in units and second:  # two characters of Chinese or Japanese
        return units[first + second], place + 2
    return (units[first], place + 1) if first in units else ("", place)


def _is_one_period(tokens: list[str], place: int, unit: str) -> bool:
    """Whether it is "a week" as a length of time: not "a second account", nor "twice a week"."""
    is_rate = _at(tokens, place - 1) in ("once", "twice", "times")
    is_rate |= any(token[0].isdigit() for token in tokens[max(0, place - 2) : place])
    return unit in _PERIODS[2:] and not is_rate


def _clause_from(tokens: list[str], place: int) -> list[str]:
    following = tokens[place : place + _SCOPE_TOKENS]
    ends = (n for n, token in enumerate(following) if token in _CLAUSE_END or token[0].isdigit())
    return following[: next(ends, len(following))]


def _scope(tokens: list[str], units: dict[str, str], numerals: dict[str, int]) -> frozenset[str]:
    per = set()
    for place, token in enumerate(tokens):
        before = _at(tokens, place - 1)
        is_counted = before[:1].isdigit() or numerals.get(before, 1) > 1
        is_a_limit = "to" in tokens[max(0, place - 2) : place]  # "for up to a year"
        if token in _ADVERBS:
            per.add(_ADVERBS[token])
        elif units.get(token) in _PERIODS and not (is_counted or is_a_limit):
            per.add(units[token])
        elif {"per", "each", "every", "a", "/"} & {before, _at(tokens, place - 2)}:
            if token.removesuffix("s") in _PEOPLE:
                per.add("person")
            elif before == "per" and _at(tokens, place + 1) not in _PEOPLE:
                per.add(token.removesuffix("s"))
    return frozenset(per)


@lru_cache(maxsize=16)
def _vocabulary(language: str) -> tuple[dict[str, str], dict[str, int]]:
    """The words for units and for numbers: English ones, and dateparser's for the language."""
    names = {unit: unit for unit in _UNITS} | _CURRENCIES
    names |= {"sec": "second", "min": "minute", "hr": "hour", "mo": "month", "percent": "%"}
    units = names | {f"{name}s": unit for name, unit in names.items()}
    if language == ENGLISH:
        return units, _SPELLED | {"a": 1, "an": 1}
    try:
        words = import_module(f"dateparser.data.date_translation_data.{language}").info
    except ModuleNotFoundError:
        return units, _SPELLED
    periods = {word.lower(): unit for unit in _PERIODS for word in words[unit]}
    units |= {word: unit for word, unit in periods.items() if len(word) > 1 or word >= "\u3040"}
    rules = (pair for rule in words.get("simplifications", ()) for pair in rule.items())
    return units, {word: int(value) for word, value in rules if word.isalpha() and value.isdigit()}


def amounts_in(text: str) -> frozenset[tuple[str, str]]:
    """Each number of an English text, with its unit."""
    return frozenset((f"{max(q.values):g}", q.unit) for q in quantities_in(text))
