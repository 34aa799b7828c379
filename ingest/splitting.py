"""Cutting one block that is too long for a chunk, at the places that harm it least."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import ceil

from caselore.core.documents import Block
from caselore.core.sentences import split_sentences

Count = Callable[[str], int]

_ITEM_START = re.compile(r"\n(?=\S)")
_LONGEST_SENTENCE = 20_000  # characters


def split_block(block: Block, room: int, count: Count) -> list[Block]:
    """Pieces of at most `room` tokens, each with the links that its text holds."""
    texts = _split_text(block, room, count)
    links: list[list[int]] = [[] for _ in texts]
    place = 0
    for number, link in enumerate(block.links):
        # Links come in reading order, so each is in the piece of the one before or soon after.
        nearby = range(place, min(place + 200, len(texts)))
        place = next((n for n in nearby if link.text in texts[n]), place)
        links[place].append(number)
    return [
        replace(block, text=text, links=tuple(block.links[n] for n in numbers))
        for text, numbers in zip(texts, links, strict=True)
    ]


def even_size(total: int, room: int) -> int:
    """A size that needs no more pieces than `room` does, but leaves no tiny last piece."""
    return min(room, ceil(1.2 * total / max(1, ceil(total / room))))


def _split_text(block: Block, room: int, count: Count) -> list[str]:
    if block.kind == "table":
        header, *rows = block.text.split("\n")
        spare = room - count(header) - 1
        if rows and spare >= room // 3:
            return [f"{header}\n{piece}" for piece in _pack_lines(rows, spare, count)]
    if block.kind == "list":
        return list(_pack_lines(_ITEM_START.split(block.text), room, count))
    if block.kind in ("code", "table"):
        return list(_pack_lines(block.text.split("\n"), room, count))
    return _split_prose(block.text, room, count)


def _pack_lines(lines: Sequence[str], room: int, count: Count) -> Iterator[str]:
    packed: list[str] = []
    used = 0
    for line in lines:
        size = count(line) + 1
        if packed and used + size > room:
            yield from fit("\n".join(packed), room, count)
            packed, used = [], 0
        if size <= room:
            packed.append(line)
            used += size
        elif "\n" in line:
            yield from _pack_lines(line.split("\n"), room, count)
        else:
            yield from _split_prose(line, room, count)
    yield from fit("\n".join(packed), room, count)


def _split_prose(text: str, room: int, count: Count) -> list[str]:
    from llama_index.core.node_parser import SentenceSplitter

    size = max(even_size(count(text), room), 8)

    def sentences(prose: str) -> list[str]:
        # llama-index would cut an overlong sentence into single words or letters, slowly.
        lines = (
            line
            for sentence in split_sentences(prose)
            for line in (sentence.splitlines(True) if count(sentence) > size else [sentence])
        )
        return [piece for line in lines for piece in _halve(line, size, count)]

    # With its own tokenizer and sentence function, the splitter never reaches for NLTK.
    splitter = SentenceSplitter(
        chunk_size=size,
        chunk_overlap=0,
        tokenizer=lambda piece: [0] * count(piece),
        chunking_tokenizer_fn=sentences,
    )
    return [piece for chunk in splitter.split_text(text) for piece in fit(chunk, room, count)]


def fit(text: str, room: int, count: Count) -> list[str]:
    """The text, cut only if it must be: token counts of parts do not quite add up."""
    return [piece.strip("\n") for piece in _halve(text, room, count) if piece.strip()]


def _halve(text: str, room: int, count: Count) -> list[str]:
    if len(text) < 2 or (len(text) <= _LONGEST_SENTENCE and count(text) <= room):
        return [text]
    middle = len(text) // 2
    gaps = (text.rfind(gap, middle // 2, middle + middle // 2) + 1 for gap in "\n ")
    cut = next((at for at in gaps if 0 < at < len(text)), middle)
    return [*_halve(text[:cut], room, count), *_halve(text[cut:], room, count)]
