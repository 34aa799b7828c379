"""Asking about a ticket, and making its note from the answer."""

import socket
from collections.abc import Generator
from contextlib import closing

from caselore.answer.events import Drafted
from caselore.core.records import Answer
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
    helpdesk: Helpdesk,
    message: Message,
    doc_id: str,
    answers: tuple[Answer, Answer],
) -> str:
    for_rep, draft = answers
    found = (*cited_sources(for_rep), *for_rep.similar_tickets)
    internal = [hit for hit in found if hit.audience == "internal" and hit.doc_id != doc_id]
    server = context.settings.server
    host = socket.gethostname() if server.host in ("0.0.0.0", "::") else server.host
    own_url = f"http://{f'[{host}]' if ':' in host else host}:{server.port}"
    console_url = helpdesk.options.console_url or own_url
    question = message.text if message.thread else f"{message.subject}\n\n{message.text}".strip()
    link = console_link(console_url, doc_id, context.redact(question))
    return compose_note(draft, internal, console_link=link, reference=message.reference)
