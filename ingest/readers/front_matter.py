"""What a document says about itself, in front matter or in the fields of a record."""

import json
import re
import tomllib
from collections.abc import Mapping
from datetime import date
from typing import Any

from caselore.core.decoding import clean_text
from caselore.core.errors import UnreadableError
from caselore.core.records import Audience

_FENCED = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^[\w-]+[ \t]*[:=]", re.MULTILINE)
_INTERNAL = re.compile(r"internal|private|staff|agent|employee|restricted|confidential", re.I)
_JSON = re.compile(r'\{\s*"[^"\n]+"\s*:.*?^\}[ \t]*$', re.DOTALL | re.MULTILINE)  # Hugo allows it
_MAX_VALUES = 10_000

DRAFT = "It is marked as a draft. Remove the mark to publish it."
UNLISTED = (
    "The page is unlisted or hidden, and so internal. "
    "Take that mark away if customers may be sent its text."
)


def split_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """Return the fields, with their names in lower case, and the text after them."""
    if match := _JSON.match(text):
        fields = _parse_json(match[0])
    elif match := _FENCED.match(text):
        fields = _parse(match[2], is_toml=match[1] == "+++")
    else:
        return {}, text
    if fields is None:  # two rules with prose between them
        return {}, text
    return {name.lower(): value for name, value in fields.items()}, text[match.end() :]


def _parse_json(source: str) -> dict[str, Any] | None:
    try:
        fields: dict[str, Any] = json_value(json.loads(source))
    except (ValueError, RecursionError) as error:
        raise UnreadableError(
            f"Its front matter is not valid JSON ({error}). Correct it."
        ) from error
    return fields


def _parse(source: str, *, is_toml: bool) -> dict[str, Any] | None:
    import yaml

    try:
        # The base loader keeps values as typed: version 3.10 stays 3.10, and NO stays Norway.
        fields = tomllib.loads(source) if is_toml else yaml.load(source, yaml.BaseLoader)
    except RecursionError as error:
        raise UnreadableError("Its front matter is nested too deeply. Simplify it.") from error
    except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
        if not _FIELD.search(source):
            return None
        # To read on without the fields would lose one such as `audience: internal`.
        mark = getattr(error, "problem_mark", None)
        cause = f"line {mark.line + 2}: {getattr(error, 'problem', '')}" if mark else error
        raise UnreadableError(
            f"Its front matter is not valid {'TOML' if is_toml else 'YAML'} ({cause}). "
            "Correct it; a value that holds a colon needs quotes around it."
        ) from error
    if not source.strip():
        return {}
    if not isinstance(fields, dict) or all(" " in str(name) for name in fields):
        return None
    try:
        plain: dict[str, Any] = json_value(fields)
    except RecursionError as error:  # an alias can stand for what holds it
        raise UnreadableError("Its front matter holds itself. Remove the alias.") from error
    return plain


def json_value(value: Any, budget: list[int] | None = None) -> Any:
    """A clean copy that JSON can store. The budget stops YAML aliases from multiplying."""
    budget = budget or [_MAX_VALUES]
    budget[0] -= 1
    if budget[0] < 0:
        raise UnreadableError(f"Its fields hold over {_MAX_VALUES:,} values. Remove some.")
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, Mapping):
        return {clean_text(str(name)): json_value(item, budget) for name, item in value.items()}
    if isinstance(value, list):
        return [json_value(item, budget) for item in value]
    if isinstance(value, float) and value - value != 0:  # NaN or infinite
        return None
    return value.isoformat() if isinstance(value, date) else value


def flag(value: Any) -> bool | None:
    """A yes or a no, however it is spelled; None for anything else."""
    word = str(value).strip().lower()
    if word in ("true", "yes", "y", "on", "1"):
        return True
    return False if word in ("false", "no", "n", "off", "0") else None


def is_draft(fields: Mapping[str, Any]) -> bool:
    return (
        flag(fields.get("draft")) is True
        or any(flag(fields.get(name)) is False for name in ("published", "publish", "dg-publish"))
        or flag(fields.get("headless")) is True
        or str(_nested(fields, "build", "render")).lower() in ("never", "false")
        or any(str(fields.get(name)).lower() == "draft" for name in ("status", "state"))
    )


def is_unlisted(fields: Mapping[str, Any]) -> bool:
    """Whether a page is built but kept out of its site's lists and search."""
    marks = ("unlisted", "hidden", "noindex", "search_exclude", "exclude_search", "bookhidden")
    return (
        any(flag(fields.get(name)) for name in (*marks, "hide"))
        or any(flag(fields.get(name)) is False for name in ("listed", "visible", "search"))
        or "noindex" in str(fields.get("robots")).lower()
        or flag(_nested(fields, "search", "exclude")) is True
        or str(_nested(fields, "build", "list")).lower() in ("never", "false")
        or str(fields.get("visibility")).lower() in ("hidden", "unlisted")
    )


def _nested(fields: Mapping[str, Any], table: str, name: str) -> Any:
    inner = fields.get(table, fields.get(f"_{table}"))
    return inner.get(name) if isinstance(inner, Mapping) else None


def search_terms(fields: Mapping[str, Any]) -> str:
    """The keywords and the description, which help a search but are no part of the text."""
    description = fields.get("description")
    parts = (", ".join(split_tags(fields.get("keywords"))), description)
    return "\n".join(" ".join(part.split()) for part in parts if part and isinstance(part, str))


def stated_audience(fields: Mapping[str, Any]) -> Audience | None:
    """Internal if any field says so, public if one says that and none objects, else None."""
    said = [str(fields[name]) for name in ("audience", "visibility", "access") if name in fields]
    if (
        any(map(_INTERNAL.search, said))
        or any(flag(fields.get(name)) for name in ("internal", "private", "confidential"))
        or flag(fields.get("public")) is False
        or fields.get("user_segment_id")
        or fields.get("user_segment_ids")
    ):
        return "internal"
    return "public" if any(word.strip().lower() == "public" for word in said) else None


def split_tags(value: Any, *, on_spaces: bool = False) -> list[str]:
    """Tags from a list, or from one text with commas or semicolons between them."""
    if isinstance(value, list):
        names = [tag.get("name") if isinstance(tag, dict) else tag for tag in value]
        tags = [str(name) for name in names if name is not None]
    else:
        text = "" if value is None else str(value).strip("[]")
        has_marks = re.search(r"[,;|\n]", text)
        tags = re.split(r"[,;|\n]", text) if has_marks or not on_spaces else text.split()
    return list(dict.fromkeys(filter(None, (clean_text(tag).strip(" \"'") for tag in tags))))
