"""Changing caselore.toml without losing its comments."""

from collections.abc import Mapping
from typing import Any

import tomlkit
from filelock import FileLock

from caselore.core.errors import DamagedError
from caselore.core.files import write_atomically
from caselore.core.home import Home
from caselore.core.settings import parse_settings, read_settings


def edit_settings(home: Home, changes: Mapping[tuple[str, ...], Any]) -> None:
    """Set each key path, such as `("search", "rerank")`; a value of None removes the key."""
    home.create()
    file = home.settings_file
    with FileLock(home.path / "settings.lock"):
        parse_settings(before := read_settings(file), file)
        if loss := home.settings_loss(before):
            raise DamagedError(f"{loss}, so it was not changed")
        document = tomlkit.parse(before)
        for (*tables, key), value in changes.items():
            table: Any = document
            for depth, name in enumerate(tables, 1):
                table = table.setdefault(name, tomlkit.table(depth < len(tables) or None))
            if value is None:
                table.pop(key, None)
            else:
                table[key] = value
        after = tomlkit.dumps(document)
        if after != before:
            after = after if after.strip() else "# Caselore's settings\n"  # empty would mean lost
            parse_settings(after, file)
            write_atomically(file, after)
            keep_spare(home, after)


def keep_spare(home: Home, text: str) -> None:
    """Keep a copy of settings that are known to be whole and valid."""
    spare = home.spare_settings_file
    if not (spare.exists() and spare.read_text("utf-8", "replace") == text):
        spare.parent.mkdir(exist_ok=True)
        write_atomically(spare, text)
