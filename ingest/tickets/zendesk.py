"""A ticket as Zendesk's API gives it."""

from collections.abc import Mapping
from typing import Any

from caselore.core.documents import Document
from caselore.ingest.tickets.columns import ColumnMap
from caselore.ingest.tickets.document import ticket_document
from caselore.ingest.tickets.record import flatten, to_record


def zendesk_ticket(ticket: Mapping[str, Any], *, source_name: str, origin: str) -> Document:
    """The document for a ticket with its `comments`, oldest first. It is not yet redacted.

    Raises UnreadableError for a ticket with no text at all.
    """
    fields = flatten(ticket)
    record = to_record(list(fields.items()), ColumnMap.recognise(list(fields)))
    return ticket_document(record, source_name=source_name, origin=origin)
