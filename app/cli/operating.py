"""`status`."""

import typer

from caselore.cli.options import HomeOption, JsonOption, open_home
from caselore.cli.output import print_json, say

commands = typer.Typer()


@commands.command()
def status(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show what is live."""
    found = open_home(home).status()
    if as_json:
        print_json(found)
    else:
        say("\n".join(f"{key}: {value}" for key, value in found.items()))
