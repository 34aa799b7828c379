"""The comments on a ticket, and who wrote each."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from caselore.core.dates import parse_timestamp
from caselore.ingest.readers.front_matter import flag
from caselore.ingest.tickets.values import identities, text_of

_JIRA_CELL = re.compile(r"(\d[^;\n]{5,30}\d(?: ?[AaPp][Mm])?);([^;\n]{0,128});(.*)", re.DOTALL)
_BODY_KEYS = ("html_body", "body_html", "body", "body_text", "plain_body", "text", "content")
_AUTHOR_KEYS = ("author_id", "author", "user_id", "user", "from", "sender")
_ROLE_KEYS = ("role", "author_role", "author_type", "sender_type")
_CUSTOMER_ROLES = frozenset({"customer", "end-user", "end_user", "requester", "user", "contact"})
_ROBOTS = frozenset({"-1", "system", "bot", "automation", "automation for jira"})


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    by_customer: bool = False
    is_automatic: bool = False
    is_public: bool = True


def read_replies(cells: list[Any], requester: frozenset[str]) -> Iterator[Reply]:
    """Replies from comment cells or comment objects, oldest first."""
    comments = [comment for cell in cells for comment in _comments(cell)]
    times = [parse_timestamp(str(c.get("created_at") or c.get("created") or "")) for c in comments]
    if all(times):
        comments = [comments[i] for i in sorted(range(len(times)), key=lambda i: times[i] or "")]
    for comment in comments:
        keys = (*_BODY_KEYS, "message", "comment", "value")
        if not (text := next(filter(None, (text_of(comment.get(key)) for key in keys)), "")):
            continue
        author = frozenset().union(*(identities(comment.get(key)) for key in _AUTHOR_KEYS))
        described = comment["author"] if isinstance(comment.get("author"), dict) else {}
        roles = {
            str(holder.get(key)).lower() for key in _ROLE_KEYS for holder in (comment, described)
        }
        yield Reply(
            text,
            by_customer=bool(
                author & requester
                or (author | roles) & _CUSTOMER_ROLES
                or flag(comment.get("incoming"))
            ),
            is_automatic=bool((author | roles) & _ROBOTS),
            is_public=flag(comment.get("public")) is not False and not flag(comment.get("private")),
        )


def _comments(cell: Any) -> Iterator[dict[str, Any]]:
    if isinstance(cell, str) and cell.startswith(("[{", '["', "[]")):
        with contextlib.suppress(ValueError):  # then it is prose that opens with a bracket
            cell = json.loads(cell)
    if isinstance(cell, list):
        for item in cell:
            yield from _comments(item)
    elif isinstance(cell, dict):
        yield from _comments(cell["comments"]) if "comments" in cell else [cell]
    elif jira := _JIRA_CELL.fullmatch(text_of(cell)):
        yield {"created": jira[1], "author": jira[2], "body": jira[3]}
    else:
        yield {"body": cell}
