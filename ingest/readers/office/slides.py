"""PPTX files, through python-pptx: unstructured loses step numbers, links, charts and SmartArt."""

import io
from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any

import pptx
from pptx.oxml.ns import qn
from pptx.oxml.xmlchemy import OxmlElement
from pptx.shapes.group import GroupShape

from caselore.core.documents import Block, Document
from caselore.core.office import standard_package
from caselore.core.records import Link
from caselore.core.text.looks import STRUCK_OUT, UNNAMED_PICTURES, Look, from_symbol_font, spell_out
from caselore.ingest.readers.article import make_article
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.layout import join_lists, links_of, ordinal, table_block
from caselore.ingest.readers.office.parts import (
    EMBEDDED_OBJECT,
    chart_blocks,
    formula_text,
    smart_art_block,
)

_NUMBER_STYLES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_MARGINS = ("sldNum", "dt", "ftr", "hdr")


def read(job: FileJob, report: Report) -> Iterator[Document]:
    data = standard_package(job.data, job.limits.max_unpacked_mb)
    blocks: list[Block] = []
    title = ""
    for number, slide in enumerate(pptx.Presentation(io.BytesIO(data)).slides, 1):
        here = report.at(f"slide {number}")
        if slide.element.get("show") in ("0", "false"):
            here.skip("The slide is hidden. Unhide it to have it read.")
            continue
        with here.catching():
            for page in (slide, slide.notes_slide) if slide.has_notes_slide else (slide,):
                _spell_out(page.element, here)
            _move_into_cells(slide, here)
            heading = slide.shapes.title
            name = " ".join(heading.text.split()) if heading is not None else ""
            content = list(join_lists(_slide_blocks(slide, heading)))
            if name or (content and blocks):  # an untitled slide is not part of the one before
                content.insert(0, Block("heading", name or f"Slide {number}", level=1))
            title = title if blocks else name
            blocks += [replace(block, page=number) for block in content]
    return make_article(job, blocks, title=title)


def _spell_out(root: Any, report: Report) -> None:
    """Rewrite formulas, symbols and raised or struck-out text as plain runs."""
    # A shape with a formula or a newer chart stands beside a picture of itself, for old programs.
    for choices in list(root.iter("{*}AlternateContent")):
        for shape in choices.findall("{*}Choice/*"):
            choices.addprevious(shape)
        choices.getparent().remove(choices)
    for formula in root.xpath(".//a:p/*[local-name()='m']"):
        run = OxmlElement("a:r")
        run.append(OxmlElement("a:t"))
        before = formula.xpath("string(preceding-sibling::*[1])")
        run[0].text = (" " if before[-1:].isalnum() else "") + formula_text(formula).strip()
        formula.getparent().replace(formula, run)
    for paragraph in root.iter(qn("a:p")):
        runs = paragraph.findall(qn("a:r"))
        styled = [(_symbols(run), _look(run)) for run in runs]
        if any(look == "struck" and text.strip() for text, look in styled):
            report.warn(STRUCK_OUT)
        for run, text in zip(runs, spell_out(styled), strict=True):
            run.find(qn("a:t")).text = text
    if root.xpath(".//p:oleObj"):
        report.warn(EMBEDDED_OBJECT)


def _symbols(run: Any) -> str:
    text = from_symbol_font(run.text, run.xpath("string(a:rPr/a:latin/@typeface)"))
    # The symbol font is only for characters of the private use area.
    font = run.xpath("string(a:rPr/a:sym/@typeface)")
    return "".join(from_symbol_font(c, font) if "\uf020" <= c <= "\uf0ff" else c for c in text)


def _look(run: Any) -> Look:
    if run.xpath("a:rPr[@strike='sngStrike' or @strike='dblStrike']"):
        return "struck"
    height = float(run.xpath("string(a:rPr/@baseline)").rstrip("%") or 0)
    return "raised" if height > 0 else "lowered" if height < 0 else "plain"


def _move_into_cells(slide: Any, report: Report) -> None:
    """A table's ticks and crosses are pictures or text boxes that lie over its empty cells."""
    shapes = [shape for shape in slide.shapes if None not in (shape.left, shape.top, shape.width)]
    for frame in (shape for shape in shapes if getattr(shape, "has_table", False)):
        table = frame.table
        xs = list(accumulate((column.width for column in table.columns), initial=frame.left))
        ys = list(accumulate((row.height for row in table.rows), initial=frame.top))
        for shape in (shape for shape in shapes if shape is not frame):
            x = bisect(xs, shape.left + shape.width // 2) - 1
            y = bisect(ys, shape.top + shape.height // 2) - 1
            if not (0 <= x < len(xs) - 1 and 0 <= y < len(ys) - 1) or table.cell(y, x).text.strip():
                continue
            if shape.width <= xs[x + 1] - xs[x] and shape.element.getparent() is not None:
                label = shape.text_frame.text if shape.has_text_frame else ""
                label = label.strip() or _description(shape)
                table.cell(y, x).text = label or "[picture]"
                shape.element.getparent().remove(shape.element)
                if not label:
                    report.warn(UNNAMED_PICTURES)


def _description(shape: Any) -> str:
    written = str(shape.element.xpath("string(.//p:cNvPr/@descr)")).split("\n")[0]
    is_file_name = written.lower().endswith((".png", ".jpg", ".jpeg", ".gif", ".svg"))
    return "" if is_file_name else written.removesuffix(" with solid fill")


def _slide_blocks(slide: Any, heading: Any) -> Iterator[Block]:
    for shape in _in_reading_order(slide.shapes):
        if shape == heading or shape.element.xpath("string(.//p:ph/@type)") in _MARGINS:
            continue
        if shape.has_text_frame:
            is_body = shape.element.xpath("boolean(.//p:ph[not(@type) or @type='body'])")
            yield from _text_blocks(shape.text_frame, bulleted=is_body)
        elif getattr(shape, "has_table", False):
            yield _table(shape.table)
        for chart in shape.element.xpath(".//*[local-name()='chart']/@r:id"):
            yield from chart_blocks(slide.part.related_part(chart).blob)
        for diagram in shape.element.xpath(".//*[local-name()='relIds']/@r:dm"):
            yield smart_art_block(slide.part.related_part(diagram).blob)
    if slide.has_notes_slide and slide.notes_slide.notes_text_frame is not None:
        yield from _text_blocks(slide.notes_slide.notes_text_frame, bulleted=False)


def _in_reading_order(shapes: Any) -> Iterator[Any]:
    for shape in sorted(
        shapes, key=lambda shape: (round((shape.top or 0) / 200_000), shape.left or 0)
    ):
        yield from _in_reading_order(shape.shapes) if isinstance(shape, GroupShape) else [shape]


def _text_blocks(frame: Any, *, bulleted: bool) -> Iterator[Block]:
    paragraphs = [paragraph for paragraph in frame.paragraphs if paragraph.text.strip()]
    counts: dict[int, int] = {}
    for paragraph in paragraphs:
        text, level, element = (
            paragraph.text.strip().replace("\v", "\n"),
            paragraph.level,
            paragraph._p,
        )
        links = tuple(Link(r.text, url) for r in paragraph.runs if (url := _address(r)))
        numbering = element.xpath("a:pPr/a:buAutoNum")
        deepest = level if numbering else level - 1
        counts = {depth: n for depth, n in counts.items() if depth <= deepest}
        if numbering:
            counts[level] = counts.get(level, 0) + 1
            style = _NUMBER_STYLES.get(numbering[0].get("type", "")[:7], "1")
            marker = ordinal(int(numbering[0].get("startAt", 1)) + counts[level] - 1, style) + "."
        elif element.xpath("a:pPr/a:buChar") or (
            bulleted and len(paragraphs) > 1 and not element.xpath("a:pPr/a:buNone")
        ):
            marker = _bullet(element)
        else:
            yield Block("paragraph", text, links=links)
            continue
        yield Block("list", f"{'  ' * level}{marker} {' '.join(text.split())}", links=links)


def _bullet(paragraph: Any) -> str:
    """A dash, and after it the bullet itself where that is a tick or a cross."""
    drawn = paragraph.xpath("string(a:pPr/a:buChar/@char)")
    symbol = from_symbol_font(drawn, paragraph.xpath("string(a:pPr/a:buFont/@typeface)"))
    return f"- {symbol}" if symbol in tuple("✓✔✗✘☑☒☐") else "-"


def _address(run: Any) -> str | None:
    """A run's link, unless it only jumps to another slide."""
    is_external = run._r.xpath("a:rPr/a:hlinkClick[@r:id!=''][not(@action)]")
    return run.hyperlink.address if is_external else None


def _table(table: Any) -> Block:
    rows: list[list[str]] = []
    parts: list[Block] = []
    for row in table.rows:
        texts = []
        for column, cell in enumerate(row.cells):
            blocks = list(_text_blocks(cell.text_frame, bulleted=False))
            parts += blocks
            merged_down = cell._tc.vMerge and rows and column < len(rows[-1])
            texts.append(rows[-1][column] if merged_down else " ".join(b.text for b in blocks))
        rows.append(texts)
    return table_block(rows, links=links_of(parts))
