"""Bytes to text, in whichever encoding a file was saved."""

import codecs
import re
import unicodedata

from caselore.core.errors import UnreadableError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Programs that write these labels mean the larger set.
_SUPERSETS = {
    "iso8859-1": "cp1252",
    "ascii": "cp1252",
    "shift_jis": "cp932",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "big5": "cp950",
    "iso2022_jp": "iso2022_jp_ext",
}
_ALIASES = {"windows-874": "cp874", "x-sjis": "cp932", "iso-8859-8-i": "iso8859-8"}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f]")
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ufeff\ufdd0-\ufdef\ufffe\uffff\ud800-\udfff]"
)
_LINE_END = re.compile(r"\r\r?\n|[\r\x0b\x0c\x85\u2028\u2029]")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}[mK]")  # in output pasted from a terminal
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_SAMPLE = 65536


def decode_text(data: bytes, encoding: str | None = None) -> str:
    """Decode by the byte-order mark, else as UTF-8, else by `encoding`, else by detection.

    Valid UTF-8 beats `encoding`, so that one setting serves a folder of old and new files.
    Line ends come back as "\\n".
    """
    text = _decode(data, encoding).lstrip("\ufeff").rstrip("\x00\x1a")
    sample = text[:_SAMPLE]
    if len(_CONTROL.findall(sample)) > 2 + len(sample) // 50:
        raise UnreadableError(
            "The file holds binary data, not text. Give it the right suffix, or save it as UTF-8."
        )
    return re.sub(r"\r\r?\n|\r", "\n", text) if "\r" in text else text


def known_encoding(label: str | None) -> str | None:
    """Python's name for a charset that a file declares, or None if there is no such charset."""
    try:
        name = codecs.lookup(_ALIASES.get((label or "").lower(), label or "")).name
        b"    ".decode(name, "replace")  # refuses codecs that are not for text, such as "hex"
    except (LookupError, ValueError):
        return None
    return _SUPERSETS.get(name, name)


def clean_text(text: str) -> str:
    """Drop what cannot be seen or stored, and spell ligatures and accents one way."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return text
    text = _INVISIBLE.sub("", _COLOUR.sub("", _LINE_END.sub("\n", text)))
    text = text.replace("\xa0", " ").replace("\u202f", " ")
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return unicodedata.normalize("NFC", text)


def without_code_fence(text: str) -> str:
    """Data that was copied from a chat or a README, less the fence around it."""
    fenced = re.fullmatch(r"\s*```\w*\n(.*\n)```\s*", text, re.DOTALL)
    return fenced[1] if fenced else text


def _decode(data: bytes, encoding: str | None) -> str:
    named = known_encoding(encoding)
    if encoding and not named:
        raise UnreadableError(f"{encoding!r} is not an encoding. Use a name such as cp1252.")
    wide = next((name for mark, name in _MARKS if data.startswith(mark)), _wide_encoding(data))
    if wide:
        return data.decode(wide, "replace")
    if data.isascii() and (b"\x1b$B" in data or (named or "").startswith(("iso2022", "utf-7"))):
        return data.decode(named or "iso2022_jp_ext", "replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        pass
    if named and not named.startswith("utf"):
        return data.decode(named, "replace")
    lenient = data.decode("utf-8", "surrogateescape")
    stray = len(re.findall("[\udc80-\udcff]", lenient))
    whole = len(re.findall("[^\x00-\x7f\udc80-\udcff]", lenient))
    if whole >= stray or data.startswith(codecs.BOM_UTF8):  # UTF-8 with a few bytes pasted in
        return re.sub("[\udc80-\udcff]+", _as_western, lenient)
    from caselore.core.legacy_encodings import guess_encoding

    return data.decode(guess_encoding(data), "replace")


def _as_western(stray: re.Match[str]) -> str:
    return stray[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace")


def _wide_encoding(data: bytes) -> str | None:
    """Recognise UTF-16 and UTF-32 without a mark, by where their zero bytes fall."""
    sample = data[:_SAMPLE]
    if len(sample) < 4 or b"\x00" not in sample:
        return None
    zeros = [sample[i::4].count(0) / len(sample[i::4]) for i in range(4)]
    if min(zeros[2:]) > 0.9 and zeros[0] < 0.5:
        return "utf-32-le"
    if min(zeros[:2]) > 0.9 and zeros[3] < 0.5:
        return "utf-32-be"
    even, odd = zeros[0] + zeros[2], zeros[1] + zeros[3]
    if max(even, odd) > max(0.1, 5 * min(even, odd)) and sample.count(0) > 1:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None
