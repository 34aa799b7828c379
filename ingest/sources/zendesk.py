"""A Zendesk account as a source: all of its articles, and its tickets as they change."""

import base64
import hmac
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, Self
from urllib.parse import urlencode

from pydantic import Field, model_validator

from caselore.core.dates import parse_timestamp
from caselore.core.errors import UnreachableError
from caselore.ingest.sources.helpdesk import (
    Article,
    DeniedError,
    Helpdesk,
    HelpdeskSettings,
    Json,
    Listed,
    Locale,
    MissingError,
    TicketPage,
    env_prefix,
    it_sees,
)
from caselore.ingest.sources.site import host_of, shown

_SECRETS = {
    "anonymous": (),
    "oauth": ("CLIENT_ID", "CLIENT_SECRET"),
    "token": ("EMAIL", "API_TOKEN"),
}
_TOKENS_END = (
    ' Zendesk\'s API tokens stop working on 30 April 2027, so move to auth = "oauth" before then.'
)
_EXPORT = "/api/v2/incremental/tickets/cursor"
_TICKET_FIELDS = (
    *("id", "subject", "description", "status", "tags", "type", "priority", "created_at"),
    *("updated_at", "requester_id", "group_id", "brand_id", "custom_fields"),
)
# Their messages are in the conversation log. The comments hold one transcript at most.
_CHAT_CHANNELS = re.compile(r"chat|messaging|messenger|whatsapp|_dm|sunshine|line|wechat|telegram")


class ZendeskSettings(HelpdeskSettings):
    auth: Literal["anonymous", "oauth", "token"] = Field(
        default="anonymous",
        description="How to sign in. Anonymously, only public articles are read.",
    )
    env_prefix: str = env_prefix("ZENDESK")
    locales: tuple[Locale, ...] = Field(
        default=("en-us",), description="The languages to read. An empty list reads no articles."
    )
    brands: tuple[str, ...] = Field(
        default=(),
        description="The names of the brands whose tickets get drafts. By default, the brand whose "
        "help centre is at the url.",
    )

    @property
    def secrets(self) -> list[str]:
        return [f"{self.env_prefix}_{name}" for name in _SECRETS[self.auth]]

    @model_validator(mode="after")
    def _check_notes(self) -> Self:
        if self.notes and self.auth == "anonymous":
            raise ValueError('notes need a sign-in, so set auth = "oauth"')
        return self


class ZendeskSource(Helpdesk):
    Options = ZendeskSettings
    options: ZendeskSettings
    vendor = "Zendesk"
    reports_every_deletion = True

    @classmethod
    def recognises(cls, where: str, given: Mapping[str, Any]) -> bool:
        is_hosted = re.match(r"(?i)https?://[\w.-]+\.zendesk\.com(?![\w.-])", where)
        return "auth" in given or bool(is_hosted)

    def _sign_in(self) -> dict[str, str]:
        if self.options.auth == "anonymous":
            return {}
        who, secret = self._secrets
        if self.options.auth == "token":
            pair = base64.b64encode(f"{who}/token:{secret}".encode()).decode()
            return {"Authorization": f"Basic {pair}"}
        scope = "read tickets:write" if self._writes else "read"
        form = {"grant_type": "client_credentials", "client_id": who, "client_secret": secret}
        address = self._site.at("/oauth/tokens")
        page = self._site.request(address, {"Accept": "application/json"}, {**form, "scope": scope})
        if page.status >= 300 or not (token := page.json().get("access_token")):
            raise UnreachableError(
                f"Zendesk gave no token ({page.status}) for the scope `{scope}`. "
                f"Check {' and '.join(self.options.secrets)}."
            )
        return {"Authorization": f"Bearer {token}"}

    def _remedy(self) -> str:
        if names := self.options.secrets:
            return f"Check {' and '.join(names)}; tickets need an admin's rights."
        return 'The help centre is not public; set auth = "oauth".'

    def _describe_access(self) -> str:
        seen: list[tuple[object, str]] = []
        for locale in self.options.locales if self.options.articles else ():
            page = self._get(f"/api/v2/help_center/{locale.lower()}/articles", per_page=1).json()
            self._entries(page.get("articles"), "articles")
            seen.append((page.get("count"), f"article(s) in {locale}"))
        if not self.options.secrets:
            return f"Not signed in. {it_sees(*seen, ('no', 'tickets'))}"
        user = self._get("/api/v2/users/me").json().get("user") or {}
        if not user.get("id"):  # wrong credentials are answered as the anonymous user
            raise UnreachableError(f"Zendesk does not know these credentials. {self._remedy()}")
        if self.options.tickets:
            if user.get("role") != "admin":
                raise UnreachableError(f"It is signed in as {user.get('role')}. {self._remedy()}")
            count = self._get("/api/v2/tickets/count").json().get("count") or {}
            seen.append((count.get("value"), "ticket(s)"))
        notice = _TOKENS_END if self.options.auth == "token" else ""
        return f"Signed in as {user.get('name')}. {it_sees(*seen)}{notice}"

    def _articles(self, known: Sequence[str]) -> Iterator[Article]:
        for locale, suffix in self._languages() if self.options.locales else ():
            for page in self._pages(f"/api/v2/help_center/{str(locale).lower()}/articles"):
                for article in self._entries(page.get("articles"), "articles"):
                    yield _article(article, suffix)

    def _needs_sign_in(self) -> bool:
        if not (self.options.secrets and self.options.articles and self.options.locales):
            return False
        path = f"/api/v2/help_center/{self.options.locales[0].lower()}/articles?per_page=1"
        as_visitor = self._site.request(self._site.at(path), {"Accept": "application/json"})
        return as_visitor.status != 200

    def _macros(self) -> Iterator[Json]:
        for page in self._pages("/api/v2/macros", active="true", access="shared"):
            yield from self._entries(page.get("macros"), "macros")

    def ticket_pages(self, start: int, position: Json) -> Iterator[TicketPage]:
        after, ended = position.get("after"), False
        while not ended:
            query = {"cursor": after} if after else {"start_time": start}
            page = self._get(_EXPORT, **query).json()
            tickets = self._entries(page.get("tickets"), "tickets")
            ended = bool(page.get("end_of_stream"))
            if not ended and page.get("after_cursor") in (None, after):
                raise self._never_ends(_EXPORT)
            after = page.get("after_cursor") or after
            yield TicketPage([*map(_listed, tickets)], {"after": after}, ended)

    def _ticket(self, ticket_id: str, fields: Json | None) -> tuple[Listed, Json]:
        path = f"/api/v2/tickets/{ticket_id}"
        if fields is None:
            (fields,) = self._entries([self._get(path).json().get("ticket")], "tickets")
        ticket = {name: fields[name] for name in _TICKET_FIELDS if name in fields}
        ticket |= {"url": self._site.at(f"/agent/tickets/{ticket_id}"), "comments": [], "users": []}
        for page in self._pages(f"{path}/comments", include="users"):
            ticket["comments"] += self._entries(page.get("comments"), "comments", need_ids=False)
            ticket["users"] += page.get("users") or []
        channel = str((fields.get("via") or {}).get("channel"))
        if fields.get("from_messaging_channel") or _CHAT_CHANNELS.search(channel):
            with suppress(MissingError, DeniedError):  # without a log, the transcript is read
                ticket["conversation_log"] = [
                    event
                    for page in self._pages(f"{path}/conversation_log")
                    for event in self._entries(page.get("events"), "events", need_ids=False)
                ]
        return _listed(fields), ticket

    def why_no_draft(self, ticket: Json) -> str | None:
        """Tickets are the whole account's, while each brand has a help centre of its own."""
        if not (number := ticket.get("brand_id")):
            return None
        if number not in self._brands:  # it was added since they were listed
            del self._brands
        brand, chosen = self._brands.get(number, {}), self.options.brands
        if chosen:
            is_ours = str(brand.get("name")).casefold() in map(str.casefold, chosen)
        else:
            hosts = (host_of(brand.get("brand_url") or ""), brand.get("host_mapping"))
            own = host_of(self._url)
            is_ours = own in (*hosts, f"{brand.get('subdomain')}.zendesk.com")
            is_ours = is_ours or list(self._brands) == [number]
        if is_ours:
            return None
        return (
            f"It is of another brand ({brand.get('name', number)}). If the same articles answer "
            "that brand's customers, list it in the source's brands."
        )

    @cached_property
    def _brands(self) -> dict[int, Json]:
        pages = self._pages("/api/v2/brands")
        return {b["id"]: b for page in pages for b in self._entries(page.get("brands"), "brands")}

    def sources_for_drafts(self) -> list[str] | None:
        others = {
            name
            for name, source in self.settings.sources.items()
            if source.type == "zendesk" and host_of(source.url or "") != host_of(self._url)
        }
        if not (others and self.options.articles and self.options.locales):
            return None
        return [name for name in self.settings.sources if name not in others]

    def _private_note(self, ticket: Json, html: str) -> tuple[str, str, Json]:
        comment = {"html_body": html, "public": False}
        return "PUT", f"/api/v2/tickets/{ticket['id']}", {"ticket": {"comment": comment}}

    def is_authentic(self, headers: Mapping[str, str], body: bytes, secret: bytes) -> bool:
        moment = headers.get("x-zendesk-webhook-signature-timestamp", "").encode()
        given = headers.get("x-zendesk-webhook-signature", "").encode()
        expected = base64.b64encode(hmac.digest(secret, moment + body, "sha256"))
        return hmac.compare_digest(given, expected)

    def _pages(self, path: str, **query: str) -> Iterator[Json]:
        """Every page of a list. A page can be empty without being the last."""
        first = f"{path}?{urlencode({'page[size]': 100, **query})}"
        url: str | None = first
        visited = set()
        while url:
            visited.add(url)
            yield (page := self._get(url).json())
            url = self._next(page, first)
            if url in visited:
                raise self._never_ends(path)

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


def _article(article: Json, suffix: str) -> Article:
    metadata = {name: article.get(name) for name in ("locale", "section_id", "outdated")}
    return Article(
        item=f"article:{article['id']}{suffix}",
        title=article.get("title") or "",
        html=article.get("body") or "",
        url=article.get("html_url"),
        is_public=not (article.get("user_segment_id") or article.get("user_segment_ids")),
        is_draft=bool(article.get("draft")),
        # Votes move `updated_at` all day, and are no reason to publish.
        updated_at=parse_timestamp(article.get("edited_at") or article.get("updated_at") or ""),
        metadata={**metadata, "tags": article.get("label_names")},
    )


def _listed(ticket: Json) -> Listed:
    # `generated_timestamp` moves when an agent redacts a comment, which `updated_at` may not.
    version = [ticket.get(name) for name in (*_TICKET_FIELDS, "generated_timestamp")]
    return Listed(str(ticket["id"]), version, ticket, ticket.get("status") == "deleted")
