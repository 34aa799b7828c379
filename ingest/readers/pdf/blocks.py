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
from caselore.ingest.readers.pdf.tables import in_cells, table_end, table_rows

_ITEM = re.compile(rf"(?:{MARKER.pattern}) ")
_BULLET = re.compile(r"^[•◦▪■●○‣·*–-] ")
_MAX_HEADING = 120
_SHORT_LINE = 30


def to_blocks(pages: list[list[Span]]) -> list[Block]:
    sizes = Counter[float]()
    for span in (span for spans in pages for span in spans):
        sizes[span.size] += len(span.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    larger = sorted((size for size in sizes if size > 1.12 * body_size), reverse=True)
    if sum(s.mono for spans in pages for s in spans) > 0.7 * sum(map(len, pages)):  # typewritten
        pages = [[replace(span, mono=False) for span in spans] for spans in pages]
    joiner = LineJoiner(span.text for spans in pages for span in spans)
    blocks: list[Block] = []
    for number, spans in enumerate(pages, 1):
        for is_table, lines in _groups(list(in_cells(reading_order(spans)))):
            links = tuple(link for line in lines for span in line for link in span.links)
            if is_table:
                blocks.append(table_block(table_rows(lines, joiner), links=links, page=number))
                continue
            block = replace(_prose(lines, joiner, larger, body_size), page=number, links=links)
            if blocks and blocks[-1].page != number:
                ending, rest = joiner.across_pages(blocks[-1].text, block.text)
                blocks[-1], block = replace(blocks[-1], text=ending), replace(block, text=rest)
            blocks.append(block)
    return list(join_lists(blocks))


def _prose(lines: list[Line], joiner: LineJoiner, larger: list[float], body_size: float) -> Block:
    written, first = [" ".join(span.text for span in line) for line in lines], lines[0][0]
    if all(span.mono for line in lines for span in line):
        return Block("code", "\n".join(written))
    text = joiner.join(written)
    if len(text) <= _MAX_HEADING and len(lines) <= 3 and re.search(r"[^\W\d]{2}", text):
        if first.size in larger and not text.endswith("."):
            return Block("heading", text, level=min(larger.index(first.size) + 1, 5))
        is_bold = all(span.bold for line in lines for span in line) and first.size >= body_size
        if (
            is_bold
            and len(lines) == 1
            and (len(lines[0]) == 1 or first.text[0].isdigit())
            and not text.endswith((".", ":", ","))
        ):
            return Block("heading", text, level=min(len(larger) + 1, 6))
    if _ITEM.match(text):
        return Block("list", _BULLET.sub("- ", text))
    is_stacked = all(len(line) < _SHORT_LINE and not line[0].islower() for line in written)
    if is_stacked and not any(line.endswith("-") for line in written):  # an address, or bare items
        return Block("paragraph", "\n".join(written))
    return Block("paragraph", text)


def _groups(lines: list[Line]) -> Iterator[tuple[bool, list[Line]]]:
    """Part a page's lines into tables and paragraphs."""
    gaps = [b[0].top - a[0].bottom for a, b in pairwise(lines) if b[0].top > a[0].top]
    usual_gap = median_low(gaps) if gaps else 0
    start = 0
    while start < len(lines):
        end = table_end(lines, start)
        is_table = end > start
        if not is_table:
            end = start + 1
            while (
                end < len(lines)
                and _runs_on(lines[end - 1], lines[end], usual_gap)
                and table_end(lines, end) == end
            ):
                end += 1
        yield is_table, lines[start:end]
        start = end


def _runs_on(above: Line, line: Line, usual_gap: float) -> bool:
    before, span = above[-1], line[0]
    if before.mono or span.mono:
        return before.mono == span.mono and 0 <= span.top - before.top < 2 * span.size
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
