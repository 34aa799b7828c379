"""Confluence's storage format, whose macros and links are rewritten as plain HTML."""

import re
from collections.abc import Callable
from html import escape

from lxml.html import HtmlElement as Element

# The address of a page, from its title and the key of its space (None for the page's own space).
PageAddress = Callable[[str, str | None], str | None]

_CDATA = re.compile(r"<!\[CDATA\[((?:(?!<!\[CDATA\[|\]\]>).)*+)\]\]>", re.DOTALL)
_EMPTY_TAG = re.compile(r"<((?:ac|ri):[\w-]+|time)((?:[^<>\"]|\"[^\"]*\")*?)/>")
_CALLOUTS = {"info": "note", "note": "note", "tip": "tip", "warning": "warning", "error": "warning"}
_NAVIGATION = frozenset({
    "toc", "anchor", "children", "pagetree", "pagetreesearch", "livesearch", "recently-updated",
    "contentbylabel", "attachments", "contributors", "profile", "change-history",
    "create-from-template",
})  # fmt: skip
_EMOTICONS = {
    "tick": "✓",
    "cross": "✗",
    "minus": "✗",
    "warning": "⚠",
    "information": "ℹ",
    "plus": "+",
}
_TAGS = {
    "ac:task-list": "ul", "ac:task": "li", "ac:layout-section": "div", "ac:layout-cell": "div",
    "ac:rich-text-body": "div", "ac:adf-content": "div", "ac:caption": "figcaption",
}  # fmt: skip
_BOOKKEEPING = frozenset({
    "ac:parameter", "ac:default-parameter", "ac:placeholder", "ac:task-id", "ac:task-uuid",
    "ac:adf-attribute",
})  # fmt: skip


def is_storage_format(markup: str) -> bool:
    return "<ac:" in markup


def for_html_parser(markup: str) -> str:
    """The markup without XML's CDATA and empty tags, which an HTML parser misreads."""
    markup = _CDATA.sub(lambda section: escape(section[1], quote=False), markup)
    return _EMPTY_TAG.sub(r"<\1\2></\1>", markup)


def rewrite_macros(
    root: Element, warn: Callable[[str], None], page_address: PageAddress | None
) -> None:
    for element in reversed(list(root.iter())):  # inner ones first
        tag = element.tag
        if tag in ("ac:structured-macro", "ac:macro"):
            _macro(element, warn)
        elif tag == "ac:link":
            _link(element, page_address)
        elif tag == "ac:emoticon":
            name = element.get("ac:name", "")
            fallback = element.get("ac:emoji-fallback", "")
            _become(element, "span", _EMOTICONS.get(name) or ("" if ":" in fallback else fallback))
        elif tag == "ac:task-status":
            _become(element, "span", "✓ " if element.text == "complete" else "")
        elif tag == "time" and not element.text:
            element.text = element.get("datetime")
        elif tag == "ac:adf-node":
            style = next((e.text for e in element if e.get("key") == "panel-type"), None)
            element.tag = "div"
            if style:
                element.set("class", f"admonition {_CALLOUTS.get(style, 'note')}")
        elif tag == "ac:adf-extension" and element.xpath(
            "*[name()='div']//*[name()='div']//text()"
        ):
            for fallback_copy in _children(element, "ac:adf-fallback"):
                fallback_copy.drop_tree()
    _rename_tags(root)


def _rename_tags(root: Element) -> None:
    for element in list(root.iter()):
        if element.tag in _BOOKKEEPING:
            element.drop_tree()
        element.tag = _TAGS.get(element.tag, element.tag)


def _children(element: Element, *tags: str) -> list[Element]:
    return [child for child in element if child.tag in tags]


def _become(element: Element, tag: str, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, text


def _macro(macro: Element, warn: Callable[[str], None]) -> None:
    name = macro.get("ac:name", "")
    settings = {
        p.get("ac:name", ""): p.text_content().strip() for p in _children(macro, "ac:parameter")
    }
    code = "".join(body.text_content() for body in _children(macro, "ac:plain-text-body"))
    title = settings.get("title", "")
    if name in _NAVIGATION or settings.get("hidden") == "true":
        _become(macro, "span", "")
    elif name in ("status", "jira") and (label := title or settings.get("key")):
        _become(macro, "span", f" {label} ")
    elif code and name != "html":
        _become(macro, "div", f"{title}:" if title else "")
        macro.append(macro.makeelement("pre"))
        macro[0].text = code
    elif _children(macro, "ac:rich-text-body"):
        macro.tag = "div"
        if name in _CALLOUTS:
            macro.set("class", f"admonition {_CALLOUTS[name]}")
        if "tab" in name or name == "card":
            macro.set("data-tab-label", title or settings.get("label") or settings.get("name", ""))
        elif title:
            macro.insert(0, macro.makeelement("h6" if name in _CALLOUTS else "summary"))
            macro[0].text = title
    else:
        warn(
            f"The page uses the Confluence macro `{name}`, whose content is not in the page. "
            "Write that content on the page, or ingest an HTML export."
        )
        links = list(macro.iter("a")) if "include" in name else []
        _become(macro, "span", "See " if links else "")
        macro.extend(links[:1])


def _link(link: Element, page_address: PageAddress | None) -> None:
    targets = [child for child in link if str(child.tag).startswith("ri:")]
    target = targets[0].attrib if targets else {}
    title = target.get("ri:content-title")
    address = target.get("ri:value")
    if title and page_address:
        address = page_address(title, target.get("ri:space-key"))
    if not link.text_content().strip():
        is_person = bool(targets) and targets[0].tag == "ri:user"
        named = title or target.get("ri:filename") or link.get("ac:anchor") or address
        _become(
            link, "a", "[a colleague]" if is_person else named or target.get("ri:space-key", "")
        )
    link.tag = "a"
    if address:
        link.set("href", address)
