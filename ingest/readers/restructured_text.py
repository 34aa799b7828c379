"""reStructuredText, rendered by docutils, with what a reader sees of Sphinx's additions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, ClassVar

from docutils import core, nodes
from docutils.parsers.rst import Directive, directives, roles
from docutils.parsers.rst.languages import en

from caselore.core.dates import parse_timestamp
from caselore.core.decoding import clean_text, decode_text
from caselore.core.documents import Document
from caselore.ingest.readers.article import make_article
from caselore.ingest.readers.front_matter import is_draft, split_tags, stated_audience
from caselore.ingest.readers.html.blocks import html_blocks
from caselore.ingest.readers.job import FileJob, Report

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
}
_CODE = ("code", "code-block", "sourcecode")
_UNSEEN = ("toctree", "contents", "index", "todo", "highlight", "currentmodule", "sectionauthor")
_LEFT_OUT = ("include", "literalinclude", "only", "ifconfig")
_WORDINGS = {
    "versionadded": "Note: New in version {}.",
    "versionchanged": "Note: Changed in version {}.",
    "deprecated": "Warning: Deprecated since version {}.",
    "seealso": "See also: {}",
}
_STRUCK = ("strike", "del", "strikethrough")


class _Options(defaultdict[str, Any]):
    def __bool__(self) -> bool:  # docutils would take an empty table for "no options"
        return True


class _Shown(Directive):  # type: ignore[misc]
    """Any directive that docutils lacks: its argument as a label, then its content."""

    optional_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec: ClassVar[Any] = _Options(lambda: directives.unchanged)

    def run(self) -> list[Any]:
        name, argument = self.name.lower(), "".join(self.arguments)
        if name in _UNSEEN + _LEFT_OUT or name.startswith("auto"):
            return []
        if name in _CODE:
            caption = (
                [nodes.paragraph(text=self.options["caption"])] if "caption" in self.options else []
            )
            return [*caption, nodes.literal_block(text="\n".join(self.content))]
        label = _WORDINGS.get(name, "{}:" if self.content and argument else "{}").format(argument)
        box = nodes.container(
            "", nodes.paragraph("", "", *self.state.inline_text(label, self.lineno)[0])
        )
        self.state.nested_parse(self.content, self.content_offset, box)
        return [box]


def _shown_role(name: str, raw: str, text: str, *_: Any, **__: Any) -> tuple[list[Any], list[Any]]:
    """Any role that docutils lacks, as its text: of "Title <target>", the title."""
    text = nodes.unescape(text)
    shown = re.sub(r"\s+<[^<>]*>$", "", text).lstrip("~!").replace("-->", ">")
    if name in ("guilabel", "menuselection"):
        shown = re.sub(r"&(?=\w)", "", shown)
    return [nodes.inline(raw, shown, classes=["strike"] if name in _STRUCK else [])], []


def read(job: FileJob, report: Report) -> Iterator[Document]:
    text = clean_text(decode_text(job.data, job.source.encoding))
    _stand_in_for_sphinx(text, report)
    tree = core.publish_doctree(text, settings_overrides=_SETTINGS)
    fields = _front_matter(tree)
    if is_draft(fields):
        report.skip("It is marked as a draft. Remove the mark to publish it.")
        return iter(())
    for message in list(tree.findall(nodes.system_message)):
        if message["level"] >= 3:  # an error, for which docutils leaves a block out
            cause = " ".join(message[0].astext().split())[:100].replace("'", '"')
            report.at(f"line {message.get('line')}").warn(
                f"Some markup was not understood, and may be left out ('{cause}'). Correct it."
            )
    page = core.publish_from_doctree(tree, writer="html5", settings_overrides=_SETTINGS).decode()
    return make_article(
        job,
        html_blocks(page, warn=report.warn),
        audience=stated_audience(fields),
        updated_at=parse_timestamp(fields.get("date", ""), job.source.date_order),
        metadata=fields | ({"tags": split_tags(fields["tags"])} if "tags" in fields else {}),
    )


def _stand_in_for_sphinx(text: str, report: Report) -> None:
    for name in {name.lower() for name in re.findall(r"\.\. +([\w:+.-]+?) ?::(?!\S)", text)}:
        if name in _LEFT_OUT or name.startswith("auto"):
            report.warn(f"What `{name}` brings in is left out. Ingest the built pages to have it.")
        if name not in en.directives or name in _CODE + _UNSEEN + _LEFT_OUT:
            directives.register_directive(name, _Shown)
    for name in {name.lower() for name in re.findall(r":([\w+.-]+(?::[\w+.-]+)?):`", text)}:
        if name not in en.roles:
            roles.register_local_role(name, _shown_role)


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
