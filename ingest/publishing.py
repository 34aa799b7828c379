"""The ingest lock, and the changes to a home that only its holder may make."""

import errno
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import duckdb
from filelock import FileLock, Timeout

from caselore.core.errors import BusyError, CaseloreError
from caselore.core.files import PARTIAL_SUFFIX, flush_to_disk
from caselore.core.home import Home
from caselore.retrieval.pointer import Pointer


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
    for state in (home.pointer_file.name, home.withdrawn_file.name, "erasures.json"):
        for partial in home.path.glob(f".{state}.*{PARTIAL_SUFFIX}"):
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
