"""The source of a mail, with its encodings and parts, as a few headers and a readable body."""

import re
from email import message_from_string
from email.errors import MessageError
from email.header import decode_header, make_header
from email.message import Message

_IS_SOURCE = re.compile(
    r"(?i)(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+){1,200}?content-type: *(?:text|multipart)/"
)
_HEADERS = ("From", "Subject", "Auto-Submitted")
_LONGEST_HEADER = 1000
_MOST_PARTS = 50  # the parser recurses, and tries every open boundary on every line


def decoded(text: str) -> str:
    """The mail as its reader would see it. Any other text is left as it is."""
    if not _IS_SOURCE.match(text) or text.lower().count("content-type") > _MOST_PARTS:
        return text
    try:
        message = message_from_string(text)
        parts = [part for part in message.walk() if not part.get_filename()]
        bodies = (
            _body(part)
            for kind in ("text/plain", "text/html")
            for part in parts
            if part.get_content_type() == kind
        )
        body = next(filter(None, bodies), "")
        headers = [f"{name}: {_header(message, name)}" for name in _HEADERS if name in message]
    except (MessageError, LookupError, ValueError):
        return text
    # Without a From line, these are the headers of an HTTP request that the customer shows us.
    return "\n".join([*headers, "", body]) if body and "From" in message else text


def _header(message: Message, name: str) -> str:
    value = " ".join(str(message[name]).split())[:_LONGEST_HEADER]
    return str(make_header(decode_header(value))) if value.isascii() else value


def _body(part: Message) -> str:
    if str(part["Content-Transfer-Encoding"]).lower() not in ("quoted-printable", "base64"):
        return str(part.get_payload()).strip()
    payload = part.get_payload(decode=True)
    assert isinstance(payload, bytes)
    return payload.decode(part.get_content_charset("utf-8"), errors="replace").strip()
