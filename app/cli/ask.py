"""`ask`, `search` and `export`, and their results as a person reads them in a terminal."""

import sys
import textwrap
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from caselore.cli.options import (
    BatchLine,
    BatchOption,
    FileOption,
    FilterOption,
    HomeOption,
    JsonOption,
    LlmEndpointOption,
    LlmOption,
    given_text,
    open_home,
    parse_pairs,
    read_text,
    run_batch,
)
from caselore.cli.output import plain, print_json, say, warn
from caselore.core.records import Answer, Hit, Mode, Turn
from caselore.core.text import first_words

commands = typer.Typer()

_CERTAINTY = {
    "sure": "Sure: this can be sent as it is.",
    "check": "Check: read the source before you send this.",
}
_SURE_FOR_REP = "Sure: you can rely on this answer."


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
    doc_id: Annotated[
        str | None, typer.Option("--from", metavar="DOC_ID", help="Answer from this document.")
    ] = None,
    subject: Annotated[str | None, typer.Option(help="The ticket's subject line.")] = None,
    customer_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="For the greeting. No model is given it.")
    ] = None,
    fact: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="About the customer, such as plan=Pro. Repeatable."),
    ] = None,
    instruction: Annotated[
        str | None, typer.Option(help="Tell the language model how to write, such as 'shorter'.")
    ] = None,
    draft: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rewrite this draft by --instruction.")
    ] = None,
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
        reply=reply or draft is not None,
        doc_id=doc_id,
        front_door="cli",
        subject=subject,
        customer_name=customer_name,
        facts={name: ", ".join(values) for name, values in parse_pairs(fact, "--fact").items()},
        instruction=instruction,
        draft=read_text(draft) if draft else None,
    )

    def answer_line(line: BatchLine) -> dict[str, Any]:
        return finish(events(line.text, history=line.history, **line.ticket)).to_dict()

    if batch:
        run_batch(batch, answer_line)
    elif as_json:
        print_json(finish(events(given_text(question, file))).to_dict())
    else:
        answer = finish(events(given_text(question, file)), live=sys.stdout.isatty())
        show_answer(answer, is_draft=reply or draft is not None)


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


def show_hits(hits: Iterable[Hit]) -> None:
    for number, hit in enumerate(hits, 1):
        say(f"{number}. {_heading(hit)}", bold=True)
        say(f"   {_whereabouts(hit)} · score {hit.score:.3f}", dim=True)
        say(_excerpt(hit.text, "   "))
        if hit.ticket and hit.ticket.solved:
            say(_excerpt(f"Solved by: {hit.ticket.resolution}", "   "))
        say()


def show_answer(answer: Answer, *, is_draft: bool = False) -> None:
    if answer.notice and answer.answered:
        warn(answer.notice.message)
    say(answer.answer)
    if answer.holding_reply:
        say("\nA reply that you can send meanwhile", bold=True)
        say(answer.holding_reply)
    if answer.certainty == "sure" and not is_draft:
        say(f"\n{_SURE_FOR_REP}", bold=True)
    elif answer.certainty:
        say(f"\n{_CERTAINTY[answer.certainty]}", bold=True)
    for hit in answer.saved_replies:
        say(f"A saved reply may fit (--from {hit.doc_id}): {first_words(hit.text, 20)}")
    if answer.approved_reply and answer.approved_reply.approved_at:
        say(f"The saved reply was approved on {answer.approved_reply.approved_at[:10]}.")
    if answer.lesson:
        say(f"The article was chosen by {answer.lesson.describe()}.")
    if answer.disposition != "no_reply":
        _show_sources(answer)
    say(f"\nAnswer id, for `caselore feedback`: {answer.id}", dim=True)


def _show_sources(answer: Answer) -> None:
    alternatives = answer.alternatives if answer.disposition in ("answer", "choose") else ()
    cited = {number for sentence in answer.sentences for number in sentence.citations}
    listed = [(n, hit) for n, hit in enumerate(answer.sources, 1) if n in cited]
    offered = {hit.doc_id for hit in alternatives}
    others = [
        (n, hit)
        for n, hit in enumerate(answer.sources, 1)
        if n not in cited and hit.doc_id not in offered
    ]
    for title, sources in (
        ("Sources", listed),
        ("See also" if answer.answered else "Nearest articles", others),
    ):
        if sources:
            say(f"\n{title}", bold=True)
        for number, hit in sources:
            say(f"[{number}] {_heading(hit)}")
            say(f"    {_whereabouts(hit)}", dim=True)
    if alternatives:
        which = "Other articles" if answer.answered else "Articles to choose from"
        say(f"\n{which} (answer from one with --from)", bold=True)
    for hit in alternatives:
        say(f"- {hit.title} ({hit.doc_id})")
    if answer.similar_tickets:
        say("\nSimilar solved tickets", bold=True)
    for hit in answer.similar_tickets:
        say(f"- {_heading(hit)} ({hit.url or hit.doc_id})")
        say(_excerpt((hit.ticket and hit.ticket.resolution) or "", "  "), dim=True)


def _heading(hit: Hit) -> str:
    if hit.kind == "memory":
        return f"Memory: {textwrap.shorten(hit.text, 160, placeholder='…')}"
    page = f", page {hit.page}" if hit.page else ""
    return (" > ".join(filter(None, (hit.title, hit.section))) or hit.doc_id) + page


def _whereabouts(hit: Hit) -> str:
    unsolved = " (not solved)" if hit.ticket and not hit.ticket.solved else ""
    facts = (hit.url or hit.doc_id, f"{hit.audience} {hit.kind}{unsolved}", hit.updated_at or "")
    return " · ".join(filter(None, (*facts[:2], facts[2][:10])))


def _excerpt(text: str, indent: str) -> str:
    flat = " ".join(text.split())
    return textwrap.fill(
        flat, 100, initial_indent=indent, subsequent_indent=indent, max_lines=3, placeholder=" …"
    )
