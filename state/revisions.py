"""Which records a person has corrected, so that no restore brings back what they said before.

A correction erases nothing and is common, so it is a line added to a file, and not a new ledger.
The file has a twin, and a line in either counts.
"""

import os
import secrets
from pathlib import Path

from caselore.core.files import locked, write_atomically
from caselore.core.home import Home

REVISIONS_FILE = "revisions.log"


def note_revised(home: Home, reference: str) -> None:
    line = f"\n{secrets.token_hex(6)} {reference}"  # a torn line spoils no other
    home.recovery.mkdir(exist_ok=True)
    with locked(home.path / "revisions.lock"):
        if len({copy.stat().st_size if copy.exists() else 0 for copy in _copies(home)}) > 1:
            text = "\n".join(sorted(_lines(home)))
            for copy in _copies(home):
                write_atomically(copy, text)
        for copy in _copies(home):
            with copy.open("a") as file:
                file.write(line)
                file.flush()
                os.fsync(file.fileno())


def revised_since(backup: Home, home: Home) -> set[str]:
    """The references of what was corrected after the backup was made."""
    return {line.partition(" ")[2] for line in _lines(home) - _lines(backup)}


def merge_revisions(backup: Home, home: Home) -> None:
    if lines := _lines(home):
        write_atomically(backup.path / REVISIONS_FILE, "\n".join(sorted(lines | _lines(backup))))


def _copies(home: Home) -> tuple[Path, Path]:
    return home.path / REVISIONS_FILE, home.recovery / REVISIONS_FILE


def _lines(home: Home) -> set[str]:
    texts = (copy.read_text("ascii", "ignore") for copy in _copies(home) if copy.exists())
    return {line for text in texts for line in text.splitlines()}
