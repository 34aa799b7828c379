"""The language model's own check of a reply, which sees what comparing words cannot.

A weak model approves anything. So one invented statement is planted in the reply, and a review
that passes it counts for nothing.
"""

import zlib
from collections.abc import Generator
from dataclasses import dataclass

from caselore.answer import prompts
from caselore.answer.verify.facts import Fault
from caselore.answer.write import Writing
from caselore.models.chat import ChatModel, UnfinishedError, Waiting, without_text

_REPLY_TOKENS = 500
PLANTED = (
    "This can take up to nineteen hours to take effect.",
    "You can also do this under Preferences > Legacy options.",
    "This is limited to eleven times a month.",
    "A confirmation code is then sent to you by text message and by post.",
)
_TEXT = {"type": "string"}
_SCHEMA = prompts.schema_of(
    faults={
        "type": "array",
        "items": prompts.schema_of(statement={"type": "integer"}, problem=_TEXT),
    },
    missing={"type": "array", "items": _TEXT},
    on_target={"type": "boolean"},
)


@dataclass(frozen=True)
class Review:
    faults: list[Fault]
    is_on_target: bool


def review(model: ChatModel, writing: Writing) -> Generator[Waiting, None, Review | None]:
    """The model's review, or None if it did not keep to the format or missed what was planted."""
    statements = writing.statements
    seed = zlib.crc32(writing.text.encode())
    # It stands where a sentence could: before a new paragraph, or at the end.
    breaks = [n for n, s in enumerate(statements) if n and s.kind == "text" and "\n" in s.gap]
    planted = [*breaks, len(statements)][seed % (len(breaks) + 1)]
    lines = [statement.text for statement in statements]
    lines.insert(planted, PLANTED[seed % len(PLANTED)])
    numbered = "\n".join(f"({number}) {line}" for number, line in enumerate(lines, 1))
    shown = prompts.source_sections(writing.sources, _needed(writing)) or "There are no sources."
    messages = prompts.messages_of(
        prompts.REVIEW, shown, writing.ticket, prompts.section("reply", numbered)
    )
    try:
        reply = yield from without_text(model.stream(messages, _REPLY_TOKENS, _SCHEMA))
        fields = prompts.json_in(reply)
        listed = {int(f["statement"]) - 1: str(f["problem"]) for f in fields["faults"]}
        missing = [Fault(None, f"it lacks this: {item}") for item in fields.get("missing") or ()]
    except (UnfinishedError, KeyError, TypeError, ValueError, OverflowError):
        return None
    if listed.pop(planted, None) is None or not all(0 <= n < len(lines) for n in listed):
        return None
    faults = [Fault(n if n < planted else n - 1, problem) for n, problem in listed.items()]
    return Review(faults + missing, fields.get("on_target") is True)


def _needed(writing: Writing) -> list[int]:
    """The numbers of the sources to check against: those that are cited, and the first choice."""
    cited = {number for statement in writing.statements for number in statement.citations}
    return sorted(cited | {1}) if cited else []
