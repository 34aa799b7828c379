"""A selection as a Qdrant filter, and the payload that it looks at."""

import uuid
from datetime import datetime
from typing import Any

from qdrant_client import models

from caselore.memory.records import Memory
from caselore.memory.stores.protocol import Selection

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
