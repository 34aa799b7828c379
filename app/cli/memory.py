"""`memory ...`, and memories as a person reads them in a terminal."""

import sys
import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from caselore.cli import chat
from caselore.cli.chat import UserOption
from caselore.cli.ops import by_store
from caselore.cli.options import (
    BatchOption,
    HomeOption,
    JsonOption,
    given_text,
    open_home,
    read_text,
    run_batch,
)
from caselore.cli.output import (
    plain,
    print_json,
    print_table,
    records,
    report,
    say,
    showing_progress,
)
from caselore.core.errors import UsageError
from caselore.core.records import Mode
from caselore.memory.records import EXPORT_FORMAT, Memory, MemoryKind

if TYPE_CHECKING:
    from caselore.erasure.records import Account

commands = typer.Typer()
memory = typer.Typer(help="Look after what is remembered.", no_args_is_help=True)
memory.add_typer(chat.conversation_commands)
commands.add_typer(chat.commands)
commands.add_typer(memory, name="memory")

Namespace = Annotated[str, typer.Argument(help="A team, a product or a customer.")]
OwnerOption = Annotated[str | None, typer.Option("--user", help="Only this rep's own records.")]
AllUsersOption = Annotated[bool, typer.Option("--all-users", help="Include every rep's records.")]
KindOption = Annotated[MemoryKind | None, typer.Option(help="Only records of this kind.")]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")]
ConversationOption = Annotated[
    str | None, typer.Option(metavar="ID", help="The conversation that it came from.")
]


@memory.command()
def add(
    namespace: Namespace,
    text: Annotated[str | None, typer.Argument(help="Else it is read from stdin.")] = None,
    user: Annotated[str | None, typer.Option(help="Keep it for this rep alone.")] = None,
    conversation: ConversationOption = None,
    kind: Annotated[MemoryKind, typer.Option(help="A fact, or something said.")] = "semantic",
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Remember a fact or a rule."""
    added = open_home(home).memory.add(
        namespace, given_text(text), user=user, conversation=conversation, kind=kind
    )
    report(as_json, added.to_dict(), f"Remembered as {added.id}: {short(added.text)}")


@memory.command()
def search(
    namespace: Namespace,
    query: Annotated[str | None, typer.Argument(help="Else it is read from stdin.")] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="How many records.")] = 10,
    mode: Annotated[Mode | None, typer.Option(help="Hybrid, unless the settings differ.")] = None,
    user: UserOption = None,
    batch: BatchOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Find the records that best match a query."""
    memories = open_home(home).memory

    def find(text: str) -> list[Memory]:
        return memories.search(namespace, text, k=k, mode=mode, user=user)

    if batch:
        run_batch(batch, lambda line: {"hits": [hit.to_dict() for hit in find(line.text)]})
    elif as_json:
        print_json({"hits": [hit.to_dict() for hit in find(given_text(query))]})
    else:
        show_memories(find(given_text(query)), "Nothing matches.")


@memory.command("list")
def list_(
    namespace: Namespace,
    user: UserOption = None,
    all_users: AllUsersOption = False,
    kind: KindOption = None,
    conversation: ConversationOption = None,
    limit: Annotated[int, typer.Option(min=1, help="How many on a page.")] = 50,
    offset: Annotated[int, typer.Option(min=0, help="How many to skip.")] = 0,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show a page of records, newest first."""
    memories = open_home(home).memory
    scope: dict[str, Any] = {"all_users": all_users, "kind": kind, "conversation": conversation}
    page = memories.list(namespace, user=user, limit=limit, offset=offset, **scope)
    total, end = memories.count(namespace, user=user, **scope), offset + len(page)
    if as_json:
        listed = [record.to_dict() for record in page]
        print_json(
            {"memories": listed, "total": total, "next_offset": end if end < total else None}
        )
        return
    show_memories(page, "No records. A rep's own need --user or --all-users.")
    if end < total:
        say(f"{offset + 1} to {end} of {total}. For more, add --offset {end}.")


@memory.command()
def count(
    namespace: Namespace,
    user: UserOption = None,
    all_users: AllUsersOption = False,
    kind: KindOption = None,
    conversation: ConversationOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Count records."""
    total = open_home(home).memory.count(
        namespace, user=user, all_users=all_users, kind=kind, conversation=conversation
    )
    report(as_json, {"count": total}, str(total))


@memory.command()
def namespaces(
    user: UserOption = None,
    all_users: AllUsersOption = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List the namespaces that hold records."""
    counts = open_home(home).memory.namespaces(user=user, all_users=all_users)
    if as_json:
        print_json({"namespaces": counts})
    else:
        print_table(("Namespace", "Records"), list(counts.items()))


@memory.command()
def delete(
    namespace: Namespace,
    user: OwnerOption = None,
    conversation: ConversationOption = None,
    before: Annotated[str | None, typer.Option(metavar="DATE", help="Only older records.")] = None,
    id: Annotated[
        list[str] | None,
        typer.Option("--id", metavar="ID", help="Repeatable; - reads ids from stdin, one a line."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before erasing it all.")] = False,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Erase a customer, or some records, with every copy of their words."""
    if id == ["-"]:
        id = [line.strip() for line in read_text(Path("-")).splitlines() if line.strip()]
    filters: dict[str, Any] = {
        "user": user,
        "conversation": conversation,
        "before": before,
        "ids": id,
    }
    memories = open_home(home).memory
    erase = partial(memories.erase, namespace, **filters)
    if not (yes or dry_run) and all(value is None for value in filters.values()):
        _ask_first(f"all that is held on {memories.customer(namespace)}", erase(dry_run=True))
    _give_account(erase(dry_run=dry_run), as_json)


@memory.command("erase-user")
def erase_user(
    user: Annotated[str, typer.Argument(help="As given to --user, or the name on their key.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    dry_run: DryRunOption = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Erase all that a user asked, stored or taught, and revoke their keys."""
    erase = partial(open_home(home).memory.erase_user, user)
    if not (yes or dry_run):
        _ask_first(f"all that {user} asked, stored or taught", erase(dry_run=True))
    _give_account(erase(dry_run=dry_run), as_json)


def _ask_first(what: str, preview: "Account") -> None:
    effect = f"This erases {what}." + (
        by_store("It removes", preview.stores) or " Nothing is held."
    )
    if not sys.stdin.isatty():
        raise UsageError(f"{effect}\nAdd --yes to do so.")
    typer.confirm(f"{plain(effect)}\nGo on?", abort=True, err=True)


def _give_account(account: "Account", as_json: bool) -> None:
    verb, lead = (
        ("Would delete", "It would remove") if account.dry_run else ("Deleted", "It removed")
    )
    details = by_store(lead, account.stores, account.out_of_reach)
    report(as_json, account.to_dict(), f"{verb} {records(account.deleted)}.{details}")


@memory.command()
def prune(
    namespace: Annotated[
        str | None, typer.Argument(help="Else the whole home, by the settings.")
    ] = None,
    keep: Annotated[int | None, typer.Option(min=0, metavar="N", help="Keep the newest N.")] = None,
    older_than: Annotated[
        float | None, typer.Option(min=0, metavar="DAYS", help="Drop older records.")
    ] = None,
    user: OwnerOption = None,
    kind: KindOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Drop old records. With no limit given, the settings' limits apply."""
    memories = open_home(home).memory
    if namespace is not None:
        gone = memories.prune(
            namespace, keep=keep, older_than_days=older_than, user=user, kind=kind
        )
        report(as_json, {"deleted": gone}, f"Dropped {records(gone)}.")
        return
    if (keep, older_than, user, kind) != (None, None, None, None):
        raise UsageError("Name the namespace that these limits are for.")
    dropped = memories.apply_retention()
    counts = ", ".join(f"{name.replace('_', ' ')}: {number}" for name, number in dropped.items())
    report(as_json, {"deleted": dropped.pop("memories"), **dropped}, f"Dropped {counts}.")


@memory.command()
def export(
    namespace: Namespace,
    user: Annotated[str | None, typer.Option(help="Only what this rep sees.")] = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
    home: HomeOption = None,
) -> None:
    """Print every record as a line of JSON, oldest first."""
    for record in open_home(home).memory.export(namespace, user=user):
        print_json({**record.to_dict(), "format": EXPORT_FORMAT})


@memory.command("export-customer")
def export_customer(
    namespace: Namespace,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
    home: HomeOption = None,
) -> None:
    """Print all that is held on one customer, from every store, as JSON."""
    print_json(open_home(home).memory.export_customer(namespace))


@memory.command("import")
def import_(
    namespace: Namespace,
    file: Annotated[Path, typer.Argument(help='Lines of {"text", ...}; - is stdin.')] = Path("-"),
    user: Annotated[str | None, typer.Option(help="The owner of lines that name none.")] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Store records from JSON lines: all of them, or none if a line is wrong."""
    memories, lines = open_home(home).memory, read_text(file).split("\n")
    with showing_progress() as progress:
        stored = memories.import_records(namespace, lines, user=user, progress=progress)
    report(as_json, {"imported": stored}, f"Imported {records(stored)}.")


@memory.command()
def distill(
    namespace: Namespace,
    accept: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Store this proposal. Repeatable.")
    ] = None,
    text: Annotated[str | None, typer.Option(help="Store it in these words instead.")] = None,
    user: UserOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Propose facts that several conversations repeat, or accept a proposal."""
    memories = open_home(home).memory
    if text is not None and len(accept or ()) != 1:
        raise UsageError("--text rewords one proposal; give it with exactly one --accept ID.")
    if accept:
        facts = [memories.accept(namespace, name, user=user, text=text) for name in accept]
        stored = "\n".join(f"Remembered as {fact.id}: {short(fact.text)}" for fact in facts)
        report(as_json, {"accepted": [fact.to_dict() for fact in facts]}, stored)
        return
    proposals = memories.distill(namespace, user=user)
    if as_json:
        print_json({"proposals": [proposal.to_dict() for proposal in proposals]})
        return
    for proposal in proposals:
        say(f"{proposal.id}  {proposal.text}", bold=True)
        for episode in proposal.episodes[:5]:
            say(f"    {episode.created_at[:10]}  {short(episode.text)}", dim=True)
    say("Store one with --accept ID." if proposals else "No episodes recur that no fact covers.")


def short(text: str) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= 80 else f"{flat[:79]}…"


def show_memories(found: Sequence[Memory], otherwise: str) -> None:
    for record in found:
        facts = (
            record.id,
            record.created_at[:10],
            "summary" if record.metadata.get("role") == "summary" else record.kind,
            f"{record.user}'s own" if record.user else "shared",
            record.conversation and f"conversation {record.conversation}",
            None if record.score is None else f"score {record.score:.3f}",
        )
        say(textwrap.fill(record.text, 100, max_lines=6, placeholder=" …"))
        say("    " + " · ".join(filter(None, facts)), dim=True)
    if not found:
        say(otherwise)
