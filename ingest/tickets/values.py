"""The text in a JSON value: helpdesks wrap names in objects, and Jira wraps prose in a tree."""

from html import escape
from typing import Any

from caselore.core.decoding import clean_text

_NAME_KEYS = ("name", "displayName", "value", "label", "title", "text", "body", "score", "channel")
_ADF_TAGS = {
    "paragraph": "p", "heading": "p", "bulletList": "ul", "orderedList": "ol", "listItem": "li",
    "codeBlock": "pre", "table": "table", "tableRow": "tr", "tableCell": "td", "tableHeader": "th",
}  # fmt: skip


def text_of(value: Any) -> str:
    if isinstance(value, dict):
        if value.get("type") == "doc":
            return clean_text(f"<div>{_atlassian_html(value)}</div>")
        return next((text_of(value[key]) for key in _NAME_KEYS if value.get(key)), "")
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else clean_text(str(value)).strip()


def identities(person: Any) -> frozenset[str]:
    """Every id, name and address that a person goes by."""
    if isinstance(person, dict):
        keys = ("id", "accountId", "name", "displayName", "email", "emailAddress")
        return frozenset(str(person[key]).casefold() for key in keys if person.get(key))
    return frozenset([str(person).strip().casefold()] if person else [])


def _atlassian_html(node: dict[str, Any]) -> str:
    """Atlassian Document Format as HTML."""
    attributes = node.get("attrs") or {}
    if node.get("type") == "hardBreak":
        return "<br>"
    inner = escape(str(node.get("text") or attributes.get("text") or attributes.get("url") or ""))
    for mark in node.get("marks") or ():
        if href := (mark.get("attrs") or {}).get("href"):
            inner = f'<a href="{escape(href)}">{inner}</a>'
    inner += "".join(map(_atlassian_html, node.get("content") or ()))
    tag = _ADF_TAGS.get(node.get("type", ""))
    return f"<{tag}>{inner}</{tag}>" if tag else inner
