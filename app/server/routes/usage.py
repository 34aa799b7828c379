"""Whether the team uses Caselore and whether it helps. Admins only."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from caselore.admin import MAX_DAYS, Table, Usage
from caselore.server.service import context
from caselore.server.wire import Done, K, Name, Offset, reply, served_as

router = APIRouter(prefix="/v1", tags=["Usage"])

Days = Annotated[int | None, Query(ge=1, le=MAX_DAYS, description="All time if left out.")]


@router.get("/usage", response_model=Usage)
async def usage(request: Request, days: Days = None) -> Response:
    """Counts of questions, votes and drafts, as `caselore usage --json`."""
    service, caller = context(request)
    caller.require_admin()
    return reply(await service.records.run(service.lore.usage, days=days))


@router.get("/usage.csv", response_class=Response, responses=served_as("text/csv"))
async def usage_csv(request: Request, days: Days = None, by: Table = "day") -> Response:
    """One table of the counts, as `caselore usage --csv`."""
    service, caller = context(request)
    caller.require_admin()
    found = await service.records.run(service.lore.usage, days=days)
    headers = {"Content-Disposition": f'attachment; filename="usage-by-{by}.csv"'}
    return Response(found.to_csv(by).encode("utf-8-sig"), media_type="text/csv", headers=headers)


@router.get("/rejected", response_model=dict[str, Any])
async def rejected(
    request: Request, limit: Annotated[K, Query()] = 25, offset: Offset = 0
) -> Response:
    """Answers that were voted down and not yet reviewed, newest first."""
    service, caller = context(request)
    caller.require_admin()
    found = await service.records.run(service.lore.oversight.rejected, limit=limit, offset=offset)
    return reply(found)


@router.post("/rejected/{answer_id}/review", response_model=Done)
async def review_rejected(answer_id: Name, request: Request) -> Response:
    """Take an answer off the queue. Its vote still counts."""
    service, caller = context(request)
    caller.require_admin()
    await service.records.run(service.lore.oversight.review, answer_id)
    await service.audit(caller, "review_answer", answer_id)
    return reply({"ok": True})
