"""Helpdesks' webhooks. They carry no key: each is checked against its source's secret."""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from caselore.notes.service import ForgedWebhookError
from caselore.server.errors import HttpError
from caselore.server.service import context
from caselore.server.wire import Done, reply

router = APIRouter(tags=["Helpdesks"])


@router.post("/hooks/{source}", response_model=Done)
async def helpdesk_webhook(source: str, request: Request) -> Response:
    """Queue a ticket for a private note. 401 without the helpdesk's signature or secret."""
    notes, body = context(request)[0].lore.notes, await request.body()
    try:
        # Not in one of the reps' lanes, which refuse work when they are full.
        await run_in_threadpool(notes.receive, source, request.headers, body)
    except ForgedWebhookError as error:
        raise HttpError(401, error.code, str(error)) from error
    return reply({"ok": True})


@router.head("/hooks/{source}", include_in_schema=False)
async def webhook_address() -> Response:
    """Intercom tries an address with HEAD before it accepts it."""
    return Response()
