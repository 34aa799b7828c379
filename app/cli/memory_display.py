"""Memories as a person reads them in a terminal."""

import textwrap
from collections.abc import Sequence

from caselore.cli.output import print_json, say
from caselore.eval.wording import counted
from caselore.memory.records import Memory


def records(count: int) -> str:
    return counted(count, "record")


def report(as_json: bool, result: object, sentence: str) -> None:
    if as_json:
        print_json(result)
    else:
        say(sentence)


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
