"""Reading records from JSON lines or dictionaries: all of them, or none."""

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue, ValidationError

from caselore.core.clock import timestamp
from caselore.core.errors import CaseloreError, NewerFormatError, UsageError
from caselore.core.records import Turn
from caselore.memory.records import EXPORT_FORMAT, Memory, MemoryKind
from caselore.state import references
from caselore.state.checks import MAX_TEXT, check_names, checked_date

Line = str | Mapping[str, Any] | Memory


class BadRecordError(CaseloreError):
    code = UsageError.code


class _Line(BaseModel):
    """Fields other than these are kept as metadata."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True, allow_inf_nan=False)
    __pydantic_extra__: dict[str, JsonValue] = Field(init=False)

    text: str = Field(max_length=MAX_TEXT, pattern=r"\S")
    id: str | None = None
    namespace: str | None = None
    user: str | None = None
    conversation: str | None = None
    kind: MemoryKind = "episodic"
    created_at: str | None = None
    weight: float = Field(default=1.0, ge=0)
    used_at: str | None = None
    said: tuple[Turn, ...] = ()
    drawn_from: tuple[str, ...] = ()
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    score: float | None = None
    format: int = EXPORT_FORMAT


def new_id() -> str:
    return uuid.uuid4().hex[:16]


def read_records(namespace: str, lines: Iterable[Line], user: str | None) -> list[Memory]:
    """With a user, a line is theirs unless it says `"user": null`, and cannot be another's."""
    memories: dict[str, tuple[int, Memory]] = {}
    moved: dict[str, str] = {}
    now = timestamp()
    for number, line in enumerate(lines, 1):
        if isinstance(line, str) and not line.strip():
            continue
        try:
            parsed = _parse(line)
            memory = _memory(namespace, parsed, user, now)
            if memory.key in memories:
                raise UsageError(f"Its id is that of line {memories[memory.key][0]}.")
        except UsageError as error:
            raise BadRecordError(
                f"Import line {number} is wrong. {error} Nothing was stored; correct the line "
                "and import again."
            ) from error
        memories[memory.key] = (number, memory)
        exported_key = replace(memory, namespace=parsed.namespace or namespace).key
        moved[references.of_memory(exported_key)] = references.of_memory(memory.key)
    # Records that move to another namespace together still point at each other.
    return [
        replace(memory, drawn_from=tuple(moved.get(name, name) for name in memory.drawn_from))
        for _, memory in memories.values()
    ]


def _parse(line: Line) -> _Line:
    try:
        fields = json.loads(line) if isinstance(line, str) else line
        fields = fields.to_dict() if isinstance(fields, Memory) else fields
        if not isinstance(fields, Mapping):
            raise UsageError('It must be an object such as {"text": "…"}.')
        if isinstance(found := fields.get("format"), int) and found > EXPORT_FORMAT:
            raise NewerFormatError("The export", found, EXPORT_FORMAT)
        parsed = _Line.model_validate(dict(fields))
        json.dumps(dict(fields), ensure_ascii=False, allow_nan=False, default=str).encode()
    except ValidationError as error:
        first = error.errors()[0]
        reason = "It is blank" if first["type"] == "string_pattern_mismatch" else first["msg"]
        raise UsageError(f"{'.'.join(map(str, first['loc'])) or 'Text'}: {reason}.") from error
    except (ValueError, RecursionError) as error:
        raise UsageError("It is not valid JSON in UTF-8.") from error
    return parsed


def _memory(namespace: str, line: _Line, importer: str | None, now: str) -> Memory:
    check_names(id=line.id, user=line.user, conversation=line.conversation)
    if importer is not None and line.user not in (None, importer):
        raise UsageError("It belongs to another user.")
    drawn_from = line.drawn_from
    if importer is not None:  # deleting the record would otherwise reach another user's turns
        own = references.of_conversation(importer, line.conversation or "")
        drawn_from = tuple(n for n in drawn_from if n == own or not n.startswith("conversation:"))
    return Memory(
        id=line.id or new_id(),
        namespace=namespace,
        text=line.text,
        kind=line.kind,
        user=line.user if "user" in line.model_fields_set else importer,
        conversation=line.conversation,
        created_at=now if line.created_at is None else checked_date(line.created_at),
        weight=line.weight,
        used_at=None if line.used_at is None else checked_date(line.used_at),
        said=line.said,
        drawn_from=drawn_from,
        metadata={**(line.model_extra or {}), **line.metadata},
    )
