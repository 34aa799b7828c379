"""`labels`, `eval`, `tune` and `gaps`."""

from pathlib import Path
from typing import Annotated

import typer

from caselore.cli import quality_display
from caselore.cli.options import (
    FilterOption,
    HomeOption,
    JsonOption,
    LlmEndpointOption,
    LlmOption,
    open_home,
    parse_pairs,
)
from caselore.cli.output import print_json, say, showing_progress

commands = typer.Typer()

DatasetArgument = Annotated[
    str | None,
    typer.Argument(
        help="A CSV, XLSX or JSON lines file of questions, a BEIR folder, zip or address, "
        "or 'mined'. Default: quality.dataset, else 'mined'."
    ),
]
SplitOption = Annotated[str | None, typer.Option(help="Of a BEIR set; test, if it has one.")]
HistoryOption = Annotated[bool, typer.Option(help="Use the turns before a follow-up question.")]
LimitOption = Annotated[
    int | None, typer.Option(min=1, help="Use a sample of this many questions.")
]
RerankOption = Annotated[
    bool | None, typer.Option(help="Try the reranker. Default: if it is quick.")
]


@commands.command()
def labels(
    file: Annotated[Path | None, typer.Argument(help="A file of questions to check.")] = None,
    out: Annotated[Path | None, typer.Option(help="Save them in a new .csv or .jsonl.")] = None,
    generate: Annotated[
        int, typer.Option(min=0, metavar="N", help="Have the model write N more from articles.")
    ] = 0,
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Find labelled questions in solved tickets and feedback, or check a sheet of them."""
    lore = open_home(home, llm={"model": llm, "endpoint": llm_endpoint})
    with showing_progress() as progress:
        found = lore.labels(file, generate=generate, out=out, progress=progress)
    if as_json:
        print_json(found.to_dict())
        return
    quality_display.show_labels(found)
    if out:
        say(f"Saved in {out}.")


@commands.command("eval")
def evaluate(
    dataset: DatasetArgument = None,
    split: SplitOption = None,
    filter: FilterOption = None,
    history: HistoryOption = True,
    limit: LimitOption = None,
    rerank: RerankOption = None,
    fail_under: Annotated[
        list[str] | None,
        typer.Option(metavar="[METRIC=]SCORE", help="Exit 4 if recall@5, or METRIC, is lower."),
    ] = None,
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Have RAGAS judge answers, or 'none'.")
    ] = None,
    judge_endpoint: Annotated[
        str | None, typer.Option(metavar="URL", help="The judge's OpenAI-compatible address.")
    ] = None,
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    prefect: Annotated[bool, typer.Option("--prefect", help="Run as a Prefect flow.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Score BM25, vector and hybrid search on labelled questions, and write a report."""
    from caselore.eval.results import Floor

    for least in fail_under or ():
        Floor.parse(least)
    lore = open_home(
        home,
        llm={"model": llm, "endpoint": llm_endpoint},
        quality={"judge_model": judge, "judge_endpoint": judge_endpoint},
    )
    with showing_progress() as progress:
        evaluation = lore.evaluate(
            dataset,
            split=split,
            filter=parse_pairs(filter),
            history=history,
            limit=limit,
            rerank=rerank,
            prefect=prefect,
            progress=progress,
        )
    if as_json:
        print_json(evaluation.to_dict())
    else:
        quality_display.show_evaluation(evaluation)
    for least in fail_under or ():
        evaluation.require(least)


@commands.command()
def tune(
    dataset: DatasetArgument = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write what is recommended.")] = False,
    split: SplitOption = None,
    filter: FilterOption = None,
    history: HistoryOption = True,
    limit: LimitOption = None,
    rerank: RerankOption = None,
    chunk_tokens: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Also try this chunk size. Repeatable.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also try this encoder. Repeatable.")
    ] = None,
    error_rate: Annotated[
        float, typer.Option(help="The share of answers that may lack the right source.")
    ] = 0.05,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Look for better search settings, and calibrate when to decline."""
    with showing_progress() as progress:
        tuning = open_home(home).tune(
            dataset,
            split=split,
            filter=parse_pairs(filter),
            history=history,
            limit=limit,
            rerank=rerank,
            chunk_tokens=chunk_tokens or (),
            models=model or (),
            error_rate=error_rate,
            apply=apply,
            progress=progress,
        )
    if as_json:
        print_json(tuning.to_dict())
    else:
        quality_display.show_tuning(tuning)


@commands.command()
def gaps(
    limit: Annotated[int, typer.Option(min=1, help="The most entries in each list.")] = 20,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List the topics that no article covers, and the articles that need work."""
    with showing_progress() as progress:
        found = open_home(home).gaps(limit=limit, progress=progress)
    if as_json:
        print_json(found.to_dict())
    else:
        quality_display.show_gaps(found)
