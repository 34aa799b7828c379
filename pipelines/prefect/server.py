"""A Prefect server on loopback, in a child process that ends when its parent does."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import httpx
from filelock import FileLock

from caselore.core.errors import CaseloreError
from caselore.core.garbage import collect_less_often
from caselore.core.home import user_cache

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

_START_SECONDS = 300
_STOP_SECONDS = 10
_RECORDS = "/api/(?:flows|deployments|flow_runs|task_runs)"
_READING = re.compile(rf"GET {_RECORDS}/[\w/-]+|POST {_RECORDS}/(?:filter|count|paginate)")


@contextmanager
def local_server(
    *, folder: Path | None = None, port: int = 0, password: str | None = None
) -> Iterator[str]:
    """Yield the address of a server's API.

    Given a folder for its database, it has the UI and the scheduler. Without one it only records
    runs, in Prefect's usual database.
    """
    with _listen(port) as listener, tempfile.TemporaryFile() as log:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        user_cache().mkdir(parents=True, exist_ok=True)
        # Two servers that create one database at the same time can damage it.
        starting = FileLock(user_cache() / "prefect.lock")
        starting.acquire()
        sign_in = {"PREFECT_SERVER_API_AUTH_STRING": password} if password else {}
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno())],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            env={**os.environ, **_environment(folder, address), **sign_in},
            pass_fds=[listener.fileno()],
            start_new_session=True,  # Ctrl-C is for the parent, which needs the server to tidy up
        )
        listener.close()
        try:
            if not _answers(address):
                log.seek(0)
                last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise CaseloreError(
                    f"The local Prefect server did not start ({last or 'it was too slow'}). "
                    "Set PREFECT_HOME to an empty folder, or name a server in ingest.prefect_url."
                )
            starting.release()
            yield address
        finally:
            starting.release()
            _stop(process)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise CaseloreError(
            f"Port {port} cannot be used for a local Prefect server ({cause}). "
            "Choose another with --port, or name your own server in ingest.prefect_url."
        ) from error


def _environment(folder: Path | None, address: str) -> Mapping[str, str]:
    shared = {"PREFECT_API_URL": address, "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false"}
    if folder is None:
        return {**shared, "PREFECT__SERVER_EPHEMERAL": "1", "PREFECT_SERVER_UI_ENABLED": "false"}
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return {
        **shared,
        "PREFECT_HOME": str(folder),
        "PREFECT_SERVER_UI_API_URL": "/api",
        # Prefect copies its UI into its own package by default, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(user_cache() / "prefect-ui"),
        # A page from elsewhere must not be able to call it from a browser.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": address.removesuffix("/api"),
    }


def _answers(address: str) -> bool:
    """The socket already listens, so this one request waits until the server is up, or dead."""
    try:
        return httpx.get(f"{address}/health", timeout=_START_SECONDS, trust_env=False).is_success
    except httpx.TransportError:
        return False


def _stop(process: "subprocess.Popen[bytes]") -> None:
    try:
        process.communicate(timeout=_STOP_SECONDS)  # closes its input, which tells it to stop
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _create_app() -> "ASGIApp":
    """Prefect's own. Looking at flows and runs needs no password, as they hold no team's text."""
    from prefect.server.api.server import create_app

    app, password = create_app(), os.environ.get("PREFECT_SERVER_API_AUTH_STRING")

    async def open_to_read(scope: "Scope", receive: "Receive", send: "Send") -> None:
        if password and _READING.fullmatch(f"{scope.get('method')} {scope.get('path')}"):
            sign_in = (b"authorization", b"Basic " + b64encode(password.encode()))
            scope = {**scope, "headers": [sign_in, *scope["headers"]]}
        await app(scope, receive, send)

    return open_to_read


def _serve(descriptor: int) -> None:
    import uvicorn

    os.environ["PREFECT__SERVER_FINAL"] = "1"
    server = uvicorn.Server(
        uvicorn.Config(_create_app, factory=True, log_level="error", timeout_graceful_shutdown=2)
    )

    def stop_with_parent() -> None:
        os.read(0, 1)
        server.should_exit = True
        time.sleep(_STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run([socket.socket(fileno=descriptor)])
    os._exit(0)  # unloading Prefect would keep the parent waiting for seconds


if __name__ == "__main__":
    collect_less_often()
    _serve(int(sys.argv[1]))
