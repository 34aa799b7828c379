from pathlib import Path

import pytest

from caselore.core.documents import Block
from caselore.core.records import Link
from caselore.ingest.readers.pdf.spans import restore_ligatures

SAMPLES = Path(__file__).parent / "samples" / "formats"
WINGDINGS = (
    "<< /Type /Font /Subtype /TrueType /BaseFont /ABCDEF+Wingdings-Regular"
    " /FirstChar 252 /LastChar 252 /Widths [786] /Encoding /WinAnsiEncoding >>"
)
SCAN = "q 600 0 0 790 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q"


def text(x, y, words, size=10):
    return f"BT /F {size} Tf {x} {y} Td ({words}) Tj ET\n"


def column(x, top, lines):
    return [text(x, top - 12 * n, line) for n, line in enumerate(lines)]


def pdf(*pages, page_extra="", trailer="", catalog=""):
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
    ]
    for page in pages:
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects) + 2} 0 R"
            f" /Resources << /Font << /F {font} /W {WINGDINGS} >> >> {page_extra} >>"
        )
        objects.append(f"<< /Length {len(page)} >>\nstream\n{page}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, item in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{item}\nendobj\n"
    table += f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer} >>\n"
    end = f"startxref\n{len(body)}\n%%EOF"
    return (body + table + end).encode("latin-1")


@pytest.mark.parametrize("count", [2, 3])
def test_columns_are_read_in_order_even_when_drawn_row_by_row(read_one, count):
    columns = [[f"column {c} goes on in line {n} of it" for n in range(4)] for c in range(count)]
    drawn = [column(50 + 180 * c, 660, lines) for c, lines in enumerate(columns)]
    closing = "A closing sentence runs across the whole width of the page, under all the columns."
    page = text(50, 700, "Storage", 18) + "".join(map("".join, zip(*drawn, strict=True)))
    document = read_one("a.pdf", pdf(page + text(50, 580, closing)))
    assert document.title == "Storage"
    assert document.text == " ".join(line for lines in columns for line in lines) + "\n\n" + closing


def test_tables_are_read_row_by_row_with_wrapped_cells_joined(read_one):
    page = column(50, 700, ["Code", "E-1", "", "E-2"]) + column(150, 700, ["Fee", "3", "", ""])
    page += column(250, 700, ["Meaning", "The blade is stuck in", "the left corner", "Too hot"])
    assert read_one("a.pdf", pdf("".join(page))).text == (
        "Code | Fee | Meaning\nE-1 | 3 | The blade is stuck in the left corner\nE-2 |  | Too hot"
    )


def test_a_table_of_two_wordy_columns_is_not_read_as_columns_of_prose(read_one):
    rows = [
        (["Problem"], ["Solution"]),
        (
            ["The printer feeds blank labels", "after every job"],
            ["Hold the feed key until the", "lamp blinks."],
        ),
        (["The print is pale on one side"], ["Clean the head with alcohol."]),
    ]
    page = [text(50, 730, "Faults")]
    for top, (problem, solution) in zip((700, 680, 648), rows, strict=True):
        page += column(50, top, problem) + column(300, top, solution)
    table = read_one("a.pdf", pdf("".join(page))).blocks[-1]
    assert table.text.split("\n") == [" | ".join(map(" ".join, row)) for row in rows]


def test_line_end_hyphens_go_unless_they_belong_to_the_word(read_one):
    lines = [
        "The \\256rmware can recali-",
        "brate the print-head, a self-",
        "test of the print-",
        "head under RTN-",
        "KX4.",
    ]
    assert read_one("a.pdf", pdf("".join(column(50, 700, lines)))).text == (
        "The firmware can recalibrate the print-head, a self-test of the print-head under RTN-KX4."
    )


def test_ligatures_without_a_character_are_spelled_out():
    assert (
        restore_ligatures("o\ufffdce \ufffdle work\ufffdow e↵ort ↵")
        == "office file workflow effort ↵"
    )


def test_steps_links_and_page_numbers_are_kept_and_running_text_is_not(read_one):
    steps = column(50, 700, ["1.", "2."]) + column(75, 700, ["Open the lid.", "Shut it."])
    bodies = ["".join(steps), text(50, 600, "Second."), text(50, 600, "Third.")]
    pages = [
        text(50, 770, "Acme manual") + body + text(300, 30, n) for n, body in enumerate(bodies, 1)
    ]
    action = "<< /S /URI /URI (https://a.example) >>"
    link = f"/Annots [<< /Subtype /Link /Rect [74 697 135 709] /A {action} >>]"
    assert read_one("a.pdf", pdf(*pages, page_extra=link)).blocks == (
        Block("paragraph", "Acme manual", page=1),
        Block(
            "list",
            "1. Open the lid.\n2. Shut it.",
            page=1,
            links=(Link("Open the lid.", "https://a.example"),),
        ),
        Block("paragraph", "Second.", page=2),
        Block("paragraph", "Third.", page=3),
    )


@pytest.mark.parametrize("turn", ["0 1 -1 0 700 0", "0 -1 1 0 -200 700", "-1 0 0 -1 600 790"])
def test_a_turned_page_reads_like_an_upright_one(read_one, turn):
    page = f"{turn} cm " + "".join(column(50, 500, ["The first line runs", "into the second."]))
    assert read_one("a.pdf", pdf(page)).text == "The first line runs into the second."


@pytest.mark.usefixtures("without_ocr")
def test_a_partly_scanned_file_warns_of_those_pages(read):
    reading = read(
        "a.pdf", pdf(text(50, 700, "Typed."), SCAN, "", SCAN + "\n" + text(50, 30, "Scanner"))
    )
    assert "Typed." in reading.documents[0].text
    assert reading.warnings[0].reason.startswith("Pages 2, 4 of 4")


@pytest.mark.usefixtures("without_ocr")
def test_bad_pdfs_name_their_cause(refusal):
    page = text(50, 700, "Typed.")
    hashes = f"/O ({'o' * 32}) /U ({'u' * 32})"
    lock = f"/ID [(a) (a)] /Encrypt << /Filter /Standard /V 1 /R 2 /P -1 {hashes} >>"
    assert "no text layer" in refusal("a.pdf", pdf(SCAN))
    assert "no text layer" in refusal("a.pdf", pdf(SCAN + "\n" + text(50, 30, "Scanned by Acme")))
    assert "password" in refusal("a.pdf", pdf(page, trailer=lock))
    assert "cut short" in refusal("a.pdf", pdf(page)[:-90])
    assert "not a PDF" in refusal("a.pdf", "<html>Sign in</html>")


def test_a_page_printed_by_a_browser_keeps_the_facts_in_its_looks(read):
    reading = read("a.pdf", (SAMPLES / "printed-by-chromium.pdf").read_bytes())
    text = reading.documents[0].text
    for fact in (
        "Team costs $49 [1] a month, with 10^3 calls and H2O on the 1st.",
        "Refund 3 7⁄12 or 7/12 of it. Return within thirty days, see terms.",
        "We refund 5/12 of the fee.",
        "Audit log | ✗ | ✓\nSingle sign-on | [picture] | [picture]",
        "Seats | 7 | 12\nDays | 12 | 30",
        "[1] Billed yearly.",
    ):
        assert fact in text
    assert "no longer true" not in text
    assert sorted(w.reason[:10] for w in reading.warnings) == ["Struck-out", "Table cell"]


def test_arabic_and_hebrew_are_read_from_right_to_left(read_one):
    text = read_one("a.pdf", (SAMPLES / "printed-by-chromium.pdf").read_bytes()).text
    for line in (
        "يمكن إلغاء الاشتراك خلال 14 يوما (من تاريخ الشراء) مقابل 49.50 دولار.",
        "افتح تطبيق Sahla Pro ثم اختر قائمة الطلبات.",
        "ניתן לבטל את המנוי תוך 30 יום, באתר Acme בלבד.",
        "תוכנית | מחיר\nצוות | 49\nעסקי | 99",
    ):
        assert line in text


def test_a_line_through_the_page_strikes_nothing_out_and_a_reviewers_mark_does(read_one):
    page = text(50, 700, "Return within") + text(112, 700, "sixty") + text(136, 700, "thirty days")
    assert read_one("a.pdf", pdf(page + "20 703 m 590 703 l S")).text.count("sixty") == 1
    mark = "/Annots [<< /Type /Annot /Subtype /StrikeOut /Rect [112 697 133 709] >>]"
    assert read_one("a.pdf", pdf(page, page_extra=mark)).text == "Return within thirty days"


def test_values_typed_into_a_form_stand_beside_their_labels(read_one):
    assert read_one("a.pdf", (SAMPLES / "repair-request.pdf").read_bytes()).text == (
        "Product | Juniper dehumidifier\nFault | Tank light blinks although the tank is empty\n"
        "Work done | Float magnet glued back in place"
    )


def test_boxes_and_choices_in_a_form_are_read_and_its_password_is_not(read_one):
    fields = [
        "/FT /Btn /V /Yes /AS /Yes /AP << /N << /Yes 4 0 R >> >>",
        "/FT /Btn /V /Off /AS /Off /AP << /N << /Yes 4 0 R >> >>",
        "/FT /Ch /Ff 131072 /V (b) /Opt [[(t) (Team)] [(b) (Business)]]",
        "/FT /Tx /Ff 8192 /V (hunter2)",
    ]
    widgets = " ".join(
        f"<< /Type /Annot /Subtype /Widget /T (f{n}) /Rect [150 {697 - 20 * n} 250 {709 - 20 * n}]"
        f" {field} >>"
        for n, field in enumerate(fields)
    )
    labels = ("Insured", "Express", "Plan", "Password")
    page = "".join(text(50, 700 - 20 * n, label) for n, label in enumerate(labels))
    form = pdf(page, page_extra=f"/Annots [{widgets}]", catalog="/AcroForm << /Fields [] >>")
    assert read_one("a.pdf", form).text == "Insured | ☑\nExpress | ☐\nPlan | Business\n\nPassword"


def test_a_tick_in_a_symbol_font_is_a_tick(read_one):
    page = "".join(column(50, 700, ["Feature", "Audit"])) + text(150, 700, "Pro")
    page += "BT /W 10 Tf 150 688 Td (\\374) Tj ET"
    assert read_one("a.pdf", pdf(page)).text == "Feature | Pro\nAudit | ✓"
