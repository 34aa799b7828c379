"""The search index beside a snapshot's database. It is derived, and rebuilt when it is not whole.

It has up to two segments. `main` holds the rows of the last time that everything was written, and
later snapshots link to its files, or copy them less the words that have gone. `recent` holds the
rows added since. `live.npy` says which of main's documents have not been replaced. Those, then
recent's, are the database's rows in order.
"""

import fcntl
import json
import os
import shutil
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from caselore.core.errors import CaseloreError, DamagedError
from caselore.core.files import PARTIAL_SUFFIX, file_version, flush_to_disk
from caselore.core.vectors import Floats, Mask, Rows
from caselore.retrieval.bm25 import Bm25, terms_left, write_postings
from caselore.retrieval.schema import (
    DATABASE_FILE,
    Connection,
    Manifest,
    connect,
    open_stored,
    stream,
)
from caselore.retrieval.vectors import Vectors, write_vectors

INDEX_FOLDER = "index-2"
_CONTENTS = "contents.json"  # each file's size and checksum
_ALWAYS_CHECKED_BYTES = 4 * 2**20  # reading larger files through would slow every start
_BATCH = 8192
_WORDED = ("main.documents.jsonl", "main.chunks.jsonl", "main.terms.json")

_CHUNK = """json_object('chunk_id', chunk_id, 'section', section, 'page', page, 'text', text,
                        'links', links, 'layout', layout)"""
_DOCUMENT = """json_object('doc_id', doc_id, 'source', source, 'title', title, 'url', url,
                           'kind', kind, 'audience', audience, 'ticket', ticket,
                           'updated_at', updated_at, 'metadata', metadata)"""
_TRAITS = """audience = 'public' AS public, kind = 'article' AS article,
             coalesce((ticket ->> 'solved') = 'true', false) AS solved"""
# NumPy parses each file's header, which before Python 3.11.8 can fail in two threads at once.
_loading = threading.Lock()


class Index:
    """An index, open for reading. Its rows and document numbers count the live ones only."""

    def __init__(self, index: Path, manifest: Manifest, folder: Path) -> None:
        self._folder, self._versions = folder, _versions(folder)
        self._is_stored, self._failed_check = index.parent == folder, False
        with _loading:
            self._load(index, manifest)

    def _load(self, index: Path, manifest: Manifest) -> None:
        stems = [index / name for name in ("main", "recent") if (index / f"{name}.i8").exists()]
        live_documents, owners = np.load(index / "live.npy"), np.load(index / "main.owners.npy")
        for stem in stems[1:]:
            added = np.load(f"{stem}.owners.npy")
            owners = np.concatenate([owners, added + len(live_documents)])
            live_documents = np.append(live_documents, np.ones(added[-1] + 1, bool))
        live = live_documents[owners]
        self.owners = (np.cumsum(live_documents, dtype=np.int32) - 1)[owners[live]]
        traits = [_load_arrays(f"{stem}.traits.npz") for stem in stems]
        self.traits: dict[str, Mask] = {
            name: np.concatenate([own[name] for own in traits])[live_documents]
            for name in traits[0]
        }
        self.chunks = Lines([Path(f"{stem}.chunks") for stem in stems], live)
        self.documents = Lines([Path(f"{stem}.documents") for stem in stems], live_documents)
        self.vectors = Vectors(stems, live)
        self.bm25 = Bm25.load(stems, live, k1=manifest.recipe.bm25_k1, b=manifest.recipe.bm25_b)

    @property
    def is_damaged(self) -> bool:
        """Whether a line that was read, or a file that `verify` read, failed its checksum."""
        return self._failed_check or self.chunks.is_damaged or self.documents.is_damaged

    def verify(self) -> None:
        """Read every file through, which takes too long for a request or a command to wait."""
        try:
            self._failed_check = self._is_stored and not index_is_whole(self._folder, thorough=True)
        except OSError:
            self._failed_check = True

    def has_changed(self) -> bool:
        """Whether a file of the snapshot was changed or removed since it was opened."""
        return _versions(self._folder) != self._versions


def open_index(
    connection: Connection, folder: Path, manifest: Manifest, *, thorough: bool = False
) -> Index:
    """The index of the database attached as `snapshot`, rebuilt first if it is not whole."""

    def is_usable() -> bool:
        has_sums = (folder / INDEX_FOLDER / "main.chunks.sums.npy").exists()  # 0.2 wrote none
        return has_sums and index_is_whole(folder, thorough=thorough)

    with _locked(folder, fcntl.LOCK_SH):
        if is_usable():
            return Index(folder / INDEX_FOLDER, manifest, folder)
    if not os.access(folder, os.W_OK) and folder.exists():
        with tempfile.TemporaryDirectory() as elsewhere:  # open files outlive their folder
            build_index(connection, Path(elsewhere), manifest)
            return Index(Path(elsewhere, INDEX_FOLDER), manifest, folder)
    with _locked(folder, fcntl.LOCK_EX):
        if not is_usable():  # another reader may have been quicker
            _rebuild(connection, folder, manifest)
        return Index(folder / INDEX_FOLDER, manifest, folder)


def _versions(folder: Path) -> dict[Path, object]:
    files = (folder / DATABASE_FILE, *folder.glob(f"{INDEX_FOLDER}/*"))
    return {file: file_version(file) for file in files}


def index_is_whole(folder: Path, *, thorough: bool = False) -> bool:
    """Whether every file has its size, and its checksum if it is small or the check `thorough`."""
    index = folder / INDEX_FOLDER
    try:
        contents = json.loads((index / _CONTENTS).read_bytes())
        return "live.npy" in contents and all(
            (index / name).stat().st_size == size
            and ((size > _ALWAYS_CHECKED_BYTES and not thorough) or _crc(index / name) == checksum)
            for name, (size, checksum) in contents.items()
        )
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError, AttributeError):
        return False


def rebuild_index(folder: Path) -> None:
    """Derive a snapshot's index again. Readers that have the old one open are not disturbed."""
    with closing(connect()) as connection, _locked(folder, fcntl.LOCK_EX):
        _rebuild(connection, folder, open_stored(connection, folder, "snapshot"))


def build_index(connection: Connection, folder: Path, manifest: Manifest) -> None:
    """Derive the whole index of the database attached as `snapshot`."""
    with _writing(folder, {}) as index:
        _write_segment(connection, index / "main", manifest, skipped=(0, 0))
        np.save(index / "live.npy", np.ones(manifest.documents, bool))


def update_index(
    connection: Connection, folder: Path, manifest: Manifest, base: Path, replaced: Rows
) -> None:
    """Derive the index of a database that is the base's, less `replaced`, plus rows at its end.

    `replaced` holds the base's document numbers.
    """
    earlier = base / INDEX_FOLDER
    live, owners = np.load(earlier / "live.npy"), np.load(earlier / "main.owners.npy")
    places = np.flatnonzero(live)
    live[places[replaced[replaced < len(places)]]] = False
    contents = json.loads((earlier / _CONTENTS).read_bytes())
    shared = {name: entry for name, entry in contents.items() if name.startswith("main.")}
    # The files that hold words are copied, once main has lost a document.
    worded = _WORDED if (replaced < len(places)).any() else ()
    if any(_crc(earlier / name) != shared.pop(name)[1] for name in worded):
        build_index(connection, folder, manifest)  # a new checksum would hide the damage
        return
    with _writing(folder, shared) as index:
        if worded:
            _copy_live_lines(earlier / "main.documents", index, live)
            _copy_live_lines(earlier / "main.chunks", index, live[owners])
            (index / "main.terms.json").write_text(terms_left(earlier / "main", live[owners]))
        for name in shared:
            try:
                os.link(earlier / name, index / name)
            except OSError:  # some file systems have no hard links
                flush_to_disk(shutil.copyfile(earlier / name, index / name))
        np.save(index / "live.npy", live)
        if live.sum() < manifest.documents:
            skipped = (int(live.sum()), int(live[owners].sum()))
            _write_segment(connection, index / "recent", manifest, skipped=skipped)


def _copy_live_lines(stem: Path, index: Path, live: Mask) -> None:
    """Copy a file of lines, with spaces over those that are not live."""
    offsets = np.load(f"{stem}.npy")
    with shutil.copyfile(f"{stem}.jsonl", index / f"{stem.name}.jsonl").open("r+b") as file:
        for line in np.flatnonzero(~live):
            file.seek(offsets[line])
            file.write(b" " * int(offsets[line + 1] - offsets[line] - 1))


def _rebuild(connection: Connection, folder: Path, manifest: Manifest) -> None:
    try:
        build_index(connection, folder, manifest)
    except (duckdb.Error, OSError) as error:
        if isinstance(error, FileNotFoundError):  # the snapshot was pruned meanwhile
            raise
        raise CaseloreError(
            f"The search index of {folder} could not be built ({str(error).splitlines()[0]}). "
            "Check the free disk space, then run `caselore repair`."
        ) from error


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    """Locks the folder itself, because a lock file would bring a pruned folder back."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _writing(folder: Path, shared: dict[str, Any]) -> Iterator[Path]:
    """Gives an empty folder, which then becomes the index. `shared` lists the files linked in."""
    partial = folder / f"{INDEX_FOLDER}{PARTIAL_SUFFIX}"
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        yield partial
        written = [file for file in partial.iterdir() if file.name not in shared]
        contents = {file.name: (file.stat().st_size, _crc(file)) for file in written}
        (partial / _CONTENTS).write_text(json.dumps(shared | contents))
        for path in (*written, partial / _CONTENTS, partial):
            flush_to_disk(path)
        shutil.rmtree(folder / INDEX_FOLDER, ignore_errors=True)
        partial.rename(folder / INDEX_FOLDER)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _write_segment(
    connection: Connection, stem: Path, manifest: Manifest, *, skipped: tuple[int, int]
) -> None:
    """Index the documents and chunks that come after the `skipped` ones."""
    documents = _rows_after(connection, "snapshot.documents", skipped[0])
    chunks = _rows_after(connection, "snapshot.chunks", skipped[1])
    _write_lines(f"{stem}.documents", stream(connection, f"SELECT {_DOCUMENT} {documents}"))
    _write_lines(f"{stem}.chunks", stream(connection, f"SELECT {_CHUNK} {chunks}"))
    traits: dict[str, Any] = connection.execute(f"SELECT {_TRAITS} {documents}").fetchnumpy()
    np.savez(f"{stem}.traits.npz", **traits)
    firsts = connection.execute(f"SELECT position = 0 AS first {chunks}").fetchnumpy()["first"]
    np.save(f"{stem}.owners.npy", np.cumsum(firsts, dtype=np.int32) - 1)
    write_vectors(stem, _vectors(connection, f"SELECT vector {chunks}"), manifest.dimensions)
    terms = stream(connection, f"SELECT terms {chunks}", _BATCH)
    write_postings(stem, ([text.split() for (text,) in rows] for rows in terms))


def _rows_after(connection: Connection, table: str, skipped: int) -> str:
    """A FROM clause that does not read the skipped rows, as OFFSET would."""
    if not skipped:
        return f"FROM {table}"
    [(first,)] = connection.execute(
        f"SELECT rowid FROM {table} LIMIT 1 OFFSET {skipped}"
    ).fetchall()
    return f"FROM {table} WHERE rowid >= {first}"


def _vectors(connection: Connection, sql: str) -> Iterator[Floats]:
    with connection.cursor() as cursor:
        for batch in cursor.sql(sql).to_arrow_reader(_BATCH):
            yield batch.column(0).flatten().to_numpy().reshape(len(batch), -1)


def _write_lines(stem: str, batches: Iterable[list[tuple[str]]]) -> None:
    lengths, sums = [0], []
    with Path(f"{stem}.jsonl").open("wb") as file:
        for line in (text.encode() + b"\n" for rows in batches for (text,) in rows):
            lengths.append(file.write(line))
            sums.append(zlib.crc32(line))
    np.save(f"{stem}.npy", np.cumsum(lengths, dtype=np.int64))
    np.save(f"{stem}.sums.npy", np.array(sums, np.uint32))


def _load_arrays(file: str) -> dict[str, Any]:
    with np.load(file) as arrays:
        return dict(arrays)


def _crc(file: Path) -> int:
    checksum = 0
    with file.open("rb") as opened:
        while block := opened.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


class Lines:
    """The live JSON lines by number, in microseconds where a DuckDB look-up takes milliseconds.

    Each is checked against its own checksum as it is read.
    """

    def __init__(self, stems: Sequence[Path], live: Mask) -> None:
        self._places = np.flatnonzero(live)
        self._segments, self.is_damaged = [], False
        for stem in stems:
            file = os.open(f"{stem}.jsonl", os.O_RDONLY)
            weakref.finalize(self, os.close, file)
            self._segments.append((file, np.load(f"{stem}.npy"), np.load(f"{stem}.sums.npy")))

    def __getitem__(self, number: int) -> Any:
        place, (file, offsets, sums) = self._places[number], self._segments[0]
        if place >= len(sums):
            place, (file, offsets, sums) = place - len(sums), self._segments[1]
        start, end = offsets[place : place + 2].tolist()
        line = os.pread(file, end - start, start) if 0 <= start < end else b""
        if zlib.crc32(line) != sums[place]:
            self.is_damaged = True
            raise DamagedError("The search index is damaged")
        return json.loads(line)
