import shutil
import threading

import pytest

from support.browser import chromium
from support.endpoints import chat_stream, scripted_server
from support.serving import PATIENCE, serving


@pytest.fixture
def server(demo_home):
    """A server of this test's own, with no keys yet."""
    with serving(demo_home) as running:
        yield running


@pytest.fixture(scope="module")
def shared_server(built_demo_home, tmp_path_factory):
    """One server for a module's tests."""
    home = shutil.copytree(built_demo_home, tmp_path_factory.mktemp("served") / "home")
    with serving(home) as running:
        yield running


@pytest.fixture
def slow_model():
    """Writes a true sentence, waits for `.release`, then writes `.ending`."""

    def pieces():
        yield "Update the app to version 5.2.1 or later. "
        endpoint.release.wait(PATIENCE)
        yield from endpoint.ending

    with scripted_server(lambda _: chat_stream(pieces())) as endpoint:
        endpoint.release = threading.Event()
        endpoint.ending = ["Tap Clear saved session and confirm."]
        yield endpoint
        endpoint.release.set()


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error, break no policy and call no other host."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    faults, requested, hosts = [], [], []
    context.on("weberror", lambda event: faults.append(event.error))
    context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    context.on("request", lambda request: requested.append(request.url))

    def open_page(server, path="/", width=1280):
        hosts.append(server.url)
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(server.url + path)
        return page

    yield open_page
    context.close()
    assert faults == []
    assert [url for url in requested if not url.startswith(tuple(hosts))] == []
