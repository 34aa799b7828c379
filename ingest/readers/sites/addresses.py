"""The address that a generator gives a page, and the addresses that a page's links lead to."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from caselore.ingest.readers.article import MARKDOWN_SUFFIXES, NOTION_ID, join_url
from caselore.ingest.readers.front_matter import flag
from caselore.ingest.readers.sites.site import Site

PAGE_SUFFIXES = (*MARKDOWN_SUFFIXES, ".rst")
INDEX_NAMES = ("index", "_index", "readme")
OTHER_VERSION = (
    "It is not of the current release. "
    'To read every version, set `versions = "all"` for the source.'
)
# An address that is written out in full, up to its query or fragment, and then those.
FULL_ADDRESS = re.compile(
    r"""(?i)(https?://[\w.:-]+(?:/[^\s<>()\[\]{}"'`|?#]*)?)(?:[?#][^\s<>()\[\]{}"'`|]+)?"""
    r"(?<![.,;:!*_?])"
)
# Docusaurus drops "02-" from a name, but not the start of a date or of a version.
NUMBER_PREFIX = re.compile(r"^(?!\d+[-_.]\d)\d+\s*[-_.]+\s*(?=[^-_.\s])")
_SHORT_NUMBER_PREFIX = re.compile(rf"(?!(?!0)\d{{3}}){NUMBER_PREFIX.pattern}")  # not 404-errors


def is_page(path: str, data: bytes = b"") -> bool:
    """Whether a generator would build this file: markup, or HTML under front matter."""
    has_front_matter = data.removeprefix(b"\xef\xbb\xbf").startswith((b"---", b"+++"))
    return path.lower().endswith(PAGE_SUFFIXES + ((".html", ".htm") if has_front_matter else ()))


def plain_address(path: str, fields: Mapping[str, Any], base_url: str | None) -> str:
    """Where a page of no known generator is: in full with a base URL, else as a path from the root.

    It takes any generator's front matter, and changes nothing in a folder of plainly named files.
    """
    for name in ("canonical_url", "canonical", "url"):
        if "/" in (own := text_field(fields, name)) or (own and name == "url"):
            return _joined(base_url, own)
    if (permalink := text_field(fields, "permalink")) and not re.search(r":[a-z]", permalink):
        route = permalink if "://" in permalink else quoted(permalink, safe="/%#?=")
        return under_base(route, base_url)
    file, base = PurePosixPath(path), (base_url or "").rstrip("/")
    if notion := NOTION_ID.search(file.stem):
        title = re.sub(r"\W+", "-", file.stem[: notion.start()]).strip("-")
        return under_base(quoted(f"{title}-{notion[1]}"), base_url)
    if not path.lower().endswith(MARKDOWN_SUFFIXES):
        return f"{base}/{quoted(path)}"
    *folders, name = *file.parent.parts, file.stem
    if flag(fields.get("parse_number_prefixes")) is not False:
        *folders, name = (_SHORT_NUMBER_PREFIX.sub("", part) for part in (*folders, name))
    is_index = name.lower() in INDEX_NAMES
    last = text_field(fields, "slug") or ("" if is_index else text_field(fields, "id") or name)
    route = posixpath.normpath(posixpath.join("/", *folders, last)).rstrip("/")
    return f"{base}/{quoted(route + ('/' if last[-1:] in ('', '/') else '')).lstrip('/')}"


def under_base(route: str, base_url: str | None) -> str:
    """A path of the site as an address, whether or not it repeats the base URL's own path."""
    if "://" in route:
        return join_url(None, route) or ""
    route, base = "/" + route.lstrip("/"), (base_url or "").rstrip("/")
    return base + route.removeprefix(urlsplit(base).path) if is_under(route, base) else base + route


def path_key(address: str) -> str:
    """What is left of an address without the spellings that a server takes for the same."""
    path = unquote(urlsplit(address).path).replace("+", " ").lower()
    return re.sub(r"(?:(?:^|/)index)?(?:\.html?)?$", "", path.rstrip("/"), count=1).strip("/")


def is_same_site(written: str, address: str) -> bool:
    """An address without a host, as in a source with no base URL, may be on any site."""
    one, other = ((urlsplit(a).hostname or "").removeprefix("www.") for a in (written, address))
    return one == other if other else bool(path_key(address))


def is_trial(address: str) -> bool:
    """Whether it is that of a build on somebody's own machine."""
    return bool(re.match(r"(?i)https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?![\w.-])", address))


def is_under(route: str, base_url: str | None) -> bool:
    return f"{route}/".startswith(urlsplit(base_url or "").path.rstrip("/") + "/")


def link_address(written: str, path: str, address: str, base_url: str | None, site: Site) -> str:
    """Where a link leads from the page at `path`, which is published at `address`.

    Empty for a link to a page that is not published.
    """
    written = written.removeprefix("pathname://")
    target, suffix = split_target(written)
    if target in site.links:
        return site.links[target] and site.links[target] + suffix
    if not target:
        return address + suffix if "://" in address else written
    if re.match(r"[A-Za-z][\w+.-]*:|//", target):
        return written
    if target.lower().endswith(MARKDOWN_SUFFIXES):  # a page that the folder does not hold
        file = posixpath.normpath(posixpath.join("/", posixpath.dirname(path), target))
        return plain_address(file.lstrip("/"), {}, base_url) + suffix
    if PurePosixPath(target).suffix and not target.endswith("/") and base_url:
        if site.files_at is not None and not target.startswith("/"):
            return site.files_at and (join_url(site.files_at, written) or "")
        if target.endswith(".html") and address.endswith(".html"):
            return join_url(address, written) or ""
        return _joined(_joined(base_url, "./" + quoted(path)), written, as_folder=False)
    return join_url(address or base_url, written) or written


def split_target(written: str) -> tuple[str, str]:
    """The file or page that a link names, and its query and fragment."""
    target = re.split(r"[?#]", written, maxsplit=1)[0]
    return unquote(target), written[len(target) :]


def _joined(base: str | None, address: str, *, as_folder: bool = True) -> str:
    return join_url(base and (base.rstrip("/") + "/" if as_folder else base), address) or ""


def text_field(fields: Mapping[str, Any], name: str) -> str:
    value = fields.get(name)
    return value.strip() if isinstance(value, str) else ""


def quoted(path: str, safe: str = "/+!$,;=@") -> str:
    return quote(path, safe=safe, errors="surrogateescape")  # a file's name can be any bytes
