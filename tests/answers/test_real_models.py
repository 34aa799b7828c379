"""A real small model behind a real server. Its words vary, so this tests what always holds."""

import re
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from caselore import Caselore

from support.endpoints import free_port
from support.homes import write_files

pytestmark = pytest.mark.slow

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PATIENT = {"answer_tokens": 60, "timeout_seconds": 300, "reasoning": False}


@pytest.fixture
def endpoint(tmp_path):
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", SMALL, "--dtype", "float32"]
    with (tmp_path / "server.log").open("w") as log:
        options = ["--host", "127.0.0.1", "--port", str(port)]
        server = subprocess.Popen([*command, *options], stdout=log, stderr=log, cwd=tmp_path)
    try:
        deadline = time.monotonic() + 300
        while not is_up(f"http://127.0.0.1:{port}/health"):
            assert server.poll() is None, (tmp_path / "server.log").read_text()
            assert time.monotonic() < deadline
            time.sleep(0.3)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def is_up(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


@pytest.mark.release
def test_a_real_small_model_behind_a_real_server_is_never_trusted(home, kb, endpoint):
    lore = Caselore(home, settings={"llm": {"model": SMALL, "endpoint": endpoint, **PATIENT}})
    article = "# Refunds\n\nA refund reaches your card within 12 days."
    lore.ingest(write_files(kb, {"a.md": article}), audience="public")

    draft = lore.ask("How many days does a refund take to reach my card?", reply=True)

    assert draft.llm.calls >= 2
    assert draft.llm.completion_tokens > 0
    assert draft.method != "generated" or draft.certainty == "check"
    assert set(re.findall(r"\d+", draft.holding_reply or draft.answer)) <= {"1", "12"}
