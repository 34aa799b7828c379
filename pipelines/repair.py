"""Finding damage in a home, and mending it. A damaged file is set aside, never deleted."""

import json
import os
import shutil
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from caselore.core.database import is_database, is_sound
from caselore.core.errors import CaseloreError, DamagedError, NewerFormatError, NotFoundError
from caselore.core.files import read_state
from caselore.core.home import Home
from caselore.core.settings import load_settings
from caselore.erasure.enforce import (
    apply_withdrawals,
    confirm_withdrawals,
    fail_closed,
    keep_internal,
    public_ids,
    what_is_unknown,
)
from caselore.erasure.inventory import STORES
from caselore.ingest.publish import ingest_lock
from caselore.ingest.rewrite import is_whole
from caselore.pipelines.status import alert
from caselore.retrieval.index import INDEX_FOLDER, index_is_whole, rebuild_index
from caselore.retrieval.pointer import Pointer
from caselore.state.keys import key_ids
from caselore.state.ledger import Ledger, ledger_lock, read_copy, salvage

_RESTORE = "`caselore restore BACKUP`"
_LEAST_FREE_BYTES = 2**20
_NO_ROOM = "Free some space. Until then questions are answered, but nothing is stored."


@dataclass(frozen=True)
class Fault:
    file: str  # relative to the home
    problem: str
    remedy: str  # what mending does, or else what the engineer must do
    mend: Callable[[], object] | None = field(default=None, repr=False)
    stops_serving: bool = False
    mended: bool = False

    def to_dict(self) -> dict[str, Any]:
        shown = ("file", "problem", "remedy", "stops_serving", "mended")
        return {name: getattr(self, name) for name in shown} | {"mendable": bool(self.mend)}


@dataclass(frozen=True)
class Repair:
    faults: tuple[Fault, ...]
    confirmed: bool = False

    @property
    def whole(self) -> bool:
        """Whether nothing is left to do."""
        return all(fault.mended for fault in self.faults)

    def to_dict(self) -> dict[str, Any]:
        faults = [fault.to_dict() for fault in self.faults]
        return {"whole": self.whole, "faults": faults, "confirmed": self.confirmed}


def repair(home: Home, *, dry_run: bool = False, confirm: bool = False) -> Repair:
    """Check every file, and mend what can be mended. It needs no readable settings to start."""
    if not home.path.is_dir():
        raise NotFoundError(f"There is no home at {home.path}; name the right one with --home.")
    if dry_run or any(_permissions(home)) or _is_full(home):
        return Repair(tuple(find_faults(home)))
    with ingest_lock(home, 0, tidy=False):
        mended = mend(home)
        # Not what this very run found lost: the engineer has not been told of that yet.
        confirmed = confirm and not mended and confirm_withdrawals(home)
        left = find_faults(home, thorough=False)
        if not any(fault.file == home.settings_file.name for fault in left):
            apply_withdrawals(home, load_settings(home.settings_file))
    return Repair((*mended, *left), confirmed)


def find_faults(home: Home, *, thorough: bool = True) -> list[Fault]:
    """All that is wrong with a home. Nothing is changed. `thorough` reads every byte of data."""
    if not home.path.is_dir():
        return []
    if unusable := [fault for fault in _permissions(home) if "read" in fault.problem]:
        return unusable
    checks = (_ledger, _state, _settings, _snapshots, _disposable)
    return [
        *_permissions(home),
        *(fault for check in checks for fault in check(home, thorough)),
        *_unconfirmed(home),
        *([Fault(str(home.path), "is on a full disk", _NO_ROOM)] if _is_full(home) else []),
    ]


def _is_full(home: Home) -> bool:
    return shutil.disk_usage(home.path).free < _LEAST_FREE_BYTES


def check_and_alert(home: Home) -> list[Fault]:
    """All that is wrong with a home, which is also reported to the team's webhook."""
    if faults := find_faults(home):
        readable = not any(fault.file == home.settings_file.name for fault in faults)
        with suppress(CaseloreError):  # with neither file, nobody can be told
            settings = load_settings(home.settings_file if readable else home.spare_settings_file)
            message = f"{faults[0].file} {faults[0].problem}. See `caselore repair --dry-run`."
            alert(home, settings, "failed", message, ())
    return faults


def stops_serving(home: Home) -> bool:
    """Whether a quick look finds damage that keeps questions from being answered."""
    checks = (_ledger, _state, _snapshots)
    faults = [*_permissions(home), *_unconfirmed(home)] if home.path.is_dir() else []
    return any(f.stops_serving for f in (*faults, *(f for c in checks for f in c(home, False))))


def mend(home: Home) -> list[Fault]:
    """Mend what can be, and return that. The caller holds the ingest lock."""
    with ledger_lock(home):
        faults = [fault for fault in find_faults(home) if fault.mend]
        for fault in faults:
            assert fault.mend
            fault.mend()
    return [replace(fault, mended=True) for fault in faults]


def _permissions(home: Home) -> Iterator[Fault]:
    written = [*home.path.glob("state.sqlite*"), *home.path.glob("*.lock")]
    written += [folder for folder in (home.path, *home.path.iterdir()) if folder.is_dir()]
    for path in sorted({*written, *home.path.iterdir()}):
        needed = os.R_OK | (os.W_OK if path in written else 0)
        if not os.access(path, needed, effective_ids=True) and path.exists():
            verb = "written" if os.access(path, os.R_OK, effective_ids=True) else "read"
            remedy = f"Give it to the user who runs Caselore, then run `chmod u+rwX {path}`."
            is_needed = path.name.startswith(home.state_file.name) or verb == "read"
            yield Fault(_name(home, path), f"cannot be {verb}", remedy, stops_serving=is_needed)


def _state(home: Home, thorough: bool) -> Iterator[Fault]:
    file = home.state_file
    if _is_state_sound(home, thorough):
        return

    def start_again() -> None:
        with Ledger.editing(home) as ledger:  # first, so that a kill cannot leave the server open
            if ledger.has_keys is None:
                ledger.has_keys = True
                fail_closed(ledger, ["keys"], ())
        home.set_aside(*file.parent.glob(f"{file.name}*"))
        home.unmark("state")

    remedy = (
        "Start an empty one. Its memories, conversations, lessons, log and keys return with "
        f"{_RESTORE}; without a backup, create the keys again."
    )
    yield Fault(file.name, _problem(file), remedy, start_again, stops_serving=True)


def _is_state_sound(home: Home, thorough: bool) -> bool:
    file = home.state_file
    return is_sound(file, thorough=thorough) if file.exists() else not home.has_had("state")


def _is_ledger_lost(home: Home) -> bool:
    try:
        Ledger.load(home)
    except DamagedError:
        return True
    return False


def _ledger(home: Home, thorough: bool) -> Iterator[Fault]:
    damaged = [
        file
        for file in home.ledger_files
        if read_copy(file) is None and (file.exists() or home.has_had("withdrawals"))
    ]

    def renew() -> None:
        if not _is_ledger_lost(home):
            Ledger.load(home).model_copy(deep=True).save(home)
            return
        is_readable = _is_state_sound(home, True)
        ledger, keys = salvage(home), key_ids(home) if is_readable else set()
        ledger.has_keys = bool(keys) or not is_readable or home.has_had("keys")
        for folder in home.snapshots.glob("*"):
            if is_whole(home, folder.name, thorough=True):
                ledger.internal |= public_ids(home, folder.name)
        fail_closed(ledger, ["documents", "memories", "keys"], keys)
        ledger.save(home)

    if _is_ledger_lost(home):
        remedy = "Start a new record of withdrawals, and treat every article as internal."
        first = (damaged or home.ledger_files)[0]
        problem = f"{_problem(first)}, and no whole copy of it is left"
        yield Fault(first.name, problem, remedy, renew, stops_serving=True)
    else:
        for file in damaged:
            yield Fault(file.name, _problem(file), "Write it again from its twin.", renew)


def _unconfirmed(home: Home) -> Iterator[Fault]:
    if not _is_ledger_lost(home) and (remedy := what_is_unknown(Ledger.load(home))):
        yield Fault(home.withdrawn_file.name, "awaits confirmation", remedy, stops_serving=True)


def _settings(home: Home, thorough: bool) -> Iterator[Fault]:
    file, spare = home.settings_file, home.spare_settings_file
    has_spare = _is_toml(spare)
    if spare.exists() and not has_spare:
        remedy = "Copy it again from caselore.toml."
        yield Fault(_name(home, spare), _problem(spare), remedy, partial(home.set_aside, spare))
    is_cut = _is_toml(file) and bool(home.settings_loss())
    is_absent = not (has_spare or (file.exists() and file.read_bytes().strip()))
    if is_absent or (_is_toml(file) and not is_cut):
        try:
            load_settings(file)
        except CaseloreError as error:
            yield Fault(file.name, "has a mistake", str(error))
        return

    def take_spare() -> None:
        home.set_aside(file)
        if has_spare:
            shutil.copyfile(spare, file)

    remedy = (
        "Return to the settings that Caselore last wrote or ingested with."
        if has_spare
        else f"Set it aside. Add the sources again, or run {_RESTORE}."
    )
    yield Fault(file.name, "is cut short" if is_cut else _problem(file), remedy, take_spare)


def _snapshots(home: Home, thorough: bool) -> Iterator[Fault]:
    try:
        pointer, is_lost = Pointer.load(home), False
    except DamagedError:
        # A snapshot's name starts with the time at which it was published.
        names = (folder.name for folder in home.snapshots.glob("*") if folder.is_dir())
        pointer, is_lost = Pointer(tuple(sorted(names, reverse=True)), home.has_had("hold")), True
    whole = tuple(name for name in pointer.snapshots if is_whole(home, name, thorough=thorough))
    if whole != pointer.snapshots and not is_lost and Pointer.load(home) != pointer:
        yield from _snapshots(home, thorough)  # an ingest has pruned one meanwhile
        return

    def keep_the_whole(*damaged: Path) -> None:
        if whole and (is_lost or whole[0] != pointer.live):
            keep_internal(home, whole[0])
        # All at once and before the pointer: an ingest deletes the folders that it does not name.
        folders = (home.snapshots / name for name in pointer.snapshots if name not in whole)
        home.set_aside(*damaged, *folders)
        replace(pointer, snapshots=whole).save(home)

    if is_lost:
        file, remedy = home.pointer_file, "Write it again, with the newest snapshot live."
        yield Fault(file.name, _problem(file), remedy, partial(keep_the_whole, file), True)
    for name in pointer.snapshots:
        folder, is_live = home.snapshots / name, name == pointer.live
        if name not in whole:
            remedy = "Stop keeping this older snapshot."
            if is_live:
                remedy = f"Return to {whole[0]}." if whole else "Go on without a snapshot."
                remedy += f" Then run `caselore ingest` to read the sources again, or {_RESTORE}."
            yield Fault(_name(home, folder), _problem(folder), remedy, keep_the_whole, is_live)
        elif (folder / INDEX_FOLDER).exists() and not index_is_whole(folder, thorough=thorough):
            index, remedy = _name(home, folder / INDEX_FOLDER), "Build it again from the snapshot."
            yield Fault(index, "is damaged", remedy, partial(rebuild_index, folder))


def _disposable(home: Home, thorough: bool) -> Iterator[Fault]:
    """The files that can be deleted when damaged, since the home works without them."""
    for store in STORES:
        for pattern in store.files if store.if_damaged == "discard" and store.checked else ():
            for file in sorted(home.path.glob(pattern.replace("/*", "/**/*"))):
                if file.is_file() and not _is_readable(home, file, thorough):
                    journal = (file.with_name(file.name + end) for end in ("-wal", "-shm"))
                    discard = partial(home.set_aside, file, *journal)
                    yield Fault(_name(home, file), _problem(file), "Go on without it.", discard)


def _is_readable(home: Home, file: Path, thorough: bool) -> bool:
    if is_database(file):
        return is_sound(file, thorough=thorough)
    try:
        if file.suffix == ".json":
            read_state(file) if file.parent == home.path else json.loads(file.read_bytes())
    except NewerFormatError:
        raise
    except FileNotFoundError:  # tidied away meanwhile
        return True
    except (DamagedError, ValueError):
        return False
    return True


def _is_toml(file: Path) -> bool:
    """False also for a file that is missing or empty."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        tomllib.loads(text)
    except (FileNotFoundError, ValueError):
        return False
    return bool(text.strip())


def _problem(path: Path) -> str:
    if not path.exists():
        return "is missing"
    return "is empty" if path.is_file() and not path.stat().st_size else "is damaged"


def _name(home: Home, path: Path) -> str:
    return str(path.relative_to(home.path))
