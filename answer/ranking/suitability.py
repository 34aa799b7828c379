"""Whether an article or a section is meant for this customer: platform, version and language."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

import numpy as np

from caselore.answer.ranking import destructive
from caselore.answer.verify.literals import codes_in
from caselore.core.text.language import language_of
from caselore.core.vectors import Floats
from caselore.retrieval.analyser import analyse
from caselore.retrieval.snapshot import Snapshot
from caselore.retrieval.spelling import vocabulary_of

_PLATFORMS = re.compile(
    r"(?i)\b(?:(?P<windows>(?-i:Windows)|win(?:dows)? ?(?:7|8|1[01]|xp)|on windows|^windows(?=:))"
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
    r"|obsolete"
    r"|deprecated|archived|superseded|no longer (?:maintained|updated|applies|accurate))"
    r"|[(\[](?:outdated|obsolete|deprecated|archived|legacy)[)\]]"
)
_TITLE_OPENING = 400  # characters
# What is taken off an article's log odds. Few labelled tickets have these cases, so none is fitted.
UNSUITED, _NOT_ASKED_FOR, _OTHER_EDITION = 4.0, 1.0, 8.0
_YEARS_APART = 2


def platforms_in(text: str) -> set[str]:
    return {str(found.lastgroup) for found in _PLATFORMS.finditer(text)}


@dataclass(frozen=True)
class Customer:
    """What a request tells about its writer."""

    text: str

    @cached_property
    def platforms(self) -> set[str]:
        return platforms_in(_LEFT_BEHIND.sub(" ", self.text))

    @cached_property
    def versions(self) -> set[int]:
        return {int(number) for number in _VERSION.findall(self.text)}

    @cached_property
    def language(self) -> str | None:
        return language_of([self.text])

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
        destroys = destructive.is_unasked(heading, self.text, is_heading=True)
        return sum(found) + (UNSUITED if destroys else 0)


@dataclass(frozen=True)
class Edition:
    """What sets an article apart from its translations, and from its other versions."""

    title: str
    name: str  # of its file
    opening: str
    locale: str
    version: int | None
    year: int | None

    @cached_property
    def language(self) -> str | None:
        return self.locale[:2].lower() or language_of([self.opening])

    @cached_property
    def subject(self) -> frozenset[str]:
        return frozenset(analyse(_VERSION.sub("", self.title)))

    @cached_property
    def codes(self) -> set[str]:
        return codes_in(self.title)

    @cached_property
    def is_out_of_date(self) -> bool:
        return bool(_OUT_OF_DATE.search(f"{self.title}\n{self.opening[:_TITLE_OPENING]}"))

    def is_same_article(self, other: "Edition") -> bool:
        is_alike = self.name == other.name or bool(self.codes & other.codes)
        if is_alike and self.language != other.language:
            return None not in (self.language, other.language)
        return self.version != other.version and self.subject == other.subject

    def is_replaced_by(self, other: "Edition") -> bool:
        """Whether a much newer article has nearly the same title."""
        is_newer = bool(self.year and other.year and other.year - self.year >= _YEARS_APART)
        return (
            is_newer
            and len(self.subject & other.subject) >= 0.75 * len(self.subject | other.subject) > 0
        )


@lru_cache(maxsize=2)
def editions_of(snapshot: Snapshot) -> Callable[[int], Edition]:
    """A function from an article's number to its edition."""

    @lru_cache(maxsize=4096)
    def edition(number: int) -> Edition:
        first, *rest = (snapshot.hit(row) for row in snapshot.rows_of(number)[:2])
        stated = re.search(r"\d+", str(first.metadata.get("version", "")))
        version = stated[0] if stated else next(iter(_VERSION.findall(first.title)), None)
        return Edition(
            title=first.title,
            name=PurePosixPath(first.doc_id).stem,
            opening=" ".join(hit.text for hit in (first, *rest)),
            locale=str(first.metadata.get("locale") or ""),
            version=int(version) if version else None,
            year=int(first.updated_at[:4]) if first.updated_at else None,
        )

    return edition


def suited(snapshot: Snapshot, customer: Customer, numbers: Sequence[int], odds: Floats) -> Floats:
    """The articles' log odds, lowered for those that are not meant for this customer."""
    editions = list(map(editions_of(snapshot), numbers))
    penalties = [
        customer.penalty(edition.title, edition.title)
        + (UNSUITED if edition.is_out_of_date or any(map(edition.is_replaced_by, editions)) else 0)
        for edition in editions
    ]
    versions = customer.versions or set(map(int, _NAMED_VERSION.findall(customer.text)))

    def preference(n: int) -> tuple[object, ...]:
        edition, language = editions[n], customer.language or vocabulary_of(snapshot).language
        newest = np.inf if edition.version is None else edition.version
        return edition.language == language, edition.version in versions, newest, odds[n]

    result = odds - np.array(penalties, np.float32)
    for n, edition in enumerate(editions):
        same = [m for m, other in enumerate(editions) if m == n or edition.is_same_article(other)]
        if len(same) > 1:  # whichever edition matched, the customer's takes its place
            is_theirs = n == max(same, key=preference)
            result[n] = odds[same].max() - penalties[n] - (0 if is_theirs else _OTHER_EDITION)
    return result
