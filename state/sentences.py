"""Taking erased sentences out of a longer text, and leaving the rest."""

import re
from collections.abc import Collection, Iterable

from caselore.core.text import split_sentences
from caselore.core.text.english import STOP_WORDS
from caselore.state.references import digest

_SHARED_WORDS = 0.7  # a copy can differ by a masked name, or by what a summary left out
_RETELLING_WORDS = 2


def marks_of(forgotten: Iterable[str], texts: Iterable[str]) -> frozenset[str]:
    """The digests of the forgotten sentences, and of those in `texts` that say the same."""
    own = [words for text in forgotten for s in _sentences(text) if (words := _words(s))]
    copies = [
        words
        for words in (_words(sentence) for text in texts for sentence in _sentences(text))
        if any(_is_copy({*words}, {*one}) for one in own)
    ]
    return frozenset(digest(*words) for words in (*own, *copies))


def _is_copy(words: set[str], original: set[str]) -> bool:
    is_masked = words - original == {"name"} and len(words) > 1  # a name can be most of it
    return is_masked or len(words & original) >= _SHARED_WORDS * len(original)


def without(marks: Collection[str], text: str) -> str:
    kept = text
    for sentence in _sentences(text):
        if digest(*_words(sentence)) in marks:
            kept = re.sub(rf"{re.escape(sentence)} *", "", kept).strip()
    return kept


def added_to(original: str, edit: str) -> str:
    """The sentences of an edit that are the rep's own. One that may retell the original is not."""
    earlier = _terms(original)

    def is_new(terms: set[str]) -> bool:
        return len(terms & earlier) < min(_RETELLING_WORDS, len(terms) / 2)

    return "\n".join(sentence for sentence in _sentences(edit) if is_new(_terms(sentence)))


def _terms(sentence: str) -> set[str]:
    return set(_words(sentence)) - STOP_WORDS


def _sentences(text: str) -> list[str]:
    return [s.strip() for line in text.splitlines() for s in split_sentences(line) if s.strip()]


def _words(sentence: str) -> list[str]:
    return re.findall(r"\w+", sentence.casefold())
