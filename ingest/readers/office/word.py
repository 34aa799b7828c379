"""DOCX files, partitioned by unstructured once all visible text is in runs that it reads."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import docx
import spacy
from unstructured.nlp import tokenize
from unstructured.partition.docx import partition_docx

from caselore.core.decoding import decode_text
from caselore.core.documents import Block, Document
from caselore.core.office import standard_package
from caselore.ingest.readers.article import make_article, title_from_name
from caselore.ingest.readers.html.blocks import html_blocks
from caselore.ingest.readers.inner import ReadInner
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.layout import join_lists
from caselore.ingest.readers.office.word_repair import (
    BLOCKS_MARK,
    LINK_MARK,
    SHIELD,
    SetAside,
    repair,
)
from caselore.ingest.readers.picture import read_pictures

# Naming a language skips its detection, which is most of the time spent and goes unused.
LANGUAGES = ["eng"]


@cache
def _blank_pipeline() -> Any:
    pipeline = spacy.blank("en")
    pipeline.add_pipe("sentencizer")
    return pipeline


# unstructured would download a spaCy model into site-packages, to tell kinds of paragraph apart
# that we treat alike. This is a private seam, and a test guards it.
tokenize._get_nlp = _blank_pipeline


_EMBEDDED_KINDS = {"rfc822": ".mht", "rtf": ".rtf", "wordprocessingml": ".docx", "plain": ".txt"}
_NUMBERED = re.compile(r"\(?(?:\d+(?:\.\d+)*[.)]|\d+(?:\.\d+)+|[a-zA-Z][.)]|[ivxIVX]+[.)]) ")
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page)?\s*\d*\s*(?:of|/)?\s*\d*\W*")
_CODE_STYLE = re.compile(r"(?i)\bcode\b|preformatted|verbatim")


def read(job: FileJob, report: Report, *, read_inner: ReadInner) -> Iterator[Document]:
    document = docx.Document(io.BytesIO(standard_package(job.data, job.limits.max_unpacked_mb)))
    aside = repair(document, report, partial(_embedded_blocks, job, report, read_inner))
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
            body += [block for block in _blocks(element, levels, aside) if block.text.strip()]
    if not body and document.element.xpath("//w:drawing|//w:pict"):
        parts = document.part.related_parts
        pictures = (parts[name].blob for name in document.element.xpath("//@r:embed"))
        return read_pictures(job, report, pictures)
    title = next((e.text for e in elements if e.metadata.style_name == "Title"), "")
    return make_article(
        job,
        (*join_lists(body), *(Block("paragraph", line) for line in dict.fromkeys(margins))),
        title=LINK_MARK.sub("", title),
    )


def _embedded_blocks(
    job: FileJob, report: Report, read_inner: ReadInner, part: Any
) -> Iterator[Block]:
    """The blocks of a web page, or another document, that a program merged into this one."""
    if "html" in part.content_type:
        yield from html_blocks(decode_text(part.blob, job.source.encoding), warn=report.warn)
        return
    kinds = (suffix for word, suffix in _EMBEDDED_KINDS.items() if word in part.content_type)
    inner = replace(
        job, relative_path=f"part{next(kinds, '.' + part.partname.ext)}", data=part.blob
    )
    for document in read_inner(inner, report.at("embedded part", nested=True)):
        if document.title != title_from_name(inner.relative_path):
            yield Block("heading", document.title, level=1)
        yield from document.blocks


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


def _blocks(element: Any, levels: dict[str, int], aside: SetAside) -> Iterator[Block]:
    found = tuple(aside.links[int(number)] for number in LINK_MARK.findall(element.text))
    style = element.metadata.style_name or ""
    text = LINK_MARK.sub("", element.text).replace(SHIELD, "")
    if mark := BLOCKS_MARK.fullmatch(text.strip()):
        yield from aside.blocks[int(mark[1])]
    elif element.category == "Table" and element.metadata.text_as_html:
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
