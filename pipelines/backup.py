"""A whole home as one zip file, made while it is being served."""

import json
import os
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from caselore.core.clock import timestamp
from caselore.core.errors import CaseloreError, UsageError
from caselore.core.files import PARTIAL_SUFFIX, flush_to_disk
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.ingest.publishing import ingest_lock
from caselore.pipelines.erasure import apply_erasures

BACKUP_FORMAT = 1
LABEL_FILE = "backup.json"
PREFECT_FOLDER = "prefect"
_PASSING = (".lock", "-wal", "-shm", "-journal", PARTIAL_SUFFIX)


def back_up(home: Home, settings: Settings, file: Path) -> None:
    if not (home.settings_file.exists() or home.pointer_file.exists() or home.state_file.exists()):
        raise CaseloreError(f"There is no home at {home.path}; name the right one with --home.")
    if file.is_relative_to(home.path):
        raise UsageError("Keep the backup outside the home, or erased text would stay in it.")
    if file.exists():
        raise UsageError(f"{file} exists already; give the backup a new name.")
    with ingest_lock(home, settings.ingest.lock_wait_seconds):
        apply_erasures(home, settings)
        try:
            _write_archive(home, file)
        except OSError as error:
            raise CaseloreError(
                f"The backup {file} could not be made ({error.strerror}: "
                f"{error.filename or file}). Check the folder, its permissions and the free space."
            ) from error
        except sqlite3.DatabaseError as error:
            raise CaseloreError(
                f"A database in {home.path} could not be copied ({error}), so no backup was made. "
                "Check the free space; if it is damaged, restore an earlier backup."
            ) from error


def is_database(file: Path) -> bool:
    # Told by name: opening and closing the file would drop this process's SQLite locks on it.
    return file.suffix in (".sqlite", ".sqlite3", ".db")


def copy_database(source: Path, target: Path) -> None:
    """One consistent state, though other processes are using either file."""
    with (
        closing(sqlite3.connect(source, timeout=30)) as reading,
        closing(sqlite3.connect(target, timeout=30)) as writing,
    ):
        reading.backup(writing)
        writing.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def lasting_files(home: Home) -> Iterator[Path]:
    """All that cannot be made again, relative to the home."""
    passing = (home.cache, home.work, home.path / PREFECT_FOLDER)
    for folder, folders, names in os.walk(home.path):
        folders[:] = sorted(name for name in folders if Path(folder, name) not in passing)
        for file in (Path(folder, name) for name in sorted(names)):
            if not file.name.endswith(_PASSING) and file.is_file():
                yield file.relative_to(home.path)


def _write_archive(home: Home, file: Path) -> None:
    home.work.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=home.work) as scratch,
        tempfile.TemporaryDirectory(PARTIAL_SUFFIX, f".{file.name}.", file.parent) as beside,
    ):
        partial = Path(beside, file.name)
        partial.touch(mode=0o600)
        with zipfile.ZipFile(
            partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            label = {"format": BACKUP_FORMAT, "created_at": timestamp()}
            archive.writestr(LABEL_FILE, json.dumps(label))
            for number, name in enumerate(lasting_files(home)):
                if is_database(name):
                    copy_database(home.path / name, Path(scratch, str(number)))
                    archive.write(Path(scratch, str(number)), name)
                else:
                    archive.write(home.path / name, name)
        flush_to_disk(partial)
        partial.rename(file)
    flush_to_disk(file.parent)
