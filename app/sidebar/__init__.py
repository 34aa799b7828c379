"""The Zendesk sidebar app: a package that Zendesk installs, made for one Caselore server."""

import json
import zipfile
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from caselore.core.errors import UsageError

_ASSETS = ("iframe.html", "sidebar.css", "view.js", "ticket.js", "server.js", "sidebar.js")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_KEY_TEXTS = {
    "label": "Caselore key",
    "helpText": "Run `caselore keys create zendesk` on the server. Agents cannot read it.",
}


def write_package(server_url: str, path: Path, *, direct: bool = False) -> None:
    """Write the app's zip file. It holds the server's address, and no key.

    By default Zendesk keeps one key, and calls the server through its proxy. With `direct`, each
    rep's browser calls the server with the rep's own key.
    """
    server = _checked(server_url, direct=direct)
    texts: dict[str, Any] = {"name": "Caselore"}
    if not direct:
        texts["parameters"] = {"key": _KEY_TEXTS}
    settings = json.dumps({"server": server, "direct": direct})
    contents = {
        "manifest.json": json.dumps(_manifest(server, direct=direct), indent=2),
        "translations/en.json": json.dumps({"app": texts}, indent=2),
        "assets/settings.js": f"const SETTINGS = {settings};\n",
        **{f"assets/{name}": (files(__name__) / name).read_text("utf-8") for name in _ASSETS},
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        for name, text in contents.items():
            package.writestr(name, text)


def _checked(url: str, *, direct: bool) -> str:
    """Return the server's address without a final slash, or raise UsageError."""
    try:
        address = urlsplit(url.strip())
        is_whole = address.scheme in ("http", "https") and address.hostname and address.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise UsageError("Give the server's full address, such as https://caselore.example.com.")
    if address.username or address.password or address.query:
        raise UsageError("Every agent can read the package, so leave secrets out of the address.")
    if address.hostname in _LOOPBACK and not direct:
        raise UsageError(
            "Zendesk's proxy cannot reach localhost. Give the server's public address, or use "
            "--direct so that each rep's browser calls it."
        )
    if address.scheme != "https" and address.hostname not in _LOOPBACK:
        raise UsageError("Tickets and keys travel to this address, so it must start with https://.")
    return f"{address.scheme}://{address.netloc}{address.path.rstrip('/')}"


def _manifest(server: str, *, direct: bool) -> dict[str, Any]:
    manifest: dict[str, Any] = {
        "name": "Caselore",
        "version": version("caselore"),
        # Zendesk requires an address, and shows none for a private app.
        "author": {"name": "Caselore", "email": "nobody@caselore.invalid", "url": server},
        "defaultLocale": "en",
        "private": True,
        "frameworkVersion": "2.0",
        "location": {"support": {"ticket_sidebar": {"url": "assets/iframe.html"}}},
    }
    if not direct:
        # Zendesk puts a secure setting into a request itself: only in a header, only to this host.
        key = {"name": "key", "type": "text", "required": True, "secure": True}
        manifest["parameters"] = [{**key, "scopes": ["header"]}]
        manifest["domainWhitelist"] = [urlsplit(server).hostname]
    return manifest
