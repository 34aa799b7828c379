"""The tests that every memory store must pass."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from caselore.core.records import Turn
from caselore.memory.records import Memory
from caselore.memory.stores.protocol import MemoryStore, Selection

_ALL = Selection(namespace=None, users=None)
_ACME = Selection(namespace="acme", users=None)
_AXES = np.eye(4, dtype=np.float32)


def _memory(id: str, **fields: Any) -> Memory:
    plain = Memory(id=id, namespace="acme", text=f"About {id}", created_at="2026-03-01T09:00:00Z")
    return replace(plain, **fields)


def _ids(store: MemoryStore, **conditions: Any) -> str:
    return "".join(sorted(memory.id for memory in store.find(replace(_ACME, **conditions))))


def _fill(store: MemoryStore) -> list[Memory]:
    memories = [
        _memory("a", kind="episodic", conversation="7", drawn_from=("help/pin.md", "x")),
        _memory("b", user="ana", conversation="7", created_at="2026-01-01T00:00:00Z"),
        _memory("c", user="ben", drawn_from=("y",)),
        _memory("d", namespace="acme-eu"),
    ]
    store.put(memories)
    store.set_vectors(memories, "first", _AXES)
    return memories


class MemoryStoreContract:
    """Subclass it as `Test…`, with a pytest fixture `store` that gives an empty store."""

    def test_an_empty_store_answers_every_read(self, store: MemoryStore) -> None:
        store.delete(_ACME)
        assert store.find(_ALL) == []
        assert store.count(_ALL) == {}
        assert store.nearest(_ACME, "first", _AXES[0], 5) == {}
        assert store.revision("acme") == store.revision("acme")

    def test_every_field_comes_back_as_it_was_stored(self, store: MemoryStore) -> None:
        memory = _memory(
            'it\'s; "odd" %',
            text="日本語 🙂\n'); DROP TABLE memories; --",
            user="ana",
            conversation="7",
            weight=2.5,
            used_at="2026-03-02T09:00:00Z",
            said=(Turn("user", "Hello"), Turn("assistant", "Hi")),
            drawn_from=("help/pin.md",),
            metadata={"topics": ["pin"], "nested": {"n": 1, "none": None}},
            position=1_800_000_000_000_001,
        )
        store.put([memory])
        assert store.find(replace(_ACME, ids=(memory.id,))) == [memory]

    def test_reads_are_scoped_by_namespace_and_user(self, store: MemoryStore) -> None:
        _fill(store)
        assert _ids(store) == "abc"
        assert _ids(store, users=(None,)) == "a"
        assert _ids(store, users=("ana",)) == "b"
        assert _ids(store, users=(None, "ana")) == "ab"
        assert store.count(_ALL) == {"acme": 3, "acme-eu": 1}
        assert store.count(replace(_ALL, users=("ben",))) == {"acme": 1}

    def test_conditions_combine(self, store: MemoryStore) -> None:
        memories = _fill(store)
        assert _ids(store, keys=(memories[0].key, memories[3].key)) == "a"
        assert _ids(store, ids=("a", "c", "d")) == "ac"
        assert _ids(store, kind="episodic") == "a"
        assert _ids(store, conversation="7") == "ab"
        assert _ids(store, conversation="7", kind="semantic") == "b"
        assert _ids(store, before="2026-03-01T09:00:00Z") == "b"
        assert _ids(store, drawn_from=("x", "y", "help")) == "ac"

    def test_an_empty_list_matches_nothing(self, store: MemoryStore) -> None:
        _fill(store)
        for name in ("users", "keys", "ids", "drawn_from"):
            nothing: dict[str, Any] = {name: ()}
            store.delete(replace(_ACME, **nothing))
            assert _ids(store, **nothing) == ""
        assert _ids(store) == "abc"

    def test_pages_run_from_the_newest(self, store: MemoryStore) -> None:
        late = _memory("z", created_at="2027-01-01T00:00:00Z")
        store.put([late, *(_memory(str(n), position=n) for n in (2, 0, 3, 1))])
        pages = [store.find(_ACME, offset=start, limit=2) for start in (0, 2, 4, 6)]
        assert ["".join(memory.id for memory in page) for page in pages] == ["z3", "21", "0", ""]

    def test_putting_again_replaces_only_the_same_users_record(self, store: MemoryStore) -> None:
        _fill(store)
        again = _memory("b", user="ana", text="Changed")
        store.put([again, _memory("c", user="ana")])
        assert store.find(replace(_ACME, ids=("b",))) == [again]
        assert _ids(store) == "abcc"
        assert again.key not in store.nearest(_ACME, "first", _AXES[1], 5)

    def test_nearest_is_scoped_before_it_is_cut(self, store: MemoryStore) -> None:
        shared, *_ = _fill(store)
        query = np.array([0.6, 0, 0.8, 0], np.float32)
        found = store.nearest(replace(_ACME, users=(None, "ana")), "first", query, 1)
        assert {key: round(cosine, 3) for key, cosine in found.items()} == {shared.key: 0.6}

    def test_vectors_of_two_encoders_are_never_compared(self, store: MemoryStore) -> None:
        a, b, c, _ = _fill(store)
        wider = np.eye(6, dtype=np.float32)
        store.set_vectors([a], "second", wider[:1])
        assert store.nearest(_ACME, "second", wider[0], 5).keys() == {a.key}
        assert store.nearest(_ACME, "first", _AXES[0], 5).keys() == {b.key, c.key}
        encoders = {memory.id: memory.encoder for memory in store.find(_ACME)}
        assert encoders == {"a": "second", "b": "first", "c": "first"}

    def test_a_new_weight_keeps_the_vector(self, store: MemoryStore) -> None:
        a, *_ = _fill(store)
        store.set_weight(a, 3.0, "2026-04-01T00:00:00Z")
        expected = replace(a, weight=3.0, used_at="2026-04-01T00:00:00Z", encoder="first")
        assert store.find(replace(_ACME, ids=("a",))) == [expected]
        assert a.key in store.nearest(_ACME, "first", _AXES[0], 1)

    def test_a_deleted_record_stays_gone(self, store: MemoryStore) -> None:
        a, b, c, _ = _fill(store)
        store.delete(replace(_ACME, users=("ana",)))
        store.set_weight(b, 3.0, "2026-04-01T00:00:00Z")
        store.set_vectors([b], "first", _AXES[1:2])
        assert _ids(store, namespace=None) == "acd"
        assert store.nearest(_ACME, "first", _AXES[1], 5).keys() == {a.key, c.key}

    def test_every_write_changes_the_revision(self, store: MemoryStore) -> None:
        memory, seen = _memory("a"), [store.revision("acme")]
        store.put([memory])
        seen.append(store.revision("acme"))
        store.set_vectors([memory], "first", _AXES[:1])
        seen.append(store.revision("acme"))
        store.set_weight(memory, 2.0, "2026-04-01T00:00:00Z")
        seen.append(store.revision("acme"))
        store.delete(_ALL)
        assert len({*seen[1:], store.revision("acme")}) == 4
        assert seen[0] != seen[1]

    def test_threads_lose_nothing(self, store: MemoryStore) -> None:
        def add(number: int) -> None:
            store.put([_memory(str(number))])
            store.set_vectors([_memory(str(number))], "first", _AXES[:1])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(add, range(40)))
        assert store.count(_ACME) == {"acme": 40}
        assert len(store.nearest(_ACME, "first", _AXES[0], 100)) == 40
