"""`search` and `export`."""

from typing import Annotated

import typer

from caselore.cli.display import show_hits
from caselore.cli.inputs import given_text, run_batch
from caselore.cli.options import (
    BatchOption,
    FileOption,
    FilterOption,
    HomeOption,
    JsonOption,
    open_home,
    parse_pairs,
)
from caselore.cli.output import print_json, say
from caselore.core.records import Hit, Mode, Turn

commands = typer.Typer()


@commands.command()
def search(
    query: Annotated[str | None, typer.Argument(help="Words, or a whole ticket.")] = None,
    mode: Annotated[Mode | None, typer.Option(help="Hybrid, unless the settings differ.")] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="How many documents.")] = 10,
    rerank: Annotated[bool | None, typer.Option(help="Reorder with a cross-encoder.")] = None,
    filter: FilterOption = None,
    file: FileOption = None,
    batch: BatchOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Find the best passage of each matching document."""
    lore, wanted = open_home(home), parse_pairs(filter)

    def find(text: str, history: tuple[Turn, ...] = ()) -> list[Hit]:
        return lore.search(text, mode=mode, k=k, rerank=rerank, filter=wanted, history=history)

    if batch:
        run_batch(
            batch, lambda line: {"hits": [h.to_dict() for h in find(line.text, line.history)]}
        )
        return
    hits = find(given_text(query, file))
    if as_json:
        print_json({"hits": [hit.to_dict() for hit in hits]})
    elif hits:
        show_hits(hits)
    else:
        say("Nothing matches." + (" Check the filter's keys and values." if wanted else ""))


@commands.command()
def export(
    filter: FilterOption = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
    home: HomeOption = None,
) -> None:
    """Print every live passage as a line of JSON."""
    for hit in open_home(home).export(filter=parse_pairs(filter)):
        print_json({key: value for key, value in hit.to_dict().items() if key != "score"})
