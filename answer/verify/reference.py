"""A text that a reply may take facts from, taken apart once for all the checks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from caselore.answer.verify.conditions import with_provisos
from caselore.answer.verify.figures import Figure, figures_in
from caselore.answer.verify.literals import addresses_in, squeezed
from caselore.answer.verify.parse import CELL_BREAK, MARKER, NUMBERED, row_in_words
from caselore.answer.verify.polarity import content_terms
from caselore.answer.verify.quantities import Quantity, quantities_in, scopes_in
from caselore.core.text import split_sentences
from caselore.core.text.language import ENGLISH, language_of


@dataclass(frozen=True)
class Stated:
    """A quantity where a text gives it."""

    quantity: Quantity
    place: int  # of its sentence
    per: frozenset[str]  # what its sentence, or the words around its table, count it per


class Reference:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def language(self) -> str:
        middle = len(self.text) // 2
        return language_of([self.text, self.text[middle:]]) or ENGLISH

    @cached_property
    def sentences(self) -> list[str]:
        # Lines of lists and tables stand alone; other line breaks are only wrapping.
        pieces = re.split(r"\n(?=\s*(?:[-*•#]|\d+[.)]\s))|\n(?=.* \| )", self.text)
        found = (" ".join(s.split()) for piece in pieces for s in split_sentences(piece))
        return list(filter(None, found))

    @cached_property
    def sentence_terms(self) -> list[set[str]]:
        return list(map(content_terms, self.sentences))

    @cached_property
    def terms(self) -> set[str]:
        return set[str]().union(*self.sentence_terms)

    @cached_property
    def statements(self) -> list[str]:
        """Each sentence in plain words, with the conditions around it."""
        return with_provisos(list(_rows_in_words(self.sentences)))

    @cached_property
    def addresses(self) -> set[str]:
        return addresses_in(self.text)

    @cached_property
    def letters(self) -> str:
        return squeezed(self.text)

    @cached_property
    def figures(self) -> list[Figure]:
        return figures_in(self.text, self.sentences)

    @cached_property
    def quantities(self) -> list[Stated]:
        stated = []
        for place, sentence in enumerate(self.sentences):
            for quantity in quantities_in(sentence, self.language):
                per = frozenset[str]()
                if quantity.kind == "money":
                    per = scopes_in(sentence, self.language)
                    if CELL_BREAK in sentence or not per:
                        per |= self._scopes
                stated.append(Stated(quantity, place, per))
        return stated

    @cached_property
    def procedures(self) -> list[list[str]]:
        """The steps of each numbered list."""
        procedures: list[list[str]] = [[]]
        for sentence in filter(NUMBERED.match, self.sentences):
            if re.match(r"1\D", sentence):
                procedures.append([])
            procedures[-1].append(MARKER.sub("", sentence))
        return procedures

    @cached_property
    def _scopes(self) -> frozenset[str]:
        return scopes_in(self.text, self.language)


def _rows_in_words(sentences: Sequence[str]) -> Iterator[str]:
    header: list[str] = []
    for sentence in sentences:
        cells = sentence.split(CELL_BREAK)
        yield row_in_words(header, cells) + "." if cells[1:] else sentence
        header = (header or cells) if cells[1:] else []
