"""Write docs/settings-reference.md from the settings' own definitions. `make docs` runs it.

With --check it writes nothing, and fails if the page is stale or a setting has no description.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from caselore.core.settings import Settings
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.sources.registry import KINDS, source_kind

PAGE = Path(__file__).with_name("settings-reference.md")
OPENING = """\
# Settings reference

<!-- Written by `make docs` from the settings' definitions. Change those, not this page. -->

These are the keys of `caselore.toml`. [Settings](settings.md) explains how to set one.
"""
Schema = dict[str, Any]
HELPDESKS = ("freshdesk", "intercom", "zendesk")


def tables() -> Iterator[tuple[str, Schema]]:
    """Each table's heading, and the JSON schemas of its keys."""
    common = SourceSettings.model_json_schema()["properties"]
    yield "`[sources.NAME]`", common
    kinds = {k: source_kind(k).Options.model_json_schema()["properties"] for k in sorted(KINDS)}
    shared = {
        name: key
        for name, key in kinds[HELPDESKS[0]].items()
        if name not in common and all(kinds[kind].get(name) == key for kind in HELPDESKS)
    }
    yield "Every helpdesk source", shared
    for kind, keys in kinds.items():
        listed = common | shared if kind in HELPDESKS else common
        if own := {name: key for name, key in keys.items() if name not in listed}:
            yield f'Sources with `type = "{kind}"`', own
    for name, field in Settings.model_fields.items():
        if name != "sources":
            yield f"`[{name}]`", field.annotation.model_json_schema()["properties"]


def default(key: Schema) -> str:
    value = key.get("default", {"array": [], "object": {}}.get(key.get("type", "")))
    return "none" if value is None else f"`{json.dumps(value, ensure_ascii=False)}`"


def values(key: Schema) -> str:
    """The choices or the range, where the default and the description do not tell them."""
    key = {**key, **key.get("anyOf", [{}])[0], **key.get("items", {})}
    if choices := [f"`{choice}`" for choice in key.get("enum", ())]:
        is_told = all(choice in key.get("description", "") for choice in choices)
        return "" if is_told else f"Choices: {', '.join(choices)}."
    if "minimum" in key and "maximum" in key:
        return f"({key['minimum']:g}–{key['maximum']:g})"
    return f"(At least {key['minimum']:g}.)" if key.get("minimum", 0) > 1 else ""


def row(name: str, key: Schema) -> str:
    meaning = " ".join(f"{key.get('description', '')} {values(key)}".split())
    cells = (f"`{name}`", default(key), meaning)
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"


def main() -> str | None:
    page, undescribed = OPENING, []
    for heading, table in tables():
        page += f"\n## {heading}\n\n| Key | Default | Meaning |\n|---|---|---|\n"
        for name, key in table.items():
            page += row(name, key)
            if not key.get("description"):
                undescribed.append(f"{heading} {name}")
    if "--check" not in sys.argv:
        PAGE.write_text(page, encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page:
        return f"docs/{PAGE.name} is out of date. Run `make docs`."
    if undescribed:
        return "Give each of these a Field(description=...):\n  " + "\n  ".join(undescribed)
    return None


if __name__ == "__main__":
    sys.exit(main())
