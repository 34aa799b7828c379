"""Making sources, running the command, and looking into homes."""

import json
import logging
import os
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

CHECKOUT = Path(__file__).resolve().parents[2]
DEMO = CHECKOUT / "datasets" / "demo"
COMMAND = str(Path(sys.executable).with_name("caselore"))


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def run(*arguments, code=0, input="", env=(), cwd="."):
    """Run the command in this process, which saves a second, and check its exit code."""
    from caselore.cli import main

    log = logging.getLogger("caselore")  # the command sets it up, and other tests listen to it
    with (
        patch.multiple(log, handlers=[], propagate=log.propagate),
        patch.object(sys, "argv", ["caselore", *map(str, arguments)]),
        patch.dict(os.environ, env),
        chdir(cwd),
        CliRunner().isolation(input) as streams,
    ):
        level = log.level
        with pytest.raises(SystemExit) as exited:
            main()
        log.setLevel(level)
        sys.stdout.flush()
        sys.stderr.flush()
        stdout, stderr, output = (stream.getvalue().decode() for stream in streams)
    assert (exited.value.code or 0) == code, output
    return SimpleNamespace(stdout=stdout, stderr=stderr, output=output)


def run_process(*arguments, code=0, input="", **options):
    """Run the command as a process, where that is the subject, and check that it ends cleanly."""
    command = [COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, input=input, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def files_holding(home, text):
    """The files under a home whose bytes hold the text."""
    return [f for f in Path(home).rglob("*") if f.is_file() and text.encode() in f.read_bytes()]


def build_demo_home(lore):
    base_url = "https://help.fernwick.example/"
    lore.ingest(DEMO / "articles", name="help", audience="public", base_url=base_url)
    lore.ingest(DEMO / "tickets.csv", name="tickets")
