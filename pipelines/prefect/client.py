"""Loading Prefect without its console output, and pointing it at a server."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import httpx

from caselore.core.errors import CaseloreError

PASSWORD_VARIABLE = "PREFECT_API_AUTH_STRING"

_loading = threading.Lock()


def load_prefect() -> None:
    """Prefect takes over the root logger as it loads. Its logs belong in its UI."""
    root = logging.getLogger()
    with _loading:
        handlers, level = root.handlers[:], root.level
        import_module("prefect.main")
        root.handlers[:] = handlers
        root.setLevel(level)
        for name in ("prefect", "prefect._internal"):
            logger = logging.getLogger(name)
            logger.handlers[:], logger.propagate = [logging.NullHandler()], False


@contextmanager
def connected_to(address: str) -> Iterator[None]:
    """Send what Prefect records to this server, and check first that it answers."""
    load_prefect()
    from prefect.client.orchestration import get_client
    from prefect.settings import temporary_settings

    updates: dict[Any, Any] = {"api.url": address, "logging.log_prints": False}
    if password := os.environ.get(PASSWORD_VARIABLE):  # it may be newer than Prefect's import
        updates["api.auth_string"] = password
    if is_loopback(address):
        _bypass_proxies()
    with temporary_settings(updates):
        try:
            with temporary_settings({"client.max_retries": 0}), ExitStack() as stack:
                stack.enter_context(get_client(sync_client=True)).read_flows(limit=1)
        except (httpx.HTTPError, ValueError) as error:
            status = isinstance(error, httpx.HTTPStatusError) and error.response.status_code
            cause = f"status {status}" if status else type(error).__name__
            raise CaseloreError(
                f"The Prefect server at {address} cannot be used ({cause}). Start it, or correct "
                "or unset ingest.prefect_url and PREFECT_API_URL; the address ends in /api."
            ) from error
        yield


def is_loopback(address: str) -> bool:
    host = urlsplit(address if "//" in address else f"//{address}").hostname
    return host in ("127.0.0.1", "localhost", "::1")


@cache
def _bypass_proxies() -> None:
    """An office's HTTP_PROXY cannot reach this machine's loopback, and Prefect would ask it to."""
    listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if listed != "*":
        os.environ["no_proxy"] = ",".join(filter(None, (listed, "127.0.0.1", "localhost")))
