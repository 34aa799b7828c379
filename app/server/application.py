"""Putting the routes and the guard together, and listening until told to stop."""

import errno
import os
import re
import secrets
import signal
import socket
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from caselore.api import Caselore
from caselore.core.errors import CaseloreError, UsageError
from caselore.core.home import Home
from caselore.core.settings.serving import ServerSettings
from caselore.server.access import HOOKS, OPEN_PATHS, Access, Guard, is_loopback
from caselore.server.errors import explain
from caselore.server.keys import Keys
from caselore.server.routes import (
    admin,
    cases,
    conversations,
    health,
    hooks,
    knowledge,
    lessons,
    memory,
    oversight,
    pages,
    usage,
)
from caselore.server.service import Service
from caselore.server.wire import ErrorReply

_ROUTES = (
    knowledge,
    lessons,
    conversations,
    cases,
    memory,
    oversight,
    usage,
    admin,
    hooks,
    health,
    pages,
)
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
                is_open = path in OPEN_PATHS or path.startswith(HOOKS)
                operation["security"] = [] if is_open else [{"key": []}]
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
    for module in _ROUTES:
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


_STOPS = (signal.SIGINT, signal.SIGTERM)


def serve(
    lore: Caselore, settings: ServerSettings, on_listening: Callable[[str, str | None], None]
) -> None:
    """Serve until SIGINT or SIGTERM, then finish the requests in flight.

    `on_listening` is given the address, and the admin's token if the server has no keys.
    """
    token = os.environ.get("CASELORE_ADMIN_TOKEN", "").strip() or secrets.token_urlsafe(32)
    if not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise UsageError("Give CASELORE_ADMIN_TOKEN 16 or more letters, digits, - and _.")
    keys = Keys(Home(lore.home))
    exposed = not is_loopback(settings.host)
    if exposed and not keys.ever_created():
        raise CaseloreError(
            f"Anyone who can reach {settings.host} could read your tickets, as there is no key. "
            "Run `caselore keys create NAME` first, or leave out --host."
        )
    with listen(settings) as listener:
        settings = settings.model_copy(update={"port": listener.getsockname()[1]})
        server = make_server(lore, settings, keys, exposed=exposed, token=token)
        # uvicorn raises the signal again once it has stopped; being stopped is no failure.
        for stop in _STOPS:
            signal.signal(stop, server.handle_exit)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        on_listening(f"http://{host}:{settings.port}", None if keys.ever_created() else token)
        server.run([listener])
    # Python now waits for any thread that a model still holds. Another signal ends that wait.
    for stop in _STOPS:
        signal.signal(stop, signal.SIG_DFL)


def make_server(
    lore: Caselore, settings: ServerSettings, keys: Keys, *, exposed: bool, token: str
) -> uvicorn.Server:
    per_minute = settings.requests_per_minute
    access = Access(keys, requests_per_minute=per_minute, exposed=exposed, token=token)
    config = uvicorn.Config(
        create_app(Service(lore, settings, access)),
        ws="none",
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than proxies keep theirs, so they never reuse a closed one
        timeout_graceful_shutdown=settings.shutdown_seconds,
    )
    return uvicorn.Server(config)


def listen(settings: ServerSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        remedy = "another --port" if error.errno == errno.EADDRINUSE else "another --host or --port"
        reason = str(error.strerror).partition(" (while")[0]
        raise CaseloreError(
            f"Cannot listen on {settings.host} port {settings.port} ({reason}). Choose {remedy}."
        ) from error
    # Connections inherit this. Without it, a reply's body can wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
