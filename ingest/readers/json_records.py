"""JSON and JSON lines files: an export of tickets, a corpus, or a help centre's articles."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from caselore.core.decoding import decode_text
from caselore.core.documents import Document
from caselore.core.errors import UnreadableError
from caselore.core.tables import column_key
from caselore.ingest.jobs import FileJob
from caselore.ingest.readers.corpus import ARTICLE_BODIES, article_record, corpus_record
from caselore.ingest.readers.formats import suffix_of
from caselore.ingest.readers.front_matter import is_draft
from caselore.ingest.readers.json_values import json_records
from caselore.ingest.readers.report import Report
from caselore.ingest.tickets.columns import ALIASES, ColumnMap
from caselore.ingest.tickets.export import are_tickets, read_tickets
from caselore.ingest.tickets.record import flatten

Records = Iterable[tuple[str, dict[str, Any]]]

_SAMPLE = 200
_TICKET_KEYS = frozenset({"subject", "resolution", "comments"})


def read(job: FileJob, report: Report) -> Iterator[Document]:
    values = json_records(decode_text(job.data, job.source.encoding), report)
    first = list(islice(values, _SAMPLE))
    sample = [flatten(value) for _, value in first if isinstance(value, dict)]
    names = list(dict.fromkeys(name for fields in sample for name in fields))
    keys = set(map(column_key, names))
    records = _objects(chain(first, values), report)
    columns = ColumnMap.recognise(names, job.source.columns)
    is_corpus = (
        "text" in names
        and not job.source.columns
        and (
            "_id" in names
            or ("id" in names and (job.source.kind == "article" or not keys & _TICKET_KEYS))
        )
    )
    if report.depth:
        report.skip("Attached JSON is not read. Save it in the source folder to have it read.")
    elif is_corpus:
        yield from _documents(job, report, records, is_corpus=True)
    elif are_tickets(job, columns, [list(fields.items()) for fields in sample]):
        tickets = [(place, flatten(fields)) for place, fields in records]
        every_name = (name for _, fields in tickets for name in fields)
        columns = ColumnMap.recognise(every_name, job.source.columns)
        rows = ((place, list(fields.items())) for place, fields in tickets)
        yield from read_tickets(job, report, columns, rows)
    elif keys.intersection(ARTICLE_BODIES) and (len(first) > 1 or keys & {"title", "question"}):
        yield from _documents(job, report, records, is_corpus=False)
    elif first:
        found = ", ".join(names[:12]) or "none"
        reason = (
            f"It holds neither tickets nor documents (its fields: {found}). "
            'Give each record an "id" and a "text", or name its fields in the source\'s `columns` '
            f"setting: {', '.join(ALIASES)}."
        )
        # A lone object is some program's settings, as folders of documentation often hold.
        is_settings = len(first) == 1 and suffix_of(job.relative_path) == ".json"
        (report.skip if is_settings and not job.source.kind else report.fail)(reason)


def _objects(values: Iterable[tuple[str, Any]], report: Report) -> Records:
    for place, value in values:
        if isinstance(value, dict):
            yield place, value
        else:
            report.at(place).fail("It is not a JSON object. Correct it, or remove it.")


def _documents(
    job: FileJob, report: Report, records: Records, *, is_corpus: bool
) -> Iterator[Document]:
    seen: dict[str, tuple[str, Document]] = {}
    for place, fields in records:
        here = report.at(place)
        with here.catching():
            if not is_corpus and is_draft(fields):
                here.skip("It is marked as a draft. Remove the mark to publish it.")
                continue
            document = (corpus_record if is_corpus else article_record)(job, fields)
            first_place, first = seen.setdefault(document.doc_id, (place, document))
            if first is document:
                yield replace(document, kind="ticket") if job.source.kind == "ticket" else document
            elif first != document:
                raise UnreadableError(
                    f"The id {document.doc_id} is taken by {first_place}. Give it one of its own."
                )
