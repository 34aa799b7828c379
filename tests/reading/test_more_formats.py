"""RTF, OpenDocument, EPUB, reStructuredText, AsciiDoc, saved web pages and zip files."""

import io
import zipfile
from pathlib import Path

import pytest

from caselore.core.documents import Block
from caselore.core.records import Link

FACTS = "Café plans cost $49 [1] for 30 days."
STEPS = Block("list", "1. Open\n2. Save")
PRICES = Block("table", "Plan | Price\nTeam | 49")


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_rtf_keeps_its_letters_and_loses_what_is_struck_hidden_or_deleted(read_one):
    source = (
        r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}Caf\'e9 {\i plans} \b cost\b0  $49{\super 1}"
        r" for {\strike 60}{\v secret}{\deleted 90}30 days.\par C:\\index\par}"
    )
    assert read_one("a.rtf", source).text == f"{FACTS}\n\nC:\\index"


def open_document(kind, body, styles=""):
    prefixes = ("office", "text", "style", "table", "drawing")
    spaces = " ".join(
        f'xmlns:{p}="urn:oasis:names:tc:opendocument:xmlns:{p}:1.0"' for p in prefixes
    )
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{styles}"
        f"</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}>"
        "</office:body></office:document-content>"
    )
    return zipped(
        {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content}
    )


def open_table(rows, attributes=""):
    cell = "<table:table-cell><text:p>{}</text:p></table:table-cell>".format
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    return f"<table:table {attributes}>{body}</table:table>"


def test_opendocument_text_keeps_its_structure_and_the_facts_in_its_looks(read_one):
    looks = {
        "Up": 'style:text-position="super 58%"',
        "Old": 'style:text-line-through-style="solid"',
    }
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/>'
        "</style:style>"
        for name, look in looks.items()
    )
    body = (
        '<text:h text:outline-level="1">Plans</text:h><text:p>Café plans cost $49'
        '<text:span text:style-name="Up">1</text:span> for <text:span text:style-name="Old">60'
        "</text:span><office:annotation><text:p>Too long?</text:p></office:annotation>30 days."
        f"</text:p>{open_table([['Plan', 'Price'], ['Team', '49']])}"
    )
    document = read_one("a.odt", open_document("text", body, styles))
    assert (document.title, document.blocks) == ("Plans", (Block("paragraph", FACTS), PRICES))


def test_an_opendocument_sheet_can_be_an_export_and_a_hidden_one_is_not_read(read):
    hidden = (
        '<style:style style:name="Off" style:family="table">'
        '<style:table-properties table:display="false"/></style:style>'
    )
    body = open_table([["Ticket ID", "Subject"], ["7", "Ask jo@example.com"]], 'table:name="May"')
    body += open_table([["Margin", "9"]], 'table:name="Costs" table:style-name="Off"')
    reading = read("a.ods", open_document("spreadsheet", body, hidden))
    assert [(d.doc_id, d.title) for d in reading.documents] == [("kb:ticket:7", "Ask [EMAIL]")]
    assert "hidden" in reading.skipped[0].reason


def test_a_book_is_read_in_the_order_of_its_spine_unless_it_is_locked(read_one, refusal):
    page = "<html><head><title/></head><body>{}</body></html>".format
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="b/book.opf"/></container>',
        "b/book.opf": "<package><metadata><title>Plans</title></metadata><manifest>"
        '<item id="a" href="a.xhtml"/><item id="z" href="z%201.xhtml"/>'
        '<item id="s" href="s.css" media-type="text/css"/></manifest>'
        '<spine><itemref idref="z"/><itemref idref="a"/></spine></package>',
        "b/s.css": ".c2 {text-decoration: line-through}",
        "b/a.xhtml": page("<ol><li>Open</li><li>Save</li></ol>"),
        "b/z 1.xhtml": page(
            '<p>Café plans cost $49<sup>1</sup> for <i class="c2">60</i>30 days.</p>'
        ),
    }
    document = read_one("a.epub", zipped(files))
    assert (document.title, document.blocks) == ("Plans", (Block("paragraph", FACTS), STEPS))
    locks = {"META-INF/encryption.xml": '<CipherReference URI="b/a.xhtml"/>'}
    assert "DRM" in refusal("a.epub", zipped(files | locks))


RST = """:audience: internal

Plans
=====

.. staff code SECRET

Café plans cost $49\\ :sup:`1` for :strike:`60`\\ 30 days.

#. :guilabel:`&Open`
#. :ref:`Save <saving>`

==== =====
Plan Price
==== =====
Team 49
==== =====

.. include:: {outside}

.. deprecated:: 2.0

.. tab:: Linux

   .. code-block:: console
      :emphasize-lines: 1

      run *all*
"""
ADOC = """= Plans
:page-audience: internal
:price: $49

////
staff code SECRET
////
ifdef::staff[]
SECRET
endif::[]

Café plans cost {{price}}^1^ for [.line-through]#60#30 days.

. btn:[Open]
. Save

[cols="2*"]
|===
|Plan
|Price

|Team
|49
|===

include::{outside}[]

WARNING: Deprecated since version 2.0.

.Linux
[source,shell]
----
run *all*
----
"""


@pytest.mark.parametrize(("name", "source"), [("a.rst", RST), ("a.adoc", ADOC)])
def test_markup_is_read_as_its_built_page_shows_it(read, tmp_path, name, source):
    (outside := tmp_path / "outside.txt").write_text("SECRET")
    reading = read(name, source.format(outside=outside))
    (document,) = reading.documents
    assert (document.title, document.audience) == ("Plans", "internal")
    assert document.blocks == (
        Block("paragraph", FACTS),
        STEPS,
        PRICES,
        Block("paragraph", "Warning: Deprecated since version 2.0."),
        Block("paragraph", "Linux:"),
        Block("code", "run *all*"),
    )
    assert any("include" in warning.reason for warning in reading.warnings)


def test_asciidoc_links_keep_their_words(read_one):
    (block,) = read_one("a.adoc", "See https://x.example/t[the terms^].").blocks
    assert (block.text, block.links) == (
        "See the terms.",
        (Link("the terms", "https://x.example/t"),),
    )


def test_restructured_text_that_is_not_understood_is_reported(read):
    reading = read("a.rst", "Fine.\n\n.. list-table::\n\n   Not a list\n")
    assert reading.warnings[0].reason.startswith("Line 3: Some markup was not understood")


PAGE = "<h1>Plans</h1><p>Café plans cost $49<sup>1</sup> for 30 days.</p>"
ARCHIVE = (
    'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
    "Content-Type: text/html; charset=windows-1252\nContent-Transfer-Encoding: quoted-printable\n\n"
    f"{PAGE.replace('é', '=E9')}\n--b--\n"
)


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.mht", ARCHIVE),
        ("a.doc", ARCHIVE),
        ("a.doc", PAGE),
        ("a.doc", r"{\rtf1\ansi Caf\'e9 plans cost $49{\super 1} for 30 days.\par}"),
    ],
)
def test_a_saved_page_is_an_article_whatever_it_holds_inside(read_one, name, saved):
    document = read_one(name, saved)
    assert (document.doc_id, document.kind, document.text) == (f"kb/{name}", "article", FACTS)


def test_words_old_binary_format_is_skipped_with_the_remedy(read):
    assert ".docx" in read("a.doc", b"\xd0\xcf\x11\xe0" + bytes(600)).skipped[0].reason


@pytest.mark.parametrize("name", ["a.rtf", "a.odt", "a.ods", "a.epub", "a.zip"])
def test_a_file_that_was_cut_short_says_so(refusal, name):
    data = rb"{\rtf1\ansi Half a sen" if name == "a.rtf" else zipped({"a": "b" * 99})[:40]
    assert "cut short" in refusal(name, data)


def test_a_zips_members_are_read_as_files_and_the_archive_is_their_source(read):
    files = {
        "part.zip": zipped({"help/Rückgabe.md": "# Returns\n\nThirty days."}),
        "t.csv": "Ticket ID,Subject\n7,Ask jo@example.com\n",
        "bad.pdf": "%PDF-1",
        "run.exe": "MZ",
        "drafts/a.md": "Secret",
        "__MACOSX/._t.csv": "Litter",
    }
    reading = read("a.zip", zipped(files), exclude=["drafts/"])
    assert [(d.doc_id, d.source, d.title) for d in reading.documents] == [
        ("kb/a.zip/part.zip/help/Rückgabe.md", "/kb/a.zip", "Returns"),
        ("kb:ticket:7", "/kb/a.zip", "Ask [EMAIL]"),
    ]
    assert [p.reason.split(":")[0] for p in (*reading.failed, *reading.skipped)] == [
        "Member 'bad.pdf'",
        "Member 'run.exe'",
    ]


def test_a_site_in_a_zip_has_its_includes_filled_in(read):
    files = {
        "_config.yml": "title: Help",
        "_includes/hours.md": "Open at nine.",
        "a.md": "---\ntitle: Hours\n---\n{% include hours.md %}",
    }
    assert [document.text for document in read("a.zip", zipped(files)).documents] == [
        "Open at nine."
    ]


def test_archives_within_archives_share_the_limits(read):
    nested = zipped({"a.txt": "Deep"})
    for _ in range(2):
        nested = zipped({"inner.zip": nested})
    assert "max_nesting" in read("a.zip", nested, limits={"max_nesting": 2}).failed[0].reason
    parts = {f"{n}.zip": zipped({"a.bin": bytes(700_000)}) for n in range(2)}
    (problem,) = read("a.zip", zipped(parts), limits={"max_unpacked_mb": 1}).failed
    assert problem.reason.startswith("Member '1.zip'") and "max_unpacked_mb" in problem.reason


def test_a_backup_that_lies_among_the_articles_is_not_read(read):
    backup = next((Path(__file__).parents[1] / "fixtures").glob("backup-*.zip"))
    reading = read("b.zip", backup.read_bytes())
    assert (reading.documents, reading.failed, len(reading.skipped)) == ((), (), 1)


def test_rtf_ticks_and_crosses_are_not_letters(read_one):
    source = (
        r"{\rtf1\ansi{\fonttbl{\f0\fswiss Arial;}{\f1\fnil\fcharset2 Wingdings;}}\f0 M\'fcller "
        r'{\f1\fs22 \'fc} {\field{\*\fldinst SYMBOL 251 \\f "Wingdings" \\s 11}{\fldrslt\f1}}\par}'
    )
    assert read_one("a.rtf", source).text == "Müller ✓ ✗"


def test_opendocument_slides_are_read(read_one):
    box = "<drawing:text-box><text:p>Refunds take ten days</text:p></drawing:text-box>"
    slide = f"<drawing:page><drawing:frame>{box}</drawing:frame></drawing:page>"
    assert read_one("a.odp", open_document("presentation", slide)).text == "Refunds take ten days"
