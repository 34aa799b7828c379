"""Reading a language model's reply as plain-text sentences, with the citations that it gave."""

import re
from collections.abc import Iterator, Sequence

from caselore.core.records import Sentence
from caselore.core.text import split_sentences

MARKER = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")
NUMBERED = re.compile(r"\s*\d{1,2}[.)]\s")
CELL_BREAK = " | "

_CITATION = re.compile(r"\s*(?<!\w)\[(\d{1,2}(?:\s*,\s*\d{1,2})*)\]|(?<=\w)\[(\d)\](?=[.,]|$)")
_FENCE = re.compile(r"```[^\n]*\n(.*?)(?:```|\Z)", re.DOTALL)
_RUN_IN_STEP = re.compile(r"(?<=\S)(?<![Ss]tep) +(?=(\d{1,2})\. +[A-Z])")
_TABLE = re.compile(r"(?m)^(.*\|.*)\n[ |:]*-[-|: ]*\|[-|: ]*$((?:\n.*\|.*)*)")
_SOURCE = r"(?:the )?(?:(?:provided|given) )?(?:sources?|documents?|passages?)(?: provided)?"
# Replacements, not a Markdown parser, which would take C:\*.log or <your domain> for markup.
_MARKUP = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?i)[\[(【](?:\^|sources?:? ?)(\d{1,2}(?:, ?\d{1,2})*)[\])】]", r"[\1]"),
        (r"【(\d{1,2})[^】]*】", r"[\1]"),
        (r"(\[\d{1,2}\])\([^)\s]*\)", r"\1"),
        (r"!\[[^\]\n]*\]\([^)\n]*\)", ""),
        (r"\[(?:https?://|www\.)[^\]\n]*\]\(([^)\s]+)\)", r"\1"),
        (r"\[([^\]\n]+)\]\((https?://[^)\s]+)[^)\n]*\)", r"\1 (\2)"),
        (r"\[([^\]\n]+)\]\([^)\n]*\)", r"\1"),
        (r"<(https?://[^>\s]+)>", r"\1"),
        (r"(?i)<br ?/?>|</(?:p|li)>", "\n"),
        (r"(?i)</?(?:source|conversation|[biup]|em|strong|code|[ou]l|li)(?: \w+=[^>]*)?>", ""),
        (r"(?m)\*\*|`|^ *(?:#+|>) |^ *[-*_]{3,} *$", ""),
        (r"(?m)^( *)[*+•] +", r"\1- "),
        (r"(?<![^\s(])([*_])(?=[^\W_])([^*_\n]*\w)\1(?![^\s.,;:!?)])", r"\2"),
    )
]
# The customer has never seen "the provided documents".
_ATTRIBUTION = re.compile(
    rf"(?i)^(?:according to|based on|as (?:stated|noted|mentioned|highlighted) in) {_SOURCE}"
    r"(?: \d{1,2})?[,:] *(.?)"
)


def parse_sentences(text: str) -> Iterator[Sentence]:
    """The reply's sentences, list items and code blocks, without markup."""
    for number, part in enumerate(_FENCE.split(text)):
        if number % 2:
            yield Sentence(part.strip("\n"), (), kind="code")
            continue
        for line in _lines(_without_markup(part)):
            is_item = bool(MARKER.match(line))
            for piece in [line] if is_item else split_sentences(line + " "):
                marks = " ".join(a or b for a, b in _CITATION.findall(piece))
                cited = tuple(dict.fromkeys(map(int, re.findall(r"\d+", marks))))
                bare = _CITATION.sub("", piece).strip()
                bare = _ATTRIBUTION.sub(lambda found: found[1].upper(), bare)
                if re.search(r"\w", bare):
                    yield Sentence(bare, cited, kind="item" if is_item else "text")


def row_in_words(header: Sequence[str], cells: Sequence[str]) -> str:
    """A table's row as plain text, such as "Cargo bike: Per day £25; Deposit £100"."""
    names = [*header, *[""] * len(cells)][1:]
    values = (
        f"{name} {cell}".strip() for name, cell in zip(names, cells[1:], strict=False) if cell
    )
    return ": ".join(filter(None, (cells[0], "; ".join(values))))


def _without_markup(text: str) -> str:
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    text = _TABLE.sub(_table_as_list, text)
    return re.sub(r"(?m)^ *\| | \| *$", "", text).replace(CELL_BREAK, "; ")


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
