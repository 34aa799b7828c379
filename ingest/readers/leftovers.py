"""The last look at an article that was written in markup: comments go, and syntax is reported."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from caselore.core.documents import Block, Document
from caselore.core.text.markup import comment_spans, stray_syntax, stray_syntax_in

COMMENT_LEFT_OUT = (
    "Text that looks like an editor's comment is left out. "
    "If readers should see it, write it as plain text or as code."
)
# Cleaned text never holds these noncharacters.
_BETWEEN, _CODE = "\n\n\ufdd8\n\n", "\ufdd9"


def screened(document: Document, warn: Callable[[str], None]) -> Document:
    """The document without what is shaped like a comment, even one that spans several blocks."""
    if document.audience == "internal":  # no setting can make it public, and reps need its notes
        return document
    written = (Block("heading", document.title), *document.blocks)
    texts = [_CODE if block.kind == "code" else block.text for block in written]
    kept = [*_without_comments(texts[:1]), *_without_comments(texts[1:])]
    if kept != texts:
        warn(COMMENT_LEFT_OUT)
        blocks = (
            block if text == before else _shortened(block, text)
            for block, before, text in zip(document.blocks, texts[1:], kept[1:], strict=True)
            if text
        )
        document = replace(document, title=kept[0], blocks=tuple(blocks))
    if piece := stray_syntax(document.title) or stray_syntax_in(document.blocks):
        example = " ".join(piece.replace("'", "’").split())
        warn(
            f"The page has syntax that was not understood, such as '{example}'. Passages that "
            "hold it are never quoted to a customer. Ingest the built site, or rewrite them."
        )
    return document


def _without_comments(texts: Sequence[str]) -> list[str]:
    if not texts:
        return []
    whole, kept, position = _BETWEEN.join(texts), [], 0
    for start, end, safe in comment_spans(whole):
        before = whole[position:start]
        kept += [before if safe else before.rstrip(" "), safe]
        kept.append(_BETWEEN * whole.count(_BETWEEN, start, end))
        position = end
    parts = "".join([*kept, whole[position:]]).split(_BETWEEN)
    return [part if part == text else part.strip() for part, text in zip(parts, texts, strict=True)]


def _shortened(block: Block, text: str) -> Block:
    lines = (line for line in text.split("\n") if line.strip() != "-")
    links = tuple(link for link in block.links if link.text in text)
    return replace(block, text="\n".join(lines), links=links)
