"""The text form of lists and tables, shared by every format that has them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from caselore.core.documents import Block
from caselore.core.records import Link

_ROMAN = (
    (1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"),
    (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"),
)  # fmt: skip


def ordinal(number: int, style: str = "1") -> str:
    """Write a step's number in one of HTML's list styles: 1, a, A, i or I."""
    if style not in ("a", "A", "i", "I") or not 0 < number < 4000:
        return str(number)
    written = ""
    if style in "aA":
        written = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    else:
        for value, letters in _ROMAN:
            times, number = divmod(number, value)
            written += letters * times
    return written.upper() if style.isupper() else written


def links_of(blocks: Iterable[Block]) -> tuple[Link, ...]:
    return tuple(link for block in blocks for link in block.links)


def join_lists(blocks: Iterable[Block]) -> Iterator[Block]:
    """Make one list of items that follow each other on a page."""
    for (kind, _), run in groupby(blocks, key=lambda block: (block.kind, block.page)):
        items = list(run)
        if kind == "list":
            text = "\n".join(item.text for item in items)
            yield replace(items[0], text=text, links=links_of(items))
        else:
            yield from items


def table_block(
    rows: Iterable[Sequence[str]], *, links: Iterable[Link] = (), page: int | None = None
) -> Block:
    """A table without its empty rows and columns. Its first row is taken as the header."""
    cells = [[" ".join(cell.split()).replace(" | ", " ¦ ") for cell in row] for row in rows]
    used = sorted({i for row in cells for i, cell in enumerate(row) if cell})
    lines = (" | ".join(row[i] for i in used if i < len(row)).rstrip() for row in cells if any(row))
    return Block("table", "\n".join(lines), page=page, links=tuple(links))
