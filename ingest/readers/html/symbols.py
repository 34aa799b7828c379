"""What a page says by its looks alone: raised and struck-out text, and fractions.

Taken as bare text, $49 with a footnote mark is $491 and a crossed-out term is a current one. So
each of these is rewritten in the tree, as text that says the same.
"""

import re
from collections.abc import Callable
from itertools import islice

from lxml.html import HtmlElement as Element

from caselore.core.text.looks import STRUCK_OUT, raised

_STRUCK = re.compile(r"text-decoration[\w-]*\s*:[^;}]*line-through", re.IGNORECASE)
_RAISED = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
_LOWERED = re.compile(r"vertical-align\s*:\s*sub", re.IGNORECASE)
_LOOKS = (("del", _STRUCK), ("sup", _RAISED), ("sub", _LOWERED))
_CLASS_LOOKS = {
    name: tag
    for tag, names in {
        "del": "strike strikethrough strike-through strikeout struck line-through crossed-out "
        "text-decoration-line-through",
        "sup": "sup superscript numerator num",
        "sub": "subscript denominator den",
    }.items()
    for name in names.split()
}
_NOTE_CLASS = re.compile(
    r"foot_?-?note|^(?:fn|fnref|note-?ref|ref|reference|cents)$", re.IGNORECASE
)
_PRICE = re.compile(r"[$€£¥₹] ?[\d.,]*\d$")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_LINE_TAGS = frozenset({
    "body", "br", "dd", "div", "dt", "figure", "footer", "h1", "h2", "h3", "h4", "h5", "h6", "hr",
    "li", "ol", "p", "section", "table", "td", "th", "tr", "ul",
})  # fmt: skip


def spell_out_symbols(root: Element, warn: Callable[[str], None]) -> None:
    _apply_styles(root)
    struck = list(root.iter("del", "s", "strike"))
    if any(element.text_content().strip() for element in struck):
        warn(STRUCK_OUT)
    for element in struck:
        is_row = element.getparent() is not None and element.getparent().tag == "tr"
        element.clear(keep_tail=True)
        element.tag = "td" if is_row else "del"
    for formula in list(root.iter("math")):
        replace_by_text(formula, _formula(formula))
    for copy in root.find_class("katex-html"):
        copy.clear(keep_tail=True)
    _raise_unmarked(root)
    _raised_and_lowered(root)


def _apply_styles(root: Element) -> None:
    """Wrap what a style or a class strikes out, raises or lowers in the tag that means so."""
    by_class = dict(_CLASS_LOOKS)
    for sheet in root.iter("style"):
        for rule in (sheet.text or "").split("}"):
            selectors, _, declarations = rule.rpartition("{")
            for tag in (tag for tag, look in _LOOKS if look.search(declarations)):
                simple = (re.fullmatch(r"\s*\w*\.([\w-]+)\s*", s) for s in selectors.split(","))
                by_class |= {selector[1]: tag for selector in simple if selector}
    for element in root.xpath("//*[@style or @class]"):
        tags = [tag for tag, look in _LOOKS if look.search(element.get("style", ""))]
        tags += [by_class[name] for name in element.get("class", "").split() if name in by_class]
        if "del" in tags:
            # A cell or a step stays, empty, so that those after it keep their places.
            wrapper = element.makeelement("del")
            wrapper.text, element.text = element.text, None
            wrapper.extend(list(element))
            element.append(wrapper)
        elif tags and element.tag in ("span", "font") and not _is_plain_number(element):
            element.tag = tags[0]


def _is_plain_number(element: Element) -> bool:
    """Whether the class "num" is on a number of its own, rather than on half of a fraction."""
    nearby = islice(element.itersiblings(), 2)
    return "num" in element.classes and not any("den" in other.classes for other in nearby)


def replace_by_text(element: Element, text: str) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = "span", text


def _formula(element: Element) -> str:
    """MathML on one line."""
    parts = [_formula(child) for child in element if not str(child.tag).startswith("annotation")]
    terms = [part if re.fullmatch(r"[\w.]+", part) else f"({part})" for part in parts]
    joints = {"mfrac": "/", "msup": "^", "msub": "_"}
    if element.tag in joints:
        return (" " if element.tag == "mfrac" else "") + joints[element.tag].join(terms)
    text = (element.text or "").strip() + "".join(parts)
    return f"√({text})" if element.tag == "msqrt" else text


def text_beside(element: Element, *, after: bool) -> str:
    """The nearest text on one side of an element within its line, or none."""
    node = element
    for _ in range(12):
        neighbour = node.getnext() if after else node.getprevious()
        parent = node.getparent()
        if after:
            text = node.tail
        else:
            text = (
                neighbour.tail if neighbour is not None else None if parent is None else parent.text
            )
        if text and text.strip():
            return str(text)
        if neighbour is None:
            if parent is None or parent.tag in _LINE_TAGS:
                break
            node = parent
        elif neighbour.tag in _LINE_TAGS:
            break
        elif (inner := neighbour.text_content()).strip():
            return f"{text or ''}{inner}" if after else f"{inner}{text or ''}"
        else:
            node = neighbour
    return ""


def _raise_unmarked(root: Element) -> None:
    """Tag the footnote marks and stacked fractions that only a style sheet would raise."""
    for element in root.xpath("//a[contains(@href, '#')] | //*[self::span or self::small][@class]"):
        is_named = element.tag == "a" or any(map(_NOTE_CLASS.search, element.classes))
        if is_named and len(element) < 2 and re.fullmatch(r"\d{1,3}", element.text_content()):
            is_raised = element.xpath("boolean(ancestor::sup | .//sup)")
            if not is_raised and text_beside(element, after=False)[-1:].strip(" (#"):
                element.tag = "sup"
                element.set("data-note", "" if "cents" in element.classes else "yes")
        elif len(element) == 2 and {"frac", "fraction"} & set(element.classes):
            element[0].tag, element[1].tag = "sup", "sub"


def _raised_and_lowered(root: Element) -> None:
    marks = list(root.iter("sup"))
    notes = {e.text_content().strip() for e in marks if not text_beside(e, after=False)}
    for element in marks:
        written, before = element.text_content(), text_beside(element, after=False)
        if not (text := written.strip()):
            continue
        slash = below = element.getnext()
        if slash is not None and slash.text_content() in ("/", "⁄"):
            below = slash.getnext()
        tail, gap = (element.tail or "").strip(), " " if before[-1:].isalnum() else ""
        if text.isdecimal() and below is not None and below.tag == "sub" and tail in ("", "/", "⁄"):
            said, element.tail = f"{gap}{text}/{below.text_content().strip()}", None
            replace_by_text(below, "")
            replace_by_text(slash, "")
        elif text.isdecimal() and re.match(r"[/⁄]\d", tail) and not _PRICE.search(before):
            said = gap + text
        else:
            is_linked = element.get("data-note") or element.xpath("boolean(.//a | parent::a)")
            said = raised(text, before, is_note=bool(is_linked) or text in notes)
        replace_by_text(element, written.replace(text, said))
    for element in root.iter("sub"):
        text = element.text_content()
        if text.isdecimal() and text_beside(element, after=False)[-1:].isdecimal():
            replace_by_text(element, text.translate(_SUBSCRIPTS))
