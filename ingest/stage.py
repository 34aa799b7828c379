"""Comparing one source with the base snapshot, and staging what changed, redacted."""

from collections import deque
from collections.abc import Container, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial

from caselore.core.clock import timestamp
from caselore.core.documents import Document, Problem, Reading
from caselore.core.errors import UnreachableError
from caselore.core.progress import Progress
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.ingest.build import PROBLEM_KINDS, SnapshotBuilder
from caselore.ingest.checkpoint import Checkpoint
from caselore.ingest.read import Workers
from caselore.ingest.readers.job import FileJob
from caselore.ingest.sources.protocol import Cursor, Fetched, Gone
from caselore.ingest.sources.registry import open_source
from caselore.retrieval.schema import SourceState
from caselore.state.ledger import Withdrawals

_ALL_PROBLEMS = (*PROBLEM_KINDS, "notes")


@dataclass
class SourceVisit:
    """What was noticed on this visit and is not stored with any item."""

    name: str
    reachable: bool = True
    read: int = 0
    has_more: bool = False
    problems: list[tuple[str, Problem]] = field(default_factory=list)  # with their kind
    not_public: set[str] = field(default_factory=set)  # items now restricted, or drafts
    hidden: set[str] = field(default_factory=set)  # items that were deleted, or else restricted

    def count(self, item: str, reading: Reading) -> None:
        if not reading.failed and all(d.audience == "internal" for d in reading.documents):
            self.not_public.add(item)
        self.problems += [("notes", note) for note in reading.notes]
        self.read += 1

    def note_gone(self, gone: Gone) -> None:
        if gone.may_be_restricted:
            self.hidden.add(gone.item)


def stage_source(
    builder: SnapshotBuilder,
    settings: Settings,
    workers: Workers,
    progress: Progress,
    reread: bool,
    name: str,
) -> SourceVisit:
    """What was noticed while the source's changes were put into the builder."""
    source, redactor = open_source(name, builder.home, settings), Redactor(settings.redaction)
    visit, started = SourceVisit(name), timestamp()
    state = builder.sources.get(name, SourceState())
    known, cursor = builder.fingerprints(name), state.cursor
    if reread:
        known, cursor = dict.fromkeys(known, ""), {}
    erased = Withdrawals.load(builder.home).erased
    place = (source.options.type, getattr(source.options, source.where_key))
    terms = (place, cursor, reread, redactor.fingerprint, sorted(erased))
    checkpoint = Checkpoint(builder.home, name, terms)
    waiting: deque[Fetched] = deque()

    storable = partial(_storable, source.default_audience == "public", erased, redactor)

    def stage(fetched: Fetched, reading: Reading) -> None:
        builder.stage(
            name, fetched.item, fetched.fingerprint, reading, fetched.modified_at or started
        )
        visit.count(fetched.item, reading)
        progress(f"Reading {name}", visit.read, None)

    def files_to_read() -> Iterator[FileJob]:
        nonlocal cursor
        for change in source.changes(known | checkpoint.fingerprints, cursor):
            if isinstance(change, Cursor):
                cursor, visit.has_more = change.value, change.has_more
            elif isinstance(change, Gone):
                checkpoint.drop(change.item)
                builder.remove(name, change.item)
                visit.note_gone(change)
            elif isinstance(change, Reading):
                reading = redact_reading(change, redactor)
                visit.problems += [(k, p) for k in _ALL_PROBLEMS for p in getattr(reading, k)]
            elif isinstance(change.content, Reading):
                checkpoint.keep(change, reading := storable(change, change.content))
                stage(change, reading)
            else:
                checkpoint.drop(change.item)
                waiting.append(replace(change, content=Reading()))
                yield change.content

    try:
        with closing(checkpoint):
            for reading in workers.read(files_to_read()):
                fetched = waiting.popleft()
                stage(fetched, storable(fetched, reading))
            for fetched, reading in checkpoint.still_current():
                stage(fetched, reading)
    except UnreachableError as error:
        builder.discard(name)
        table = settings.sources[name]
        where = table.url or next(iter(table.paths), name)
        problem = Problem(where, f"{error} Its documents are kept.")
        return replace(visit, reachable=False, problems=[("failed", problem)])
    builder.sources[name] = state.model_copy(update={"cursor": cursor})
    return visit


def _storable(
    is_public: bool, erased: Container[str], redactor: Redactor, fetched: Fetched, reading: Reading
) -> Reading:
    """The reading with its source's audience, without erased documents, and redacted."""
    documents = map(fetched.amend, reading.documents) if fetched.amend else reading.documents
    if is_public:
        documents = map(_public_unless_marked, documents)
    # Erased ones go here, or a killed run would leave their text in its scratch space.
    wanted = tuple(document for document in documents if document.doc_id not in erased)
    if reading.documents and not wanted:  # a warning can quote the erased document
        reading = replace(reading, warnings=(), notes=())
    return redact_reading(replace(reading, documents=wanted), redactor)


def redact_reading(reading: Reading, redactor: Redactor) -> Reading:
    """The reading with customers' text masked, also in reasons, which can quote a cell."""
    problems = {
        kind: tuple(replace(p, reason=redactor.redact(p.reason)) for p in getattr(reading, kind))
        for kind in _ALL_PROBLEMS
    }
    documents = tuple(map(redactor.redact_document, reading.documents))
    return replace(reading, documents=documents, **problems)


def _public_unless_marked(document: Document) -> Document:
    is_unmarked = document.kind == "article" and document.audience is None
    return replace(document, audience="public") if is_unmarked else document
