"""The command `sidebar`."""

from pathlib import Path
from typing import Annotated

import typer

from caselore.cli.options import JsonOption
from caselore.cli.output import report

commands = typer.Typer()


@commands.command()
def sidebar(
    url: Annotated[str, typer.Argument(help="The address of your Caselore server.")],
    output: Annotated[Path, typer.Option(help="The file to write.")] = Path("caselore-zendesk.zip"),
    direct: Annotated[
        bool,
        typer.Option(
            "--direct", help="Call the server from each rep's browser, not from the internet."
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write the Zendesk sidebar app for your server."""
    from caselore.sidebar import write_package

    write_package(url, output, direct=direct)
    then = (
        "Each rep signs in with a key of their own."
        if direct
        else "It asks for a key: `caselore keys create zendesk` makes one."
    )
    report(
        as_json,
        {"package": str(output.resolve())},
        f"Wrote {output}. Upload it in Zendesk's Admin Center as a private app.\n{then}",
    )
