"""Access keys. Only their hashes are stored."""

import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from caselore.core.clock import timestamp
from caselore.core.database import Where
from caselore.core.errors import CaseloreError, NotFoundError, UsageError
from caselore.core.files import flush_to_disk
from caselore.core.home import Home
from caselore.state.keys import KEYS, marked_as_revoked, note_keys, revocation_mark
from caselore.state.ledger import Ledger
from caselore.state.references import fold

Role = Literal["rep", "admin"]

_NAME = re.compile(r"\w[\w .@+'-]{0,99}(?<! )")


@dataclass(frozen=True, kw_only=True)
class Key:
    id: str
    name: str
    role: Role
    public_only: bool
    created_at: str
    revoked_at: str | None = None


class Keys:
    def __init__(self, home: Home) -> None:
        self._home, self._rows = home, KEYS.rows(home, Key)

    def create(
        self, name: str, *, role: Role = "rep", public_only: bool = False
    ) -> tuple[str, Key]:
        """The secret, which cannot be read again, and its record."""
        check_name(name)
        if public_only and role == "admin":
            raise UsageError("A public key cannot be an admin's. Leave out --role or --public.")
        names = {key.name for key in self.all()}
        if name not in names and (alike := [n for n in names if fold(n) == fold(name)]):
            raise UsageError(
                f"There is already a key for {alike[0]!r}. Spell it so for the same person, or "
                "choose another name."
            )
        key = Key(
            id=secrets.token_hex(4),
            name=name,
            role=role,
            public_only=public_only,
            created_at=timestamp(),
        )
        secret = f"cl_{key.id}_{secrets.token_urlsafe(32)}"
        self._rows.add(key, hash=_hash(secret))
        note_keys(self._home)
        return secret, key

    def all(self) -> list[Key]:
        """Every key. The ledger's revocations count, whatever a restored table says."""
        revoked = marked_as_revoked(self._home) | Ledger.load(self._home).revoked_keys
        keys = self._rows.find(Where())
        return [replace(key, revoked_at=key.revoked_at or revoked.get(key.id)) for key in keys]

    def revoke(self, name_or_id: str) -> int:
        """Revoke one key, or all of a user's. The rows stay, and so the server stays closed."""
        live = [k.id for k in self.all() if not k.revoked_at and name_or_id in (k.id, k.name)]
        if not live:
            raise NotFoundError(
                f"No working key has the name or id {name_or_id!r}. See `caselore keys list`."
            )
        for key_id in live:
            revocation_mark(self._home, key_id).touch()
        flush_to_disk(self._home.path)
        with suppress(CaseloreError, OSError):  # the marks hold until there is room
            note_keys(self._home)
            self._rows.change(Where().among("id", live), revoked_at=timestamp())
        return len(live)

    def find(self, secret: str) -> Key | None:
        """The working key with this secret. Raises if revocations cannot be read."""
        key = self._rows.first(Where(hash=_hash(secret), revoked_at=None))
        # The mark is looked for first, since it goes only once the ledger has taken over.
        is_marked = key and revocation_mark(self._home, key.id).exists()
        ledger = Ledger.load(self._home)
        is_barred = key and (key.id in ledger.revoked_keys or key.id in ledger.suspended_keys)
        return None if is_marked or is_barred else key

    def ever_created(self) -> bool:
        """True also when the keys have been lost, so that the server stays closed."""
        if self._home.has_had("keys") or Ledger.load(self._home).has_keys:
            return True
        if found := bool(self._rows.query("SELECT 1 FROM access_keys LIMIT 1")):
            with suppress(CaseloreError, OSError):  # a read-only home is closed all the same
                note_keys(self._home)
        return found

    def close(self) -> None:
        self._rows.close()


def check_name(name: str) -> str:
    """The name, if a key can have it."""
    if not _NAME.fullmatch(name):
        raise UsageError(
            "A key's name is its user: give up to 100 letters, digits, spaces and . @ + ' - _"
        )
    return name


def _hash(secret: str) -> str:
    # A secret holds 256 random bits, so a slow password hash would add only delay.
    return hashlib.sha256(secret.encode()).hexdigest()
