"""HTML fragments to blocks, with lxml alone: a ticket's field, an e-mail, rendered Markdown."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from html import escape
from typing import TypeAlias

from lxml import etree, html

from caselore.core.decoding import clean_text
from caselore.core.documents import Block
from caselore.core.errors import UnreadableError
from caselore.core.records import Link
from caselore.core.text.markup import as_sample
from caselore.ingest.readers.article import resolve_links
from caselore.ingest.readers.html import confluence
from caselore.ingest.readers.html.callouts import as_callout, as_tab, box_kind, is_callout
from caselore.ingest.readers.html.icons import ICON, spell_out_icons
from caselore.ingest.readers.html.symbols import spell_out_symbols
from caselore.ingest.readers.layout import links_of, ordinal, table_block

Element: TypeAlias = html.HtmlElement

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
STRUCTURES = ("ol", "ul", "dl", "table", "pre")
CONTAINERS = frozenset({
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details",
    "div", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hgroup", "hr",
    "html", "legend", "li", "main", "nav", "p", "section", "summary", "tbody", "td", "tfoot", "th",
    "thead", "tr",
    "head",  # where a page omits <body>, libxml2 leaves HTML5 elements in the head
})  # fmt: skip
UNSEEN = frozenset({
    "audio", "canvas", "datalist", "del", "iframe", "input", "link", "meta", "noscript",
    "object", "script", "select", "style", "svg", "template", "textarea", "title", "video", "xml",
})  # fmt: skip
_INLINE = frozenset({
    "a", "abbr", "b", "bdi", "big", "br", "button", "cite", "code", "col", "colgroup", "dfn", "em",
    "embed", "font", "i", "img", "ins", "kbd", "label", "mark", "o:p", "picture", "q", "s", "samp",
    "small", "source", "span", "strike", "strong", "sub", "sup", "time", "track", "tt", "u", "var",
    "wbr",
})  # fmt: skip
KNOWN_TAGS = CONTAINERS | UNSEEN | _INLINE | {*HEADINGS, *STRUCTURES}
_VOID = frozenset({"br", "hr", "img", "wbr", "col", "source", "track"})
_OPTIONAL_END = frozenset({"p", "li", "td", "tr", "th", "dd", "dt"})
_TAG = re.compile(r"<(/?)([A-Za-z][^\s<>/]*)([^<>]*)>")
_SPACE = re.compile(r"\s+")
_ICON_IN_BRACKETS = re.compile(f" ?\\( ?{ICON} ?\\)| {ICON}(?=[.,](?!\\w))|{ICON}")
_NUMBERED = re.compile(r"(?:- |(\d+)\. )")
_MAX_SPAN = 100
_MAX_DEPTH = 250


def html_blocks(
    markup: str,
    *,
    base_url: str | None = None,
    warn: Callable[[str], None] | None = None,
    page_address: confluence.PageAddress | None = None,
) -> tuple[Block, ...]:
    """The blocks of a fragment, with its links resolved against `base_url`."""
    blocks = element_blocks(parse_html(markup, warn=warn, page_address=page_address))
    return resolve_links((replace(b, text=clean_text(b.text)) for b in blocks), base_url)


def parse_html(
    markup: str,
    *,
    warn: Callable[[str], None] | None = None,
    page_address: confluence.PageAddress | None = None,
) -> Element:
    """A tree whose text says what the page shows. `warn` is told of what is left out."""
    warn = warn or (lambda reason: None)
    if is_confluence := confluence.is_storage_format(markup):
        markup = confluence.for_html_parser(markup)
    # libxml2 drops what follows these end tags, where browsers show it.
    markup = re.sub(r"(?i)</(?:body|html)\s*>|^\s*<\?xml[^>]*>", "", clean_text(markup))
    parser = html.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    root: Element | None = etree.fromstring(markup.encode() or b" ", parser)
    if any("depth" in error.message.lower() for error in parser.error_log):
        raise UnreadableError("The HTML is nested too deeply to read. Close its open tags.")
    root = html.Element("html") if root is None else root
    _flatten_deep_nesting(root)
    if is_confluence:
        confluence.rewrite_macros(root, warn, page_address)
    spell_out_symbols(root, warn)
    spell_out_icons(root, warn)
    _mark_samples(root)
    return root


def _mark_samples(root: Element) -> None:
    """Code within a sentence, a list or a table becomes text, and must not pass for syntax."""
    for element in list(root.iter("code", "kbd", "samp", "tt", "pre")):
        around = {ancestor.tag for ancestor in element.iterancestors()}
        if "pre" in around or (element.tag == "pre" and around.isdisjoint(("li", "td"))):
            continue
        code = element.text_content().strip("\n")
        if (sample := as_sample(code)) != code:
            opening, closing = sample.split(code, 1)
            element.text = opening + (element.text or "").lstrip("\n")
            etree.SubElement(element, "span").text = closing


def _flatten_deep_nesting(root: Element) -> None:
    """Tags that an editor never closed nest without end; keep their text and lose the nesting."""
    depth, too_deep = 0, []
    for event, element in etree.iterwalk(root, events=("start", "end")):
        depth += 1 if event == "start" else -1
        if event == "start" and depth > _MAX_DEPTH // 2 and element.tag not in UNSEEN:
            too_deep.append(element)
    for element in too_deep:
        if element.tag not in _INLINE:
            element.text, element.tail = " " + (element.text or ""), " " + (element.tail or "")
        element.tag = "too-deep"
    etree.strip_tags(root, "too-deep")


def closed_tags(markup: str) -> frozenset[str]:
    return frozenset(tag[2].lower() for tag in _TAG.finditer(markup) if tag[1])


def is_markup(name: str, closed: frozenset[str], *, has_attributes: bool) -> bool:
    """Whether a tag in prose is HTML, rather than a placeholder that a reader should see."""
    # An unseen element that is never closed would hide all the text after it.
    may_stay_open = name not in UNSEEN or name in ("input", "link", "meta")
    return name in _VOID or (
        name in KNOWN_TAGS
        and (name in closed or name in _OPTIONAL_END or (has_attributes and may_stay_open))
    )


def escape_placeholders(markup: str, closed: frozenset[str]) -> str:
    """Turn `<queue-name>` and the like into text. `closed` names the tags that have an end tag."""

    def keep_or_escape(tag: re.Match[str]) -> str:
        kept = is_markup(tag[2].lower(), closed, has_attributes="=" in tag[3])
        return tag[0] if kept else escape(tag[0], quote=False)

    return _TAG.sub(keep_or_escape, markup)


def element_blocks(element: Element) -> list[Block]:
    """The blocks of an element, itself included; their links are as written."""
    flow = _Flow()
    flow.add(element)
    return flow.finish()


def _content_blocks(element: Element) -> list[Block]:
    flow = _Flow()
    flow.add_content(element)
    return flow.finish()


class _Flow:
    """Gathers inline text into paragraphs, between the blocks that interrupt it."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._pieces: list[str] = []
        self._links: list[Link] = []

    def finish(self) -> list[Block]:
        written, self._pieces = "".join(self._pieces), []
        if not written.strip():
            return self._blocks
        written = _ICON_IN_BRACKETS.sub("", written) if ICON in written else written
        lines = (" ".join(line.split()) for line in written.split("\n"))
        text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
        if text:
            self._blocks.append(Block("paragraph", text, links=tuple(self._links)))
            self._links = []
        return self._blocks

    def add_content(self, element: Element) -> None:
        self._pieces.append(_SPACE.sub(" ", element.text or ""))
        for child in element:
            self.add(child)
            self._pieces.append(_SPACE.sub(" ", child.tail or ""))

    def add(self, element: Element) -> None:
        tag = element.tag
        if tag in UNSEEN:
            return
        if tag in HEADINGS or tag in STRUCTURES:
            self._extend(_structure(element))
        elif (label := element.get("data-tab-label")) is not None:
            self._extend(as_tab(_content_blocks(element), label.replace(ICON, "")))
        elif (kind := box_kind(element)) or tag in ("blockquote", "aside"):
            self._extend(as_callout(_content_blocks(element), kind))
        elif tag in CONTAINERS:
            self.finish()
            self.add_content(element)
            self.finish()
        elif tag == "br":
            self._pieces.append("\n")
        else:
            if tag == "a" and element.get("href"):
                self._links.append(
                    Link(element.text_content().replace(ICON, ""), element.get("href"))
                )
            self.add_content(element)

    def _extend(self, blocks: Iterable[Block]) -> None:
        before = self.finish()
        for block in blocks:
            start = len(before) - 1  # of the list that it may carry on, before any callouts
            while block.kind == "list" and start > 0 and is_callout(before[start]):
                start -= 1
            if before and _carries_on(before[start], block):
                first, *callouts = before[start:]
                inside = [f"  {line}" for box in callouts for line in box.text.split("\n")]
                text = "\n".join([first.text, *inside, block.text])
                before[start:] = [
                    replace(block, text=text, links=links_of([*before[start:], block]))
                ]
            elif block.text.strip():
                before.append(block)


def _carries_on(first: Block, second: Block) -> bool:
    """Whether two lists are one, which only a picture, a component or a callout interrupted."""
    if not (first.kind == second.kind == "list" and len(first.text) < 10_000):
        return False
    last_item = next((line for line in reversed(first.text.split("\n")) if line[:1] != " "), "")
    last, following = _NUMBERED.match(last_item), _NUMBERED.match(second.text)
    if not last or not following:
        return False
    return following[1] == (last[1] and str(int(last[1]) + 1))


def _structure(element: Element) -> Iterator[Block]:
    if element.tag == "pre":
        for line_break in element.iter("br", "div"):
            if line_break.tag == "br" or not line_break.text_content().endswith("\n"):
                line_break.tail = "\n" + (line_break.tail or "").removeprefix("\n")
        yield Block("code", element.text_content().replace(ICON, "").strip("\n").rstrip())
    elif element.tag == "table":
        yield from _table(element)
    elif element.tag == "dl":
        yield from _definitions(element)
    elif element.tag in HEADINGS:
        parts = _content_blocks(element)
        text = " ".join(" ".join(part.text for part in parts).split())
        yield Block("heading", text, level=int(element.tag[1]), links=links_of(parts))
    elif element.tag == "ul" and next(element.iter("h2", "h3", "h4"), None) is not None:
        yield from _content_blocks(element)  # sections laid out as a list, as accordions are
    else:
        yield _list(element)


def _whole_number(written: str | None, default: int) -> int:
    return int(written) if written and re.fullmatch(r"\s*-?\d{1,9}\s*", written) else default


def _list(element: Element) -> Block:
    step = -1 if element.get("reversed") is not None else 1
    number = _whole_number(element.get("start"), 1 if step > 0 else len(element.findall("li")))
    lines, links = [(element.text or "").strip()], list[Link]()
    for item in element:
        parts = element_blocks(item)
        links += links_of(parts)
        content = [line for part in parts for line in part.text.split("\n")]
        if item.tag == "li" or (item.tag not in STRUCTURES and item.find("li") is not None):
            number = _whole_number(item.get("value"), number)
            is_step = element.tag == "ol"
            marker = f"{ordinal(number, element.get('type', '1'))}." if is_step else "-"
            number += step
            if content:
                lines.append(f"{marker} {content.pop(0)}")
        lines += [f"  {line}" for line in (*content, (item.tail or "").strip())]
    return Block("list", "\n".join(line for line in lines if line.strip()), links=tuple(links))


def _definitions(element: Element) -> Iterator[Block]:
    """Keep each term in one block with the start of its definition."""
    for term in element.iter("dt"):
        term.tag = "h6"
    terms: list[Block] = []
    for block in _content_blocks(element):
        if block.kind == "heading" and block.level == 6:
            terms.append(block)
            continue
        if terms and block.kind == "paragraph":
            names = ", ".join(term.text for term in terms)
            text = f"{names}{'' if names.endswith((':', '?', '.')) else ':'} {block.text}"
            yield Block("paragraph", text, links=links_of([*terms, block]))
        else:
            yield from (replace(term, kind="paragraph", level=0) for term in terms)
            yield block
        terms = []
    yield from (replace(term, kind="paragraph", level=0) for term in terms)


def _table(table: Element) -> Iterator[Block]:
    rows = [row.xpath("td|th") for row in table.xpath("tr|*[not(self::table)]/tr")]
    in_cells = sum(len("".join(cell.text_content().split())) for row in rows for cell in row)
    captions = [block for caption in table.findall("caption") for block in element_blocks(caption)]
    in_captions = sum(len("".join(c.text_content().split())) for c in table.findall("caption"))
    is_layout = (
        table.get("role") == "presentation"
        or len(rows) < 2
        or max(map(len, rows)) < 2
        or any(
            inner.xpath("ancestor::td and not(ancestor::table/*/tr/th)")
            for inner in table.iterdescendants("h1", "h2", "table")
        )
        or in_cells + in_captions < len("".join(table.text_content().split()))
    )
    if is_layout:
        yield from _content_blocks(table)
        return
    grid: list[dict[int, str]] = [{} for _ in rows]
    links: list[Link] = []
    for y, row in enumerate(rows):
        x = 0
        for cell in row:
            parts = _content_blocks(cell)
            links += links_of(parts)
            text = " ".join(part.text for part in parts)
            while x in grid[y]:
                x += 1
            height, width = (
                min(max(_whole_number(cell.get(name), 1), 1), _MAX_SPAN)
                for name in ("rowspan", "colspan")
            )
            for spanned in grid[y : y + height]:
                spanned.update(dict.fromkeys(range(x, x + width), "") | {x: text})
            x += width
    yield from captions
    cells = ([row.get(x, "") for x in range(max(row, default=-1) + 1)] for row in grid)
    yield table_block(cells, links=links)
