"""Questions from an argument, a file, standard input, or a batch."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from caselore.cli.output import print_json
from caselore.core.errors import CaseloreError, UsageError
from caselore.core.records import Turn


@dataclass(frozen=True)
class BatchLine:
    id: Any
    text: str
    history: tuple[Turn, ...]


def read_text(file: Path) -> str:
    """A file's text in whatever encoding it has; "-" is standard input."""
    from caselore.core.decoding import decode_text

    try:
        return decode_text(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    except OSError as error:
        raise CaseloreError(f"{file} cannot be read ({error.strerror}); check the path.") from error


def given_text(argument: str | None, file: Path | None = None) -> str:
    if argument is not None and file is not None:
        raise UsageError("Give the text as an argument or with --file, not both.")
    if file is None and argument not in (None, "-"):
        return str(argument)
    if file is None and argument is None and sys.stdin.isatty():
        raise UsageError("Give the text as an argument, with --file, or on standard input.")
    return read_text(file or Path("-"))


def run_batch(file: Path, respond: Callable[[BatchLine], dict[str, Any]]) -> None:
    """Check every line first, so that a bad one never leaves half of the output behind."""
    numbered = enumerate(read_text(file).split("\n"), 1)
    for line in [
        _parse(text, f"{file} line {number}") for number, text in numbered if text.strip()
    ]:
        print_json({"_id": line.id, **respond(line)})


def _parse(line: str, where: str) -> BatchLine:
    from caselore.api.base import turns_of

    try:
        row = json.loads(line)
        parsed = BatchLine(row["_id"], row["text"], turns_of(row.get("history") or ()))
    except UsageError as error:
        raise CaseloreError(f"{where}: {error}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise CaseloreError(
            f'{where} is malformed; write it as {{"_id": …, "text": …}}.'
        ) from error
    if not isinstance(parsed.text, str) or not parsed.text.strip():
        raise CaseloreError(f"{where} has no text; give it a question, or remove the line.")
    return parsed
