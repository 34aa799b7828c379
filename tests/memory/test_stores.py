import os
import uuid

import pytest

from caselore import Caselore, CaseloreError
from caselore.extend import MemoryStoreContract
from caselore.memory.stores.sqlite import SqliteStore

from support.endpoints import Reply, scripted_server
from support.memories import CHROMEBOOKS, LAPTOPS, DictStore, texts


class TestSqliteOnFile(MemoryStoreContract):
    @pytest.fixture
    def store(self, tmp_path):
        return SqliteStore(tmp_path / "state.sqlite")


class TestSqliteInMemory(MemoryStoreContract):
    @pytest.fixture
    def store(self):
        return SqliteStore(None)


class TestOwnStore(MemoryStoreContract):
    @pytest.fixture
    def store(self, home):
        return DictStore(home)


class TestQdrant(MemoryStoreContract):
    """In the client's local mode, and on the server at CASELORE_TEST_QDRANT_URL if it is set."""

    @pytest.fixture(params=[":memory:", *filter(None, [os.getenv("CASELORE_TEST_QDRANT_URL")])])
    def store(self, request):
        from qdrant_client import QdrantClient

        from caselore.memory.stores.qdrant import QdrantStore

        client, name = QdrantClient(request.param), f"test-{uuid.uuid4().hex}"
        yield QdrantStore(client, name)
        for collection in client.get_collections().collections:
            if collection.name.startswith(name):
                client.delete_collection(collection.name)
        client.close()


@pytest.mark.parametrize("store", ["in-memory", "qdrant", "support.memories:DictStore"])
def test_the_store_named_in_the_settings_serves_searches_and_deletes(home, store):
    memory = Caselore(home, settings={"memory": {"store": store}}).memory
    memory.add("acme", CHROMEBOOKS)
    memory.add("acme", "Invoices go to the finance team")
    memory.add("acme", "Their laptops are Dells", user="ben")

    again = Caselore(home, settings={"memory": {"store": store}}).memory
    assert texts(again.search("acme", LAPTOPS, k=1, user="ana")) == [CHROMEBOOKS]
    assert Caselore(home).memory.count("acme") == 0
    assert again.delete("acme") == 3
    assert memory.search("acme", LAPTOPS, user="ben") == []


@pytest.mark.parametrize(
    ("store", "advice"),
    [
        ("postgres", "module:Class"),
        ("no_such_module:Store", "PYTHONPATH"),
        ("support.memories:CountingSummariser", "lacks put"),
    ],
)
def test_a_store_that_cannot_be_used_is_explained(home, store, advice):
    with pytest.raises(CaseloreError, match=advice):
        Caselore(home, settings={"memory": {"store": store}}).memory.count("acme")


def test_a_qdrant_server_that_refuses_is_explained(home, monkeypatch, recwarn):
    monkeypatch.setenv("CASELORE_QDRANT_API_KEY", "wrong")
    with scripted_server(lambda request: Reply({"status": {"error": "no"}}, 401)) as server:
        lore = Caselore(home, settings={"memory": {"store": "qdrant", "qdrant_url": server.url}})
        with pytest.raises(CaseloreError, match=r"401.*CASELORE_QDRANT_API_KEY"):
            lore.memory.count("acme")
    assert server.requests[0].headers["api-key"] == "wrong"
