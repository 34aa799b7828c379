"""A program written against any release must keep working. Additions pass.

So does a deliberate break, if it is listed here and docs/upgrading.md has its step.
"""

import re
from pathlib import Path

import pytest

from caselore.core.settings.removed import REMOVED_KEYS

from support import interface
from support.homes import CHECKOUT
from support.interface import broken_promises
from support.serving import serving

pytestmark = pytest.mark.slow

RELEASES = sorted((Path(__file__).parent / "fixtures").glob("interface-*"))
# Words of each upgrade step, and a pattern for the recorded facts that it gives up.
BREAKS = {
    **{f"`{key}`": rf"settings {key.replace('.', ' ')}\b" for key in REMOVED_KEYS},
    "Zendesk's keys": r"caselore sources (add|list) --json \S*\.(auth|env_prefix|locales|tickets)",
    "defaults of `[llm]`": r"settings llm (answer_tokens|context_tokens|reasoning)\b",
    "`reference_recall`": r"eval --json \S*\.(reference_recall|holds_reference|point_missing)",
    "`caselore sidebar` takes no `--home`": r"caselore sidebar: .*--home",
}
# Which settings `tune` finds best is a result of the data and the CPU, and no promise.
NO_PROMISE = r"caselore tune --json \.best\."


def check(part, *facts):
    current = {line for lines in facts for line in lines}
    excused = "|".join([NO_PROMISE, *BREAKS.values()])
    assert RELEASES
    for release in RELEASES:
        broken = broken_promises((release / f"{part}.txt").read_text().splitlines(), current)
        broken = [line for line in broken if not re.search(excused, line)]
        assert not broken, "\n".join([f"Since {release.name}:", *broken])


@pytest.mark.parametrize("step", BREAKS)
def test_a_deliberate_break_concerns_a_release_and_has_an_upgrade_step(step):
    recorded = "".join(file.read_text() for release in RELEASES for file in release.iterdir())

    assert re.search(BREAKS[step], recorded)
    assert step in " ".join((CHECKOUT / "docs" / "upgrading.md").read_text().split())


def test_python_names_signatures_and_results(demo_home):
    check("python", interface.python_names(), interface.python_results(demo_home))


def test_commands_flags_and_their_json(demo_home, tmp_path):
    check("commands", interface.commands(), interface.command_results(demo_home, tmp_path))


def test_settings_and_their_defaults(tmp_path):
    check("settings", interface.settings(tmp_path))


def test_routes_and_their_json(demo_home):
    with serving(demo_home) as server:
        admin = server.user("dana", role="admin")
        check("http", interface.routes(admin), interface.http_results(admin, demo_home))


def test_mcp_tools_and_their_json(demo_home):
    check("mcp", interface.mcp_tools(demo_home))


def search(query, k=10, *, mode=None): ...


@pytest.mark.parametrize(
    ("later", "is_broken"),
    [
        (lambda query, k=10, depth=1, *, mode=None, rerank=False: ..., False),
        (lambda query="", k=10, mode=None: ..., False),
        (lambda query, k=10: ..., True),
        (lambda text, k=10, *, mode=None: ..., True),
        (lambda query, k=5, *, mode=None: ..., True),
        (lambda query, *, k=10, mode=None: ..., True),
        (lambda query, k=10, *, mode=None, user: ..., True),
    ],
)
def test_a_change_is_told_from_an_addition(later, is_broken):
    released, current = (list(interface.signature_facts("search()", f)) for f in (search, later))

    assert bool(broken_promises(released, current)) == is_broken
