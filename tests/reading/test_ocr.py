import io

import pytest
from PIL import Image, ImageDraw, ImageFont

from caselore.core.settings.reading import ReadingSettings
from caselore.ingest.readers import is_supported, ocr, reader_version

SENTENCE = "Refunds of $49 take 14 working days."


def scan(kind, text=SENTENCE):
    page = Image.new("RGB", (900, 700), "white")
    ImageDraw.Draw(page).text((60, 200), text, "black", ImageFont.load_default(30))
    page.rotate(0.5, Image.Resampling.BICUBIC, fillcolor="white").save(saved := io.BytesIO(), kind)
    return saved.getvalue()


def test_without_the_extra_the_message_gives_the_command(read, refusal, without_ocr):
    assert "pip install 'caselore[ocr]'" in refusal("a.pdf", scan("PDF"))
    assert "pip install 'caselore[ocr]'" in read("a.png", scan("PNG")).skipped[0].reason


def test_installing_the_extra_reads_scans_again_but_no_sites_screenshots(monkeypatch):
    versions = []
    for is_installed in (False, True):
        monkeypatch.setattr(ocr, "is_installed", lambda found=is_installed: found)
        versions.append([reader_version(name) for name in ("a.pdf", "a.zip", "a.md")])
    assert [old != new for old, new in zip(*versions, strict=True)] == [True, True, False]
    assert is_supported("scans/a.png") and not is_supported("docs/images/a.png")
    assert not is_supported("scans/a.png", ReadingSettings(ocr="scans"))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "kind"), [("terms.pdf", "PDF"), ("terms.jpg", "JPEG")])
def test_a_scan_is_read_and_marked_as_such(read, name, kind):
    reading = read(name, scan(kind))
    (document,) = reading.documents
    assert (document.title, document.text) == ("terms (read by OCR)", SENTENCE)
    assert document.metadata == {"ocr": True, "ocr_pages": [1]}
    assert "can mistake" in reading.warnings[0].reason


@pytest.mark.slow
def test_a_logo_is_skipped(read):
    reading = read("logo.png", scan("PNG", "Acme"))
    assert (reading.documents, reading.failed, len(reading.skipped)) == ((), (), 1)
