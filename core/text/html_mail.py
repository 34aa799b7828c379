"""The HTML body of a mail as plain text, with "> " before what it quotes."""

import re

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

_HIDDEN = re.compile(r"(?i)display\s*:\s*none")
_LAYOUT = ["p", "div", "br", "blockquote", "ul", "ol", "li", "pre", "img"]
_BLOCKS = ["table", "tr", "h1", "h2", "h3", "h4", "h5", "h6", "hr", "section", "header", "footer"]
_DEEPEST = 100  # the converter recurses, and indents a line once for each list or quotation
_LONGEST_LIST = 100  # it numbers an item by counting those before it


class _PlainText(MarkdownConverter):
    def convert_div(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """Mail clients write a div for each line, and an empty one for a blank line."""
        return f"\n{text.strip()}\n" if text.strip() else "\n\n"

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text.strip()}\n\n"

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return "" if el.get("width") in ("0", "1") else "[image]"


def text_of(html: str) -> str:
    soup = BeautifulSoup(html, "lxml")
    depths: dict[int, int] = {}
    for tag in soup.find_all():
        depth = depths[id(tag)] = depths.get(id(tag.parent), 0) + 1
        if depth > _DEEPEST:
            return soup.get_text("\n")
        if tag.name in ("head", "style", "script") or _HIDDEN.search(str(tag.get("style"))):
            tag.extract()
        elif "gmail_signature" in tag.get_attribute_list("class"):
            tag.insert_before(soup.new_tag("p", string="--"))  # kept: people also type inside it
        elif tag.name in _BLOCKS:
            tag.name = "div"
        elif tag.name in ("td", "th"):
            tag.name = "span"  # the converter would put a cell's paragraphs on one line
            tag.append(" ")
        elif tag.name == "ol" and len(tag.contents) > _LONGEST_LIST:
            tag.name = "ul"
    converter = _PlainText(
        convert=_LAYOUT,
        bullets="-",
        escape_asterisks=False,
        escape_underscores=False,
        wrap=True,  # a line break in the source is only a space
        wrap_width=None,
    )
    return str(converter.convert_soup(soup))
