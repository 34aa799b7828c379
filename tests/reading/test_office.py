import io
import zipfile

import docx
import pptx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from caselore.core.documents import Block
from caselore.core.records import Link

RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = (
    nsdecls("w", "r") + ' xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
)


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def add_xml(document, markup):
    for element in list(parse_xml(f"<w:body {NAMESPACES}>{markup}</w:body>")):
        document.element.body.sectPr.addprevious(element)


def test_word_headings_steps_and_tables(read_one):
    document = docx.Document()
    document.add_heading("Guide", 0)
    document.add_heading("Set up", 2)
    document.add_paragraph("Open", "List Number")
    document.add_paragraph("gently", "List Bullet 2")
    document.add_paragraph("Shut", "List Number")
    document.add_paragraph("-5 °C is the limit.")
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Step", "Time", "Wait", "0"], strict=True):
        cell.text = text
    table.cell(1, 0).paragraphs[0].style = "List Number"
    result = read_one("a.docx", saved(document))
    assert result.title == "Guide"
    assert result.blocks == (
        Block("heading", "Set up", level=2),
        Block("list", "1. Open\n  - gently\n2. Shut"),
        Block("paragraph", "-5 °C is the limit."),
        Block("table", "Step | Time\n3. Wait | 0"),
    )


def test_word_text_in_changes_controls_boxes_and_footnotes_is_read_once(read_one):
    document = docx.Document()
    note = f'<w:footnote w:id="2"><w:p>{run("Not in May")}</w:p></w:footnote>'
    notes = f"<w:footnotes {NAMESPACES}>{note}</w:footnotes>"
    part = Part(
        PackURI("/word/footnotes.xml"), "application/xml", notes.encode(), document.part.package
    )
    document.part.relate_to(part, f"{RELATIONSHIPS}/footnotes")
    box = f"<w:pict><w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent></w:pict>"
    add_xml(
        document,
        f"<w:p>{run('Valid for ')}<w:del><w:r><w:delText>six</w:delText></w:r></w:del>"
        f'<w:ins>{run("ten")}</w:ins><w:r><w:footnoteReference w:id="2"/></w:r>'
        f'<w:r><mc:AlternateContent><mc:Choice Requires="w">{box}</mc:Choice>'
        f"<mc:Fallback>{box}</mc:Fallback></mc:AlternateContent></w:r></w:p>"
        f"<w:sdt><w:sdtContent><w:p>{run('Controlled')}</w:p></w:sdtContent></w:sdt>",
    )
    assert (
        read_one("a.docx", saved(document)).text
        == "Valid for ten (Not in May)\n\nBoxed\n\nControlled"
    )


def test_word_links_stand_beside_unbroken_prose(read_one):
    document = docx.Document()
    target = document.part.relate_to("https://a.example", f"{RELATIONSHIPS}/hyperlink", True)
    begin, end = (f'<w:r><w:fldChar w:fldCharType="{edge}"/></w:r>' for edge in ("begin", "end"))
    add_xml(
        document,
        f'<w:p>{run("See ")}<w:hyperlink r:id="{target}">{run("this")}</w:hyperlink>{run(" or ")}'
        f'{begin}<w:r><w:instrText>HYPERLINK "https://b.example"</w:instrText></w:r>'
        f"{run('that')}{end}{run('.')}</w:p>",
    )
    links = (Link("this", "https://a.example"), Link("that", "https://b.example"))
    assert read_one("a.docx", saved(document)).blocks == (
        Block("paragraph", "See this or that.", links=links),
    )


def test_slides_keep_steps_links_charts_notes_and_page_numbers(read):
    deck = pptx.Presentation()
    cover, slide, hidden = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(3))
    cover.shapes.title.text, slide.shapes.title.text = "Training", "Refunds"
    hidden.shapes.title.text = "Old"
    hidden.element.set("show", "0")
    frame = slide.placeholders[1].text_frame
    frame.text = "Check\nPay"
    for paragraph in frame.paragraphs:
        properties = paragraph._p.get_or_add_pPr()
        tag = properties.tag.replace("pPr", "buAutoNum")
        properties.append(properties.makeelement(tag, type="arabicPeriod"))
    frame.paragraphs[1].runs[0].hyperlink.address = "https://a.example"
    figures = CategoryChartData()
    figures.categories = ["May"]
    figures.add_series("Paid", [4])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 5_000_000, 9, 9, figures)
    slide.notes_slide.notes_text_frame.text = "Ask a lead."
    reading = read("a.pptx", saved(deck))
    assert reading.documents[0].title == "Training"
    assert reading.documents[0].blocks == (
        Block("heading", "Refunds", level=1, page=2),
        Block("list", "1. Check\n2. Pay", page=2, links=(Link("Pay", "https://a.example"),)),
        Block("table", " | May\nPaid | 4", page=2),
        Block("paragraph", "Ask a lead.", page=2),
    )
    assert "Slide 3: The slide is hidden" in reading.skipped[0].reason


@pytest.mark.parametrize("name", ["a.docx", "a.pptx", "a.xlsx"])
def test_bad_office_files_name_their_cause(refusal, name):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("big.xml", b" " * (3 << 20))
    ole = b"\xd0\xcf\x11\xe0"
    assert "max_unpacked_mb" in refusal(name, packed.getvalue(), limits={"max_unpacked_mb": 2})
    assert "damaged" in refusal(name, packed.getvalue())
    assert "cut short" in refusal(name, packed.getvalue()[:100])
    assert "password" in refusal(name, ole + "EncryptedPackage".encode("utf-16-le"))
    assert "old Office format" in refusal(name, ole)
    assert "max_file_mb" in refusal(name, b"x" * (2 << 20), limits={"max_file_mb": 1})
