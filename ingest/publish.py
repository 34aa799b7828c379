"""Writing what a builder holds as a snapshot, and making it live under the ingest lock."""

import errno
import secrets
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import duckdb
import numpy as np
from filelock import FileLock, Timeout

from caselore.core.clock import timestamp
from caselore.core.errors import BusyError, CaseloreError
from caselore.core.files import PARTIAL_SUFFIX, flush_to_disk
from caselore.core.home import Home
from caselore.ingest.build import SnapshotBuilder
from caselore.ingest.embed import dimensions_of
from caselore.retrieval import schema
from caselore.retrieval.index import build_index, index_is_whole, update_index
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.schema import Manifest, Recipe

_MOST_CHANGED = 0.1  # of the chunks; each publish indexes all the changed ones again
_REWRITE_AFTER = timedelta(days=7)

_RECORD_KEY = "source_name, item, doc_id"
_REMOVED_RECORDS = f"""
    base.records SEMI JOIN (FROM touched WHERE NOT keeps_old) USING (source_name, item)
    ANTI JOIN admitted_records USING ({_RECORD_KEY})
"""
_REPLACED = """
    CREATE OR REPLACE TABLE replaced AS
    FROM (SELECT doc_id, row_number() OVER () - 1 AS number FROM base.documents)
    ANTI JOIN kept USING (doc_id)
"""
_TABLES = """
    CREATE TABLE snapshot.items AS FROM next_items;
    CREATE TABLE snapshot.records AS FROM next_records;
    CREATE TABLE snapshot.meta (key TEXT, value TEXT);
"""
_SORTED_DOCUMENTS = """
    CREATE TABLE snapshot.documents AS
    FROM (FROM new_documents UNION ALL FROM base.documents SEMI JOIN kept USING (doc_id))
    ORDER BY doc_id
"""
_APPEND_NEW = """
    INSERT INTO snapshot.documents FROM new_documents ORDER BY doc_id;
    INSERT INTO snapshot.chunks
    SELECT new_chunks.*, vector
    FROM new_chunks JOIN new_vectors USING (digest) ORDER BY doc_id, position;
"""
# Joining and sorting rows this wide outgrows any memory limit, so it is done a slice at a time.
_SLICE_CHUNKS = 30_000
_SLICE_STARTS = """
    SELECT min(doc_id) FROM (
        SELECT doc_id, (sum(count(*)) OVER (ORDER BY doc_id) - count(*)) // ? AS slice
        FROM (SELECT doc_id FROM new_chunks UNION ALL SELECT doc_id FROM base.chunks)
        GROUP BY doc_id
    ) GROUP BY slice ORDER BY slice
"""
_IN_SLICE = "doc_id >= $1 AND ($2::TEXT IS NULL OR doc_id < $2)"
_NEW_CHUNKS = f"""
    WITH slice AS MATERIALIZED (FROM new_chunks WHERE {_IN_SLICE})
    SELECT slice.*, vector FROM slice
    JOIN (FROM new_vectors WHERE digest IN (SELECT digest FROM slice)) USING (digest)
"""
_KEPT_CHUNKS = f"""
    SELECT * REPLACE (vector::FLOAT[] AS vector) FROM base.chunks
    WHERE {_IN_SLICE} AND doc_id IN (FROM kept)
"""


def write_snapshot(
    builder: SnapshotBuilder,
    recipe: Recipe,
    safeguards: str,
    *,
    created_at: str | None = None,
    whole: bool = False,
) -> Path:
    """The new snapshot's folder, inside the builder's scratch space.

    The database is always a new file, since DuckDB keeps the bytes of deleted rows. A small change
    keeps the base's order of rows, and so most of its index. `whole` forbids that, as does
    `created_at`, which is given when a kept snapshot is written again.
    """
    base = None if whole or created_at else _base_to_amend(builder, recipe, safeguards)
    created_at = created_at or timestamp()
    stamp = created_at.replace("-", "").replace(":", "")
    folder = builder.folder / f"{stamp}-{secrets.token_hex(3)}"
    folder.mkdir()
    dimensions = dimensions_of(builder, recipe)
    schema.attach(builder.db, folder, "snapshot", write=True)
    if base:
        builder.db.execute("SET force_compression = 'uncompressed'")  # which is most of the time
    builder.db.execute(_TABLES)
    if base:
        _copy_kept_rows(builder)
        builder.db.execute(_APPEND_NEW)
    else:
        builder.db.execute(_SORTED_DOCUMENTS)
        _write_chunks(builder, dimensions)
    manifest = Manifest(
        created_at=created_at,
        documents=builder.count("snapshot.documents"),
        chunks=builder.count("snapshot.chunks"),
        dimensions=dimensions,
        recipe=recipe,
        safeguards=safeguards,
        sources=builder.sources,
        rewritten_at=builder.base.rewritten_at if base and builder.base else timestamp(),
        changed_chunks=_changed_chunks(builder) if base else 0,
    )
    builder.rows(
        "INSERT INTO snapshot.meta VALUES ('format', ?), ('manifest', ?)",
        str(schema.SNAPSHOT_FORMAT),
        manifest.model_dump_json(),
    )
    builder.db.execute("CHECKPOINT snapshot")
    if base:
        replaced = builder.db.execute("SELECT number FROM replaced").fetchnumpy()["number"]
        update_index(builder.db, folder, manifest, base, np.asarray(replaced, np.intp))
    else:
        build_index(builder.db, folder, manifest)
    builder.db.execute("DETACH snapshot")
    flush_to_disk(folder / schema.DATABASE_FILE)
    flush_to_disk(folder)
    return folder


def _base_to_amend(builder: SnapshotBuilder, recipe: Recipe, safeguards: str) -> Path | None:
    """The base's folder, if its index may be reused.

    A reused index keeps the vectors of the rows that have gone, though not their words. So none is
    reused after an erasure, a new redaction rule or a removal, or for more than a week.
    """
    base, folder = builder.base, builder.home.snapshots / str(builder.base_id)
    if (
        base is None
        or base.safeguards != safeguards
        or base.recipe.chunking != recipe.chunking
        or base.rewritten_at < timestamp(datetime.now(UTC) - _REWRITE_AFTER)
        or not base.sources.keys() <= builder.sources.keys()
        or builder.count(_REMOVED_RECORDS)
    ):
        return None
    builder.db.execute(_REPLACED)
    is_small = _changed_chunks(builder) <= _MOST_CHANGED * base.chunks
    return folder if is_small and index_is_whole(folder) else None


def _changed_chunks(builder: SnapshotBuilder) -> int:
    """How many chunks will have been replaced or added since every row was last written."""
    assert builder.base is not None
    replaced = builder.count("base.chunks SEMI JOIN replaced USING (doc_id)")
    return builder.base.changed_chunks + max(replaced, builder.count("new_chunks"))


def _copy_kept_rows(builder: SnapshotBuilder) -> None:
    """The base's unchanged rows, in their order. A join might not keep that, and a mask does."""
    for table in ("documents", "chunks"):
        sql = f"SELECT rowid AS row FROM base.{table} SEMI JOIN kept USING (doc_id)"
        mask = np.full(builder.rows(f"SELECT max(rowid) + 1 FROM base.{table}")[0][0] or 1, b"0")
        mask[builder.db.execute(sql).fetchnumpy()["row"]] = b"1"
        builder.db.execute(
            f"""CREATE TABLE snapshot.{table} AS FROM base.{table}
                WHERE get_bit('{mask.tobytes().decode()}'::BIT, rowid::INT) = 1"""
        )


def _write_chunks(builder: SnapshotBuilder, dimensions: int) -> None:
    columns = f"{schema.CHUNK_COLUMNS}, vector FLOAT[{dimensions}]"
    builder.db.execute(f"CREATE TABLE snapshot.chunks ({columns})")
    chunks = f"{_NEW_CHUNKS} UNION ALL {_KEPT_CHUNKS}" if builder.base else _NEW_CHUNKS
    starts = [start for (start,) in builder.rows(_SLICE_STARTS, _SLICE_CHUNKS)]
    for start, end in pairwise([*starts, None]):
        sql = f"INSERT INTO snapshot.chunks FROM ({chunks}) ORDER BY doc_id, position"
        builder.rows(sql, start, end)


@contextmanager
def ingest_lock(home: Home, wait_seconds: float, *, tidy: bool = True) -> Iterator[None]:
    """Be the home's only writer. The system frees the lock when its holder dies."""
    home.create()
    lock = FileLock(home.path / "ingest.lock")
    with _explaining_disk_errors(home):
        try:
            lock.acquire(timeout=wait_seconds)
        except Timeout as error:
            raise BusyError(
                f"Another ingest (or a forget, backup or restore) is running in {home.path}; try "
                "again when it has finished, or set ingest.lock_wait_seconds to wait for it."
            ) from error
        try:
            if tidy:
                clear_leftovers(home)
            yield
        finally:
            lock.release()


def clear_leftovers(home: Home) -> None:
    """Remove what a killed run left behind, and the snapshots that are no longer kept."""
    kept = Pointer.load(home).snapshots
    stored = [*home.snapshots.iterdir()] if home.snapshots.exists() else []
    if stored and not home.pointer_file.exists():
        raise CaseloreError(
            f"{home.pointer_file} is missing. Restore it from a backup, or delete "
            f"{home.snapshots} to start again."
        )
    for folder in (home.work, *(folder for folder in stored if folder.name not in kept)):
        if folder.is_dir():
            shutil.rmtree(folder)
    for partial in home.path.glob(f".{home.pointer_file.name}.*{PARTIAL_SUFFIX}"):
        partial.unlink()


def publish(home: Home, folder: Path, *, keep: int) -> None:
    """Make a written snapshot live in one atomic step."""
    pointer = Pointer.load(home)
    switch(home, [folder], replace(pointer, snapshots=(folder.name, *pointer.snapshots)[:keep]))


def substitute(home: Home, old_id: str, folder: Path) -> None:
    """Put a rewritten snapshot in the place of a kept one."""
    pointer = Pointer.load(home)
    snapshots = tuple(folder.name if kept == old_id else kept for kept in pointer.snapshots)
    switch(home, [folder], replace(pointer, snapshots=snapshots))


def discard(home: Home, snapshot_id: str, *, hold: bool = False) -> None:
    """Stop keeping a snapshot. If it was live, the one before it takes over."""
    pointer = Pointer.load(home)
    snapshots = tuple(kept for kept in pointer.snapshots if kept != snapshot_id)
    switch(home, (), Pointer(snapshots, held=hold or pointer.held))


def switch(home: Home, folders: Iterable[Path], pointer: Pointer) -> None:
    """Move written snapshots in, replace the pointer, and remove the snapshots it does not name."""
    if not home.pointer_file.exists():
        Pointer().save(home)
    home.snapshots.mkdir(exist_ok=True)
    for folder in folders:
        folder.rename(home.snapshots / folder.name)
    flush_to_disk(home.snapshots)
    pointer.save(home)
    for folder in home.snapshots.iterdir():
        if folder.name not in pointer.snapshots and folder.is_dir():
            shutil.rmtree(folder)


@contextmanager
def _explaining_disk_errors(home: Home) -> Iterator[None]:
    try:
        yield
    except (
        OSError,
        sqlite3.OperationalError,
        duckdb.OperationalError,
        duckdb.FatalException,
    ) as error:
        writing = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, None)
        if isinstance(error, ConnectionError) or getattr(error, "errno", None) not in writing:
            raise
        raise CaseloreError(
            f"Writing to {home.path} failed ({str(error).splitlines()[0]}). The live snapshot is "
            "whole; free some disk space or check the permissions, then run this again."
        ) from error
