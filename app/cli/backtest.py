"""`backtest`, and its result as a person reads it."""

import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from caselore.cli.eval import paragraphs
from caselore.cli.options import (
    HomeOption,
    JsonOption,
    JudgeEndpointOption,
    JudgeOption,
    LlmEndpointOption,
    LlmOption,
    open_home,
)
from caselore.cli.output import print_json, print_table, report, say, showing_progress, warn
from caselore.eval.wording import OUTCOME_NAMES

if TYPE_CHECKING:
    from caselore.eval.backtest.results import Backtest

commands = typer.Typer()


@commands.command()
def backtest(
    limit: Annotated[
        int | None, typer.Option(min=1, help="How many tickets. Default: quality.backtest_tickets.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only tickets that came on or after it.")
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only tickets that came before it.")
    ] = None,
    compare: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SETUP",
            help="Also try quoted, model=NAME, guidance=FILE or search=MODE. Repeatable.",
        ),
    ] = None,
    judge: JudgeOption = None,
    judge_endpoint: JudgeEndpointOption = None,
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what it would cost.")
    ] = False,
    prefect: Annotated[bool, typer.Option("--prefect", help="Run as a Prefect flow.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Draft replies to your newest solved tickets, and see how many could be sent."""
    lore = open_home(
        home,
        llm={"model": llm, "endpoint": llm_endpoint},
        quality={"judge_model": judge, "judge_endpoint": judge_endpoint},
    )
    if dry_run:
        estimate = lore.estimate_backtest(
            limit=limit, since=since, before=before, compare=compare or ()
        )
        report(as_json, estimate.to_dict(), estimate.message)
        return
    with showing_progress() as progress:
        found = lore.backtest(
            limit=limit,
            since=since,
            before=before,
            compare=compare or (),
            prefect=prefect,
            announce=lambda estimate: warn(estimate.message),
            progress=progress,
        )
    if as_json:
        print_json(found.to_dict())
    else:
        show_backtest(found)


def show_backtest(found: "Backtest") -> None:
    paragraphs([" ".join(found.verdict), ""])
    names = [OUTCOME_NAMES[name].lower() for name in found.setups[0].outcomes]
    rows = [[s.name, *s.outcomes.values(), f"{s.tokens:,}"] for s in found.setups]
    print_table(["set-up", *names, "tokens"], rows)
    if found.next_steps:
        say("\nWhat to do next", bold=True)
    for number, step in enumerate(found.next_steps, 1):
        say(
            textwrap.fill(f"{number}. {step}", 100, subsequent_indent="   ", break_on_hyphens=False)
        )
    if found.notes:
        paragraphs(["", *found.notes])
    say(f"\nReport: {found.report}")
