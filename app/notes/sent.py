"""What became of a note's draft: the rep's public reply, compared with it."""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from typing import Any

from caselore.core.text.email import without_courtesies
from caselore.ingest.tickets import OWN_NOTE_MARK, helpdesk_record
from caselore.ingest.tickets.markup import field_block
from caselore.ingest.tickets.resolution import stage_of
from caselore.notes.compose import DRAFT_HEADING, TEAM_HEADING
from caselore.state.usage import DraftOutcome

_MOST_WORDS = 1500
_LEAST_RUN = 3  # words; any two replies share shorter runs
_KEPT = 1 / 3  # of the draft, or of the reply


def fate_of_draft(ticket: Mapping[str, Any], reference: str) -> DraftOutcome | None:
    """How the draft in the note with this reference was used. None while nobody has replied.

    The ticket holds both texts, so neither is stored.
    """
    record, draft = helpdesk_record(ticket), None
    for reply in record.replies:
        if not reply.is_public and OWN_NOTE_MARK in reply.text and reference in reply.text:
            note = field_block(reply.text).text
            draft = note.partition(DRAFT_HEADING)[2].partition(TEAM_HEADING)[0]
        elif draft and reply.is_public and not (reply.by_customer or reply.is_automatic):
            return compared(draft, field_block(reply.text).text)
    return "dropped" if draft and stage_of(record.status) in ("done", "dropped") else None


def compared(draft: str, sent: str) -> DraftOutcome:
    """A greeting, a signature and the layout are no edits. One changed word is."""
    drafted, written = (
        re.findall(r"\w+", without_courtesies(text.strip()).casefold())[:_MOST_WORDS]
        for text in (draft, sent)
    )
    if drafted == written:
        return "copied"
    runs = SequenceMatcher(None, drafted, written, autojunk=False).get_matching_blocks()
    kept = sum(run.size for run in runs if run.size >= _LEAST_RUN)
    return "edited" if kept and kept >= _KEPT * min(len(drafted), len(written)) else "dropped"
