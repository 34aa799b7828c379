"""RTF and OpenDocument, parsed by anydoc and written as HTML for the HTML reader's rules.

anydoc knows bold, italic and struck-out text, but not raised or hidden text. So before it parses
a file, italic is made to mean raised, bold italic lowered, and hidden text is struck out.
"""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from html import escape
from typing import Any

import anydoc
from lxml import etree

from caselore.core.documents import Document
from caselore.core.errors import UnreadableError
from caselore.core.office import check_package
from caselore.core.text.looks import from_symbol_font, is_symbol_font
from caselore.ingest.readers.article import make_article
from caselore.ingest.readers.html.blocks import html_blocks
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.office.parts import EMBEDDED_OBJECT, parse_part

_CONTROL_WORD = re.compile(
    rb"\\\\|\\(i|b|super|sub|nosupersub|up|dn|v|deleted|striked)(?![a-z])(-?\d*) ?"
)
_FONT = re.compile(rb"\\f(\d+)\\f(?:nil|tech|roman|decor)(?:\\\w+|\{[^{}]*\}| )*+([^;{}\\]{1,40})")
_IN_FONT = re.compile(rb"(\\f(\d++)(?:\\[a-z]++\d*+)*+ ?)(?:\\'(\w\w)|(\w)(?=[}\\]))")
_SYMBOL_FIELD = re.compile(
    rb'\{\\field\{\\\*\\fldinst SYMBOL (\d{1,5}) \\\\f "([^"]{1,40})"[^{}]*\}\{\\fldrslt[^{}]*\}\}'
)
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_FORMATTING = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_STYLED = ("styles.xml", "content.xml")
_LIST_TYPES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def read(job: FileJob, report: Report) -> Iterator[Document]:
    return make_article(job, html_blocks(as_html(job, report), warn=report.warn))


def as_html(job: FileJob, report: Report) -> str:
    if job.data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{\\rtf"):
        data = _CONTROL_WORD.sub(_rtf_look, _with_rtf_symbols(job.data[job.data.index(b"{") :]))
        if not data.rstrip(b"\x00\r\n \x1a").endswith(b"}"):
            raise UnreadableError("The file is cut short. Save or download it again.")
    else:
        kind = "RTF" if job.relative_path.lower().endswith(".rtf") else "OpenDocument"
        check_package(job.data, job.limits.max_unpacked_mb, kind=kind)
        data = _with_open_document_looks(job.data, report)
    try:
        document = anydoc.to_document(data)
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(f"The file is too large to read ({error}). Split it.") from error
    return _Writer(document).blocks(document.blocks)


def _with_rtf_symbols(data: bytes) -> bytes:
    """Write as Unicode the ticks and crosses that are letters of a symbol font."""

    def spelled(code: int, font: bytes) -> bytes:
        symbol = from_symbol_font(chr(min(code, 0xFFFF)), font.decode("latin-1"))
        return rb"{\uc0\u%d }" % ord(symbol)

    data = _SYMBOL_FIELD.sub(lambda field: spelled(int(field[1]), field[2]), data)
    fonts = {n: name for n, name in _FONT.findall(data) if is_symbol_font(name.decode("latin-1"))}

    def letter(found: re.Match[bytes]) -> bytes:
        if found[2] not in fonts:
            return found[0]
        return found[1] + spelled(int(found[3], 16) if found[3] else found[4][0], fonts[found[2]])

    return _IN_FONT.sub(letter, data) if fonts else data


def _rtf_look(word: re.Match[bytes]) -> bytes:
    name, is_on = word[1], word[2] != b"0"
    if name is None:
        return word[0]
    if name in (b"v", b"deleted", b"striked"):
        return rb"\strike " if is_on else rb"\strike0 "
    if name in (b"i", b"b"):
        return rb"\expnd0 "  # a word that changes nothing, to end the one before it
    if name == b"nosupersub" or not is_on or (word[2].isdigit() and int(word[2]) < 4):
        return rb"\i0\b0 "
    return rb"\i\b0 " if name in (b"super", b"up") else rb"\i\b "


def _with_open_document_looks(data: bytes, report: Report) -> bytes:
    with (
        zipfile.ZipFile(io.BytesIO(data)) as package,
        zipfile.ZipFile(changed := io.BytesIO(), "w") as copy,
    ):
        for name in package.namelist():
            part = package.read(name) if name.endswith(".xml") or name == "mimetype" else b""
            if name == "META-INF/manifest.xml" and b"encryption-data" in part:
                raise UnreadableError("The file has a password. Save a copy without one.")
            if name == "META-INF/manifest.xml" and re.search(rb"\.chart|oleobject", part):
                report.warn(EMBEDDED_OBJECT)
            if name not in _STYLED:
                copy.writestr(name, part)
        for name in (name for name in _STYLED if name in package.NameToInfo):
            root = parse_part(package.read(name))
            for properties in root.iter(f"{_STYLE}text-properties"):
                _restyle(properties)
            _drop_hidden(root, report)
            copy.writestr(name, etree.tostring(root))
    return changed.getvalue()


def _restyle(properties: Any) -> None:
    for name in ("font-style", "font-weight"):
        properties.attrib.pop(_FORMATTING + name, None)
    if position := properties.get(f"{_STYLE}text-position"):
        is_lowered = position.startswith(("sub", "-"))
        properties.set(f"{_FORMATTING}font-style", "normal" if position[0] == "0" else "italic")
        properties.set(f"{_FORMATTING}font-weight", "bold" if is_lowered else "normal")
    if properties.get(f"{_TEXT}display") == "none":
        properties.set(f"{_STYLE}text-line-through-style", "solid")


def _drop_hidden(root: Any, report: Report) -> None:
    """Remove hidden sheets, slides and sections, and reviewers' comments."""
    hidden = root.xpath(
        "//*[local-name()='style'][*[local-name()!='text-properties']/@*"
        "[local-name()='display' and .='false' or local-name()='visibility' and .='hidden']]"
        "/@*[local-name()='name']"
    )
    for element in list(root.iter("{*}table", "{*}page", "{*}section", "{*}annotation")):
        own = {etree.QName(name).localname: value for name, value in element.attrib.items()}
        is_hidden = own.get("style-name") in hidden or own.get("display") == "none"
        if is_hidden:
            report.at(repr(own.get("name", ""))).skip("It is hidden. Unhide it to have it read.")
        if is_hidden or element.tag.endswith("annotation"):
            element.tag = "unread"
    etree.strip_elements(root, "unread", with_tail=False)


class _Writer:
    def __init__(self, document: Any) -> None:
        self._notes = {note.id: note.blocks for note in document.notes}

    def blocks(self, blocks: Iterable[Any]) -> str:
        return "".join(map(self._block, blocks))

    def _block(self, block: Any) -> str:
        match block.kind:
            case "heading" | "paragraph":
                tag = f"h{block.level}" if block.kind == "heading" else "p"
                return f"<{tag}>{self._inlines(block.content)}</{tag}>"
            case "list":
                tag = "ul" if block.list.marker == "bullet" else "ol"
                style = f'start="{block.list.start}" type="{_LIST_TYPES.get(block.list.marker, 1)}"'
                items = "".join(f"<li>{self.blocks(item.blocks)}</li>" for item in block.list.items)
                return f"<{tag} {style}>{items}</{tag}>"
            case "table":
                rows = (
                    "".join(self._cell(s.cell) for s in row if s.cell) for row in block.table.grid
                )
                return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
            case "code_block":
                return f"<pre>{escape(block.text)}</pre>"
            case "math":
                return f"<p>{_formula(block.text)}</p>"
        return self.blocks(block.blocks or ())

    def _cell(self, cell: Any) -> str:
        spans = f'rowspan="{cell.row_span}" colspan="{cell.col_span}"'
        return f"<td {spans}>{self.blocks(cell.blocks)}</td>"

    def _inlines(self, inlines: Iterable[Any]) -> str:
        # A raised number that an editor cut in two is still one number.
        return re.sub(r"</(su[bp])><\1>", "", "".join(map(self._inline, inlines)))

    def _inline(self, inline: Any) -> str:
        match inline.kind:
            case "text":
                style = inline.style
                tag = "del" if style.strike else style.italic and ("sub" if style.bold else "sup")
                text = re.sub(
                    "[\uf020-\uf0ff]", lambda c: from_symbol_font(c[0], "Wingdings"), inline.text
                )
                return f"<{tag}>{escape(text)}</{tag}>" if tag else escape(text)
            case "link" if inline.target.kind != "anchor":
                return (
                    f'<a href="{escape(inline.target.value)}">{self._inlines(inline.content)}</a>'
                )
            case "image":
                return f'<img alt="{escape(inline.alt or "")}">'
            case "note_ref":  # in brackets where it is cited: it often holds the exception
                paragraphs = (b.content or () for b in self._notes.pop(inline.note_id, ()))
                note = " ".join(map(self._inlines, paragraphs)).replace("<br>", " ").strip()
                return note and f" ({note})"
            case "math":
                return _formula(inline.text)
            case "checkbox":
                return "☑ " if inline.checked else "☐ "
            case "line_break":
                return "<br>"
        return self._inlines(inline.content or ())


def _formula(latex: str) -> str:
    """LaTeX as it is, but for the simple fractions and powers that prices have."""
    text = re.sub(r"\\frac\{([\w.]+)\}\{([\w.]+)\}", r" \1/\2", latex)
    return escape(re.sub(r"\{([\w.]+)\}", r"\1", text) if "\\" not in text else text)
