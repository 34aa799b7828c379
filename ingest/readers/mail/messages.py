"""EML, mbox and MSG files. Each message is a document, and so is each readable attachment."""

import hashlib
import mailbox
import mimetypes
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from email import errors, message_from_bytes, policy
from email.message import Message
from email.utils import getaddresses, parsedate_to_datetime
from pathlib import PureWindowsPath

from caselore.core.clock import timestamp
from caselore.core.dates import parse_timestamp
from caselore.core.decoding import clean_text, decode_text, known_encoding
from caselore.core.documents import Block, Document
from caselore.core.errors import UnreadableError
from caselore.ingest.readers.article import resolve_links
from caselore.ingest.readers.html.blocks import Element, element_blocks, parse_html
from caselore.ingest.readers.inner import ReadInner, is_too_deep
from caselore.ingest.readers.job import FileJob, Report
from caselore.ingest.readers.layout import links_of
from caselore.ingest.readers.mail.outlook import as_email
from caselore.ingest.readers.mail.quoting import SeenText, split_history
from caselore.ingest.readers.text import paragraphs
from caselore.ingest.tickets.privacy import has_personal_address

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


# A body's own "From " lines are not always escaped, and `mailbox` would split at each.
_BODY_FROM = re.compile(rb"^From (?!(?:[^\n]*\d:\d\d[^\n]*|\S* *\r?)\n[\w-]+:)", re.MULTILINE)
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)
_REPLY = re.compile(r"(?:re|aw|sv|fwd?|wg|tr) ?:", re.IGNORECASE)
_USUAL_HEADERS = ("from", "to", "subject", "date", "content-type", "message-id")


@dataclass(frozen=True)
class _Mail:
    document: Document  # with its writer's own words alone
    history: list[Block]
    answers: str | None  # the key of the message that it replies to
    attached: list[Document]
    report: Report


def read(job: FileJob, report: Report, *, read_inner: ReadInner) -> Iterator[Document]:
    is_mailbox = job.relative_path.lower().endswith(".mbox")
    data, people = as_email(job.data, report)
    mails: dict[str, _Mail] = {}
    for number, raw in enumerate(_messages(data, is_mailbox=is_mailbox), 1):
        here = report.at(f"message {number}") if is_mailbox else report
        with here.catching():
            message = message_from_bytes(raw)
            doc_id = job.doc_id
            if is_mailbox:
                # Not its position, which changes when an earlier message is deleted.
                doc_id += "#" + _digest(header_text(message, "message-id").encode() or raw.strip())
                if doc_id in mails:  # a second copy, or a sender that repeats its ids
                    doc_id += "-" + _digest(raw.strip())
            headers = [header_text(message, name) for name in ("from", "to", "cc", "reply-to")]
            names = _correspondents([*people, *headers])
            mails[doc_id] = _read_message(job, here, message, doc_id, names, read_inner)
    seen = SeenText()
    for mail in mails.values():
        seen.add(mail.document.text)
    for mail in mails.values():
        history = tuple(seen.only_new(mail.history))
        stands_apart = bool(mail.answers and history) and not is_mailbox
        blocks = mail.document.blocks + (() if stands_apart else history)
        if mail.document.title or any(block.text for block in blocks):
            yield replace(mail.document, blocks=blocks)
        elif not (mail.attached or history):
            say = mail.report.skip if is_mailbox else mail.report.fail
            say("The message has no text of its own. Remove it.")
        if stands_apart:
            # The message that it quotes may be another file. Publishing then drops a mere copy.
            doc_id, metadata = f"{mail.document.doc_id}#quoted", {"copy_of": mail.answers}
            yield replace(mail.document, doc_id=doc_id, blocks=history, metadata=metadata)
        yield from mail.attached


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def _message_key(message: Message, header: str) -> str | None:
    """A Message-ID as a hash, because it can hold an address."""
    found = re.search(r"[^<>\s]+@[^<>\s]+", header_text(message, header))
    return f"m{_digest(found[0].encode())}" if found else None


def _messages(data: bytes, *, is_mailbox: bool) -> Iterator[bytes]:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = decode_text(data).encode()
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not is_mailbox:
        yield data
        return
    with tempfile.TemporaryFile() as file:  # it has no name, so a crash leaves no mail behind
        file.write(b"From -\n" + _BODY_FROM.sub(b">From ", data))
        file.flush()
        with closing(mailbox.mbox(f"/dev/fd/{file.fileno()}")) as box:
            for raw in filter(None, map(box.get_bytes, box.iterkeys())):
                yield _ESCAPED_FROM.sub(rb"\1", raw)


def _read_message(
    job: FileJob,
    report: Report,
    message: Message,
    doc_id: str,
    people: tuple[str, ...],
    read_inner: ReadInner,
) -> _Mail:
    if not any(name in message for name in _USUAL_HEADERS):
        raise UnreadableError("It has no e-mail headers. Save it again from the mail program.")
    blocks, attachments = read_parts(message, report, job.source.encoding)
    subject = header_text(message, "subject")
    is_reply = "in-reply-to" in message or bool(_REPLY.match(subject))
    own, history = split_history(blocks, is_reply=is_reply)
    opening = Block("paragraph", "\n\n".join(block.text for block in own), links=links_of(own))
    document = Document(
        doc_id=doc_id,
        source=job.origin,
        title=subject,
        blocks=(opening,),
        kind=job.source.kind or "ticket",
        audience="internal",
        updated_at=_date(header_text(message, "date")),
        metadata={"message": key} if (key := _message_key(message, "message-id")) else {},
        people=people,
    )
    attached = [
        found
        for position, attachment in enumerate(attachments, 1)
        for found in _read_attachment(job, report, document, position, attachment, read_inner)
    ]
    return _Mail(document, history, _message_key(message, "in-reply-to"), attached, report)


def _correspondents(headers: list[str]) -> tuple[str, ...]:
    """The names in a message's headers, less those of teams' mailboxes such as support@."""
    pairs = (pair for header in headers for pair in getaddresses([header]))
    return tuple(
        dict.fromkeys(
            name
            for name, address in pairs
            if name and ("@" not in address or has_personal_address(address))
        )
    )


def _date(written: str) -> str | None:
    try:
        return timestamp(parsedate_to_datetime(written))
    except (ValueError, OverflowError):
        return parse_timestamp(written)


def _read_attachment(
    job: FileJob,
    report: Report,
    mail: Document,
    position: int,
    attachment: Attachment,
    read_inner: ReadInner,
) -> Iterator[Document]:
    report = report.at(f"attachment {attachment.name!r}", nested=True)
    if is_too_deep(job, report):
        return
    if attachment.name.lower().endswith((".json", ".jsonl", ".ndjson")):
        report.skip("Attached JSON is not read. Save it in the source folder to have it read.")
        return
    # As an article: an attached export is part of its e-mail, and must replace no ticket.
    encoding = attachment.charset or job.source.encoding
    settings = {"base_url": None, "encoding": encoding, "kind": "article"}
    inner = replace(
        job,
        relative_path=attachment.name,
        data=attachment.data,
        source=job.source.model_copy(update=settings),
    )
    for document in read_inner(inner, report):
        # Numbered, because a file's name can be a customer's and ids are not redacted.
        rest = document.doc_id.removeprefix(inner.doc_id)
        rest = f"-{_digest(rest.encode())}" if "/" in rest else rest  # a member of an archive
        yield replace(
            document,
            doc_id=f"{mail.doc_id}#attachment-{position}{rest}",
            kind=mail.kind,
            audience="internal",
            url=None,
            people=mail.people + document.people,
            updated_at=document.updated_at or mail.updated_at,
            metadata={**document.metadata, "attached_to": mail.title},
        )
