"""Returning to the previous snapshot, and holding scheduled publishing meanwhile."""

from dataclasses import replace

from caselore.core.errors import CaseloreError
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.ingest.publishing import discard, ingest_lock
from caselore.ingest.rewriting import is_whole
from caselore.pipelines.erasure import apply_erasures
from caselore.retrieval.pointer import Pointer


def roll_back(home: Home, settings: Settings) -> str:
    """Drop the live snapshot, which may be damaged. Return the id of the one now live."""
    _previous(home)
    with ingest_lock(home, settings.ingest.lock_wait_seconds):
        previous = _previous(home)
        snapshots = Pointer.load(home).snapshots
        for unwanted in reversed(snapshots[: snapshots.index(previous)]):
            discard(home, unwanted, hold=True)
        apply_erasures(home, settings)
        return Pointer.load(home).snapshots[0]


def resume(home: Home, settings: Settings) -> bool:
    """Let scheduled runs publish again. Return whether they were held."""
    if not Pointer.load(home).held:
        return False
    with ingest_lock(home, settings.ingest.lock_wait_seconds):
        replace(Pointer.load(home), held=False).save(home)
    return True


def _previous(home: Home) -> str:
    whole = {kept: is_whole(home, kept) for kept in Pointer.load(home).snapshots}
    for snapshot_id in list(whole)[1:]:
        if whole[snapshot_id]:
            return snapshot_id
    raise CaseloreError(
        f"{home.path} keeps no earlier snapshot to return to. Correct the source and ingest "
        "again, or restore a backup."
    )
