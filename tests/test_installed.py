"""The product as a stranger gets it: built, installed elsewhere, and run from anywhere."""

import os
import shutil
import subprocess
import sys

import pytest

from support.homes import CHECKOUT

pytestmark = pytest.mark.slow

PACKAGES = (
    *("app", "pipelines", "erasure", "eval", "learning", "answer"),
    *("memory", "ingest", "retrieval", "models", "state", "core"),
)
# Runs in every Python process of the demo, and records each address beyond this machine.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in (None, "127.0.0.1", "::1", "localhost", b"127.0.0.1", b"localhost"):
        with open(os.environ["CONNECTIONS"], "a") as log:
            log.write(f"{host}\\n")
        raise OSError("This test allows no connection.")

sys.addaudithook(watch)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The package alone, installed from a git URL by way of a wheel."""
    place = tmp_path_factory.mktemp("stranger")
    clone, site = place / "clone", place / "site"
    for folder in (*PACKAGES, "datasets"):
        shutil.copytree(CHECKOUT / folder, clone / folder)
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(CHECKOUT / file, clone)
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Release", "--no-gpg-sign"]):
        subprocess.run([*git, *command], check=True)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--no-index", "--target", site, f"git+{clone.as_uri()}"], check=True)
    (site / "sitecustomize.py").write_text(WATCHER)
    return site


def test_the_wheel_holds_one_package_with_all_of_its_files(installed):
    def files(root):
        found = (path for path in root.rglob("*") if path.is_file())
        return {str(path.relative_to(root)) for path in found if "__pycache__" not in path.parts}

    wanted = files(CHECKOUT / "app")
    for name in (*PACKAGES[1:], "datasets"):
        wanted |= {f"{name}/{file}" for file in files(CHECKOUT / name)}

    assert files(installed / "caselore") == wanted
    assert not {path.name for path in installed.iterdir()} & {*PACKAGES, "datasets", "tests"}


def test_the_installed_demo_runs_quietly_offline_and_apart(installed, tmp_path, home, lore):
    from caselore.core.home import user_cache

    lore.warm_up()  # the models are cached from here on
    before = lore.status()
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "onnx").symlink_to(user_cache() / "onnx")
    variables = {
        "PYTHONPATH": str(installed),
        "CONNECTIONS": str(tmp_path / "connections"),
        "CASELORE_CACHE": str(tmp_path / "cache"),
    }

    done = subprocess.run(
        [installed / "bin" / "caselore", "demo"],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env=os.environ | variables,
    )

    assert (done.returncode, done.stderr) == (0, "")
    for expected in ("Clear saved session", "does not seem to cover", "hybrid", "caselore ingest"):
        assert expected in done.stdout
    assert not (tmp_path / "connections").exists()
    assert lore.status() == before


@pytest.mark.parametrize("inside_checkout", [True, False])
def test_hugging_faces_datasets_is_not_shadowed(tmp_path, inside_checkout):
    code = "import importlib.util as u, caselore.datasets; print(u.find_spec('datasets').origin)"
    place = CHECKOUT if inside_checkout else tmp_path

    origin = subprocess.check_output([sys.executable, "-c", code], cwd=place, text=True)

    assert "site-packages" in origin
