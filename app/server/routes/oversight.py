"""The state of the knowledge: its freshness for everyone, and the details for admins."""

from typing import Any

from fastapi import APIRouter, Request, Response

from caselore.server.service import context
from caselore.server.wire import reply

router = APIRouter(prefix="/v1", tags=["Oversight"])

_FOR_REPS = ("snapshot", "documents", "chunks", "stale")


@router.get("/status", response_model=dict[str, Any])
async def status(request: Request) -> Response:
    """What is live. An admin gets all of `caselore status --json`."""
    service, caller = context(request)
    found = await service.records.run(service.lore.status)
    if caller.role != "admin":
        found = {name: found.get(name) for name in _FOR_REPS}
    return reply(found)
