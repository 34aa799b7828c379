"""Past tickets: from a helpdesk's fields to a document with a problem and its resolution."""

from caselore.ingest.tickets.zendesk import zendesk_ticket

__all__ = ["zendesk_ticket"]
