"""The state of the knowledge: its freshness for every rep, and the details for admins."""

from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from caselore.core.errors import NotFoundError
from caselore.server.service import context
from caselore.server.wire import Body, DocId, Done, K, reply, served_as

router = APIRouter(prefix="/v1", tags=["Oversight"])

_FOR_REPS = ("snapshot", "documents", "chunks", "published_at", "stale")


class GapBody(Body):
    ids: list[DocId] = Field(min_length=1, max_length=200, description="The entry's `ids`.")


@router.get("/status", response_model=dict[str, Any])
async def status(request: Request) -> Response:
    """What is live, and which sources are stale. An admin gets all of `caselore status --json`."""
    service, caller = context(request)
    found = await service.records.run(service.lore.status)
    if caller.role != "admin":
        sources = [{"name": each["name"], "stale": each["stale"]} for each in found["sources"]]
        found = {name: found[name] for name in _FOR_REPS} | {"sources": sources}
    return reply(found | {"llm": service.lore.oversight.has_language_model})


@router.get("/losses", response_model=dict[str, Any])
async def losses(request: Request) -> Response:
    """What the last ingest could not read, or read with a loss, by cause. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    return reply((await service.records.run(service.lore.losses)).to_dict())


@router.get("/gaps", response_model=dict[str, Any])
async def gaps(request: Request, limit: Annotated[K, Query()] = 20) -> Response:
    """Topics that no article covers, as `caselore gaps --json`. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    return reply((await service.analyses.run(service.lore.gaps, limit=limit)).to_dict())


@router.post("/gaps/dismiss", response_model=Done)
async def dismiss_gap(body: GapBody, request: Request) -> Response:
    """Take an entry off the lists for good. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    await service.analyses.run(service.lore.dismiss_gap, body.ids)
    await service.audit(caller, "dismiss_gap", body.ids[0])
    return reply({"ok": True})


@router.post("/gaps/draft", response_model=dict[str, Any])
async def draft_article(body: GapBody, request: Request) -> Response:
    """Have the model draft the missing article. Nothing is stored or published. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    return reply((await service.analyses.run(service.lore.draft_article, body.ids)).to_dict())


@router.get("/reports", response_model=dict[str, Any])
async def list_reports(request: Request) -> Response:
    """The scores of evaluations and of backtests, newest first. Admins only."""
    service, caller = context(request)
    caller.require_admin()

    async def listed(kind: Literal["evaluation", "backtest"]) -> list[dict[str, Any]]:
        found = [each.to_dict() for each in await service.records.run(service.lore.reports, kind)]
        for summary in found:
            summary["available"] = summary.pop("report") is not None
        return found

    return reply({"reports": await listed("evaluation"), "backtests": await listed("backtest")})


@router.get("/reports/{report_id}", response_class=Response, responses=served_as("text/html"))
async def read_report(report_id: str, request: Request) -> Response:
    """One report as a self-contained page. Admins only."""
    service, caller = context(request)
    caller.require_admin()

    def page() -> bytes:
        for summary in (*service.lore.reports(), *service.lore.reports("backtest")):
            if summary.id == report_id and summary.report:
                return Path(summary.report).read_bytes()
        raise NotFoundError("No such report is kept. Run a new one.")

    return HTMLResponse(await service.records.run(page))
