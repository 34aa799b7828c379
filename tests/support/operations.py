"""A small help centre, and ways to look at a home or to kill a run on it."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import duckdb

from caselore import Caselore

from support.homes import write_files

ARTICLES = {
    "refunds.md": "# Refunds\n\nA refund reaches the card that paid within five working days, and "
    "the receipt is sent by e-mail.\n",
    "kiosk.md": "# Kiosk\n\nHold the power button of the kiosk for ten seconds to restart it when "
    "the screen has frozen.\n",
    "rota.md": "# Rota\n\nPublish the rota from the calendar page, and every member of staff is "
    "told of their shifts.\n",
    "vault.md": "# Vault\n\nThe quokkafjord procedure opens the vault, and only the duty manager "
    "may start it after closing time.\n",
}
SECRET = "quokkafjord"

# Runs the command, and kills it outright on the nth time that it returns from a function.
_KILLER = """
import importlib, os, signal, sys
module, name, count = sys.argv.pop(1).split(":")
module, calls = importlib.import_module(module), []
real = getattr(module, name)
def then_die(*arguments, **options):
    result = real(*arguments, **options)
    calls.append(None)
    if len(calls) == int(count):
        os.kill(os.getpid(), signal.SIGKILL)
    return result
setattr(module, name, then_die)
from caselore.cli import main
main()
"""


def help_centre(home, kb):
    lore = Caselore(home)
    lore.ingest(write_files(kb, ARTICLES), name="help", audience="public")
    return lore


def edit(file, addition):
    file.write_text(f"{file.read_text()}\n{addition}\n")


def make_internal(file):
    file.write_text(f"---\naudience: internal\n---\n{file.read_text()}")


def passages(home):
    """Each live document's last passage, by doc_id."""
    return {hit.doc_id: hit for hit in Caselore(home).export()}


def stored_text(home):
    """All that SQL finds in any snapshot. DuckDB compresses text, so bytes alone prove little."""
    rows = []
    for file in Path(home).rglob("knowledge.duckdb"):
        with duckdb.connect(str(file), read_only=True) as db:
            for (table,) in db.execute("SHOW TABLES").fetchall():
                rows += db.execute(
                    f"SELECT COLUMNS(lambda c: c <> 'vector') FROM {table}"
                ).fetchall()
    return repr(rows)


def kept_snapshots(home):
    return json.loads((home / "current.json").read_text())["snapshots"]


def run_killed(after, *arguments):
    command = [sys.executable, "-P", "-c", _KILLER, after, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == -signal.SIGKILL, done.stderr
