"""Sphinx. Its conf.py is not run: only its plain assignments are read."""

import ast
import posixpath
from collections.abc import Iterable, Iterator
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
            match statement:
                case ast.Assign(targets=targets, value=value):
                    names = (target.id for target in targets if isinstance(target, ast.Name))
                    config |= dict.fromkeys(names, _value(value, config))
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    config[name] = _value(value, config)
                case _:  # such as a condition that adds to a list
                    used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
                    config["changed"] = [*config.get("changed", ()), *used.intersection(_FOLLOWED)]
        config["reads_markdown"] = any(w in script for w in ("myst_", "recommonmark", "m2r"))
        return config

    def _exclusions(self) -> Iterable[object]:
        return (f"/{pattern}" for pattern in items(self.config.get("exclude_patterns")))

    def _configured_address(self) -> str:
        return text_field(self.config, "html_baseurl")

    def unfollowed(self) -> Iterator[str]:
        if ".txt" in str(self.config.get("source_suffix")):
            yield "source_suffix"
        changed = self.config.get("changed", ())
        yield from (key for key in _FOLLOWED if self.config.get(key, "") is None or key in changed)
        yield from (key for key in ("include_patterns", "html_link_suffix") if key in self.config)

    def place(self, path: str) -> Place | None:
        if not (inner := self.within(path, ".")):
            return None
        if path.endswith(".md") and not self.config.get("reads_markdown", True):
            return None
        return Place(
            inner,
            locale=text_field(self.config, "language") or None,
            version=text_field(self.config, "version")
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


def _value(expression: ast.expr, known: Fields) -> Any:
    if isinstance(expression, ast.Name):
        return known.get(expression.id)
    try:
        value = ast.literal_eval(expression)
    except (ValueError, TypeError):
        return None
    return sorted(map(str, value)) if isinstance(value, set | tuple) else value
