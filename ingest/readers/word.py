"""DOCX files, partitioned by unstructured after the repairs that it needs."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import docx
from unstructured.partition.docx import partition_docx

from caselore.core.documents import Block, Document
from caselore.core.errors import UnreadableError
from caselore.core.office import check_package
from caselore.core.records import Link
from caselore.ingest.jobs import FileJob
from caselore.ingest.readers.article import make_article
from caselore.ingest.readers.html import html_blocks
from caselore.ingest.readers.layout import join_lists
from caselore.ingest.readers.report import Report
from caselore.ingest.readers.unstructured_setup import LANGUAGES, SHIELD
from caselore.ingest.readers.word_repairs import LINK_MARK, repair

_NUMBERED = re.compile(r"\(?(?:\d+(?:\.\d+)*[.)]|\d+(?:\.\d+)+|[a-zA-Z][.)]|[ivxIVX]+[.)]) ")
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page)?\s*\d*\s*(?:of|/)?\s*\d*\W*")
_CODE_STYLE = re.compile(r"(?i)\bcode\b|preformatted|verbatim")


def read(job: FileJob, report: Report) -> Iterator[Document]:
    check_package(job.data, job.limits.max_unpacked_mb)
    document = docx.Document(io.BytesIO(job.data))
    links = repair(document)
    repaired = io.BytesIO()
    document.save(repaired)
    repaired.seek(0)
    elements = partition_docx(file=repaired, languages=LANGUAGES, include_page_breaks=False)
    levels = _heading_levels(document)
    body, margins = [], []
    for element in elements:
        if element.category in ("Header", "Footer"):
            margins += [
                line for line in element.text.split("\n") if not _PAGE_NUMBER.fullmatch(line)
            ]
        else:
            body += [block for block in _blocks(element, levels, links) if block.text.strip()]
    if not body and document.element.xpath("//w:drawing|//w:pict"):
        raise UnreadableError(
            "The file has pictures but no text. Run OCR on it, then ingest again."
        )
    title = next((e.text for e in elements if e.metadata.style_name == "Title"), "")
    return make_article(
        job,
        (*join_lists(body), *(Block("paragraph", line) for line in dict.fromkeys(margins))),
        title=LINK_MARK.sub("", title),
    )


def _heading_levels(document: Any) -> dict[str, int]:
    """Each heading style's level. Teams' own styles count too, by their outline level."""
    levels = {"Title": 1}
    for style in document.styles:
        ancestor, steps = style, 0
        while ancestor is not None and steps < 20:
            outline = ancestor.element.xpath("string(w:pPr/w:outlineLvl/@w:val)")
            if named := re.fullmatch(r"(?i)heading ?(\d)", ancestor.name or ""):
                outline = str(int(named[1]) - 1)
            if outline:
                levels |= {style.name: int(outline) + 1} if outline in "012345678" else {}
                break
            ancestor, steps = getattr(ancestor, "base_style", None), steps + 1
    return levels


def _blocks(element: Any, levels: dict[str, int], links: list[Link]) -> Iterator[Block]:
    found = tuple(links[int(number)] for number in LINK_MARK.findall(element.text))
    style = element.metadata.style_name or ""
    text = LINK_MARK.sub("", element.text).replace(SHIELD, "")
    if element.category == "Table" and element.metadata.text_as_html:
        for block in html_blocks(LINK_MARK.sub("", element.metadata.text_as_html)):
            yield replace(block, links=tuple(link for link in found if link.text in block.text))
    elif style in levels:
        yield Block("heading", " ".join(text.split()), level=levels[style], links=found)
    elif element.category == "ListItem":
        indent = "  " * min(element.metadata.category_depth or 0, 8)
        item = text if _NUMBERED.match(text) else f"- {text}"
        yield Block("list", indent + item.replace("\n", f"\n{indent}  "), links=found)
    elif _CODE_STYLE.search(style):
        yield Block("code", text, links=found)
    else:
        yield Block("paragraph", text.strip(), links=found)
