"""Telling that two links, written differently, lead to one page."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

_SUFFIX = re.compile(r"(?:/(?:index|readme))?\.(?:mdx?|markdown|x?html?|txt|pdf|docx|pptx|php)$")
# Zendesk, Freshdesk and Intercom keep the number when the locale or the title changes.
_NUMBERED = re.compile(r"/articles?/(\d{4,})(?:[-/]|$)")


def plain_path(path: str) -> str:
    """Without case, file suffix, or slashes at its ends."""
    return _SUFFIX.sub("", unquote(path).replace("\\", "/").casefold().strip()).strip("/")


def page_of(url: str) -> str | None:
    """Host and path, the same for each spelling of a link; None if it is no link."""
    try:
        parts = urlsplit(url if "://" in url or url.startswith("/") else f"//{url}")
        host = (parts.hostname or "").removeprefix("www.")
    except ValueError:
        return None
    numbered = _NUMBERED.search(parts.path)
    return f"{host}/{f'articles/{numbered[1]}' if numbered else plain_path(parts.path)}"


def parameters_of(url: str) -> set[tuple[str, str]]:
    return set(parse_qsl(url.partition("#")[0].partition("?")[2]))


def tails(path: str) -> list[str]:
    """For a/b/c: a/b/c, b/c and c."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts)) if parts[start]]
