"""Reading a language model's reply as plain-text statements, with the citations that it gave."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from textwrap import dedent
from typing import Literal

from caselore.core.text import split_sentences
from caselore.core.text.email import GREETING, signs_off

MARKER = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")
NUMBERED = re.compile(r"\s*\d{1,2}[.)]\s")
CELL_BREAK = " | "

_CITATION = re.compile(r"\s*(?<!\w)\[(\d{1,2}(?:\s*,\s*\d{1,2})*)\]|(?<=\w)\[(\d)\](?=[.,]|$)")
_FENCE = re.compile(r"```[^\n]*\n(.*?)(?:```|\Z)", re.DOTALL)
_RUN_IN_STEP = re.compile(r"(?<=\S)(?<![Ss]tep) +(?=(\d{1,2})\. +[A-Z])")
_TABLE = re.compile(r"(?m)^(.*\|.*)\n[ |:]*-[-|: ]*\|[-|: ]*$((?:\n.*\|.*)*)")
# Replacements, not a Markdown parser, which would take C:\*.log or <your domain> for markup.
_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?i)[\[(【](?:\^|(?:source|article)s?:? ?)(\d{1,2}(?:, ?\d{1,2})*)[\])】]", r"[\1]"),
        (r"【(\d{1,2})[^】]*】", r"[\1]"),
        (r"(\[\d{1,2}\])\([^)\s]*\)", r"\1"),
        (r"!\[[^\]\n]*\]\([^)\n]*\)", ""),
        (r"\[(?:https?://|www\.)[^\]\n]*\]\(([^)\s]+)\)", r"\1"),
        (r"\[([^\]\n]+)\]\((https?://[^)\s]+)[^)\n]*\)", r"\1 (\2)"),
        (r"\[([^\]\n]+)\]\([^)\n]*\)", r"\1"),
        (r"<(https?://[^>\s]+)>", r"\1"),
        (r"(?i)<br ?/?>|</(?:p|li)>", "\n"),
        (r"(?i)</?(?:source|reply|[biup]|em|strong|code|[ou]l|li)(?: \w+=[^>]*)?>", ""),
        (r"(?<![^\s(\"“])\*\*(?=\S)([^*\n]+)\*\*", r"\1"),
        (r"(?m)`|^ *(?:#+|>) |^ *[-*_]{3,} *$", ""),
        (r"(?m)^( *)[*+•] +", r"\1- "),
        (r"(?<![^\s(])([*_])(?=[^\W_])([^*_\n]*\w)\1(?![^\s.,;:!?)])", r"\2"),
    )
]
# The customer has never seen "the provided documents".
_ATTRIBUTION = re.compile(
    r"(?i)^(?:according to|based on|as (?:stated|noted|mentioned) in) (?:the )?"
    r"(?:(?:provided|given) )?(?:source|document|passage|article)s?(?: provided| \d)?[,:] *(.?)"
)
_COURTESY = re.compile(
    r"(?i)\b(?:let (?:me|us) know|(?:tell|send) (?:me|us)|get back to|thank|sorry|apolog|look into"
    r"|i (?:can|could|do)(?:n?['’]t|not| not)|i(?:['’]m| am) not)|\?$"
)
_SIGNATURE_LINES = 3


@dataclass(frozen=True)
class Statement:
    """A sentence, a list's item or a block of code."""

    text: str
    citations: tuple[int, ...]
    kind: Literal["text", "item", "code"] = "text"
    gap: str = " "  # the white space before it

    @property
    def claim(self) -> str:
        return MARKER.sub("", self.text)

    @property
    def is_courtesy(self) -> bool:
        """Whether the writer speaks of themselves, or asks something, and not of the product."""
        return bool(_COURTESY.search(self.text))


def parse_reply(text: str) -> list[Statement]:
    """The reply's statements, without markup, greeting or signature. Each has its citations."""
    statements: list[Statement] = []
    for number, part in enumerate(_FENCE.split(_without_courtesies(text))):
        if number % 2:
            statements.append(Statement(dedent(part).strip("\n"), (), "code", "\n\n"))
            continue
        for statement in _prose(part):
            if re.search(r"\w", statement.text):
                statements.append(statement)
            elif statements:  # a citation on a line of its own, or the brace that closes some code
                last, rest = statements[-1], statement.text.strip(".")
                text = f"{last.text}{statement.gap}{statement.text}" if rest else last.text
                statements[-1] = replace(
                    last, text=text, citations=last.citations + statement.citations
                )
    return statements


def citations_for(statements: Sequence[Statement], place: int) -> tuple[int, ...]:
    """A statement's citations, else the next ones: a model often cites once, at the end."""
    nearest = (*statements[place:], *statements[:place][::-1])
    return next((statement.citations for statement in nearest if statement.citations), ())


def row_in_words(header: Sequence[str], cells: Sequence[str]) -> str:
    """A table's row as plain text, such as "Cargo bike: Per day £25; Deposit £100"."""
    names = [*header, *[""] * len(cells)][1:]
    values = (
        f"{name} {cell}".strip() for name, cell in zip(names, cells[1:], strict=False) if cell
    )
    return ": ".join(filter(None, (cells[0], "; ".join(values))))


def _without_courtesies(text: str) -> str:
    """The team's own greeting and sign-off take the place of the model's."""
    lines = GREETING.sub("", re.sub(r"\A(.{0,20}?),? \[NAME\]", r"\1", text.strip())).splitlines()
    for number in range(max(1, len(lines) - _SIGNATURE_LINES), len(lines)):
        is_signature = all(len(line.split()) <= 4 for line in lines[number + 1 :])
        if signs_off(lines[number]) and is_signature:
            return "\n".join(lines[:number])
    return "\n".join(lines)


def _prose(text: str) -> Iterator[Statement]:
    gap = "\n\n"
    for line in _lines(_without_markup(text)):
        if not line.strip():
            gap = "\n\n"
            continue
        gap += line[: len(line) - len(line.lstrip())]
        is_item = bool(MARKER.match(line))
        for piece in [line] if is_item else split_sentences(line + " "):
            marks = " ".join(a or b for a, b in _CITATION.findall(piece))
            cited = tuple(dict.fromkeys(map(int, re.findall(r"\d+", marks))))
            bare = _ATTRIBUTION.sub(
                lambda found: found[1].upper(), _CITATION.sub("", piece).strip()
            )
            yield Statement(bare, cited, "item" if is_item else "text", gap)
            gap = " " if piece[-1].isspace() else ""  # Chinese and Japanese leave none
        gap = "\n"


def _without_markup(text: str) -> str:
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    return _TABLE.sub(_table_as_list, text)


def _table_as_list(table: re.Match[str]) -> str:
    header, *rows = (
        [cell.strip() for cell in line.strip().strip("|").split("|")]
        for line in (table[1] + table[2]).splitlines()
    )
    return "\n".join(f"- {row_in_words(header, row)}" for row in rows)


def _lines(text: str) -> list[str]:
    """The text's lines, with a list that was written on one line taken apart."""
    lines = []
    for line in text.splitlines():
        numbers = {*_RUN_IN_STEP.findall(line), *re.findall(r"^\s*(1)\. ", line)}
        lines += _RUN_IN_STEP.sub("\n", line).split("\n") if {"1", "2"} <= numbers else [line]
    return lines
