"""What the routes share for as long as the server runs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from starlette.requests import Request

from caselore.api import Caselore
from caselore.core.settings.serving import ServerSettings
from caselore.server.access import Access, Caller
from caselore.server.lanes import Lane
from caselore.server.metrics import Metrics
from caselore.server.readiness import Readiness


class Service:
    def __init__(self, lore: Caselore, settings: ServerSettings, access: Access) -> None:
        self.lore, self.settings, self.access = lore, settings, access
        self.readiness = Readiness(lore)
        waiting = settings.max_waiting
        self.searches = Lane("searches", workers=settings.concurrent_searches, waiting=waiting)
        self.answers = Lane("answers", workers=settings.concurrent_answers, waiting=waiting)
        self.records = Lane("record_requests", workers=4, waiting=waiting)
        self.analyses = Lane("analyses", workers=1, waiting=4)
        self._lanes = (self.searches, self.answers, self.records, self.analyses)
        self.metrics = Metrics()
        self.metrics.watch("ready", "1 when ready.", lambda: self.readiness.obstacle is None)
        for lane in self._lanes:
            load = partial(getattr, lane, "load")
            self.metrics.watch(f"{lane.name}_in_progress", "Running and waiting.", load)

    @asynccontextmanager
    async def running(self, _: object) -> AsyncIterator[None]:
        self.readiness.start()
        yield
        self.readiness.stop()
        for lane in self._lanes:
            lane.close()


def context(request: Request) -> tuple[Service, Caller]:
    """Plain look-ups, which cost a search less than FastAPI's dependencies would."""
    return request.app.state.service, request.scope["caller"]
