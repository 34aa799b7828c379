import os
import shutil
from functools import lru_cache

import pytest
from filelock import FileLock

from caselore import Caselore
from caselore.core.garbage import collect_less_often

from support.homes import build_demo_home

collect_less_often()


def pytest_ignore_collect(collection_path, config):
    """`make test-fast` does not import a file that is slow as a whole: that may load torch."""
    if config.option.markexpr == "not slow" and collection_path.match("test_*.py"):
        return "\npytestmark = pytest.mark.slow\n" in collection_path.read_text() or None
    return None


def pytest_collection_modifyitems(items):
    """Files that are slow as a whole start first, so that the workers finish together."""
    items.sort(key=lambda item: not item.parent.get_closest_marker("slow"))


@pytest.fixture(scope="session", autouse=True)
def embed_each_text_once():
    """Hundreds of tests give the real encoder the same few articles and questions."""
    from caselore.models.onnx_model import OnnxModel

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(OnnxModel, "_run_one", lru_cache(maxsize=20_000)(OnnxModel._run_one))
        yield


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """No test sees the developer's settings, or writes to their home."""
    for name in list(os.environ):
        if name.startswith("CASELORE_") and name != "CASELORE_CACHE" and "_TEST_" not in name:
            monkeypatch.delenv(name)
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path / "prefect"))
    monkeypatch.setenv("CASELORE_HOME", str(tmp_path / "home"))


@pytest.fixture(autouse=True)
def read_in_this_process(request, monkeypatch):
    """Starting a reading process would be most of each small ingest.

    Other processes, shared homes and the tests of reading itself still start one.
    """
    if request.path.parent.name == "reading":
        return
    from caselore.ingest import read, readers

    monkeypatch.setattr(read, "read_files", lambda jobs: ((j, readers.read_file(j)) for j in jobs))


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
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    folder = shared / "demo" / "home"
    with FileLock(shared / "demo.lock"):  # the first worker builds it for all
        if not (shared / "demo" / "built").exists():
            build_demo_home(Caselore(folder))
            (shared / "demo" / "built").touch()
    return folder


@pytest.fixture
def demo_home(built_demo_home, home):
    """This test's own copy of the demo home."""
    shutil.copytree(built_demo_home, home)
    return home


@pytest.fixture
def lore(demo_home):
    return Caselore(demo_home)
