"""The table of readers: which one takes which file, and at what version."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache, cached_property, partial
from importlib import import_module
from pathlib import PurePosixPath
from typing import Protocol

from caselore.core.documents import Document
from caselore.core.errors import UnreadableError
from caselore.core.plugins import load_class
from caselore.core.settings.reading import ReadingSettings
from caselore.ingest.readers import ocr
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.leftovers import screened

Read = Callable[[FileJob, Report], Iterable[Document]]

# The worker process replaces this, to keep imports out of a file's time limit.
while_importing: Callable[[], AbstractContextManager[None]] = nullcontext
ocr.off_the_clock = lambda: while_importing()  # whichever it is by then


class Reader(Protocol):
    """Turns one type of file into documents. It is made once, with no arguments."""

    @property
    def version(self) -> int:
        """A number to raise when the output changes, so that its files are read again."""

    def read(self, job: FileJob, report: Report) -> Iterable[Document]:
        """The documents in `job.data`, not redacted. What is left out is told to `report`."""


@dataclass(frozen=True)
class _BuiltIn:
    """A reader whose version is known without importing it, which can take seconds."""

    suffixes: str
    version: int
    module: str  # of this package, with a function `read`
    holds_files: bool = False  # so it is out of date whenever any other reader is
    has_parts: bool = False  # so it too has other readers read what is embedded in it
    has_scans: bool = False  # so it is out of date when OCR is installed
    is_markup: bool = False  # so it can hold a generator's syntax, and editors' comments

    @cached_property
    def read(self) -> Read:
        with while_importing():
            read: Callable[..., Iterable[Document]] = import_module(
                f"{__package__}.{self.module}"
            ).read
        if self.holds_files or self.has_parts:
            return partial(read, read_inner=read_documents)
        return read


_PICTURES = _BuiltIn(".png .jpg .jpeg .tif .tiff .bmp .webp", 1, "picture", has_scans=True)
_BUILT_IN = (
    _BuiltIn(".md .markdown .mdx", 6, "markdown", is_markup=True),
    _BuiltIn(".txt .text", 3, "text", is_markup=True),
    _BuiltIn(".html .htm .xhtml", 5, "html.page", is_markup=True),
    _BuiltIn(".pdf", 2, "pdf.document", has_scans=True),
    _BuiltIn(".docx", 2, "office.word", has_parts=True, has_scans=True),
    _BuiltIn(".pptx", 2, "office.slides"),
    _BuiltIn(".csv .tsv .xlsx .xlsm .xls .ods", 4, "spreadsheet"),
    _BuiltIn(".json .jsonl .ndjson", 3, "json_records"),
    _BuiltIn(".eml .mbox .msg", 2, "mail.messages", holds_files=True),
    _BuiltIn(".rtf .odt .odp", 1, "office.converted"),
    _BuiltIn(".epub", 2, "epub"),
    _BuiltIn(".rst", 5, "sphinx.page", is_markup=True),
    _BuiltIn(".adoc .asciidoc", 2, "asciidoc", is_markup=True),
    _BuiltIn(".mht .mhtml .doc", 1, "web_archive", holds_files=True),
    _BuiltIn(".zip", 1, "archive", holds_files=True),
    _PICTURES,
)
_BY_SUFFIX = {suffix: reader for reader in _BUILT_IN for suffix in reader.suffixes.split()}
# Sites keep their screenshots in such folders, and a screenshot is not an article.
_ILLUSTRATION = re.compile(
    r"(?i)(?:^|/)(?:_?(?:images?|img|assets|static|media|screenshots?|attachments)|[^/]*_files"
    r"|[^/]* [0-9a-f]{32})/"
)
_DEFAULTS = ReadingSettings()


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def is_supported(name: str, settings: ReadingSettings = _DEFAULTS) -> bool:
    suffix = suffix_of(name)
    if _BY_SUFFIX.get(suffix) is _PICTURES and suffix not in settings.readers:
        return settings.ocr == "all" and ocr.is_installed() and not _ILLUSTRATION.search(name)
    return suffix in _BY_SUFFIX or suffix in settings.readers


def why_unsupported(name: str) -> str:
    """The reason to give for skipping a file that no reader takes, with the remedy."""
    suffix = suffix_of(name)
    if _BY_SUFFIX.get(suffix) is _PICTURES:
        if _ILLUSTRATION.search(name):
            return (
                "Pictures that illustrate pages are not read. Move one elsewhere to have it read."
            )
        remedy = 'To read it, set reading.ocr = "all".' if ocr.is_installed() else ocr.INSTALL
        return f"A picture is not read without OCR. {remedy}"
    advice = {".ppt": " Save it as .pptx.", ".xlsb": " Save it as .xlsx."}.get(suffix, "")
    if suffix in (".7z", ".rar", ".gz", ".tar", ".tgz"):
        advice = " Unpack it first."
    return f"Files of type {suffix or '(none)'} are not read.{advice}"


def reader_version(name: str, settings: ReadingSettings = _DEFAULTS) -> str:
    """A text that changes whenever a supported file of this name would be read differently."""
    suffix = suffix_of(name)
    if plugin := settings.readers.get(suffix):
        return f"{plugin}@{_plugin(plugin).version}"
    reader = _BY_SUFFIX[suffix]
    scans = "+ocr" if ocr.reads_scans(settings) else ""
    if not reader.holds_files:
        return f"{reader.version}{scans if reader.has_scans else ''}"
    plugins = (own + reader_version(f"a{own}", settings) for own in sorted(settings.readers))
    return ".".join((*(str(other.version) for other in _BUILT_IN), *plugins)) + scans


@cache
def _plugin(name: str) -> Reader:
    with while_importing():
        reader: Reader = load_class(name, "reading.readers", Reader)()
    return reader


def read_documents(job: FileJob, report: Report) -> Iterator[Document]:
    """Yield a file's documents, not yet redacted; an error ends this file and no more."""
    if not is_supported(job.relative_path, job.limits):
        report.skip(why_unsupported(job.relative_path))
        return
    suffix = suffix_of(job.relative_path)
    plugin = job.limits.readers.get(suffix)
    read = _plugin(plugin).read if plugin else _BY_SUFFIX[suffix].read
    with report.catching():
        if len(job.data) > job.limits.max_file_mb << 20:
            raise UnreadableError(
                f"The file is larger than {job.limits.max_file_mb} MB. "
                "Split it, or raise reading.max_file_mb."
            )
        if not job.data and report.depth:
            report.skip("The file is empty.")
            return
        if not job.data:
            raise UnreadableError(
                "The file is empty, so it has no text. Save it again, or remove it."
            )
        explained, found = report.count, False
        for document in read(job, report):
            found = True
            is_markup = not plugin and _BY_SUFFIX[suffix].is_markup and document.kind == "article"
            yield screened(document, report.warn) if is_markup else document
        if not found and report.count == explained:
            raise UnreadableError("The file has no text. Add some, or remove the file.")
