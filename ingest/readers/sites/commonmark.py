"""markdown-it, set up for text whose code and tags are already marks.

It takes no indent for code and no tag for HTML, so Markdown is read inside any box or component,
however that is indented.
"""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from caselore.ingest.readers.sites.page import BLOCK_MARK, MARK, Page

_MAX_NESTING = 100
_UNDEFINED_LINK = re.compile(
    r"(?<![\w\]])\[([^\[\]]{0,200}+)\]\[(?:[a-z_][\w .-]{2,100}+)?\](?!\[)"
)
_DEEP_QUOTE = re.compile(r"^((?: *>){8})(?: *>)++", re.MULTILINE)


def without_deep_quotes(markdown: str) -> str:
    """Past its limit on nesting, the parser drops text without a word."""
    return _DEEP_QUOTE.sub(r"\1", markdown)


def is_deeper_than(markdown: str, limit: int) -> bool:
    """Whether a parser with this limit on nesting would drop some of the text."""
    may_be = re.search(rf"^[-*+>\d.) \t]{{{limit // 2}}}", markdown, re.MULTILINE)
    return bool(may_be) and any(token.level >= limit for token in _PARSER.parse(markdown))


def render(markdown: str, page: Page) -> str:
    rendered: str = _PARSER.render(without_deep_quotes(markdown), {"page": page})
    return rendered


def render_inline(markdown: str, page: Page) -> str:
    rendered: str = _PARSER.renderInline(markdown, {"page": page})
    return rendered


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _line_of_marks(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A box's edge or code ends the paragraph before it, and alone on a line is no paragraph."""
    line = _line(state, start)
    if silent or not BLOCK_MARK.match(line):
        return bool(BLOCK_MARK.match(line))
    if MARK.sub("", line).strip():
        return False
    state.push("text", "", 0).content = line
    state.line = start + 1
    return True


def _paragraph(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """As markdown-it's rule, except that a list or a box ends it however deeply it is indented."""
    endings = state.md.block.ruler.getRules("paragraph")
    saved = state.parentType, state.listIndent
    state.parentType, state.listIndent = "paragraph", -1
    line = start + 1
    while line < state.lineMax and not state.isEmpty(line):
        is_lazy = state.sCount[line] < 0  # a quote's text, carried on without its ">"
        if not is_lazy and any(rule(state, line, state.lineMax, True) for rule in endings):
            break
        last = _line(state, line - 1).rstrip()
        if BLOCK_MARK.fullmatch(last, max(last.rfind("\u2e24"), 0)):
            break
        line += 1
    state.line = line
    state.parentType, state.listIndent = saved
    # Rules stand in for <p>, which could not hold a tag that is closed in a later paragraph.
    state.push("hr", "hr", 0)
    inline = state.push("inline", "", 0)
    inline.content = state.getLines(start, line, state.blkIndent, False).strip()
    inline.children = []
    state.push("hr", "hr", 0)
    return True


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Near the parser's limit on nesting, each line is plain text."""
    if state.level < _MAX_NESTING - 10:
        return False
    state.push("hr", "hr", 0)
    inline = state.push("inline", "", 0)
    inline.content, inline.children = _line(state, start).lstrip("-*+> "), []
    state.line = start + 1
    return True


def _text(_: object, tokens: Sequence[Token], index: int, __: object, env: dict[str, Any]) -> str:
    page: Page = env["page"]
    text, count = _UNDEFINED_LINK.subn(r"\1", tokens[index].content)
    if count:
        page.lose("A link's reference is not defined in the page, so only its words are kept.")
    return page.to_html(escapeHtml(text))


def _image(_: object, tokens: Sequence[Token], index: int, __: object, env: dict[str, Any]) -> str:
    alt, source = env["page"].to_text(tokens[index].content), str(tokens[index].attrs["src"])
    return f'<img alt="{escapeHtml(alt)}" src="{escapeHtml(source)}">'


def _code(_: object, tokens: Sequence[Token], index: int, __: object, env: dict[str, Any]) -> str:
    """Code that only the parser recognises, such as a fence that a tag had hidden."""
    tag = "pre" if tokens[index].block else "code"
    return f"<{tag}>{escapeHtml(env['page'].to_text(tokens[index].content))}</{tag}>"


_PARSER = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING, "html": False})
_PARSER.enable(["table", "strikethrough"]).disable("code")
_PARSER.block.ruler.before(
    "table", "marks", _line_of_marks, {"alt": ["paragraph", "reference", "blockquote"]}
)
_PARSER.block.ruler.before("marks", "too_deep", _too_deep)
_PARSER.block.ruler.at("paragraph", _paragraph)
_PARSER.add_render_rule("text", _text)
_PARSER.add_render_rule("fence", _code)
_PARSER.add_render_rule("code_inline", _code)
_PARSER.add_render_rule("image", _image)
