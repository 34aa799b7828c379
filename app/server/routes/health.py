"""What a supervisor, a load balancer and Prometheus ask."""

import asyncio
import time
from functools import lru_cache

from fastapi import APIRouter, Request, Response

from caselore.core.errors import CaseloreError, DamagedError
from caselore.core.home import Home
from caselore.pipelines.repair import stops_serving
from caselore.server.errors import HttpError
from caselore.server.service import context
from caselore.server.wire import Done, reply, served_as

router = APIRouter(tags=["Health"])


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", response_model=Done)
async def alive() -> Response:
    """200 while the process answers."""
    return reply({"ok": True})


@router.head("/readyz", include_in_schema=False)
@router.get("/readyz", response_model=Done)
async def ready(request: Request) -> Response:
    """200 once a snapshot and the models are loaded. 503 until then, or if the home is damaged."""
    service = context(request)[0]
    obstacle, period = service.readiness.obstacle, int(time.monotonic() / 2)
    is_damaged = await asyncio.to_thread(_is_damaged, Home(service.lore.home), period)
    if is_damaged or isinstance(obstacle, DamagedError):
        raise HttpError(503, "damaged", "The home is damaged. Run `caselore repair --dry-run`.")
    if obstacle is None:
        return reply({"ok": True})
    # This route needs no key, so it leaves out the paths in the error's own message.
    if obstacle.code == "no_snapshot":
        raise HttpError(503, obstacle.code, "Nothing has been ingested. Run `caselore ingest`.")
    raise HttpError(503, "not_ready", "The models are not loaded yet. See the server's log.")


@lru_cache(maxsize=1)
def _is_damaged(home: Home, period: int) -> bool:
    """Looked at once in a period, because anyone can call this route."""
    try:
        return stops_serving(home)
    except (CaseloreError, OSError):
        return True


@router.get("/metrics", response_class=Response, responses=served_as("text/plain"))
async def metrics(request: Request) -> Response:
    """Prometheus metrics. It needs a key that is not a public one."""
    exposition = context(request)[0].metrics.exposition()
    return Response(exposition, media_type="text/plain; version=0.0.4")
