"""Rewriting a DOCX so that all of its visible text is in the plain runs that unstructured reads."""

import re
from collections.abc import Iterator
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import nsmap, qn
from docx.text.paragraph import Paragraph
from lxml import etree
from unstructured.partition.docx import _ListLabels

from caselore.core.decoding import clean_text
from caselore.core.records import Link
from caselore.ingest.readers.unstructured_setup import SHIELD

LINK_MARK = re.compile("\ufdd3(\\d+)\ufdd3")  # stands where a link was, in a cell or a paragraph

_NAMESPACES = {**nsmap, "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006"}
_UNSEEN = (
    ".//w:tr[w:trPr/w:del]",
    ".//w:p[w:pPr/w:rPr/w:del or w:pPr/w:rPr/w:moveFrom][not(w:r/w:t or w:ins//w:t)]",
    ".//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]",
    ".//w:p[starts-with(w:pPr/w:pStyle/@w:val, 'TOC')][not(w:pPr/w:sectPr)]",
    ".//w:del", ".//w:moveFrom", ".//w:sdtPr", ".//w:sdtEndPr", ".//w:lastRenderedPageBreak",
    ".//mc:Fallback[../mc:Choice//w:t]",  # a second copy of a text box, for old programs
)  # fmt: skip
_WRAPPERS = (
    "ins",
    "moveTo",
    "sdt",
    "sdtContent",
    "smartTag",
    "customXml",
    "fldSimple",
    "dir",
    "bdo",
)
_FIELD_LINK = re.compile(r'HYPERLINK\s+"([^"]+)"(?:.*?\\l\s+"([^"]+)")?')


def repair(document: Any) -> list[Link]:
    """Change the document in place, and return the links that LINK_MARK refers to."""
    body = document.element.body
    for path in _UNSEEN:
        for element in _find(body, path):
            element.getparent().remove(element)
    links: list[Link] = []
    for element, link in list(_links(body, document.part.rels)):
        element.addnext(_run(f"\ufdd3{len(links)}\ufdd3"))
        links.append(link)
    etree.strip_tags(body, *(qn(f"w:{name}") for name in _WRAPPERS))
    _inline_notes(document)
    _lift_boxes(body)
    for formula in _find(body, ".//m:oMath"):
        outer = next(formula.iterancestors(qn("m:oMathPara")), formula)
        outer.addprevious(_run("".join(_find(formula, ".//m:t/text()"))))
    _keep_markers(document)
    return links


def _find(element: Any, path: str) -> list[Any]:
    return list(etree.XPath(path, namespaces=_NAMESPACES)(element))


def _text(element: Any) -> str:
    return "".join(_find(element, ".//w:t/text()"))


def _run(text: str) -> Any:
    run: Any = OxmlElement("w:r")
    run.text = text
    return run


def _links(body: Any, relationships: Any) -> Iterator[tuple[Any, Link]]:
    """Each link, with the element that ends it. Word writes links in three ways."""

    def link(text: str, url: str, anchor: str | None) -> Link:
        return Link(" ".join(clean_text(text).split()), f"{url}#{anchor}" if anchor else url)

    for element in _find(body, ".//w:hyperlink[@r:id]"):
        if target := relationships.get(element.get(qn("r:id"))):
            yield element, link(_text(element), target.target_ref, element.get(qn("w:anchor")))
    for element in _find(body, ".//w:fldSimple"):
        if field := _FIELD_LINK.search(element.get(qn("w:instr"), "")):
            yield element, link(_text(element), field[1], field[2])
    for paragraph in _find(body, ".//w:p[w:r/w:instrText or w:ins/w:r/w:instrText]"):
        instruction = text = ""
        for run in _find(paragraph, "w:r|w:ins/w:r"):
            edge = _find(run, "w:fldChar/@w:fldCharType")
            if "begin" in edge:
                instruction = text = ""
            instruction += "".join(_find(run, "w:instrText/text()"))
            text += _text(run)
            if "end" in edge and (field := _FIELD_LINK.search(instruction)):
                yield run, link(text, field[1], field[2])


def _inline_notes(document: Any) -> None:
    """Put each footnote and endnote in brackets where it is cited: it often holds the exception."""
    for relationship in document.part.rels.values():
        kind = relationship.reltype.rsplit("/", 1)[-1].removesuffix("s")
        if kind not in ("footnote", "endnote") or relationship.is_external:
            continue
        part = etree.fromstring(
            relationship.target_part.blob, etree.XMLParser(resolve_entities=False)
        )
        notes = {note.get(qn("w:id")): " ".join(map(_text, _find(note, ".//w:p"))) for note in part}
        for reference in _find(document.element.body, f".//w:{kind}Reference"):
            if text := notes.get(reference.get(qn("w:id")), "").strip():
                reference.getparent().addnext(_run(f" ({text})"))


def _lift_boxes(body: Any) -> None:
    """Move text boxes, and tables that only frame their text, into the flow of the page."""
    for box in reversed(_find(body, ".//w:txbxContent")):
        host = next(box.iterancestors(qn("w:p")), None)
        if host is not None:
            for child in list(reversed(box)):
                host.addnext(child)
    for table in _find(body, ".//w:tbl[not(w:tr/w:tc[2])]"):
        for child in _find(table, "w:tr/w:tc/w:p|w:tr/w:tc/w:tbl"):
            table.addprevious(child)
        table.getparent().remove(table)


def _keep_markers(document: Any) -> None:
    """unstructured numbers no steps in a table, and takes a minus sign for a bullet."""
    labels = _ListLabels(document)  # a private seam, which a test guards
    for element in list(document.element.body.iter(qn("w:p"))):
        marker = labels.label(Paragraph(element, document))
        if marker and element.getparent().tag == qn("w:tc"):
            marker += " "
        elif re.match(r"\s*[-–*+]\S", element.text):
            marker = SHIELD
        else:
            continue
        element.insert(element.pPr is not None, _run(marker))
