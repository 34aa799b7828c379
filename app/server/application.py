"""Putting the routes, the guard and the OpenAPI description together."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from caselore.server.access import OPEN_PATHS
from caselore.server.errors import explain
from caselore.server.guard import Guard
from caselore.server.routes import conversations, health, knowledge, memory, oversight, pages
from caselore.server.service import Service
from caselore.server.wire import ErrorReply

_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorReply, "description": "Refused; a 429 has Retry-After."},
    "5XX": {"model": ErrorReply, "description": "Not available; a 503 has Retry-After."},
}


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The guard checks keys before any route runs, so FastAPI does not know of them."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in schema["paths"].items():
            for operation in operations.values():
                operation["security"] = [] if path in OPEN_PATHS else [{"key": []}]
        return schema


def create_app(service: Service) -> FastAPI:
    app = _Application(
        title="Caselore",
        version=version("caselore"),
        description="Once any key exists, every /v1 route needs `Authorization: Bearer KEY`.",
        docs_url=None,  # both viewers load their scripts from another host
        redoc_url=None,
        redirect_slashes=False,
        responses=_ERRORS,
        lifespan=service.running,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.service = service
    for module in (knowledge, conversations, memory, oversight, health, pages):
        app.include_router(module.router)
    app.add_middleware(Guard, service.access, service.metrics)
    if service.settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=service.settings.allowed_origins,
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
        )
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    return explain(error, outsider=True).response()
