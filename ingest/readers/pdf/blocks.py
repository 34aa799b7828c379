"""Lines in reading order, joined into headings, paragraphs, lists and tables."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from statistics import median_low

from caselore.core.documents import Block
from caselore.ingest.readers.layout import join_lists, table_block
from caselore.ingest.readers.pdf.layout import Line, gap_between, reading_order
from caselore.ingest.readers.pdf.spans import MARKER, Span

_BROKEN = re.compile(r"(?<![^\s(“\"])(\S{0,200}?)([^\W\d_]{1,40})[-‐]$")
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_UNSPACED = re.compile("[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
# Words that English joins with a hyphen far more often than it splits after them.
_KEEP_AFTER = re.compile(r"\w|self|non|well|third|two|three|half|built|wi|high|cross|long")
_KEEP_BEFORE = re.compile("based|free|only|specific|related|factor|party|up|in|term")


class LineJoiner:
    """Takes the rest of the document as its dictionary."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._words: set[str] = set()
        is_continued = False
        for line in lines:
            words = _WORD.findall(line.lower())
            ends_broken = line.endswith(("-", "‐"))
            self._words.update(words[1 if is_continued else 0 : -1 if ends_broken else None])
            is_continued = ends_broken

    def join(self, lines: Iterable[str]) -> str:
        pieces: list[str] = []
        for line in lines:
            if pieces:
                pieces[-1] = self._ending(pieces[-1], line)
            pieces.append(line)
        return "".join(pieces)

    def across_pages(self, before: str, after: str) -> tuple[str, str]:
        """Move the end of a word that a page break split back to its start."""
        if not (_BROKEN.search(before[-240:]) and after[:1].islower()):
            return before, after
        word, _, rest = after.partition(" ")
        return self.join([before, word]), rest

    def _ending(self, line: str, following: str) -> str:
        """A line with what must stand between it and the next."""
        if _UNSPACED.match(line[-1:]) and _UNSPACED.match(following):
            return line
        if not re.search(r"\S[-‐]$", line[-2:]) or re.match(r"(?:and|or|und|oder) ", following):
            return line + " "
        broken, word = _BROKEN.search(line[-240:]), _WORD.match(following)
        if not (broken and word) or re.search(r"[/\d]|--", broken[1]):
            return line  # a code or an address
        head, tail = broken[2].lower(), word[0].lower()
        if head + tail in self._words:
            return line[:-1]
        is_compound = (
            not following[0].islower()
            or f"{head}-{tail}" in self._words
            or _KEEP_AFTER.fullmatch(head)
            or _KEEP_BEFORE.fullmatch(tail)
            or (min(len(head), len(tail)) > 3 and {head, tail} <= self._words)
        )
        return line if is_compound else line[:-1]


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
