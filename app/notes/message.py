"""The customer's message that a ticket is waiting on, if there is one."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from caselore.core.dates import parse_timestamp
from caselore.core.records import Turn
from caselore.core.tables import column_key
from caselore.core.text.limits import shortened
from caselore.core.text.ticket import question_in
from caselore.ingest.tickets import OWN_NOTE_MARK, Reply, TicketRecord, helpdesk_record
from caselore.ingest.tickets.conversation import read_conversation
from caselore.ingest.tickets.markup import field_block
from caselore.ingest.tickets.record import names_of, text_of
from caselore.ingest.tickets.resolution import says_it_failed, stage_of, substance
from caselore.ingest.tickets.vendors import flatten

_LONGEST_THREAD = 10
_LONGEST_SUBJECT = 500
_LONGEST_FACT = 100
_MOST_FACTS = 10
# Other fields and tags can say what the team thinks of a customer, which no draft may draw on.
_FACT = re.compile(
    r"(?:cf_)?((?:(?:app|product|software|os|subscription)_)?"
    r"(?:plan|product|edition|version|platform|os|operating_system|device|browser))"
)


class NothingToAnswerError(Exception):
    """The ticket needs no note. The message says why, and quotes nothing."""


@dataclass(frozen=True)
class Message:
    reference: str  # the same for the same message, and written in its note
    written_at: str
    text: str  # all that the customer said since a rep last replied
    subject: str
    thread: tuple[Turn, ...]
    customer_name: str
    facts: Mapping[str, str]
    has_note: bool


def waiting_message(ticket: Mapping[str, Any], fact_fields: Mapping[str, str]) -> Message:
    """The message to answer. Raises NothingToAnswerError if nobody is waiting for a reply."""
    record = helpdesk_record(ticket)
    if stage_of(record.status) in ("done", "dropped"):
        raise NothingToAnswerError("The ticket is solved or closed.")
    spoken = [reply for reply in record.replies if _is_spoken(reply)]
    if spoken and not spoken[-1].by_customer:
        raise NothingToAnswerError("A rep has already replied.")
    opened_at = parse_timestamp(record.dates.get("created", "")) or ""
    written_at = spoken[-1].written_at if spoken else opened_at
    at_once = sum(reply.by_customer and reply.written_at == written_at for reply in spoken)
    reference = hashlib.sha256(f"{record.id} {written_at} {at_once}".encode()).hexdigest()[:12]
    notes = [reply for reply in record.replies if _is_own_note(reply)]
    has_note = any(reference in note.text for note in notes)
    *history, last = _turns(record)
    before_last = spoken[-2].written_at if len(spoken) > 1 else opened_at
    follows_a_note = any(before_last <= note.written_at <= written_at for note in notes)
    # What a note has already answered is not new, though no rep has replied to it yet.
    new = field_block(spoken[-1].text).text if spoken and follows_a_note else last.text
    if last.role != "user" or ((history or notes) and not (has_note or _asks_something(new))):
        raise NothingToAnswerError("The customer's last message asks nothing new.")
    subject = field_block(record.subject).text
    return Message(
        reference=reference,
        written_at=written_at,
        text=last.text,
        subject="" if subject == (history or [last])[0].text else subject[:_LONGEST_SUBJECT],
        thread=tuple(history[-_LONGEST_THREAD:]),
        customer_name=_requester_of(ticket),
        facts=_facts(record, fact_fields),
        has_note=has_note,
    )


def _requester_of(ticket: Mapping[str, Any]) -> str:
    """Intercom lists its contacts by id, and names the one who wrote the first message."""
    source = ticket.get("source")
    author = (source.get("author") or {}) if isinstance(source, dict) else {}
    contact = author if author.get("type") in ("user", "lead", "contact") else None
    names = names_of([flatten(ticket).get("requester"), contact])
    return next((name for name in names if "@" not in name), "")[:_LONGEST_FACT]


def _facts(record: TicketRecord, fields: Mapping[str, str]) -> dict[str, str]:
    """The values of the fields that the team has named, or else of those with a telling name."""
    telling = {found[1]: key for key in record.other if (found := _FACT.fullmatch(key))}
    known = {column_key(key): text_of(value) for key, value in record.other.items()}
    facts = [(name, known.get(column_key(key))) for name, key in (fields or telling).items()]
    return {name: value[:_LONGEST_FACT] for name, value in facts[:_MOST_FACTS] if value}


def _is_spoken(reply: Reply) -> bool:
    """Whether a person wrote it for the other side to read."""
    return bool(reply.is_public) and not reply.is_automatic


def _is_own_note(reply: Reply) -> bool:
    return not reply.is_public and OWN_NOTE_MARK in reply.text


def _turns(record: TicketRecord) -> list[Turn]:
    """The exchange, with what one side said in a row as one turn."""
    conversation = read_conversation(record)
    opening = conversation.problem.text or field_block(record.subject).text
    said = [Turn("user", opening)] if opening else []
    said += [
        Turn("user" if reply.by_customer else "assistant", block.text)
        for reply, block in conversation.messages
        if _is_spoken(reply)
    ]
    turns: list[Turn] = []
    for turn in said:
        is_continued = turns and turns[-1].role == turn.role
        # Whatever followed the earlier message's signature would be taken for a part of it.
        before = f"{question_in(turns.pop().text)}\n\n" if is_continued else ""
        turns.append(Turn(turn.role, shortened(before + turn.text)))
    if not turns:
        raise NothingToAnswerError("The ticket has no text.")
    return turns


def _asks_something(text: str) -> bool:
    return "?" in text or says_it_failed(text) or substance(text) > 0
