"""The parts of one e-mail: its headers, its body and its attachments."""

import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from email import errors, policy
from email.message import Message
from pathlib import PureWindowsPath

from caselore.core.decoding import clean_text, decode_text, known_encoding
from caselore.core.documents import Block
from caselore.core.errors import UnreadableError
from caselore.ingest.readers.html import Element, element_blocks, parse_html
from caselore.ingest.readers.links import resolve_links
from caselore.ingest.readers.report import Report
from caselore.ingest.readers.text import paragraphs

_ENCRYPTED = "The message is encrypted. Decrypt it in the mail program, and save it again."
_CITED = "//blockquote[@type='cite' or contains(@class, 'quote')][not(ancestor::blockquote)]"
_CHARSET_OF_WORD = re.compile(r"=\?([\w-]+)\?(?=[bBqQ]\?)")


@dataclass(frozen=True)
class Attachment:
    name: str
    data: bytes
    charset: str | None


def header_text(message: Message, name: str) -> str:
    raw = next((value for key, value in message.raw_items() if key.lower() == name), "")
    return _decoded(raw, known_encoding(message.get_content_charset()))


def _decoded(header: str, charset: str | None) -> str:
    """Decode encoded words, and the raw bytes that many senders put in headers instead."""
    text = " ".join(decode_text(header.encode("utf-8", "surrogateescape"), charset).split())
    text = _CHARSET_OF_WORD.sub(lambda word: f"=?{known_encoding(word[1]) or 'utf-8'}?", text)
    return " ".join(clean_text(str(policy.default.header_factory("subject", text))).split())


def read_parts(
    message: Message, report: Report, encoding: str | None
) -> tuple[list[Block], list[Attachment]]:
    attachments: list[Attachment] = []

    def body(part: Message) -> list[Block]:
        kind = part.get_content_type()
        if kind == "multipart/encrypted" or (kind.endswith("pkcs7-mime") and part is message):
            raise UnreadableError(_ENCRYPTED)
        if any(isinstance(defect, errors.CloseBoundaryNotFoundDefect) for defect in part.defects):
            report.warn("The message ends early, so its last part may be cut. Save it again.")
        children = part.get_payload()
        if kind.startswith("multipart/") and isinstance(children, list):
            bodies = [body(child) for child in children if isinstance(child, Message)]
            if kind == "multipart/alternative" and bodies:
                # The last is the richest, unless it only says to view the message elsewhere.
                sizes = [sum(len(block.text) for block in blocks) for blocks in bodies]
                return [b for b, n in zip(bodies, sizes, strict=True) if 3 * n >= max(sizes)][-1]
            return [block for blocks in bodies for block in blocks]
        is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
        if is_text and not part.get_filename() and part.get_content_disposition() != "attachment":
            return _text_blocks(part, encoding)
        if not (kind.startswith("image/") and part.get("content-id")):  # logos in signatures
            attachments.append(_attachment(part))
        return []

    return list(resolve_links(body(message), None)), attachments


def _content(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _attachment(part: Message) -> Attachment:
    charset = known_encoding(part.get_content_charset())
    name = PureWindowsPath(_decoded(part.get_filename() or "", charset)).name or "attachment"
    if part.get_content_type() == "message/rfc822" and part.is_multipart():
        inner = part.get_payload(0)
        data = inner.as_bytes() if isinstance(inner, Message) else b""
        return Attachment(name.removesuffix(".eml") + ".eml", data, None)
    if "." not in name:
        name += mimetypes.guess_extension(part.get_content_type()) or ""
    return Attachment(name, _content(part), charset)


def _text_blocks(part: Message, encoding: str | None) -> list[Block]:
    charset = known_encoding(part.get_content_charset()) or encoding
    text = clean_text(decode_text(_content(part), charset))
    if text.lstrip().startswith("-----BEGIN PGP MESSAGE-----"):
        raise UnreadableError(_ENCRYPTED)
    if part.get_content_type() == "text/html":
        return list(_html_blocks(parse_html(text)))
    if str(part.get_param("format")).lower() == "flowed":
        space = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?<!--)(?<=[^\n>]) \n(?![>\n])", space, text)
    return [Block("paragraph", paragraph) for paragraph in paragraphs(text)]


def _html_blocks(root: Element) -> Iterator[Block]:
    """Blocks with cited text marked by ">", as it is in plain text."""
    cited = []
    for quote in root.xpath(_CITED):
        cited += element_blocks(quote)
        quote.clear(keep_tail=True)
    yield from element_blocks(root)
    for block in cited:
        yield replace(block, text=re.sub(r"(?m)^", "> ", block.text))
