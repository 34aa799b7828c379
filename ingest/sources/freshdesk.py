"""A Freshdesk account as a source: its solution articles, and its tickets as they change."""

import base64
import hmac
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Literal

from pydantic import Field

from caselore.core.clock import timestamp
from caselore.core.dates import parse_timestamp
from caselore.core.errors import UnreachableError
from caselore.ingest.sources.helpdesk import (
    Article,
    DeniedError,
    Helpdesk,
    HelpdeskSettings,
    Json,
    Listed,
    MissingError,
    TicketPage,
    env_prefix,
    it_sees,
)
from caselore.ingest.sources.site import OffSiteError, shown

_SOLUTIONS, _TICKETS = "/api/v2/solutions", "/api/v2/tickets"
_CANNED = "/api/v2/canned_response_folders"
_PER_PAGE = 100
_LAST_PAGE = 300  # of one query
_OVERLAP_SECONDS = 60  # a change can be listed a moment after a later one
_EVERYONE, _PUBLISHED, _OUTBOUND_EMAIL = 1, 2, 10
_STATUSES = {2: "open", 3: "pending", 4: "resolved", 5: "closed"}  # a team's own are unresolved
_TICKET_FIELDS = (
    *("id", "subject", "description", "status", "tags", "type", "priority", "created_at"),
    *("updated_at", "requester_id", "group_id", "product_id", "custom_fields"),
)


class FreshdeskSettings(HelpdeskSettings):
    auth: Literal["token"] = Field(default="token", description="It signs in with an API key.")
    env_prefix: str = env_prefix("FRESHDESK")

    @property
    def secrets(self) -> list[str]:
        return [f"{self.env_prefix}_API_KEY"]


class FreshdeskSource(Helpdesk):
    Options = FreshdeskSettings
    vendor = "Freshdesk"
    longest_wait = 3600  # some plans count requests by the hour

    @classmethod
    def recognises(cls, where: str, given: Mapping[str, Any]) -> bool:
        # With no sign of a key, the address means the public portal, read by its sitemap.
        signs_in = {"auth", "env_prefix", "notes"} & {*given} or os.environ.get("FRESHDESK_API_KEY")
        address = r"(?i)https://[\w-]+\.freshdesk\.com(?:/|/api/v2/?|/a/.*)?"
        return bool(signs_in and re.fullmatch(address, where))

    def _sign_in(self) -> dict[str, str]:
        pair = base64.b64encode(f"{self._secrets[0]}:X".encode()).decode()
        return {"Authorization": f"Basic {pair}"}

    def _describe_access(self) -> str:
        agent = self._get("/api/v2/agents/me").json()
        seen: list[tuple[object, str]] = []
        if self.options.articles:
            categories = self._all(f"{_SOLUTIONS}/categories")
            folders = (self._all(f"{_SOLUTIONS}/categories/{c['id']}/folders") for c in categories)
            seen.append((sum(map(len, folders)), "folder(s) of articles"))
        if self.options.tickets:
            self._entries(self._get(_TICKETS, per_page=1).json_list(), "tickets")
            scopes = {1: "all", 2: "only its groups'", 3: "only its own"}
            seen.append((scopes.get(agent.get("ticket_scope", 0)), "tickets"))
        return f"Signed in as {(agent.get('contact') or {}).get('name')}. {it_sees(*seen)}"

    def _articles(self, known: Sequence[str]) -> Iterator[Article]:
        folders, listed = dict(self._folders()), set()
        for locale, suffix in self._languages():
            language = f"/{locale}" if locale else ""
            for folder, is_public in folders.items():
                try:
                    articles = self._all(f"{_SOLUTIONS}/folders/{folder}/articles{language}")
                except MissingError:  # it has no translation, or was deleted just now
                    continue
                for article in articles:
                    listed.add(f"article:{article['id']}{suffix}")
                    yield self._article(article, locale, suffix, is_public=is_public)
            # Numbered pages shift under an edit, so an absence is confirmed.
            for item in known:
                if item not in listed and (number := re.fullmatch(rf"article:(\d+){suffix}", item)):
                    with suppress(MissingError):
                        article = self._get(f"{_SOLUTIONS}/articles/{number[1]}{language}").json()
                        is_public = folders.get(article.get("folder_id", 0), False)
                        yield self._article(article, locale, suffix, is_public=is_public)

    def _needs_sign_in(self) -> bool:
        """The API does not tell, but a closed portal sends a visitor on to its sign-in."""
        if not self.options.articles:
            return False
        try:
            as_visitor = self._site.request(self._site.at("/support/solutions"), {})
        except OffSiteError:  # to a single sign-on, or to a domain that cannot be checked
            return True
        return as_visitor.status != 200 or not shown(as_visitor.url).endswith("/solutions")

    def _folders(self) -> Iterator[tuple[int, bool]]:
        """Each folder's id, and whether it and all that is above it are open to everyone."""
        waiting = [
            (folder, category.get("visible_in_portals") != [])
            for category in self._all(f"{_SOLUTIONS}/categories")
            for folder in self._all(f"{_SOLUTIONS}/categories/{category['id']}/folders")
        ]
        visited = set()
        for folder, is_in_public_place in waiting:  # it grows as subfolders are found
            if folder["id"] not in visited:
                visited.add(folder["id"])
                is_public = is_in_public_place and folder.get("visibility") == _EVERYONE
                yield folder["id"], is_public
                waiting += [(subfolder, is_public) for subfolder in self._subfolders(folder)]

    def _subfolders(self, folder: Json) -> list[Json]:
        if (stated := folder.get("sub_folders_count")) == 0:
            return []
        try:
            return self._all(f"{_SOLUTIONS}/folders/{folder['id']}/subfolders")
        except (MissingError, DeniedError):  # some plans have none
            if stated:
                raise
            return []

    def _article(
        self, article: Json, locale: str | None, suffix: str, *, is_public: bool
    ) -> Article:
        self._entries([article], "articles")
        portal = f"/{locale}/support" if locale else "/support"
        metadata = {name: article.get(name) for name in ("category_id", "folder_id", "tags")}
        return Article(
            item=f"article:{article['id']}{suffix}",
            title=article.get("title") or "",
            html=article.get("description") or "",
            url=self._site.at(f"{portal}/solutions/articles/{article['id']}"),
            is_public=is_public,
            is_draft=article.get("status") != _PUBLISHED,
            updated_at=parse_timestamp(article.get("updated_at") or ""),
            metadata={**metadata, "locale": locale},
        )

    def _macros(self) -> Iterator[Json]:
        for folder in self._all(_CANNED):
            if not folder.get("personal"):
                yield from self._all(f"{_CANNED}/{folder['id']}/responses")

    def ticket_pages(self, start: int, position: Json) -> Iterator[TicketPage]:
        """Each query starts at the last time seen, since numbered pages shift under an edit."""
        since, number, is_last = position.get("since", start), position.get("page", 1), False
        while not is_last:
            page = self._get(
                _TICKETS,
                updated_since=_iso(since),
                order_by="updated_at",
                order_type="asc",
                include="description,requester",
                per_page=_PER_PAGE,
                page=number,
            )
            tickets = self._entries(page.json_list(), "tickets")
            latest = max(map(_updated_at, tickets), default=since)
            if is_last := "next" not in page.headers.get("link", ""):
                since, number = max(start, latest - _OVERLAP_SECONDS) if tickets else since, 1
            elif latest - 1 > since:
                since, number = latest - 1, 1
            elif (number := number + 1) > _LAST_PAGE:  # a bulk edit, all within one second
                raise self._never_ends(_TICKETS)
            yield TicketPage([*map(_listed, tickets)], {"since": since, "page": number}, is_last)

    def _deleted_tickets(self) -> Iterator[str]:
        for state in ("deleted", "spam"):
            pages = self._pages(_TICKETS, filter=state, updated_since=_iso(0))
            for tickets in islice(pages, _LAST_PAGE):  # the newest, in a flood of spam
                yield from (str(ticket["id"]) for ticket in tickets if ticket.get(state, True))

    def _ticket(self, ticket_id: str, fields: Json | None) -> tuple[Listed, Json]:
        path = f"{_TICKETS}/{ticket_id}"
        if fields is None:
            try:
                fields = self._get(path, include="requester").json()
            except MissingError:
                fields = self._get(path := f"{_TICKETS}/archived/{ticket_id}").json()
        self._entries([fields], "tickets")
        if fields.get("deleted") or fields.get("spam"):
            raise MissingError(f"Ticket {ticket_id} is in the trash.")
        ticket = {name: fields[name] for name in (*_TICKET_FIELDS, "requester") if name in fields}
        ticket["status"] = _STATUSES.get(fields.get("status", 0), "pending")
        ticket["url"] = self._site.at(f"/a/tickets/{ticket_id}")
        ticket["conversations"] = self._all(f"{path}/conversations")
        if fields.get("source") == _OUTBOUND_EMAIL:  # the team wrote first
            opening = {"body": ticket.pop("description", ""), "private": False, "incoming": False}
            ticket["conversations"].insert(0, {**opening, "created_at": fields.get("created_at")})
        return _listed(fields), ticket

    def _private_note(self, ticket: Json, html: str) -> tuple[str, str, Json]:
        return "POST", f"{_TICKETS}/{ticket['id']}/notes", {"body": html, "private": True}

    def is_authentic(self, headers: Mapping[str, str], body: bytes, secret: bytes) -> bool:
        """Freshdesk signs nothing, so the rule sends the secret: as a bearer token, or Basic."""
        scheme, _, value = headers.get("authorization", "").partition(" ")
        given = [value.strip().encode()]
        if scheme.lower() == "basic":
            with suppress(ValueError):  # the rule's "API key" is sent as the user
                given = base64.b64decode(value).split(b":", 1)
        return any(hmac.compare_digest(candidate, secret) for candidate in given)

    def ticket_named_by(self, event: Json) -> object:
        simple = event.get("freshdesk_webhook")  # what a rule sends with "simple" content
        return (simple if isinstance(simple, dict) else event).get("ticket_id")

    def _all(self, path: str) -> list[Json]:
        return [entry for page in self._pages(path) for entry in page]

    def _pages(self, path: str, **query: object) -> Iterator[list[Json]]:
        for number in range(1, _LAST_PAGE + 1):
            page = self._get(path, **query, per_page=_PER_PAGE, page=number)
            yield self._entries(page.json_list(), path.rpartition("/")[2])
            if "next" not in page.headers.get("link", ""):
                return
        raise self._never_ends(path)


def _listed(ticket: Json) -> Listed:
    version = [ticket.get(name) for name in ("updated_at", "status", "subject", "tags")]
    return Listed(str(ticket["id"]), version, ticket)


def _iso(moment: int) -> str:
    return timestamp(datetime.fromtimestamp(moment, UTC))


def _updated_at(ticket: Json) -> int:
    try:
        return int(datetime.fromisoformat(ticket["updated_at"]).timestamp())
    except (KeyError, TypeError, ValueError) as error:
        raise UnreachableError(
            "Freshdesk listed a ticket with no time. Try again later."
        ) from error
