"""The installer's decisions, the service units and the container file."""

import ast
import configparser
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from caselore.core.settings.serving import ServerSettings

from support.homes import CHECKOUT, COMMAND

INSTALLER = runpy.run_path(str(CHECKOUT / "install.py"))
PYPROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
UNITS = sorted((CHECKOUT / "docs" / "deploy").glob("*.service"))


@pytest.mark.parametrize(
    ("machine", "advice"),
    [
        (((3, 11), "Linux", "x86_64", "2.36"), None),
        (((3, 13), "Linux", "aarch64", "2.28"), None),
        (((3, 12), "Darwin", "arm64", "14.0.1"), None),
        (((3, 13), "Darwin", "arm64", "26"), None),
        (((3, 10), "Linux", "x86_64", "2.36"), "PYTHON=python3.13"),
        (((3, 14), "Darwin", "arm64", "15.1"), "this is 3.14"),
        (((3, 12), "Darwin", "x86_64", "15.1"), "Apple silicon"),
        (((3, 12), "Darwin", "arm64", "13.6"), "macOS 14"),
        (((3, 12), "Linux", "x86_64", "2.17"), "glibc 2.28"),
        (((3, 12), "Linux", "x86_64", ""), "Alpine"),
        (((3, 12), "Linux", "armv7l", "2.36"), "aarch64"),
        (((3, 12), "Windows", "AMD64", ""), "WSL"),
    ],
)
def test_an_unsupported_machine_is_told_what_to_do(machine, advice):
    problem = INSTALLER["why_unsupported"](*machine)

    assert problem is None if advice is None else advice in problem


def test_the_installer_and_the_package_agree_on_python():
    allowed = SpecifierSet(PYPROJECT["project"]["requires-python"])
    for minor in range(8, 17):
        problem = INSTALLER["why_unsupported"]((3, minor), "Linux", "x86_64", "2.36")
        assert (problem is None) == (f"3.{minor}" in allowed)


def test_uv_looks_where_pip_is_configured_to_look(tmp_path, monkeypatch):
    file = tmp_path / "pip.conf"
    file.write_text(
        "[global]\nindex-url = https://a.example/simple\ntimeout = 30\n"
        "[install]\nextra-index-url =\n  https://b.example/simple\n  https://c.example/simple\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(file))
    monkeypatch.setenv("PIP_FIND_LINKS", "/wheels /more")
    for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)

    variables = INSTALLER["uv_variables"](INSTALLER["pip_configuration"](sys.executable))

    assert variables["UV_DEFAULT_INDEX"] == "https://a.example/simple"
    assert variables["UV_INDEX"] == "https://b.example/simple https://c.example/simple"
    assert variables["UV_FIND_LINKS"] == "/wheels,/more"


@pytest.mark.slow
def test_an_environment_that_was_left_without_pip_is_completed(tmp_path):
    venv.create(tmp_path, symlinks=True)

    INSTALLER["make_environment"](tmp_path)

    assert subprocess.run([tmp_path / "bin" / "python", "-m", "pip", "--version"]).returncode == 0


def test_the_lock_holds_a_fitting_version_of_all_that_is_installed_and_no_address():
    pins = (CHECKOUT / "requirements.lock").read_text().split()
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", pin) for pin in pins)
    locked = {canonicalize_name(name): version for name, version in (p.split("==") for p in pins)}
    wanted = [*PYPROJECT["project"]["dependencies"], "uv"]
    for extra in INSTALLER["EXTRAS"].strip("[]").split(","):
        wanted += PYPROJECT["project"]["optional-dependencies"][extra]

    for requirement in map(Requirement, wanted):
        assert locked[canonicalize_name(requirement.name)] in requirement.specifier


def installed_with(requirements, found):
    """The names of the distributions that installing these brings, added to `found`."""
    for requirement in requirements:
        name = canonicalize_name(requirement.name)
        for extra in {"", *requirement.extras} - found.setdefault(name, set()):
            found[name].add(extra)
            needs = map(Requirement, metadata.requires(name) or ())
            wanted = [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
            installed_with(wanted, found)
    return found


def test_the_product_imports_nothing_that_only_the_test_tools_bring():
    project, imported = PYPROJECT["project"], set()
    for folder in PYPROJECT["tool"]["setuptools"]["package-dir"].values():
        for file in (CHECKOUT / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.Import):
                    imported |= {alias.name.partition(".")[0] for alias in node.names}
                elif isinstance(node, ast.ImportFrom) and node.module:
                    imported.add(node.module.partition(".")[0])
    brought = installed_with(map(Requirement, project["dependencies"]), {})
    providers = metadata.packages_distributions()
    optional = {"dask", "distributed", "prefect_dask", "qdrant_client", "rapidocr", "pytest"}

    assert [
        module
        for module in sorted(imported - sys.stdlib_module_names - optional - {"caselore"})
        if not brought.keys() & {*map(canonicalize_name, providers.get(module, ()))}
    ] == []


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_finds_no_fault_in_the_units(tmp_path):
    for unit in UNITS:  # it checks that the program exists
        text = unit.read_text().replace("/opt/caselore/.venv/bin/caselore", COMMAND)
        (tmp_path / unit.name).write_text(text)
    command = ["systemd-analyze", "verify", *(tmp_path / unit.name for unit in UNITS)]

    done = subprocess.run(command, capture_output=True, text=True)

    assert len(UNITS) == 2
    assert done.returncode == 0 and "caselore" not in done.stdout + done.stderr, done.stderr


def test_systemd_waits_for_the_answers_in_flight():
    unit = configparser.ConfigParser()
    unit.read(CHECKOUT / "docs" / "deploy" / "caselore-server.service")

    assert unit["Service"].getint("TimeoutStopSec") > ServerSettings().shutdown_seconds


def test_the_image_gets_every_package_and_nothing_else_by_default():
    rules = [
        line for line in (CHECKOUT / ".dockerignore").read_text().splitlines() if line[0] != "#"
    ]
    packages = PYPROJECT["tool"]["setuptools"]["package-dir"].values()

    assert rules[0] == "*"
    assert {f"!{folder}" for folder in packages} <= set(rules)
    assert all((CHECKOUT / rule[1:]).exists() for rule in rules if rule[0] == "!")
