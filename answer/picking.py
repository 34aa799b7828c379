"""Narrowing passages to the sentences and table rows that answer a question."""

import re
from collections.abc import Sequence
from dataclasses import replace

from caselore.answer.relevance import Relevance
from caselore.answer.sections import SHORT_PASSAGE_WORDS, Quotation
from caselore.answer.units import Unit
from caselore.core.records import Hit
from caselore.core.text import first_words, last_heading
from caselore.retrieval.rerank import text_scores

_Place = tuple[int, int]  # of a passage, and of a unit in it

_REFERS_BACK = re.compile(r"(?i)(?:it|its|this|that|these|those|they|then|however|otherwise|so)\b")
_ANSWER_WORDS = 80
_UNITS_SCORED = 24
_SUBJECT_WORDS = 20
_PER_LOGIT = 0.1  # brings a reranker's scores to the scale of relevance
_UNIT_MARGIN = 0.45
_SMALL_TABLE_ROWS = 6


def best_units(
    passages: Sequence[Quotation], relevance: Relevance, reranker: str | None
) -> list[Quotation]:
    units = {
        (p, n): _narrow(unit, relevance)
        for p, passage in enumerate(passages)
        for n, unit in enumerate(passage.units)
        if not _only_names(unit, passage.match.hit)
    } or {(0, 0): passages[0].units[0]}
    scores = _scores(units, passages, relevance, reranker)
    chosen: dict[_Place, Unit] = {}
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
    return _in_reading_order([replace(passages[p], units=found) for p, found in grouped.items()])


def _in_reading_order(best_first: list[Quotation]) -> list[Quotation]:
    """The best document still leads."""
    documents = [quotation.match.hit.doc_id for quotation in best_first]
    return sorted(best_first, key=lambda q: (documents.index(q.match.hit.doc_id), q.match.row))


def narrowed(passage: Quotation, relevance: Relevance) -> Quotation:
    return replace(passage, units=tuple(_narrow(unit, relevance) for unit in passage.units))


def _only_names(unit: Unit, hit: Hit) -> bool:
    """A title or a list of related articles matches a question well, and answers nothing."""
    names = {hit.title, *(link.text for link in hit.links)}
    return all(text.removeprefix("- ") in names for _, text in unit.lines)


def _scores(
    units: dict[_Place, Unit],
    passages: Sequence[Quotation],
    relevance: Relevance,
    reranker: str | None,
) -> dict[_Place, float]:
    """An encoder finds sentences that resemble a question; a reranker, those that answer it."""
    likely = sorted(units, key=lambda key: -relevance.wording(units[key].text) + 0.1 * key[0])
    texts = {
        key: first_words(units[key].text, SHORT_PASSAGE_WORDS) for key in likely[:_UNITS_SCORED]
    }
    if reranker:
        headed = [f"{_subject(passages[p].match.hit)}\n{text}" for (p, _), text in texts.items()]
        found = [_PER_LOGIT * logit for logit in text_scores(relevance.query, headed, reranker)]
    else:
        found = relevance.of_texts(list(texts.values()))
    return {key: score - 0.05 * key[0] for key, score in zip(texts, found, strict=True)}


def _subject(hit: Hit) -> str:
    return first_words(f"{hit.title} {last_heading(hit.section)}", _SUBJECT_WORDS)


def _in_context(units: dict[_Place, Unit], p: int, n: int) -> list[_Place]:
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

    def asked_rows(table: str) -> str:
        header, *rows = table.split("\n")
        scores = [relevance.wording(row) for row in rows]
        if len(rows) <= _SMALL_TABLE_ROWS or not max(scores):
            return table
        best = 0.8 * max(scores)
        return "\n".join([header, *(r for r, s in zip(rows, scores, strict=True) if s >= best)])

    return Unit(tuple((k, asked_rows(text) if k == "table" else text) for k, text in unit.lines))
