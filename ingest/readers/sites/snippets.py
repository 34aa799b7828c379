"""Includes that stand on a line of their own: MkDocs's snippets, and those of similar tools."""

import re
import textwrap
from collections.abc import Callable, Iterator

from caselore.ingest.readers.sites.page import Page, Scope

_SCISSORS = r"-+8<-+"
_SNIPPET = re.compile(
    rf"""^(?P<margin>[ \t>]*)(?:{_SCISSORS}[ \t]+["'](?P<one>[^"'\n]+)["']"""
    rf"|{_SCISSORS}[ \t]*\n(?P<several>(?:(?![ \t>]*{_SCISSORS}).*\n){{1,100}})[ \t>]*{_SCISSORS}"
    r"|\{!>? *(?P<markdown_include>[^{}!\n]+?) *!\}"
    r"|<!--\s*@include: *(?P<vitepress>[^\s<>]+?) *-->)[ \t]*$",
    re.MULTILINE,
)
_SECTION_MARK = re.compile(rf"^.*?{_SCISSORS} *\[ *(start|end) *: *([\w-]+) *\].*\n?", re.MULTILINE)
_PART = re.compile(r":(?:([\d:,-]+)|([A-Za-z][\w-]*))$")


def snippet_files(text: str) -> Iterator[str]:
    """The names of the files that a text includes in this way."""
    if "8<" in text or "{!" in text or "@include" in text:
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
    if "8<" not in text and "{!" not in text and "@include" not in text:
        return text

    def filled(match: re.Match[str]) -> str:
        parts = []
        for name in _names(match):
            file = _PART.sub("", name)
            if in_code and not page.site.included(scope.path, file):
                return match[0]
            with page.including(file, scope) as found:
                if found:
                    parts.append(prepare(_part(found.text, name), found.path).strip("\n"))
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
    elif part:
        lines, chosen = text.split("\n"), []
        for first, last in re.findall(r"(?:^|,)(-?\d+)?:?(-?\d+)?", part[1]):
            start = int(first) if first.startswith("-") else int(first or 1) - 1
            chosen += lines[start : int(last or 0) or None]
        text = "\n".join(chosen)
    return _SECTION_MARK.sub("", text)
