"""Sphinx. Its conf.py is not run: only its plain assignments and additions are read."""

import ast
import posixpath
from collections.abc import Iterable, Iterator
from functools import partial, reduce
from typing import Any

from caselore.core.errors import UnreadableError
from caselore.ingest.readers.front_matter import json_value
from caselore.ingest.readers.sites.addresses import text_field
from caselore.ingest.readers.sites.generators.layout import (
    MACHINERY,
    Fields,
    Layout,
    Place,
    html_route,
    items,
    table,
)

_FOLLOWED = ("exclude_patterns", "source_suffix", "html_file_suffix")
_FOR_PAGES = (
    "project", "version", "release", "rst_prolog", "rst_epilog", "myst_substitutions", "extlinks",
)  # fmt: skip
_LONGEST = 1_000_000  # a value can be doubled again and again


class Sphinx(Layout):
    generator = "sphinx"
    builds = ("_build/html", "_build/dirhtml", "_build", "../build/html", "../build/dirhtml")
    machinery = ("_static", "locale")

    def _configuration(self, path: str) -> dict[str, Any]:
        """Each name's value, or None where code makes it."""
        script = self.files.text(path)
        try:
            statements = ast.parse(script).body
        except (SyntaxError, ValueError, RecursionError) as error:
            raise UnreadableError(f"{path} cannot be read ({error}). Correct it.") from error
        config: dict[str, Any] = {}
        for statement in statements:
            _follow(statement, config)
        config["reads_markdown"] = any(w in script for w in ("myst_", "recommonmark", "m2r"))
        return config

    def _exclusions(self) -> Iterable[object]:
        return (f"/{pattern}" for pattern in items(self.config.get("exclude_patterns")))

    def _configured_address(self) -> str:
        return text_field(self.config, "html_baseurl")

    def unfollowed(self) -> Iterator[str]:
        if ".txt" in str(self.config.get("source_suffix")):
            yield "source_suffix"
        yield from (key for key in _FOLLOWED if self.config.get(key, "") is None)
        yield from (key for key in ("include_patterns", "html_link_suffix") if key in self.config)

    def unread_exclusions(self) -> Iterator[str]:
        if self.config.get("exclude_patterns", []) is None:
            yield "exclude_patterns"
        if self.config.get("include_patterns", ["**"]) != ["**"]:
            yield "include_patterns"

    def place(self, path: str) -> Place | None:
        if not (inner := self.within(path, ".")):
            return None
        if path.endswith(".md") and not self.config.get("reads_markdown", True):
            return None
        return Place(
            inner,
            locale=text_field(self.config, "language") or None,
            version=self._folder_version(path, inner)
            or text_field(self.config, "version")
            or text_field(self.config, "release")
            or None,
            left_out=MACHINERY if posixpath.splitext(path)[1] in (".txt", ".html") else None,
        )

    def _route(self, place: Place, fields: Fields, path: str) -> str:
        suffix = text_field(self.config, "html_file_suffix") or ".html"
        return html_route(place.path, suffix, ("index",) if suffix == ".html" else ())

    def variables(self) -> dict[str, Any]:
        values = {name: self.config[name] for name in _FOR_PAGES if self.config.get(name)}
        return {**table(values, "myst_substitutions"), "conf": json_value(values)}


def _follow(statement: ast.stmt, config: dict[str, Any], *, is_certain: bool = True) -> None:
    """Note what a statement does to the configuration."""
    assign = config.__setitem__ if is_certain else partial(_assign_perhaps, config)
    match statement:
        case ast.Assign(targets=targets, value=value) if all(
            isinstance(target, ast.Name) for target in targets
        ):
            result = _value(value, config)
            for name in map(ast.unparse, targets):
                assign(name, result)
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
            assign(name, _value(value, config))
        case ast.AugAssign(target=ast.Name(id=name), op=ast.Add(), value=value) | ast.Expr(
            ast.Call(ast.Attribute(ast.Name(id=name), "extend"), [value])
        ):
            assign(name, _sum(config.get(name), _value(value, config)))
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(id=name), "append" | "insert"), [*_, value])):
            assign(name, _sum(config.get(name), _value(ast.List([value]), config)))
        case ast.If(body=body, orelse=otherwise):
            for inner in (*body, *otherwise):
                _follow(inner, config, is_certain=False)
        case ast.ImportFrom(names=[ast.alias(name="*")]):
            config["exclude_patterns"] = None
        case _:  # any other code may change the lists that it names
            for node in ast.walk(statement):
                name = getattr(node, "id", "") or getattr(node, "attr", "")
                if name in _FOLLOWED or isinstance(config.get(name), list):
                    config[name] = None


def _assign_perhaps(config: dict[str, Any], name: str, value: Any) -> None:
    """Under a condition, a list holds whatever it may be given."""
    if name not in _FOR_PAGES:
        before = config.get(name, [])
        are_lists = isinstance(before, list) and isinstance(value, list)
        config[name] = sorted({*map(str, before + value)}) if are_lists else None


def _sum(first: Any, second: Any) -> Any:
    are_alike = type(first) is type(second) and isinstance(first, str | list)
    return first + second if are_alike and len(first) + len(second) < _LONGEST else None


def _value(expression: ast.expr, known: Fields) -> Any:
    match expression:
        case ast.Name(id=name):
            return known.get(name)
        case ast.BinOp(left, ast.Add(), right):
            return _sum(_value(left, known), _value(right, known))
        case ast.JoinedStr(values=parts):
            return reduce(_sum, (_value(part, known) for part in parts), "")
        case ast.FormattedValue(value=inner, conversion=-1, format_spec=None):
            return _value(inner, known)
        case ast.List(elts=parts):
            values = [_value(part, known) for part in parts]
            return values if all(isinstance(value, str) for value in values) else None
    try:
        value = ast.literal_eval(expression)
    except (ValueError, TypeError):
        return None
    return sorted(map(str, value)) if isinstance(value, set | tuple) else value
