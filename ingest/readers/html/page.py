"""Whole HTML pages: telling the content from menus, footers and controls."""

import re
from collections.abc import Iterator

from lxml import etree

from caselore.core.dates import parse_timestamp
from caselore.core.decoding import known_encoding
from caselore.core.documents import Block, Document
from caselore.core.errors import UnreadableError
from caselore.ingest.readers.article import file_text, make_article, resolve_links, site_url
from caselore.ingest.readers.front_matter import (
    UNLISTED,
    is_unlisted,
    search_terms,
    split_tags,
    stated_audience,
)
from caselore.ingest.readers.html.blocks import (
    HEADINGS,
    UNSEEN,
    Element,
    element_blocks,
    parse_html,
)
from caselore.ingest.readers.html.callouts import label_tabs, opens_a_panel, promote_questions
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.markdown import read as read_template
from caselore.ingest.readers.sites.addresses import OTHER_VERSION, is_page, is_trial

_FURNITURE_ROLES = frozenset({"navigation", "banner", "contentinfo", "search", "menu", "menubar"})
# Whole class names and ids only: "card-footer" and "has-sidebar" belong to content.
_FURNITURE = re.compile(
    r"(?:(?:site|page|main|top|global|primary|left|right|side|sub|docs?|mobile)[-_]?)?"
    r"(?:nav|navbar|navigation|navcolumn|menu|footer|sidebar|breadcrumbs?|masthead|topbar)"
    r"(?:[-_](?:wrapper|container|inner|area))?|(?:site|global)[-_]?header|leftcolumn|banner"
    r"|cookies?[-_]?(?:banner|consent|notice|bar)|(?:vp)?skip[-_]?(?:link|nav\w*|to[-_]\w+)|toc"
    r"|table-of-contents|pagination|headerlink|hash-link|anchorjs-link|copy-?(?:button|btn)"
    r"|(?:social|article)[-_](?:share|votes|subscribe|relatives)|(?:related|recent)[-_]articles"
    r"|material-(?:icons|symbols)[\w-]*|copyright",
    re.IGNORECASE,
)
_NOTICES = ("banner", "sidebar", "menu")  # articles give these to their own boxes and words too
_PERMALINKS = ("#", "¶", "§", "🔗", "")


def main_content(root: Element) -> Element:
    """The part of a page that a reader came for. The tree is changed on the way."""
    etree.strip_elements(root, *UNSEEN, with_tail=False)
    label_tabs(root)
    regions = root.xpath("//main|//*[@role='main']")
    content = max(regions, key=_length) if regions else root
    if not _length(content):
        content = root
    _drop_furniture(content, _length(content), in_article=content is not root)
    promote_questions(content)
    return content


def _length(element: Element) -> int:
    return len("".join(element.text_content().split()))


def _prose_length(element: Element) -> int:
    return _length(element) - sum(map(_length, element.iter("a")))


def _drop_furniture(parent: Element, total: int, *, in_article: bool) -> None:
    for element in list(parent):
        if _is_furniture(element, total, in_article=in_article):
            element.drop_tree()
        elif element.tag != "pre":
            _drop_furniture(element, total, in_article=in_article or element.tag == "article")
        else:
            etree.strip_elements(element, "button", with_tail=False)


def _is_furniture(element: Element, total: int, *, in_article: bool) -> bool:
    tag = element.tag
    if tag == "a" and element.get("href", "").startswith("#"):
        is_permalink = element.text_content().strip() in _PERMALINKS
        if is_permalink and element.find(".//img") is None:
            return True
    if tag == "span" and element.get("class") == "lang":  # the name of a code block's language
        return bool(element.xpath("following-sibling::*[1][self::pre]"))
    if tag == "button":  # one within a sentence, a heading or an accordion is content
        around = element.getparent()
        in_prose = (around.text or "").strip() or (element.tail or "").strip()
        return not (in_prose or around.tag in HEADINGS or opens_a_panel(element))
    if tag == "footer" and element.getparent().tag in ("blockquote", "figure", "section"):
        return False
    if tag in ("aside", "header") or (tag == "footer" and in_article):
        if element.find(".//h1") is not None and (in_article or element.find(".//nav") is None):
            return False
        if (
            tag == "header"
            and len(element.findall(".//a")) == 1
            and element.getparent().tag != "body"
        ):
            return False  # an accordion's question
        if tag == "header" and not in_article and element.getparent().tag == "body":
            return _prose_length(element) < total / 2
        return 2 * _prose_length(element) < _length(element)
    if tag == "nav" or element.get("role") in _FURNITURE_ROLES:
        return _prose_length(element) <= total / 2
    if tag == "footer":
        return True
    return _is_named_as_furniture(element, total)


def _is_named_as_furniture(element: Element, total: int) -> bool:
    tag = element.tag
    names = f"{element.get('class', '')} {element.get('id', '')}".split()
    named = [name.lower() for name in names if _FURNITURE.fullmatch(name)]
    if not named or tag in HEADINGS or tag in ("body", "section", "code", "b", "strong", "kbd"):
        return False
    in_sentence = tag in ("span", "a") and (element.tail or "").strip()
    if named[0] in _NOTICES and in_sentence:
        return False
    is_a_topic = element.get("id") and len(element) and element[0].tag in HEADINGS
    if named[0] in _NOTICES or (is_a_topic and "footer" not in named[0]):
        return 2 * _prose_length(element) < _length(element)
    # A wrapper named after the menu beside it can hold the article too.
    return _prose_length(element) <= total / 2


_CHARSET = re.compile(rb"""<(?:meta|\?xml)[^>]{0,200}?(?:charset|encoding)=["']?([\w-]+)""", re.I)
_DATE_FIELDS = ("article:modified_time", "last-modified", "dcterms.modified", "datemodified")
_VERSION_BANNER = "//*[contains(@class, 'theme-doc-version-banner')]"  # on all but the current one
_LONGEST_REDIRECT = 400  # characters of text and script


def read(job: FileJob, report: Report) -> Iterator[Document]:
    if is_page("a.html", job.data):  # front matter makes it a generator's template
        return read_template(job, report)
    declared = _CHARSET.search(job.data[:4096])
    encoding = known_encoding(declared[1].decode()) if declared else None
    root = parse_html(file_text(job, report, encoding), warn=report.warn)
    meta = {
        (tag.get("name") or tag.get("property") or tag.get("http-equiv") or "").lower(): content
        for tag in root.iter("meta")
        if (content := tag.get("content"))
    }
    if "refresh" in meta and _length(root) < _LONGEST_REDIRECT:
        report.skip("It only redirects to another page.")
        return iter(())
    if job.source.versions != "all" and root.xpath(_VERSION_BANNER):
        report.skip(OTHER_VERSION)
        return iter(())
    edition = {**job.site.metadata, **_edition(root, meta)}
    canonical = root.xpath("string(//link[@rel='canonical']/@href)") or meta.get("og:url")
    base = site_url(job, href) if (href := root.xpath("string(//base/@href)")) else None
    title = meta.get("og:title") or root.xpath("string(//title[not(ancestor::svg)])")
    blocks = element_blocks(main_content(root))
    if not blocks:
        raise UnreadableError(
            "The page has no text beside its menus. If scripts draw it, save it from a browser."
        )
    audience = stated_audience(meta)
    if audience != "internal" and (is_unlisted(meta) or job.site.unlisted):
        audience = "internal"
        report.warn(job.site.unlisted or UNLISTED)
    url = site_url(job, canonical) if canonical else None
    if served := job.site.address and site_url(job, job.site.address):
        url, base = served if not url or is_trial(url) else url, base or served
    tags = split_tags(meta.get("keywords"))
    return make_article(
        job,
        resolve_links(blocks, base) if base else blocks,
        title=_page_title(blocks, " ".join(title.split())),
        url=url,
        audience=audience,
        updated_at=next((parse_timestamp(meta[f]) for f in _DATE_FIELDS if f in meta), None),
        metadata=edition | ({"tags": tags} if tags else {}),
        search_terms=search_terms(meta),
    )


def _edition(root: Element, meta: dict[str, str]) -> dict[str, str]:
    """Its version and locale. Many themes say "en" whatever the language, unless there are more."""
    locale, version = root.get("lang", ""), meta.get("docsearch:version", "")
    if locale.startswith("en") and not root.xpath("//*[@hreflang]"):
        locale = ""
    stated = {"locale": locale, "version": "" if version == "current" else version}
    return {name: value for name, value in stated.items() if value}


def _page_title(blocks: list[Block], title: str) -> str:
    """Prefer the page's own heading: <title> tends to add the name of the site, or be only that."""
    headings = [block for block in blocks if block.kind == "heading"]
    if headings and (headings[0].level == 1 or headings[0].text.casefold() in title.casefold()):
        has_peers = any(heading.level <= headings[0].level for heading in headings[1:])
        if not has_peers or headings[0].text.casefold() in title.casefold():
            return headings[0].text
    return title
