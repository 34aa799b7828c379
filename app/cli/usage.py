"""The command `usage`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from caselore.cli.options import HomeOption, JsonOption, open_home
from caselore.cli.output import print_json, print_table, say
from caselore.core.errors import UsageError

if TYPE_CHECKING:
    from caselore.admin import TokenUsage, Usage

commands = typer.Typer()

_COLUMNS = {
    "questions": "Questions",
    "sure": "Sure",
    "check": "Check",
    "declined": "Declined",
    "helpful": "Helpful",
    "not_helpful": "Not helpful",
    "drafts_copied": "Copied",
    "drafts_edited": "Edited",
    "drafts_dropped": "Dropped",
}
_TITLES = {"day": "Day", "rep": "Rep", "front_door": "Front door", "article": "Article"}
_ROWS_IN_SUMMARY = 10


@commands.command()
def usage(
    days: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The last N days. All time by default.")
    ] = None,
    by: Annotated[
        Literal["day", "rep", "front-door", "article"] | None,
        typer.Option(help="Print this one table in full."),
    ] = None,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print the table as CSV; by day unless --by is given.")
    ] = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count questions, votes, what reps did with the drafts, and tokens."""
    if as_csv and as_json:
        raise UsageError("Give --csv or --json, not both.")
    found = open_home(home).usage(days=days)
    table = "front_door" if by == "front-door" else by
    if as_json:
        print_json(found.to_dict())
    elif as_csv:
        # Excel reads UTF-8 only after a byte order mark.
        sys.stdout.buffer.write(found.to_csv(table or "day").encode("utf-8-sig"))
    elif table:
        _print_rows(table, getattr(found, f"by_{table}"))
    else:
        _print_summary(found)


def _print_summary(found: "Usage") -> None:
    period = {None: "All time", 1: "Today"}.get(found.days, f"The last {found.days} days")
    say(period, bold=True)
    say(
        f"Questions: {found.questions:,} ({found.answered:,} answered, of which {found.sure:,} "
        f"sure and {found.check:,} to check; {found.declined:,} declined)"
    )
    say(f"Votes:     {found.helpful:,} helpful, {found.not_helpful:,} not helpful")
    say(
        f"Drafts:    {found.drafts_copied:,} copied as they were, {found.drafts_edited:,} edited, "
        f"{found.drafts_dropped:,} dropped"
    )
    if found.llm.calls:
        _print_tokens(found.llm)
    for table in ("rep", "front_door", "article"):
        if rows := getattr(found, f"by_{table}"):
            say()
            _print_rows(table, rows[:_ROWS_IN_SUMMARY])
            if len(rows) > _ROWS_IN_SUMMARY:
                say(f"--by {table.replace('_', '-')} lists all {len(rows):,}.", dim=True)


def _print_tokens(llm: "TokenUsage") -> None:
    limit = f" of the {llm.daily_limit:,} allowed" if llm.daily_limit else ""
    total = llm.prompt_tokens + llm.completion_tokens
    say(f"Tokens:    {total:,} (today {llm.today:,}{limit})\n")
    counts = ("calls", "prompt_tokens", "completion_tokens")
    rows = [(row["purpose"], *(f"{row[name]:,}" for name in counts)) for row in llm.by_purpose]
    print_table(("Tokens for", "Requests", "Prompt", "Completion"), rows)


def _print_rows(table: str, rows: list[dict[str, Any]]) -> None:
    label = {"rep": "user", "article": "doc_id"}.get(table, table)
    cells = [(row[label] or "(not named)", *(f"{row[n]:,}" for n in _COLUMNS)) for row in rows]
    print_table((_TITLES[table], *_COLUMNS.values()), cells)
