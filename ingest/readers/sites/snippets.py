"""Includes that stand on a line of their own: MkDocs's snippets, and those of similar tools."""

import re
import textwrap
from collections.abc import Callable, Iterator

from caselore.ingest.readers.sites.page import Page, Scope, indent_at

_SCISSORS = r"-+8<-+"
_SNIPPET = re.compile(
    rf"""^(?P<margin>[ \t>]*)(?:{_SCISSORS}[ \t]+["'](?P<one>[^"'\n]+)["']"""
    rf"|{_SCISSORS}[ \t]*\n(?P<several>(?:(?![ \t>]*{_SCISSORS}).*\n){{1,100}})[ \t>]*{_SCISSORS}"
    r"|\{!>? *(?P<markdown_include>[^{}!\n]+?) *!\}"
    r"|<<< +(?P<code>[@.\w][^\s{#]*\.\w+(?:#[\w-]+)?)(?:\{[^{}\n]*\})?(?: +\[[^\]\n]*\])?)[ \t]*$"
    r"|<!--\s*@include: *(?P<vitepress>[^<>\n]+?)\s*-->",
    re.MULTILINE,
)
_SECTION_MARK = re.compile(rf"^.*?{_SCISSORS} *\[ *(start|end) *: *([\w-]+) *\].*\n?", re.MULTILINE)
_REGION_MARK = re.compile(r"^[^\w\n]*#(end)?region\b *([\w-]*).*\n?", re.MULTILINE)
LINE_MARK = re.compile(  # VitePress's. A line that is marked as removed goes with its mark.
    r"^.*\[!code --\].*\n?| ?(?://|#|<!--) ?\[!code [\w+:-]+\](?: ?-->)?", re.MULTILINE
)
_PART = re.compile(r"(?::(?:([\d:,-]+)|([A-Za-z][\w-]*))|(?:#([\w-]+))?(?:\{(\d*),(\d*)\})?)$")
_HEADING_OR_FENCE = re.compile(r"^(#{1,6}) +(.*)|^ *(```|~~~)[\s\S]*?^ *\3", re.MULTILINE)
_SIGN = re.compile(r"8<|\{!|@include|<<<")


def snippet_files(text: str) -> Iterator[str]:
    """The names of the files that a text includes in this way."""
    if _SIGN.search(text):
        for match in _SNIPPET.finditer(text):
            yield from (_PART.sub("", name) for name in _names(match))


def fill_snippets(
    text: str,
    page: Page,
    scope: Scope,
    *,
    in_code: bool = False,
    prepare: Callable[[str, str], str] = lambda text, path: text,
) -> str:
    """The text with its snippets filled in. In code, one that names no file is an example."""
    if not _SIGN.search(text):
        return text

    def filled(match: re.Match[str]) -> str:
        parts = []
        for name in _names(match):
            file = _PART.sub("", name)
            if in_code and not page.site.included(scope.path, file):
                return match[0]
            with page.including(file, scope) as found:
                if found and match["code"] and not in_code:
                    code = LINE_MARK.sub("", _part(found.text, name))
                    parts.append(page.code(textwrap.dedent(code)))
                elif found:
                    parts.append(prepare(_part(found.text, name), found.path).strip("\n"))
        if match["vitepress"]:
            return "".join(parts).replace("\n", "\n" + indent_at(match.string, match.start()))
        return textwrap.indent("\n\n".join(parts), match["margin"], lambda _: True)

    text = _SNIPPET.sub(filled, text)
    return text if in_code else _SECTION_MARK.sub("", text)


def _names(match: re.Match[str]) -> list[str]:
    lines = (line.strip(" \t>") for line in match[match.lastgroup or 0].split("\n"))
    return [line for line in lines if line and not line.startswith(";")]


def _part(text: str, name: str) -> str:
    """The lines (`file:2:5`) or the section (`file:name`) that an include asks for."""
    part = _PART.search(name)
    if part and part[2]:
        marks = {mark[1]: mark for mark in _SECTION_MARK.finditer(text) if mark[2] == part[2]}
        end = marks["end"].start() if "end" in marks else None
        text = text[marks["start"].end() : end] if "start" in marks else ""
    elif part and part[1]:
        lines, chosen = text.split("\n"), []
        for first, last in re.findall(r"(?:^|,)(-?\d+)?:?(-?\d+)?", part[1]):
            start = int(first) if first.startswith("-") else int(first or 1) - 1
            chosen += lines[start : int(last or 0) or None]
        text = "\n".join(chosen)
    elif part:  # VitePress's `file#region` and `file{2,5}`
        text = _region(text, part[3]) if part[3] else text
        text = "\n".join(text.split("\n")[int(part[4] or 1) - 1 : int(part[5] or 0) or None])
    return _REGION_MARK.sub("", _SECTION_MARK.sub("", text))


def _region(text: str, name: str) -> str:
    marks = [mark for mark in _REGION_MARK.finditer(text) if mark[2] in (name, "")]
    if not (start := next((mark for mark in marks if mark[2] and not mark[1]), None)):
        return section_of(text, name) or ""
    ends = (mark.start() for mark in marks if mark[1] and mark.start() > start.start())
    return text[start.end() : next(ends, None)]


def section_of(text: str, heading: str) -> str | None:
    """The part of some Markdown from a heading, however that is spelled, to the next as high."""
    headings = [found for found in _HEADING_OR_FENCE.finditer(text) if found[1]]
    if not (start := next((h for h in headings if _words(h[2]) == _words(heading)), None)):
        return None
    later = (h.start() for h in headings if h.start() > start.start() and h[1] <= start[1])
    return text[start.start() : next(later, None)]


def _words(heading: str) -> list[str]:
    return re.findall(r"[^\W_]+", heading.lower())
