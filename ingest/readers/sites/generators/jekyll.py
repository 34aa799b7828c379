"""Jekyll: its collections, posts, defaults and permalinks."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from caselore.ingest.readers.front_matter import flag
from caselore.ingest.readers.sites.addresses import text_field
from caselore.ingest.readers.sites.generators.layout import (
    NOT_YET,
    UNPUBLISHED,
    Fields,
    Layout,
    Place,
    filled,
    items,
    table,
)

_POST = re.compile(r"(\d{4}-\d\d-\d\d)-(.+)")
_STYLES = {
    "date": "/:categories/:year/:month/:day/:title:output_ext",
    "pretty": "/:categories/:year/:month/:day/:title/",
    "ordinal": "/:categories/:year/:y_day/:title:output_ext",
    "weekdate": "/:categories/:year/W:week/:short_day/:title:output_ext",
    "none": "/:categories/:title:output_ext",
}
_DATE_PARTS = {
    "year": "%Y", "short_year": "%y", "month": "%m", "day": "%d", "y_day": "%j", "week": "%V",
    "short_day": "%a", "short_month": "%b",
}  # fmt: skip
_MOVES_PAGES = re.compile(r"polyglot|languages|i18n|locali[sz]|permalink")


class Jekyll(Layout):
    generator = "jekyll"
    machinery = ("vendor",)

    def _exclusions(self) -> Iterable[object]:
        return ("/" + str(pattern).lstrip("/") for pattern in items(self.config.get("exclude")))

    def _configured_address(self) -> str:
        return "/".join(text_field(self.config, key).strip("/") for key in ("url", "baseurl"))

    def build_folders(self) -> Iterable[str]:
        return [text_field(self.config, "destination") or "_site"]

    def unfollowed(self) -> Iterator[str]:
        plugins = map(str, items(self.config.get("plugins")))
        yield from (f"plugins.{name}" for name in plugins if _MOVES_PAGES.search(name))

    def place(self, path: str) -> Place | None:
        if not (inner := self.within(path, self.config.get("source"))):
            return None
        if collections := text_field(self.config, "collections_dir").strip("./"):
            inner = re.sub(f"^{re.escape(collections)}/(?=_)", "", inner)
        place = Place(inner, locale=text_field(self.config, "lang") or None)
        is_undated = _collection(inner) == "posts" and not _POST.match(PurePosixPath(inner).stem)
        return replace(place, left_out=UNPUBLISHED) if is_undated else place

    def defaults(self, path: str) -> dict[str, Any]:
        if not (place := self.place(path)):
            return super().defaults(path)
        collection = _collection(place.path)
        fields: dict[str, Any] = {}
        is_written = flag(table(self.config, "collections", collection).get("output"))
        if self.folder is not None and collection not in ("pages", "posts") and not is_written:
            fields["unlisted"] = True
        entries = items(self.config.get("defaults"))
        for entry in sorted(entries, key=lambda e: len(str(table(e, "scope").get("path", "")))):
            scope = table(entry, "scope")
            start = str(scope.get("path", "")).strip("/.")
            is_within = not start or any(fnmatch(place.path, start + end) for end in ("", "/*"))
            if is_within and scope.get("type", collection) == collection:
                fields |= table(entry, "values")
        return fields

    def why_withheld(self, path: str, fields: Fields) -> str | None:
        inner = (self.place(path) or Place(path)).path
        is_dated = _collection(inner) != "pages" and not flag(self.config.get("future"))
        if is_dated and self.files.is_future(_date(inner, fields)):
            return NOT_YET
        return super().why_withheld(path, fields)

    def _route(self, place: Place, fields: Fields, path: str) -> str | None:
        file, collection = PurePosixPath(place.path), _collection(place.path)
        style = text_field(self.config, "permalink") or "date"
        style = _STYLES.get(style, style)
        ending = "/" if style.endswith("/") else ".html" if re.search(r"_ext|\.html", style) else ""
        folders = [*file.parent.parts][0 if collection == "pages" else 1 :]
        above = file.parts[: file.parts.index("_posts")] if collection == "posts" else ()
        named = fields.get("categories") or fields.get("category") or []
        categories = (*above, *(named.split() if isinstance(named, str) else map(str, named)))
        post = _POST.fullmatch(file.stem)
        title = text_field(fields, "slug") or (post[2] if post else file.stem)
        values = {
            "collection": "" if collection == "pages" else collection,
            "path": "/".join([*folders, file.stem]),
            "categories": "/".join(dict.fromkeys(map(str.lower, categories))),
            "output_ext": ".html",
            "basename": file.stem,
            "name": _slug(file.stem),
            "slug": _slug(title),
            "title": re.sub(r"[^\w.~!$&'()+,;=@]+", "-", title).strip("-"),
        }
        with suppress(ValueError):
            day = date.fromisoformat(_date(place.path, fields)[:10])
            values |= {name: f"{day:{form}}" for name, form in _DATE_PARTS.items()}
            values |= {"i_month": str(day.month), "i_day": str(day.day)}
        pattern = (
            unquote(text_field(fields, "permalink"))
            or text_field(table(self.config, "collections", collection), "permalink")
            or (style if collection == "posts" else f"/:collection/:path{ending}")
        )
        route = filled(pattern, values)
        # GitHub Pages makes an index of a README that has no front matter.
        is_bare = file.stem == "README" and not self.files.text(path).startswith("---")
        return route and re.sub(rf"/{'README' if is_bare else 'index'}(?:\.html|/)?$", "/", route)


def _collection(path: str) -> str:
    top, _, rest = path.partition("/")
    return "posts" if "/_posts/" in f"/{path}" else top[1:] if top[0] == "_" and rest else "pages"


def _date(path: str, fields: Fields) -> str:
    post = _POST.fullmatch(PurePosixPath(path).stem)
    return text_field(fields, "date") or (post[1] if post else "")


def _slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text).strip("-").lower()
