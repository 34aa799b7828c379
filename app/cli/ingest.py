"""`ingest`, and the two commands that show how files were read: `losses` and `preview`."""

from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from caselore.cli import sources
from caselore.cli.options import HomeOption, JsonOption, open_home, parse_pairs
from caselore.cli.output import print_json, say, showing_progress, warn
from caselore.core.records import Audience

if TYPE_CHECKING:
    from caselore.core.documents import Document
    from caselore.pipelines.outcome import IngestResult

SOME_FILES_FAILED = 3
_PROBLEMS_SHOWN = 20
_DOCUMENTS_SHOWN = 10
_HEADINGS = {"failed": "Not read", "warning": "Read with a loss", "skipped": "Left out on purpose"}

commands = typer.Typer()
commands.add_typer(sources.commands)


@commands.command()
def ingest(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Folders or files. None: sync every source.")
    ] = None,
    name: Annotated[str | None, typer.Option(metavar="SOURCE", help="The source's name.")] = None,
    audience: Annotated[
        Audience | None, typer.Option(help="Only public articles reach customers.")
    ] = None,
    kind: Annotated[
        Literal["article", "ticket"] | None, typer.Option(help="Else told from each file.")
    ] = None,
    base_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where customers read these files.")
    ] = None,
    built_site: Annotated[
        str | None,
        typer.Option(
            metavar="WHERE", help="The built site or its sitemap, for the real addresses."
        ),
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Tag every document. Repeatable.")] = None,
    include: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Read only such files.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Leave such files out.")
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=COLUMN", help="Map a ticket's field.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2026.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Else detected for each file.")] = None,
    model: Annotated[
        str | None, typer.Option(help="The embedding model, by name or folder. It is remembered.")
    ] = None,
    reread: Annotated[bool, typer.Option("--reread", help="Read unchanged files too.")] = False,
    allow_removals: Annotated[
        bool, typer.Option("--allow-removals", help="Publish though most of a source is gone.")
    ] = False,
    skip_gate: Annotated[
        bool, typer.Option("--skip-gate", help="Publish though recall has fallen.")
    ] = False,
    scheduled: Annotated[
        bool, typer.Option("--scheduled", help="For cron: publish nothing after a rollback.")
    ] = False,
    prefect: Annotated[bool, typer.Option("--prefect", help="Run as a Prefect flow.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Read documents and tickets, and publish them for searching."""
    columns = {field: names[-1] for field, names in parse_pairs(column, "--column").items()}
    lore = open_home(home)
    with showing_progress() as progress:
        result = lore.ingest(
            *paths or (),
            name=name,
            audience=audience,
            kind=kind,
            base_url=base_url,
            built_site=built_site,
            tags=tag or (),
            include=include or (),
            exclude=exclude or (),
            columns=columns,
            date_order=date_order,
            encoding=encoding,
            model=model,
            reread=reread,
            allow_removals=allow_removals,
            skip_gate=skip_gate,
            scheduled=scheduled,
            prefect=prefect,
            progress=progress,
        )
    show_problems(result)
    if as_json:
        print_json(result.to_dict())
    else:
        show_counts(result)
    if result.failed:
        raise typer.Exit(SOME_FILES_FAILED)


@commands.command()
def losses(
    source: Annotated[str | None, typer.Argument(help="A source's name. None: all.")] = None,
    examples: Annotated[
        int, typer.Option(min=0, max=20, metavar="N", help="Files to name for each cause.")
    ] = 1,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show what the last ingest left out or did not understand, by cause."""
    account = open_home(home).losses(source)
    if as_json:
        print_json(account.to_dict())
        return
    if account.recorded_at is None:
        say("There is no account yet. `caselore ingest` writes it.")
    elif not account.losses:
        say("The last ingest left nothing out.")
    names_sources = len({loss.source_name for loss in account.losses}) > 1
    for outcome, group in groupby(account.losses, key=lambda loss: loss.outcome):
        say(_HEADINGS[outcome], bold=True)
        for loss in group:
            say(f"  {loss.source_name}: {loss.summary}" if names_sources else f"  {loss.summary}")
            for example in loss.examples[:examples]:
                detail = example.reason.removesuffix(loss.remedy).strip()
                said = "" if detail == loss.cause else f": {detail}"
                say(f"    Example: {example.source}{said}", dim=True)
            if loss.remedy:
                say(f"    Remedy: {loss.remedy}")
        say()


@commands.command()
def preview(
    file: Annotated[Path, typer.Argument(help="Any file that `ingest` reads.")],
    folder: Annotated[
        Path | None, typer.Option(help="The folder that holds the page and what it includes.")
    ] = None,
    audience: Annotated[Audience | None, typer.Option(help="As for `ingest`.")] = None,
    kind: Annotated[
        Literal["article", "ticket"] | None, typer.Option(help="As for `ingest`.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="As for `ingest`.")] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="FIELD=COLUMN", help="As for `ingest`.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="As for `ingest`.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="As for `ingest`.")] = None,
    show_all: Annotated[
        bool, typer.Option("--all", help=f"Every document, not the first {_DOCUMENTS_SHOWN}.")
    ] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show a file as Caselore reads it, with its source's settings. Nothing is stored."""
    columns = {field: names[-1] for field, names in parse_pairs(column, "--column").items()}
    read = open_home(home).preview(
        file,
        folder=folder,
        audience=audience,
        kind=kind,
        base_url=base_url,
        columns=columns,
        date_order=date_order,
        encoding=encoding,
    )
    if as_json:
        print_json(read.to_dict())
    else:
        shown = read.documents if show_all else read.documents[:_DOCUMENTS_SHOWN]
        for document in shown:
            _show_document(document)
        if hidden := len(read.documents) - len(shown):
            say(f"And {hidden:,} more; --all shows them.")
    for label, problems in (
        ("Note", read.notes),
        ("Skipped", read.skipped),
        ("Warning", read.warnings),
        ("Failed", read.failed),
    ):
        _warn_of(label, [problem.reason for problem in problems])
    if read.failed:
        raise typer.Exit(SOME_FILES_FAILED)


def _show_document(document: "Document") -> None:
    say(document.title, bold=True)
    facts = {
        "Id": document.doc_id,
        "Kind": f"{document.audience} {document.kind}",
        "Address": document.url,
        "Updated": document.updated_at,
        "Status": document.ticket and document.ticket.status,
        "Also searched": document.search_terms.replace("\n", "; "),
    }
    for name, value in facts.items():
        if value:
            say(f"{name}: {value}", dim=True)
    for block in document.blocks:
        if block.text:
            margin = "    " if block.kind == "code" else ""
            marks = f"{'#' * block.level} " if block.level else ""
            say("\n" + marks + indent(block.text, margin))
        for link in block.links:
            say(f"  [{link.text}] {link.url}", dim=True)
    say()


def show_problems(result: "IngestResult") -> None:
    """Name each failure. What many files have in common is said once."""
    _warn_of("Note", [f"{note.source}: {note.reason}" for note in result.notes])
    for label in ("Skipped", "Warning"):
        lines = [
            f"{loss.examples[0].source}: {loss.examples[0].reason}"
            if loss.count == 1
            else f"{loss.summary} {loss.remedy} (First: {loss.examples[0].source})".replace(
                "  ", " "
            )
            for loss in result.losses
            if loss.outcome == label.lower()
        ]
        _warn_of(label, lines)
    _warn_of("Failed", [f"{problem.source}: {problem.reason}" for problem in result.failed])
    if result.losses:
        warn("`caselore losses` shows this account again; `caselore preview FILE` shows one file.")


def _warn_of(label: str, lines: list[str]) -> None:
    for line in lines[:_PROBLEMS_SHOWN]:
        warn(f"{label}: {line}")
    if len(lines) > _PROBLEMS_SHOWN:
        warn(f"{label}: {len(lines) - _PROBLEMS_SHOWN:,} more; --json lists them all.")


def show_counts(result: "IngestResult") -> None:
    say(
        f"Documents: {result.added:,} added, {result.changed:,} changed, {result.removed:,} "
        f"removed, {result.unchanged:,} unchanged. Chunks embedded: {result.embedded:,}."
    )
    if result.published:
        say(f"Published snapshot {result.snapshot}.")
    elif result.waiting:
        say(f"These changes were not published; snapshot {result.snapshot} stays live.")
    elif result.snapshot:
        say(f"Nothing new to publish; snapshot {result.snapshot} stays live.")
    else:
        say("No document was found, so nothing was published. Check the path and the file types.")
    if result.held:
        say("A rollback holds scheduled publishing until `caselore rollback --resume`.")
