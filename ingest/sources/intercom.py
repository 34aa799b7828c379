"""An Intercom workspace as a source: its articles, and its conversations and tickets."""

import hmac
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from itertools import count
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from caselore.core.clock import timestamp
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

API_VERSION = "2.16"  # the first to give an article's audience, and deleted conversations
_PER_SEARCH, _PER_LIST = 150, 50
_OVERLAP_SECONDS = 300  # the search index lags behind the changes


class IntercomSettings(HelpdeskSettings):
    auth: Literal["token"] = Field(default="token", description="It signs in with an access token.")
    env_prefix: str = env_prefix("INTERCOM")
    notes_admin_id: int | None = Field(
        default=None,
        description="The teammate who writes the notes. By default, the token's owner.",
    )

    @property
    def secrets(self) -> list[str]:
        return [f"{self.env_prefix}_ACCESS_TOKEN"]

    @field_validator("url")
    @classmethod
    def _check_is_api(cls, url: str | None) -> str | None:
        if (urlsplit(url or "").hostname or "").endswith((".intercom.com", "intercom.help")):
            raise ValueError("give https://api.intercom.io, or api.eu… or api.au… for your region")
        return url


class IntercomSource(Helpdesk):
    Options = IntercomSettings
    options: IntercomSettings
    vendor = "Intercom"

    @classmethod
    def recognises(cls, where: str, given: Mapping[str, Any]) -> bool:
        return bool(re.fullmatch(r"(?i)https://api(?:\.eu|\.au)?\.intercom\.io/?", where))

    def _sign_in(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._secrets[0]}", "Intercom-Version": API_VERSION}

    @cached_property
    def _me(self) -> Json:
        return self._get("/me").json()

    def _describe_access(self) -> str:
        workspace = (self._me.get("app") or {}).get("name")
        seen: list[tuple[object, str]] = []
        if self.options.articles:
            seen.append((self._get("/articles").json().get("total_count"), "article(s)"))
            with suppress(DeniedError):
                total = self._get("/internal_articles").json().get("total_count")
                seen.append((total, "internal article(s)"))
        for kind in ("conversation", "ticket") if self.options.tickets else ():
            total = self._search(f"{kind}s", 0, {"per_page": 1}).get("total_count", 0)
            seen.append((total, f"{kind}(s)"))
        return f"Signed in to {workspace} as {self._me.get('name')}. {it_sees(*seen)}"

    def _articles(self, known: Sequence[str]) -> Iterator[Article]:
        for kind in ("article", "internal_article"):
            stored = {item.split(":")[1] for item in known if item.startswith(f"{kind}:")}
            try:
                articles = {str(entry["id"]): entry for entry in self._all(f"/{kind}s", "data")}
            except DeniedError:  # some plans have no internal articles
                if kind == "article" or stored:
                    raise
                continue
            # An edit moves an article to the first page, so an absence is confirmed.
            for number in sorted(stored - articles.keys()):
                with suppress(MissingError):
                    articles[number] = self._get(f"/{kind}s/{number}").json()
            for article in self._entries(list(articles.values()), "articles"):
                yield from self._translations(kind, article)

    @cached_property
    def _centres(self) -> list[Json]:
        centres = self._get("/help_center/help_centers").json().get("data")
        return self._entries(centres, "help centres")

    @cached_property
    def _open_centres(self) -> dict[str, Json]:
        return {str(c["id"]): c for c in self._centres if c.get("website_turned_on")}

    def _needs_sign_in(self) -> bool:
        """Intercom itself locks single articles only. A team's own domain can lock them all."""
        if not self.options.articles:
            return False
        centres = self._open_centres.values()
        return not centres or any(centre.get("custom_domain") for centre in centres)

    @cached_property
    def _collections(self) -> dict[str, bool]:
        """Whether each collection's help centre is turned on. Empty if that need not be asked."""
        if self.options.audience == "internal" or len(self._open_centres) in (
            0,
            len(self._centres),
        ):
            return {}
        return {
            str(collection["id"]): str(centre) in self._open_centres
            for collection in self._all("/help_center/collections", "data")
            if (centre := collection.get("help_center_id"))
        }

    def _is_public(self, article: Json) -> bool:
        parents = [*filter(None, (*(article.get("parent_ids") or ()), article.get("parent_id")))]
        if not parents and "parent_ids" in article:  # unlisted, which Intercom calls private
            return False
        places = [self._collections.get(str(parent)) for parent in parents]
        is_shown = True in places or False not in places
        return is_shown and article.get("help_center_audience") == "everyone"

    def _translations(self, kind: str, article: Json) -> Iterator[Article]:
        main = article.get("default_locale") or article.get("locale")
        translated = {k.lower(): v for k, v in (article.get("translated_content") or {}).items()}
        tags = [tag.get("name") for tag in (article.get("tags") or {}).get("tags") or ()]
        for locale, suffix in self._languages() if kind == "article" else [(None, "")]:
            is_main = locale is None or locale.lower() == str(main).lower()
            content = article if is_main else translated.get(str(locale).lower())
            if isinstance(content, dict):
                moment = content.get("updated_at")
                yield Article(
                    item=f"{kind}:{article['id']}{suffix}",
                    title=content.get("title") or "",
                    html=content.get("body") or "",
                    url=content.get("url"),
                    is_public=kind == "article" and self._is_public(article),
                    is_draft=kind == "article" and content.get("state") != "published",
                    updated_at=timestamp(datetime.fromtimestamp(moment, UTC)) if moment else None,
                    metadata={"locale": locale or main, "tags": tags},
                )

    def _macros(self) -> Iterator[Json]:
        paging: Json = {"per_page": _PER_SEARCH}
        visited = set()
        while True:
            page = self._get("/macros", **paging).json()
            yield from self._entries(page.get("data"), "macros")
            if not (after := _next_cursor(page)):
                return
            if after in visited:
                raise self._never_ends("/macros")
            visited.add(after)
            paging["starting_after"] = after

    def ticket_pages(self, start: int, position: Json) -> Iterator[TicketPage]:
        """A search promises no order, so the position moves only once it has been read whole."""
        since = latest = position.get("since", start)
        began, listed = int(time.time()), set()
        for kind in ("conversations", "tickets"):
            paging: Json = {"per_page": _PER_SEARCH}
            visited = set()
            while True:
                page = self._search(kind, since, paging)
                # A customer's ticket is a conversation too, under the same id.
                tickets = [t for t in self._entries(page.get(kind), kind) if t["id"] not in listed]
                if kind == "conversations":
                    listed |= {ticket["id"] for ticket in tickets}
                latest = max(latest, *(t.get("updated_at") or 0 for t in tickets), 0)
                yield TicketPage([*map(_listed, tickets)], {"since": since}, is_last=False)
                if not (after := _next_cursor(page)):
                    break
                if after in visited:
                    raise self._never_ends(f"/{kind}/search")
                visited.add(after)
                paging["starting_after"] = after
        since = max(since, min(latest, began) - _OVERLAP_SECONDS)
        yield TicketPage((), {"since": since}, is_last=True)

    def _search(self, kind: str, since: int, paging: Json) -> Json:
        query = {"field": "updated_at", "operator": ">", "value": since}
        try:
            return self._request(f"/{kind}/search", {"query": query, "pagination": paging}).json()
        except DeniedError:  # some plans have no tickets
            if kind == "conversations":
                raise
            return {kind: []}

    def _deleted_tickets(self) -> Iterator[str]:
        return (str(entry["id"]) for entry in self._all("/conversations/deleted", "conversations"))

    def _ticket(self, ticket_id: str, fields: Json | None) -> tuple[Listed, Json]:
        ticket: Json = {}
        with suppress(MissingError):
            ticket = self._get(f"/conversations/{ticket_id}").json()
        if not (ticket.get("source") or {}).get("body"):  # then a form or a teammate opened it
            with suppress(MissingError, DeniedError):
                ticket = self._get(f"/tickets/{ticket_id}").json()
        if not ticket:
            raise MissingError(f"There is no conversation or ticket {ticket_id}.")
        self._entries([ticket], "conversations")
        app = self._me.get("app") or {}
        region = {"eu": "eu.", "europe": "eu.", "au": "au.", "australia": "au."}
        host = f"app.{region.get(str(app.get('region')).lower(), '')}intercom.com"
        url = f"https://{host}/a/inbox/{app.get('id_code')}/inbox/conversation/{ticket_id}"
        return _listed(ticket), {**ticket, "url": url}

    def why_no_draft(self, ticket: Json) -> str | None:
        is_for_staff = str(ticket.get("category")).lower() in ("back-office", "tracker")
        return "It is a back-office or tracker ticket, for staff alone." if is_for_staff else None

    def _private_note(self, ticket: Json, html: str) -> tuple[str, str, Json]:
        kind = "tickets" if ticket.get("type") == "ticket" else "conversations"
        admin = str(self.options.notes_admin_id or self._me.get("id"))
        note = {"message_type": "note", "type": "admin", "admin_id": admin, "body": html}
        return "POST", f"/{kind}/{ticket['id']}/reply", note

    def is_authentic(self, headers: Mapping[str, str], body: bytes, secret: bytes) -> bool:
        expected = f"sha1={hmac.digest(secret, body, 'sha1').hex()}"
        return hmac.compare_digest(headers.get("x-hub-signature", "").encode(), expected.encode())

    def ticket_named_by(self, event: Json) -> object:
        match event:
            case {"data": {"item": {"type": "conversation" | "ticket", "id": number}}}:
                return number
            case {"data": {"item": {"ticket": {"id": number}}}}:
                return number
        return None

    def is_about_no_ticket(self, event: Json) -> bool:
        # Intercom suspends an app whose webhooks keep failing, so any other topic is accepted.
        return "topic" in event

    def _all(self, path: str, key: str) -> Iterator[Json]:
        for number in count(1):
            page = self._get(path, per_page=_PER_LIST, page=number).json()
            yield from self._entries(page.get(key), path.strip("/"))
            pages = page.get("pages") or {}
            if pages.get("page", number) != number:
                raise self._never_ends(path)
            if number >= (pages.get("total_pages") or 0):
                return


def _next_cursor(page: Json) -> str | None:
    after: str | None = ((page.get("pages") or {}).get("next") or {}).get("starting_after")
    return after


def _listed(ticket: Json) -> Listed:
    return Listed(str(ticket["id"]), [ticket.get("updated_at"), ticket.get("open")])
