"""`notes`."""

import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from caselore.cli.options import HomeOption, JsonOption, open_home
from caselore.cli.output import print_json, print_table, say, warn
from caselore.core.errors import CaseloreError, UsageError

if TYPE_CHECKING:
    from caselore.notes.service import Note

commands = typer.Typer(name="notes", help="Private notes with a draft on helpdesk tickets.")

SourceArgument = Annotated[str, typer.Argument(help="The helpdesk's name in `caselore sources`.")]
_OUTCOMES = ("waiting", "written", "declined", "skipped", "failed")
_HEADLINES = {
    "written": "a private note was written.",
    "would_write": "this note would be written.",
    "waiting": "it will be tried again.",
}
_ALL_OFF = "No source has notes. Set `notes = true` for a helpdesk in caselore.toml."


@commands.callback(invoke_without_command=True)
def _status_by_default(
    context: typer.Context, as_json: JsonOption = False, home: HomeOption = None
) -> None:
    context.obj = home
    if context.invoked_subcommand is None:
        status(context, as_json, home)


@commands.command()
def status(context: typer.Context, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show how many tickets got a note, how many wait, and what went wrong."""
    sources = open_home(home or context.obj).notes.status()
    if as_json:
        return print_json({"sources": sources})
    if not sources:
        return say(_ALL_OFF)
    rows = [[s["source"], s["since"] or "not yet", *(s[o] for o in _OUTCOMES)] for s in sources]
    print_table(("Source", "On since", *map(str.capitalize, _OUTCOMES)), rows)
    for source in sources:
        if not source["since"]:
            say(f"{source['source']}: notes begin with `caselore serve` or `caselore notes run`.")
        if source["poll_error"]:
            say(f"{source['source']}: the last poll failed. {source['poll_error']}")
        for problem in source["problems"]:
            say(f"{source['source']}, ticket {problem['ticket']}: {problem['reason']}")
    return None


@commands.command()
def preview(
    context: typer.Context,
    source: SourceArgument,
    ticket: Annotated[str | None, typer.Argument(help="Else the latest tickets.")] = None,
    hours: Annotated[int, typer.Option(min=1, help="Look at tickets changed this lately.")] = 24,
    limit: Annotated[int, typer.Option(min=1, help="The most tickets to draft for.")] = 10,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """A dry run: show what would be written, and write nothing. It works while notes are off."""
    lore = open_home(home or context.obj)
    notes = lore.notes.preview(source, ticket=ticket, hours=hours, limit=limit)
    _show(notes, as_json, if_none=f"No ticket changed in the last {hours} hours.")


@commands.command()
def write(
    context: typer.Context,
    source: SourceArgument,
    ticket: Annotated[str, typer.Argument(help="The ticket's number.")],
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Write the note for one ticket now, however old the ticket is."""
    note = open_home(home or context.obj).notes.write(source, ticket)
    if note.outcome in ("waiting", "failed"):
        raise CaseloreError(f"No note was written. {note.reason}")
    _show([note], as_json, if_none="")


@commands.command()
def run(
    context: typer.Context,
    once: Annotated[bool, typer.Option("--once", help="Poll once and stop, as for cron.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Poll for new messages and write their notes, with no server. `serve` does this too."""
    lore = open_home(home or context.obj)
    notes = lore.notes
    if not notes.status():
        raise UsageError(_ALL_OFF)
    if not once:
        from caselore.readiness import Readiness

        warn("Polling for new messages. Stop with Ctrl+C.")
        with Readiness(lore).watching(), notes.running(), suppress(KeyboardInterrupt):
            threading.Event().wait()
        return
    done = notes.run_once()
    _show(done, as_json, if_none="No ticket has changed.")
    held_up = any(note.outcome in ("waiting", "failed") for note in done)
    if held_up or any(source["poll_error"] for source in notes.status()):
        raise CaseloreError("Some notes are held up. `caselore notes` says why.")


def _show(notes: "list[Note]", as_json: bool, *, if_none: str) -> None:
    if as_json:
        return print_json({"notes": [note.to_dict() for note in notes]})
    for note in notes:
        headline = _HEADLINES.get(note.outcome, "no note.")
        say(f"Ticket {note.ticket}: {headline} {note.reason or ''}".strip(), bold=bool(note.html))
        if note.outcome == "would_write" and note.html:
            say(f"\n{_as_text(note.html)}\n")
    return None if notes else say(if_none)


def _as_text(html: str) -> str:
    from caselore.ingest.readers.html.blocks import html_blocks

    blocks = html_blocks(html.replace("<hr>", f"<p>{'-' * 40}</p>"))
    return "\n".join(f"  {line}" for block in blocks for line in block.text.splitlines())
