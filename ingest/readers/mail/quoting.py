"""Quoted history in a reply: finding it, and keeping only what is not held elsewhere."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from caselore.core.documents import Block
from caselore.core.text.email import INTRODUCTION
from caselore.ingest.readers.text import paragraphs

_QUOTE_MARKS = re.compile(r"^(?: ?>)+ ?", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+")


def split_history(
    blocks: Iterable[Block], *, is_reply: bool = False
) -> tuple[list[Block], list[Block]]:
    """Part a message into its writer's words and what it quotes, less the "X wrote:" lines."""
    own: list[Block] = []
    history: list[Block] = []
    blocks = list(blocks)
    is_marked = any(_QUOTE_MARKS.search(block.text) for block in blocks)
    introductions = list(map(_introductions, blocks, [*blocks[1:], Block("paragraph", "")]))
    is_reply |= any(introductions)
    below_the_line = False
    for block, found in zip(blocks, introductions, strict=True):
        done = 0
        for introduction in (*found, None):
            part = block.text[done : introduction.start() if introduction else None]
            for is_quote, text in _runs(part, marks_count=is_reply):
                pieces = paragraphs(text) if is_quote or below_the_line else [text.strip("\n")]
                (history if is_quote or below_the_line else own).extend(
                    _part_of(block, piece) for piece in pieces if piece.strip()
                )
            if introduction:
                done = introduction.end()
                # Under "X wrote:" only marked lines are quoted, and answers may stand between them.
                is_nested = introduction[0].lstrip().startswith(">")
                below_the_line |= not (is_nested or (is_marked and introduction["wrote"]))
    return own, history


def _introductions(block: Block, following: Block) -> list[re.Match[str]]:
    """Those in a block. Some are known only by the quotation or the header that comes next."""
    found = INTRODUCTION.finditer(f"{block.text}\n\n{following.text[:1000]}")
    return [match for match in found if match.end() <= len(block.text)]


def _runs(text: str, *, marks_count: bool) -> Iterator[tuple[bool, str]]:
    """Outside a reply, a line that starts with ">" is more likely a shell prompt."""
    for is_quote, lines in groupby(
        text.split("\n"), key=lambda line: marks_count and bool(_QUOTE_MARKS.match(line))
    ):
        run = "\n".join(lines)
        yield is_quote, _QUOTE_MARKS.sub("", run) if is_quote else run


def _part_of(block: Block, text: str) -> Block:
    flat = " ".join(text.split())
    return replace(
        block, text=text, links=tuple(k for k in block.links if " ".join(k.text.split()) in flat)
    )


class SeenText:
    """Recognises text again after it was quoted, which re-wraps its lines."""

    def __init__(self) -> None:
        self._keys: set[int] = set()

    def add(self, text: str) -> None:
        self._keys.add(_key(text))
        for paragraph in paragraphs(text):
            self._keys.add(_key(paragraph))
            self._keys.update(map(_key, (*paragraph.split("\n"), *_SENTENCE_END.split(paragraph))))

    def has_whole(self, text: str) -> bool:
        return _key(text) in self._keys or any(
            all(_key(piece) in self._keys for piece in pieces)
            for pieces in (text.split("\n"), _SENTENCE_END.split(text))
        )

    def only_new(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if not self.has_whole(block.text):
                self.add(block.text)
                yield block


def _key(text: str) -> int:
    return hash(re.sub(r"<(?:https?|mailto):[^<>\s]*>|[\W_]+", "", text).casefold())
