"""Callouts, tabs and accordions, marked so that an answer can carry them with their text.

A callout becomes a paragraph that starts with "Warning: ", "Note: " or "Tip: ". A tab's label
becomes a paragraph of its own that ends with a colon.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from lxml.html import HtmlElement

from caselore.core.documents import Block

_KINDS = {
    word: kind
    for kind, words in {
        "Warning": "warning warn caution danger error attention important critical failure bug "
        "⚠ ❗ 🚨 🚧 ⛔ 🛑",
        "Note": "note notes info information abstract summary seealso ℹ 📘 📝 📌",
        "Tip": "tip tips hint success protip 💡 👍",
    }.items()
    for word in words.split()
}
_BOX_TAGS = ("div", "aside", "p", "blockquote", "section", "figure", "details")
_BOX_CLASS = re.compile(
    r"(?:(?:theme|markdown|bs|c|gh|starlight)-)?(?:admonition(?:block)?|alert|callout|notice|aside)"
    r"(?:-{1,2}([a-z]+))?|confluence-information-macro(?:-([a-z]+))?"
    r"|(note|warning|caution|danger|important|tip|hint)(?:[-_]?(?:box|block))?"
)
_OPENING = re.compile(r"\[!(\w+)\][+-]?\s*|([^\W\d]+)(?:\s*[:!]\s*|\n|$)|([^\w\s])\ufe0f?\s*")
_QUESTION = re.compile(r"(?:accordion|faq|collaps\w+)[\w-]*?(?:button|title|question|toggle)", re.I)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_LONGEST = 1200  # characters in one paragraph; the rest of a callout is marked again
_CODE_GROUP = "//*[contains(@class, 'vp-code-group')]"


def callout_kind(word: str) -> str | None:
    """Warning, Note or Tip for any generator's word for it; else None."""
    return _KINDS.get(word.lower())


def is_callout(block: Block) -> bool:
    return block.kind == "paragraph" and block.text.startswith(("Warning: ", "Note: ", "Tip: "))


def box_kind(element: HtmlElement) -> str | None:
    """The kind of callout that an element's classes make it, if any."""
    classes = element.get("class", "").lower().split()
    if not classes or element.tag not in _BOX_TAGS:
        return None
    boxes = [box for name in classes if (box := _BOX_CLASS.fullmatch(name))]
    styles = [box[box.lastindex] for box in boxes if box.lastindex]
    kinds = {callout_kind(word) for word in (*styles, *classes)} - {None}
    # "admonition-title" and "alert-icon" are parts of a box, and no box themselves.
    is_box = any(not box.lastindex or callout_kind(box[box.lastindex]) for box in boxes)
    if not is_box or element.find(".//h1") is not None:
        return None
    return next((kind for kind in ("Warning", "Tip") if kind in kinds), "Note")


def as_callout(blocks: list[Block], kind: str | None) -> list[Block]:
    """The blocks of a box as marked paragraphs. With no kind, only if its first word gives one."""
    while blocks and blocks[0].kind in ("paragraph", "heading"):
        opening = _OPENING.match(blocks[0].text)
        said = opening and (
            callout_kind(opening[opening.lastindex or 0]) or (opening[1] and "Note")
        )
        if not opening or not said:
            break
        kind = kind if kind == "Warning" or (kind and said == "Note") else said
        rest = blocks[0].text[opening.end() :]
        blocks = [replace(blocks[0], text=rest), *blocks[1:]] if rest else blocks[1:]
    return list(_marked(blocks, kind)) if kind else blocks


def _marked(blocks: list[Block], kind: str) -> Iterator[Block]:
    held: Block | None = None
    joint = "\n"
    for block in blocks:
        is_title = block.kind == "heading"
        text = block.text + ("." if is_title and block.text[-1].isalnum() else "")
        stands_apart = block.kind in ("code", "table") or text.startswith(
            ("Warning: ", "Note: ", "Tip: ")
        )
        if held and not stands_apart and len(held.text) + len(text) < _LONGEST:
            joint = "\n" if block.kind == "list" else joint
            held = replace(held, text=held.text + joint + text, links=held.links + block.links)
        else:
            if held:
                yield held
            if stands_apart:
                held = None
                yield block
            else:
                gap = " \n" if block.kind == "list" else " "
                held = Block("paragraph", f"{kind}:{gap}{text}", links=block.links)
        joint = " " if is_title else "\n"
    if held:
        yield held


def as_tab(blocks: list[Block], label: str) -> Iterator[Block]:
    """The blocks of a tab after its label, which is repeated under each of its headings."""
    label = " ".join(label.split()).rstrip(":")
    is_due = bool(label)
    for block in blocks:
        if block.kind == "heading":
            is_due = bool(label)
        elif is_due:
            is_due = False
            yield Block("paragraph", f"{label}:")
        yield block


def label_tabs(root: HtmlElement) -> None:
    """In a built page, move each tab's label from the row of tabs to its own panel."""
    groups = (
        ("//*[@role='tab']", "//*[@role='tabpanel']"),
        ("//*[contains(@class, 'tabbed-labels')]/label", "//*[contains(@class, 'tabbed-block')]"),
        ("//label[contains(@class, 'sd-tab-label')]", "//*[contains(@class, 'sd-tab-content')]"),
        (f"{_CODE_GROUP}/*[@class='tabs']/label", f"{_CODE_GROUP}/*[@class='blocks']/div"),
    )
    for tab_path, panel_path in groups:
        tabs, panels = root.xpath(tab_path), root.xpath(panel_path)
        named = {
            (tab.get("aria-controls") or tab.get("href") or "").lstrip("#"): tab for tab in tabs
        } | {tab.get("id"): tab for tab in tabs}
        named = {name: tab for name, tab in named.items() if name}
        for number, panel in enumerate(panels):
            tab = named.get(panel.get("aria-labelledby"), named.get(panel.get("id")))
            if tab is None and len(tabs) == len(panels):
                tab = tabs[number]
            # An accordion can use these roles too, and its headings stay where they are.
            if tab is not None and not tab.xpath("descendant-or-self::*[starts-with(name(), 'h')]"):
                panel.set("data-tab-label", tab.text_content())
                tab.clear(keep_tail=True)


def opens_a_panel(element: HtmlElement) -> bool:
    return bool(
        _QUESTION.search(element.get("class", ""))
        or element.text_content().strip().endswith("?")
        or (element.get("aria-expanded") and len("".join(element.text_content().split())) > 12)
    )


def promote_questions(content: HtmlElement) -> None:
    """Make an accordion's question a heading, so that its answer is indexed under it."""
    level = 1
    for element in list(content.iter(*_HEADINGS, "summary", "button")):
        if element.tag in _HEADINGS:
            level = int(element.tag[1])
            continue
        inside = next(element.iterancestors(*_HEADINGS, "p", "li", "td"), None)
        holds_heading = next(element.iterdescendants(*_HEADINGS), None) is not None
        if inside is None and not holds_heading and element.text_content().strip().endswith("?"):
            element.tag = f"h{min(level + 1, 6)}"
        elif element.tag == "button" and inside is None and opens_a_panel(element):
            element.tag = "p"
