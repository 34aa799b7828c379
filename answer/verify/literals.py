"""The parts of a sentence that must be copied exactly: numbers, prices, codes and links."""

import re
import unicodedata
from dataclasses import dataclass

_ADDRESS = re.compile(
    r"(?i)\b(?:https?://|www\.)[^\s<>\"')\]]+|\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
    r"|\b(?:[a-z0-9-]{2,63}\.){1,5}(?:com|org|net|io|gov|edu|app|co|example)\b(?:/[^\s<>\"')\]]*)?"
)
_CODE = re.compile(r"(?i)\b(?:[a-z]+[-_]?\d\w*(?:[-_.]\d\w*)*|\d+(?:\.\d+){2,}|0x[\da-f]+)\b")
_ERROR_CODE = re.compile(r"\b(?:[A-Za-z]{1,8}[-_]?\d{3,8}[A-Za-z]?|0x[\dA-Fa-f]{4,})\b")
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_WORDS = {w: n for n, w in enumerate(f"{_SMALL} fifteen sixteen seventeen eighteen".split())}
_WORDS |= {"nineteen": 19, "hundred": 100, "thousand": 1000}
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_WORDS |= {word: 10 * n for n, word in enumerate(_TENS, 2)}
_SPELLED = re.compile(rf"\b({'|'.join(_WORDS)})(?:-({'|'.join(list(_WORDS)[1:10])}))?\b")
_UNITS = {
    **{u: u for u in ("second", "minute", "hour", "day", "week", "month", "year", "%")},
    **{u: u for u in ("kb", "mb", "gb", "tb", "km", "kg", "mile", "$", "€", "£", "¥")},
    **{"sec": "second", "min": "minute", "percent": "%", "usd": "$", "dollar": "$"},
    **{"eur": "€", "euro": "€", "gbp": "£", "pound": "£"},
}
_NUMBER = re.compile(
    r"(?:(?P<before>[$€£¥]|\b(?:usd|eur|gbp))\s?)?(?P<value>\d+(?:,\d{3})*(?:[.,]\d+)?)"
    r"(?:[ -]?(?:(?:business|working|calendar) )?"
    rf"(?P<after>{'|'.join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))})s?(?![a-z]))?"
)


@dataclass(frozen=True)
class Literals:
    exact: frozenset[str]  # addresses and codes
    numbers: frozenset[tuple[str, str]]  # each value with its unit, or with ""

    def missing_from(self, source: "Literals") -> list[str]:
        """What the source does not bear out."""
        # The start of an address is the same site; a longer or different one is not.
        missing = [
            item
            for item in self.exact
            if not any(other == item or other.startswith(item + "/") for other in source.exact)
        ]
        for value, unit in self.numbers:
            units = {its_unit for its_value, its_unit in source.numbers if its_value == value}
            if not units or (unit and not units & {unit, ""}):
                missing.append(f"{value} {unit}".strip())
        return sorted(missing)


def literals_in(text: str) -> Literals:
    text = unicodedata.normalize("NFKC", text).lower()
    text = re.sub(r"(?m)^\s*\d{1,2}[.)]\s", " ", text)  # step numbers claim nothing
    addresses = {
        re.sub(r"^(?:https?://)?(?:www\.)?", "", found).rstrip(".,;:!?/")
        for found in _ADDRESS.findall(text)
    }
    text = re.sub(r"\b(v|usd|eur|gbp)(?=\d)", r"\1 ", _ADDRESS.sub(" ", text))
    codes = {re.sub(r"[-_]", "", code) for code in _CODE.findall(text)}
    text = _SPELLED.sub(_as_digits, _CODE.sub(" ", text))
    numbers = {
        (_plain(found["value"]), _UNITS.get(found["before"] or found["after"], ""))
        for found in _NUMBER.finditer(text)
    }
    return Literals(frozenset(addresses | codes), frozenset(numbers))


def codes_in(text: str) -> set[str]:
    """Error codes and part numbers, such as E-4012: names for exactly one thing."""
    return {re.sub(r"[-_]", "", code).lower() for code in _ERROR_CODE.findall(text)}


def error_codes_asked(question: str) -> list[str]:
    """The codes that the wording shows to be errors, unlike an order or employee number."""
    asked = []
    for code in _ERROR_CODE.finditer(question):
        before, after = question[: code.start()].lower(), question[code.end() :].lower()
        stands_alone = not (before + after).strip(" ?.!")
        named = re.search(r"\b(?:error|fault)(?: code)?\W{1,3}$", before)
        if stands_alone or named or re.match(r"\W{1,3}(?:error|mean)", after):
            asked.append(code[0])
    return asked


def without_addresses(text: str) -> str:
    return _ADDRESS.sub(" ", text)


def _as_digits(found: re.Match[str]) -> str:
    counted = re.match(r" (?:second|minute|hour|day|week|month|year)", found.string[found.end() :])
    if found[0] == "one" and not counted:  # more often a pronoun than a count
        return found[0]
    return str(_WORDS[found[1]] + _WORDS.get(found[2], 0))


def _plain(value: str) -> str:
    value = re.sub(r",(?=\d{3}(?!\d))", "", value).replace(",", ".")
    return re.sub(r"\.0+$", "", value).lstrip("0") or "0"
