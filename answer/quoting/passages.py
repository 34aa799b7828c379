"""An article taken apart into passages: the smallest pieces that can be quoted on their own."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from caselore.core.documents import Block
from caselore.core.records import Hit
from caselore.core.text import english, last_heading, split_sentences
from caselore.retrieval.knowledge import Knowledge

STEP = re.compile(r"(?i)\s*(?:step )?(\d{1,3})[.):]\s")
BULLET = re.compile(r"\s*[-*•]\s")
_FURTHER_READING = re.compile(
    r"(?i)^(?:related|see also|what['’]?s next|next steps|further reading|learn more|references?)\b"
)

_CONDITION = re.compile(
    r"(?i)\b(?:only available|available only|you (?:must|need to|have to) be)\b"
    r"|^(?:note: )?only (?:\S+ ){1,6}(?:can|may)\b"
    r"|\b(?:requires?|needs?|available (?:on|with|to)|included in) (?:\S+ ){1,4}"
    r"(?:plan|role|permission|subscription|edition)s?\b|^note: .{0,120}\bplans?\b"
)

_WARNING = re.compile(r"(?i)(?:warning|caution|important|danger)\b\W")

_CONDITION_WORDS = 45
NOT_STORED = -1  # in place of a row
_LONG_WORDS = 70  # a longer paragraph, plain list or table is quoted in part
_LABEL_WORDS = 12
_CALLOUT = re.compile(r"(?:Note|Tip|Warning): ")
_CALLOUT_WORDS = 160


@dataclass(frozen=True)
class Piece:
    """A block, or a part of one, and the chunk that holds it."""

    row: int
    block: Block
    whole: Block  # the block that it is a part of
    continues: bool = False  # it is not that block's first part


@dataclass
class Passage:
    hit: Hit  # of the chunk in which it begins
    section: int  # the number of its section's first passage
    heading: str
    pieces: list[Piece] = field(default_factory=list)
    needs: int | None = None  # an earlier passage without which it makes no sense

    @cached_property
    def text(self) -> str:
        return "\n".join(piece.block.text for piece in self.pieces)

    @cached_property
    def words(self) -> int:
        return len(self.text.split())

    @cached_property
    def is_signpost(self) -> bool:
        """A heading or a list of other articles matches a question well, and answers nothing."""
        heading = last_heading(self.hit.section)
        names = {self.hit.title, heading, self.heading, *(link.text for link in self.hit.links)}
        lines = (line.removeprefix("- ").rstrip(".") for line in self.text.splitlines())
        return bool(_FURTHER_READING.match(heading)) or set(lines) <= names

    @cached_property
    def is_warning(self) -> bool:
        return bool(_WARNING.match(self.text))

    @cached_property
    def is_condition(self) -> bool:
        """Whether it names the plan or the role that something needs."""
        return self.words <= _CONDITION_WORDS and bool(_CONDITION.search(self.text))

    @cached_property
    def steps(self) -> int:
        return sum(steps_in(piece.block) for piece in self.pieces)


def passages_of(knowledge: Knowledge, rows: Iterable[int]) -> list[Passage]:
    """The passages of some chunks of one document, in reading order."""
    passages: list[Passage] = []
    hits = [(row, knowledge.hit(row)) for row in rows]
    for path, chunks in groupby(hits, key=lambda found: found[1].section):
        blocks = [(row, hit, b) for row, hit in chunks for b in knowledge.snapshot.blocks(row)]
        section, heading = len(passages), last_heading(path)
        for place, (row, hit, block) in enumerate(blocks):
            # Writers also divide a section with lines in bold, which arrive as short paragraphs.
            if place + 1 < len(blocks) and _is_subheading(block, blocks[place + 1][2]):
                section, heading = len(passages), block.text
            for piece in _pieces(row, block):
                _place(piece, Passage(hit, section, heading), passages)
    return passages


def passages_in(hit: Hit, text: str) -> list[Passage]:
    """A ticket's resolution or a memory, as one passage."""
    blocks = (Block("paragraph", part.strip()) for part in text.split("\n\n") if part.strip())
    return [
        Passage(hit, 0, "", [piece for block in blocks for piece in _pieces(NOT_STORED, block)])
    ]


def items_of(block: Block) -> list[str]:
    return re.split(r"\n(?=\S)", block.text)


def steps_in(block: Block) -> int:
    """How many steps of a procedure a block holds, whether or not its writer numbered them."""
    if block.kind == "paragraph":
        return int(bool(STEP.match(block.text)) or english.is_instruction(block.text))
    items = items_of(block) if block.kind == "list" else []
    return sum(bool(STEP.match(i)) or english.is_instruction(BULLET.sub("", i, 1)) for i in items)


def _is_label(block: Block) -> bool:
    is_short = block.kind == "paragraph" and len(block.text.split()) <= _LABEL_WORDS
    return is_short and block.text[-1:] not in ".!。" and not STEP.match(block.text)


def _is_subheading(block: Block, following: Block) -> bool:
    opens_prose = following.kind != "code" and len(following.text.split()) > _LABEL_WORDS
    is_title = block.text[:1].isupper() and not block.text.endswith(":") and "\n" not in block.text
    return _is_label(block) and is_title and opens_prose and not STEP.match(following.text)


def _place(piece: Piece, new: Passage, passages: list[Passage]) -> None:
    """Add a piece to the passage that it belongs to, or else to the new one."""
    earlier, step = passages[new.section :], STEP.match(piece.block.text)
    numbered = [
        n
        for n, passage in enumerate(earlier if step and int(step[1]) > 1 else (), new.section)
        if any(STEP.match(own.block.text) for own in passage.pieces)
    ]
    if numbered:
        # Notes and commands between two steps belong to the procedure.
        procedure = passages[numbered[-1]]
        procedure.pieces += [p for passage in passages[numbered[-1] + 1 :] for p in passage.pieces]
        del passages[numbered[-1] + 1 :]
    elif not (earlier and _carries_on(earlier[-1].pieces[-1].block, piece)):
        if earlier and piece.continues and piece.block.kind != "paragraph":
            new.needs = earlier[-1].needs if earlier[-1].pieces[0].continues else len(passages) - 1
        elif passages and english.leans_back(piece.block.text) and (earlier or not new.heading):
            new.needs = len(passages) - 1
        passages.append(new)
    passages[-1].pieces.append(piece)


def _carries_on(last: Block, piece: Piece) -> bool:
    if last.kind == "paragraph" and (last.text.endswith((":", "?")) or _is_label(last)):
        return True
    is_next_step = bool(steps_in(piece.block) and steps_in(last))
    return not piece.continues and (piece.block.kind == "code" or is_next_step)


def _pieces(row: int, block: Block) -> Iterator[Piece]:
    texts, words = [block.text], len(block.text.split())
    if block.kind == "paragraph":
        # Plain text has no structure but its line starts.
        lines = re.split(r"(?i)\n\s*(?=(?:step )?\d{1,3}[.):]\s|[-*•]\s)", block.text)
        if len(lines) > 1:
            yield from _pieces(row, replace(block, text=lines[0]))
            yield from _pieces(row, Block("list", "\n".join(lines[1:])))
            return
        if not (_CALLOUT.match(block.text) and words <= _CALLOUT_WORDS):
            texts = split_sentences(block.text)
    elif block.kind == "list" and not steps_in(block):
        texts = items_of(block)
    elif block.kind == "table":
        header, *rows = block.text.split("\n")
        texts = [f"{header}\n{line}" for line in rows]
    if words <= _LONG_WORDS or len(texts) < 2:
        yield Piece(row, block, block)
        return
    for number, text in enumerate(texts):
        yield Piece(row, replace(block, text=text.strip()), block, continues=number > 0)
