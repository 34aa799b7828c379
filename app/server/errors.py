"""One shape for every error: {"error": {"code", "message"}}."""

import errno
import json
import logging
import sqlite3
from collections.abc import Mapping

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from caselore.core.errors import CaseloreError

log = logging.getLogger(__name__)

_STATUSES = {
    "invalid_request": 422,
    "not_rewritten": 422,
    "not_found": 404,
    "unconfirmed": 409,
    "no_snapshot": 503,
    "model_unavailable": 503,
    "busy": 503,
    "damaged": 503,
    "storage_unavailable": 503,
}
_ROUTING = {
    400: ("invalid_request", "The body cannot be read. Send JSON in UTF-8."),
    404: ("not_found", "There is no such route. See /openapi.json."),
    405: ("method_not_allowed", "This route takes another method. See /openapi.json."),
}
_RETRY_SECONDS = 5


class HttpError(Exception):
    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, dict(headers or {})
        if status == 503:
            self.headers.setdefault("Retry-After", str(_RETRY_SECONDS))

    @property
    def body(self) -> bytes:
        return json.dumps({"error": {"code": self.code, "message": str(self)}}).encode()

    def response(self) -> Response:
        return Response(self.body, self.status, self.headers, "application/json")


def forbidden(message: str) -> HttpError:
    return HttpError(403, "forbidden", message)


def explain(error: Exception, *, outsider: bool) -> HttpError:
    """What to tell the caller. An outsider learns no path or address from our own failures."""
    match error:
        case HttpError():
            return error
        case RequestValidationError():
            return _invalid(error)
        case HTTPException():
            code, message = _ROUTING.get(error.status_code, ("error", error.detail))
            return HttpError(error.status_code, code, message, error.headers)
        case CaseloreError():
            status = _STATUSES.get(error.code, 500)
            hidden = outsider and status >= 500
            message = "The service is not available now. Try again later." if hidden else str(error)
            return HttpError(status, error.code, message)
        case sqlite3.OperationalError():
            log.error("The home's database failed: %s. Check its disk and permissions.", error)
            return HttpError(503, "storage_unavailable", "The server cannot use its database now.")
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            log.error("The home's disk is full: %s", error)
            return HttpError(503, "storage_unavailable", "The server's disk is full.")
    log.error("A request failed.", exc_info=error)
    return HttpError(500, "internal_error", "The request failed. The server's log says why.")


def _invalid(error: RequestValidationError) -> HttpError:
    """Names the fields, and never repeats their values."""
    if isinstance(error.body, bytes):
        message = "Send the body as JSON, with the header Content-Type: application/json."
        return HttpError(415, "unsupported_media_type", message)
    problems = []
    for problem in error.errors()[:3]:
        where = ".".join(str(part)[:40] for part in problem["loc"][1:]) or "body"
        if problem["type"] == "json_invalid":
            problems.append(f"The body is not valid JSON (at character {where})")
        elif problem["type"] == "extra_forbidden":
            problems.append(f"{where}: there is no such field")
        else:
            problems.append(f"{where}: {problem['msg'].removeprefix('Value error, ')}")
    return HttpError(422, "invalid_request", "; ".join(problems) + ".")
