"""VitePress: its folder of pages, its rewrites and its languages."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from caselore.ingest.readers.front_matter import flag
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
from caselore.ingest.readers.sites.javascript import COMPUTED_VALUE, literals_in, value_named

_KEYS = ("base", "srcDir", "srcExclude", "outDir", "cleanUrls", "rewrites", "locales", "lang")
_PARAMETER = re.compile(r":(\w+)(\*|\+|\(\.\*\))?")


class VitePress(Layout):
    generator = "vitepress"

    def _configuration(self, path: str) -> dict[str, Any]:
        ends = ("ts", "mts", "js", "mjs")
        names = (f"{path}/{stem}.{end}" for stem in ("config", "config/index") for end in ends)
        script = literals_in(self.files.text(next(filter(self.files.exists, names), "")))
        # The themes' sidebars have a `base` of their own, further in.
        found = (table(top) for top in reversed(script))
        config = next((top for top in found if top.keys() & {*_KEYS, "themeConfig"}), {})
        return {key: value_named(config, key) for key in _KEYS if key in config}

    def _literal(self, key: str) -> str:
        return text_field(self.config, key).replace(COMPUTED_VALUE, "")

    def _exclusions(self) -> Iterable[object]:
        return (f"/{pattern}" for pattern in items(self.config.get("srcExclude")))

    def _configured_address(self) -> str:
        return self._literal("base")

    def build_folders(self) -> Iterable[str]:
        return [self._literal("outDir") or ".vitepress/dist"]

    def unfollowed(self) -> Iterator[str]:
        moving = ("base", "srcDir", "srcExclude", "rewrites")
        yield from (key for key in moving if self.config.get(key) == COMPUTED_VALUE)

    def unread_exclusions(self) -> Iterator[str]:
        if any(COMPUTED_VALUE in str(one) for one in items(self.config.get("srcExclude"))):
            yield "srcExclude"

    def place(self, path: str) -> Place | None:
        if not (inner := self.within(path, self._literal("srcDir"))):
            return None
        left_out = MACHINERY if re.match(r"public/|.*\[\w+\]", inner) else None
        languages = table(self.config, "locales")
        folder = self._rewritten(inner).partition("/")[0]
        key = folder if folder in languages else "root"
        locale = text_field(table(languages, key), "lang") or key.replace("root", "")
        return Place(inner, locale=locale or self._literal("lang") or None, left_out=left_out)

    def _rewritten(self, path: str) -> str:
        for pattern, target in table(self.config, "rewrites").items():
            names, shape, position = [], "", 0
            for parameter in _PARAMETER.finditer(pattern):
                names.append(parameter[1])
                shape += re.escape(pattern[position : parameter.start()])
                shape += "(.*)" if parameter[2] else "([^/]+)"
                position = parameter.end()
            if found := re.fullmatch(shape + re.escape(pattern[position:]), path):
                values = dict(zip(names, found.groups(), strict=True))
                return _PARAMETER.sub(lambda name: values.get(name[1], ""), str(target))  # noqa: B023
        return path

    def _route(self, place: Place, fields: Fields, path: str) -> str:
        suffix = "" if flag(self.config.get("cleanUrls")) else ".html"
        return html_route(self._rewritten(place.path), suffix)
