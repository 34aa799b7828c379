"""Whether a number is said of the right thing.

The cargo bike at the city bike's price passes any check on the passage as a whole, since every
word and number is there. So each number of a source is kept with the terms that label it: a
cell's row and column, or the clause around it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from caselore.answer.verify.parse import CELL_BREAK
from caselore.answer.verify.polarity import content_terms, is_negated
from caselore.answer.verify.quantities import amounts_in

_CLAUSE_END = re.compile(r"(?i)[;,](?!\d)|\b(?:and|or|but|while|whereas|versus|compared)\b")
_NO_AMOUNT = re.compile(r"(?i)\W*(?:free|none|no \w+|n/a|(?:not )?\w+ed|on request|custom)?\W*")
# They label every price alike.
_GENERIC = content_terms("per each every cost price rate fee charge pay get take up just only free")
_FREE = ("free", "")
_SAME_TERM = {"daili": "day", "annual": "year"}
_UNQUALIFIED = 0.4  # "bike" beside "cargo bike" is meant unless "cargo" is said


@dataclass(frozen=True)
class Figure:
    """A table's cell, or a clause that holds a number."""

    numbers: frozenset[tuple[str, str]]  # empty in a cell such as "None"
    label: frozenset[str]
    lines: frozenset[object] = frozenset()  # a cell's row and column

    def holds(self, value: str, unit: str) -> bool:
        return any(v == value and (u == unit or "" in (u, unit)) for v, u in self.numbers)


def figures_in(text: str, sentences: Iterable[str]) -> list[Figure]:
    """The cells of the text's tables, and the clauses of its other sentences."""
    figures: list[Figure] = []
    for table in re.findall(r"(?m)(?:^.* \|(?: .*)?(?:\n|\Z)){2,}", text):
        header, *rows = (line.split(CELL_BREAK) for line in table.splitlines())
        for row in rows:
            figures += _cells(header, row)
    for sentence in sentences:
        if CELL_BREAK not in sentence:
            figures += [Figure(numbers, label) for numbers, label in _clauses(sentence) if numbers]
    return figures


def misplaced_number(claim: str, context: Sequence[str], figures: Sequence[Figure]) -> str | None:
    """A number of the claim that the sources give for something else than the claim names.

    What it names is read from the number's own clause, else from the rest of the claim, else
    from the context: the sentences before it, nearest first, and last the question.
    """
    clauses = _clauses(claim)
    for place, (numbers, label) in enumerate(clauses):
        others = [*reversed(clauses[:place]), *clauses[place + 1 :]]
        named = [label, *(terms for _, terms in others), *map(_label, context)]
        own = frozenset().union(*(terms for _, terms in clauses))
        for value, unit in numbers:
            fits = {f: len(f.label & own) for f in figures if f.holds(value, unit)}
            holders = [figure for figure, fit in fits.items() if fit == max(fits.values())]
            rivals = [f for f in figures if not any(f.holds(*number) for number in numbers)]
            if holders and all(any(_outranks(r, h, named) for r in rivals) for h in holders):
                return f"{value} {unit}".strip()
    return None


def _outranks(rival: Figure, holder: Figure, named: Sequence[frozenset[str]]) -> bool:
    """Whether the rival is the holder's neighbour, and is the one that is named."""
    units, its_units = ({unit for _, unit in f.numbers} for f in (holder, rival))
    if holder.lines:
        is_alike = units & its_units or not its_units or _FREE in holder.numbers | rival.numbers
        if not (rival.lines & holder.lines and is_alike):
            return False
    else:
        # In prose, only a parallel wording is a neighbour, and only the claim itself names it.
        shared, named = holder.label & rival.label, named[:1]
        is_parallel = shared and 3 * len(shared) >= max(len(holder.label), len(rival.label))
        if not (is_parallel and (units & its_units) - {""}):
            return False
    ours, theirs = holder.label - rival.label, rival.label - holder.label
    for terms in named:
        if terms & (ours | theirs):
            return _share(theirs, terms) > _share(ours, terms)
    return bool(holder.lines and ours and not theirs)


def _share(label: frozenset[str], terms: frozenset[str]) -> float:
    return len(label & terms) / len(label) if label else _UNQUALIFIED


def _cells(header: Sequence[str], row: Sequence[str]) -> Iterator[Figure]:
    amounts = [bool(amounts_in(cell)) for cell in row]
    # A row is named by its first cell, and by any further words that come before its numbers.
    keys = next((n for n in range(1, len(row)) if amounts[n] or _NO_AMOUNT.fullmatch(row[n])), 1)
    name = _label(" ".join(row[:keys]))
    for column, (heading, cell) in enumerate(zip(header, row, strict=False)):
        if column >= keys and (amounts[column] or _NO_AMOUNT.fullmatch(cell)):
            lines = frozenset({(*header, *row), (*header, column)})
            yield Figure(_amounts(cell), name | _label(heading), lines)
    # "4 to 7 days" names a row, and a claim that repeats it has borrowed nothing.
    yield Figure(amounts_in(row[0]), name | _label(" ".join(header)))


def _clauses(sentence: str) -> list[tuple[frozenset[tuple[str, str]], frozenset[str]]]:
    clauses = _CLAUSE_END.split(sentence)
    return [(_amounts(clause), _label(clause, amounts=False)) for clause in clauses]


def _amounts(text: str) -> frozenset[tuple[str, str]]:
    is_free = re.search(r"(?i)(?<!feel )(?<!-)\bfree\b(?! (?:to|up|plan|tier|trial)\b)", text)
    return amounts_in(text) | ({_FREE} if is_free else set())


def _label(text: str, *, amounts: bool = True) -> frozenset[str]:
    """The terms that may name a thing. Without `amounts`, prices are not among them."""
    text = text if amounts else re.sub(r"[$€£¥]\s?\d[\d.,]*", " ", text)
    terms = {_SAME_TERM.get(term, term) for term in content_terms(text) - _GENERIC}
    return frozenset(terms | {"not"} if is_negated(text) and not amounts else terms)
