"""Keeping one customer's details out of a reply that other customers will get."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import regex

from caselore.core.errors import UsageError
from caselore.core.settings import Settings
from caselore.core.text import split_sentences, valid_text
from caselore.core.text.blanks import CUSTOMER, blanks_in, with_blanks
from caselore.core.text.email import without_courtesies
from caselore.core.text.english import subject_words
from caselore.core.vectors import top_rows
from caselore.retrieval.analyser import analyse
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.state.checks import MAX_TEXT

_TOKEN = re.compile(r"[\w@+][\w@.+/:-]*\w")
BARE_NAME = re.compile(r"\n\s*[A-ZÀ-Þ][^\W\d_]+(?: [A-ZÀ-Þ][^\W\d_]+)?\s*\Z")  # signs a reply
_DETAIL = re.compile(r"\d{3}|@|\w\.\w{2}")  # an order number, an address or the customer's site
_SPARED = re.compile(r"\{\{address (\d+)\}\}")
_CAPITALISED = regex.compile(r"(?<![\w@./-])\p{Lu}\p{Ll}+(?:[ -]\p{Lu}\p{Ll}+)*(?![\w@/]|\.\w)")
_SPOKEN_OF = re.compile(r"['’]s\b| (?:will|from|has|is|can|and|or|says|said|here|in)\b|,|$")
_DETAILS = re.compile(r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|(?<![\w/.,-])#?\d{5,}\b")
_CALENDAR = re.compile(
    r"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|January|February|March|July|September|October"
    r"|November|December"
)
_COURTESY = re.compile(
    r"(?:Dear|Best|Kind|Warm|Good|Many|Great|Regards|Cheers|Otherwise|However|First|Next|Once|If"
    r"|Here|Each|Every|Only|Both|Nothing|Someone|Everything|\w+(?:ly|ing))\b ?"
)
_PASSAGES_READ = 40


@dataclass(frozen=True)
class Concern:
    """Something in a reply that stops its approval."""

    text: str
    reason: str
    can_be_kept: bool = True  # if the lead says so


class ReplyText:
    def __init__(self, knowledge: Knowledge, settings: Settings) -> None:
        from caselore.core.redaction import Redactor

        self._knowledge, self._settings = knowledge, settings
        self._redactor = Redactor(settings.redaction)

    def offered(self, text: str, names: Sequence[str], asked: str) -> str:
        """A rep's words, without greeting, signature, names, or details from the ticket."""
        from caselore.core.redaction.names import find_names

        text = self.as_written(text)
        details = {t for t in _TOKEN.findall(asked) if _DETAIL.search(t) and not self._is_ours(t)}
        body = _TOKEN.sub(
            lambda t: "[DETAIL]" if t[0] in details else t[0],
            BARE_NAME.sub("", without_courtesies(text)),
        )
        return self.anonymous(body, [*names, *find_names(text)])

    def as_written(self, text: str) -> str:
        if not text.strip() or len(text) > MAX_TEXT:
            raise UsageError(f"Give the reply's text, in up to {MAX_TEXT:,} characters.")
        return with_blanks(valid_text(text).replace("\r\n", "\n").strip())

    def anonymous(self, text: str, names: Sequence[str] = ()) -> str:
        """The text redacted and without names. The team's own addresses stay."""
        stored, addresses = self.for_storage(text, only_ours=True)
        return as_read(self._redactor.redact_with_names(stored, names), addresses).strip()

    def for_storage(self, text: str, *, only_ours: bool = False) -> tuple[str, tuple[str, ...]]:
        """The text with its addresses and phone numbers set apart, where no new rule masks them."""
        from caselore.core.redaction.contacts import find_emails, find_phones

        phones = find_phones(text, regions=self._settings.redaction.phone_regions)
        found = dict.fromkeys(text[start:end] for start, end in chain(find_emails(text), phones))
        addresses = [own for own in found if not only_ours or self._is_ours(own)]
        if addresses:
            either = "|".join(map(re.escape, sorted(addresses, key=len, reverse=True)))
            text = re.sub(
                rf"(?<![\w.+-])(?:{either})(?!\w)",
                lambda own: f"{{{{address {addresses.index(own[0])}}}}}",
                text,
            )
        return text, tuple(addresses)

    def concerns(self, text: str, keep: Collection[str] = ()) -> list[Concern]:
        """Each placeholder, secret and likely name, less those that the lead has said to keep."""
        stored = self.for_storage(text)[0]
        masks = set(blanks_in(self._redactor.redact(stored))) - set(blanks_in(stored))
        found = [
            *(Concern(mask, "stands for something that is never stored", False) for mask in masks),
            *(
                Concern(blank, "is a mask", False)
                if blank.isupper()
                else Concern(blank, "is a blank, which a rep would have to fill")
                for blank in blanks_in(text)
                if blank != CUSTOMER
            ),
            *(Concern(name, "may be a name or a place") for name in self._likely_names(stored)),
            *(
                Concern(detail, "may be one customer's detail")
                for detail in _DETAILS.findall(stored)
                if not self._is_ours(detail)
            ),
        ]
        return [c for c in dict.fromkeys(found) if not (c.can_be_kept and c.text in keep)]

    def _likely_names(self, text: str) -> Iterator[str]:
        """Capitalised words that the public articles do not use so."""
        for sentence in (s.strip() for line in text.splitlines() for s in split_sentences(line)):
            for found in _CAPITALISED.finditer(sentence):
                name, is_first = found[0], not re.search(r"\w\w|I", sentence[: found.start()])
                if is_first and " " in name and self._is_plain(name.split()[0]):
                    name, is_first = name.partition(" ")[2], False  # "Ask Priya"
                elif is_first and " " not in name:
                    is_subject = _SPOKEN_OF.match(sentence, found.end())
                    if is_subject and not self._is_plain(name):
                        yield name
                    continue
                if _CALENDAR.fullmatch(name) or _COURTESY.fullmatch(name) or self._is_ours(name):
                    continue
                if not all(map(self._is_ours, name.split())):
                    yield name

    def _is_plain(self, word: str) -> bool:
        """Whether a word has its capital only because it opens a sentence."""
        is_common = not subject_words(word) or _COURTESY.fullmatch(word)
        return bool(is_common) or self._is_ours(word.lower()) or self._is_ours(word)

    def _is_ours(self, words: str) -> bool:
        """Whether a public article, the guidance or the sign-off has these very words."""
        knowledge, answer = self._knowledge, self._settings.answer
        scores = knowledge.snapshot.bm25.scores(analyse(words))
        if (allowed := knowledge.allowed_chunks(Scope(public_only=True))) is not None:
            scores = scores * allowed
        hits = (knowledge.hit(row) for row in top_rows(scores, _PASSAGES_READ) if scores[row] > 0)
        texts = (
            " ".join([h.title, h.section, h.text, h.url or "", *(link.url for link in h.links)])
            for h in hits
        )
        whole = re.compile(rf"(?<![\w.+-]){re.escape(words)}(?!\w)")
        return any(map(whole.search, chain([answer.sign_off, answer.guidance], texts)))


def as_read(stored: str, addresses: Sequence[str]) -> str:
    return _SPARED.sub(lambda own: addresses[int(own[1])], stored) if addresses else stored
