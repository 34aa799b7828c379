"""The console's files, and the policy that keeps them from loading anything else."""

import hashlib
from functools import cache
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response

from caselore.server.service import context

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parents[1] / "console"
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'"
)
# Trusted Types make the browser itself refuse to turn any string into markup.
_CONSOLE_POLICY = f"{_POLICY}; style-src 'self'; img-src 'self'; require-trusted-types-for 'script'"
# A report carries its styles and pictures inline. It is shown in a frame that runs no script.
_REPORT_POLICY = f"{_POLICY}; style-src 'self' 'unsafe-inline'; img-src 'self' data:"


@router.api_route("/", methods=["GET", "HEAD"])
async def console(request: Request) -> Response:
    return await console_file("index.html", request)


@router.get("/console/{name}")
async def console_file(name: str, request: Request) -> Response:
    if name not in _files():
        raise HTTPException(404)
    service = context(request)[0]
    content, version = _files()[name]
    framers = service.settings.frame_origins if service.access.needs_keys() else ()
    policy = _REPORT_POLICY if name == "report.html" else _CONSOLE_POLICY
    ancestors = " ".join(framers) or "'none'"
    headers = {
        "Content-Security-Policy": f"{policy}; frame-ancestors {ancestors}",
        "Cache-Control": "no-cache",
        "ETag": version,
    }
    if request.headers.get("if-none-match") == version:
        return Response(status_code=304, headers=headers)
    return Response(content, headers=headers, media_type=_TYPES[Path(name).suffix])


@cache
def _files() -> dict[str, tuple[bytes, str]]:
    contents = {f.name: f.read_bytes() for f in _FOLDER.iterdir() if f.suffix in _TYPES}
    return {
        name: (content, f'"{hashlib.sha256(content).hexdigest()[:16]}"')
        for name, content in contents.items()
    }
