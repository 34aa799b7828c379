"""`status`, `schedule`, `rollback`, `forget`, `backup`, `restore` and `repair`."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from caselore.cli.options import FilterOption, HomeOption, JsonOption, open_home, parse_pairs
from caselore.cli.output import print_json, print_table, say, warn
from caselore.core.errors import UsageError
from caselore.core.home import Home
from caselore.eval.wording import counted

YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
_IDS_SHOWN = 20

commands = typer.Typer()


@commands.command()
def schedule(
    cron: Annotated[str | None, typer.Option(help='When to sync, such as "0 3 * * *".')] = None,
    every: Annotated[str | None, typer.Option(help="Or how often, such as 30m or 1h.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as Europe/London; else UTC.")] = None,
    port: Annotated[int | None, typer.Option(help="Of the local Prefect server.")] = None,
    home: HomeOption = None,
) -> None:
    """Sync, prune and report on a schedule, with Prefect, until stopped."""
    if cron and every:
        raise UsageError("Give --cron or --every, not both.")
    flags = {"cron": cron, "every": "" if cron else every, "timezone": timezone, "port": port}
    open_home(home, schedule=flags).schedule(announce=say)


@commands.command()
def rollback(
    resume: Annotated[
        bool, typer.Option("--resume", help="Let scheduled runs publish again.")
    ] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Return to the previous snapshot, and hold scheduled publishing."""
    lore = open_home(home)
    if resume:
        told = "Scheduled runs publish again." if lore.resume() else "Publishing was not held."
    else:
        told = (
            f"Snapshot {lore.rollback()} is live again. Scheduled runs publish nothing until "
            "`caselore rollback --resume`."
        )
    if as_json:
        found = lore.status()
        print_json({"snapshot": found["snapshot"], "held": found["held"]})
    else:
        say(told)


@commands.command()
def forget(
    doc_ids: Annotated[list[str] | None, typer.Argument(help="As `search --json` shows.")] = None,
    filters: FilterOption = None,
    yes: YesOption = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Take ids no snapshot holds.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="Show what has been erased.")] = False,
    lift: Annotated[bool, typer.Option("--lift", help="Let these ids be synced again.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Erase documents from every file of the home, and keep them out of later syncs."""
    if (listing or lift) and (filters or dry_run or (listing and (lift or doc_ids))):
        raise UsageError("Use --list by itself, and --lift with ids only.")
    lore, ids = open_home(home), doc_ids or []
    if listing:
        when = lore.forgotten()
        lines = "\n".join(f"{at}  {doc_id}" for doc_id, at in when.items())
        entries = [{"doc_id": doc_id, "erased_at": at} for doc_id, at in when.items()]
        return _tell(as_json, {"erased": entries}, lines or "Nothing has been erased.")
    if lift:
        lore.unforget(*ids)
        return _tell(as_json, {"lifted": ids}, "Lifted; `caselore ingest` reads them again.")
    found = lore.forget(*ids, filter=parse_pairs(filters), force=force, dry_run=dry_run or not yes)
    if found.erased and not (yes or dry_run):
        warn(_some(found.erased) + by_store("This removes", found.stores))
        _confirm(f"Erase {counted(len(found.erased), 'document')} for good?")
        found = lore.forget(*found.erased, force=force)
    if found.twins:
        warn(f"These have the same text, and stay unless you forget them:\n{_some(found.twins)}")
    told = f"{'Would erase' if dry_run else 'Erased'} {len(found.erased):,}:\n{_some(found.erased)}"
    told += by_store(
        "It would remove" if dry_run else "It removed", found.stores, found.out_of_reach
    )
    return _tell(as_json, found.to_dict(), told if found.erased else "No document matches.")


@commands.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A new zip file, outside the home.")],
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Copy the whole home into one file, while it is being served."""
    written = open_home(home).backup(file)
    size = written.stat().st_size
    told = f"Wrote {written} ({size / 1e6:,.1f} MB). It is not encrypted, so keep it private."
    _tell(as_json, {"backup": str(written), "bytes": size}, told)


@commands.command()
def restore(
    file: Annotated[Path, typer.Argument(help="Made by `caselore backup`.")],
    yes: YesOption = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Replace the home by a backup. What was withdrawn since stays withdrawn."""
    lore = open_home(home)
    if not yes and lore.home.is_dir() and any(f.suffix != ".lock" for f in lore.home.iterdir()):
        _confirm(f"Replace the knowledge, memory and settings in {lore.home}?")
    lore.restore(file)
    found = lore.status()
    told = f"Restored {lore.home}, with {found['documents']:,} documents."
    _tell(as_json, found, f"{told} If a server is running, restart it.")


@commands.command()
def repair(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what is wrong.")] = False,
    confirm: Annotated[
        bool, typer.Option("--confirm", help="Say that lost withdrawals have been made again.")
    ] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Check every file of the home, and mend what can be. Exits with 1 if anything is left."""
    from caselore.pipelines.repair import repair

    if dry_run and confirm:
        raise UsageError("Give --dry-run or --confirm, not both.")
    # Not through `Caselore`, which needs readable settings.
    place = Home.find(home)
    done = repair(place, dry_run=dry_run, confirm=confirm)
    if as_json:
        print_json(done.to_dict())
    else:
        _show_faults([fault.to_dict() for fault in done.faults], say)
        if done.confirmed:
            say("Confirmed. Earlier keys work again; `caselore ingest` publishes what is public.")
        if any(fault.mended for fault in done.faults) and any(place.damaged.glob("*/*")):
            say(f"The damaged files are in {place.damaged}.")
        if not (done.faults or done.confirmed):
            say(f"Nothing is wrong in {place.path}.")
    if not done.whole:
        raise typer.Exit(1)


def _show_faults(faults: Sequence[Mapping[str, Any]], show: Callable[[str], None] = warn) -> None:
    for fault in faults:
        lead = (
            "Done"
            if fault["mended"]
            else "To do, with `caselore repair`"
            if fault["mendable"]
            else ""
        )
        remedy = fault["remedy"]
        show(f"{fault['file']} {fault['problem']}.\n  {f'{lead}: {remedy}' if lead else remedy}")


def by_store(lead: str, stores: Mapping[str, int], out_of_reach: Sequence[str] = ()) -> str:
    """Lines to add to a sentence about an erasure: its counts, and what it cannot reach."""
    lines = [f"{lead}:"] if stores else []
    lines += [f"  {name.replace('_', ' ')}: {count:,}" for name, count in stores.items()]
    lines += ["Out of reach:", *(f"  {place}" for place in out_of_reach)] if out_of_reach else []
    return "".join(f"\n{line}" for line in lines)


def _confirm(question: str) -> None:
    if not sys.stdin.isatty():
        raise UsageError(f"{question} Nothing was changed; add --yes to go ahead.")
    typer.confirm(question, abort=True, err=True)


def _some(doc_ids: Sequence[str]) -> str:
    more = [f"and {len(doc_ids) - _IDS_SHOWN:,} more"] if len(doc_ids) > _IDS_SHOWN else []
    return "\n".join(f"  {line}" for line in (*doc_ids[:_IDS_SHOWN], *more))


def _tell(as_json: bool, value: object, text: str) -> None:
    if as_json:
        print_json(value)
    else:
        say(text)


_COUNTS = ("added", "changed", "removed")
_FAILURES_SHOWN = 10


@commands.command()
def status(
    check: Annotated[
        bool,
        typer.Option("--check", help="Exit 1, and alert, if a source is stale or a file damaged."),
    ] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show what is live, and how each source's last run went."""
    damage = None
    if check:  # first, since damage can keep the rest from being read
        from caselore.pipelines.repair import check_and_alert

        damage = [fault.to_dict() for fault in check_and_alert(Home.find(home))]
        _show_faults(damage)
    lore = open_home(home)
    found = lore.status(alert=check) | ({} if damage is None else {"damage": damage})
    if as_json:
        print_json(found)
    else:
        if found["snapshot"]:
            say(f"Snapshot {found['snapshot']}", bold=True)
            say(f"{found['documents']:,} documents in {found['chunks']:,} chunks")
            say(f"Embedded with {found['embedding_model']}")
        else:
            say(f"Nothing has been ingested into {lore.home} yet; run `caselore ingest FOLDER`.")
        _show_runs(found)
    if check and (found["stale"] or damage or not found["snapshot"]):
        raise typer.Exit(1)


def _show_runs(found: Mapping[str, Any]) -> None:
    if run := found["last_run"]:
        say(f"Last run: {run['started_at']}, {run['outcome']}. {run['message'] or ''}".strip())
    if found["held"]:
        say("A rollback holds scheduled publishing until `caselore rollback --resume`.", bold=True)
    if found["sources"]:
        say()
        header = ("Source", "Documents", "Last run", "Outcome", "Added", "Changed", "Removed")
        print_table((*header, "Failed"), [_row(source) for source in found["sources"]])
    for source in found["sources"]:
        if source["stale"]:
            say(f"Stale: {source['name']} last synced {source['last_success'] or 'never'}.")
        for problem in source["failed"][:_FAILURES_SHOWN]:
            say(f"Failed: {problem['source']}: {problem['reason']}")
        if len(source["failed"]) > _FAILURES_SHOWN:
            say(f"Failed: more in {source['name']}; see --json.")


def _row(source: Mapping[str, Any]) -> list[object]:
    run = (source["last_run"] or "never", source["outcome"] or "")
    counts = (f"{source[name]:,}" for name in _COUNTS)
    return [source["name"], f"{source['documents']:,}", *run, *counts, len(source["failed"])]
