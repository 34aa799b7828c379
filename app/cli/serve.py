"""The commands `serve`, `keys` and `mcp`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from caselore.cli.options import HomeOption, JsonOption, LlmEndpointOption, LlmOption, open_home
from caselore.cli.output import print_json, print_table, say, warn
from caselore.core.errors import UsageError
from caselore.core.home import Home
from caselore.eval.wording import counted

if TYPE_CHECKING:
    from caselore.server.keys import Keys

commands = typer.Typer()
key_commands = typer.Typer(help="Create, list and revoke the server's keys.", no_args_is_help=True)
commands.add_typer(key_commands, name="keys")

PublicOption = Annotated[
    bool, typer.Option("--public", help="Public knowledge only, and no memory: for customers.")
]


@commands.command()
def serve(
    host: Annotated[
        str | None, typer.Option(help="127.0.0.1 by default. Any other address needs a key.")
    ] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="8765 by default; 0 takes any free port.")
    ] = None,
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    home: HomeOption = None,
) -> None:
    """Serve the console and the HTTP API."""
    from caselore.core.settings import load_settings
    from caselore.server import application

    lore = open_home(home, llm={"model": llm, "endpoint": llm_endpoint})
    flags = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
    settings = load_settings(Home(lore.home).usable_settings_file, {"server": flags}).server

    def announce(url: str, token: str | None) -> None:
        warn(f"The console is at {url} (Ctrl+C stops it).")
        if token:
            warn(f"To be its admin, open {url}/?token={token}")

    application.serve(lore, settings, announce)


@commands.command()
def mcp(
    user: Annotated[
        str | None, typer.Option(help="The rep whose conversations and memories to use.")
    ] = None,
    public: PublicOption = False,
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    home: HomeOption = None,
) -> None:
    """Serve search, answers and memory to an AI assistant, by MCP over stdio."""
    if public and user:
        raise UsageError("--public has no memory, and so no user. Leave out one of the two.")
    from caselore.mcp_server import create_server

    lore = open_home(home, llm={"model": llm, "endpoint": llm_endpoint})
    create_server(lore, user=user, public_only=public).run("stdio")


@key_commands.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="Who it is for. Keys of one name are one user.")],
    role: Annotated[
        Literal["rep", "admin"], typer.Option(help="An admin also has the console's Admin pages.")
    ] = "rep",
    public: PublicOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Create a key and print it, once."""
    keys = _keys(home)
    is_first = not keys.ever_created()
    secret, key = keys.create(name, role=role, public_only=public)
    if as_json:
        print_json({"key": secret, **asdict(key)})
        return
    say(secret)
    warn("Copy the key now; it cannot be shown again.")
    if is_first:
        warn("From now on, everyone needs a key to use the server.")


@key_commands.command("list")
def list_keys(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List the keys, revoked ones too."""
    keys = _keys(home).all()
    if as_json:
        print_json({"keys": [asdict(key) for key in keys]})
    elif keys:
        rows = [
            (k.id, k.name, "public" if k.public_only else k.role, k.created_at, k.revoked_at or "")
            for k in keys
        ]
        print_table(("Id", "Name", "Role", "Created", "Revoked"), rows)
    else:
        say("There are no keys, so the server answers only on this machine.")


@key_commands.command("revoke")
def revoke_key(
    name_or_id: Annotated[str, typer.Argument(help="A key's id, or a name for all its keys.")],
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Revoke a key. A running server refuses it from its next request."""
    revoked = _keys(home).revoke(name_or_id)
    if as_json:
        print_json({"revoked": revoked})
    else:
        say(f"Revoked {counted(revoked, 'key')}.")


def _keys(home: Path | None) -> "Keys":
    from caselore.server.keys import Keys

    return Keys(Home.find(home))
