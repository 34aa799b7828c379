"""Spreadsheets and CSV files: each sheet is either an export of tickets or a table to search."""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import pairwise

from caselore.core.decoding import decode_text
from caselore.core.documents import Block, Document
from caselore.core.errors import UnreadableError
from caselore.core.tables import Row, Sheet, column_key, find_header, read_sheets
from caselore.ingest.readers.article import make_article, title_from_name
from caselore.ingest.readers.html.blocks import html_blocks
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.layout import table_block
from caselore.ingest.readers.macros import MACRO_KEYS, are_macros, read_macros
from caselore.ingest.readers.office.converted import as_html
from caselore.ingest.tickets.columns import ALIASES, ColumnMap, known_keys
from caselore.ingest.tickets.export import are_tickets, read_tickets
from caselore.ingest.tickets.fields import Fields
from caselore.ingest.tickets.privacy import explain_privacy, keep_private, sign_of_customers

_SAMPLE_ROWS = 50
_TOTALS = ("total", "totals", "grandtotal", "sum")


def read(job: FileJob, report: Report) -> Iterator[Document]:
    tables, exports, is_private = [], 0, False
    for sheet, here in _visible(_sheets(job, report), report):
        header, body = _at_header(sheet, MACRO_KEYS)
        if are_macros(job, [dict(fields) for fields in _sample(header, body)]):
            named = _named_rows(sheet, header, body, here)
            yield from read_macros(job, here, ((place, dict(fields)) for place, fields in named))
            continue
        header, body = _at_header(sheet, known_keys(job.source.columns))
        columns = ColumnMap.recognise(header, job.source.columns)
        if are_tickets(job, columns, _sample(header, body)):
            exports += 1
            if not body:
                here.fail("The export has a header but no tickets. Export it again.")
            yield from read_tickets(job, here, columns, _named_rows(sheet, header, body, here))
        elif sheet.rows:
            tables.append(sheet)
            rows = _table_rows(sheet)
            if not job.source.kind and (sign := sign_of_customers(rows)):
                is_private = True
                explain_privacy(job, here, sign, rows[0])
            elif not job.source.kind and columns.has_text and "resolution" in columns:
                here.note("Read as a table. If its rows are tickets, ingest it with --kind ticket.")
    if tables and not exports and job.source.kind == "ticket":
        found = ", ".join(filter(None, max(tables[0].rows[:5], key=lambda r: r.filled).cells))
        raise UnreadableError(
            f"No column holds a ticket's subject or problem (found: {found[:200]}). Name them in "
            f"the source's `columns` setting, whose fields are {', '.join(ALIASES)}."
        )
    if tables:
        blocks = (block for sheet in tables for block in _sheet_blocks(sheet))
        for document in make_article(job, blocks, title=title_from_name(job.relative_path)):
            # Sheets beside an export, such as its list of customers, are as private as it is.
            if exports or is_private:
                document = keep_private(document, *map(_table_rows, tables))
            yield document


def _visible(sheets: list[Sheet], report: Report) -> Iterator[tuple[Sheet, Report]]:
    """The sheets to read, each with its own report, which has been told of the sheet's flaws."""
    for sheet in filter(lambda sheet: sheet.rows or sheet.flaws or sheet.doubts, sheets):
        here = report.at(f"sheet {sheet.name!r}") if len(sheets) > 1 else report
        if sheet.hidden:
            here.skip("The sheet is hidden. Unhide it to have it read.")
            continue
        for flaw in sheet.flaws:
            here.fail(flaw)
        for doubt in sheet.doubts:
            here.warn(doubt)
        yield sheet, here


def _sheets(job: FileJob, report: Report) -> list[Sheet]:
    name, start = job.relative_path.lower(), job.data[:2000].lstrip(b"\xef\xbb\xbf \t\r\n")
    if name.endswith(".ods"):
        return list(_html_sheets(as_html(job, report), report))
    if name.endswith(".xls") and start.startswith(b"<"):  # as Jira and many web programs export
        if b"<Workbook" in start:
            raise UnreadableError("The file is in Excel's old XML format. Save it as XLSX.")
        return list(_html_sheets(decode_text(job.data, job.source.encoding), report))
    return read_sheets(job.data, name, encoding=job.source.encoding, limits=job.limits)


def _html_sheets(markup: str, report: Report) -> Iterator[Sheet]:
    """A sheet for each table, named by the heading above it."""
    name = ""
    for block in html_blocks(markup, warn=report.warn):
        if block.kind == "heading":
            name = block.text
            continue
        links = defaultdict(list)
        for link in block.links:
            links[link.text].append(link)
        lines = (tuple(f"{line} ".split(" | ")) for line in block.text.split("\n"))
        rows = (tuple(cell.strip() for cell in cells) for cells in lines)
        numbered = [
            Row(number, cells, tuple(link for cell in cells for link in links.get(cell, ())[:1]))
            for number, cells in enumerate(rows, 1)
            if any(cells)
        ]
        yield Sheet(name=name, rows=numbered)
        name = ""


def _table_rows(sheet: Sheet) -> list[Sequence[str]]:
    return [row.cells for row in sheet.rows[_header_position(sheet.rows) % len(sheet.rows) :]]


def _at_header(sheet: Sheet, keys: Container[str]) -> tuple[Sequence[str], Sequence[Row]]:
    """The header that has these column keys, and the rows below it."""
    position = find_header(sheet.rows, keys)
    return () if position is None else sheet.rows[position].cells, sheet.rows[(position or 0) + 1 :]


def _sample(header: Sequence[str], body: Sequence[Row]) -> list[Fields]:
    return [list(zip(header, row.cells, strict=False)) for row in body[:_SAMPLE_ROWS]]


def _named_rows(
    sheet: Sheet, header: Sequence[str], body: Sequence[Row], report: Report
) -> Iterator[tuple[str, Fields]]:
    for row in body:
        place = f"row {row.number}"
        if row.cells == header:  # exports pasted one below the other
            continue
        if row is body[-1] and column_key(next(filter(None, row.cells))) in _TOTALS:
            report.at(place).skip("It is a row of totals.")
        elif sheet.is_delimited and (
            any(row.cells[len(header) :]) or len(row.cells) == 1 < len(header)
        ):
            report.at(place).fail(
                f"It has {len(row.cells)} cells, but the header has {len(header)}. "
                "Put quotes around text that holds the separator or a line break."
            )
        else:
            # A cell that links elsewhere shows only its label.
            urls = {link.text: link.url for link in row.links if link.text != link.url}
            cells = (
                (name, _with_target(name, cell, urls.get(cell)))
                for name, cell in zip(header, row.cells, strict=False)
            )
            yield place, list(cells)


def _with_target(name: str, cell: str, url: str | None) -> str:
    if url and column_key(name) in ALIASES["url"]:
        return url
    return f"{cell} ({url})" if url and column_key(name) in ALIASES["resolution"] else cell


def _sheet_blocks(sheet: Sheet) -> Iterator[Block]:
    if sheet.name and column_key(sheet.name).rstrip("0123456789") not in (
        "sheet",
        "tabelle",
        "feuil",
    ):
        yield Block("heading", sheet.name, level=1)
    for region in _regions(sheet.rows):
        start = _header_position(region)
        for row in region[:start]:
            yield Block("paragraph", " ".join(filter(None, row.cells)), links=row.links)
        if rows := region[start:]:
            links = (link for row in rows for link in row.links)
            yield table_block((row.cells for row in rows), links=links)


def _regions(rows: Sequence[Row]) -> Iterator[Sequence[Row]]:
    """Part a sheet where an empty row is followed by another table, not by more of the same."""
    start = 0
    for position, (above, row) in enumerate(pairwise(rows), 1):
        if row.number > above.number + 1 and _starts_a_table(rows[position : position + 3], above):
            yield rows[start:position]
            start = position
    yield rows[start:]


def _starts_a_table(rows: Sequence[Row], above: Row) -> bool:
    """A header has words where the rows above and below it have numbers, or it follows a title."""
    has_title = rows[0].filled == 1
    opening = rows[1:3] if has_title else rows[:2]
    if len(opening) < 2 or above.filled == 1:
        return False
    header, first = opening
    if header.filled < 2 or _has_numbers(header):
        return False
    differs = header.filled > above.filled or (has_title and header.filled != above.filled)
    return differs or (_has_numbers(first) and _has_numbers(above))


def _has_numbers(row: Row) -> bool:
    return any(char.isdigit() for cell in row.cells for char in cell[:2])


def _header_position(rows: Sequence[Row]) -> int:
    """Titles, notes and group names above a table fill fewer cells than its header does."""
    widest = max(row.filled for row in rows[:_SAMPLE_ROWS])
    if widest < 2:
        return len(rows)
    for position, row in enumerate(rows):
        has_empty_corner = row.filled == widest - 1 >= 2 and not row.cells[0]
        is_set_apart = position + 1 < len(rows) and rows[position + 1].number > row.number + 1
        if row.filled == widest or has_empty_corner:
            return position
        if row.filled > max(2, 0.6 * widest) and not is_set_apart:
            return position
    return 0
