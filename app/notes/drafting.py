"""Asking about a ticket, and making its note from the answer."""

import re
import socket
from collections.abc import Generator
from contextlib import closing

from caselore.answer.events import Drafted
from caselore.core.records import Answer
from caselore.core.settings.serving import ServerSettings
from caselore.ingest.sources.helpdesk import Helpdesk
from caselore.models.chat import Waiting
from caselore.notes.compose import cited_sources, compose_note, console_link
from caselore.notes.message import Message
from caselore.pipelines.ask import AskRequest, ask
from caselore.pipelines.context import Context

USER = "notes"  # the name under which the notes' questions are logged


def answers_to(
    context: Context, helpdesk: Helpdesk, message: Message, doc_id: str, *, record: bool
) -> Generator[Waiting, None, tuple[Answer, Answer]]:
    """The answer for the rep, and the draft for the customer, from one writing."""
    sources = helpdesk.sources_for_drafts()
    request = AskRequest(
        text=message.text,
        subject=message.subject,
        thread=message.thread,
        customer_name=message.customer_name,
        facts=message.facts,
        filter={"source": sources} if sources else None,
        with_draft=True,
        user=USER,
        front_door="helpdesk",
        ticket=doc_id,
        dry_run=not record,
    )
    with closing(ask(context, request)) as events:
        for event in events:
            if isinstance(event, Waiting):
                yield event
            elif isinstance(event, Drafted):
                draft = event.answer
            elif isinstance(event, Answer):
                for_rep = event
    return for_rep, draft


def note_of(
    context: Context,
    message: Message,
    doc_id: str,
    answers: tuple[Answer, Answer],
    console_url: str,
) -> str:
    for_rep, draft = answers
    cited = cited_sources(for_rep)
    found = (*cited, *for_rep.similar_tickets)
    internal = [hit for hit in found if hit.audience == "internal" and hit.doc_id != doc_id]
    question = message.text if message.thread else f"{message.subject}\n\n{message.text}".strip()
    link = console_link(console_url, doc_id, context.redact(question))
    is_apart = for_rep.method == "generated" and any(hit in internal for hit in cited)
    written = re.sub(r" ?(?:\[\d+\])+", "", for_rep.answer) if is_apart else ""
    return compose_note(
        draft, internal, for_rep=written, console_link=link, reference=message.reference
    )


def url_of(server: ServerSettings) -> str:
    host = socket.gethostname() if server.host in ("0.0.0.0", "::") else server.host
    return f"http://{f'[{host}]' if ':' in host else host}:{server.port}"
