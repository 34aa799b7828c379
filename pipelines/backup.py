"""Backup, restore and rollback. None of them undoes a withdrawal."""

import json
import logging
import os
import secrets
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from caselore.core.clock import timestamp
from caselore.core.database import StorageError, Where, is_database, is_sound, open_to_read
from caselore.core.errors import (
    CaseloreError,
    DamagedError,
    ModelError,
    NewerFormatError,
    UsageError,
)
from caselore.core.files import PARTIAL_SUFFIX, flush_to_disk
from caselore.core.home import Home
from caselore.core.settings import Settings, load_settings, read_settings
from caselore.core.settings.editing import keep_spare
from caselore.erasure.enforce import (
    apply_to_backup,
    apply_withdrawals,
    keep_internal,
    note_published,
    note_settings,
    what_is_unknown,
)
from caselore.erasure.inventory import STORES
from caselore.erasure.records import finish_erasures
from caselore.erasure.refile import refile_backup
from caselore.ingest.publish import discard, ingest_lock, switch
from caselore.ingest.rewrite import is_whole
from caselore.learning.lessons import learn_from_snapshot
from caselore.learning.restoring import keep_decisions
from caselore.memory.storage import MemoryStorage
from caselore.pipelines.repair import find_faults, mend
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.snapshot import Snapshot
from caselore.state.keys import note_keys
from caselore.state.ledger import Ledger, ledger_lock
from caselore.state.revisions import merge_revisions, revised_since
from caselore.state.table import Table

_log = logging.getLogger(__name__)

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
        mendable, needed = [f for f in find_faults(home) if f.mend], home.settings_file.name
        if faults := [fault for fault in mendable if fault.stops_serving or fault.file == needed]:
            raise DamagedError(f"{faults[0].file} {faults[0].problem}, so no backup was made")
        try:
            apply_withdrawals(home, settings)
        except (OSError, StorageError):
            # A full disk is when a backup is most wanted, but it must hold nothing erased.
            ledger = Ledger.load(home)
            finished = [document.finished for document in ledger.documents.values()]
            if not all([*finished, *(event.finished for event in ledger.events.values())]):
                raise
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


def copy_database(source: Path, target: Path) -> None:
    """One consistent state, though other processes are using either file."""
    with (
        closing(open_to_read(source)) as reading,
        closing(sqlite3.connect(target, timeout=30)) as writing,
    ):
        reading.backup(writing)
        writing.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def lasting_files(home: Home) -> Iterator[Path]:
    """All that cannot be made again, relative to the home."""
    passing = (home.cache, home.work, home.path / PREFECT_FOLDER, home.damaged, home.recovery)
    for folder, folders, names in os.walk(home.path):
        in_snapshot = Path(folder).parent == home.snapshots  # its folders are its search index
        folders[:] = sorted(
            f for f in folders if Path(folder, f) not in passing and not in_snapshot
        )
        for file in (Path(folder, name) for name in sorted(names)):
            if not file.name.endswith(_PASSING) and file.is_file():
                yield file.relative_to(home.path)


def _write_archive(home: Home, file: Path) -> None:
    """It writes nothing in the home, whose disk may be full."""
    with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, f".{file.name}.", file.parent) as beside:
        partial = Path(beside, file.name)
        partial.touch(mode=0o600)
        with zipfile.ZipFile(
            partial, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            label = {"format": BACKUP_FORMAT, "created_at": timestamp()}
            archive.writestr(LABEL_FILE, json.dumps(label))
            # Read first: it must not call an erasure finished that a later copy has missed.
            ledger = Ledger.load(home).to_text()
            for name in lasting_files(home):
                if home.path / name in home.ledger_files:
                    archive.writestr(str(name), ledger)
                elif is_database(name):
                    copy_database(home.path / name, copy := Path(f"{partial}.copy"))
                    archive.write(copy, name)
                    copy.unlink()
                else:
                    archive.write(home.path / name, name)
        flush_to_disk(partial)
        partial.rename(file)
    flush_to_disk(file.parent)


def restore(home: Home, settings: Settings, file: Path) -> None:
    """The backup is unpacked, checked and erased from beside the home, and only then moved in."""
    if not zipfile.is_zipfile(file):
        raise _not_a_backup(file)
    with ingest_lock(home, settings.ingest.lock_wait_seconds, tidy=False):
        shutil.rmtree(home.work, ignore_errors=True)
        staged = Home(home.work / f"restore-{secrets.token_hex(4)}")
        try:
            _unpack(file, staged)
            then = Ledger.load(staged)
            _migrate(staged, settings)
            _prepare(home, settings)
            seen = Ledger.load(home)
            _keep_corrections(home, staged, settings)
            apply_to_backup(staged, home, settings, then)
            # Again under the lock, for what the server erased or revoked during the slow part.
            with ledger_lock(home):
                finish_erasures(MemoryStorage(home, settings))
                if Ledger.load(home) != seen:
                    apply_to_backup(staged, home, settings, then)
                _keep_todays_tables(home, staged)
                _keep_corrections(home, staged, settings)
                _move_in(staged, home)
        finally:
            shutil.rmtree(home.work, ignore_errors=True)
        if text := read_settings(home.settings_file):  # it may lack a source that was added later
            keep_spare(home, text)
        note_settings(home, restored := load_settings(home.settings_file))
        apply_withdrawals(home, restored)
    if unknown := what_is_unknown(Ledger.load(home)):
        _log.warning("%s", unknown)


def _prepare(home: Home, settings: Settings) -> None:
    """Set the home's damaged files aside, and get all that it has withdrawn onto its ledger."""
    is_new = not any(
        path.exists()
        for path in (*home.ledger_files, home.recovery, home.snapshots, home.state_file)
    )
    if is_new:
        _log.warning(
            "This home is new, so it knows only the withdrawals that the backup holds. If you "
            "still have the old home's withdrawn.json, erasures.json and caselore.toml, copy "
            "them here and restore again."
        )
    for fault in mend(home):
        _log.warning("%s %s.", fault.file, fault.problem)
    note_published(home, settings)
    note_keys(home)


def _unpack(file: Path, staged: Home) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            found = int(json.loads(archive.read(LABEL_FILE))["format"])
            if found > BACKUP_FORMAT:
                raise NewerFormatError(file, found, BACKUP_FORMAT)
            staged.create()
            archive.extractall(staged.path, set(archive.namelist()) - {LABEL_FILE})
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError) as error:
        raise _not_a_backup(file) from error


def _migrate(staged: Home, settings: Settings) -> None:
    """A running server has the tables open, and would not see that they went back a format."""
    if not staged.state_file.exists():
        return
    storage = MemoryStorage(staged, settings)
    storage.log.find(Where(id=""))
    storage.conversations.migrate()
    for table in (store for store in STORES if isinstance(store, Table)):
        with closing(table.open(staged)) as database:
            database.query("SELECT 1")


def _not_a_backup(file: Path) -> CaseloreError:
    return CaseloreError(
        f"{file} is missing, damaged, or not made by `caselore backup`; nothing was changed. "
        "Check the path, or use another backup."
    )


def _keep_todays_tables(home: Home, staged: Home) -> None:
    """Carry over the tables that a restore must not turn back, such as the keys."""
    if not (staged.state_file.exists() and home.state_file.exists()):
        return
    for table in (s for s in STORES if isinstance(s, Table) and s.survives_restore):
        for place in (staged, home):  # so that both have today's columns
            with closing(table.open(place)) as database:
                rows = database.query(f"SELECT * FROM {table.name} ORDER BY rowid")
        if rows:
            with closing(table.open(staged)) as database, database.transaction() as db:
                db.execute(f"DELETE FROM {table.name}")
                marks = ", ".join("?" * len(rows[0]))
                db.executemany(f"INSERT INTO {table.name} VALUES ({marks})", rows)


def _keep_corrections(home: Home, staged: Home, settings: Settings) -> None:
    """What a person has corrected since the backup stays as they left it."""
    if staged.state_file.exists() and (revised := revised_since(staged, home)):
        backup, today = MemoryStorage(staged, settings), MemoryStorage(home, settings)
        refile_backup(backup, today, revised)
        keep_decisions(backup, today, revised)
        backup.cases.keep_votes(today.cases, revised)
        backup.note_rules()
        backup.scrub()
    merge_revisions(staged, home)


def _move_in(staged: Home, home: Home) -> None:
    """The ledger goes first, so that a killed restore serves nothing that was withdrawn."""
    pointer, now = Pointer.load(staged), Ledger.load(home)
    ledger = Ledger.load(staged).model_copy(deep=True)
    # Files that the backup does not hold stay, and have yet to obey what only the backup erased.
    for doc_id, document in ledger.documents.items():
        document.finished = doc_id in now.documents and now.documents[doc_id].finished
    for event_id, event in ledger.events.items():
        event.finished = event_id in now.events or not event.erasure or staged.state_file.exists()
    ledger.generation = max(ledger.generation, now.generation)
    ledger.save(home)
    for name in list(lasting_files(staged)):
        source, target = staged.path / name, home.path / name
        if source.is_relative_to(staged.snapshots):
            flush_to_disk(source)
        elif source not in (staged.pointer_file, *staged.ledger_files):
            target.parent.mkdir(parents=True, exist_ok=True)
            _replace_file(source, target, home)
    arrivals = [
        staged.snapshots / s for s in pointer.snapshots if not (home.snapshots / s).exists()
    ]
    if arrivals and arrivals[0].name == pointer.live:
        Snapshot(arrivals[0])  # builds its index, so that the first search does not have to
    switch(home, arrivals, replace(pointer, held=pointer.held or Pointer.load(home).held))
    shutil.rmtree(home.cache, ignore_errors=True)


def _replace_file(source: Path, target: Path, home: Home) -> None:
    if is_database(source) and is_sound(target):
        copy_database(source, target)  # in place, so that a running server follows
    elif is_database(source):
        home.set_aside(*target.parent.glob(f"{target.name}*"))
        copy_database(source, whole := source.with_suffix(PARTIAL_SUFFIX))
        whole.replace(target)
    else:
        flush_to_disk(source)
        source.replace(target)


def roll_back(home: Home, settings: Settings) -> str:
    """Drop the live snapshot, which may be damaged. Return the id of the one now live."""
    _previous(home)
    with ingest_lock(home, settings.ingest.lock_wait_seconds):
        previous, live = _previous(home), Pointer.load(home).snapshots[0]
        if is_whole(home, live, thorough=True):
            apply_withdrawals(home, settings)
            previous = _previous(home)  # it has a new id if it was rewritten
        keep_internal(home, previous)
        snapshots = Pointer.load(home).snapshots
        for unwanted in reversed(snapshots[: snapshots.index(previous)]):
            if not is_whole(home, unwanted, thorough=True):
                home.set_aside(home.snapshots / unwanted)
            discard(home, unwanted, hold=True)
        apply_withdrawals(home, settings)
        with suppress(ModelError):  # a rollback needs no model, and the next ingest learns too
            learn_from_snapshot(home, settings)
        return Pointer.load(home).snapshots[0]


def resume(home: Home, settings: Settings) -> bool:
    """Let scheduled runs publish again. Return whether they were held."""
    if not Pointer.load(home).held:
        return False
    with ingest_lock(home, settings.ingest.lock_wait_seconds):
        replace(Pointer.load(home), held=False).save(home)
    return True


def _previous(home: Home) -> str:
    whole = {kept: is_whole(home, kept, thorough=True) for kept in Pointer.load(home).snapshots}
    for snapshot_id in list(whole)[1:]:
        if whole[snapshot_id]:
            return snapshot_id
    raise CaseloreError(
        f"{home.path} keeps no earlier snapshot to return to. Correct the source and ingest "
        "again, or restore a backup."
    )
