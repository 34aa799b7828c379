"""`ask`."""

import sys
from collections.abc import Iterable
from functools import partial
from typing import Annotated

import typer

from caselore.cli.display import show_answer
from caselore.cli.inputs import given_text, run_batch
from caselore.cli.options import (
    BatchOption,
    FileOption,
    FilterOption,
    HomeOption,
    JsonOption,
    LlmEndpointOption,
    LlmOption,
    open_home,
    parse_pairs,
)
from caselore.cli.output import plain, print_json
from caselore.core.records import Answer, Hit

commands = typer.Typer()


@commands.command()
def ask(
    question: Annotated[str | None, typer.Argument(help="A question, or a whole ticket.")] = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="Continue, or start, this conversation.")
    ] = None,
    user: Annotated[str | None, typer.Option(help="The rep who asks.")] = None,
    namespace: Annotated[
        list[str] | None, typer.Option(metavar="NS", help="Recall memories from here. Repeatable.")
    ] = None,
    filter: FilterOption = None,
    reply: Annotated[
        bool, typer.Option("--reply", help="Draft text for the customer, from public sources.")
    ] = False,
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    file: FileOption = None,
    batch: BatchOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Answer with citations, or say that the knowledge does not cover it."""
    lore = open_home(home, llm={"model": llm, "endpoint": llm_endpoint})
    events = partial(
        lore.ask_stream,
        conversation=conversation,
        user=user,
        namespaces=namespace or (),
        filter=parse_pairs(filter),
        reply=reply,
    )
    if batch:
        run_batch(batch, lambda line: finish(events(line.text, history=line.history)).to_dict())
    elif as_json:
        print_json(finish(events(given_text(question, file))).to_dict())
    else:
        show_answer(finish(events(given_text(question, file)), live=sys.stdout.isatty()))


def finish(events: Iterable[tuple[Hit, ...] | str | Answer], *, live: bool = False) -> Answer:
    """Wait for the checked answer; `live` shows the draft meanwhile, and then wipes it."""
    if not live:
        return [event for event in events if isinstance(event, Answer)][-1]
    from rich.live import Live
    from rich.text import Text

    draft, seen = Text(style="dim"), []
    with Live(draft, transient=True):
        for event in events:
            seen.append(event)
            if isinstance(event, str):
                draft.append(plain(event))
    return finish(seen)
