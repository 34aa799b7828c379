"""Obsidian's additions to Markdown: wiki links, embedded notes and sections, and block ids."""

import html
import re
import textwrap
from collections.abc import Callable

from caselore.ingest.readers.sites.page import Page, Scope, indent_at, is_alone
from caselore.ingest.readers.sites.references import WIKI_LINK, WikiLink, wiki_links
from caselore.ingest.readers.sites.site import Site
from caselore.ingest.readers.sites.snippets import section_of

_ATTACHMENT = re.compile(
    r"(?i)\.(?:png|jpe?g|gif|svg|webp|avif|bmp|mp[34]|m4a|mov|mkv|webm|ogg|ogv|wav|flac|pdf|canvas"
    r"|base|excalidraw)$"
)
_BLOCK_ID = re.compile(r"(?:^[ \t>]*|(?<=\S) |(?<=\]\]))\^([A-Za-z\d][A-Za-z\d-]*)[ \t]*$", re.M)
_SURE_BLOCK_ID = re.compile(r"(?:^|[.!?] )\^[a-z\d][a-z\d-]*$", re.MULTILINE)
_INLINE_FOOTNOTE = re.compile(r" ?\^\[([^\[\]\n]{1,1000})\]")
_LOOSE_TAGS = re.compile(r"(?:^|(?<=[.!?] ))(?:#[^\W\d][\w/-]*+ *+){1,50}+$", re.MULTILINE)
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]) ")


def is_wiki(text: str, site: Site) -> bool:
    """Other syntaxes have double brackets too, so outside a vault one of the links must hold."""
    if site.generator == "obsidian" or (site.generator is None and _SURE_BLOCK_ID.search(text)):
        return True
    return any(
        link.target in site.targets
        or link.label in site.targets
        or (link.is_embed and _ATTACHMENT.search(link.note))
        for link in wiki_links(text)
    )


def rewrite_wiki(text: str, page: Page, scope: Scope, prepare: Callable[[str, str], str]) -> str:
    """`prepare` is given the text and the path of what is embedded."""

    def rewritten(match: re.Match[str]) -> str:
        link = WikiLink.of(match)
        if link.target.lower() in ("toc", "_toc_"):
            return match[0]
        if _ATTACHMENT.search(link.note):
            return _attachment(link, page)
        if not link.is_embed:
            return _link(link, page)
        with page.including(f"[[{link.note}]]", scope, part=link.part) as found:
            part = found and _part(found.text, link.part)
            if found and part is None:
                page.lose(
                    f"The page includes `[[{link.target}]]`, but that note has no such part. "
                    "Correct the link."
                )
            shown = prepare(part, found.path).strip("\n") if found and part else ""
        if "\n" in shown and not is_alone(match.string, *match.span()):
            shown = f"\n{shown}\n"
        return shown.replace("\n", "\n" + indent_at(match.string, match.start()))

    text = WIKI_LINK.sub(rewritten, _BLOCK_ID.sub(lambda m: m[0].partition("^")[0].rstrip(), text))
    return _INLINE_FOOTNOTE.sub(r" (\1)", _LOOSE_TAGS.sub("", text))


def _link(link: WikiLink, page: Page) -> str:
    targets, label = page.site.targets, link.label
    target = targets.get(link.target)
    if target is None and label in targets and page.site.generator != "obsidian":
        target, label = targets[label], link.target  # GitHub's wikis put the words first
    if not label:
        parts = [link.note.rpartition("/")[2].removesuffix(".md"), *link.part.split("#")]
        label = " > ".join(part for part in parts if part and not part.startswith("^"))
    words = page.caption(label or (target.title if target else ""))
    if not (target and target.address):
        return page.inline(words)
    return page.inline(f'<a href="{html.escape(target.address)}">{words}</a>')


def _attachment(link: WikiLink, page: Page) -> str:
    if not link.is_embed:
        return page.literal(link.label or link.note.rpartition("/")[2])
    description = re.sub(r"\|?\b\d+(?:x\d+)?$", "", link.label)  # a size
    return page.inline(f'<img src="{html.escape(link.note)}" alt="{html.escape(description)}">')


def _part(text: str, name: str) -> str | None:
    """A note, the section under one of its headings, or the block with an id."""
    if name.startswith("^"):
        return _block(text, name[1:])
    part: str | None = text
    for heading in filter(None, name.split("#")):
        part = part and section_of(part, heading)
    return part


def _block(text: str, name: str) -> str | None:
    if not (mark := next((found for found in _BLOCK_ID.finditer(text) if found[1] == name), None)):
        return None
    before = text[: mark.start()].rstrip()
    line = before.rpartition("\n")[2]
    if _LIST_ITEM.match(line) and mark[0].startswith(" ") and text[mark.start() - 1] != "\n":
        return _LIST_ITEM.sub("", line, count=1)
    block = re.split(r"\n[ \t]*\n|^#{1,6} .*\n", before, flags=re.MULTILINE)[-1]
    return textwrap.dedent(block)
