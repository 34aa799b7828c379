"""What every request passes through: access, the body limit, safety headers and metrics."""

import asyncio
import time
from collections.abc import Sequence

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from caselore.server.access import STRANGER, Access, Headers
from caselore.server.errors import HttpError, explain
from caselore.server.metrics import Metrics

MAX_BODY_BYTES = 1 << 20
_BODY_SECONDS = 30
_SAFETY_HEADERS: Sequence[tuple[bytes, bytes]] = (
    (b"content-security-policy", b"default-src 'none'; frame-ancestors 'none'; sandbox"),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-store"),
)


class Guard:
    def __init__(self, app: ASGIApp, access: Access, metrics: Metrics) -> None:
        self._app, self._access, self._metrics = app, access, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status, caller = time.perf_counter(), 0, STRANGER

        async def send_safely(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, own = message["status"], dict(message["headers"])
                added = (header for header in _SAFETY_HEADERS if header[0] not in own)
                message["headers"] = [*message["headers"], *added]
            await send(message)

        try:
            headers = dict(scope["headers"])
            caller = scope["caller"] = self._access.admit(scope["path"], headers)
            await self._app(scope, await _with_whole_body(receive, headers), send_safely)
        except ClientDisconnect:
            status = 499  # nobody is left to answer; proxies count it under this number
        except Exception as error:
            if status:
                raise
            await explain(error, outsider=caller.public_only).response()(
                scope, receive, send_safely
            )
        finally:
            route = getattr(scope.get("route"), "path", "none")
            self._metrics.count_request(route, status, time.perf_counter() - began)


async def _with_whole_body(receive: Receive, headers: Headers) -> Receive:
    """Read the body within its limits, whatever length it declares, and hand it on."""
    _check_size(int(headers.get(b"content-length", 0)))
    body, more = bytearray(), True
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            while more:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ClientDisconnect
                body += message.get("body", b"")
                more = message.get("more_body", False)
                _check_size(len(body))
    except TimeoutError:
        late = f"The body did not arrive within {_BODY_SECONDS} seconds. Send it again."
        raise HttpError(408, "timeout", late, {"Connection": "close"}) from None
    unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise HttpError(413, "too_large", "The body is over 1 MiB. Send less text.")
