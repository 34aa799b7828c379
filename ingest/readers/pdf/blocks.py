"""Lines in reading order, joined into headings, paragraphs, lists and tables."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median_low

from caselore.core.documents import Block
from caselore.ingest.readers.layout import join_lists, table_block
from caselore.ingest.readers.pdf.columns import Line, reading_order
from caselore.ingest.readers.pdf.hyphens import LineJoiner
from caselore.ingest.readers.pdf.spans import MARKER, Span

_ITEM = re.compile(rf"(?:{MARKER.pattern}) ")
_BULLET = re.compile(r"^[•◦▪■●○‣·*–-] ")
_MAX_HEADING = 120


def to_blocks(pages: list[list[Span]]) -> list[Block]:
    sizes = Counter[float]()
    for span in (span for spans in pages for span in spans):
        sizes[span.size] += len(span.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    larger = sorted((size for size in sizes if size > 1.12 * body_size), reverse=True)
    joiner = LineJoiner(span.text for spans in pages for span in spans)
    blocks: list[Block] = []
    for number, spans in enumerate(pages, 1):
        for is_table, lines in _groups(reading_order(spans)):
            links = tuple(link for line in lines for span in line for link in span.links)
            if is_table:
                blocks.append(table_block(_cells(lines, joiner), links=links, page=number))
                continue
            block = replace(_prose(lines, joiner, larger, body_size), page=number, links=links)
            if blocks and blocks[-1].page != number:
                ending, rest = joiner.across_pages(blocks[-1].text, block.text)
                blocks[-1], block = replace(blocks[-1], text=ending), replace(block, text=rest)
            blocks.append(block)
    return list(join_lists(blocks))


def _prose(lines: list[Line], joiner: LineJoiner, larger: list[float], body_size: float) -> Block:
    text = joiner.join(" ".join(span.text for span in line) for line in lines)
    first = lines[0][0]
    if len(text) <= _MAX_HEADING and len(lines) <= 3 and re.search(r"[^\W\d]{2}", text):
        if first.size in larger and not text.endswith("."):
            return Block("heading", text, level=min(larger.index(first.size) + 1, 5))
        is_bold = all(span.bold for line in lines for span in line) and first.size >= body_size
        if (
            is_bold
            and len(lines) == 1
            and not _has_cells(lines[0])
            and not text.endswith((".", ":", ","))
        ):
            return Block("heading", text, level=min(len(larger) + 1, 6))
    if _ITEM.match(text):
        return Block("list", _BULLET.sub("- ", text))
    return Block("paragraph", text)


def _groups(lines: list[Line]) -> Iterator[tuple[bool, list[Line]]]:
    """Part a page's lines into tables and paragraphs."""
    gaps = [b[0].top - a[0].bottom for a, b in pairwise(lines) if b[0].top > a[0].top]
    usual_gap = median_low(gaps) if gaps else 0
    start = 0
    while start < len(lines):
        end = _table_end(lines, start)
        is_table = end > start
        if not is_table:
            end = start + 1
            while (
                end < len(lines)
                and _runs_on(lines[end - 1], lines[end], usual_gap)
                and _table_end(lines, end) == end
            ):
                end += 1
        yield is_table, lines[start:end]
        start = end


def _runs_on(above: Line, line: Line, usual_gap: float) -> bool:
    before, span = above[-1], line[0]
    is_unfinished = not before.text.endswith((".", ":", "!", "?")) and span.text[0].islower()
    if _ITEM.match(span.text) or abs(span.size - before.size) > 0.1 * span.size + 0.5:
        return False
    if span.top < before.top:  # the top of the next column
        return is_unfinished
    gap = span.top - before.bottom
    if is_unfinished:
        return gap < 1.6 * span.size
    is_indented = span.left > above[0].left + 0.8 * span.size and before.text.endswith(".")
    ended_early = before.right - above[0].left < 0.6 * (line[-1].right - span.left)
    if span.bold != before.bold or (is_indented and not _ITEM.match(above[0].text)) or ended_early:
        return False
    return gap < min(max(usual_gap, 0.1 * span.size) + 0.3 * span.size, 1.1 * span.size)


def _has_cells(line: Line) -> bool:
    return any(b.left - a.right > 1.1 * a.size for a, b in pairwise(line))


def _table_end(lines: list[Line], start: int) -> int:
    """Where the table that starts at a line ends; `start` if none starts there."""
    if not _has_cells(lines[start]):
        return start
    end, rows = start + 1, 1
    while end < len(lines):
        above, line = lines[end - 1], lines[end]
        gap = line[0].top - above[0].bottom
        if not -line[0].size < gap < 2.5 * line[0].size:
            break
        if _has_cells(line):
            rows += 1
        elif gap > 0.5 * line[0].size or not _continues_a_cell(line[0], lines[start]):
            break
        end += 1
    return end if rows > 1 else start


def _continues_a_cell(span: Span, header: Line) -> bool:
    within_one_column = sum(_overlap(span, cell) > 0 for cell in header) <= 1
    return within_one_column and (span.left >= header[0].right or span.text[0].islower())


def _overlap(one: Span, other: Span) -> float:
    return min(one.right, other.right) - max(one.left, other.left)


def _cells(lines: list[Line], joiner: LineJoiner) -> list[list[str]]:
    """Put each span under its column, and each wrapped line in the row that it belongs to."""
    columns = max(lines, key=len)
    rows: list[list[list[str]]] = []
    for above, line in zip([lines[0], *lines], lines, strict=False):
        places = [max(range(len(columns)), key=lambda i: _overlap(s, columns[i])) for s in line]
        is_close = line[0].top - above[0].bottom < 0.5 * line[0].size
        is_wrapped = len(line) < len(columns) and (
            line[0].text[0].islower() or (places[0] > 0 and len(line) == 1)
        )
        if not (rows and is_close and is_wrapped):
            rows.append([[] for _ in columns])
        for place, span in zip(places, line, strict=True):
            rows[-1][place].append(span.text)
    return [[joiner.join(cell) for cell in row] for row in rows]
