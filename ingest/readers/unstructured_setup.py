"""What every use of unstructured needs: no download, and a way round its losses."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import spacy
from unstructured.nlp import tokenize

from caselore.core.documents import Block

# Naming a language skips its detection, which is most of the time spent and goes unused.
LANGUAGES = ["eng"]
# Marks are Unicode noncharacters, which cleaned text never holds.
SHIELD = "\ufdd2"  # put before text that unstructured would drop, or take for a bullet
_TOKEN = re.compile("\ufdd0(\\d+)\ufdd0")


@cache
def _blank_pipeline() -> Any:
    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    return pipeline


# unstructured would download a spaCy model into site-packages, to tell kinds of paragraph apart
# that we treat alike. This is a private seam, and a test guards it.
tokenize._get_nlp = _blank_pipeline


class SetAside:
    """Blocks that unstructured would garble. A token holds their place while it partitions."""

    def __init__(self) -> None:
        self._blocks: list[list[Block]] = []

    def token_for(self, blocks: Iterable[Block]) -> str:
        self._blocks.append(list(blocks))
        return f"\ufdd0{len(self._blocks) - 1}\ufdd0"

    def blocks_for(self, text: str) -> list[Block] | None:
        """The blocks that a token stands for, or None for any other text."""
        token = _TOKEN.fullmatch(text.strip())
        return self._blocks[int(token[1])] if token else None
