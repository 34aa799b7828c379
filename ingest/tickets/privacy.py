"""Telling, in any language, that rows may be about customers, so that they are kept private."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from statistics import median

from caselore.core.documents import Document
from caselore.core.redaction.contacts import find_emails, find_phones
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.tickets.resolution import stage_of

Rows = Sequence[Sequence[str]]

_SAMPLE_ROWS = 200
# A team's mailbox or a placeholder, as public pages give them.
_NOBODY = re.compile(
    r"(?i)(?:support|help(?:desk)?|info|sales|billing|accounts?|contact|hello|team|service|office"
    r"|admin|privacy|security|legal|press|jobs|careers|orders|returns|abuse|feedback|no-?reply"
    r"|kontakt|kundenservice|soporte|user(?:name)?|you|your\w*|name|example|test|email)(?:[-+][\w-]+)?@"
)
_ID = re.compile(r"#?(?:[A-Za-z]{1,10}[-_]?)?\d{1,12}(?:\.0)?")
_PRICE = re.compile(r"[$€£¥] ?[\d., ]+|[\d., ]+ ?[$€£¥]|\d+[.,]\d\d")
_DATE = re.compile(
    r"(?:\d{4} ?[-/.年] ?\d\d? ?[-/.月] ?\d\d?"
    r"|\d\d?[-/. ]+(?:\d\d?|[^\W\d]{3,12}\.?)[-/. ]+\d\d(?:\d\d)?)"
    r"(?!\d)(?P<clock>.{1,8}\d:\d\d)?.{0,20}|(?P<epoch>1\d{9})(?:\d{3})?"
    r"|4[3-9]\d{3}(?:[.,]\d+)?"  # as a spreadsheet counts the days of these years
)
_NAME = re.compile(r"[^\W\d_]{2,}(?:,? [^\W\d_]+\.?|[-'’][^\W\d_]+){1,3}")
_PROSE_LENGTH = 20


def has_personal_address(text: str) -> bool:
    found = find_emails(text) if "@" in text else ()
    return any(not _NOBODY.match(text, start) for start, _ in found)


def sign_of_customers(rows: Rows) -> str | None:
    """What suggests that a table's rows, header first, are about customers; None if nothing."""
    if sign := sign_of_contacts(rows):
        return sign
    is_like_tickets = _is_shaped_like_tickets(_columns(rows[:_SAMPLE_ROWS]))
    return "Its rows look like tickets" if is_like_tickets else None


def sign_of_contacts(rows: Rows) -> str | None:
    """Which contact details a table holds; None if it holds none."""
    # A last line of one cell under a wider table is a footer: "Questions? Write to ...".
    has_footer = len(rows) > 2 and sum(map(bool, rows[-1])) == 1 < sum(map(bool, rows[-2]))
    body = rows[:-1] if has_footer else rows
    if any(has_personal_address(cell) for row in body for cell in row):
        return "It holds people's e-mail addresses"
    return "It holds phone numbers" if _has_phone_numbers(body[:_SAMPLE_ROWS]) else None


def keep_private(document: Document, *tables: Rows) -> Document:
    """The document as internal text, to be redacted, with the names in `tables` masked."""
    people = (
        cell
        for rows in tables
        for column in _columns(rows)
        if _mostly(_is_a_name(cell) for cell in column[:_SAMPLE_ROWS])
        for cell in column
        if _is_a_name(cell)
    )
    return replace(
        document, kind="ticket", audience="internal", url=None, people=tuple(dict.fromkeys(people))
    )


def explain_privacy(job: FileJob, report: Report, sign: str, names: Iterable[str]) -> None:
    found = ", ".join(f'"{name[:40]}"' for name in islice(filter(None, names), 12))
    report.warn(
        f"{sign}, so it was redacted and made internal. If it holds tickets, name its columns "
        f"({found}) in caselore.toml, under [sources.{job.source_name}]: "
        'columns = { id = "…", subject = "…", problem = "…", resolution = "…", status = "…" }. '
        "If it is an article, ingest it as a source of its own, with --kind article."
    )


def _columns(rows: Rows) -> list[list[str]]:
    """The filled cells of each column, below the header."""
    columns = ([c for c in cells if c.strip("-")] for cells in zip_longest(*rows[1:], fillvalue=""))
    return [column for column in columns if column]


def _mostly(verdicts: Iterable[object]) -> bool:
    counted = list(map(bool, verdicts))
    return sum(counted) >= 0.6 * len(counted)


def _has_phone_numbers(rows: Rows) -> bool:
    """Two different numbers. One, however often it stands there, is the team's own."""
    numbers = set()
    for row in rows[1:]:
        for name, cell in zip(rows[0], row, strict=False):
            text = f"{name}: {cell[:2000]}"  # a heading such as "Phone" vouches for a local number
            if len(re.findall(r"\d", cell[:2000])) >= 7:
                numbers |= {text[start:end] for start, end in find_phones(text)}
    return len(numbers) >= min(2, max(1, len(rows) - 1))


def _is_shaped_like_tickets(columns: list[list[str]]) -> bool:
    """Dated prose with a writer, or with an id and one more sign. With prices, it takes three."""
    dates = [[_DATE.fullmatch(cell) for cell in column] for column in columns]
    dated = [[date for date in column if date] for column in dates if _mostly(column)]
    others = [column for column, found in zip(columns, dates, strict=True) if not _mostly(found)]
    prose = [column for column in others if _is_prose(column)]
    has_writers = any(_mostly(map(_is_a_name, column)) for column in others)
    has_ids = any(_mostly(map(_ID.fullmatch, c)) and len(set(c)) > len(c) / 2 for c in others)
    has_times = any(date["clock"] or date["epoch"] for column in dated for date in column)
    has_stages = any(_mostly(len(c) < 25 and stage_of(c) for c in column) for column in others)
    signs = [has_writers, has_ids, len(prose) > 1, has_times, has_stages].count(True)
    has_prices = any(_mostly(map(_PRICE.fullmatch, column)) for column in others)
    needed = 3 if has_prices else 1 if has_writers else 2
    return bool(prose and dated) and (has_writers or has_ids) and signs >= needed


def _is_prose(column: list[str]) -> bool:
    unspaced = sum(char >= "\u0e00" for char in column[0]) >= 6  # Thai, Chinese, Japanese
    sentences = median(map(len, column)) >= _PROSE_LENGTH and _mostly(" " in c for c in column)
    return unspaced or (sentences and not _mostly(map(_is_a_name, column)))


def _is_a_name(cell: str) -> bool:
    return len(cell) <= 40 and cell.istitle() and bool(_NAME.fullmatch(cell)) and not stage_of(cell)
