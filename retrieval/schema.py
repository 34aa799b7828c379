"""The stored form of a snapshot: one DuckDB file. docs/storage.md describes each table."""

import json
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
from pydantic import BaseModel, ConfigDict, Field

from caselore.core.errors import DamagedError, NewerFormatError
from caselore.core.files import file_version
from caselore.core.records import Audience
from caselore.core.settings.retrieval import EmbeddingSettings

SNAPSHOT_FORMAT = 1
DATABASE_FILE = "knowledge.duckdb"
# Named, so that a later DuckDB does not start writing files that an earlier one cannot read.
STORAGE_VERSION = "v1.3.0"

Connection = duckdb.DuckDBPyConnection

ITEM_COLUMNS = "source_name TEXT, item TEXT, fingerprint TEXT, problems JSON"
RECORD_COLUMNS = """
    source_name TEXT, item TEXT, doc_id TEXT, kind TEXT, audience TEXT, updated_at TEXT,
    modified_at TEXT, digest TEXT, text_digest TEXT, document TEXT
"""
DOCUMENT_COLUMNS = """
    doc_id TEXT, source_name TEXT, source TEXT, title TEXT, url TEXT, kind TEXT, audience TEXT,
    ticket JSON, updated_at TEXT, metadata JSON, item TEXT, digest TEXT, text_digest TEXT
"""
# A snapshot's chunks also have `vector FLOAT[n]`.
CHUNK_COLUMNS = """
    chunk_id TEXT, doc_id TEXT, position INTEGER, section TEXT, page INTEGER, text TEXT,
    links JSON, layout JSON, terms TEXT, digest TEXT
"""


class SourceState(BaseModel):
    model_config = ConfigDict(frozen=True)

    audience: Audience | None = None
    tags: tuple[str, ...] = ()
    cursor: dict[str, Any] = Field(default_factory=dict)


class Recipe(BaseModel):
    """How documents became chunks, vectors and weights."""

    model_config = ConfigDict(frozen=True)

    embedding: EmbeddingSettings
    encoder_identity: str
    chunk_tokens: int
    chunker_version: int
    analyser_version: int
    bm25_k1: float
    bm25_b: float

    @property
    def vector_space(self) -> str:
        return f"{self.encoder_identity}:{self.embedding.runtime}"

    @property
    def chunking(self) -> tuple[object, ...]:
        return (self.vector_space, self.chunk_tokens, self.chunker_version, self.analyser_version)


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    created_at: str
    documents: int
    chunks: int
    dimensions: int
    recipe: Recipe
    safeguards: str  # a digest of the erasures and redaction rules that were applied
    sources: dict[str, SourceState]
    rewritten_at: str = ""  # when every row was last written afresh; empty if that is not known
    changed_chunks: int = 0  # how many have been replaced or added in place since


_idle: dict[int, Connection] = {}  # by process, since a fork cannot use its parent's


def connect(path: Path | None = None, *, spill_to: Path | None = None) -> Connection:
    """A DuckDB connection that downloads nothing, prints nothing, and bounds its memory."""
    connection = duckdb.connect(
        str(path or ":memory:"),
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": "768MB",
            "temp_directory": str(spill_to or ""),
        },
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


@contextmanager
def borrowed() -> Iterator[Connection]:
    """A connection to attach snapshots to, and read them for a moment.

    Starting DuckDB takes 40 ms, so it is kept for the next reader unless something went wrong.
    """
    connection = _idle.pop(os.getpid(), None) or connect()
    with ExitStack() as on_error:
        on_error.callback(connection.close)
        yield connection
        attached = "SELECT database_name FROM duckdb_databases() WHERE path IS NOT NULL"
        for (name,) in connection.execute(attached).fetchall():
            connection.execute(f"DETACH {name}")
        on_error.pop_all()
    _idle[os.getpid()] = connection


def attach(connection: Connection, folder: Path, name: str, *, write: bool = False) -> None:
    quoted = str(folder / DATABASE_FILE).replace("'", "''")
    options = f"STORAGE_VERSION '{STORAGE_VERSION}', ROW_GROUP_SIZE 16384" if write else "READ_ONLY"
    connection.execute(f"ATTACH '{quoted}' AS {name} ({options})")


def open_stored(connection: Connection, folder: Path, name: str) -> Manifest:
    """Attach a snapshot read-only, and return its manifest."""
    try:
        attach(connection, folder, name)
        meta = dict(connection.execute(f"SELECT key, value FROM {name}.meta").fetchall())
    except duckdb.Error as error:
        cause = str(error).splitlines()[0]
        raise DamagedError(f"The snapshot {folder} cannot be opened ({cause})") from error
    if int(meta["format"]) > SNAPSHOT_FORMAT:
        raise NewerFormatError(folder, int(meta["format"]), SNAPSHOT_FORMAT)
    return Manifest.model_validate(json.loads(meta["manifest"]))


def read_manifest(folder: Path) -> Manifest:
    """A snapshot's manifest. It is remembered for as long as the file is unchanged."""
    return _read_manifest(folder, file_version(folder / DATABASE_FILE))


@lru_cache(maxsize=16)
def _read_manifest(folder: Path, version: object) -> Manifest:
    with borrowed() as connection:
        return open_stored(connection, folder, "kept")


def stream(connection: Connection, sql: str, size: int = 1024) -> Iterator[list[Any]]:
    """A large result in batches of rows, leaving the connection free for other statements."""
    with connection.cursor() as cursor:
        cursor.execute(sql)
        while rows := cursor.fetchmany(size):
            yield rows


def stream_rows(connection: Connection, sql: str) -> Iterator[Any]:
    for rows in stream(connection, sql):
        yield from rows
