"""Markdown and MDX: a generator's syntax is rewritten, then markdown-it renders it as HTML."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from caselore.core.decoding import clean_text
from caselore.core.documents import Block, Document
from caselore.ingest.readers.article import NOTION_ID, file_text
from caselore.ingest.readers.front_matter import split_front_matter
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.sites.article import rendered_blocks, site_article, why_withheld
from caselore.ingest.readers.sites.code import set_code_aside
from caselore.ingest.readers.sites.commonmark import render, render_inline
from caselore.ingest.readers.sites.extensions import rewrite_extensions
from caselore.ingest.readers.sites.generators.layout import items, table
from caselore.ingest.readers.sites.jsx import rewrite_tags
from caselore.ingest.readers.sites.page import Page, Scope, without_hidden
from caselore.ingest.readers.sites.references import is_for_sphinx
from caselore.ingest.readers.sites.site import Site
from caselore.ingest.readers.sites.snippets import fill_snippets
from caselore.ingest.readers.sites.templates import render_templates
from caselore.ingest.readers.sites.wiki import is_wiki, rewrite_wiki

_NOTION_PROPERTIES = re.compile(r"\A(# .*\n\n)((?:[^\W\d][\w -]{0,40}: .*(?:\n|\Z))+)(?=\n|\Z)")
_NOTION_BOOKKEEPING = re.compile(
    r"^(?:status|tags|audience|visibility|owner|verification"
    r"|(?:created|last edited)(?: \w+)?): .*\n?",
    re.IGNORECASE | re.MULTILINE,
)


def read(job: FileJob, report: Report) -> Iterator[Document]:
    fields, body = split_front_matter(clean_text(file_text(job, report)))
    path, site = job.site.path or job.relative_path, job.site
    if NOTION_ID.search(PurePosixPath(path).stem):
        fields, body = _notion_properties(fields, body)
    if reason := why_withheld(site, fields):
        report.skip(reason)
        return iter(())
    if is_for_sphinx(path, body, site.generator):
        from caselore.ingest.readers.sphinx.page import read as read_myst

        return read_myst(job, report)
    page = Page(site, site.base_url or job.source.base_url, render_inline)
    if fields.get("layout") == "home":
        body = _front_page(fields) + body
    body += site.appended
    page.is_wiki = is_wiki(body, site)
    variables = _variables(page, {**site.defaults, **fields})
    blocks = _blocks(body, page, Scope(path, variables, is_mdx=path.lower().endswith(".mdx")))
    if page.is_wiki and blocks and blocks[0].level != 1:  # a note's name is its title
        fields = {"title": PurePosixPath(path).stem} | fields
    if not blocks and fields.get("layout") == "home":
        report.skip("It is a front page that the theme draws, and has no text of its own.")
        return iter(())
    return site_article(job, report, page, blocks, fields)


def markdown_blocks(source: str, *, is_mdx: bool = False) -> list[Block]:
    """The blocks of Markdown that belongs to no folder; their links are as written."""
    return _blocks(source, Page(Site(), None, render_inline), Scope("", {}, is_mdx=is_mdx))


def _front_page(fields: dict[str, Any]) -> str:
    """The hero and the features that VitePress draws from the front matter, as Markdown."""
    hero = table(fields, "hero")
    parts = [("# ", hero.get("name")), ("", hero.get("text")), ("", hero.get("tagline"))]
    for feature in map(table, items(fields.get("features"))):
        parts += [("## ", feature.get("title")), ("", feature.get("details"))]
    return "".join(f"{mark}{text}\n\n" for mark, text in parts if text and isinstance(text, str))


def _notion_properties(fields: dict[str, Any], body: str) -> tuple[dict[str, Any], str]:
    """Take the lines under the title of a page of a Notion database as its front matter."""
    if not (match := _NOTION_PROPERTIES.match(body)):
        return fields, body
    pairs = (line.split(": ", 1) for line in match[2].splitlines())
    shown = _NOTION_BOOKKEEPING.sub("", match[2]).replace("\n", "  \n")
    properties = {name.lower(): value for name, value in pairs}
    return properties | fields, match[1] + shown + body[match.end() :]


def _variables(page: Page, fields: Mapping[str, Any]) -> dict[str, Any]:
    base = (page.base_url or "").rstrip("/")
    origin = base.removesuffix(urlsplit(base).path)
    return {
        **(fields if page.site.generator == "mkdocs" else {}),
        "page": {**fields, "meta": fields},
        "frontMatter": fields,
        "$frontmatter": fields,
        "include": {},
        "jekyll": {"environment": "production"},
        **dict.fromkeys(("base_path", "base_url", ".Site.BaseURL", "config.site_url"), base),
        "site.url": origin,
        "site.baseurl": base.removeprefix(origin),
        **page.site.variables,
    }


def _blocks(source: str, page: Page, scope: Scope) -> list[Block]:
    text = rewrite_tags(_expanded(source, page, scope), page, scope, _Includes(page).partial)
    text = without_hidden(rewrite_extensions(without_hidden(text), page))
    return rendered_blocks("<body>" + render(text, page), page)


def _expanded(source: str, page: Page, scope: Scope) -> str:
    """A file's text with its code set aside, and its includes and template tags filled in."""
    includes = _Includes(page)
    is_html = scope.path.lower().endswith((".html", ".htm", ".liquid"))
    text = set_code_aside(source, page, scope, indents_are_code=not is_html)

    def prepare(part: str, path: str) -> str:
        return _expanded(part, page, replace(scope, path=path))

    text = fill_snippets(text, page, scope, prepare=prepare)
    if page.is_wiki:
        text = rewrite_wiki(text, page, scope, prepare)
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
