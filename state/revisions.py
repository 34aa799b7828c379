"""Which records a person has corrected, so that no restore brings back what they said before.

A correction erases nothing and is common, so it is a line added to a file, and not a new ledger.
"""

import os
import secrets

from caselore.core.files import write_atomically
from caselore.core.home import Home

REVISIONS_FILE = "revisions.log"


def note_revised(home: Home, reference: str) -> None:
    with (home.path / REVISIONS_FILE).open("a") as file:
        file.write(f"\n{secrets.token_hex(6)} {reference}")  # a torn line spoils no other
        file.flush()
        os.fsync(file.fileno())


def revised_since(backup: Home, home: Home) -> set[str]:
    """The references of what was corrected after the backup was made."""
    return {line.partition(" ")[2] for line in _lines(home) - _lines(backup)}


def merge_revisions(backup: Home, home: Home) -> None:
    if lines := _lines(home):
        write_atomically(backup.path / REVISIONS_FILE, "\n".join(sorted(lines | _lines(backup))))


def _lines(home: Home) -> set[str]:
    file = home.path / REVISIONS_FILE
    return set(file.read_text("ascii", "ignore").splitlines()) if file.exists() else set()
