"""Rewriting a Word document so that all it shows is plain text, in runs that unstructured reads."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import nsmap, qn
from docx.text.paragraph import Paragraph
from lxml import etree
from unstructured.partition.docx import _ListLabels

from caselore.core.decoding import clean_text
from caselore.core.documents import Block
from caselore.core.records import Link
from caselore.core.text.looks import STRUCK_OUT, UNNAMED_PICTURES, Look, from_symbol_font, spell_out
from caselore.ingest.readers.job import Report
from caselore.ingest.readers.office.parts import (
    EMBEDDED_OBJECT,
    chart_blocks,
    formula_text,
    parse_part,
    smart_art_block,
)

# Marks are Unicode noncharacters, which cleaned text never holds.
SHIELD = "\ufdd2"  # put before text that unstructured would drop, or take for a bullet
BLOCKS_MARK = re.compile("\ufdd0(\\d+)\ufdd0")  # stands where a chart or an embedded page was
LINK_MARK = re.compile("\ufdd3(\\d+)\ufdd3")  # stands where a link was, in a cell or a paragraph

_NAMESPACES = {**nsmap, "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006"}

_UNSEEN = (
    ".//w:tr[w:trPr/w:del]",
    ".//w:p[w:pPr/w:rPr/w:del or w:pPr/w:rPr/w:moveFrom][not(w:r/w:t or w:ins//w:t)]",
    ".//w:r[w:rPr/w:vanish[not(@w:val='0' or @w:val='false')]]",
    ".//w:p[starts-with(w:pPr/w:pStyle/@w:val, 'TOC')][not(w:pPr/w:sectPr)]",
    ".//w:sdt[w:sdtPr/w:showingPlcHdr]",  # "Click here to enter text"
    ".//w:del", ".//w:moveFrom", ".//w:sdtEndPr", ".//w:lastRenderedPageBreak",
    ".//mc:Fallback[../mc:Choice//w:t]",  # a second copy of a text box, for old programs
)  # fmt: skip

_WRAPPERS = "ins moveTo sdt sdtContent smartTag customXml fldSimple dir bdo"

_MARGINS = ("/header", "/footer")
_OFF = ("0", "false", "off")
_FIELD_LINK = re.compile(r'HYPERLINK\s+"([^"]+)"(?:.*?\\l\s+"([^"]+)")?')


@dataclass(frozen=True)
class SetAside:
    """What the marks in a repaired document stand for, by their numbers."""

    links: list[Link] = field(default_factory=list)
    blocks: list[list[Block]] = field(default_factory=list)


def repair(document: Any, report: Report, read_part: Callable[[Any], Iterable[Block]]) -> SetAside:
    """Change the document in place. `read_part` reads a file that is embedded in it."""
    body = document.element.body
    for path in _UNSEEN:
        for element in _find(body, path):
            element.getparent().remove(element)
    styles = _Styles(document.styles.element)
    _spell_out_controls(body)
    margins = (r.target_part for r in document.part.rels.values() if r.reltype.endswith(_MARGINS))
    for root in (body, *(part.element for part in margins)):
        _spell_out_looks(root, styles, report)
    aside = SetAside()
    for element, link in list(_links(body, document.part.rels)):
        if link.text:
            element.addnext(_run(f"\ufdd3{len(aside.links)}\ufdd3"))
            aside.links.append(link)
    etree.strip_elements(body, qn("w:sdtPr"))
    etree.strip_tags(body, *(qn(f"w:{name}") for name in _WRAPPERS.split()))
    _inline_notes(document, styles, report)
    _lift_boxes(body)
    for element, blocks in list(_embedded(document, report, read_part)):
        paragraph = OxmlElement("w:p")
        paragraph.append(_run(f"\ufdd0{len(aside.blocks)}\ufdd0"))
        [element, *element.iterancestors()][-3].addnext(paragraph)  # below the body and the root
        aside.blocks.append(blocks)
    _name_pictures_in_cells(body, report)
    _keep_markers(document)
    return aside


def _find(element: Any, path: str) -> list[Any]:
    return list(_compiled(path)(element))


@cache
def _compiled(path: str) -> etree.XPath:
    return etree.XPath(path, namespaces=_NAMESPACES)


def _text(element: Any) -> str:
    return "" if element is None else "".join(_find(element, ".//w:t/text()"))


def _run(text: str) -> Any:
    run: Any = OxmlElement("w:r")
    run.text = text
    return run


class _Styles:
    """The looks of runs, which come from their own properties or else from their styles."""

    _WANTED = ("strike", "dstrike", "vanish", "vertAlign", "position")

    def __init__(self, styles: Any) -> None:
        by_id = {style.get(qn("w:styleId")): style for style in styles.iter(qn("w:style"))}
        self._inherited: dict[str | None, dict[str, str]] = {}
        for name, style in by_id.items():
            found: dict[str, str] = {}
            for _ in range(20):  # styles can be based on each other in a circle
                found = self._own(style) | found
                if (style := by_id.get("".join(_find(style, "w:basedOn/@w:val")))) is None:
                    break
            self._inherited[name] = found

    def of(self, run: Any, paragraph: Any) -> dict[str, str]:
        names = (*_find(paragraph, "w:pPr/w:pStyle/@w:val"), *_find(run, "w:rPr/w:rStyle/@w:val"))
        layers = (*(self._inherited.get(name, {}) for name in names), self._own(run))
        return {name: value for layer in layers for name, value in layer.items()}

    def _own(self, holder: Any) -> dict[str, str]:
        found = {}
        for setting in _find(holder, "w:rPr/*"):
            if (name := setting.tag.rpartition("}")[2]) in self._WANTED:
                found[name] = setting.get(qn("w:val"), "on")
            elif name == "rFonts" and (font := setting.get(qn("w:ascii"))):
                found["font"] = font
        return found


def _look(properties: dict[str, str]) -> Look:
    if any(properties.get(name, "off") not in _OFF for name in ("strike", "dstrike", "vanish")):
        return "struck"
    height = properties.get("position", "0")  # in half points
    if properties.get("vertAlign") == "superscript" or (height.isdecimal() and int(height) >= 6):
        return "raised"
    return "lowered" if properties.get("vertAlign") == "subscript" else "plain"


def _spell_out_looks(root: Any, styles: _Styles, report: Report) -> None:
    for symbol in _find(root, ".//w:r/w:sym"):
        letter = chr(int(symbol.get(qn("w:char"), "20"), 16))
        symbol.text = from_symbol_font(letter, symbol.get(qn("w:font"), ""))
        symbol.tag = qn("w:t")
        symbol.attrib.clear()
    for formula in _find(root, ".//m:oMath[not(ancestor::m:oMath)]"):
        outer = next(formula.iterancestors(qn("m:oMathPara")), formula)
        # The space keeps a fraction apart from a number before it.
        gap = " " if _text(outer.getprevious())[-1:].isalnum() else ""
        outer.addprevious(_run(gap + formula_text(formula).strip()))
    pieces = defaultdict(list)
    for piece in _find(root, ".//w:p//w:r/w:t"):
        pieces[next(piece.iterancestors(qn("w:p")))].append(piece)
    for paragraph, texts in pieces.items():
        looks = [styles.of(piece.getparent(), paragraph) for piece in texts]
        runs = [
            (from_symbol_font(piece.text or "", own.get("font", "")), _look(own))
            for piece, own in zip(texts, looks, strict=True)
        ]
        if any(look == "struck" and text.strip() for text, look in runs):
            report.warn(STRUCK_OUT)
        for piece, text in zip(texts, spell_out(runs), strict=True):
            if text != piece.text:
                piece.text = text
                piece.set(qn("xml:space"), "preserve")


def _spell_out_controls(body: Any) -> None:
    """Write out check boxes and lists of choices. Word draws a ticked box with a cross."""
    for piece in _find(body, ".//w:sdt[w:sdtPr/*[local-name()='checkbox']]//w:t"):
        piece.text = (piece.text or "").replace("☒", "☑")
    for control in _find(body, ".//w:r//w:ffData/*[self::w:checkBox or self::w:ddList]"):
        states = [*_find(control, "w:checked|w:result"), *_find(control, "w:default")]
        state = states[0].get(qn("w:val"), "1") if states else "0"
        if choices := _find(control, "w:listEntry/@w:val"):
            text = choices[min(int(state), len(choices) - 1)]
        else:
            text = "☐" if state in _OFF else "☑"
        next(control.iterancestors(qn("w:r"))).addnext(_run(text))


def _embedded(
    document: Any, report: Report, read_part: Callable[[Any], Iterable[Block]]
) -> Iterator[tuple[Any, list[Block]]]:
    """Each chart, diagram and embedded page, with its blocks."""
    body, parts = document.element.body, document.part.related_parts
    for element in body.iter("{*}chart", "{*}relIds", qn("w:altChunk")):
        with report.catching():
            if element.tag == qn("w:altChunk"):
                yield element, list(read_part(parts[element.get(qn("r:id"))]))
            elif diagram := element.get(qn("r:dm")):
                yield element, [smart_art_block(parts[diagram].blob)]
            else:
                yield element, list(chart_blocks(parts[element.get(qn("r:id"))].blob))
    if _find(body, ".//w:object"):
        report.warn(EMBEDDED_OBJECT)


def _name_pictures_in_cells(body: Any, report: Report) -> None:
    """In a table of plans, a cell with only a picture is a tick or a cross, and not empty."""
    for cell in _find(
        body, ".//w:tr[position() > 1]/w:tc[position() > 1][not(.//w:t[normalize-space()])]"
    ):
        if pictures := _find(cell, ".//w:drawing|.//w:pict"):
            described = _find(pictures[0], ".//wp:docPr/@descr|.//wp:docPr/@title|.//@alt")
            label = next(filter(None, described), "").split("\n")[0].replace(" with solid fill", "")
            next(pictures[0].iterancestors(qn("w:r"))).addnext(_run(label or "[picture]"))
            if not label:
                report.warn(UNNAMED_PICTURES)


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


def _inline_notes(document: Any, styles: _Styles, report: Report) -> None:
    """Put each footnote and endnote in brackets where it is cited: it often holds the exception."""
    for relationship in document.part.rels.values():
        kind = relationship.reltype.rsplit("/", 1)[-1].removesuffix("s")
        if kind not in ("footnote", "endnote") or relationship.is_external:
            continue
        part = parse_part(relationship.target_part.blob)
        _spell_out_looks(part, styles, report)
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
