"""Cutting documents into chunks along their structure, sized by the encoder's own tokenizer."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from math import ceil
from typing import NamedTuple

from caselore.core.documents import Block, Document
from caselore.core.records import Link
from caselore.core.settings import Settings
from caselore.core.text import split_sentences
from caselore.ingest.build import Appender, SnapshotBuilder, digest_of
from caselore.models.encoder import load_encoder, portable
from caselore.retrieval import schema
from caselore.retrieval.analyser import ANALYSER_VERSION, analyse
from caselore.retrieval.schema import Recipe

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


CHUNKER_VERSION = 1
SECTION_SEPARATOR = " > "
_GAP_TOKENS = 2


@dataclass(frozen=True, slots=True)
class Chunk:
    title: str  # shortened if it would crowd out the text
    section: str
    blocks: tuple[Block, ...]
    search_terms: str = ""  # of the document, on its first chunk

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
        parts = (title, self.search_terms, self.section, self.text)
        return "\n".join(part for part in parts if part)


def chunk_document(document: Document, limit: int, count: Count) -> list[Chunk]:
    """Chunks that hold all of the document's text, none over `limit` tokens with its headings."""
    count = lru_cache(maxsize=256)(count)
    title = _shorten(document.title, limit // 4, count)
    blocks = [block for block in document.blocks if block.text.strip()]
    if title != document.title or not blocks:
        blocks.insert(0, Block("paragraph", document.title))
    terms = _shorten(document.search_terms, limit // 4, count)
    chunks = []
    for section, body in _sections(blocks, limit // 4, count):
        room = limit - count(f"{title}\n{section}\n") - 1
        groups = list(_pack(body, room, count))
        if terms:  # only the first chunk makes room for them
            first, *rest = _pack(groups.pop(0), room - count(terms) - 1, count)
            chunks.append(Chunk(title, section, tuple(first), terms))
            groups, terms = [*rest, *groups], ""
        chunks += [Chunk(title, section, tuple(group)) for group in groups]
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


def recipe_for(settings: Settings) -> Recipe:
    embedding = portable(settings.embedding)
    return Recipe(
        embedding=embedding,
        encoder_identity=load_encoder(embedding, fresh=True).identity,
        chunk_tokens=settings.chunking.max_tokens,
        chunker_version=CHUNKER_VERSION,
        analyser_version=ANALYSER_VERSION,
        bm25_k1=settings.search.bm25_k1,
        bm25_b=settings.search.bm25_b,
    )


class NewChunk(NamedTuple):
    digest: str
    indexed_text: str
    document: int  # its document's place among those that are cut, from 1


def plan_cutting(builder: SnapshotBuilder, recipe: Recipe) -> int:
    """Fill `kept` with the ids that stay as they are. Return how many documents must be cut."""
    same_recipe = builder.base is not None and builder.base.recipe.chunking == recipe.chunking
    builder.db.execute(f"""
        CREATE OR REPLACE TABLE kept AS
        SELECT doc_id FROM chosen SEMI JOIN base.documents USING (doc_id, digest)
        WHERE {same_recipe};
        CREATE OR REPLACE TABLE new_documents ({schema.DOCUMENT_COLUMNS});
        CREATE OR REPLACE TABLE new_chunks ({schema.CHUNK_COLUMNS});
    """)
    return builder.count("chosen ANTI JOIN kept USING (doc_id)")


def cut_documents(builder: SnapshotBuilder, recipe: Recipe) -> Iterator[NewChunk]:
    """Fill `new_documents` and `new_chunks`, as the chunks are asked for."""
    encoder = load_encoder(recipe.embedding)
    limit = min(recipe.chunk_tokens, encoder.max_tokens)
    documents, chunks = Appender(builder.db, "new_documents"), Appender(builder.db, "new_chunks")
    for number, row in enumerate(builder.records_to_cut(), 1):
        source_name, item, audience, tags, modified_at, digest, text_digest, stored = row
        document = Document.from_json(stored)
        documents.append(
            document.doc_id,
            source_name,
            document.source,
            document.title,
            document.url,
            document.kind,
            audience,
            document.ticket and json.dumps(asdict(document.ticket), ensure_ascii=False),
            document.updated_at or modified_at,
            _metadata(document, json.loads(tags)),
            item,
            digest,
            text_digest,
        )
        for position, chunk in enumerate(chunk_document(document, limit, encoder.count_tokens)):
            chunk_id = f"{document.doc_id}#{position}"
            indexed = chunk.indexed_text
            new = NewChunk(digest_of(indexed), indexed, number)
            chunks.append(chunk_id, document.doc_id, position, *_chunk_fields(chunk, new))
            yield new
    documents.flush()
    chunks.flush()


def _metadata(document: Document, source_tags: list[str]) -> str:
    metadata = dict(document.metadata)
    if source_tags:
        own = metadata.get("tags") or []
        own = own if isinstance(own, list) else [own]
        metadata["tags"] = own + [tag for tag in source_tags if tag not in own]
    # Python writes NaN and Infinity, which are not JSON.
    finite = json.loads(json.dumps(metadata), parse_constant=lambda _: None)
    return json.dumps(finite, ensure_ascii=False)


def _chunk_fields(chunk: Chunk, new: NewChunk) -> tuple[object, ...]:
    return (
        chunk.section,
        chunk.page,
        chunk.text,
        json.dumps([asdict(link) for link in chunk.links], ensure_ascii=False),
        json.dumps([[block.kind, len(block.text)] for block in chunk.blocks]),
        " ".join(analyse(new.indexed_text)),
        new.digest,
    )
