"""The table of access keys, whose revocations are copied to the ledger. The server checks them."""

from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from caselore.core.clock import timestamp
from caselore.core.files import file_version
from caselore.core.home import Home
from caselore.state.ledger import Ledger
from caselore.state.storage import Storage
from caselore.state.store import Erasure
from caselore.state.table import Table

_MIGRATIONS = [
    [
        """CREATE TABLE access_keys (
            id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
            public_only INTEGER NOT NULL, created_at TEXT NOT NULL, revoked_at TEXT
        )"""
    ]
]


class _KeyTable(Table):
    def erase(self, storage: Storage, erasure: Erasure) -> None:
        """Revoke an erased user's keys and take the name off. The rows keep the server closed."""
        if ids := [row["id"] for row in self.find(storage, erasure)]:
            sql = (
                "UPDATE access_keys SET name = '', revoked_at = ifnull(revoked_at, ?) WHERE id = ?"
            )
            with closing(self.open(storage.home)) as database:
                database.execute_many(sql, [(timestamp(), key_id) for key_id in ids])
            note_keys(storage.home)


KEYS = _KeyTable(
    name="access_keys",
    migrations=_MIGRATIONS,
    key="id",
    derived=("hash",),
    users=("name",),
    survives_restore=True,
)


def key_ids(home: Home) -> set[str]:
    return set(_revocations(home))


def note_keys(home: Home) -> None:
    """Copy into the ledger that keys exist, and which are revoked, in case the table is lost."""
    keys, marked = _revocations(home), marked_as_revoked(home)
    if keys:
        home.mark("keys")
    with Ledger.editing(home) as ledger:
        ledger.has_keys = bool(ledger.has_keys or keys)
        ledger.revoked_keys = marked | ledger.revoked_keys
        ledger.revoked_keys |= {key_id: when for key_id, when in keys.items() if when}
    for key_id in marked:
        revocation_mark(home, key_id).unlink(missing_ok=True)


def revocation_mark(home: Home, key_id: str) -> Path:
    """An empty file, which fits on a full disk. It bars the key until the ledger does."""
    return home.path / f"{key_id}.revoked"


def marked_as_revoked(home: Home) -> dict[str, str]:
    versions = {file.stem: file_version(file) for file in home.path.glob("*.revoked")}
    return {
        key_id: timestamp(datetime.fromtimestamp(version[1] / 1e9, UTC))
        for key_id, version in versions.items()
        if version
    }


def _revocations(home: Home) -> dict[str, str | None]:
    with closing(KEYS.open(home)) as database:
        return {row[0]: row[1] for row in database.query("SELECT id, revoked_at FROM access_keys")}
