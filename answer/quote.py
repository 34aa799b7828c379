"""The quoted answer: the sentences, or the whole procedure, that answer the question."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from caselore.answer.relevance import Relevance
from caselore.answer.units import Unit, units_of
from caselore.core.documents import Block
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.pasted import question_in
from caselore.retrieval.search import Match

_ASKS_FOR_STEPS = re.compile(
    r"(?i)\bhow (?:do|does|can|could|to|should|would)\b|\b(?:steps?|way to|where (?:do|can))\b"
    r"|\bwhat (?:do|should|can) \w+ do\b|\b(?:fail|error|broke|stuck|forgot)\w*|\bcannot\b|n['’]t\b"
)
_ASKS_FOR_A_FACT = re.compile(
    r"(?i)\W*(?:what|which|when|who|why|is|are|does|do|did|will|how (?:much|many|long|often|far))\b"
)
_REFERS_BACK = re.compile(r"(?i)(?:it|its|this|that|these|those|they|then|however|otherwise|so)\b")
_CAUSE = re.compile(r"(?i)\b(?:cause|why)\b")

_TICKET_WORDS = 30  # a longer question describes a problem, and gets its whole remedy
_REMEDY_WORDS = 250
_ANSWER_WORDS = 80
_SHORT_PASSAGE_WORDS = 60
_PASSAGES_QUOTED = 3
_UNITS_EMBEDDED = 24
_PASSAGE_MARGIN = 0.12
_PROCEDURE_MARGIN = 0.15
_UNIT_MARGIN = 0.3
_SMALL_TABLE_ROWS = 6


@dataclass(frozen=True)
class Quotation:
    match: Match
    units: tuple[Unit, ...]


def quote(knowledge: Knowledge, relevance: Relevance, matches: Sequence[Match]) -> list[Quotation]:
    """What to say, in order, from matches that are best first."""
    lead, question = matches[0], relevance.query.text
    if lead.hit.kind == "memory":
        return [Quotation(lead, tuple(units_of([Block("paragraph", lead.hit.text)])))]
    if lead.hit.ticket and lead.hit.ticket.resolution:
        resolution = question_in(lead.hit.ticket.resolution)  # without greeting and signature
        blocks = [Block("paragraph", part) for part in resolution.split("\n\n")]
        return [Quotation(lead, tuple(units_of(blocks)))]
    articles = [match for match in matches if not match.hit.ticket and match.hit.kind != "memory"]
    passages = [Quotation(m, tuple(units_of(knowledge.snapshot.blocks(m.row)))) for m in articles]
    scores = [relevance.of_passage(match.row, match.hit) for match in articles]
    wants_steps = bool(_ASKS_FOR_STEPS.search(question)) or not _ASKS_FOR_A_FACT.match(question)
    if wants_steps and (procedure := _procedure_among(passages, scores)):
        return _with_its_cause(knowledge, _whole_section(knowledge, procedure), relevance)
    if len(question.split()) > _TICKET_WORDS:
        return _whole_section(knowledge, passages[0])
    close = [p for p, s in zip(passages, scores, strict=True) if s >= scores[0] - _PASSAGE_MARGIN]
    chosen = _best_units(close[:_PASSAGES_QUOTED], relevance)
    return [part for quotation in chosen for part in _with_all_steps(knowledge, quotation)]


def _procedure_among(passages: Sequence[Quotation], scores: Sequence[float]) -> Quotation | None:
    """The best passage with steps, unless a passage without any is clearly better."""
    lead = passages[0].match.hit
    for passage, score in list(zip(passages, scores, strict=True))[: _PASSAGES_QUOTED * 2]:
        margin = _PROCEDURE_MARGIN * (2 if passage.match.hit.doc_id == lead.doc_id else 1)
        is_candidate = passage.match.hit.doc_id == lead.doc_id or bool(passage.match.hit.section)
        if is_candidate and score >= scores[0] - margin and any(u.steps > 1 for u in passage.units):
            return passage
    return None


def _whole_section(knowledge: Knowledge, passage: Quotation) -> list[Quotation]:
    """All of a short section; of a long one, its procedure or its opening."""
    section = _section_of(knowledge, passage)
    if sum(unit.words for part in section for unit in part.units) <= _REMEDY_WORDS * 2:
        return section
    start = next((n for n, unit in enumerate(passage.units) if unit.steps > 1), None)
    units = passage.units if start is None else passage.units[max(0, start - 1) : start + 2]
    return _with_all_steps(knowledge, replace(passage, units=units))


def _section_of(knowledge: Knowledge, passage: Quotation, reach: int = 8) -> list[Quotation]:
    """The passage with its neighbours under the same heading."""
    snapshot, row = knowledge.snapshot, passage.match.row
    document, found = snapshot.rows_of(snapshot.owners[row]), {row: passage}
    for direction in (-1, 1):
        for other in range(row + direction, row + direction * reach, direction):
            if other not in document or knowledge.hit(other).section != passage.match.hit.section:
                break
            found[other] = _passage_at(knowledge, other, passage.match.hit.score)
    return [found[number] for number in sorted(found)]


def _passage_at(knowledge: Knowledge, row: int, score: float) -> Quotation:
    units = units_of(knowledge.snapshot.blocks(row))
    return Quotation(Match(knowledge.hit(row, score), row), tuple(units))


def _with_all_steps(knowledge: Knowledge, quotation: Quotation) -> list[Quotation]:
    """Add the rest of a procedure that was too long for one chunk."""
    if not any(unit.steps for unit in quotation.units):
        return [quotation]
    runs: list[list[tuple[Quotation, Unit]]] = []
    for part in _section_of(knowledge, _passage_at(knowledge, quotation.match.row, 0)):
        for unit in (unit for unit in part.units if unit.steps):
            carries_on = runs and runs[-1][-1][0] is not part and unit.first_step > 1
            runs += [] if carries_on else [[]]
            runs[-1].append((part, unit))
    parts = {quotation.match.row: quotation}
    for run in (run for run in runs if any(unit in quotation.units for _, unit in run)):
        for part, unit in run:
            parts.setdefault(part.match.row, replace(part, units=(unit,)))
    return [parts[row] for row in sorted(parts)]


def _with_its_cause(
    knowledge: Knowledge, remedy: list[Quotation], relevance: Relevance
) -> list[Quotation]:
    """Open with the short section that explains the fault, if one comes just before the steps."""
    first, snapshot = remedy[0].match, knowledge.snapshot
    if first.row - 1 in snapshot.rows_of(snapshot.owners[first.row]):
        before = _passage_at(knowledge, first.row - 1, first.hit.score)
        is_short = sum(unit.words for unit in before.units) <= _SHORT_PASSAGE_WORDS
        if is_short and _CAUSE.search(before.match.hit.section.rpartition(" > ")[2]):
            return [before, *remedy]
    return remedy


def _best_units(passages: Sequence[Quotation], relevance: Relevance) -> list[Quotation]:
    lead = passages[0]
    if sum(unit.words for unit in lead.units) <= _SHORT_PASSAGE_WORDS:
        return [replace(lead, units=tuple(_narrow(unit, relevance) for unit in lead.units))]
    units = {
        (p, n): _narrow(unit, relevance)
        for p, passage in enumerate(passages)
        for n, unit in enumerate(passage.units)
        if not (passage.match.hit.title and unit.text == passage.match.hit.title)
    } or {(0, 0): lead.units[0]}
    likely = sorted(units, key=lambda key: -relevance.wording(units[key].text) + 0.1 * key[0])
    likely = likely[:_UNITS_EMBEDDED]
    texts = [" ".join(units[key].text.split()[:_SHORT_PASSAGE_WORDS]) for key in likely]
    scores = {k: s - 0.05 * k[0] for k, s in zip(likely, relevance.of_texts(texts), strict=True)}
    chosen: dict[tuple[int, int], Unit] = {}
    for p, n in sorted(scores, key=lambda key: -scores[key]):
        enough = sum(unit.words for unit in chosen.values()) >= _ANSWER_WORDS
        if enough or scores[p, n] < max(scores.values()) - _UNIT_MARGIN:
            break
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
