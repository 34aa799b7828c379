"""Markdown and MDX: a generator's syntax is rewritten, then markdown-it renders it as HTML."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from caselore.core.dates import parse_timestamp
from caselore.core.decoding import clean_text
from caselore.core.documents import Block, Document
from caselore.core.records import Link
from caselore.ingest.readers.article import MARKDOWN_SUFFIXES, NOTION_ID, file_text, make_article
from caselore.ingest.readers.front_matter import (
    UNLISTED,
    is_draft,
    is_unlisted,
    search_terms,
    split_front_matter,
    split_tags,
    stated_audience,
)
from caselore.ingest.readers.html.blocks import Element, element_blocks, parse_html
from caselore.ingest.readers.html.callouts import label_tabs, promote_questions
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.sites.addresses import link_address, page_address, split_target
from caselore.ingest.readers.sites.code import set_code_aside
from caselore.ingest.readers.sites.commonmark import render, render_inline
from caselore.ingest.readers.sites.extensions import rewrite_extensions
from caselore.ingest.readers.sites.jsx import rewrite_tags
from caselore.ingest.readers.sites.page import (
    MARK,
    UNKNOWN,
    Page,
    Scope,
    without_hidden,
)
from caselore.ingest.readers.sites.site import Site
from caselore.ingest.readers.sites.snippets import fill_snippets
from caselore.ingest.readers.sites.templates import render_templates

_DATE_FIELDS = (  # by preference
    "updated_at", "updated", "last_updated", "last_modified_at", "lastmod", "modified",
    "last_modified", "last_update", "last edited time", "date",
)  # fmt: skip
_HIDDEN = "//*[@hidden or contains(translate(@style, ' ', ''), 'display:none')]"
_OPENS_LATER = re.compile(r"tab|pane|collaps|accordion|answer|faq", re.IGNORECASE)
_UNRESOLVED = re.compile(f"{UNKNOWN}|{MARK.pattern}")
_NOTION_PROPERTIES = re.compile(r"\A(# .*\n\n)((?:[^\W\d][\w -]{0,40}: .*(?:\n|\Z))+)(?=\n|\Z)")
_NOTION_BOOKKEEPING = re.compile(
    r"^(?:status|tags|audience|visibility|owner|verification"
    r"|(?:created|last edited)(?: \w+)?): .*\n?",
    re.IGNORECASE | re.MULTILINE,
)


def read(job: FileJob, report: Report) -> Iterator[Document]:
    fields, body = split_front_matter(clean_text(file_text(job, report)))
    path, site, base_url = job.site.path or job.relative_path, job.site, job.source.base_url
    if NOTION_ID.search(PurePosixPath(path).stem):
        fields, body = _notion_properties(fields, body)
    settled = {**site.defaults, **fields}
    if site.withheld or is_draft(settled):
        report.skip(site.withheld or "It is marked as a draft. Remove the mark to publish it.")
        return iter(())
    address = site.address or page_address(path, fields, base_url, site.generator)
    page = Page(site, base_url, render_inline)
    scope = Scope(path, _variables(job, settled), is_mdx=path.lower().endswith(".mdx"))
    written = _blocks(body, page, scope)
    blocks = [_with_links(block, job, address) for block in written]
    if site.address and (missing := _missing_page(written, site)):
        page.lose(f"A link leads to '{missing}', which is not in the folder. Correct the link.")
    title = str(fields.pop("title", None) or "")
    if title and not blocks:
        blocks = [Block("heading", " ".join(title.split()), level=1)]
    if "tags" in fields:
        fields["tags"] = split_tags(fields["tags"])
    audience = stated_audience(settled)
    if audience != "internal" and (page.is_unlisted or is_unlisted(settled)):
        audience = "internal"
        page.lose(UNLISTED)
    for loss in page.losses:
        report.warn(loss)
    return make_article(
        job,
        blocks,
        title=title,
        url=address if re.match(r"(?i)https?://", address) else None,
        audience=audience,
        updated_at=_date(fields, job),
        metadata=fields,
        search_terms=search_terms(fields),
    )


def markdown_blocks(source: str, *, is_mdx: bool = False) -> list[Block]:
    """The blocks of Markdown that belongs to no folder; their links are as written."""
    return _blocks(source, Page(Site(), None, render_inline), Scope("", {}, is_mdx=is_mdx))


def _notion_properties(fields: dict[str, Any], body: str) -> tuple[dict[str, Any], str]:
    """Take the lines under the title of a page of a Notion database as its front matter."""
    if not (match := _NOTION_PROPERTIES.match(body)):
        return fields, body
    pairs = (line.split(": ", 1) for line in match[2].splitlines())
    shown = _NOTION_BOOKKEEPING.sub("", match[2]).replace("\n", "  \n")
    properties = {name.lower(): value for name, value in pairs}
    return properties | fields, match[1] + shown + body[match.end() :]


def _variables(job: FileJob, fields: Mapping[str, Any]) -> dict[str, Any]:
    base = (job.source.base_url or "").rstrip("/")
    origin = base.removesuffix(urlsplit(base).path)
    return {
        **(fields if job.site.generator == "mkdocs" else {}),
        "page": {**fields, "meta": fields},
        "frontMatter": fields,
        "include": {},
        "jekyll": {"environment": "production"},
        **dict.fromkeys(("base_path", "base_url", ".Site.BaseURL", "config.site_url"), base),
        "site.url": origin,
        "site.baseurl": base.removeprefix(origin),
        **job.site.variables,
    }


def _date(fields: Mapping[str, Any], job: FileJob) -> str | None:
    values = (fields[name] for name in _DATE_FIELDS if name in fields)
    dates = (str(value.get("date") if isinstance(value, dict) else value) for value in values)
    return next(filter(None, (parse_timestamp(d, job.source.date_order) for d in dates)), None)


def _missing_page(blocks: list[Block], site: Site) -> str | None:
    targets = (split_target(link.url)[0] for block in blocks for link in block.links)
    files = (name for name in targets if name.endswith(MARKDOWN_SUFFIXES) and ":" not in name)
    return next((name for name in files if name not in site.links), None)


def _with_links(block: Block, job: FileJob, address: str) -> Block:
    path, base_url = job.site.path or job.relative_path, job.source.base_url
    links = (
        Link(link.text, link_address(link.url, path, address, base_url, job.site.links))
        for link in block.links
        if not _UNRESOLVED.search(unquote(link.url))
    )
    return replace(block, links=tuple(links))


def _blocks(source: str, page: Page, scope: Scope) -> list[Block]:
    text = rewrite_tags(_expanded(source, page, scope), page, scope, _Includes(page).partial)
    text = without_hidden(rewrite_extensions(without_hidden(text), page))
    root = parse_html("<body>" + render(text, page), warn=page.lose)
    _drop_hidden(root, page)
    label_tabs(root)
    promote_questions(root)
    return element_blocks(root)


def _expanded(source: str, page: Page, scope: Scope) -> str:
    """A file's text with its code set aside, and its includes and template tags filled in."""
    includes = _Includes(page)
    is_html = scope.path.lower().endswith((".html", ".htm", ".liquid"))
    text = set_code_aside(source, page, scope, indents_are_code=not is_html)
    text = fill_snippets(
        text,
        page,
        scope,
        prepare=lambda part, path: _expanded(part, page, replace(scope, path=path)),
    )
    return render_templates(text, page, scope, includes.template)


class _Includes:
    def __init__(self, page: Page) -> None:
        self._page = page

    def template(self, name: str, scope: Scope, arguments: dict[str, Any]) -> str:
        """An include of Liquid or Jinja. It shares the page's variables, and can open a tag."""
        with self._page.including(name, scope) as found:
            if not found:
                return ""
            text = found.text
            if start := arguments.get("start"):
                text = text.partition(start)[2]
            if end := arguments.get("end"):
                text = text.partition(end)[0]
            if arguments.get("code") == "true":
                return self._page.code(text)
            outer = scope.variables.get("include", {})
            scope.variables["include"] = arguments
            text = _expanded(text, self._page, replace(scope, path=found.path))
            scope.variables["include"] = outer
            return text.strip("\n")

    def partial(self, name: str, scope: Scope, props: dict[str, Any]) -> str:
        """An imported file of MDX, which has names of its own."""
        with self._page.including(name, scope) as found:
            if not found:
                return ""
            inner = Scope(found.path, {**scope.variables, "props": props}, is_mdx=True)
            text = _expanded(found.text, self._page, inner)
            return rewrite_tags(text, self._page, inner, self.partial).strip("\n")


def _drop_hidden(root: Element, page: Page) -> None:
    """Unless it is a tab or a fold that a script opens, a hidden element is an editor's note."""
    for element in root.xpath(_HIDDEN):
        if not _OPENS_LATER.search(f"{element.get('class')} {element.get('role')}"):
            if element.text_content().strip():
                page.lose("Hidden text is left out. If readers should see it, stop hiding it.")
            element.drop_tree()
    for header in root.xpath("//th[@data-hidden]"):  # a column, in GitBook
        place = header.getparent().index(header) + 1
        for cell in header.xpath(f"ancestor::table[1]//tr/*[{place}]"):
            cell.text = None
            del cell[:]
