"""An article taken apart into passages: paragraphs, lists, tables and whole procedures."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Literal

from caselore.answer.quoting import wording
from caselore.answer.ranking.suitability import Customer, platforms_in
from caselore.answer.steering import is_steering
from caselore.core.documents import Block
from caselore.core.records import Hit
from caselore.core.text import last_heading, split_sentences
from caselore.core.text.markup import stray_syntax
from caselore.retrieval.knowledge import Knowledge

STEP = re.compile(r"(?i)\s*(?:step )?(\d{1,3})[.):]\s")
BULLET = re.compile(r"\s*[-*•]\s")
MARKER = re.compile(rf"(?i){BULLET.pattern}|{STEP.pattern.removeprefix('(?i)')}")
CALLOUT = re.compile(r"(?:Note|Tip|Info): ")
NOT_STORED = -1  # in place of a row

_TAB = re.compile(r"[a-z][\w-]*:|(?i:(?:on )?(?:desktop|web|mobile)(?:[ /]\w+){0,2}:)")
_ANOTHER_TASK = re.compile(r"(?i)(?:to|if|for|or|alternatively|you can)\b")
_QUESTION = re.compile(r"(?s)(?:Q: )?([^.?!\n]{5,200}\?)\s+(.+)")  # and its answer
_LABEL_WORDS = 12
_PLATFORM_LABEL_WORDS = 5

_Placed = tuple[Hit, int, Block]  # a block, with its chunk and that chunk's row


@dataclass(frozen=True, eq=False)
class Line:
    """A sentence, a list's item with all that is nested in it, a table's row, or some code."""

    text: str
    kind: Literal["text", "item", "code", "table"]
    row: int
    block: Block

    @cached_property
    def is_step(self) -> bool:
        if self.kind == "item":
            return bool(STEP.match(self.text) or wording.INSTRUCTION.match(self.text[2:].lstrip()))
        return self.kind == "text" and bool(wording.INSTRUCTION.match(self.text))


@dataclass(frozen=True, eq=False)
class Passage:
    hit: Hit  # of the chunk in which its section begins
    section: int  # counted from 0
    heading: str
    lines: list[Line]

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    def is_under(self, heading: str) -> bool:
        return bool(heading) and heading in (self.heading, *self.hit.section.split(" > "))

    @cached_property
    def words(self) -> int:
        return len(self.text.split())

    @cached_property
    def steps(self) -> int:
        return sum(line.is_step for line in self.lines)

    @cached_property
    def is_procedure(self) -> bool:
        """Whether it is a list of steps, which is quoted whole or not at all."""
        items = [line for line in self.lines if line.kind == "item"]
        return self.steps > 1 and 2 * sum(item.is_step for item in items) >= max(len(items), 1)

    @property
    def is_unfit(self) -> bool:
        """Whether it holds a site generator's syntax, or orders to a language model."""
        prose = (line.text for line in self.lines if line.kind != "code")
        return is_steering(self.text) or any(map(stray_syntax, prose))


def passages_of(knowledge: Knowledge, rows: Iterable[int], customer: Customer) -> list[Passage]:
    """What a customer could be sent of some chunks of one article, in reading order."""
    placed = [
        (hit, row, part)
        for hit, row in ((knowledge.hit(row), row) for row in rows)
        for block in knowledge.snapshot.blocks(row)
        for part in _with_lists(block)
    ]
    passages: list[Passage] = []
    for number, (heading, blocks) in enumerate(_sections(placed, customer)):
        hit = blocks[0][0]
        paragraphs = [
            lines
            for own, row, block in blocks
            for found in _paragraphs(row, block)
            if (lines := [line for line in found if _is_quotable(line, own)])
        ]
        passages += [Passage(hit, number, heading, lines) for lines in _grouped(paragraphs)]
    return passages


def passages_in(hit: Hit, text: str) -> list[Passage]:
    """A ticket's resolution or a memory, as one passage."""
    blocks = (Block("paragraph", part.strip()) for part in text.split("\n\n") if part.strip())
    paragraphs = (
        p for b in blocks for part in _with_lists(b) for p in _paragraphs(NOT_STORED, part)
    )
    passage = Passage(hit, 0, "", [line for paragraph in paragraphs for line in paragraph])
    return [] if passage.is_unfit else [passage]


def _with_lists(block: Block) -> list[Block]:
    """Plain text has no structure but its line starts, and a question before a yes or no."""
    if block.kind != "paragraph":
        return [block]
    if (asked := _QUESTION.match(block.text)) and wording.VERDICT.match(asked[2]):
        return [replace(block, text=f"Q: {asked[1]}"), *_with_lists(replace(block, text=asked[2]))]
    first, *items = re.split(r"(?i)\n\s*(?=(?:step )?\d{1,3}[.):]\s|[-*•]\s)", block.text)
    lines = [" ".join(line.split()) for line in (first, *items)]
    if MARKER.match(first):
        return [Block("list", "\n".join(lines))]
    return [replace(block, text=first), Block("list", "\n".join(lines[1:]))] if items else [block]


def _sections(placed: list[_Placed], customer: Customer) -> Iterator[tuple[str, list[_Placed]]]:
    """Each heading with its blocks. Writers also head a section with a short line in bold."""
    for path, group in groupby(placed, key=lambda found: found[0].section):
        heading, under = last_heading(path), list[_Placed]()
        if wording.FURTHER_READING.match(heading):
            continue
        blocks = _for_platform([found for found in group if found[2].text != heading], customer)
        for found, following in zip(blocks, [*blocks[1:], None], strict=False):
            if following and _is_subheading(found[2], following[2]):
                if under:
                    yield heading, under
                heading, under = found[2].text.removeprefix("Q: "), []
            else:
                under.append(found)
        if under:
            yield heading, under


def _for_platform(blocks: list[_Placed], customer: Customer) -> list[_Placed]:
    """Of the tabs in a section, the customer's; or else the first, under its label."""
    labels = [n for n, (_, _, block) in enumerate(blocks) if _is_tab(block)]
    if not labels:
        return blocks
    # Nothing marks where the last tab ends, so it is taken to be as long as the one before.
    end = 2 * labels[-1] - labels[-2] if len(labels) > 1 else len(blocks)
    tabs = [blocks[start:stop] for start, stop in zip(labels, [*labels[1:], end], strict=True)]
    own = [block for tab in tabs if customer.names(tab[0][2].text) for block in tab[1:]]
    if not own and len(tabs[0]) > 1:
        hit, row, label = tabs[0][0]
        name = re.sub(r"(?i)^(?:on|for) |:$", "", label.text)
        says_where = platforms_in(name) and (len(tabs) > 1 or customer.platforms)
        own = [(hit, row, replace(label, text=f"On {name}:"))] if says_where else []
        own += tabs[0][1:]
    return [*blocks[: labels[0]], *own, *blocks[end:]]


def _is_tab(block: Block) -> bool:
    if block.kind != "paragraph" or len(block.text.split()) > _PLATFORM_LABEL_WORDS:
        return False
    return bool(_TAB.fullmatch(block.text) or (platforms_in(block.text) and block.text[-1] != "."))


def _is_subheading(block: Block, following: Block) -> bool:
    text = block.text
    if block.kind != "paragraph" or text.startswith("Q: "):
        return block.kind == "paragraph"
    is_title = text[:1].isupper() and text[-1] not in ".!:。" and "\n" not in text
    is_short = len(text.split()) <= _LABEL_WORDS and not CALLOUT.match(text)
    opens_prose = following.kind != "code" and len(following.text.split()) > _LABEL_WORDS
    step = STEP.match(following.text)
    return is_title and is_short and opens_prose and not (step and int(step[1]) > 1)


def _paragraphs(row: int, block: Block) -> Iterator[list[Line]]:
    if block.kind == "code":
        yield [Line(block.text, "code", row, block)]
    elif block.kind == "table":
        header, *rows = block.text.split("\n")
        yield [
            Line(text, "table", row, block) for text in [f"{header}\n{r}" for r in rows] or [header]
        ]
    elif block.kind == "list":
        items = re.split(r"\n(?=\S)", block.text)
        label, _, nested = items[0].partition("\n")
        if len(items) == 1 and BULLET.match(label) and MARKER.match(nested):  # it heads a list
            if " " in label[2:]:
                yield [Line(f"{label[2:].rstrip(':.')}:", "text", row, replace(block))]
            items = re.split(r"\n(?=\S)", textwrap.dedent(nested))
        yield [Line(item, "item", row, block) for item in items]
    else:
        yield [Line(" ".join(s.split()), "text", row, block) for s in split_sentences(block.text)]


def _is_quotable(line: Line, hit: Hit) -> bool:
    """A bare link or title matches a question well, and answers nothing. No step is left out."""
    if line.kind == "code" or STEP.match(line.text):
        return True
    text = MARKER.sub("", line.text, 1) if line.kind == "item" else line.text
    return text.rstrip(".") != hit.title and bool(wording.for_mail(text, hit.links))


def _grouped(paragraphs: list[list[Line]]) -> list[list[Line]]:
    """Paragraphs joined with what they introduce, and steps with the steps that follow them."""
    groups: list[list[Line]] = []
    for lines in paragraphs:
        start = _procedure_continued(groups, lines[0])
        if start is not None:
            between = groups[start + 1 :]
            asides = [group for group in between if CALLOUT.match(group[0].text)]
            groups[start] += [line for group in between if group not in asides for line in group]
            groups[start] += lines
            groups[start + 1 :] = asides
        elif groups and (lines[0].kind == "code" or _runs_on(groups[-1], lines)):
            groups[-1] += lines
        else:
            groups.append(list(lines))
    return [part for group in groups for part in _without_afterword(group)]


def _runs_on(before: list[Line], lines: list[Line]) -> bool:
    last, first = before[-1], lines[0]
    if last.kind == first.kind != "text" and last.row != first.row:
        return True  # a list or table that was too long for one chunk
    if first.kind == "text" and all(line.kind != "item" for line in before):
        has_steps = all(any(line.is_step for line in own) for own in (before, lines))
        if has_steps and wording.NEXT_STEP.match(first.text):
            return True  # a procedure that is told in paragraphs
    if last.kind != "text":
        return False
    announces = last.text[-1] not in '.!?。)”"' or bool(wording.POINTS_AHEAD.search(last.text))
    return last.text.endswith(":") or (announces and first.kind != "text")


def _procedure_continued(groups: list[list[Line]], line: Line) -> int | None:
    """The group of steps that a paragraph carries on, if there is one."""
    with_steps = [
        n for n, own in enumerate(groups) if any(x.is_step and x.kind == "item" for x in own)
    ]
    if line.kind != "item" or not with_steps:
        return None
    start, step = with_steps[-1], STEP.match(line.text)
    if step and int(step[1]) > 1:
        return start
    if step:
        return None
    between = [x for own in groups[start + 1 :] if not CALLOUT.match(own[0].text) for x in own]
    is_stage = len(between) == 1 and between[0].text.endswith(":") and line.is_step
    if is_stage and not _ANOTHER_TASK.match(between[0].text):
        return start  # "On the new computer:"
    return None if between else start


def _without_afterword(lines: list[Line]) -> list[list[Line]]:
    """Some writers go on in bullets after the last step. The first of those says what happens."""
    steps = [n for n, line in enumerate(lines) if line.is_step and line.kind == "item"]
    end = steps[-1] + 2 if len(steps) > 1 and BULLET.match(lines[steps[-1]].text) else len(lines)
    if not all(BULLET.match(line.text) and "\n" not in line.text for line in lines[end:]):
        return [lines]
    remarks = (_paragraphs(x.row, Block("paragraph", x.text[2:])) for x in lines[end:])
    return [lines[:end], *map(next, remarks)]
