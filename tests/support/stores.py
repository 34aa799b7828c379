"""Checking a home against the list of stores."""

import random
import sqlite3
from contextlib import closing
from fnmatch import fnmatch

from caselore.erasure.inventory import STORES


def unlisted(home):
    """The files and tables of a home that no store claims, and erasure would therefore miss."""
    patterns = [pattern for store in STORES for pattern in store.files]
    files = [str(file.relative_to(home)) for file in home.rglob("*") if file.is_file()]
    found = {name for name in files if not any(fnmatch(name, pattern) for pattern in patterns)}
    if (home / "state.sqlite").exists():
        with closing(sqlite3.connect(home / "state.sqlite")) as db:
            sql = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite_%'"
            found |= {name for (name,) in db.execute(sql)}
    return found - {table for store in STORES for table in store.tables}


WAYS = ("missing", "empty", "cut short", "overwritten")


def damage(file, way):
    """Replace the file, so that another name for the same bytes is not harmed."""
    data = file.read_bytes()
    file.unlink()
    if way != "missing":
        noise = random.Random(0).randbytes(max(len(data), 1))
        file.write_bytes(
            {"empty": b"", "cut short": data[: len(data) // 2], "overwritten": noise}[way]
        )


def settle(home):
    """Put all of state.sqlite into its own file, as it is when no process has it open."""
    with closing(sqlite3.connect(home / "state.sqlite")) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
