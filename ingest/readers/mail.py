"""EML and mbox files. Each message is a document, and so is each attachment that can be read."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from email import message_from_bytes
from email.message import Message
from email.utils import parsedate_to_datetime

from caselore.core.clock import timestamp
from caselore.core.dates import parse_timestamp
from caselore.core.decoding import decode_text
from caselore.core.documents import Block, Document
from caselore.core.errors import UnreadableError
from caselore.ingest.jobs import FileJob
from caselore.ingest.readers.formats import is_supported, read_documents, suffix_of
from caselore.ingest.readers.layout import links_of
from caselore.ingest.readers.mail_parts import Attachment, header_text, read_parts
from caselore.ingest.readers.quoting import SeenText, split_history
from caselore.ingest.readers.report import Report

# A body's own "From " lines are not always escaped, so ask for a time and a header after it.
_SEPARATOR = re.compile(rb"^From (?:[^\n]*\d:\d\d[^\n]*|\S* *\r?)\n(?=[\w-]+:)", re.MULTILINE)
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


def read(job: FileJob, report: Report) -> Iterator[Document]:
    is_mailbox = suffix_of(job.relative_path) == ".mbox"
    mails: dict[str, _Mail] = {}
    for number, raw in enumerate(_messages(job.data, is_mailbox=is_mailbox), 1):
        here = report.at(f"message {number}") if is_mailbox else report
        with here.catching():
            message = message_from_bytes(raw)
            doc_id = job.doc_id
            if is_mailbox:
                # Not its position, which changes when an earlier message is deleted.
                doc_id += "#" + _digest(header_text(message, "message-id").encode() or raw.strip())
                if doc_id in mails:  # a second copy, or a sender that repeats its ids
                    doc_id += "-" + _digest(raw.strip())
            mails[doc_id] = _read_message(job, here, message, doc_id)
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
            # The message that it quotes may be another file. Publishing then leaves this copy out.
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
    start = 0
    for separator in (*_SEPARATOR.finditer(data), None):
        if raw := data[start : separator.start() if separator else None]:
            yield _ESCAPED_FROM.sub(rb"\1", raw)
        start = separator.end() if separator else start


def _read_message(job: FileJob, report: Report, message: Message, doc_id: str) -> _Mail:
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
    )
    attached = [
        found
        for position, attachment in enumerate(attachments, 1)
        for found in _read_attachment(job, report, document, position, attachment)
    ]
    return _Mail(document, history, _message_key(message, "in-reply-to"), attached, report)


def _date(written: str) -> str | None:
    try:
        return timestamp(parsedate_to_datetime(written))
    except (ValueError, OverflowError):
        return parse_timestamp(written)


def _read_attachment(
    job: FileJob, report: Report, mail: Document, position: int, attachment: Attachment
) -> Iterator[Document]:
    report = report.at(f"attachment {attachment.name!r}", nested=True)
    if report.depth > job.limits.max_nesting:
        report.fail(
            f"Attachments are nested more than {job.limits.max_nesting} deep. "
            "Save this one as a file, or raise reading.max_nesting."
        )
        return
    if not attachment.data and is_supported(attachment.name):
        report.skip("The attachment is empty.")
        return
    settings = {"base_url": None, "encoding": attachment.charset or job.source.encoding}
    inner = replace(
        job,
        relative_path=attachment.name,
        data=attachment.data,
        source=job.source.model_copy(update=settings),
    )
    for document in read_documents(inner, report):
        # Numbered, because a file's name can be a customer's and ids are not redacted.
        rest = document.doc_id.removeprefix(inner.doc_id)
        yield replace(
            document,
            doc_id=f"{mail.doc_id}#attachment-{position}{rest}",
            kind=mail.kind,
            audience="internal",
            url=None,
            updated_at=document.updated_at or mail.updated_at,
            metadata={**document.metadata, "attached_to": mail.title},
        )
