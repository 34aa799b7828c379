"""Stand-ins for the directives and roles that Sphinx and its extensions add to docutils."""

import html
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from docutils import nodes
from docutils.parsers.rst import Directive, directives, roles
from docutils.parsers.rst.languages import en

from caselore.ingest.readers.sites.components import Components, Tag
from caselore.ingest.readers.sites.page import HIDE, Page, Scope, in_words
from caselore.ingest.readers.sites.site import Target
from caselore.ingest.readers.sphinx.includes import (
    gap_for,
    markup_of,
    part_of,
    with_rst_substitutions,
)

ROLE = re.compile(r"(?::([\w+.-]+(?::[\w+.-]+)?):|\{([\w+.:-]+)\})`([^`]*)`")
_DIRECTIVE = re.compile(
    r"\.\. +(?:\|[^|\n]+\| +)?([\w:+.-]+?) ?::(?!\S)|(?:```|:::|~~~) ?\{([\w:+.-]+)\}"
)
_REPLACEMENT = re.compile(r"\.\. \|([^|\n]+)\| +replace:: +(.*)")
_SUBSTITUTION = re.compile(r"\|([^\s|][^|]*)\||\{\{ *([\w.-]+) *\}\}")

_CODE = ("code", "code-block", "sourcecode", "code-cell", "prompt", "doctest", "testcode")
_UNSEEN = (
    "toctree", "contents", "index", "todo", "todolist", "highlight", "currentmodule", "module",
    "sectionauthor", "moduleauthor", "codeauthor", "tabularcolumns", "default-domain", "program",
    "testsetup", "testcleanup", "spelling", "spelling:word-list",
)  # fmt: skip
_DRAWN = ("mermaid", "graphviz", "uml", "plantuml")
_WRAPPERS = ("tabs", "tab-set", "glossary", "hlist", "grid-item", "seealso")  # with no argument
_LAYOUTS = ("grid", "card-carousel", "div", "rst-class", "cssclass")  # whose argument is a style
_LABELLED = (
    "card", "grid-item-card", "centered", "option", "envvar", "confval", "describe", "object",
    "function", "method", "attribute", "data", "exception",
)  # fmt: skip
_COMPONENTS = {
    **dict.fromkeys(("tab", "tab-item", "group-tab", "code-tab"), "tab"),
    **dict.fromkeys(("dropdown", "collapse", "toggle"), "details"),
}
_CHANGES = {
    "versionadded": "Note: New in version {}.",
    "versionchanged": "Note: Changed in version {}.",
    "versionremoved": "Warning: Removed in version {}.",
    "deprecated": "Warning: Deprecated since version {}.",
}
_HTML_TAGS = ("html", "builder_html", "format_html")
_REFERENCES = ("doc", "ref", "numref", "any")
_PROSE_ROLES = re.compile(r"guilabel|menuselection|term|abbr|dfn|download|bdg.*|strike.*|del")
_ICON_ROLES = re.compile(r"octicon|fa[bsr]?|material-\w+|icon")


@dataclass(frozen=True)
class Context:
    """The page that is being read. Directives find it in docutils' settings."""

    page: Page
    scope: Scope
    render: Callable[[str, str], str]  # an included text and its markup, as HTML


def stand_in_for_sphinx(text: str) -> None:
    """Register a stand-in for each directive and role of the text that docutils lacks."""
    for name in {(found[1] or found[2]).lower() for found in _DIRECTIVE.finditer(text)}:
        if name not in en.directives or name in (*_CODE, *_UNSEEN, "include"):
            directives.register_directive(name, _Wrapper if name in _WRAPPERS else _StandIn)
    for name in {(found[1] or found[2]).lower() for found in ROLE.finditer(text)}:
        if name not in en.roles:
            roles.register_local_role(name, _role)


class _Options(defaultdict[str, Any]):
    def __bool__(self) -> bool:  # docutils would take an empty table for "no options"
        return True

    def __contains__(self, name: object) -> bool:
        return True

    def get(self, name: str, default: Any = None) -> Any:
        return self[name]


class _StandIn(Directive):  # type: ignore[misc]
    optional_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec: ClassVar[Any] = _Options(lambda: directives.unchanged)

    def run(self) -> list[Any]:
        self._context: Context = self.state.document.settings.caselore
        name, argument, page = self.name.lower(), "".join(self.arguments), self._context.page
        if Components(page).has_wording(name):
            return self._component(name, argument)
        if name in _UNSEEN + _DRAWN:
            return []
        if name in _CODE:
            return self._code("\n".join(self.content))
        if name in ("include", "literalinclude"):
            return self._included(name, argument)
        if name.startswith("auto") or name == "ifconfig":
            page.lose_computed(name)
            return []
        if name == "only":
            return self._body() if _holds_for_html(argument, page) else []
        if name.replace("version-", "version") in _CHANGES:
            number, *said = argument.split(maxsplit=1) or [""]
            words = _CHANGES[name.replace("version-", "version")].format(number)
            return self._labelled(" ".join([words, *said]))
        if name == "seealso":
            return self._labelled("See also:")
        if name in _WRAPPERS + _LAYOUTS:
            return self._body(classes=argument.split())
        if name in _LABELLED or ":" in name:
            return self._labelled(f"{argument}:" if argument and self.content else argument)
        return self._component(name, argument)

    def _body(self, classes: list[str] | None = None) -> list[Any]:
        box = nodes.container(classes=classes or [])
        self.state.nested_parse(self.content, self.content_offset, box, match_titles=True)
        return [box]

    def _labelled(self, label: str) -> list[Any]:
        return [
            nodes.paragraph("", "", *self.state.inline_text(label, self.lineno)[0]),
            *self._body(),
        ]

    def _code(self, code: str) -> list[Any]:
        caption = self.options.get("caption")
        title = [nodes.paragraph(text=f"{caption.rstrip(':')}:")] if caption else []
        return [*title, nodes.literal_block(text=code)]

    def _included(self, directive: str, name: str) -> list[Any]:
        page = self._context.page
        with page.including(name, self._context.scope, part=repr(self.options)) as found:
            if not found:
                return []
            text = part_of(found.text, self.options, page)
            if directive == "literalinclude" or self.options.keys() & {"literal", "code"}:
                return self._code(textwrap.dedent(text))
            return [_raw(self._context.render(text, markup_of(name, "rst")))]

    def _component(self, name: str, argument: str) -> list[Any]:
        """Tabs, folds, videos and the site's own directives mean what such a tag does anywhere."""
        page, options = self._context.page, {k: v or "true" for k, v in self.options.items()}
        components, arguments = Components(page), (argument,) if argument else ()
        if name in _COMPONENTS and not components.has_wording(name):
            options, arguments = {"title": argument}, ()
        elif name.startswith("button-"):
            target = page.site.targets.get(argument, Target(argument if "://" in argument else ""))
            options, arguments = {"href": target.address}, ()
        key = name if components.has_wording(name) else _COMPONENTS.get(name, name)
        tag = Tag(key, f".. {name}::", options, arguments, has_body=bool(self.content))
        start, end = components.open(tag), components.close(key)
        if HIDE in start:
            return []
        body = self._code("\n".join(self.content)) if name == "code-tab" else self._body()
        before, after = (_raw(page.to_html(html.escape(marks))) for marks in (start, end))
        return [before, *body, after]


class _Wrapper(_StandIn):
    optional_arguments = 0


def _raw(markup: str) -> Any:
    return nodes.raw("", markup, format="html")


def _holds_for_html(condition: str, page: Page) -> bool:
    """A tag of the site's own, such as `internal`, is taken not to be set."""
    if not {*re.findall(r"\w+", condition)} <= {*_HTML_TAGS, "not", "and", "or", "latex", "epub"}:
        page.lose(
            f"Text under `only` is read as if none of the site's tags were set ('{condition}'). "
            "If the site is built with one, ingest the built site."
        )
    if "(" in condition:
        return False
    return any(
        all(
            (term.split()[-1:] in ([tag] for tag in _HTML_TAGS)) != term.strip().startswith("not ")
            for term in choice.split(" and ")
        )
        for choice in condition.split(" or ")
    )


def _role(
    name: str, raw: str, text: str, line: int, inliner: Any, *_: Any, **__: Any
) -> tuple[list[Any], list[Any]]:
    page: Page = inliner.document.settings.caselore.page
    name, text = name.lower().removeprefix("std:"), " ".join(nodes.unescape(text).split())
    titled = re.fullmatch(r"(.*\S)\s*<([^<>]+)>", text)
    words, target = titled.groups() if titled else ("", text)
    outside = page.site.variables.get("conf", {}).get("extlinks", {})
    if name.rpartition(":")[2] in _REFERENCES:
        found = page.site.targets.get(target, Target())
        return [reference(words or title_for(target, found, page), found.address)], []
    if isinstance(outside, dict) and len(patterns := outside.get(name, ())) == 2:
        address, caption = (str(p or patterns[0]).replace("%s", target) for p in patterns)
        return [reference(words or caption, address)], []
    if name == "sub-ref":
        return [nodes.inline(raw, str(_substitutions(page).get(text) or gap_for(text, page)))], []
    if _ICON_ROLES.fullmatch(name):
        return [], []
    if not _PROSE_ROLES.fullmatch(name):
        shown = text if name in ("samp", "file", "command", "kbd") else words or text.lstrip("~!")
        return [nodes.literal(raw, shown)], []
    shown = re.sub(r"&(?=\w)", "", (words or text).replace("-->", ">"))
    return [nodes.inline(raw, shown, classes=["strike"] if name[:3] in ("str", "del") else [])], []


def _substitutions(page: Page) -> dict[str, Any]:
    conf = page.site.variables.get("conf", {})
    return {**page.site.variables, **dict(_REPLACEMENT.findall(with_rst_substitutions("", conf)))}


def title_for(name: str, target: Target, page: Page) -> str:
    """The words of a reference that has none of its own."""
    values = _substitutions(page)
    title = _SUBSTITUTION.sub(lambda m: str(values.get(m[1] or m[2], "")), target.title)
    title = " ".join(re.sub(r"``?|\*\*", "", without_roles(title)).split())
    return title or in_words(re.sub(r"\.(?:md|rst)$", "", re.split(r"[/:#]", name)[-1]))


def reference(words: str, address: str) -> Any:
    return nodes.reference("", words, refuri=address) if address else nodes.inline("", words)


def without_roles(text: str) -> str:
    return ROLE.sub(lambda role: "" if _ICON_ROLES.fullmatch(role[1] or role[2]) else role[3], text)
