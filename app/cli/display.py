"""Hits and answers as a person reads them in a terminal."""

import textwrap
from collections.abc import Iterable

from caselore.cli.output import say, warn
from caselore.core.records import Answer, Hit


def show_hits(hits: Iterable[Hit]) -> None:
    for number, hit in enumerate(hits, 1):
        say(f"{number}. {_heading(hit)}", bold=True)
        say(f"   {_whereabouts(hit)} · score {hit.score:.3f}", dim=True)
        say(_excerpt(hit.text, "   "))
        if hit.ticket and hit.ticket.solved:
            say(_excerpt(f"Solved by: {hit.ticket.resolution}", "   "))
        say()


def show_answer(answer: Answer) -> None:
    if answer.notice and answer.answered:
        warn(answer.notice.message)
    say(answer.answer)
    cited = {number for sentence in answer.sentences for number in sentence.citations}
    listed = [(n, hit) for n, hit in enumerate(answer.sources, 1) if n in cited]
    others = [(n, hit) for n, hit in enumerate(answer.sources, 1) if n not in cited]
    for title, sources in (
        ("Sources", listed),
        ("See also" if answer.answered else "Nearest articles", others),
    ):
        if sources:
            say(f"\n{title}", bold=True)
        for number, hit in sources:
            say(f"[{number}] {_heading(hit)}")
            say(f"    {_whereabouts(hit)}", dim=True)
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
