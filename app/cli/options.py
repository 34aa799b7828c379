"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from caselore.core.errors import UsageError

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
    typer.Option("--llm", metavar="MODEL", help="'local', 'none', or a model at the endpoint."),
]
LlmEndpointOption = Annotated[
    str | None, typer.Option("--llm-endpoint", metavar="URL", help="An OpenAI-compatible address.")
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
