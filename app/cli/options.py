"""What several commands take: shared options, and questions from a file or a batch."""

import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from caselore.cli.output import print_json
from caselore.core.errors import CaseloreError, UsageError
from caselore.core.records import Turn

if TYPE_CHECKING:
    from caselore.api import Caselore

HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home", metavar="DIR", help="Settings and data (else CASELORE_HOME, else ./.caselore)."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
FilterOption = Annotated[
    list[str] | None,
    typer.Option("--filter", metavar="KEY=VALUE", help="Only documents that match. Repeatable."),
]
BatchOption = Annotated[
    Path | None,
    typer.Option(
        "--batch", metavar="FILE", help='Read lines of {"_id", "text"}; print a JSON line for each.'
    ),
]
FileOption = Annotated[
    Path | None, typer.Option("--file", "-f", help="Read the question or ticket from a file.")
]
LlmOption = Annotated[
    str | None,
    typer.Option("--llm", metavar="MODEL", help="A model at the endpoint, or 'none' to quote."),
]
LlmEndpointOption = Annotated[
    str | None, typer.Option("--llm-endpoint", metavar="URL", help="An OpenAI-compatible address.")
]
JudgeOption = Annotated[
    str | None, typer.Option("--judge", metavar="MODEL", help="A model that grades, or 'none'.")
]
JudgeEndpointOption = Annotated[
    str | None,
    typer.Option("--judge-endpoint", metavar="URL", help="The judge's OpenAI-compatible address."),
]


def open_home(home: Path | None, **flags: dict[str, Any]) -> "Caselore":
    """The API object, with each flag that was given overriding its setting."""
    from caselore.api import Caselore

    given = {t: {k: v for k, v in keys.items() if v is not None} for t, keys in flags.items()}
    return Caselore(home, settings={table: keys for table, keys in given.items() if keys})


def parse_pairs(pairs: Sequence[str] | None, flag: str = "--filter") -> dict[str, list[str]]:
    parsed: dict[str, list[str]] = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not (key.strip() and equals):
            raise UsageError(f"{flag} takes KEY=VALUE, not {pair!r}.")
        parsed.setdefault(key.strip(), []).append(value.strip())
    return parsed


_TICKET_FIELDS: dict[str, Any] = {
    "subject": str,
    "customer_name": str,
    "facts": dict,
    "thread": list,
}


@dataclass(frozen=True)
class BatchLine:
    id: Any
    text: str
    history: tuple[Turn, ...]
    ticket: dict[str, Any]  # what else the line says of the ticket, as arguments of `ask`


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
    from caselore.pipelines.ask import turns_of

    try:
        row = json.loads(line)
        parsed = BatchLine(row["_id"], row["text"], turns_of(row.get("history") or ()), {})
        for name, kind in _TICKET_FIELDS.items():
            if not isinstance(value := row.get(name) or kind(), kind):
                raise UsageError(f"Write {name} as in {json.dumps({name: kind()})}.")
            if value:
                parsed.ticket[name] = turns_of(value) if name == "thread" else value
    except UsageError as error:
        raise CaseloreError(f"{where}: {error}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise CaseloreError(
            f'{where} is malformed; write it as {{"_id": …, "text": …}}.'
        ) from error
    if not isinstance(parsed.text, str) or not parsed.text.strip():
        raise CaseloreError(f"{where} has no text; give it a question, or remove the line.")
    return parsed
