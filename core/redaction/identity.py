"""Finding dates of birth and the numbers of identity papers, by the label before them.

Without its label, such a value looks like any date or order number.
"""

import re
from collections.abc import Iterator

_LINK = (
    r"(?:[\s:=#.,()\"'’°º№-]|\b(?:number|n[or]|num|nummer|n[uú]m[eé]ro|is|was|on|the|as|ist|"
    r"lautet|am|est|le|es|el|è|il|é|em|op)\b){1,12}"
)
_PAPER = (
    r"social (?:security|insurance)|national (?:insurance|id(?:entity)?(?: card)?)|ssn|nino|"
    r"ni(?= n[ou])|nhs|passport|identity card|driv(?:er['’]?s?|ing) licen[cs]e|tax file|"
    r"taxpayer id|itin|aadhaa?r|(?:reise)?passnummer|reisepass|personalausweis\w*|"
    r"sozialversicherungsn\w+|steuer-?id\w*|s[ée]curit[ée] sociale|passeport|pasaporte|"
    r"passaporte?|passaporto|paspoort\w*|dni|cpf|curp|codice fiscale|bsn|burgerservicenummer|"
    r"pesel|personnummer|cpr"
)
# Groups are joined by a space only before a digit, so that the next word is left alone.
_NUMBER = (
    r"(?-i:[A-Z]{2}(?: \d\d){3} [A-D]\b)"  # British national insurance, as it is printed
    r"|(?:(?-i:[A-Z]{1,2}) (?=\d{6}))?[a-z]{0,6}\d[a-z\d]{0,17}(?:[ ./-]\d[a-z\d]{0,9}){0,6}"
)
_PAPER_NUMBER = re.compile(rf"\b(?:{_PAPER})\b{_LINK}({_NUMBER})(?!\w)", re.IGNORECASE)
_FEWEST_DIGITS = 6
_BIRTH = (
    r"date of birth|birth ?date|birthday|d\.?o\.?b|born|geburts(?:datum|tag)|geboren|"
    r"date de naissance|née?(?= le)|fecha de nacimiento|nacid[oa]|data d[ei] nasci(?:ta|mento)|"
    r"geboortedatum|data urodzenia|дата рождения"
)
_MONTH = r"[^\W\d_]{3,10}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|er|\.)?"
_DATE = (
    r"\d{1,4}[./-]\d\d?[./-]\d{1,4}"
    rf"|(?:{_DAY}[ -](?:of |de )?{_MONTH}|{_MONTH} {_DAY}),?[ -](?:de )?\d{{4}}"
)
_BIRTH_DATE = re.compile(rf"\b(?:{_BIRTH})\b{_LINK}({_DATE})(?!\w)", re.IGNORECASE)
_WHOLE_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{4}")


def find_identities(text: str) -> Iterator[tuple[int, int]]:
    yield from (match.span(1) for match in _BIRTH_DATE.finditer(text))
    for match in _PAPER_NUMBER.finditer(text):
        if sum(map(str.isdigit, match[1])) >= _FEWEST_DIGITS and not _WHOLE_DATE.match(match[1]):
            yield match.span(1)
