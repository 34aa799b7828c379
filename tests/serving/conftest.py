import shutil
import threading

import pytest

from support.endpoints import chat_stream, scripted_server
from support.llm import careful_review, first_listed, first_sentence, scripted_llm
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


@pytest.fixture(scope="module")
def shared_llm():
    """A scripted model that a server can keep. Each test gives it its parts through `llm`."""
    usual = {"choose": first_listed, "write": first_sentence, "review": careful_review()}
    usual |= {"write_for_rep": first_sentence, "other": "They use the app."}

    def play(stage):
        def part(prompt):
            given = endpoint.parts.get(stage, usual[stage])
            return given(prompt) if callable(given) else given

        return part

    with scripted_llm(**{stage: play(stage) for stage in usual}) as endpoint:
        endpoint.parts = {}
        yield endpoint


@pytest.fixture
def llm(shared_llm):
    shared_llm.parts.clear()
    shared_llm.calls.clear()
    return shared_llm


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
