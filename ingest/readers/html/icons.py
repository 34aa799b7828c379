"""Pictures and icons in HTML: what each adds to the text, which is mostly nothing.

In a plan table a tick is the whole fact. Between steps, a screenshot's description is noise.
"""

import re
from collections.abc import Callable
from html import escape
from itertools import islice, takewhile

from lxml.html import HtmlElement as Element

from caselore.core.text.looks import UNNAMED_PICTURES, from_symbol_font
from caselore.ingest.readers.html.symbols import replace_by_text, text_beside

ICON = "\ufdd8"  # stands where an icon was, until the brackets around it have been removed

_WORDS = {"✓": "Yes", "✗": "No"}
_TICKS = frozenset({
    "check", "checkmark", "checked", "tick", "yes", "done", "included", "ok", "available",
    "supported", "true",
})  # fmt: skip
_DENIALS = frozenset({
    "cross", "no", "not", "excluded", "unavailable", "unsupported", "unchecked", "false",
})  # fmt: skip
_CROSSES = _DENIALS | {"times", "xmark", "x", "close", "cancel", "ban", "remove", "minus", "dash"}
_GREYED = frozenset({"blank", "off", "disabled", "inactive"})  # a tick that is not set
_LOOKS = frozenset({
    "icon", "ic", "img", "mark", "circle", "square", "small", "large", "green", "red", "grey",
    "gray", "black", "white", "solid", "outline", "feature", "px", "png", "svg", "gif", "jpg",
    "webp",
})  # fmt: skip
_CANDIDATES = (
    "//img | //svg[not(ancestor::svg)] | //input[@type='checkbox']"
    " | //*[self::i or self::span or self::em or (self::div and parent::td)]"
    "[@class or @aria-label or @title][not(*)]"
)
_OWN_TEXT = ".//text()[not(ancestor::svg or parent::*[contains(@class, 'material-')])]"
_ICON_FONT = re.compile(r"material-(?:icons|symbols)")
_ICON_NAME = re.compile(
    r"\b(?:fa|bi|mdi|glyphicon|material|octicons)-(?!solid|regular|icons|symbols|fw|lg)"
    r"([a-z-]+?)(?:-o|-\d+)?(?!\S)"
)
_UTILITY = re.compile(r"\bno-[\w-]+|[\w-]*-x-\d[\w.]*")  # classes such as no-wrap, translate-x-1
_FILLER = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|webp)$|^(?:image|logo|screenshot|icon)?$")


def icon_markup(name: str, label: str = "") -> str:
    """HTML for an icon that a component or a shortcode names."""
    return f'<i class="icon {escape(name)}" aria-label="{escape(label)}"></i>'


def spell_out_icons(root: Element, warn: Callable[[str], None]) -> None:
    for font in root.xpath("//*[contains(@style, 'dings') or contains(@face, 'dings')][not(*)]"):
        if name := re.search(r"W\w+dings(?: \d)?", font.get("face", "") + font.get("style", "")):
            font.text = from_symbol_font(font.text or "", name[0])
    cells = _Cells()
    meanings = [
        (icon, _meaning(icon, cells))
        for icon in root.xpath(_CANDIDATES)
        if icon.tag == "svg"
        or not (icon.text or "").strip()
        or _ICON_FONT.search(icon.get("class", ""))
    ]
    for icon, meaning in meanings:
        # Highlighters and editors put a space in a <span> of its own, and that is no icon.
        replace_by_text(icon, meaning + (icon.text if (icon.text or "").isspace() else ""))
        if meaning.strip() == "[picture]":
            warn(UNNAMED_PICTURES)
    for cell in root.xpath("//td[not(*)][not(normalize-space())][@class or @aria-label or @title]"):
        words = _words(_UTILITY.sub("", cell.get("class", "")))  # a style sheet draws its icon
        cell.text = _label(cell) or ("No" if words & _DENIALS else "Yes" if words & _TICKS else "")


class _Cells:
    """Finds an icon's cell in a table of data, as opposed to one that lays out a page or a mail."""

    def __init__(self) -> None:
        self._holds_data: dict[Element, bool] = {}
        self._has_text: dict[Element, bool] = {}

    def around(self, icon: Element) -> Element | None:
        cell = next(icon.iterancestors("td", "th"), None)
        table = None if cell is None else next(cell.iterancestors("table"), None)
        if cell is None or table is None:
            return None
        if table not in self._holds_data:
            rows = list(islice(table.iter("tr"), 2))
            named = [c for row in rows for c in row if c.text_content().strip()]
            is_grid = len(rows) == 2 and len(rows[0]) > 1 and len(named) > 1
            self._holds_data[table] = is_grid and table.get("role") != "presentation"
        is_a_fact = self._holds_data[table] or (len(cell.getparent()) > 1 and _symbol(icon))
        return cell if is_a_fact else None

    def has_text(self, cell: Element) -> bool:
        if cell not in self._has_text:
            self._has_text[cell] = bool("".join(cell.xpath(_OWN_TEXT)).strip())
        return self._has_text[cell]


def _meaning(icon: Element, cells: _Cells) -> str:
    """What a picture or an icon adds to the text where it stands."""
    label, symbol, cell = _label(icon), _symbol(icon), cells.around(icon)
    if cell is not None and not cells.has_text(cell):
        wrappers = [*takewhile(lambda parent: parent is not cell, icon.iterancestors()), cell]
        label = label or next(filter(None, map(_label, wrappers)), "")
        symbol = symbol or next(filter(None, map(_symbol, wrappers[:-1])), "")
        unnamed = "[picture]" if icon.tag in ("img", "svg") else ""
        return f" {label or _WORDS.get(symbol, unnamed)} "
    if icon.tag == "input":
        return " ✓ " if symbol == "✓" else ""
    if label and not any(character.isalnum() for character in label):
        return label  # an emoji drawn as a picture
    before, after = text_beside(icon, after=False).strip(), text_beside(icon, after=True).strip()
    # A description counts only as a word within a sentence: "Click [the gear] to open it."
    if not (before and before[-1] not in ".!?:" and after and not after[0].isupper()):
        is_listed = cell is not None or next(icon.iterancestors("li"), None) is not None
        return f" {symbol} " if symbol and is_listed and (before or after) else ICON
    if label and len(label.split()) <= 4:
        return label
    name = _ICON_NAME.search(icon.get("class", ""))
    if name and before.lower().endswith("the") and re.match(r"(?:icon|button|menu)\b", after):
        return name[1].replace("-", " ")  # "the cog icon"
    return symbol if symbol and "minus" not in icon.get("class", "") else ICON


def _label(icon: Element) -> str:
    labels = (icon.get("aria-label"), icon.get("alt"), icon.findtext("title"), icon.get("title"))
    label = " ".join(next(filter(None, labels), "").split())
    return "" if _FILLER.search(label) else label


def _words(names: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"\d+x\d*", " ", names.lower())))


def _symbol(icon: Element) -> str:
    """✓ or ✗ if the icon's label, file or classes say that it is one; else no text."""
    if icon.tag == "input":
        return "✓" if icon.get("checked") is not None else "✗"
    # A label or a file's name must say nothing else: close-account.png is a screenshot.
    for name in (_label(icon), icon.get("src", "")[-80:].partition("?")[0].rpartition("/")[2]):
        if (words := _words(name) - _LOOKS) and words <= _TICKS | _CROSSES:
            break
    else:
        names = [icon.get("class", ""), icon.get("data-icon", ""), icon.text or ""]
        names += [value for use in icon.iter("use") for value in use.attrib.values()]
        words = _words(_UTILITY.sub(" ", " ".join(names)))
    if words & _CROSSES or (words & _TICKS and words & _GREYED) or icon.text == "clear":
        return "✗"
    return "✓" if words & _TICKS else ""
