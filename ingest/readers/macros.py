"""An export of Zendesk's macros. Each reply is kept for reps, and is never quoted in a draft."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from caselore.ingest.readers.job import Report

_PLACEHOLDER = re.compile(r"\{\{-? *([\w.-]*)[^{}]*\}\}")
_TAG = re.compile(r"\{%-? *(.*?) *-?%\}")


def is_macro(record: object) -> bool:
    actions = record.get("actions") if isinstance(record, dict) else None
    if not (isinstance(actions, list) and actions):
        return False
    return all(isinstance(a, dict) and a.keys() == {"field", "value"} for a in actions)


def macro_articles(
    records: Iterable[tuple[str, dict[str, Any]]], report: Report
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each macro that is in use and has a reply, as the fields of an internal article."""
    for place, macro in records:
        actions = {a["field"]: a.get("value") for a in macro["actions"]} if is_macro(macro) else {}
        reply = actions.get("comment_value_html") or actions.get("comment_value")
        reply = reply[-1] if isinstance(reply, list) else reply  # after the name of a channel
        restriction = macro.get("restriction")
        if macro.get("active") is False:
            report.at(place).skip("The macro is not active.")
        elif isinstance(restriction, dict) and restriction.get("type") == "User":
            report.at(place).skip("The macro is one agent's own.")
        elif not reply:
            report.at(place).skip("The macro has no reply.")
        else:
            body = _TAG.sub(r"[\1]", _PLACEHOLDER.sub(_in_brackets, str(reply)))
            kept = {name: macro[name] for name in ("id", "title", "updated_at") if name in macro}
            yield place, kept | {"body": body, "audience": "internal"}


def _in_brackets(placeholder: re.Match[str]) -> str:
    words = re.findall(r"[^\W_]+", placeholder[1].removeprefix("ticket."))
    return f"[{' '.join(words)}]"
