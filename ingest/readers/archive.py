"""Zip files. Each member is read as the file that it is, and the archive is its source."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from caselore.core.documents import Document
from caselore.core.errors import UnreadableError
from caselore.core.office import check_package
from caselore.ingest.readers.inner import ReadInner, is_too_deep
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.sites.addresses import is_page
from caselore.ingest.readers.sites.files import SiteFiles
from caselore.ingest.readers.sites.folder import SiteFolder

_LITTER = frozenset({"thumbs.db", "desktop.ini", "__macosx", "node_modules"})
_SNAPSHOT = re.compile(r"(?:^|/)snapshots/[^/]+/knowledge\.duckdb$")
_ENCRYPTED, _NAMED_IN_UTF8 = 0x1, 0x800


@dataclass
class _Allowance:
    """What is left of reading.max_unpacked_mb, which the archives within one file share."""

    bytes_left: int


def read(job: FileJob, report: Report, *, read_inner: ReadInner) -> Iterator[Document]:
    allowance = _Allowance(job.limits.max_unpacked_mb << 20)
    documents: dict[str, Document] = {}
    for document in _read_archive(job, report, read_inner, allowance):
        # Exports of two months can both hold a ticket.
        earlier = documents.setdefault(document.doc_id, document)
        if (document.updated_at or "") >= (earlier.updated_at or ""):
            documents[document.doc_id] = document
    yield from documents.values()


def _read_archive(
    job: FileJob, report: Report, read_inner: ReadInner, allowance: _Allowance
) -> Iterator[Document]:
    check_package(job.data, job.limits.max_unpacked_mb, kind="zip")
    with zipfile.ZipFile(io.BytesIO(job.data)) as archive:
        members = _members(archive)
        if any(_SNAPSHOT.search(name) for name in members):
            report.skip("It is a backup of Caselore, and no knowledge. Keep it somewhere else.")
            return
        allowance.bytes_left -= sum(member.file_size for member in members.values())
        if allowance.bytes_left < 0:
            raise UnreadableError(
                f"The archives unpack to more than {job.limits.max_unpacked_mb:,} MB together. "
                "Unpack them yourself, or raise reading.max_unpacked_mb."
            )
        if any(member.flag_bits & _ENCRYPTED for member in members.values()):
            raise UnreadableError("The archive has a password. Unpack it, and ingest its folder.")

        def content(name: str) -> bytes:
            if members[name].file_size > job.limits.max_file_mb << 20:
                raise UnreadableError(
                    f"The file is larger than {job.limits.max_file_mb} MB. "
                    "Split it, or raise reading.max_file_mb."
                )
            return archive.read(members[name])

        files = SiteFiles(members, lambda n: content(n) if n in members else None, job.source)
        folder = SiteFolder(files)
        included = _included(folder, filter(is_page, members), content)
        for name in filter(_is_content(job), members):
            here = report.at(f"member {name!r}", nested=True)
            if is_too_deep(job, here):
                return
            with here.catching():
                if reason := folder.why_no_article(name, included):
                    here.skip(reason)
                    continue
                data = content(name)
                site = replace(folder.site_for(name, data), path=name)
                inner = replace(job, relative_path=name, data=data, site=site)
                if name.lower().endswith(".zip"):
                    documents = _read_archive(inner, here, read_inner, allowance)
                else:
                    documents = iter(read_inner(inner, here))
                yield from (_within(job, inner, document) for document in documents)


def _included(
    folder: SiteFolder, pages: Iterable[str], content: Callable[[str], bytes]
) -> set[str]:
    """The members that pages include, and that are therefore no articles."""
    paths = set()
    for name in pages:
        with suppress(UnreadableError, zipfile.BadZipFile, zlib.error):  # reported when it is read
            paths |= folder.site_for(name, content(name)).partials
    return paths


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    members = {
        "/".join(
            part for part in PurePosixPath(_name(member)).parts if part not in ("/", "..")
        ): member
        for member in archive.infolist()
        if not member.is_dir()
    }
    return dict(sorted(members.items()))


def _is_content(job: FileJob) -> Callable[[str], bool]:
    """A test that leaves out hidden and excluded files, as the walk of a folder does."""
    exclude = GitIgnoreSpec.from_lines(job.source.exclude)
    return lambda name: (
        not exclude.match_file(name)
        and not any(
            part.startswith((".", "~$")) or part.lower() in _LITTER for part in name.split("/")
        )
    )


def _name(member: zipfile.ZipInfo) -> str:
    """macOS and Linux write names in UTF-8 without saying so, and Windows uses backslashes."""
    name = member.filename.replace("\\", "/")
    try:
        return name if member.flag_bits & _NAMED_IN_UTF8 else name.encode("cp437").decode()
    except UnicodeError:
        return name


def _within(job: FileJob, inner: FileJob, document: Document) -> Document:
    """A ticket keeps its id. A file's id is its path through the archive."""
    if not document.doc_id.startswith(inner.doc_id):
        return document
    rest = document.doc_id.removeprefix(inner.doc_id)
    return replace(document, doc_id=f"{job.doc_id}/{inner.relative_path}{rest}")
