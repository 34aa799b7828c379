"""A ticket's field as plain text with links, be it HTML, Markdown or Jira's markup."""

import re
from html import escape, unescape

from caselore.core.documents import Block
from caselore.core.records import Link
from caselore.ingest.readers.article import bare_links
from caselore.ingest.readers.html.blocks import (
    KNOWN_TAGS,
    UNSEEN,
    closed_tags,
    escape_placeholders,
    html_blocks,
)
from caselore.ingest.readers.layout import links_of

_CODE = re.compile(
    r"```(?:[\w+-]* *\n)?(.*?)(?:```|\Z)|\{code(?::[^}\n]*)?\}(.*?)(?:\{code\}|\Z)"
    r"|\{noformat(?::[^}\n]*)?\}(.*?)(?:\{noformat\}|\Z)|(`[^`\n]*<[^`\n]*`)",
    re.DOTALL,
)
_OPENS_AS_HTML = re.compile(r"\s*<(?:!doctype|html|head|body|meta|style|div|p|table|h\d)\b", re.I)
_BREAKS_LINES = re.compile(r"<(?:p|div|br|li|tr)\b[^<>]*>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_LINK = re.compile(
    r"!?\[([^\[\]\n]{0,300})\]\((https?://(?:[^\s()]|\([^\s()]*\))+)\)"
    r"|\[(?:([^\[\]|\n]{0,300})\|)?(https?://[^\s\[\]|]+)(?:\|smart-\w+)?\]"
)
_BOLD = re.compile(r"(?<![\w*/])\*\*(\w[^*\n]{0,200})\*\*(?![\w*/])")
_JIRA_MARKS = re.compile(
    r"^h[1-6]\. |^bq\. |\{(?:quote|color|panel)(?::[^}\n]*)?\}|\[~[^\]\n]{1,128}\] ?"
    r"|![^\s!][^!\n]{0,200}\.(?i:png|jpe?g|gif)(?:\|[^!\n]{0,200})?!|\{\}",
    re.MULTILINE,
)
_JIRA_STYLED = re.compile(r"\{\{([^{}\n]*)\}\}|(?<![^\s(])\*(\w[^*\n]{0,200})(?<! )\*(?![\w*])")
_JIRA_STEPS = re.compile(r"(?:^ ?# .*(?:\n|$))+", re.MULTILINE)


def field_block(written: str, *, is_jira: bool = False) -> Block:
    """One block for a whole message. Code in it stays as it was written."""
    if _OPENS_AS_HTML.match(written):
        parts = [_from_html(written, is_page=True)]
    else:
        parts, done = [], 0
        for code in _CODE.finditer(written):
            parts.append(_prose(written[done : code.start()], is_jira))
            parts.append(Block("code", code[code.lastindex or 0]))
            done = code.end()
        parts.append(_prose(written[done:], is_jira))
    text = re.sub(r"\n(?:[ \t]*\n)+", "\n\n", "".join(part.text for part in parts)).strip()
    links = {link.url: link for link in (*bare_links(text), *links_of(parts))}
    return Block("paragraph", text, links=tuple(links.values()))


def _from_html(markup: str, *, is_page: bool) -> Block:
    if not is_page:  # in prose, <script> and the like are what the customer is asking about
        unseen = re.compile(rf"</?(?:{'|'.join(sorted(UNSEEN))})\b[^<>]*>", re.IGNORECASE)
        markup = unseen.sub(lambda tag: escape(tag[0], quote=False), markup)
        if not _BREAKS_LINES.search(markup) or "\n\n" in markup:
            markup = re.sub(r"(?<!>)\n|\n(?!\s*<)", "<br>", markup)
    blocks = html_blocks(escape_placeholders(markup, closed_tags(markup)))
    return Block("paragraph", "\n\n".join(block.text for block in blocks), links=links_of(blocks))


def _prose(text: str, is_jira: bool) -> Block:
    links: list[Link] = []
    if "<" in text and (
        closed_tags(text) & (KNOWN_TAGS - UNSEEN) or re.search(r"(?i)<br ?/?>", text)
    ):
        converted = _from_html(text, is_page=False)
        before, after = text[: -len(text.lstrip())], text[len(text.rstrip()) :]
        text, links = before + converted.text + after, list(converted.links)
    else:
        text = _ENTITY.sub(lambda entity: unescape(entity[0]).replace("\xa0", " "), text)

    def keep_link(link: re.Match[str]) -> str:
        url = link[2] or link[4]
        links.append(Link(link[1] or link[3] or url, url))
        return links[-1].text

    text = _BOLD.sub(r"\1", _LINK.sub(keep_link, text))
    if is_jira:
        text = _JIRA_STYLED.sub(
            lambda styled: styled[1] or styled[2] or "", _JIRA_MARKS.sub("", text)
        )
        text = _JIRA_STEPS.sub(_numbered, text)
    return Block("paragraph", text, links=tuple(links))


def _numbered(steps: re.Match[str]) -> str:
    lines = steps[0].splitlines(keepends=True)
    if len(lines) == 1:  # more likely a shell prompt or a comment
        return steps[0]
    return "".join(f"{n}. {line.lstrip()[2:]}" for n, line in enumerate(lines, 1))
