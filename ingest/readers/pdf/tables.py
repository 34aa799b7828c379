"""Tables, told from the way that spans line up."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from caselore.ingest.readers.pdf.columns import Line, gap_between
from caselore.ingest.readers.pdf.hyphens import LineJoiner
from caselore.ingest.readers.pdf.spans import Span

_NEIGHBOURS = 3


def in_cells(lines: list[Line]) -> Iterator[Line]:
    """Join the spans that only a stretched space parts, so that each one left is a cell."""
    for position, line in enumerate(lines):
        nearby = lines[max(0, position - _NEIGHBOURS) : position + _NEIGHBOURS + 1]
        edges = [span.left for other in nearby if other is not line for span in other[1:]]
        cells = line[:1]
        for span in line[1:]:
            last = cells[-1]
            is_aligned = any(abs(span.left - edge) < 0.5 for edge in edges)
            is_apart = is_aligned or span.left - last.right > 1.1 * last.size
            if is_apart and not (last.mono and span.mono):
                cells.append(span)
            else:
                text, links = f"{last.text} {span.text}", last.links + span.links
                cells[-1] = replace(last, text=text, right=span.right, links=links)
        yield cells


def table_end(lines: list[Line], start: int) -> int:
    """Where the table that starts at a line ends; `start` if none starts there."""
    if len(lines[start]) < 2:
        return start
    end, rows = start + 1, 1
    while end < len(lines) and -1 < (gap := gap_between(lines[end - 1], lines[end])) < 2.5:
        if len(lines[end]) > 1:
            rows += 1
        elif gap > 0.5 or not _continues_a_cell(lines[end][0], lines[start]):
            break
        end += 1
    return end if rows > 1 else start


def table_rows(lines: list[Line], joiner: LineJoiner) -> list[list[str]]:
    """Put each span under its column, and each wrapped line in the row that it belongs to."""
    columns = max(lines, key=len)
    gaps = [gap_between(*pair) for pair in pairwise(lines)]
    rows: list[list[list[str]]] = []
    for gap, line in zip([1.0, *gaps], lines, strict=True):
        places = [max(range(len(columns)), key=lambda i: _overlap(s, columns[i])) for s in line]
        runs_on = line[0].text[0].islower()
        if len(line) < len(columns):
            is_wrapped = runs_on or (places[0] > 0 and len(line) == 1)
        else:  # every cell wraps, which shows only where rows have space between them
            is_wrapped = runs_on and gap < max(gaps) - 0.25
        if not (rows and gap < 0.5 and is_wrapped):
            rows.append([[] for _ in columns])
        for place, span in zip(places, line, strict=True):
            rows[-1][place].append(span.text)
    return [[joiner.join(cell) for cell in row] for row in rows]


def _continues_a_cell(span: Span, header: Line) -> bool:
    within_one_column = sum(_overlap(span, cell) > 0 for cell in header) <= 1
    return within_one_column and (span.left >= header[0].right or span.text[0].islower())


def _overlap(one: Span, other: Span) -> float:
    return min(one.right, other.right) - max(one.left, other.left)
