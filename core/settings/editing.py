"""Changing caselore.toml without losing its comments."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock

from caselore.core.files import write_atomically
from caselore.core.home import Home
from caselore.core.settings import load_settings


def edit_settings(home: Home, changes: Mapping[tuple[str, ...], Any]) -> None:
    """Set each key path, such as `("search", "rerank")`; a value of None removes the key."""
    home.create()
    file = home.settings_file
    with FileLock(home.path / "settings.lock"):
        load_settings(file)
        before = file.read_text(encoding="utf-8-sig") if file.exists() else ""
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
            _check(after)
            write_atomically(file, after)


def _check(text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        trial = Path(folder, "caselore.toml")
        trial.write_text(text, encoding="utf-8")
        load_settings(trial)
