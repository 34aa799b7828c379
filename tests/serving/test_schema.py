"""Requests generated from the OpenAPI description, sent to the test's own server.

For a longer run, set CASELORE_TEST_EXAMPLES=60 and
CASELORE_TEST_PHASES=examples,coverage,fuzzing,stateful.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.serving import serving

pytestmark = pytest.mark.slow

EXAMPLES = os.environ.get("CASELORE_TEST_EXAMPLES", "4")
PHASES = os.environ.get("CASELORE_TEST_PHASES", "examples,fuzzing")
# These go on in the background, and other routes are rightly busy meanwhile. The browser tests
# start each once.
LONG_WORK = "^/v1/admin/(sync|report|backtest|rollback|forget)$"
CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_no_server_error_and_no_undocumented_reply(demo_home, tmp_path):
    with serving(demo_home, requests_per_minute=0) as server:
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"),
            *("--header", f"Authorization: Bearer {server.key('ada', role='admin')}"),
            *("--checks", CHECKS, "--phases", PHASES, "--max-examples", EXAMPLES),
            *("--exclude-path-regex", LONG_WORK),
            *("--seed", "1", "--request-timeout", "120", "--suppress-health-check", "all"),
        ]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=900)
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert int(re.search(r"(\d+) generated", done.stdout)[1]) > 100
