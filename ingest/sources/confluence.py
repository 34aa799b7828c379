"""Spaces of Confluence Cloud as a source: every page that is not restricted, itself or above."""

import base64
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self
from urllib.parse import quote, quote_plus, unquote, urlencode, urlsplit

from pydantic import Field, model_validator

from caselore.core.dates import parse_timestamp
from caselore.core.decoding import clean_text
from caselore.core.documents import Document, Problem, Reading
from caselore.core.errors import UnreachableError, UnreadableError
from caselore.core.settings.section import Address
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.readers import reader_version
from caselore.ingest.readers.leftovers import screened
from caselore.ingest.sources.protocol import Change, Fetched, Gone, Source, short_digest
from caselore.ingest.sources.site import Site, shown

Json = dict[str, Any]

_LISTED = 250
_SEARCHED = 100
_BODIES = 25
_EXPANDED = "restrictions.read.restrictions.user,restrictions.read.restrictions.group"
_PARENT_TYPES = ("page", "folder", "whiteboard", "database", "embed")
_RESTRICTED = "It is restricted, or lies under something that is, so not every rep may read it."
_UNKNOWN = (
    "Its restrictions, or those of something above it, cannot be read, so it is left out. "
    "Check the token's scopes and what its user may view."
)

_NO_LABELS = (
    "Its labels cannot be read, so it is internal in case one says so. "
    "Let the token search, or read labels."
)


class ConfluenceSettings(SourceSettings):
    spaces: tuple[str, ...] = Field(
        default=(),
        description="The keys of the spaces to read. By default, the one that the url names.",
    )
    env_prefix: str = Field(
        default="CONFLUENCE",
        pattern=r"^[A-Za-z_][A-Za-z0-9_]*$",
        description="It signs in with the variables PREFIX_EMAIL and PREFIX_API_TOKEN.",
    )
    api_url: Address | None = Field(
        default=None,
        description="For a token with scopes: `https://api.atlassian.com/ex/confluence/CLOUD_ID`.",
    )

    @property
    def secrets(self) -> list[str]:
        return [f"{self.env_prefix}_EMAIL", f"{self.env_prefix}_API_TOKEN"]

    @model_validator(mode="after")
    def _check_api_address(self) -> Self:
        address = urlsplit(self.api_url or "https://")
        if address.scheme != "https" and address.hostname not in ("127.0.0.1", "localhost", "::1"):
            raise ValueError("signing in needs an api_url that starts with https://")
        return self

    @property
    def site(self) -> str:
        """The site's address without a path, though the url may be that of any page."""
        address = urlsplit(self.url or "")
        return f"{address.scheme}://{address.netloc}"

    @property
    def space_keys(self) -> list[str]:
        return list(dict.fromkeys(self.spaces or _spaces_in(self.url)))


def _spaces_in(url: str | None) -> list[str]:
    return [unquote(name) for name in re.findall(r"/wiki/spaces/([^/?#]+)", url or "")]


class _HiddenError(UnreachableError):
    """The user may not view this, or the token has no scope for it."""


class _Api:
    def __init__(self, site: Site, options: ConfluenceSettings) -> None:
        self._site, self._variables = site, " and ".join(options.secrets)
        self._root = (options.api_url or options.site).rstrip("/").removesuffix("/wiki") + "/wiki"
        email, token = (os.environ.get(name, "").strip() for name in options.secrets)
        if not (email and token):
            raise UnreachableError(f"It needs {self._variables} in the environment.")
        pair = base64.b64encode(f"{email}:{token}".encode()).decode()
        self._headers = {"Authorization": f"Basic {pair}", "Accept": "application/json"}

    def get(self, path: str, query: str = "") -> Json:
        url = f"{self._root}{path}?{query}".removesuffix("?")
        page = self._site.request(url, self._headers)
        if page.status == 200:
            return page.json()
        if page.status == 401 and b"scope does not match" in page.body.lower():
            raise _HiddenError(f"The token has no scope for {shown(url)}. Make one that has.")
        error = _HiddenError if page.status in (403, 404) else UnreachableError
        raise error(
            f"{shown(url)} answered {page.status}. Check {self._variables}: a token lasts a year "
            "at most, and one with scopes needs the setting api_url."
        )

    def results(self, path: str, parameters: Mapping[str, Any]) -> Iterator[Json]:
        """Yield each entry of a paged list. One that breaks off raises UnreachableError."""
        query, asked = urlencode(parameters), set()
        while query:
            asked.add(query)
            reply = self.get(path, query)
            # The link's path depends on the API's version and host, so only its query is used.
            query = urlsplit((reply.get("_links") or {}).get("next") or "").query
            entries = reply.get("results")
            is_list = isinstance(entries, list) and all("id" in entry for entry in entries)
            if not is_list or query in asked:
                raise UnreachableError(f"Its list {path} is not whole. Try again later.")
            yield from entries or ()


class _Restrictions:
    """Who may read the pages of one space. Confluence does not list inherited restrictions."""

    def __init__(self, api: _Api, space_key: str, pages: Sequence[Json]) -> None:
        self._api = api
        self._nodes = {str(page["id"]): page for page in pages}
        self._reasons: dict[str, str | None] = {}
        # One search gives a hundred pages' restrictions. It lags, so it never says what exists.
        cql = 'type=page and space="{}"'.format(re.sub(r'(["\\])', r"\\\1", space_key))
        query = {"cql": cql, "limit": _SEARCHED, "expand": f"{_EXPANDED},metadata.labels"}
        self._searched: dict[str, Json] = {}
        try:
            for found in api.results("/rest/api/content/search", query):
                self._searched[str(found["id"])] = found
        except _HiddenError:
            pass  # each page is then asked about by itself

    def labels(self, page_id: str) -> list[str] | None:
        """A page's labels, or None if they cannot be read."""
        searched = _inside(self._searched.get(page_id), "metadata", "labels")
        labels = _inside(searched, "results")
        if not isinstance(labels, list) or _inside(searched, "_links", "next"):
            path = f"/api/v2/pages/{quote(page_id)}/labels"
            try:
                labels = list(self._api.results(path, {"limit": _LISTED}))
            except _HiddenError:
                return None
        return sorted(str(label["name"]) for label in labels if label.get("name"))

    def why_left_out(self, node_id: str, kind: str = "page") -> str | None:
        """Return the reason to leave a page out, or None if the whole space may read it."""
        if node_id not in self._reasons:
            self._reasons[node_id] = _UNKNOWN  # which also ends a circle of parents
            try:
                self._reasons[node_id] = self._inherited(node_id, kind) or self._own(node_id)
            except _HiddenError:
                return _UNKNOWN
        return self._reasons[node_id]

    def _inherited(self, node_id: str, kind: str) -> str | None:
        if kind not in _PARENT_TYPES:
            return _UNKNOWN
        node = self._nodes.get(node_id) or self._api.get(f"/api/v2/{kind}s/{quote(node_id)}")
        if not node.get("parentId"):
            return None
        return self.why_left_out(str(node["parentId"]), node.get("parentType") or "page")

    def _own(self, node_id: str) -> str | None:
        readers = _readers(_inside(self._searched.get(node_id), "restrictions", "read"))
        if readers is None:
            path = f"/rest/api/content/{quote(node_id)}/restriction/byOperation/read"
            readers = _readers(self._api.get(path, "expand=restrictions.user,restrictions.group"))
        return _UNKNOWN if readers is None else _RESTRICTED if readers else None


def _readers(read: Any) -> list[Any] | None:
    """Return the users and groups that a restriction names, or None if it does not say."""
    users, groups = (_inside(read, "restrictions", who, "results") for who in ("user", "group"))
    return users + groups if isinstance(users, list) and isinstance(groups, list) else None


def _inside(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


class ConfluenceSource(Source):
    Options = ConfluenceSettings
    options: ConfluenceSettings

    @classmethod
    def recognises(cls, where: str, given: Mapping[str, Any]) -> bool:
        return bool(re.match(r"(?i)https?://[\w-]+\.atlassian\.net(?:/wiki\b|/?$)", where))

    def check(self) -> str:
        with Site(self.options, url=self.options.api_url) as site:
            spaces = self._spaces(_Api(site, self.options))
        names = ", ".join(f"{space.get('name')} ({space['key']})" for space in spaces)
        noun = "spaces" if len(spaces) > 1 else "space"
        return f"Signed in to Confluence. It can read the {noun} {names}."

    def changes(self, known: Mapping[str, str], cursor: Mapping[str, Any]) -> Iterator[Change]:
        listed: set[str] = set()
        with Site(self.options, url=self.options.api_url) as site:
            api = _Api(site, self.options)
            for space in self._spaces(api):
                query = {"status": "current", "sort": "id", "limit": _LISTED}
                pages = list(api.results(f"/api/v2/spaces/{space['id']}/pages", query))
                listed.update(str(page["id"]) for page in pages)
                yield from self._changes_in(api, space["key"], pages, known)
        yield from map(Gone, known.keys() - listed)

    def leaves_out(self, item: str, document: Document) -> bool:
        # A space can be chosen by its alias, which only the page's address gives.
        names = (document.metadata["space"], *_spaces_in(document.url))
        chosen = {key.casefold() for key in self.options.space_keys}
        return bool(chosen) and chosen.isdisjoint(name.casefold() for name in names)

    def _spaces(self, api: _Api) -> list[Json]:
        """Return the chosen spaces. None is read unasked: a space can be closed to most reps."""
        visible = {
            str(name).casefold(): space
            for space in api.results("/api/v2/spaces", {"limit": _LISTED})
            for name in (space.get("currentActiveAlias"), space.get("key"))
            if name
        }
        wanted = self.options.space_keys
        if wanted and all(key.casefold() in visible for key in wanted):
            return list(
                {visible[k.casefold()]["id"]: visible[k.casefold()] for k in wanted}.values()
            )
        missing = [key for key in wanted if key.casefold() not in visible]
        shared = sorted({s["key"] for s in visible.values() if s.get("type") != "personal"})
        cause = f"It cannot see the space {missing[0]}" if missing else "No space is chosen"
        raise UnreachableError(
            f"{cause}. Set spaces to some of those that it can see: {', '.join(shared) or 'none'}."
        )

    def _changes_in(
        self, api: _Api, space_key: str, pages: Sequence[Json], known: Mapping[str, str]
    ) -> Iterator[Change]:
        restrictions = _Restrictions(api, space_key, pages)
        version = reader_version("a.html", self.settings.reading)
        changed: dict[str, str] = {}
        labels: dict[str, list[str] | None] = {}
        for page in pages:
            page_id = str(page["id"])
            if reason := restrictions.why_left_out(page_id):
                if known.get(page_id) != short_digest(reason.encode()):
                    # Named by its number, since the title of a restricted page is restricted too.
                    skipped = Reading(skipped=(Problem(self._address(page_id), reason),))
                    yield Fetched(page_id, short_digest(reason.encode()), skipped)
                continue
            labels[page_id] = restrictions.labels(page_id)
            state = (page.get("version"), page.get("title"), labels[page_id])
            fingerprint = short_digest(repr((state, space_key, version)).encode())
            if fingerprint != known.get(page_id):
                changed[page_id] = fingerprint
        ids = list(changed)
        for start in range(0, len(ids), _BODIES):
            query = {"id": ",".join(ids[start : start + _BODIES]), "body-format": "storage"}
            for page in api.results("/api/v2/pages", query | {"limit": str(_BODIES)}):
                if (page_id := str(page["id"])) in changed:
                    reading = self._read(page, space_key, labels[page_id])
                    yield Fetched(page_id, changed.pop(page_id), reading)

    def _read(self, page: Json, space_key: str, labels: list[str] | None) -> Reading:
        from caselore.ingest.readers.html.blocks import html_blocks

        wiki, link = f"{self.options.site}/wiki", _inside(page, "_links", "webui")
        url = wiki + link if link else self._address(str(page["id"]))
        losses = [_NO_LABELS] if labels is None and self.options.audience == "public" else []
        try:
            if not isinstance(storage := _inside(page, "body", "storage", "value"), str):
                raise UnreadableError("Confluence sent it without its text. Try again later.")
            blocks = html_blocks(
                storage,
                base_url=url,
                warn=losses.append,
                page_address=lambda title, space: (
                    f"{wiki}/display/{quote(space or space_key)}/{quote_plus(title)}"
                ),
            )
        except UnreadableError as error:
            return Reading(failed=(Problem(url, str(error)),))
        if not any(block.text for block in blocks):
            return Reading(skipped=(Problem(url, "The page has no text of its own."),))
        document = Document(
            doc_id=f"{self.name}:page:{page['id']}",
            source=self.options.site,
            title=clean_text(page.get("title") or ""),
            blocks=blocks,
            audience="internal" if labels is None or "internal" in map(str.lower, labels) else None,
            url=url,
            updated_at=parse_timestamp(_inside(page, "version", "createdAt") or ""),
            metadata={"space": space_key, **({"tags": labels} if labels else {})},
        )
        document = screened(document, losses.append)
        warnings = tuple(Problem(url, reason) for reason in dict.fromkeys(losses))
        return Reading(documents=(document,), warnings=warnings)

    def _address(self, page_id: str) -> str:
        return f"{self.options.site}/wiki/pages/viewpage.action?pageId={page_id}"
