"""Who is calling and whether they may, and the guard that every request passes through."""

import asyncio
import ipaddress
import math
import re
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from caselore.server.errors import HttpError, explain, forbidden
from caselore.server.keys import Key, Keys, Role
from caselore.server.metrics import Metrics

Headers = Mapping[bytes, bytes]

# Whatever is not listed needs a key, and whatever is not listed is closed to a public key.
OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/openapi.json"})
HOOKS = "/hooks/"  # a helpdesk has no key, so the route checks its signature
_PUBLIC_PATHS = frozenset({"/v1/search", "/v1/ask", "/v1/feedback", "/v1/document", "/v1/me"})
# Without keys, every local account is the same rep, so it takes the token to list people's words,
# or to change them in bulk. A memory is reached by its customer's name.
_IN_BULK = re.compile(
    r"\w+ /v1/(cases/list|conversations$|memory/(?!(add|search|count|accept)$))"
    r"|(?!POST)\w+ /v1/lessons"
)
_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", re.IGNORECASE)
_PROXY_HEADERS = (b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip")
_NEEDS_TOKEN = (
    "This needs the admin's token. Open the admin's link that `caselore serve` printed, or send "
    "its token as `Authorization: Bearer TOKEN`."
)


@dataclass(frozen=True)
class Caller:
    user: str | None
    role: Role
    public_only: bool = False

    @classmethod
    def holding(cls, key: Key) -> "Caller":
        # No name holds a colon, so a widget never shares its identity with a rep.
        return cls(f"public:{key.name}" if key.public_only else key.name, key.role, key.public_only)

    def require_admin(self) -> None:
        if self.role != "admin":
            raise forbidden("Only an admin's key may do this." if self.user else _NEEDS_TOKEN)

    def may_open(self, case: str) -> bool:
        """Without a key or the token, only an id that nobody can guess shows whose a case is."""
        return self != NEIGHBOUR or bool(_RANDOM_ID.fullmatch(case))

    def require_case(self, case: str) -> None:
        if not self.may_open(case):
            raise forbidden(f"Another account could guess this case's id. {_NEEDS_TOKEN}")


# On a server that has no keys: whoever started it, and any other account on its machine.
OWNER, NEIGHBOUR = Caller(None, "admin"), Caller(None, "rep")
STRANGER = Caller("public:", "rep", public_only=True)


class Access:
    """Used from the event loop only. Every request reads the keys, so revoking is immediate."""

    def __init__(self, keys: Keys, *, requests_per_minute: int, exposed: bool, token: str) -> None:
        """The `token` makes an admin for as long as there are no keys."""
        self.keys, self._per_minute, self._token = keys, requests_per_minute, token
        self._locked = exposed
        self._allowances: dict[str, tuple[float, float]] = {}

    def needs_keys(self) -> bool:
        self._locked = self._locked or self.keys.ever_created()
        return self._locked

    def admit(self, method: str, path: str, headers: Headers) -> Caller:
        """The caller of a request, or the HttpError that refuses it."""
        if path in ("/healthz", "/readyz") or path.startswith(HOOKS):
            return STRANGER
        is_open = path in OPEN_PATHS or path.startswith("/console/")
        if not self.needs_keys():
            _require_this_machine(headers, is_page=is_open)
            given = (_bearer(headers) or "").encode()
            if secrets.compare_digest(given, self._token.encode()):
                return OWNER
            if _IN_BULK.match(f"{method} {path}"):
                raise forbidden(_NEEDS_TOKEN)
            return NEIGHBOUR
        if is_open:
            return STRANGER
        key = self._authenticate(headers)
        self._spend(key)
        if key.public_only and path not in _PUBLIC_PATHS:
            raise forbidden("A public key can only search, ask, read and give feedback.")
        return Caller.holding(key)

    def _authenticate(self, headers: Headers) -> Key:
        if (secret := _bearer(headers)) is None:
            message = "Send a key as `Authorization: Bearer KEY`; `caselore keys create` makes one."
        elif key := self.keys.find(secret):
            return key
        else:
            message = "This key is unknown or was revoked. Ask your admin for a new one."
        raise HttpError(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})

    def _spend(self, key: Key) -> None:
        """A token bucket that holds one minute's requests."""
        if not self._per_minute:
            return
        now, per_second = time.monotonic(), self._per_minute / 60
        left, then = self._allowances.get(key.id, (self._per_minute, now))
        left = min(self._per_minute, left + (now - then) * per_second)
        if left < 1:
            wait = math.ceil((1 - left) / per_second)
            message = f"This key may make {self._per_minute} requests a minute. Wait {wait} s."
            raise HttpError(429, "rate_limited", message, {"Retry-After": str(wait)})
        self._allowances[key.id] = (left - 1, now)


def _bearer(headers: Headers) -> str | None:
    scheme, _, secret = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _require_this_machine(headers: Headers, *, is_page: bool) -> None:
    """Turn away other sites' pages, their names pointed at loopback, and proxies."""
    host = headers.get(b"host", b"").decode("latin-1").lower()
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    if not is_loopback(name) or any(header in headers for header in _PROXY_HEADERS):
        raise forbidden(
            "This server has no keys, so it answers only at localhost, and not through a proxy. "
            "Run `caselore keys create NAME`."
        )
    origin = headers.get(b"origin")
    foreign = origin is not None and origin.decode("latin-1").lower() != f"http://{host}"
    # A link on another site may lead to the console, which itself holds no data.
    linked = headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site")
    if foreign or (linked and not is_page):
        raise forbidden(
            "Other sites cannot call a server that has no keys. Run `caselore keys create NAME`, "
            "and add the site to server.allowed_origins."
        )


def require_own_page(headers: Headers) -> None:
    """Turn away a browser's request from any other site, even one in server.allowed_origins."""
    site, origin = headers.get(b"sec-fetch-site"), headers.get(b"origin")
    if site is not None:
        foreign = site not in (b"same-origin", b"none")
    else:  # browsers send that header only over HTTPS and to localhost
        host = b"//" + headers.get(b"host", b"")
        foreign = origin is not None and _host_name(origin) != _host_name(host)
    if foreign:
        raise forbidden("Another site's page cannot do an admin's chores. Use the console.")


def _host_name(address: bytes) -> bytes:
    return re.sub(rb"^.*?//|:\d+$", b"", address.lower())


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
            caller = scope["caller"] = self._access.admit(scope["method"], scope["path"], headers)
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
