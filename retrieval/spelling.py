"""Meeting the knowledge's own words: correcting typos, and finding plurals and compounds."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice

from rapidfuzz import process
from rapidfuzz.distance import OSA

from caselore.core.text.language import ENGLISH, language_of
from caselore.retrieval.analyser import analyse, fold
from caselore.retrieval.plurals import LANGUAGES, other_numbers
from caselore.retrieval.snapshot import Snapshot

# Letters alone, between spaces: never a code, a number, a path, an address or a name in code.
_WORD = re.compile(r"""(?<![^\s("“])[^\W\d_]{4,30}(?=[)"'”]?(?:[.,;:!?]*(?:\s|$)))""")
_LETTERS = re.compile(r"[^\W\d_]+")
_MOST_CORRECTIONS = 12  # a pasted log is full of unknown words, and none of them is a typo
_STEMS_TRIED = 6
_PASSAGES_READ = 3
_TWO_SLIPS_FROM = 8  # letters
_WRONG_LETTER_FROM = 6
_FEW_TERMS = 3
_PART_LETTERS = 4  # the least that each part of a compound has
_ENDING_LETTERS = 2
_MOST_RELATIVES = 6
_WORDS_INFLECTED = 100
_SAMPLED_PASSAGES = 40


class Vocabulary:
    """The words of one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._frequency = snapshot, snapshot.bm25.frequency
        self._spellings = lru_cache(maxsize=4096)(self._read_spellings)

    @cached_property
    def language(self) -> str | None:
        """The language that most of the knowledge is in, such as "en"."""
        size = len(self._snapshot.owners)
        rows = range(0, size, max(1, size // _SAMPLED_PASSAGES))
        return language_of([self._snapshot.hit(row).text for row in rows])

    @property
    def is_english(self) -> bool:
        return self.language in (ENGLISH, None)

    def corrected(self, text: str, is_word: Callable[[str], bool] | None) -> str:
        """The text with its typos mended. `is_word` spares real words that the knowledge lacks.

        Without it, only a single slip is mended, since two can turn one real word into another.
        """
        unknown = (word for word in dict.fromkeys(_WORD.findall(text)) if self._is_unknown(word))
        mended = {
            word: right
            for word in islice(unknown, _MOST_CORRECTIONS)
            if (right := self._correction(word, 2 if is_word else 1))
            and not (is_word and is_word(word.lower()))
        }
        return _WORD.sub(lambda found: mended.get(found[0], found[0]), text) if mended else text

    def relatives(self, terms: Sequence[str]) -> list[str]:
        """Terms of the knowledge that are plurals, compounds or parts of the given ones.

        English has the stemmer and few compounds, so there this only rescues a failed look-up.
        """
        wanted = [t for t in dict.fromkeys(terms) if t.isalpha() and len(t) > _PART_LETTERS]
        if wanted and self.is_english:
            wanted = [t for t in wanted if len(terms) <= _FEW_TERMS and not self._frequency(t)]
        return [other for t in wanted[:_MOST_CORRECTIONS] for other in self._relatives_of(t)]

    def irregular_forms(self, text: str) -> list[str]:
        """Terms of the knowledge that are irregular plurals of a text's words, or their singulars.

        English knowledge may have a few articles in other languages, so there a word that it
        lacks is tried in the text's own language.
        """
        words = [fold(word) for word in dict.fromkeys(_LETTERS.findall(text))][:_WORDS_INFLECTED]
        languages: Sequence[str] = [self.language or ENGLISH]
        if self.is_english:
            words = [word for word in words if self._is_unknown(word)]
            if not self._forms(words, LANGUAGES):
                return []  # which spares the detector's slow start
            own = language_of([text])
            languages = [own] if own else LANGUAGES
        return self._forms(words, languages)

    def _forms(self, words: Sequence[str], languages: Sequence[str]) -> list[str]:
        forms = (form for word in words for own in languages for form in other_numbers(word, own))
        return [term for term in dict.fromkeys(analyse(" ".join(forms))) if self._frequency(term)]

    def _is_unknown(self, word: str) -> bool:
        terms = analyse(word) if word[1:].islower() else []
        return bool(terms) and not any(map(self._frequency, terms))

    def _correction(self, word: str, most_slips: int) -> str | None:
        typed, stem = fold(word), analyse(word)[0]
        # A capital is more often a name, and a short word is near too many others.
        slips = most_slips if len(typed) >= _TWO_SLIPS_FROM and word.islower() else 1
        if not word.islower() and len(typed) < _TWO_SLIPS_FROM - 1:
            return None
        options = []
        for other in self._stems_near(stem) | self._stems_near(typed[:6]):
            for spelling in self._spellings(other):
                meant = fold(spelling)
                distance = OSA.distance(typed, meant)
                # A dropped or swapped letter is likelier than a wrong one.
                stray = (Counter(typed) - Counter(meant)).total()
                if distance <= slips and (not stray or len(typed) >= _WRONG_LETTER_FROM):
                    options.append((distance, stray, -self._frequency(other), spelling))
        return min(options)[-1] if options else None

    def _stems_near(self, text: str) -> set[str]:
        stems, scorer = self._by_initial.get(text[0], []), OSA.normalized_similarity
        found = process.extract(text, stems, scorer=scorer, limit=_STEMS_TRIED, score_cutoff=0.5)
        return {stem for stem, _, _ in found}

    def _read_spellings(self, stem: str) -> frozenset[str]:
        """The words behind a stem. The index holds stems alone, so they are read from passages."""
        rows = self._snapshot.bm25.postings(stem)[0]
        sample = rows[:: max(1, len(rows) // _PASSAGES_READ)][:_PASSAGES_READ]
        hits = (self._snapshot.hit(int(row)) for row in sample)
        text = " ".join(f"{hit.title} {hit.section} {hit.text}" for hit in hits).lower()
        words = {word for word in _LETTERS.findall(text) if fold(word[:2]) == stem[:2]}
        return frozenset(word for word in words if analyse(word) == [stem])

    @cached_property
    def _by_initial(self) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for term in filter(str.isalpha, self._snapshot.bm25.vocabulary):
            grouped.setdefault(term[0], []).append(term)
        return grouped

    @cached_property
    def _listed(self) -> str:
        return "".join(f"\n{term}" for terms in self._by_initial.values() for term in terms) + "\n"

    def _relatives_of(self, term: str) -> list[str]:
        found = set(self._holding(term)) | set(self._parts_of(term))
        return sorted(found - {term}, key=lambda other: (len(other), other))[:_MOST_RELATIVES]

    def _holding(self, term: str) -> Iterator[str]:
        listed = self._listed
        for match in islice(re.finditer(re.escape(term), listed), 200):
            start, end = listed.rfind("\n", 0, match.start()) + 1, listed.find("\n", match.end())
            before, after = match.start() - start, end - match.end()
            is_compound = max(before, after) >= _PART_LETTERS and min(before, after) <= 1
            if is_compound or (not before and after <= _ENDING_LETTERS):
                yield listed[start:end]

    def _parts_of(self, term: str) -> Iterator[str]:
        shorter = (term[:-cut] for cut in range(1, _ENDING_LETTERS + 1))
        yield from (s for s in shorter if len(s) > _PART_LETTERS and self._frequency(s))
        for cut in range(_PART_LETTERS, len(term) - _PART_LETTERS + 1):
            head, tail = analyse(term[:cut])[:1], term[cut:]
            if head and self._frequency(head[0]) and self._frequency(tail):
                yield from (head[0], tail)


@lru_cache(maxsize=2)
def vocabulary_of(snapshot: Snapshot) -> Vocabulary:
    return Vocabulary(snapshot)
