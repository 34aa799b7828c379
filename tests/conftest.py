import os
import shutil

import pytest

from caselore import Caselore

from support.homes import DEMO


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test sees the developer's settings, or writes to their home."""
    for name in list(os.environ):
        if name.startswith("CASELORE_") and name != "CASELORE_CACHE" and "_TEST_" not in name:
            monkeypatch.delenv(name)
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    monkeypatch.setenv("CASELORE_HOME", str(tmp_path / "home"))


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def kb(tmp_path):
    """An empty source folder."""
    folder = tmp_path / "kb"
    folder.mkdir()
    return folder


@pytest.fixture(scope="session")
def built_demo_home(tmp_path_factory):
    """The demo's articles (source "help", public) and tickets (source "tickets"). Do not change."""
    folder = tmp_path_factory.mktemp("demo") / "home"
    lore = Caselore(folder)
    base_url = "https://help.fernwick.example/"
    lore.ingest(DEMO / "articles", name="help", audience="public", base_url=base_url)
    lore.ingest(DEMO / "tickets.csv", name="tickets")
    return folder


@pytest.fixture
def demo_home(built_demo_home, home):
    """This test's own copy of the demo home."""
    shutil.copytree(built_demo_home, home)
    return home


@pytest.fixture
def lore(demo_home):
    return Caselore(demo_home)
