"""Making an article of a site's page, whichever markup it was written in."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from caselore.core.dates import parse_timestamp
from caselore.core.documents import Block, Document
from caselore.core.records import Link
from caselore.ingest.readers.article import MARKDOWN_SUFFIXES, make_article
from caselore.ingest.readers.front_matter import (
    DRAFT,
    UNLISTED,
    is_draft,
    is_unlisted,
    search_terms,
    split_tags,
    stated_audience,
)
from caselore.ingest.readers.html.blocks import Element, element_blocks, parse_html
from caselore.ingest.readers.html.callouts import label_tabs, promote_questions
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.sites.addresses import (
    FULL_ADDRESS,
    is_same_site,
    link_address,
    path_key,
    plain_address,
    split_target,
)
from caselore.ingest.readers.sites.page import MARK, UNKNOWN, Page
from caselore.ingest.readers.sites.site import Site

_DATE_FIELDS = (  # by preference
    "updated_at", "updated", "last_updated", "last_modified_at", "lastmod", "modified",
    "last_modified", "last_update", "last edited time", "date",
)  # fmt: skip
_HIDDEN = "//*[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"
_OPENS_LATER = re.compile(r"tab|pane|collaps|accordion|answer|faq", re.IGNORECASE)
_UNRESOLVED = re.compile(f"{UNKNOWN}|{MARK.pattern}")


def why_withheld(site: Site, fields: Mapping[str, Any]) -> str | None:
    return site.withheld or (DRAFT if is_draft({**site.defaults, **fields}) else None)


def rendered_blocks(markup: str, page: Page) -> list[Block]:
    """The blocks of a page's HTML; their links are as written."""
    root = parse_html(markup, warn=page.lose)
    _drop_hidden(root, page)
    label_tabs(root)
    promote_questions(root)
    return element_blocks(root)


def site_article(
    job: FileJob, report: Report, page: Page, written: list[Block], fields: dict[str, Any]
) -> Iterator[Document]:
    """`fields` is the page's own front matter."""
    site, path, fields = job.site, job.site.path or job.relative_path, dict(fields)
    address = plain_address(path, fields, page.base_url) if site.address is None else site.address
    blocks = [_with_links(block, page, path, address) for block in written]
    if site.staff_addresses:
        blocks = [_without_staff_addresses(block, page) for block in blocks]
    if site.address and (missing := _missing_page(written, site)):
        page.lose(f"A link leads to '{missing}', which is not in the folder. Correct the link.")
    settled, title = {**site.defaults, **fields}, str(fields.pop("title", None) or "")
    if title and not blocks:
        blocks = [Block("heading", " ".join(title.split()), level=1)]
    if "tags" in fields:
        fields["tags"] = split_tags(fields["tags"])
    audience = stated_audience(settled)
    if audience != "internal" and (site.unlisted or page.is_unlisted or is_unlisted(settled)):
        audience = "internal"
        page.lose(site.unlisted or UNLISTED)
    is_for_reps = "internal" in (audience, job.source.audience)
    for loss in (*page.losses, *(() if is_for_reps else site.doubts)):
        report.warn(loss)
    language = {"locale": fields["lang"]} if isinstance(fields.get("lang"), str) else {}
    documents = make_article(
        job,
        blocks,
        title=title,
        url=address if re.match(r"(?i)https?://", address) else None,
        audience=audience,
        updated_at=_date(fields, job),
        metadata={**site.metadata, **language, **fields},
        search_terms=search_terms(fields),
    )
    return documents if address else (replace(document, url=None) for document in documents)


def _date(fields: Mapping[str, Any], job: FileJob) -> str | None:
    values = (fields[name] for name in _DATE_FIELDS if name in fields)
    dates = (str(value.get("date") if isinstance(value, dict) else value) for value in values)
    return next(filter(None, (parse_timestamp(d, job.source.date_order) for d in dates)), None)


def _missing_page(blocks: list[Block], site: Site) -> str | None:
    targets = (split_target(link.url)[0] for block in blocks for link in block.links)
    files = (name for name in targets if name.endswith(MARKDOWN_SUFFIXES) and ":" not in name)
    return next((name for name in files if name not in site.links), None)


def _with_links(block: Block, page: Page, path: str, address: str) -> Block:
    links = (
        Link(link.text, link_address(link.url, path, address, page.base_url, page.site))
        for link in block.links
        if not _UNRESOLVED.search(unquote(link.url))
    )
    return replace(block, links=tuple(links))


def _without_staff_addresses(block: Block, page: Page) -> Block:
    def masked(found: re.Match[str]) -> str:
        same_path = (a for a in page.site.staff_addresses if path_key(a) == path_key(found[1]))
        if not any(is_same_site(found[1], address) for address in same_path):
            return found[0]
        page.lose("The address of an internal page is left out. Link to a public page instead.")
        return "[link removed]"

    links = (link for link in block.links if FULL_ADDRESS.sub(masked, link.url) == link.url)
    return replace(block, text=FULL_ADDRESS.sub(masked, block.text), links=tuple(links))


def _drop_hidden(root: Element, page: Page) -> None:
    """Unless it is a tab or a fold that a script opens, a hidden element is an editor's note."""
    for element in root.xpath(_HIDDEN):
        if not _OPENS_LATER.search(f"{element.get('class')} {element.get('role')}"):
            if element.text_content().strip():
                page.lose("Hidden text is left out. If readers should see it, stop hiding it.")
            element.drop_tree()
    for element in root.xpath("//*[@v-if or @v-else-if or @v-else or @v-show or @v-for]"):  # Vue's
        page.lose_computed(next(name for name in element.attrib if name.startswith("v-")))
        element.drop_tree()
    for header in root.xpath("//th[@data-hidden]"):  # a column, in GitBook
        place = header.getparent().index(header) + 1
        for cell in header.xpath(f"ancestor::table[1]//tr/*[{place}]"):
            cell.text = None
            del cell[:]
