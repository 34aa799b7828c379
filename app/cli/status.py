"""`status`."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from caselore.cli.options import HomeOption, JsonOption, open_home
from caselore.cli.output import print_json, print_table, say

_COUNTS = ("added", "changed", "removed")
_FAILURES_SHOWN = 10

commands = typer.Typer()


@commands.command()
def status(
    check: Annotated[
        bool, typer.Option("--check", help="If a source is stale, call the webhook and exit 1.")
    ] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show what is live, and how each source's last run went."""
    lore = open_home(home)
    found = lore.status(alert=check)
    if as_json:
        print_json(found)
    else:
        if found["snapshot"]:
            say(f"Snapshot {found['snapshot']}", bold=True)
            say(f"{found['documents']:,} documents in {found['chunks']:,} chunks")
            say(f"Embedded with {found['embedding_model']}")
        else:
            say(f"Nothing has been ingested into {lore.home} yet; run `caselore ingest FOLDER`.")
        _show_runs(found)
    if check and (found["stale"] or not found["snapshot"]):
        raise typer.Exit(1)


def _show_runs(found: Mapping[str, Any]) -> None:
    if run := found["last_run"]:
        say(f"Last run: {run['started_at']}, {run['outcome']}. {run['message'] or ''}".strip())
    if found["held"]:
        say("A rollback holds scheduled publishing until `caselore rollback --resume`.", bold=True)
    if found["sources"]:
        say()
        header = ("Source", "Documents", "Last run", "Outcome", "Added", "Changed", "Removed")
        print_table((*header, "Failed"), [_row(source) for source in found["sources"]])
    for source in found["sources"]:
        if source["stale"]:
            say(f"Stale: {source['name']} last synced {source['last_success'] or 'never'}.")
        for problem in source["failed"][:_FAILURES_SHOWN]:
            say(f"Failed: {problem['source']}: {problem['reason']}")
        if len(source["failed"]) > _FAILURES_SHOWN:
            say(f"Failed: more in {source['name']}; see --json.")


def _row(source: Mapping[str, Any]) -> list[object]:
    run = (source["last_run"] or "never", source["outcome"] or "")
    counts = (f"{source[name]:,}" for name in _COUNTS)
    return [source["name"], f"{source['documents']:,}", *run, *counts, len(source["failed"])]
