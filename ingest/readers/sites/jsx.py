"""Tags in Markdown, both HTML's and MDX's, and MDX's expressions in braces."""

import html
import re
from collections.abc import Callable
from typing import Any

from caselore.ingest.readers.article import MARKDOWN_SUFFIXES
from caselore.ingest.readers.html.blocks import (
    CONTAINERS,
    HEADINGS,
    KNOWN_TAGS,
    STRUCTURES,
    is_markup,
)
from caselore.ingest.readers.sites.components import Components, Tag
from caselore.ingest.readers.sites.javascript import PATH, Braces, look_up, value_of
from caselore.ingest.readers.sites.liquid import as_text
from caselore.ingest.readers.sites.page import Page, Scope, indent_at, is_alone

_NEXT = re.compile(r"<(/?)([A-Za-z][\w.:-]*+)(?=[\s/>])|</?>|\{")
_CLOSING = re.compile(r"</([A-Za-z][\w.:-]*)\s*>")
_ATTRIBUTE = re.compile(
    r"""\s*+(?:(?P<end>/?\s*>)|(?P<spread>(?=\{))|(?P<name>[^\s"'<>/={}]++)"""
    r"""(?:\s*=\s*(?:"(?P<double>[^"]{0,100000}+)"|'(?P<single>[^']{0,20000}+)'"""
    r"""|(?P<braced>(?=\{))|(?P<bare>[^\s"'<>]+?)(?=\s|/?>)))?)"""
)
_TABLE_PARTS = ("table", "thead", "tbody", "tr", "th", "td")  # as components, they are the same
_MAX_ATTRIBUTES = 60
_BLOCK_TAGS = CONTAINERS | {*HEADINGS, *STRUCTURES, "col", "colgroup", "iframe", "video", "source"}
# An image on a line of its own is no part of the sentence above it.
_BLOCK_WHEN_ALONE = ("img", "picture")

Include = Callable[[str, Scope, dict[str, Any]], str]


def rewrite_tags(text: str, page: Page, scope: Scope, include: Include) -> str:
    """The text with marks for its tags. A placeholder such as <queue-name> is left as text."""
    return _Scanner(text, page, scope, include).run()


class _Scanner:
    def __init__(self, text: str, page: Page, scope: Scope, include: Include) -> None:
        self._text, self._page, self._scope, self._include = text, page, scope, include
        self._closed = frozenset(_CLOSING.findall(text))
        self._closed_html = frozenset(name.lower() for name in self._closed)
        self._has_fragments = "</>" in text
        self._braces = Braces(text)
        self._components = Components(page)

    def run(self) -> str:
        pieces, position = [], 0
        while match := _NEXT.search(self._text, position):
            if match[0] == "{":
                found = self._expression(match.start())
            elif match[2]:
                found = self._tag(match)
            else:
                found = ("", match.end()) if self._has_fragments else None
            replacement, end = found or (match[0], match.end())
            pieces += [self._text[position : match.start()], replacement]
            position = end
        return "".join([*pieces, self._text[position:]])

    def _tag(self, match: re.Match[str]) -> tuple[str, int] | None:
        if not (parsed := self._attributes(match.end())):
            return None
        attributes, closes_itself, end = parsed
        name, is_closing = match[2], bool(match[1])
        alone = is_alone(self._text, match.start(), end)
        lowered = name.lower()
        is_named_as_html = lowered in KNOWN_TAGS and (
            name == lowered or name.isupper() or lowered in _TABLE_PARTS
        )
        if is_named_as_html and not self._components.has_wording(name):
            has_values = closes_itself or any(value != "true" for value in attributes.values())
            is_whole = closes_itself and bool(attributes)
            if not (is_whole or is_markup(lowered, self._closed_html, has_attributes=has_values)):
                return None
            return self._html(lowered, attributes, is_closing, closes_itself, alone=alone), end
        is_component = name[0].isupper() or "-" in name or self._scope.is_mdx
        if not is_component or not (closes_itself or name in self._closed):
            return None
        if is_closing:
            return self._components.close(name), end
        module = self._scope.imports.get(name, "")
        if module.lower().endswith(MARKDOWN_SUFFIXES):
            partial = self._include(module, self._scope, attributes)
            return partial.replace("\n", "\n" + indent_at(self._text, match.start())), end
        if module.lower().endswith(".svg") or "icon" in module.lower():
            attributes, name = {**attributes, "name": name}, "icon" if closes_itself else name
        tag = Tag(name, f"<{name}>", attributes, has_body=not closes_itself, is_alone=alone)
        return self._components.open(tag), end

    def _attributes(self, position: int) -> tuple[dict[str, Any], bool, int] | None:
        """A tag's attributes, whether it closes itself, and its end; None if it is no tag."""
        attributes: dict[str, Any] = {}
        for _ in range(_MAX_ATTRIBUTES):
            if not (part := _ATTRIBUTE.match(self._text, position)):
                return None
            position = part.end()
            if part["end"]:
                return attributes, part["end"].startswith("/"), position
            if part["spread"] is None and part["braced"] is None:
                written = (part[form] for form in ("double", "single", "bare"))
                value = next((text for text in written if text is not None), "true")
                attributes[part["name"]] = html.unescape(value)
                continue
            if (end := self._braces.end(position)) is None:
                return None
            if part["name"]:
                expression = self._text[position + 1 : end - 1]
                attributes[part["name"]] = self._attribute_value(expression)
            position = end
        return None

    def _attribute_value(self, expression: str) -> Any:
        if expression.lstrip().startswith("<"):  # a label with markup in it
            return " ".join(re.sub("<[^<>]*>", "", expression).split())
        value = value_of(expression, self._scope.variables)
        is_under_base = isinstance(value, str) and expression.lstrip().startswith("useBaseUrl")
        return (
            f"{(self._page.base_url or '').rstrip('/')}/{value.lstrip('/')}"
            if is_under_base
            else value
        )

    def _html(
        self,
        name: str,
        attributes: dict[str, Any],
        is_closing: bool,
        is_empty: bool,
        *,
        alone: bool,
    ) -> str:
        written = "".join(
            f' {"class" if key == "className" else key}="{html.escape(self._written(value))}"'
            for key, value in attributes.items()
        )
        markup = f"</{name}>" if is_closing else f"<{name}{written}>"
        if is_empty and name != "br":
            markup += f"</{name}>"
        is_block = name in _BLOCK_TAGS or (alone and name in _BLOCK_WHEN_ALONE)
        return (self._page.block if is_block else self._page.inline)(markup)

    def _written(self, value: Any) -> str:
        if isinstance(value, dict):  # a style, as JSX gives it
            names = (re.sub("(?=[A-Z])", "-", str(name)).lower() for name in value)
            return ";".join(f"{n}:{v}" for n, v in zip(names, value.values(), strict=True))
        return self._page.to_text(str(value or ""))

    def _expression(self, start: int) -> tuple[str, int] | None:
        scope, opening = self._scope, self._text[start + 1 : start + 80].lstrip()
        name = PATH.match(opening)
        root = name[0].partition(".")[0] if name else ""
        is_set = scope.is_mdx and name and as_text(look_up(name[0], scope.variables))
        is_known = root in ("props", "frontMatter") or root in scope.imports or is_set
        # Only MDX reserves braces, and in a .md file older versions of it did not.
        is_reserved = scope.path.lower().endswith(".mdx") and not opening.startswith(tuple("#.:{%"))
        is_code = scope.is_mdx and re.match(r"""["'][^"'\n]*["']\s*\}|[(\[<]""", opening)
        if not (is_known or is_reserved or is_code) or (end := self._braces.end(start)) is None:
            return None
        expression = self._text[start + 1 : end - 1].strip()
        value = value_of(expression, scope.variables)
        if isinstance(value, str | int | float):
            self._page.spend(len(str(value)))
            return self._page.literal(str(value)), end
        if PATH.fullmatch(expression):
            return self._page.unknown_value(expression), end
        if expression:
            self._page.lose_computed(expression)
        return "", end
