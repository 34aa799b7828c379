"""The command line: a thin layer over the Python API."""

import logging
import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from caselore.cli import (
    ask,
    backtest,
    demo,
    eval,
    ingest,
    lessons,
    llm,
    memory,
    notes,
    ops,
    serve,
    setup,
    sidebar,
    usage,
)
from caselore.cli.options import HomeOption
from caselore.cli.output import say, warn
from caselore.core.errors import CaseloreError

_AUDIENCES = {
    "Getting started": "demo setup",
    "For reps": "ask search chat feedback replies memory",
    "For the support lead": "backtest usage lessons gaps eval labels tune forget",
}


class _ByAudience(TyperGroup):
    """Lists the commands under who uses them. Those that are not listed are the engineer's."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        groups = {title: names.split() for title, names in _AUDIENCES.items()}
        listed = {name for names in groups.values() for name in names}
        groups["For the engineer"] = [name for name in self.commands if name not in listed]
        for title, names in groups.items():
            with formatter.section(title):
                formatter.write_dl([(n, self.commands[n].get_short_help_str(200)) for n in names])


app = typer.Typer(
    cls=_ByAudience,
    help="Answer support tickets from your help centre and past tickets.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for module in (
    *(demo, setup, ingest, ask, llm, lessons, serve),
    *(sidebar, notes, backtest, eval, usage, ops, memory),
):
    app.add_typer(module.commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"caselore {version('caselore')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    home: HomeOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    if home:
        os.environ["CASELORE_HOME"] = str(home)


def main() -> None:
    log = logging.getLogger("caselore")
    log.addHandler(logging.StreamHandler(sys.stderr))
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="caselore")
    except CaseloreError as error:
        warn(f"Error: {error}")
        sys.exit(error.exit_code)
    except OSError as error:
        if error.filename is None:
            raise
        warn(f"Error: {error.filename}: {error.strerror}. Check the path and its permissions.")
        sys.exit(1)
    except Exception as error:
        if type(error).__name__ != "IOException":  # DuckDB's, which is slow to import
            raise
        warn(f"Error: {str(error).splitlines()[0]}\nRun `caselore repair`.")
        sys.exit(1)
