"""Additions to Markdown itself: boxes and tabs, attribute lists, footnotes, keys and icons."""

import re

from rich.emoji import Emoji

from caselore.ingest.readers.html.callouts import callout_kind
from caselore.ingest.readers.html.icons import icon_markup
from caselore.ingest.readers.sites.components import callout_start, tab_start
from caselore.ingest.readers.sites.page import HIDE, SHOW, Page

FOR_STAFF = frozenset({"internal", "staff", "private", "comment", "todo", "hidden"})

_MARGIN = r"(?P<margin>(?:[ \t>]|[-*+] |\d+[.)] )*+)"
_INDENTED_BOX = re.compile(
    _MARGIN + r"(?:(?:!!!|\?\?\?\+?) *(?P<kind>[\w-]+)(?P<words>[^\"]*)|===[+!]* +(?=\"))"
    r"(?:\"(?P<title>.*)\")?\s*"
)
_FENCED_BOX = re.compile(
    _MARGIN + r"(?P<fence>:{3,}|/{3,}(?= \w|\s*$)) *(?:\{\.?)?(?P<kind>[\w.-]*)\}?(?P<title>.*)"
)
_ATTRIBUTE = (
    r"""(?:data-[\w-]++(?!=)|[#.][^\W\d][\w:.-]*+|#[\w-]++"""
    r"""|[\w-]++=(?:"[^"\n]*+"|'[^'\n]*+'|[^\s{}]++))"""
)
_ATTRIBUTES = re.compile(
    rf"\{{(?::(?![:/])[^{{}}\n]{{0,500}}"
    rf"|[ ]*{_ATTRIBUTE}(?:[ ,]+(?:{_ATTRIBUTE}|[\w-]++))*+[ ]*)\\?\}}"
)
_CONTENTS = re.compile(
    r"^(?:(?:[-*+]|\d+\.) .*\n)?[ \t]*\{: ?toc ?\}|^\[+_?(?:TOC|toc)_?\]+[ \t]*$"
    r"|^\*\[[^\]\n]+\]:.*|\{::\w+[^{}\n]*\}|\{:/\w*\}",
    re.MULTILINE,
)
_FOOTNOTE = re.compile(r"(^ {0,3})?\[\^([^\s\[\]]{1,50})\](?(1)(:)?)", re.MULTILINE)
_CHANGE = re.compile(r"\{(--|\+\+|==|~~)((?:(?!\{\1).){0,5000}?)\1\}", re.DOTALL)
_KEYS = re.compile(r"(?<![\w+])\+\+([\w\"-]+(?:\+[\w\"-]+)*)\+\+(?![\w+])")
_HIGHLIGHT = re.compile(r"(?<![\w=^])(==|\^\^)(?=[^\s=^])([^\n=^]{1,300}?)(?<=\S)\1(?![\w=^])")
_SINGLE_TILDES = re.compile(r"(?<![\w~/\\])~(?=[^\s~/])([^\n~]{1,300})(?<=[^\s(/])~(?![\w~/])")
_RAISED = re.compile(r"(?<=[^\s\[^])\^([\w+-]{1,12})\^|(?<=[^\W\d])~(\d{1,3})~(?!~)")
_ICON = re.compile(
    r"(?<![\w:]):((?:material|fontawesome|octicons|simple|lucide)-[\w-]+|white_check_mark|x|"
    r"heavy_check_mark|heavy_multiplication_x|negative_squared_cross_mark|no_entry(?:_sign)?|"
    r"ballot_box_with_check|check_mark|cross_mark):(?!\w)"
)
_EMOJI = re.compile(r"(?<![\w:]):(?:[a-z][\w-]{2,40}|[+-]1):(?!\w)")
_TASK = re.compile(r"^([ \t>]*(?:[-*+]|\d+[.)]) +)\[([ xX])\] ", re.MULTILINE)
_QUOTED_BOX = re.compile(
    rf"^{_MARGIN}(?<=[> ])\[!(?P<kind>[\w-]+)(?:\|[^\]\n]*)?\][+-]?(?P<title>.*)", re.MULTILINE
)
_QUOTED_TITLE = re.compile(r"^ *> *\*\*(\w+)\*\* *$", re.MULTILINE)
_ANNOTATIONS = re.compile(  # Material's: a numbered list that explains the "(1)" in the block above
    r"^([ \t]*)\{:? *\.annotate *\}\n\s*\n((?:\1\d+\. .*\n(?:\s*\n)?(?:\1 +\S.*\n(?:\s*\n)?)*)+)",
    re.MULTILINE,
)
_TIGHT_HEADING = re.compile(r"^(#{2,6})(?=[A-Z])", re.MULTILINE)  # older parsers need no space
_DEFINITION = re.compile(r"(?<=[^\s:])[ \t]*\n\n?: +(?=\S)")


def rewrite_extensions(text: str, page: Page) -> str:
    """CommonMark and marks, for a text whose code and tags are already marks."""
    text = _annotated(_CHANGE.sub(_accepted, _CONTENTS.sub("", text)))
    lines = _without_staff_quotes(text.split("\n"), page)
    text = "\n".join(_boxes(_classed_paragraphs(lines, page), page))
    text = _ATTRIBUTES.sub(_without_attributes, text)
    text = _footnotes(_TIGHT_HEADING.sub(r"\1 ", text), page)
    text = _QUOTED_BOX.sub(lambda box: _quoted_box(box, page), text)
    text = _QUOTED_TITLE.sub(_titled_quote, text)
    text = _KEYS.sub(lambda keys: page.literal(keys[1].replace('"', "").title()), text)
    text = _SINGLE_TILDES.sub(r"~~\1~~", text)
    text = _HIGHLIGHT.sub(r"\2", text)
    text = _RAISED.sub(lambda m: page.inline(f"<sup>{m[1]}</sup>") if m[1] else m[2], text)
    text = _ICON.sub(lambda icon: page.inline(icon_markup(icon[1])), text)
    text = _EMOJI.sub(lambda name: Emoji.replace(name[0]), text)
    text = _TASK.sub(lambda task: task[1] + ("" if task[2] == " " else "✓ "), text)
    return _DEFINITION.sub(": ", text)


def _annotated(text: str) -> str:
    """The text with each annotation in the brackets that held its number."""
    if ".annotate" not in text:
        return text
    *pieces, rest = _ANNOTATIONS.split(text + "\n")
    written = []
    for before, margin, listed in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        earlier, gap, block = before.rpartition("\n\n")
        for number, note in enumerate(re.split(rf"(?m)^{margin}\d+\. ", listed)[1:], 1):
            block = block.replace(f"({number})", f"({' '.join(note.split()).removesuffix('.')})", 1)
        written += [earlier, gap, block, "\n"]
    return "".join([*written, rest])


def _titled_quote(title: re.Match[str]) -> str:
    """The first line of a quote that is a callout, ended so that it does not run into the next."""
    return f"{title[0].rstrip()}:" if callout_kind(title[1]) else title[0]


def _quoted_box(box: re.Match[str], page: Page) -> str:
    """The first line of a callout as GitHub and Obsidian write it: `> [!tip] Its title`."""
    if ">" not in box["margin"]:
        return box[0]
    kind, title = box["kind"].lower(), box["title"].strip()
    if kind in ("faq", "question", "help") and title.endswith("?"):
        return box["margin"] + page.block(f"<summary>{page.caption(title)}</summary>")
    if title.lower() == kind or callout_kind(title):
        title = ""
    ending = "." if title[-1:].isalnum() or title[-1:] in ("*", "\u2e25") else ""
    return f"{box['margin']}[!{callout_kind(kind) or 'Note'}] {title}{ending}".rstrip()


def _without_staff_quotes(lines: list[str], page: Page) -> list[str]:
    kept, depth = [], 0
    for line in lines:
        quotes = line[: len(line) - len(line.lstrip(" \t>"))].count(">")
        if depth and (quotes >= depth or (not quotes and line.strip() and line[0] not in "#-*|")):
            continue
        box = "[!" in line and _QUOTED_BOX.match(line)
        depth = box["margin"].count(">") if box and box["kind"].lower() in FOR_STAFF else 0
        if box and depth:
            page.lose(staff_box(box["kind"].lower()))
        else:
            kept.append(line)
    return kept


def _accepted(change: re.Match[str]) -> str:
    """The text of a tracked change (CriticMarkup) once it is accepted."""
    return "" if change[1] == "--" else change[2].rpartition("~>")[2]


def _without_attributes(match: re.Match[str]) -> str:
    """Nothing for an attribute list. In the middle of a sentence, {a=1} is the writer's text."""
    text, start, end = match.string, match.start(), match.end()
    follows_markup = text[start - 1 : start] in tuple(")]*_:\u2e25")
    ends_line = not text[end : end + 80].partition("\n")[0].strip(" #")
    is_plainly_a_list = re.match(r"\{ *[:#.]", match[0])
    line = text[max(0, start - 300) : start].rpartition("\n")[2].strip()
    is_for_its_block = ends_line and (is_plainly_a_list or not line or line.startswith("#"))
    return "" if match[0][1] == ":" or follows_markup or is_for_its_block else match[0]


def _footnotes(text: str, page: Page) -> str:
    if "[^" not in text:
        return text
    defined = {note[2] for note in _FOOTNOTE.finditer(text) if note[3]}
    numbers: dict[str, int] = {}

    def numbered(note: re.Match[str]) -> str:
        if note[2] not in defined:
            return note[0]
        mark = page.literal(f"[{numbers.setdefault(note[2], len(numbers) + 1)}]")
        return f"\n{mark}" if note[3] else f" {mark}"

    return _FOOTNOTE.sub(numbered, text)


def _classed_paragraphs(lines: list[str], page: Page) -> list[str]:
    """Make a box of a paragraph that has a class such as {: .warning} above or below it."""
    ends_at = 0
    for number, line in enumerate(lines):
        if "{" not in line or number < ends_at or not _ATTRIBUTES.fullmatch(line.strip()):
            continue
        words = re.findall(r"[a-z]+", " ".join(re.findall(r"\.[\w-]+", line)))
        kinds = [kind for word in words if (kind := callout_kind(word))]
        if not kinds:
            continue
        margin = line[: line.index("{")]
        start = margin + page.block(callout_start(page, kinds[-1], ""))
        end = margin + page.block("</div>")
        step = -1 if number > ends_at and lines[number - 1].strip() else 1
        far = number
        while ends_at <= far + step < len(lines) and lines[far + step].strip():
            far += step
        if far != number:
            lines[number] = start if step > 0 else end
            lines[far] = f"{lines[far]}\n{end}" if step > 0 else f"{start}\n{lines[far]}"
            ends_at = max(far, number) + 1
    return "\n".join(lines).split("\n")


def _boxes(lines: list[str], page: Page) -> list[str]:
    """Put marks around the boxes that MkDocs indents, and that others fence with ::: or ///."""
    written: list[str] = []
    indented: list[tuple[str, str]] = []  # each open box's margin and ending
    fenced: list[str] = []
    for line in [*lines, "\x00"]:
        while indented and line.strip(" \t>") and _depth(line) <= _depth(indented[-1][0]):
            margin, ending = indented.pop()
            written.append(margin + ending)
        if box := _INDENTED_BOX.fullmatch(line):
            title = box["title"] or re.sub(r"\binline\b|\bend\b", "", box["words"] or "").strip()
            start, ending = _box(page, box["kind"] or "tab", title)
            indented.append((re.sub(r"[^>\t]", " ", box["margin"]), ending))
            line = box["margin"] + start
        elif box := _FENCED_BOX.fullmatch(line):
            if not box["kind"]:
                line = box["margin"] + (fenced.pop() if fenced else "") + box["title"]
            elif "." in box["kind"]:  # mkdocstrings writes a module's reference here
                page.lose_computed(box["fence"])
                indented.append((box["margin"], SHOW))
                line = HIDE
            else:
                title, closes, _ = _ATTRIBUTES.sub("", box["title"]).strip(" |").partition(":::")
                title = title.removesuffix("{open}")
                start, ending = _box(page, box["kind"], re.sub(r"^\[(.*)\]$", r"\1", title.strip()))
                fenced += [] if closes else [ending]
                line = box["margin"] + start + (ending if closes else "")
        elif fenced and line.rstrip().endswith(" :::"):
            line = line.rstrip()[:-3] + fenced.pop()
        written.append(line)
    written[-1] = "".join(reversed(fenced))
    return written


def _depth(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t>"))].expandtabs(4))


def staff_box(kind: str) -> str:
    return (
        f"A box of the type `{kind}` seems meant for staff and is left out. "
        "To keep it, make it a note."
    )


def _box(page: Page, kind: str, title: str) -> tuple[str, str]:
    kind, end = kind.lower(), page.block("</div>")
    if kind in FOR_STAFF:
        page.lose(staff_box(kind))
        return HIDE, SHOW
    if kind in ("tab", "tab-item"):
        return page.block(tab_start(page, title)), end
    if kind in ("details", "spoiler", "dropdown", "question", "faq"):
        return page.block(f"<div><summary>{page.caption(title)}</summary>"), end
    if kind in ("code-group", "tabs", "tab-set", "raw", "v-pre", "html", "caption", "define"):
        return page.block("<div>"), end
    if not callout_kind(kind) and not title and kind != "admonition":
        title = kind.capitalize()
    return page.block(callout_start(page, callout_kind(kind) or "Note", title)), end
