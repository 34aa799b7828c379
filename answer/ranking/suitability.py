"""Whether an article or a section is meant for this customer: platform, version and language."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from caselore.answer.ranking import destructive
from caselore.answer.verify.literals import codes_in
from caselore.core.text.language import language_of
from caselore.core.vectors import Floats
from caselore.retrieval.analyser import analyse
from caselore.retrieval.snapshot import Snapshot
from caselore.retrieval.spelling import vocabulary_of

_PLATFORMS = re.compile(
    r"(?i)\b(?:(?P<windows>(?-i:Windows|PC)|win(?:dows)? ?(?:7|8|1[01]|xp)|on windows"
    r"|^windows(?=:))"
    r"|(?P<mac>mac(?! address)|mac ?os|macbook|imac|os ?x)"
    r"|(?P<linux>linux|k?ubuntu|debian|fedora)"
    r"|(?P<android>android|samsung|(?-i:Galaxy)|(?:an?|my|google) (?-i:Pixel))"
    r"|(?P<ios>ios|ipados|iphones?|ipads?))\b"
)
_LEFT_BEHIND = re.compile(
    r"(?i)\bfrom (?:\w+ ){1,3}(?=to\b)|\b(?:old|previous|not on|not an?|used to \w+) (?:\w+ ?){1,2}"
    r"|\b(?:works?|fine|(?:do|can) \w+ (?:it|them))\b[^,.;]{0,20}(?:e\.g\. )?\bon (?:\w+ ?){1,2}"
)
_VERSION = re.compile(r"(?i)\b(?:version |release |v)(\d{1,3})\b")
_NAMED_VERSION = re.compile(r"(?<=\w )[A-Z][a-z]+ (\d{1,3})\b")  # "on Fernwick 4"
_RANGE = re.compile(r"(?i)\b(?:later|newer|above|earlier|older|below|before|since|from|after)\b")
_OUT_OF_DATE = re.compile(
    r"(?i)\bthis (?:article|page|guide|document)\b[^.]{0,40}\b(?:out[ -]of[ -]date|outdated"
    r"|obsolete|deprecated|archived|superseded|no longer (?:maintained|updated|applies|accurate))"
    r"|[(\[](?:outdated|obsolete|deprecated|archived|legacy)[)\]]"
)
_OPENING = 400  # characters
# What is taken off the log odds. Few labelled tickets have these cases, so none is fitted.
UNSUITED, _NOT_ASKED_FOR, _RULED_OUT = 4.0, 1.0, 10.0
_YEARS_APART = 2


def platforms_in(text: str) -> set[str]:
    return {str(found.lastgroup) for found in _PLATFORMS.finditer(text)}


class Customer:
    """What a request tells about its writer."""

    def __init__(self, text: str) -> None:
        self.text, self.platforms = text, platforms_in(_LEFT_BEHIND.sub(" ", text))
        self.versions = set(map(int, _VERSION.findall(text)))

    def names(self, label: str) -> bool:
        """Whether a tab's label, such as "Android:" or "Safari:", is the customer's own."""
        if platforms := platforms_in(label):
            return bool(platforms & self.platforms)
        return set(analyse(label)) <= set(analyse(self.text))

    def penalty(self, path: str, heading: str) -> float:
        """Log odds against headings for another platform or version, or that destroy."""
        versions = set() if _RANGE.search(path) else set(map(int, _VERSION.findall(path)))
        pairs = ((platforms_in(path), self.platforms), (versions, self.versions))
        found = [UNSUITED if own else _NOT_ASKED_FOR for x, own in pairs if x and not x & own]
        return sum(found) + (UNSUITED if destructive.is_unasked(self.text, heading) else 0)


@dataclass(frozen=True)
class Edition:
    """What sets an article apart from its translations, and from its other versions."""

    title: str
    subject: frozenset[str]
    names: set[str]  # of its file, its error codes, and the file that it says has replaced it
    language: str | None
    version: float  # infinite, if it names none
    year: int | None
    is_out_of_date: bool

    def is_same_article(self, other: "Edition") -> bool:
        if self.language != other.language and self.language and other.language:
            return bool(self.names & other.names)
        is_alike = self.subject == other.subject or bool(self.names & other.names)
        return is_alike and (self.version, self.is_out_of_date) != (
            other.version,
            other.is_out_of_date,
        )

    def is_replaced_by(self, other: "Edition") -> bool:
        """Whether a much newer article has nearly the same title."""
        is_newer = bool(self.year and other.year and other.year - self.year >= _YEARS_APART)
        shared, either = self.subject & other.subject, self.subject | other.subject
        return is_newer and len(shared) >= 0.75 * len(either) > 0


@lru_cache(maxsize=2)
def editions_of(snapshot: Snapshot) -> Callable[[int], Edition]:
    """A function from an article's number to its edition."""

    @lru_cache(maxsize=4096)
    def edition(number: int) -> Edition:
        first, *_ = hits = [snapshot.hit(row) for row in snapshot.rows_of(number)[:2]]
        opening = " ".join([first.title, *(hit.text for hit in hits)])
        is_out_of_date = bool(_OUT_OF_DATE.search(opening[:_OPENING]))
        files = [first.doc_id, *(link.url for link in first.links[:1] if is_out_of_date)]
        stated = re.findall(r"\d+", str(first.metadata.get("version", "")))
        return Edition(
            title=first.title,
            subject=frozenset(analyse(_VERSION.sub("", first.title))),
            names={PurePosixPath(f).stem for f in files} - {"index"} | codes_in(first.title),
            language=str(first.metadata.get("locale") or "")[:2].lower() or language_of([opening]),
            version=float([*stated, *_VERSION.findall(first.title), "inf"][0]),
            year=int(first.updated_at[:4]) if first.updated_at else None,
            is_out_of_date=is_out_of_date,
        )

    return edition


def suited(snapshot: Snapshot, customer: Customer, numbers: Sequence[int], odds: Floats) -> Floats:
    """The articles' log odds, lowered for those that are not meant for this customer."""
    editions, result = list(map(editions_of(snapshot), numbers)), odds.copy()
    versions = customer.versions or set(map(int, _NAMED_VERSION.findall(customer.text)))

    def preference(n: int) -> tuple[object, ...]:
        own, wanted = editions[n], language_of([customer.text]) or vocabulary_of(snapshot).language
        is_theirs = own.language == wanted
        return not own.is_out_of_date, is_theirs, own.version in versions, own.version, odds[n]

    for n, edition in enumerate(editions):
        # Whichever edition matched, the customer's takes its place.
        same = [m for m, other in enumerate(editions) if m == n or edition.is_same_article(other)]
        result[n] = odds[same].max() - customer.penalty(edition.title, edition.title)
        if edition.is_out_of_date or (same[1:] and n != max(same, key=preference)):
            result[n] -= _RULED_OUT
        elif any(map(edition.is_replaced_by, editions)):
            result[n] -= UNSUITED
    return result
