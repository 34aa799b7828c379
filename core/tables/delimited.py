"""CSV and its relatives: any separator, and a stray quote costs one row at most."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from caselore.core.decoding import clean_text, without_code_fence
from caselore.core.tables.sheet import Row, Sheet

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_FORCED_TEXT = re.compile(r'="(.*)"')  # how exports keep Excel from dropping leading zeros
_SAMPLE_ROWS = 200
_MAX_CELL = 2**31 - 1


def read_delimited(text: str, *, tabs_first: bool = False) -> Sheet:
    csv.field_size_limit(_MAX_CELL)
    text = without_code_fence(text).replace("\x00", "")
    named = _SEPARATOR_LINE.match(text)
    lines = re.findall(r"[^\n]*\n|[^\n]+", text[named.end() if named else 0 :])
    separators = named[1] if named else "\t,;|" if tabs_first else ",;\t|"
    shapes = {separator: _shape(lines, separator) for separator in separators}
    separator = max(shapes, key=lambda candidate: shapes[candidate][0])
    width = shapes[separator][1]
    if width == 1:  # the commas in a single column belong to its text
        separator = "\x1f"
    rows, flaws = [], []
    for number, cells in enumerate(_records(lines, separator, width), 1):
        if cells is None:
            flaws.append(
                f"Row {number} has a quote that is never closed. "
                "Close it or, if the file was cut short, export it again."
            )
        elif any(values := tuple(map(_value, cells))):
            rows.append(Row(number, values))
    if _is_cut_short(rows, width) and not text.endswith("\n") and not flaws:
        flaws.append(f"Row {rows.pop().number} is cut short. Export the file again.")
    return Sheet(rows=rows, is_delimited=True, flaws=flaws)


def _value(cell: str) -> str:
    cell = clean_text(cell).strip()
    return forced[1] if (forced := _FORCED_TEXT.fullmatch(cell)) else cell


def _is_cut_short(rows: list[Row], width: int) -> bool:
    return (
        len(rows) > 2
        and 1 < len(rows[-1].cells) < width
        and all(len(row.cells) == width for row in rows[-20:-1])
    )


def _parse(
    lines: list[str], start: int, separator: str, *, strict: bool = False
) -> Iterator[tuple[list[str], int]]:
    """Yield each record from a line onwards, with the position of the line after it."""
    rest = (lines[i] for i in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((cells, start + reader.line_num) for cells in reader)


def _shape(lines: list[str], separator: str) -> tuple[float, int]:
    """How well a separator explains the file, and the number of columns that it gives."""
    records = [cells for cells, _ in islice(_parse(lines, 0, separator), _SAMPLE_ROWS) if cells]
    widths = Counter(len(cells) for cells in records if len(cells) > 1)
    is_a_list = len(records) > 2 and len(records[0]) == len(records[-1]) == 1
    if not widths or (is_a_list and widths.total() < len(records) / 3):
        return 0, 1
    width = max(widths, key=lambda count: (widths[count], count))
    return widths[width] / len(records) + min(width, 20) / 100, width


def _records(lines: list[str], separator: str, width: int) -> Iterator[list[str] | None]:
    """Yield each record's cells, or None for one that cannot be made out."""
    position = 0
    while position < len(lines):
        try:
            for cells, position in _parse(lines, position, separator, strict=True):  # noqa: B007, B020
                yield cells
        except csv.Error:
            recovered, position = _recover(lines, position, separator, width)
            yield recovered


def _recover(
    lines: list[str], start: int, separator: str, width: int
) -> tuple[list[str] | None, int]:
    """Read a record with a misplaced quote, without letting it swallow the rows after it."""
    cells, end = next(_parse(lines, start, separator))
    unquoted = lines[start].rstrip("\n").split(separator)
    widths = ((i, len(next(_parse([lines[i]], 0, separator))[0])) for i in range(start + 1, end))
    next_row = next((i for i, found in widths if found == width), None)
    is_closed = "".join(lines[start:end]).count('"') % 2 == 0
    is_whole_line = is_closed or lines[start].endswith("\n")
    if len(unquoted) == width and start + 1 in (end, next_row) and is_whole_line:
        return [re.sub(r'^\s*"([^"]*)"\s*$', r"\1", cell) for cell in unquoted], start + 1
    if next_row is None and len(cells) == width and (is_closed or end < len(lines)):
        return cells, end
    return None, next_row or end
