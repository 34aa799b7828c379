"""Signing in to Zendesk, and walking its lists."""

import base64
import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from caselore.core.errors import UnreachableError
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.sources.site import Site, shown

Json = dict[str, Any]


class MissingError(UnreachableError):
    """Zendesk answered 404."""


class ZendeskApi:
    def __init__(self, site: Site, source: SourceSettings) -> None:
        self._site, self._source = site, source
        self._names = source.secrets
        if unset := [name for name in self._names if not os.environ.get(name, "").strip()]:
            # Carrying on anonymously would make every restricted article look deleted.
            raise UnreachableError(f"It needs {' and '.join(unset)} in the environment.")
        self._headers = self._sign_in()

    def get(self, path: str, **query: object) -> Json:
        url = self._site.at(f"{path}?{urlencode(query)}" if query else path)
        page = self._site.request(url, self._headers)
        if page.status == 401 and self._source.auth == "oauth":  # tokens last half an hour
            self._headers = self._sign_in()
            page = self._site.request(url, self._headers)
        if page.status in (401, 403):
            remedy = (
                f"Check {' and '.join(self._names)}; tickets need an admin's rights."
                if self._names
                else 'The help centre is not public; set auth = "oauth".'
            )
            raise UnreachableError(f"{shown(url)} refused access ({page.status}). {remedy}")
        if page.status != 200:
            kind = MissingError if page.status == 404 else UnreachableError
            raise kind(f"{shown(url)} answered {page.status}. Check the url and the locales.")
        return page.json()

    def listed(self, path: str, key: str) -> Iterator[Json]:
        """Every entry of a paged list. A page can be empty without being the last."""
        first = f"{path}?{urlencode({'page[size]': 100})}"
        url: str | None = first
        visited = set()
        while url:
            visited.add(url)
            page = self.get(url)
            yield from entries(page, key)
            url = self._next(page, first)
            if url in visited:
                raise UnreachableError(f"The pages of {path} never end. Try again later.")

    def _next(self, page: Json, first: str) -> str | None:
        meta = page.get("meta") or {}
        if "has_more" not in meta:
            return page.get("next_page") or None  # the older, numbered pages
        if not meta["has_more"]:
            return None
        link = str((page.get("links") or {}).get("next") or "")
        if link and self._site.holds(self._site.at(link)):
            return link
        if not meta.get("after_cursor"):
            raise UnreachableError(
                f"The next page of {shown(first)} is missing or on another host. "
                "Give the account's own address, https://NAME.zendesk.com, as the url."
            )
        return f"{first}&{urlencode({'page[after]': meta['after_cursor']})}"

    def _sign_in(self) -> dict[str, str]:
        headers = {"Accept": "application/json"}
        if self._source.auth == "anonymous":
            return headers
        who, secret = (os.environ[name].strip() for name in self._names)
        if self._source.auth == "token":
            pair = base64.b64encode(f"{who}/token:{secret}".encode()).decode()
            return {**headers, "Authorization": f"Basic {pair}"}
        grant = {"grant_type": "client_credentials", "scope": "read"}
        form = {**grant, "client_id": who, "client_secret": secret}
        page = self._site.request(self._site.at("/oauth/tokens"), headers, form)
        if page.status >= 300 or not (token := page.json().get("access_token")):
            raise UnreachableError(
                f"Zendesk gave no token ({page.status}). Check {' and '.join(self._names)}."
            )
        return {**headers, "Authorization": f"Bearer {token}"}


def entries(page: Json, key: str) -> list[Json]:
    """A reply without its list must not pass for an empty one, which would mean deletions."""
    found = page.get(key)
    if not isinstance(found, list) or not all(isinstance(entry, dict) for entry in found):
        raise UnreachableError(f"Zendesk's reply has no list of {key}. Try again later.")
    if key != "comments" and not all(str(entry.get("id")).isdecimal() for entry in found):
        raise UnreachableError(f"Zendesk listed {key} without an id. Try again later.")
    return found
