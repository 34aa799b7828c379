"""The next snapshot while it is put together: changes staged over a base, and their plan."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, Self

from caselore.core.documents import Document, Problem, Reading
from caselore.core.home import Home
from caselore.core.redaction import Redactor
from caselore.core.text import valid_text
from caselore.retrieval import schema
from caselore.retrieval.schema import Connection, Manifest, SourceState
from caselore.state.ledger import Withdrawals

_BUFFERED_ROWS = 2000


class Appender:
    def __init__(self, connection: Connection, table: str) -> None:
        self._connection, self._table = connection, table
        self._rows: list[Sequence[Any]] = []

    def append(self, *values: Any) -> None:
        self._rows.append(values)
        if len(self._rows) >= _BUFFERED_ROWS:
            self.flush()

    def flush(self) -> None:
        if self._rows:
            columns = [[*map(_storable, column)] for column in zip(*self._rows, strict=True)]
            insert_columns(self._connection, self._table, columns)
            self._rows = []


def insert_columns(connection: Connection, table: str, columns: Sequence[Any]) -> None:
    import pyarrow

    batch = pyarrow.table({f"c{number}": column for number, column in enumerate(columns)})
    connection.from_arrow(batch).insert_into(table)


def _storable(value: Any) -> Any:
    is_risky = isinstance(value, str) and not value.isascii()
    return valid_text(value) if is_risky else value


PROBLEM_KINDS = ("failed", "skipped", "warnings")
_SHORTEST_TELLING_TEXT = 80  # shorter texts are too often equal by chance

_ADMITTED = """
    SEMI JOIN sources USING (source_name)
    ANTI JOIN erased USING (doc_id)
    -- Erased text that arrives under a new name stays out; a twin that was kept stays in.
    WHERE text_digest NOT IN (SELECT * FROM erased_texts)
       OR doc_id IN (SELECT doc_id FROM base.documents)
"""
_SCRATCH = f"""
    CREATE TABLE touched ({schema.ITEM_COLUMNS}, gone BOOLEAN, keeps_old BOOLEAN);
    CREATE TABLE new_records ({schema.RECORD_COLUMNS});
    CREATE TABLE redacted_records ({schema.RECORD_COLUMNS});
    CREATE TABLE sources (source_name TEXT, source_audience TEXT, tags TEXT);
    CREATE TABLE superseded (source_name TEXT, item TEXT, doc_id TEXT);
    CREATE TABLE erased (doc_id TEXT);
    CREATE TABLE erased_texts (text_digest TEXT);

    CREATE VIEW next_items AS
    SELECT * FROM (
        SELECT * EXCLUDE (gone, keeps_old) FROM touched WHERE NOT gone
        UNION ALL SELECT * FROM base.items ANTI JOIN touched USING (source_name, item)
    ) SEMI JOIN sources USING (source_name);

    CREATE VIEW admitted_records AS FROM new_records {_ADMITTED};

    CREATE VIEW next_records AS
    SELECT * FROM (
        SELECT * FROM new_records
        UNION ALL
        SELECT * FROM (
            SELECT * FROM base.records ANTI JOIN redacted_records USING (source_name, item, doc_id)
            UNION ALL SELECT * FROM redacted_records
        )
        ANTI JOIN (SELECT * FROM touched WHERE NOT keeps_old) USING (source_name, item)
        ANTI JOIN new_records USING (source_name, item, doc_id)
    ) {_ADMITTED};
"""
_EMPTY_BASE = f"""
    ATTACH ':memory:' AS base;
    CREATE TABLE base.items ({schema.ITEM_COLUMNS});
    CREATE TABLE base.records ({schema.RECORD_COLUMNS});
    CREATE TABLE base.documents ({schema.DOCUMENT_COLUMNS});
    CREATE TABLE base.chunks ({schema.CHUNK_COLUMNS});
"""


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def safeguards_digest(withdrawals: Withdrawals, redactor: Redactor) -> str:
    return digest_of(repr((sorted(withdrawals.erased), redactor.fingerprint)))


class SnapshotBuilder:
    """The views `next_items` and `next_records` show the base with all changes applied."""

    def __init__(self, home: Home, base_id: str | None) -> None:
        home.work.mkdir(exist_ok=True)
        self.home, self.base_id = home, base_id
        self.folder = Path(tempfile.mkdtemp(dir=home.work))
        self.db = schema.connect(self.folder / "builder.duckdb", spill_to=self.folder / "spill")
        self.base: Manifest | None = None
        try:
            if base_id:
                self.base = schema.open_stored(self.db, home.snapshots / base_id, "base")
            self.db.execute(_SCRATCH if base_id else _EMPTY_BASE + ";" + _SCRATCH)
        except BaseException:
            self.close()
            raise
        self.sources: dict[str, SourceState] = dict(self.base.sources) if self.base else {}
        self._touched = Appender(self.db, "touched")
        self._records = Appender(self.db, "new_records")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()
        shutil.rmtree(self.folder)

    def rows(self, sql: str, *parameters: Any) -> list[Any]:
        # Binding any parameter makes DuckDB import pandas, which is most of an unchanged run.
        return self.db.execute(sql, parameters or None).fetchall()

    def count(self, rows: str) -> int:
        """How many rows a FROM clause gives."""
        return int(self.rows(f"SELECT count(*) FROM {rows}")[0][0])

    def fingerprints(self, source_name: str) -> dict[str, str]:
        rows = self.rows("SELECT source_name, item, fingerprint FROM base.items")
        return {item: fingerprint for name, item, fingerprint in rows if name == source_name}

    def stage(
        self, source_name: str, item: str, fingerprint: str, reading: Reading, modified_at: str
    ) -> None:
        """Replace an item's documents. If part of it failed, those not read again are kept."""
        problems = {
            kind: [astuple(problem) for problem in getattr(reading, kind)]
            for kind in PROBLEM_KINDS
            if getattr(reading, kind)
        }
        stored = json.dumps(problems) if problems else None
        self._touched.append(source_name, item, fingerprint, stored, False, bool(reading.failed))
        # Within one export, the latest copy of a record wins, and else the last.
        by_age = sorted(reading.documents, key=lambda document: document.updated_at or "")
        for document in {document.doc_id: document for document in by_age}.values():
            self._records.append(source_name, item, *_record(document, modified_at))

    def remove(self, source_name: str, item: str) -> None:
        self._touched.append(source_name, item, None, None, True, False)

    def discard(self, source_name: str) -> None:
        """Forget what was staged for a source."""
        self._flush()
        for table in ("touched", "new_records"):
            self.rows(f"DELETE FROM {table} WHERE source_name = ?", source_name)

    def redact_again(self, redactor: Redactor) -> None:
        """Apply today's redaction rules to the customers' text in the base."""
        changed = Appender(self.db, "redacted_records")
        sql = """SELECT source_name, item, modified_at, document FROM base.records
                 WHERE kind = 'ticket'"""
        for source_name, item, modified_at, stored in schema.stream_rows(self.db, sql):
            document = redactor.redact_document(Document.from_json(stored))
            if document.to_json() != stored:
                changed.append(source_name, item, *_record(document, modified_at))
        changed.flush()

    def seal(self, withdrawals: Withdrawals) -> None:
        """Finish staging, so that the views are complete."""
        self._flush()
        rows = [(name, s.audience, json.dumps(s.tags)) for name, s in self.sources.items()]
        for table, values in (
            ("sources", rows),
            ("erased", [(doc_id,) for doc_id in withdrawals.erased]),
            ("erased_texts", [(digest,) for digest in withdrawals.erased_texts]),
        ):
            appender = Appender(self.db, table)
            for row in values:
                appender.append(*row)
            appender.flush()

    def records_to_cut(self) -> Iterator[Any]:
        """The labels and the stored form of each chosen document that is not in `kept`."""
        self.db.execute(
            "CREATE OR REPLACE TABLE pending AS FROM chosen ANTI JOIN kept USING (doc_id)"
        )
        # Reading the base's text is slow, and needed only when labels or the recipe have changed.
        from_base = self.count("pending ANTI JOIN new_records USING (source_name, item, doc_id)")
        sql = f"""
            SELECT c.source_name, c.item, c.next_audience, c.tags, c.modified_at, c.digest,
                   c.text_digest, r.document
            FROM pending c JOIN {"next_records" if from_base else "admitted_records"} r
            USING (source_name, item, doc_id)
        """
        return schema.stream_rows(self.db, sql)

    def problems(self) -> list[tuple[str, str, Problem]]:
        """Source name, kind and problem, for all that still stands from this run or an earlier."""
        sql = "SELECT source_name, problems FROM next_items WHERE problems NOT NULL ORDER BY item"
        return [
            (source_name, kind, Problem(*problem))
            for source_name, stored in self.rows(sql)
            for kind, problems in json.loads(stored).items()
            for problem in problems
        ]

    def _flush(self) -> None:
        self._touched.flush()
        self._records.flush()


def _record(document: Document, modified_at: str) -> tuple[Any, ...]:
    stored, text = document.to_json(), document.text
    if len(text) < _SHORTEST_TELLING_TEXT:
        text = f"{document.title}\n{text}" if document.kind != "ticket" else document.doc_id
    return (
        document.doc_id,
        document.kind,
        document.audience,
        document.updated_at,
        modified_at,
        digest_of(stored),
        digest_of(text),
        stored,
    )


# Each reply's quoted history, with the message that it quotes and that message's own history.
_QUOTATIONS = """
    SELECT r.source_name, r.item, r.doc_id, r.document, m.document, earlier.document
    FROM next_records r JOIN (
        SELECT *, document ->> '$.metadata.message' AS message FROM next_records
        WHERE doc_id ILIKE '%.eml' OR doc_id ILIKE '%.mbox#%'
    ) m ON m.source_name = r.source_name AND m.message = (r.document ->> '$.metadata.copy_of')
    LEFT JOIN (FROM next_records WHERE doc_id LIKE '%#quoted') earlier
        ON earlier.doc_id = m.doc_id || '#quoted'
    WHERE r.doc_id LIKE '%#quoted'
"""
# Several records can claim one doc_id. The source that holds it keeps it; within a source the
# latest copy wins, or else the one from the export that reaches furthest in time. Each run passes
# over every record here, so this reads no text, and sorts the contested ids alone.
_CHOOSE = """
    -- Writing the claims to the builder's file would double the time.
    ATTACH ':memory:' AS planning;
    CREATE TABLE planning.claims AS
    SELECT r.source_name, r.item, r.doc_id, r.kind, r.text_digest, r.modified_at, r.updated_at,
        s.tags,
        CASE WHEN r.kind = 'ticket' OR 'internal' IN (r.audience, s.source_audience) THEN 'internal'
             WHEN 'public' IN (r.audience, s.source_audience) THEN 'public'
             ELSE 'internal' END AS next_audience,
        md5(concat(r.digest, r.source_name, r.item, next_audience, s.tags)) AS digest,
        false AS outranked
    FROM next_records r ANTI JOIN superseded USING (source_name, item, doc_id)
    JOIN sources s USING (source_name);

    CREATE VIEW chosen AS FROM planning.claims WHERE NOT outranked;
"""
_CONTESTED = "(SELECT doc_id FROM planning.claims GROUP BY doc_id HAVING count(*) > 1)"
_OUTRANK = f"""
    UPDATE planning.claims SET outranked = true WHERE rowid IN (
        SELECT r.claim FROM (SELECT rowid AS claim, * FROM planning.claims) r
        SEMI JOIN {_CONTESTED} USING (doc_id)
        JOIN (SELECT source_name, item, max(updated_at) AS reach FROM planning.claims GROUP BY ALL)
            USING (source_name, item)
        LEFT JOIN base.documents held USING (doc_id)
        QUALIFY row_number() OVER (
            PARTITION BY r.doc_id
            ORDER BY r.source_name IS NOT DISTINCT FROM held.source_name DESC, r.source_name,
                     coalesce(r.updated_at, r.modified_at) DESC, reach DESC NULLS LAST,
                     r.modified_at DESC, r.item DESC
        ) > 1
    )
"""
_COUNT = """
    SELECT coalesce(next.source_name, old.source_name),
        count(*) FILTER (old.doc_id IS NULL),
        count(*) FILTER (old.digest <> next.digest),
        count(*) FILTER (next.doc_id IS NULL),
        count(*) FILTER (old.digest = next.digest),
        count(*) FILTER (next.doc_id IS NULL AND (old.source_name, old.text_digest) NOT IN
            (SELECT (source_name, text_digest) FROM chosen))
    FROM chosen next FULL JOIN base.documents old USING (doc_id)
    GROUP BY 1
"""
_CONFLICTS = """
    SELECT loser.source_name, loser.item, doc_id, winner.source_name, winner.item
    FROM planning.claims loser JOIN chosen winner USING (doc_id)
    WHERE loser.outranked AND (loser.source_name <> winner.source_name OR loser.kind <> 'ticket')
    ORDER BY ALL
"""
# A document that is missing from an item that was just read in full has become a draft.
_NO_LONGER_PUBLIC = """
    SELECT doc_id FROM chosen WHERE next_audience = 'internal'
        AND doc_id IN (SELECT doc_id FROM base.documents WHERE audience = 'public')
    UNION
    SELECT doc_id FROM base.documents
    SEMI JOIN (SELECT * FROM touched WHERE NOT gone) USING (source_name, item)
    ANTI JOIN chosen USING (doc_id)
    WHERE audience = 'public'
"""
_ITEMS_DIFFER = """
    SELECT count(*) > 0 FROM touched t LEFT JOIN base.items old USING (source_name, item)
    WHERE t.fingerprint IS DISTINCT FROM old.fingerprint OR t.problems IS DISTINCT FROM old.problems
"""


@dataclass(frozen=True)
class Counts:
    added: int = 0
    changed: int = 0
    removed: int = 0
    unchanged: int = 0
    lost: int = 0  # removed, and not merely renamed

    @property
    def before(self) -> int:
        return self.changed + self.removed + self.unchanged

    @property
    def after(self) -> int:
        return self.added + self.changed + self.unchanged


@dataclass(frozen=True)
class Plan:
    counts: dict[str, Counts]  # by source name
    conflicts: list[tuple[str, Problem]]  # with the source's name
    no_longer_public: frozenset[str]
    changes_something: bool


def _leave_out_repeated_history(builder: SnapshotBuilder) -> None:
    """A quotation is indexed if its original is absent, or if an answer was typed into it."""
    from caselore.ingest.readers.mail.quoting import SeenText

    superseded = Appender(builder.db, "superseded")
    for name, item, doc_id, quotation, *originals in schema.stream_rows(builder.db, _QUOTATIONS):
        seen = SeenText()
        for original in filter(None, originals):
            seen.add(Document.from_json(original).text)
        if all(seen.has_whole(block.text) for block in Document.from_json(quotation).blocks):
            superseded.append(name, item, doc_id)
    superseded.flush()


def plan_documents(builder: SnapshotBuilder) -> Plan:
    """Create the view `chosen`, which has a row for each document of the next snapshot."""
    if any(
        builder.count(f"{t} WHERE doc_id LIKE '%#quoted'") for t in ("new_records", "base.records")
    ):
        _leave_out_repeated_history(builder)
    builder.db.execute(_CHOOSE)
    if builder.count(_CONTESTED):
        builder.db.execute(_OUTRANK)
    counts = {name: Counts(*numbers) for name, *numbers in builder.rows(_COUNT)}
    conflicts = [
        (name, Problem(item, f"The id {doc_id!r} is already held by {held_in} (source {holder}). "
                             "Give one of them another id or name."))
        for name, item, doc_id, holder, held_in in builder.rows(_CONFLICTS)
    ]  # fmt: skip
    differs = any(c.added or c.changed or c.removed for c in counts.values())
    return Plan(
        counts,
        conflicts,
        frozenset(doc_id for (doc_id,) in builder.rows(_NO_LONGER_PUBLIC)),
        differs or builder.rows(_ITEMS_DIFFER)[0][0],
    )
