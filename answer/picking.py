"""Narrowing passages to the sentences and table rows that answer a question."""

import re
from collections.abc import Sequence
from dataclasses import replace

from caselore.answer.relevance import Relevance
from caselore.answer.sections import SHORT_PASSAGE_WORDS, Quotation
from caselore.answer.units import Unit

_REFERS_BACK = re.compile(r"(?i)(?:it|its|this|that|these|those|they|then|however|otherwise|so)\b")
_ANSWER_WORDS = 80
_UNITS_EMBEDDED = 24
_UNIT_MARGIN = 0.45
_SMALL_TABLE_ROWS = 6


def best_units(passages: Sequence[Quotation], relevance: Relevance) -> list[Quotation]:
    lead = passages[0]
    if sum(unit.words for unit in lead.units) <= SHORT_PASSAGE_WORDS:
        return [replace(lead, units=tuple(_narrow(unit, relevance) for unit in lead.units))]
    units = {
        (p, n): _narrow(unit, relevance)
        for p, passage in enumerate(passages)
        for n, unit in enumerate(passage.units)
        if not (passage.match.hit.title and unit.text == passage.match.hit.title)
    } or {(0, 0): lead.units[0]}
    likely = sorted(units, key=lambda key: -relevance.wording(units[key].text) + 0.1 * key[0])
    likely = likely[:_UNITS_EMBEDDED]
    texts = [" ".join(units[key].text.split()[:SHORT_PASSAGE_WORDS]) for key in likely]
    scores = {k: s - 0.05 * k[0] for k, s in zip(likely, relevance.of_texts(texts), strict=True)}
    chosen: dict[tuple[int, int], Unit] = {}
    for p, n in sorted(scores, key=lambda key: -scores[key]):
        length = sum(unit.words for unit in chosen.values())
        if length >= _ANSWER_WORDS or scores[p, n] < max(scores.values()) - _UNIT_MARGIN:
            break
        if chosen and length + units[p, n].words > 1.5 * _ANSWER_WORDS:
            continue
        said = {unit.text for unit in chosen.values()}
        for key in [] if units[p, n].text in said else _in_context(units, p, n):
            chosen[key] = units[key]
    grouped = {p: tuple(chosen[k] for k in sorted(chosen) if k[0] == p) for p, _ in chosen}
    return [replace(passages[p], units=found) for p, found in grouped.items()]


def _in_context(units: dict[tuple[int, int], Unit], p: int, n: int) -> list[tuple[int, int]]:
    """A unit with the neighbours that it needs in order to be understood."""
    unit, following = units[p, n], units.get((p, n + 1))
    if following and (unit.is_question or (unit.words < 8 and len(unit.lines) == 1)):
        return [key for key in ((p, n), (p, n + 1), (p, n + 2)) if key in units][
            : 2 + unit.is_question
        ]
    before = [(p, n - 1)] if _REFERS_BACK.match(unit.text) and (p, n - 1) in units else []
    after = [(p, n + 1)] if following and _REFERS_BACK.match(following.text) else []
    return [*before, (p, n), *after]


def _narrow(unit: Unit, relevance: Relevance) -> Unit:
    """Of a long table, keep the header and the rows that were asked about."""

    def narrowed(table: str) -> str:
        header, *rows = table.split("\n")
        scores = [relevance.wording(row) for row in rows]
        if len(rows) <= _SMALL_TABLE_ROWS or not max(scores):
            return table
        best = 0.8 * max(scores)
        return "\n".join([header, *(r for r, s in zip(rows, scores, strict=True) if s >= best)])

    return Unit(tuple((k, narrowed(text) if k == "table" else text) for k, text in unit.lines))
