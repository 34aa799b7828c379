"""Memories in Qdrant: a server, or the client's local mode.

One collection holds the records. Each encoder has its own collection of vectors, because a
collection's dimensions are fixed when it is made.
"""

import atexit
import os
import threading
import uuid
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ApiException, UnexpectedResponse

from caselore.core.errors import BusyError, CaseloreError, NewerFormatError
from caselore.core.home import Home
from caselore.core.retry import retrying
from caselore.core.settings.memory import MemorySettings
from caselore.core.vectors import Floats
from caselore.memory.records import Memory
from caselore.memory.stores.protocol import Selection
from caselore.state.references import digest

_KEYWORDS = ("namespace", "owner", "id", "kind", "conversation", "drawn_from")
INDEXED = dict.fromkeys(_KEYWORDS, models.PayloadSchemaType.KEYWORD) | {
    "created": models.PayloadSchemaType.FLOAT
}


def filtered_fields(memory: Memory) -> dict[str, Any]:
    return {
        "namespace": memory.namespace,
        "owner": memory.user or "",
        "id": memory.id,
        "kind": memory.kind,
        "conversation": memory.conversation,
        "drawn_from": list(memory.drawn_from),
        "created": datetime.fromisoformat(memory.created_at).timestamp(),
    }


def as_filter(selection: Selection) -> models.Filter:
    one = {name: getattr(selection, name) for name in ("namespace", "kind", "conversation")}
    users = None if selection.users is None else [user or "" for user in selection.users]
    several = {"owner": users, "id": selection.ids, "drawn_from": selection.drawn_from}
    if selection.keys == () or any(
        values is not None and not values for values in several.values()
    ):
        # Said outright, so that no server can read an empty list as no condition.
        return models.Filter(must=[_among("kind", ["none"])])
    must: list[models.Condition] = [
        *(_among(name, [value]) for name, value in one.items() if value is not None),
        *(_among(name, list(values)) for name, values in several.items() if values),
    ]
    if selection.keys:
        must.append(models.HasIdCondition(has_id=[str(uuid.UUID(key)) for key in selection.keys]))
    if selection.before is not None:
        earlier = models.Range(lt=datetime.fromisoformat(selection.before).timestamp())
        must.append(models.FieldCondition(key="created", range=earlier))
    return models.Filter(must=must)


def _among(name: str, values: list[str]) -> models.FieldCondition:
    return models.FieldCondition(key=name, match=models.MatchAny(any=values))


KEY_VARIABLE = "CASELORE_QDRANT_API_KEY"
_FORMAT = 1
_BATCH = 256
_TIMEOUT = 60
_RETRIES = 3
_BUSY = (429, 503)


def connect(url: str) -> QdrantClient:
    """Return a client of a Qdrant server, which waits and retries when the server is busy."""
    client = QdrantClient(
        url,
        port=None if url.lower().startswith("https:") else 6333,  # when the address names none
        api_key=os.environ.get(KEY_VARIABLE),
        timeout=_TIMEOUT,
        check_compatibility=False,
    )
    client.http.client.add_middleware(lambda call, send: retrying(send, _RETRIES, _BUSY)(call))
    return client


def open_qdrant(home: Home, settings: MemorySettings) -> "QdrantStore":
    if settings.qdrant_url:
        client = connect(settings.qdrant_url)
    else:
        home.create()
        try:
            client = QdrantClient(
                path=str(home.path / "qdrant"), force_disable_check_same_thread=True
            )
        except RuntimeError as error:
            raise BusyError(
                "Another process has Qdrant's local folder open, and it admits one at a time. "
                "Stop that process, or set memory.qdrant_url to a server."
            ) from error
    atexit.register(client.close)
    return QdrantStore(client, settings.qdrant_collection)


class QdrantStore:
    def __init__(self, client: QdrantClient, collection: str) -> None:
        self._client, self._records = client, collection
        self._revisions = f"{collection}.revisions"
        self._indexed: set[str] = set()
        self._lock = threading.RLock()  # the local mode has no locks of its own

    def put(self, memories: Sequence[Memory]) -> None:
        with self._talking(), self._writing(memories):
            for start in range(0, len(memories), _BATCH):
                batch = memories[start : start + _BATCH]
                self._drop_vectors(models.PointIdsList(points=[*map(_point, batch)]))
                points = [
                    models.PointStruct(
                        id=_point(memory),
                        vector={},
                        payload={
                            **memory.to_stored(),
                            **filtered_fields(memory),
                            "format": _FORMAT,
                        },
                    )
                    for memory in batch
                ]
                self._client.upsert(self._records, points)

    def set_vectors(self, memories: Sequence[Memory], encoder: str, vectors: Floats) -> None:
        with self._talking(), self._writing(memories):
            ids = [*map(_point, memories)]
            stored = self._client.retrieve(self._records, ids, with_payload=["position"])
            current = {(point.id, (point.payload or {})["position"]) for point in stored}
            points = [
                models.PointStruct(id=id, vector=vector.tolist(), payload=filtered_fields(memory))
                for id, memory, vector in zip(ids, memories, vectors, strict=True)
                if (id, memory.position) in current
            ]
            if points:
                ids = [point.id for point in points]
                self._drop_vectors(models.PointIdsList(points=ids))
                self._client.upsert(
                    self._made_for(self._vectors(encoder), vectors.shape[1]), points
                )
                self._set(ids, {"encoder": encoder})

    def set_weight(self, memory: Memory, weight: float, used_at: str) -> None:
        with self._talking(), self._writing([memory]):
            self._set([_point(memory)], {"weight": weight, "used_at": used_at})

    def find(
        self, selection: Selection, *, offset: int = 0, limit: int | None = None
    ) -> list[Memory]:
        memories = [_memory(payload) for payload in self._scroll(selection, True)]
        memories.sort(key=lambda memory: (memory.created_at, memory.position), reverse=True)
        return memories[offset:][:limit]

    def count(self, selection: Selection) -> dict[str, int]:
        return dict(Counter(found["namespace"] for found in self._scroll(selection, ["namespace"])))

    def nearest(
        self, selection: Selection, encoder: str, vector: Floats, limit: int
    ) -> dict[str, float]:
        with self._talking():
            if not self._exists(self._vectors(encoder)):
                return {}
            found = self._client.query_points(
                self._vectors(encoder),
                vector.tolist(),
                query_filter=as_filter(selection),
                limit=limit,
                with_payload=False,
            )
        return {uuid.UUID(str(point.id)).hex: point.score for point in found.points}

    def delete(self, selection: Selection) -> None:
        with self._talking():
            if namespaces := self.count(selection):
                chosen = models.FilterSelector(filter=as_filter(selection))
                self._drop_vectors(chosen)
                self._client.delete(self._records, chosen)
                self._revise(namespaces)

    def revision(self, namespace: str) -> str:
        with self._talking():
            if not self._exists(self._revisions):
                return ""
            found = self._client.retrieve(self._revisions, [str(uuid.UUID(digest(namespace)))])
        return str((found[0].payload or {})["revision"]) if found else ""

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (ApiException, QdrantException) as error:
            cause = error.status_code if isinstance(error, UnexpectedResponse) else "no answer"
            if isinstance(error, QdrantException) or cause in _BUSY:
                raise BusyError(
                    "Qdrant is busy, or over its rate limit. Try again in a minute."
                ) from error
            raise CaseloreError(
                f"Qdrant failed ({cause}); check memory.qdrant_url, {KEY_VARIABLE} and the server."
            ) from error

    @contextmanager
    def _writing(self, memories: Sequence[Memory]) -> Iterator[None]:
        self._made_for(self._records, None)
        yield
        self._revise({memory.namespace for memory in memories})

    def _revise(self, namespaces: Iterable[str]) -> None:
        points = [
            models.PointStruct(
                id=str(uuid.UUID(digest(name))), vector={}, payload={"revision": uuid.uuid4().hex}
            )
            for name in namespaces
        ]
        self._client.upsert(self._made_for(self._revisions, None), points)

    def _scroll(self, selection: Selection, fields: bool | list[str]) -> list[dict[str, Any]]:
        payloads: list[dict[str, Any]] = []
        after = None
        with self._talking():
            while self._exists(self._records):
                page, after = self._client.scroll(
                    self._records, as_filter(selection), 2000, offset=after, with_payload=fields
                )
                payloads += (point.payload or {} for point in page)
                if after is None:
                    break
        return payloads

    def _set(self, ids: list[models.ExtendedPointId], payload: dict[str, Any]) -> None:
        # By filter, a point that has gone is no error.
        existing = models.Filter(must=[models.HasIdCondition(has_id=ids)])
        self._client.set_payload(self._records, payload, existing)

    def _vectors(self, encoder: str) -> str:
        return f"{self._records}.vectors-{digest(encoder)[:12]}"

    def _drop_vectors(self, points: models.PointsSelector) -> None:
        for collection in self._client.get_collections().collections:
            if collection.name.startswith(f"{self._records}.vectors-"):
                self._client.delete(self._with_indexes(collection.name), points)

    def _exists(self, collection: str) -> bool:
        """Whether a collection exists. One that does is given its indexes."""
        if collection in self._indexed or self._client.collection_exists(collection):
            self._with_indexes(collection)
        return collection in self._indexed

    def _with_indexes(self, collection: str) -> str:
        """Return its name, once it has every index. Qdrant Cloud refuses filters without them."""
        if collection not in self._indexed:
            present = self._client.get_collection(collection).payload_schema
            with warnings.catch_warnings(action="ignore"):  # the local mode needs no indexes
                for name in (name for name in INDEXED if name not in present):
                    self._client.create_payload_index(collection, name, INDEXED[name])
            self._indexed.add(collection)
        return collection

    def _made_for(self, collection: str, dimensions: int | None) -> str:
        if not self._exists(collection):
            dot = models.Distance.DOT  # of unit vectors: the cosine
            vectors: Any = models.VectorParams(size=dimensions, distance=dot) if dimensions else {}
            try:
                self._client.create_collection(collection, vectors)
            except UnexpectedResponse:
                if not self._exists(collection):  # else another process was quicker
                    raise
        return self._with_indexes(collection)


def _point(memory: Memory) -> models.ExtendedPointId:
    return str(uuid.UUID(memory.key))


def _memory(payload: dict[str, Any]) -> Memory:
    stored = dict(payload)
    if (found := stored.pop("format")) > _FORMAT:
        raise NewerFormatError("A memory in Qdrant", found, _FORMAT)
    del stored["owner"], stored["created"]
    encoder = stored.pop("encoder", None)
    return Memory.from_stored(stored, encoder)
