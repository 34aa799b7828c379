"""SQLite in WAL mode with numbered migrations, shared by the server and the command line."""

import json
import logging
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from caselore.core.errors import BusyError, CaseloreError, DamagedError, NewerFormatError
from caselore.core.files import PARTIAL_SUFFIX, locked
from caselore.core.home import Home

_log = logging.getLogger(__name__)

Migrations = Sequence[Sequence[str | Callable[[sqlite3.Connection], None]]]

_WAIT_SECONDS = 30
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_NO_ROOM = (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL)
_UNAVAILABLE = (
    *(sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM),
    *(*_NO_ROOM, sqlite3.SQLITE_BUSY),
)


class StorageError(CaseloreError, sqlite3.OperationalError):
    """A database that is whole, but cannot be used now."""

    code = "storage_unavailable"


@contextmanager
def if_storable(what: str) -> Iterator[None]:
    """For records that a full disk may cost, so that it does not cost the work that they record."""
    try:
        yield
    except StorageError as error:
        _log.warning("%s was not stored: %s", what, error)


class Database:
    """One component's tables in a SQLite file, or in memory when `path` is None.

    `migrations[n]` holds the steps that take the component from format n to n + 1. All that are
    due run in one transaction, so a killed migration changes nothing.
    The file is opened on first use, and threads take turns. A home's state file must be whole.
    Any other is a cache, and starts again if it cannot be opened.
    """

    def __init__(self, path: Path | None, component: str, migrations: Migrations) -> None:
        self._path, self._component, self._migrations = path, component, migrations
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._home = Home(path.parent) if path and Home(path.parent).state_file == path else None

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[sqlite3.Row]:
        """Read rows. Reading never creates the file."""
        with self._lock, self._explaining():
            if self._is_absent():
                return self._query_blank(sql, parameters)
            try:
                connection = self._connect()
            except sqlite3.OperationalError as error:
                if not (self._path and _code(error) in _NO_ROOM):
                    raise
                with closing(open_to_read(self._path)) as db:
                    if (found := self._format(db)) == 0:
                        return self._query_blank(sql, parameters)
                    if found < len(self._migrations):
                        raise
                    return db.execute(sql, parameters).fetchall()
            return connection.execute(sql, parameters).fetchall()

    def _query_blank(self, sql: str, parameters: Sequence[Any]) -> list[sqlite3.Row]:
        with closing(Database(None, self._component, self._migrations)) as blank:
            return blank.query(sql, parameters)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Write all of a change or none of it. A transaction within another is part of that one."""
        with self._lock, self._explaining():
            if self._connection and self._connection.in_transaction:
                yield self._connection
                return
            with _writing(self._connect()) as connection:
                yield connection

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> int:
        """Run one statement that writes, and return the number of rows that it changed."""
        with self.transaction() as db:
            return db.execute(sql, parameters).rowcount

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction() as db:
            db.executemany(sql, rows)

    def scrub(self) -> None:
        """Remove every trace of deleted rows from the file and its write-ahead log.

        `secure_delete` alone is not enough. When SQLite moves a row to another page it may leave a
        copy in the first page's unused space, which deleting the row does not overwrite.
        """
        with self._lock, self._explaining():
            if self._path is None or self._is_absent():
                return
            connection = self._connect()
            connection.execute("VACUUM")
            if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise BusyError(
                    f"Another program keeps reading {self._path}, so deleted text may remain "
                    "in it. Close that program and delete again."
                )

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._closing()
                self._connection = None

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if _code(error) in _DAMAGE:
                raise DamagedError(f"{self._path} is damaged ({error})") from error
            if _code(error) in _UNAVAILABLE:
                raise StorageError(
                    f"{self._path} cannot be used ({error}). Check the free disk space and the "
                    "permissions; `caselore repair --dry-run` lists what is wrong."
                ) from error
            raise

    def _is_absent(self) -> bool:
        """Whether the file is yet to be made. A connection to one that was replaced is closed."""
        if self._path is None:
            return False
        try:
            status = self._path.stat()
        except (FileNotFoundError, NotADirectoryError):
            self.close()
            if self._home and self._home.has_had("state"):
                raise DamagedError(f"{self._path} is missing") from None
            return True
        if self._home and not status.st_size:  # SQLite would take it for a new one
            raise DamagedError(f"{self._path} is empty")
        if status.st_ino != self._inode:
            self.close()
            self._inode = status.st_ino
        return False

    def _connect(self) -> sqlite3.Connection:
        if self._path and self._is_absent():
            _create(self._path)
            self._is_absent()
        if self._connection is None:
            try:
                self._connection = self._open()
            except sqlite3.DatabaseError as error:
                if self._home or not self._path or _code(error) not in _DAMAGE:
                    raise
                for file in self._path.parent.glob(f"{self._path.name}*"):
                    file.unlink(missing_ok=True)
                return self._connect()
            self._closing = weakref.finalize(self, self._connection.close)
            if self._home:
                with suppress(OSError):  # a home that is only read needs no mark
                    self._home.mark("state")
        return self._connection

    def _open(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path or ":memory:",
            timeout=_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.row_factory = sqlite3.Row
        try:
            self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        current = self._format(connection) == len(self._migrations)
        _use_write_ahead_log(connection)
        connection.executescript("PRAGMA synchronous=NORMAL; PRAGMA secure_delete=ON")
        if current:
            return
        with _writing(connection):
            connection.execute(
                "CREATE TABLE IF NOT EXISTS formats (component TEXT PRIMARY KEY, version INTEGER)"
            )
            for migration in self._migrations[self._format(connection) :]:
                for step in migration:
                    step(connection) if callable(step) else connection.execute(step)
            connection.execute(
                "REPLACE INTO formats VALUES (?, ?)", (self._component, len(self._migrations))
            )

    def _format(self, connection: sqlite3.Connection) -> int:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'formats'").fetchall():
            return 0
        rows = connection.execute(
            "SELECT version FROM formats WHERE component = ?", (self._component,)
        ).fetchall()
        found: int = rows[0][0] if rows else 0
        if found > len(self._migrations):
            raise NewerFormatError(self._path, found, len(self._migrations))
        return found


def open_to_read(file: Path) -> sqlite3.Connection:
    """A connection that also works on a full disk, where SQLite cannot make its shared memory."""
    connection = sqlite3.connect(file, timeout=_WAIT_SECONDS)
    try:
        connection.execute("SELECT 1 FROM sqlite_master LIMIT 1").fetchall()
    except sqlite3.DatabaseError as error:
        connection.close()
        log = Path(f"{file}-wal")
        if _code(error) not in _NO_ROOM or (log.exists() and log.stat().st_size):
            raise
        # With no shared memory and no log, nobody is writing, and the file holds everything.
        connection = sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)
    connection.row_factory = sqlite3.Row
    return connection


def is_database(file: Path) -> bool:
    # Told by name: opening and closing the file would drop this process's SQLite locks on it.
    return file.suffix in (".sqlite", ".sqlite3", ".db")


def is_sound(file: Path, *, thorough: bool = True) -> bool:
    """False for a file that is missing, empty or damaged. `thorough` reads every page."""
    if not file.exists() or not file.stat().st_size:
        return False
    sql = (
        "PRAGMA quick_check"
        if thorough
        else "SELECT 'ok' FROM (SELECT count(*) FROM sqlite_master)"
    )
    try:
        with closing(sqlite3.connect(file, timeout=_WAIT_SECONDS)) as db:
            return bool(db.execute(sql).fetchall() == [("ok",)])
    except sqlite3.DatabaseError as error:
        return _code(error) in _UNAVAILABLE  # locked or read-only is no reason to replace it


def _code(error: sqlite3.Error) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _create(path: Path) -> None:
    """Put a new database in place whole, so that an empty file always means damage."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(path.with_suffix(".lock")):
        if not path.exists():
            partial = path.with_suffix(PARTIAL_SUFFIX)
            partial.unlink(missing_ok=True)
            with closing(sqlite3.connect(partial)) as db:
                db.execute("PRAGMA journal_mode=WAL")
            partial.rename(path)


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # SQLite does not apply its busy timeout while two processes switch a new file to WAL.
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


@contextmanager
def _writing(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield connection
    except BaseException:
        connection.rollback()
        raise
    connection.commit()


_GIVEN = "(SELECT value FROM json_each(?))"


class Where:
    """Conditions that must all hold. One that is added with the value None is left out."""

    def __init__(self, **equal: object) -> None:
        """The columns that must have these values. Here None stands for NULL."""
        self.sql = " AND ".join(["1", *(f"{column} IS ?" for column in equal)])
        self.values: list[Any] = [*equal.values()]

    def add(self, condition: str, value: Any) -> "Where":
        if value is not None:
            self.sql += f" AND {condition}"
            self.values.append(value)
        return self

    def among(self, column: str, values: Iterable[Any] | None) -> "Where":
        if values is not None and not (values := [*values]):
            self.sql += " AND 0"  # so that SQLite reads no row
        return self.add(f"{column} IN {_GIVEN}", json.dumps(values)) if values else self

    def overlaps(self, column: str, values: Iterable[str] | None) -> "Where":
        """The column is a JSON list that holds one of the values."""
        condition = f"EXISTS (SELECT 1 FROM json_each({column}) WHERE value IN {_GIVEN})"
        return self if values is None else self.add(condition, json.dumps([*values]))

    def owned_by(self, users: Iterable[str | None] | None) -> "Where":
        """A None among the users stands for rows that have no user."""
        return self.among("ifnull(user, '')", None if users is None else [u or "" for u in users])
