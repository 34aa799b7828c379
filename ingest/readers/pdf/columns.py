"""Reading order: columns of prose are read one after the other, and tables row by row.

A gutter is a vertical line that a run of rows does not cross. It parts columns when there is prose
on both sides; the rows above and below the run, and each side, are then ordered in the same way.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from caselore.ingest.readers.pdf.spans import Span

Line = list[Span]  # the spans at one height, from left to right

_MAX_GUTTERS = 6
_MAX_DEPTH = 12
_PROSE_WIDTH = 8  # in multiples of the font size


def reading_order(spans: Sequence[Span], depth: int = 0) -> list[Line]:
    lines = _lines(spans)
    edges = Counter(round(span.left) for span in spans)
    splits = [
        split
        for edge, count in edges.most_common(_MAX_GUTTERS)
        if count > 1 and depth < _MAX_DEPTH
        for split in _column_runs(lines, edge - 2)
    ]
    if not splits:
        return lines
    start, end, gutter = max(splits, key=lambda split: (split[1] - split[0], -split[2]))
    parts = [_spans(lines[:start])]
    for band in _bands(lines[start:end], gutter):
        parts += _sides(band, gutter)
    parts.append(_spans(lines[end:]))
    return [line for part in parts for line in reading_order(part, depth + 1)]


def _spans(lines: Sequence[Line]) -> list[Span]:
    return [span for line in lines for span in line]


def _sides(lines: Sequence[Line], gutter: float) -> list[list[Span]]:
    spans = _spans(lines)
    return [[s for s in spans if s.right <= gutter], [s for s in spans if s.right > gutter]]


def _lines(spans: Sequence[Span]) -> list[Line]:
    lines: list[Line] = []
    for span in sorted(spans, key=lambda span: span.top + span.bottom):
        first = lines[-1][0] if lines else None
        if first and span.top + span.bottom - first.top - first.bottom < min(
            span.bottom - span.top, first.bottom - first.top
        ):
            lines[-1].append(span)
        else:
            lines.append([span])
    return [sorted(line, key=lambda span: span.left) for line in lines]


def _column_runs(lines: list[Line], gutter: float) -> Iterator[tuple[int, int, float]]:
    def is_crossed(position: int) -> bool:
        return any(span.left < gutter < span.right for span in lines[position])

    for crossed, run in groupby(range(len(lines)), key=is_crossed):
        positions = list(run)
        on_the_right = [i for i in positions if lines[i][-1].right > gutter]
        if crossed or len(on_the_right) < 2:
            continue
        start, end = positions[0], positions[-1] + 1
        if end < len(lines) and end - 1 > on_the_right[-1] and _gap(lines[end - 2], lines[end - 1]):
            end -= 1  # the heading of the full-width text below
        left, right = (_lines(side) for side in _sides(lines[start:end], gutter))
        beside = ([line[-1] for line in left], [line[0] for line in right])
        if all(map(_is_prose, beside)) and not _are_rows(left, right):
            yield start, end, gutter


def _gap(above: Line, below: Line) -> bool:
    return below[0].top - above[0].bottom > 0.6 * (below[0].bottom - below[0].top)


def _is_prose(beside_gutter: list[Span]) -> bool:
    if len(beside_gutter) < 2:
        return False
    return median((s.right - s.left) / max(s.size, 1) for s in beside_gutter) >= _PROSE_WIDTH


def _are_rows(left: list[Line], right: list[Line]) -> bool:
    """In a table of one-line cells, the lines pair up and none runs on from the one above."""
    if len(left) != len(right) or any(
        abs(a[0].top - b[0].top) > 2 for a, b in zip(left, right, strict=True)
    ):
        return False
    starts = [line[-1].text[0] for line in left[1:]]
    ends = [line[-1].text[-1] for line in left]
    return (
        all(char.isupper() or char.isdigit() for char in starts) and ends.count(".") < len(ends) / 2
    )


def _bands(lines: list[Line], gutter: float) -> Iterator[list[Line]]:
    """Cut at each row of a table with wrapped cells: there, paragraphs start side by side."""
    left, right = (
        {round(b[0].top / 3) for a, b in pairwise(_lines(side)) if _gap(a, b)}
        for side in _sides(lines, gutter)
    )
    level = left & right
    start = 0
    if len(level) >= 2 and len(level) >= 0.8 * max(len(left), len(right)):
        for position, line in enumerate(lines):
            if round(line[0].top / 3) in level:
                yield lines[start:position]
                start = position
    yield lines[start:]
