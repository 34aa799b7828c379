"""A page of Sphinx, rendered by docutils as a reader of the built site sees it."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from docutils import core, nodes

from caselore.core.decoding import clean_text
from caselore.core.documents import Document
from caselore.ingest.readers.article import file_text
from caselore.ingest.readers.front_matter import split_front_matter
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.sites.article import rendered_blocks, site_article, why_withheld
from caselore.ingest.readers.sites.commonmark import (
    is_deeper_than,
    render_inline,
    without_deep_quotes,
)
from caselore.ingest.readers.sites.extensions import FOR_STAFF, staff_box
from caselore.ingest.readers.sites.generators.layout import table
from caselore.ingest.readers.sites.page import Page, Scope
from caselore.ingest.readers.sites.site import Target
from caselore.ingest.readers.sphinx.directives import (
    Context,
    stand_in_for_sphinx,
    title_for,
    without_roles,
)
from caselore.ingest.readers.sphinx.includes import (
    gap_for,
    markup_of,
    with_includes,
    with_myst_substitutions,
    with_rst_substitutions,
)

_MYST_NESTING = 20  # its parser drops what lies deeper
_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,  # nothing is read from the disk or the network
    "strip_comments": True,
    "report_level": 5,
    "halt_level": 5,
    "syntax_highlight": "none",
    "embed_stylesheet": False,
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "footnote_backlinks": False,
    "line_length_limit": 10**7,
    "myst_all_links_external": True,
    "myst_highlight_code_blocks": False,
    # Not "substitution", which runs the page's text as a template.
    "myst_enable_extensions": [
        "colon_fence",
        "deflist",
        "tasklist",
        "strikethrough",
        "attrs_inline",
        "attrs_block",
    ],
}


def read(job: FileJob, report: Report) -> Iterator[Document]:
    text, markup = clean_text(file_text(job, report)), markup_of(job.relative_path, "rst")
    fields, text = split_front_matter(text) if markup == "md" else ({}, text)
    page = Page(job.site, job.site.base_url or job.source.base_url, _caption)
    renderer = _Renderer(page, Scope(job.site.path or job.relative_path, {}), fields, report)
    if not why_withheld(job.site, fields):
        tree = renderer.parse(text, markup)
        fields |= _front_matter(tree)
    if reason := why_withheld(job.site, fields):
        report.skip(reason)
        return iter(())
    page.is_unlisted = "nosearch" in fields
    return site_article(job, report, page, rendered_blocks(_as_html(tree), page), fields)


def _caption(text: str, page: Page) -> str:
    return render_inline(without_roles(text), page)


class _Renderer:
    def __init__(self, page: Page, scope: Scope, fields: dict[str, Any], report: Report) -> None:
        self._page, self._scope, self._report = page, scope, report
        own = table(fields, "substitutions") | table(fields, "myst", "substitutions")
        self._values = {**page.site.variables, **own}
        self._conf = self._values.pop("conf", {})

    def parse(self, text: str, markup: str) -> Any:
        page, parser = self._page, None
        if markup == "md":
            from myst_parser.parsers.docutils_ import Parser

            text, parser = with_includes(text, page, self._scope, markup), Parser()
            # After a first empty line, the parser takes nothing for front matter with settings.
            text = "\n" + without_deep_quotes(with_myst_substitutions(text, self._values, page))
            if is_deeper_than(text, _MYST_NESTING):
                page.lose("Lists or quotations are nested too deeply to read whole. Flatten them.")
        else:
            text = with_includes(
                with_rst_substitutions(text, self._conf), page, self._scope, markup
            )
        stand_in_for_sphinx(text)
        context = Context(page, self._scope, lambda *given: _as_html(self.parse(*given)))
        settings = _SETTINGS | {"caselore": context}
        tree = core.publish_doctree(text, parser=parser, settings_overrides=settings)
        self._report_errors(tree)
        self._mend(tree)
        if markup == "md":
            self._resolve_links(tree)
        return tree

    def _report_errors(self, tree: Any) -> None:
        for message in list(tree.findall(nodes.system_message)):
            cause = " ".join(message[0].astext().split())[:100].replace("'", '"')
            if message["level"] >= 3 and "Undefined substitution" not in cause:
                self._report.at(f"line {message.get('line')}").warn(
                    f"Some markup was not understood, and may be left out ('{cause}'). Correct it."
                )
            message.parent.remove(message)

    def _mend(self, tree: Any) -> None:
        for node in list(tree.findall(nodes.problematic)):
            if name := re.fullmatch(r"\|(.+)\|_*", written := node.astext()):
                written = str(self._values.get(name[1]) or gap_for(name[1], self._page))
            node.replace_self(nodes.inline("", re.sub(r"^`(.+)`_+$", r"\1", written, flags=re.S)))
        for node in tree.findall(nodes.literal):
            node["classes"] = ["code"]  # or the writer makes no <code> of it
        for node in list(tree.findall(nodes.footnote_reference)):
            node.replace_self(nodes.inline("", f"[{node.astext()}]"))
        for node in list(tree.findall(nodes.footnote)):
            if (label := node.next_node(nodes.label)) and (text := node.next_node(nodes.paragraph)):
                text.insert(0, nodes.Text(f"[{label.astext()}] "))
                node.replace_self(node.children[1:])
        for node in list(tree.findall(nodes.Element)):
            kinds = {name.removeprefix("admonition-") for name in node["classes"]}
            if isinstance(node, nodes.Body) and (kind := min(kinds & FOR_STAFF, default=None)):
                self._page.lose(staff_box(kind))
                node.parent.remove(node)

    def _resolve_links(self, tree: Any) -> None:
        """In MyST, a plain link can name a document or a label, and take its words from there."""
        for link in list(tree.findall(nodes.reference)):
            name = unquote(link.get("refuri", "")).removeprefix("project:")
            target = self._page.site.targets.get(name)
            if target is None and ((link.astext() and re.search(r"[:./#]", name)) or not name):
                continue
            target = target or Target()
            if link.astext() in ("", f"project:{name}") and not link.next_node(nodes.image):
                link[:] = [nodes.Text(title_for(name, target, self._page))]
            link["refuri"] = target.address


def _as_html(tree: Any) -> str:
    page: str = core.publish_from_doctree(
        tree, writer="html5", settings_overrides=_SETTINGS
    ).decode()
    return "<body>" + page.partition("<body>")[2]


def _front_matter(tree: Any) -> dict[str, str]:
    """Take out the fields that open the page, or stand right under its title."""
    unseen = (nodes.PreBibliographic, nodes.title)
    holder = tree
    while holder is not None:
        holder = next((child for child in holder.children if not isinstance(child, unseen)), None)
        if isinstance(holder, nodes.field_list):
            fields = {field[0].astext().lower(): field[1].astext() for field in holder}
            if holder.parent is tree or fields.keys() & {"audience", "tags", "date", "status"}:
                holder.parent.remove(holder)
                return fields
        if not isinstance(holder, nodes.section):
            break
    return {}
