"""A page while its generator's syntax is rewritten, and the marks that stand for finished HTML.

Each step replaces what it understands by a mark: a short token that later steps and the Markdown
parser pass over. When the Markdown is rendered, each mark becomes its HTML.
"""

import html
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from caselore.core.errors import UnreadableError
from caselore.ingest.readers.sites.site import Included, Site

# Cleaned text never holds these noncharacters. The brackets are punctuation, as the `<` or the
# backtick that they replace is, so that emphasis beside a mark is parsed as it was written.
MARK = re.compile("\u2e24[\ufdd0\ufdd1](\\d+)\u2e25")
BLOCK_MARK = re.compile("\u2e24\ufdd1\\d+\u2e25")
HIDE, SHOW = "\ufdd4", "\ufdd5"  # what lies between them is left out
UNKNOWN = "\ufdd6"  # precedes a value that could not be worked out, so that no link is made of it

_MAX_DEPTH = 12
_MAX_REPEATS = 1_000_000
_MAX_GROWTH = 20 << 20


@dataclass
class Scope:
    """One file of a page, which is the page itself or a partial, with the names that it defines."""

    path: str
    variables: dict[str, Any]
    imports: dict[str, str] = field(default_factory=dict)  # name: the module that it comes from
    is_mdx: bool = False


@dataclass
class Page:
    site: Site
    base_url: str | None
    render_inline: Callable[[str, "Page"], str]
    losses: dict[str, None] = field(default_factory=dict)  # an ordered set
    is_unlisted: bool = False
    is_wiki: bool = False
    _marks: dict[str, int] = field(default_factory=dict)
    _html: list[str] = field(default_factory=list)
    _including: list[str] = field(default_factory=list)
    _repeats: int = 0
    _growth: int = 0

    def inline(self, markup: str) -> str:
        """A mark for HTML within a line of text."""
        return f"\u2e24\ufdd0{self._number(markup)}\u2e25"

    def block(self, markup: str) -> str:
        """A mark for HTML that, on a line without text, ends the paragraph before it."""
        return f"\u2e24\ufdd1{self._number(markup)}\u2e25"

    def literal(self, text: str) -> str:
        """A mark for text that is shown exactly as it is."""
        return self.inline(html.escape(text))

    def code(self, text: str) -> str:
        return self.block(f"<pre>{html.escape(text)}</pre>")

    def caption(self, markdown: str) -> str:
        """The HTML of a title or a label that was given as an argument."""
        return self.render_inline(markdown, self)

    def to_html(self, text: str) -> str:
        return MARK.sub(lambda mark: self._html[int(mark[1])], text)

    def to_text(self, text: str) -> str:
        """The text with each mark replaced by the words that it shows."""
        return MARK.sub(
            lambda mark: html.unescape(re.sub("<[^<>]*>", "", self._html[int(mark[1])])), text
        )

    def lose(self, reason: str) -> None:
        """Record, once for the page, something that was left out or not understood."""
        self.losses[reason] = None

    def lose_computed(self, code: str) -> None:
        part = " ".join(self.to_text(code).replace("`", "").split())[:60]
        self.lose(
            f"Part of the page, `{part}`, is made by the site's code, which is not run. "
            "Write that part as text, or ingest the built site."
        )

    def unknown_value(self, name: str) -> str:
        """Bracketed words for a variable without a value, so that the gap can be seen."""
        self.lose(
            f"The page uses the variable `{name}`, which has no value. "
            "Give it one in the source's `variables` setting."
        )
        return UNKNOWN + self.literal(f"[{in_words(name.rpartition('.')[2])}]")

    def spend(self, characters: int) -> None:
        """Count text that an include, a loop or a variable adds, since these can multiply."""
        self._repeats += 1
        self._growth += characters
        if self._growth > _MAX_GROWTH or self._repeats > _MAX_REPEATS:
            raise UnreadableError(
                "Its includes and loops repeat too much text. Remove those that repeat each other."
            )

    @contextmanager
    def including(self, name: str, scope: Scope, *, part: str = "") -> Iterator[Included | None]:
        """The file that an include names; None, with the loss recorded, if it cannot be used."""
        found = self.site.included(scope.path, name)
        if found is None:
            self.lose(
                f"The page includes `{name}`, which is not in the source's folder. "
                "Copy it there, or ingest the folder that holds both."
            )
        elif found.path + part in self._including or len(self._including) >= _MAX_DEPTH:
            self.lose(f"The page includes `{name}`, which includes itself. Break the circle.")
            found = None
        elif found.is_internal:
            self.lose(
                f"The page includes `{name}`, which is internal or unpublished and is left out. "
                "Change that if everyone who reads the page may read it."
            )
            found = None
        if found is None:
            yield None
            return
        self.spend(len(found.text) + 1000)
        self._including.append(found.path + part)
        try:
            yield found
        finally:
            self._including.pop()

    def _number(self, markup: str) -> int:
        if markup not in self._marks:
            self._marks[markup] = len(self._html)
            self._html.append(markup)
        return self._marks[markup]


def in_words(name: str) -> str:
    """A name from code as lower-case words: "plan note" for PlanNote or plan_note."""
    return " ".join(re.sub(r"(?<=[a-z\d])(?=[A-Z])|[\W_]+", " ", name).lower().split())


def indent_at(text: str, position: int) -> str:
    """What the further lines of something inserted here must start with, to stay in its item."""
    before = text[max(0, position - 200) : position].rpartition("\n")[2]
    prefix = re.match(r"(?:[ \t>]|[-*+] |\d+[.)] )*", before)
    return re.sub(r"[^>\t]", " ", prefix[0]) if prefix else ""


def is_alone(text: str, start: int, end: int) -> bool:
    """Whether nothing stands before and after this span on its lines."""
    before = text[max(0, start - 200) : start].rpartition("\n")[2].lstrip(" \t>").rstrip()
    after = text[end : end + 200].partition("\n")[0].strip()
    return not before and not after


def without_hidden(text: str) -> str:
    """The text less what lies between HIDE and SHOW, or after a HIDE that is never ended."""
    kept, depth = [], 0
    for piece in re.split(f"([{HIDE}{SHOW}])", text):
        if piece in (HIDE, SHOW):
            depth = max(0, depth + (1 if piece == HIDE else -1))
        elif not depth:
            kept.append(piece)
    return "".join(kept)
