"""JSON lines corpora."""

import json
from collections.abc import Iterator

from caselore.core.decoding import clean_text, decode_text
from caselore.core.documents import Block, Document
from caselore.ingest.jobs import FileJob
from caselore.ingest.readers.report import Report
from caselore.ingest.readers.text import paragraphs


def read(job: FileJob, report: Report) -> Iterator[Document]:
    for number, line in enumerate(decode_text(job.data).split("\n"), 1):
        if not line.strip():
            continue
        with report.at(f"line {number}").catching():
            fields = json.loads(line)
            doc_id = str(fields.pop("_id", None) or fields.pop("id"))
            title = clean_text(fields.pop("title", ""))
            blocks = tuple(
                Block("paragraph", p) for p in paragraphs(clean_text(fields.pop("text")))
            )
            if not title and not blocks:
                report.fail(f"Line {number}: The record has no text.")
                continue
            yield Document(
                doc_id=doc_id,
                source=job.origin,
                title=title,
                blocks=blocks,
                metadata=fields,
                url=fields.get("url"),
            )
