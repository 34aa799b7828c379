"""Web pages saved as one file: .mht, and the .doc that Confluence and others export."""

import re
from collections.abc import Iterator
from dataclasses import replace
from email import message_from_bytes
from urllib.parse import unquote_plus

from caselore.core.decoding import decode_text, known_encoding
from caselore.core.documents import Document
from caselore.core.errors import UnreadableError
from caselore.core.office import OLE
from caselore.ingest.readers.article import title_from_name
from caselore.ingest.readers.html import page as html_page
from caselore.ingest.readers.inner import ReadInner
from caselore.ingest.readers.job import FileJob, Report

_IS_REALLY = {b"{\\rtf": ".rtf", b"PK\x03\x04": ".docx"}
_MIME = re.compile(rb"(?im)^(?:mime-version|content-type): ")


def read(job: FileJob, report: Report, *, read_inner: ReadInner) -> Iterator[Document]:
    data = job.data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if data.startswith(OLE):
        report.skip("Word's old binary format is not read. Save the file as .docx.")
    elif suffix := next((s for mark, s in _IS_REALLY.items() if data.startswith(mark)), None):
        renamed = replace(
            job, relative_path=job.relative_path.rpartition(".")[0] + suffix, data=data
        )
        for document in read_inner(renamed, report):
            url = document.url and document.url.removesuffix(suffix) + ".doc"
            yield replace(document, doc_id=job.doc_id, url=url)
    else:
        is_archive = not data.startswith(b"<") and _MIME.search(data[:8192])
        for document in html_page.read(_page(job, data) if is_archive else job, report):
            is_named_by_file = document.title == title_from_name(job.relative_path)
            yield (
                replace(document, title=unquote_plus(document.title))
                if is_named_by_file
                else document
            )


def _page(job: FileJob, data: bytes) -> FileJob:
    """The job for the page itself, without its pictures and frames."""
    parts = list(message_from_bytes(data).walk())
    page = next((part for part in parts if part.get_content_type() == "text/html"), None)
    if page is None:
        raise UnreadableError("The archive holds no web page. Save the page again.")
    content = page.get_payload(decode=True)
    content = content if isinstance(content, bytes) else b""
    if charset := known_encoding(page.get_content_charset()):
        content = decode_text(content, charset).encode("utf-8-sig")
    return replace(job, data=content)
