"""Outlook's .msg files, rewritten as ordinary e-mail for the mail reader."""

from email.message import EmailMessage
from email.utils import format_datetime

from oxmsg import Message

from caselore.core.errors import UnreadableError
from caselore.core.office import OLE
from caselore.ingest.readers.job import Report

_MESSAGE_ID, _IN_REPLY_TO, _COMPRESSED_RTF = 0x1035, 0x1042, 0x1009
_SHORT_FILE_NAME, _CONTENT_ID = 0x3704, 0x3712


def as_email(data: bytes, report: Report) -> tuple[bytes, list[str]]:
    """The message as an .eml file, and its sender and recipients as "Name" <address>."""
    if not data.startswith(OLE):
        return data, []  # some programs save ordinary e-mail under this suffix
    saved = Message.load(data)
    if "SMIME" in saved.message_class and "MultipartSigned" not in saved.message_class:
        raise UnreadableError("The message is encrypted. Decrypt it in Outlook, and save it again.")
    message = EmailMessage()
    message["Subject"] = " ".join(saved.subject.split())
    if saved.sent_date:
        message["Date"] = format_datetime(saved.sent_date)
    for header, key in (("Message-ID", _MESSAGE_ID), ("In-Reply-To", _IN_REPLY_TO)):
        if value := saved.properties.str_prop_value(key) or saved.message_headers.get(header):
            message[header] = "".join(value.split())
    message.set_content(saved.body or "")
    if saved.html_body:
        message.add_alternative(saved.html_body, subtype="html")
    elif not saved.body and saved.properties.binary_prop_value(_COMPRESSED_RTF):
        raise UnreadableError(
            "The message has its text only in Outlook's own format. Save it as .eml."
        )
    for attachment in saved.attachments:
        name = attachment.file_name or attachment.properties.str_prop_value(_SHORT_FILE_NAME) or ""
        is_logo = attachment.properties.str_prop_value(_CONTENT_ID) and "image" in (
            attachment.mime_type or ""
        )
        if not attachment.file_bytes:
            report.skip("An attached Outlook item is not read. Save it as a file of its own.")
        elif not is_logo:
            message.add_attachment(
                attachment.file_bytes, "application", "octet-stream", filename=name
            )
    people = [saved.sender or "", *(f'"{r.name}" <{r.email_address}>' for r in saved.recipients)]
    return bytes(message), people
