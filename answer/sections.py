"""Widening a passage to the whole of its section or procedure."""

import re
from dataclasses import dataclass, replace

from caselore.answer.units import Unit, units_of
from caselore.core.text import last_heading
from caselore.retrieval.knowledge import Knowledge
from caselore.retrieval.search import Match

_CAUSE = re.compile(r"(?i)\b(?:cause|why)\b")
_DIAGNOSIS = re.compile(r"(?i)\b(?:cause|why|symptom|problem|issue|overview)s?\b")
_FIX = re.compile(r"(?i)\b(?:fix|solution|resolution|resolving|workaround|what to do)\b")
_CONDITION = re.compile(
    r"(?i)\b(?:only available|available only|you (?:must|need to|have to) be)\b"
    r"|^(?:note: )?only (?:\S+ ){1,6}(?:can|may)\b"
    r"|\b(?:requires?|needs?) (?:\S+ ){1,3}(?:plan|role|permission)s?\b"
)
_REMEDY_WORDS = 500
SHORT_PASSAGE_WORDS = 60


@dataclass(frozen=True)
class Quotation:
    match: Match
    units: tuple[Unit, ...]

    @property
    def words(self) -> int:
        return sum(unit.words for unit in self.units)

    @property
    def is_procedure(self) -> bool:
        return any(unit.steps > 1 for unit in self.units)


def whole_section(knowledge: Knowledge, passage: Quotation) -> list[Quotation]:
    """All of a short section; of a long one, its procedure or its opening."""
    section = _section_of(knowledge, passage)
    if sum(part.words for part in section) <= _REMEDY_WORDS:
        return section
    start = next((n for n, unit in enumerate(passage.units) if unit.steps > 1), None)
    units = passage.units if start is None else passage.units[max(0, start - 1) : start + 2]
    return with_all_steps(knowledge, replace(passage, units=units))


def fix_after(knowledge: Knowledge, lead: Match) -> Quotation | None:
    """A symptom or its cause matches the question best, but the rep needs what comes next."""
    snapshot = knowledge.snapshot
    if lead.hit.section and not _DIAGNOSIS.search(last_heading(lead.hit.section)):
        return None
    for row in range(
        lead.row + 1, min(lead.row + 4, snapshot.rows_of(snapshot.owners[lead.row]).stop)
    ):
        if _FIX.search(last_heading(knowledge.hit(row).section)):
            return _passage_at(knowledge, row, lead.hit.score)
    return None


def with_its_parts(knowledge: Knowledge, passage: Quotation) -> list[Quotation]:
    """A section that only introduces a task, and the subsections that carry it out; or nothing."""
    snapshot, lead = knowledge.snapshot, passage.match
    parts = [passage]
    for row in range(lead.row + 1, snapshot.rows_of(snapshot.owners[lead.row]).stop):
        part = _passage_at(knowledge, row, lead.hit.score)
        if not part.match.hit.section.startswith(f"{lead.hit.section} > "):
            break
        parts.append(part)
        if sum(part.words for part in parts) > _REMEDY_WORDS:
            return []
    return parts if any(part.is_procedure for part in parts) else []


def opening_of(knowledge: Knowledge, lead: Match) -> Quotation:
    snapshot = knowledge.snapshot
    return _passage_at(knowledge, snapshot.rows_of(snapshot.owners[lead.row]).start, lead.hit.score)


def with_its_cause(knowledge: Knowledge, remedy: list[Quotation]) -> list[Quotation]:
    """Open with the short section that explains the fault, if one comes just before the steps."""
    first, snapshot = remedy[0].match, knowledge.snapshot
    if first.row - 1 in snapshot.rows_of(snapshot.owners[first.row]):
        before = _passage_at(knowledge, first.row - 1, first.hit.score)
        is_short = before.words <= SHORT_PASSAGE_WORDS
        if is_short and _CAUSE.search(last_heading(before.match.hit.section)):
            return [before, *remedy]
    return remedy


def with_its_condition(knowledge: Knowledge, answer: list[Quotation]) -> list[Quotation]:
    """Steps mislead someone who may not take them, and an article says who may at its top."""
    first = answer[0]
    if not any(q.is_procedure and q.match.hit.doc_id == first.match.hit.doc_id for q in answer):
        return answer
    opening = opening_of(knowledge, first.match)
    stated = [unit for unit in opening.units if not unit.steps and _CONDITION.search(unit.text)]
    if not stated or any(stated[0] in quotation.units for quotation in answer):
        return answer
    if first.match.row != opening.match.row:
        return [replace(opening, units=(stated[0],)), *answer]
    place = opening.units.index(stated[0])
    before = [unit for unit in first.units if unit in opening.units[:place]]
    return [replace(first, units=(*before, stated[0], *first.units[len(before) :])), *answer[1:]]


def with_all_steps(knowledge: Knowledge, quotation: Quotation) -> list[Quotation]:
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
