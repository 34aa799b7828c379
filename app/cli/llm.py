"""The command `llm check`."""

import textwrap
from typing import TYPE_CHECKING

import typer

from caselore.cli.options import HomeOption, JsonOption, LlmEndpointOption, LlmOption, open_home
from caselore.cli.output import print_json, print_table, say, showing_progress
from caselore.core.errors import CaseloreError, RefusedError

if TYPE_CHECKING:
    from caselore.eval.llm_check.grade import LlmCheck

commands = typer.Typer()
llm_commands = typer.Typer(help="Try a language model.", no_args_is_help=True)
commands.add_typer(llm_commands, name="llm")


@llm_commands.command()
def check(
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Try the language model on built-in tickets, and say whether to trust it.

    Nothing of yours is sent. It exits with 4 if the model is not to be trusted.
    """
    lore = open_home(home, llm={"model": llm, "endpoint": llm_endpoint})
    with showing_progress(logged=not as_json) as progress:
        found = lore.check_llm(progress=progress)
    if as_json:
        print_json(found.to_dict())
    else:
        if any(ticket.grade != "failed" for ticket in found.tickets):
            _show_tickets(found)
        _show_verdict(found)
    if not found.trusted:
        raise typer.Exit(RefusedError.exit_code if found.decided else CaseloreError.exit_code)


def _show_tickets(found: "LlmCheck") -> None:
    print_table(("Ticket", "Grade"), [(ticket.name, ticket.grade) for ticket in found.tickets])
    for ticket in found.tickets:
        if ticket.grade in ("wrong", "weak"):
            say(f"\n{ticket.grade.capitalize()}: {ticket.name}. {ticket.reason}", bold=True)
            say(textwrap.indent(ticket.ticket, "  > "), dim=True)
        if ticket.grade == "wrong" and ticket.draft:
            say(textwrap.indent(ticket.draft, "  "))
    spent = found.llm
    say(
        f"\n{spent.calls} requests took {spent.prompt_tokens:,} prompt tokens "
        f"and {spent.completion_tokens:,} completion tokens.\n"
    )


def _show_verdict(found: "LlmCheck") -> None:
    if found.trusted:
        say(f"{found.model} passed. You can trust it to write drafts.", bold=True)
        return
    if found.decided:
        say(f"Do not trust {found.model}. Choose a more capable model, or none.", bold=True)
    else:
        say(f"{found.model} could not be checked.", bold=True)
    for reason in found.reasons:
        say(f"- {reason}")
