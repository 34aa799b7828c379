"""Template tags: Liquid (Jekyll, GitBook), Jinja (MkDocs's macros) and Hugo's shortcodes.

Variables, conditions and loops are worked out where the folder gives their values. Nothing is run.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from caselore.ingest.readers.sites.components import Components, Tag
from caselore.ingest.readers.sites.javascript import look_up
from caselore.ingest.readers.sites.liquid import UNDECIDED, as_text, evaluate, holds
from caselore.ingest.readers.sites.page import UNKNOWN, Page, Scope, in_words, indent_at, is_alone
from caselore.ingest.readers.sites.references import (
    INCLUDES,
    LINKS,
    TEMPLATE_TAG,
    shortcode_file,
    tag_arguments,
    tag_parts,
    target_of,
)

_BLOCKS = frozenset({"if", "unless", "ifversion", "case", "for", "capture", "macro"})
_BRANCHES = frozenset({"else", "elsif", "elif", "when"})
_SILENT = frozenset({"break", "continue", "increment", "decrement", "extends", "import", "from"})
_PROGRAMS = frozenset({"liquid", "cycle", "echo", "tablerow", "call", "filter", "with", "do"})
_SITE_NAMES = re.compile(r"\.|(?:site|page|include|layout|config|extra|book|vars?|params)\.", re.I)
_FOR_STAFF = re.compile(r"internal|staff|private|draft|hidden|employee|debug|development", re.I)
# A `link` tag gives a whole address here, so what Jekyll needs in front of it must go.
_BEFORE_LINK = re.compile(r"(?:\{\{ ?site\.(?:base)?url ?\}\}/?){1,2}(?=\{%-? ?(?:link|post_url) )")
_MAX_NESTING = 40

Include = Callable[[str, Scope, dict[str, Any]], str]


@dataclass
class _Node:
    """One tag. A block such as `if` holds its branches, each a tag with the nodes after it."""

    match: re.Match[str]
    name: str
    rest: str
    branches: list[tuple["_Node", list["_Node | str"]]] = field(default_factory=list)


def render_templates(text: str, page: Page, scope: Scope, include: Include) -> str:
    if "{{" not in text and "{%" not in text:
        return text
    return _Renderer(_BEFORE_LINK.sub("", text), page, scope, include).run()


class _Renderer:
    def __init__(self, text: str, page: Page, scope: Scope, include: Include) -> None:
        self._text, self._page, self._scope, self._include = text, page, scope, include
        self._components = Components(page)
        self._nodes = [_Node(match, *tag_parts(match)) for match in TEMPLATE_TAG.finditer(text)]
        self._with_body: set[int] = set()
        opened: dict[str, list[_Node]] = {}
        for node in self._nodes:
            if node.name.startswith("/") and opened.get(node.name[1:]):
                self._with_body.add(opened[node.name[1:]].pop().match.start())
            elif not node.rest.endswith((" /", '"/')) and node.rest != "/":
                opened.setdefault(node.name, []).append(node)

    def run(self) -> str:
        return self._render(self._tree())

    def _tree(self) -> list[_Node | str]:
        top: list[_Node | str] = []
        blocks: list[_Node] = []
        position = 0
        for node in self._nodes:
            current = blocks[-1].branches[-1][1] if blocks else top
            current.append(self._text[position : node.match.start()])
            position = node.match.end()
            is_statement = node.match["statement"] is not None
            if is_statement and node.name in _BLOCKS and len(blocks) < _MAX_NESTING:
                node.branches.append((node, []))
                current.append(node)
                blocks.append(node)
            elif blocks and is_statement and node.name in _BRANCHES:
                blocks[-1].branches.append((node, []))
            elif blocks and is_statement and node.name[:1] == "/" and node.name[1:] in _BLOCKS:
                blocks.pop()
            else:
                current.append(node)
                continue
            # A line that holds only such a tag must not break up a table or a list.
            if self._text[position : position + 1] == "\n" and self._starts_line(node):
                position += 1
        (blocks[-1].branches[-1][1] if blocks else top).append(self._text[position:])
        return top

    def _starts_line(self, node: _Node) -> bool:
        return self._text[node.match.start() - 1 : node.match.start()] in ("", "\n")

    def _render(self, nodes: list[_Node | str]) -> str:
        return "".join(node if isinstance(node, str) else self._node(node) for node in nodes)

    def _node(self, node: _Node) -> str:
        variables = self._scope.variables
        if node.match["output"] is not None:
            return self._output(node)
        if node.branches:
            return self._block(node)
        if node.name.startswith("/"):
            return self._components.close(node.name[1:])
        if self._components.has_wording(node.name):
            return self._components.open(self._tag(node))
        if node.name in ("assign", "set") and "=" in node.rest:
            name, _, expression = node.rest.partition("=")
            variables[name.strip()] = evaluate(expression, variables, self._page.base_url)
            return ""
        if node.name in LINKS and node.match.start() not in self._with_body:
            return self._link(target_of(node.name, node.rest))
        if node.name in INCLUDES:
            return self._included(node)
        if node.name == "param":
            name = target_of(node.name, node.rest)
            holders = ("page.", "page.params.", "site.params.", "")
            value = next(filter(None, (look_up(start + name, variables) for start in holders)), "")
            return as_text(value) or self._page.unknown_value(name)
        if node.name in _PROGRAMS:
            self._page.lose_computed(node.name)
            return ""
        if node.name in _SILENT or node.name in _BRANCHES or not node.name:
            return ""
        if found := self._page.site.included(self._scope.path, shortcode_file(node.name)):
            return self._own_shortcode(node, found.text)
        return self._components.open(self._tag(node))

    def _output(self, node: _Node) -> str:
        expression = node.match["output"].strip()
        is_jsx = self._text[node.match.start() - 1 : node.match.start()] == "="
        if is_jsx and re.match(r"""["']?[\w-]+["']?\s*:|\.\.\.""", expression):
            return node.match[0]
        value = evaluate(expression, self._scope.variables, self._page.base_url)
        if value is not UNDECIDED:
            self._page.spend(len(text := as_text(value)))
            return text.replace("\n", "\n" + indent_at(self._text, node.match.start()))
        name = re.match(r"""["']?[\w.$-]*""", expression)
        path = name[0] if name else ""
        # Articles about e-mail templates show {{first_name}} to their readers.
        is_template = node.match["output"] != expression or self._page.site.generator == "jekyll"
        if not path or not (is_template or _SITE_NAMES.match(expression)):
            return self._page.literal(self._page.to_text(node.match[0]))
        if own := as_text(look_up(f"page.{expression}", self._scope.variables)):
            return own  # MkDocs's macros name the page's fields so
        if expression[len(path) :].startswith("("):
            self._page.lose_computed(expression)
            return ""
        if re.match(r"""["'\d]""", path) or look_up(path, self._scope.variables) is not None:
            self._page.lose_computed(expression)  # by a filter
            return UNKNOWN + self._page.literal("[value]")
        return self._page.unknown_value(path)

    def _block(self, node: _Node) -> str:
        body = node.branches[0][1]
        if node.name == "capture":
            self._scope.variables[node.rest.strip("\"'")] = self._render(body).strip()
            return ""
        if node.name == "macro":
            return ""
        return self._loop(node, body) if node.name == "for" else self._choice(node)

    def _loop(self, node: _Node, body: list[_Node | str]) -> str:
        variables = self._scope.variables
        name, _, source = node.rest.partition(" in ")
        items = evaluate(source, variables, None)
        if isinstance(items, dict):
            items = [list(pair) for pair in items.items()]
        if not isinstance(items, list):
            self._page.lose_computed(f"for {node.rest}")
            return ""
        rounds = []
        for number, item in enumerate(items, 1):
            place = {"index": number, "first": number == 1, "last": number == len(items)}
            variables.update({name.strip(): item, "forloop": place, "loop": place})
            rounds.append(self._render(body))
            self._page.spend(len(rounds[-1]))
        return "".join(rounds)

    def _choice(self, node: _Node) -> str:
        """The branch that holds. Where that cannot be told, each one that might, with its label."""
        open_branches: list[tuple[str, list[_Node | str]]] = []
        for tag, body in node.branches[1:] if node.name == "case" else node.branches:
            condition = tag.rest
            if tag.name == "when":
                choices = re.split(r",|\bor\b", tag.rest)
                condition = " or ".join(f"{node.rest} == {choice}" for choice in choices)
            outcome = True if tag.name == "else" else holds(condition, self._scope.variables)
            if outcome is None and _FOR_STAFF.search(condition):
                outcome = bool(re.search(r"!=|\bnot\b|== *false", condition))
                self._page.lose(
                    "Text under a condition that seems to concern staff is left out. "
                    "Give the condition's variables a value in the source's `variables` setting."
                )
            if tag.name == "unless" and outcome is not None:
                outcome = not outcome
            if outcome and not open_branches:
                return self._render(body)
            if outcome is not False:
                label = "otherwise" if tag.name == "else" else _condition_in_words(tag, condition)
                open_branches.append((label, body))
            if outcome:
                break
        if not open_branches:
            return ""
        self._page.lose(
            "A condition cannot be worked out, so its text is kept with the condition in words. "
            "Give its variables a value in the source's `variables` setting."
        )
        return self._labelled(node, open_branches)

    def _labelled(self, node: _Node, branches: list[tuple[str, list[_Node | str]]]) -> str:
        page = self._page
        if not is_alone(self._text, *node.match.span()):
            texts = (
                f"{self._render(body).strip()} {page.literal(f'({label})')}"
                for label, body in branches
            )
            return " or ".join(texts)
        margin = indent_at(self._text, node.match.start())
        parts = []
        for label, body in branches:
            heading = page.block(f"<p>{page.caption(label[0].upper() + label[1:])}:</p>")
            parts.append(f"{heading}\n{self._render(body)}")
        return f"\n{margin}".join(parts)

    def _link(self, target: str) -> str:
        path, _, fragment = target.partition("#")
        address = self._page.site.links.get(path, path)
        return address.replace(" ", "%20") + (f"#{fragment}" if fragment else "")

    def _included(self, node: _Node) -> str:
        name, tag = target_of(node.name, node.rest), self._tag(node)
        stem = PurePosixPath(name).stem
        is_found = self._page.site.included(self._scope.path, name)
        # A theme's includes, such as note.html, are components that the folder does not hold.
        if self._components.has_wording(stem) or (
            not is_found and tag.text("content", "text", "caption")
        ):
            attributes = {k: v for k, v in tag.attributes.items() if k not in ("file", "url")}
            return self._components.open(
                Tag(stem, f"{{% include {name} %}}", attributes, is_alone=tag.is_alone)
            )
        text = self._include(name, self._scope, tag.attributes)
        return text.replace("\n", "\n" + indent_at(self._text, node.match.start()))

    def _own_shortcode(self, node: _Node, template: str) -> str:
        """A shortcode of the site's own that is only text, such as a price or a product's name."""
        if "{{" in template or node.match.start() in self._with_body:
            return self._components.open(self._tag(node))
        return self._include(shortcode_file(node.name), self._scope, {})

    def _tag(self, node: _Node) -> Tag:
        attributes: dict[str, Any] = {}
        arguments = []
        is_shortcode = node.match["shortcode"] is not None
        for name, text, is_quoted in tag_arguments(node.rest):
            value: Any = text
            if is_quoted and "{{" in text:
                value = render_templates(text, self._page, self._scope, self._include)
            elif not is_quoted and name and not is_shortcode:
                value = look_up(text, self._scope.variables) or text
            if name:
                attributes[name] = value
            else:
                arguments.append(value)
        return Tag(
            node.name,
            f"{{{{< {node.name} >}}}}" if is_shortcode else f"{{% {node.name} %}}",
            attributes,
            tuple(arguments),
            has_body=node.match.start() in self._with_body,
            is_alone=is_alone(self._text, *node.match.span()),
        )


def _condition_in_words(tag: _Node, condition: str) -> str:
    condition = re.sub(r"\b(?:site|page|include|config|extra|data|params)\.|[\"']", "", condition)
    comparisons = {"==": "is", "!=": "is not", ">=": "is at least", "<=": "is at most"}
    comparisons |= {">": "is over", "<": "is under"}
    words = (
        comparisons.get(w) or (w if w[0].isdigit() else in_words(w))
        for w in re.findall(r"[=!<>]+|[^\s=!<>]+", condition)
    )
    return f"{'unless' if tag.name == 'unless' else 'if'} {' '.join(words)}"
