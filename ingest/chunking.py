"""Cutting a document into chunks along its structure, sized by the encoder's own tokenizer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from caselore.core.documents import Block, Document
from caselore.core.records import Link
from caselore.ingest.splitting import Count, even_size, fit, split_block

CHUNKER_VERSION = 1
SECTION_SEPARATOR = " > "
_GAP_TOKENS = 2


@dataclass(frozen=True, slots=True)
class Chunk:
    title: str  # shortened if it would crowd out the text
    section: str
    blocks: tuple[Block, ...]

    @property
    def text(self) -> str:
        return "\n\n".join(block.text for block in self.blocks)

    @property
    def page(self) -> int | None:
        return self.blocks[0].page

    @property
    def links(self) -> list[Link]:
        return list(dict.fromkeys(link for block in self.blocks for link in block.links))

    @property
    def indexed_text(self) -> str:
        """What is embedded and searched: the text under its title and heading path."""
        title = "" if self.text.startswith(self.title) else self.title
        return "\n".join(part for part in (title, self.section, self.text) if part)


def chunk_document(document: Document, limit: int, count: Count) -> list[Chunk]:
    """Chunks that hold all of the document's text, none over `limit` tokens with its headings."""
    count = lru_cache(maxsize=256)(count)
    title = _shorten(document.title, limit // 4, count)
    blocks = [block for block in document.blocks if block.text.strip()]
    if title != document.title or not blocks:
        blocks.insert(0, Block("paragraph", document.title))
    chunks = []
    for section, body in _sections(blocks, limit // 4, count):
        room = limit - count(f"{title}\n{section}\n") - 1
        chunks += [Chunk(title, section, tuple(group)) for group in _pack(body, room, count)]
    return chunks


def _sections(
    blocks: Sequence[Block], room: int, count: Count
) -> Iterator[tuple[str, list[Block]]]:
    """Each heading path with the blocks under it. A page break also starts a new group."""
    path: list[tuple[int, str]] = []
    section = ""
    body: list[Block] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        if body and (block.kind == "heading" or block.page != body[0].page):
            yield section, body
            body = []
        if block.kind != "heading":
            body.append(block)
            continue
        path = [(level, text) for level, text in path if level < block.level]
        path.append((block.level, _shorten(block.text, room, count)))
        shown = [text for _, text in path]
        while len(shown) > 1 and count(SECTION_SEPARATOR.join(shown)) > room:
            del shown[0]
        section = SECTION_SEPARATOR.join(shown)
        if block.links or shown[-1] != block.text or not _carries_on(block, following, room, count):
            body.append(Block("paragraph", block.text, page=block.page, links=block.links))
    if body:
        yield section, body


def _carries_on(heading: Block, following: Block | None, room: int, count: Count) -> bool:
    """Whether a later chunk will show this heading, so that it needs no chunk of its own."""
    if following is None or following.kind != "heading":
        return following is not None
    both = SECTION_SEPARATOR.join((heading.text, following.text))
    return following.level > heading.level and count(both) <= room // 3


def _pack(blocks: Sequence[Block], room: int, count: Count) -> Iterator[list[Block]]:
    whole = "\n\n".join(block.text for block in blocks)
    # No tokenizer makes more than a token of each ASCII character, so short text needs no count.
    if (whole.isascii() and len(whole) < room) or (len(whole) < 3 * room and count(whole) <= room):
        yield list(blocks)
        return
    sized: list[tuple[Block, int]] = []
    for block in blocks:
        size = count(block.text)
        pieces = split_block(block, room, count) if size > room else []
        sized += [(piece, count(piece.text)) for piece in pieces] if pieces else [(block, size)]
    total = sum(size + _GAP_TOKENS for _, size in sized)
    target = room if total <= room else even_size(total, room)
    group: list[Block] = []
    used = 0
    for block, size in sized:
        # "Follow these steps:" stays with its steps whenever there is room at all.
        introduced = bool(group) and group[-1].text.endswith(":")
        if group and used + size > (room if introduced or used < room // 8 else target):
            lead_in = count(group[-1].text) + _GAP_TOKENS
            moves = introduced and len(group) > 1 and lead_in + size <= room
            yield from _checked(group[:-1] if moves else group, room, count)
            group, used = (group[-1:], lead_in) if moves else ([], 0)
        group.append(block)
        used += size + _GAP_TOKENS
    yield from _checked(group, room, count)


def _checked(group: list[Block], room: int, count: Count) -> Iterator[list[Block]]:
    if len(group) == 1 or count("\n\n".join(block.text for block in group)) <= room:
        yield group
    else:
        yield from _checked(group[: len(group) // 2], room, count)
        yield from _checked(group[len(group) // 2 :], room, count)


def _shorten(text: str, room: int, count: Count) -> str:
    return (
        text if not text or count(text) <= room else next(iter(fit(text, room, count)), "").strip()
    )
