"""A Zendesk account as a source: all of its articles, and its tickets as they change."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, time
from typing import Any

from caselore.core.dates import parse_timestamp
from caselore.core.decoding import clean_text
from caselore.core.documents import Document, Problem, Reading
from caselore.core.errors import UnreachableError, UnreadableError
from caselore.core.redaction import Redactor
from caselore.core.settings import Settings
from caselore.ingest.readers import READER_VERSION
from caselore.ingest.readers.html import html_blocks
from caselore.ingest.readers.report import Report
from caselore.ingest.sources.changes import Change, Cursor, Fetched, Gone
from caselore.ingest.sources.memo import short_digest
from caselore.ingest.sources.site import Site
from caselore.ingest.sources.zendesk_api import Json, MissingError, ZendeskApi, entries
from caselore.ingest.tickets import zendesk_ticket

_EXPORT = "/api/v2/incremental/tickets/cursor"
# Votes change all day, and are no reason to publish. They move `updated_at`, but not `edited_at`.
_ARTICLE_FIELDS = (
    *("title", "body", "html_url", "locale", "section_id", "label_names", "draft", "outdated"),
    *("edited_at", "user_segment_id", "user_segment_ids"),
)
_TICKET_FIELDS = (
    *("id", "url", "subject", "description", "status", "tags", "type", "priority", "created_at"),
    *("updated_at", "requester_id", "group_id", "brand_id", "custom_fields"),
)


class ZendeskSource:
    def __init__(self, name: str, settings: Settings) -> None:
        self._name, self._source = name, settings.sources[name]
        self._origin = self._source.url or ""
        self._redactor = Redactor(settings.redaction)

    def changes(self, known: Mapping[str, str], cursor: Mapping[str, Any]) -> Iterator[Change]:
        articles = {item: mark for item, mark in known.items() if item.startswith("article:")}
        tickets = {item: mark for item, mark in known.items() if item not in articles}
        with Site(self._source) as site:
            api = ZendeskApi(site, self._source)
            yield from self._articles(api, articles)
            if self._source.tickets and self._source.auth != "anonymous":
                yield from self._tickets(api, tickets, cursor)
            else:
                yield from map(Gone, tickets)
                yield Cursor({})

    def _articles(self, api: ZendeskApi, known: Mapping[str, str]) -> Iterator[Change]:
        seen = set()
        for number, locale in enumerate(name.lower() for name in self._source.locales):
            for article in api.listed(f"/api/v2/help_center/{locale}/articles", "articles"):
                item = f"article:{article['id']}" + (f":{locale}" if number else "")
                fingerprint = _fingerprint([article.get(field) for field in _ARTICLE_FIELDS])
                if item not in seen and known.get(item) != fingerprint:
                    yield Fetched(item, fingerprint, self._read_article(item, article))
                seen.add(item)
        yield from map(Gone, known.keys() - seen)  # reached only after a complete listing

    def _read_article(self, item: str, article: Json) -> Reading:
        url = article.get("html_url")
        report, documents = Report(url or f"{self._name}:{item}"), []
        with report.catching():
            if article.get("draft"):
                report.skip("It is a draft. Publish it in Zendesk.")
            else:
                documents.append(self._article(item, article))
        return report.reading(tuple(documents), self._redactor)

    def _article(self, item: str, article: Json) -> Document:
        title = " ".join(clean_text(article.get("title") or "").split())
        body, url = article.get("body") or "", article.get("html_url")
        blocks = html_blocks(body, base_url=url or self._origin) if body.strip() else ()
        if not (title or blocks):
            raise UnreadableError("The article has no text. Add some, or archive it.")
        restricted = article.get("user_segment_id") or article.get("user_segment_ids")
        fields = {name: article.get(name) for name in ("locale", "section_id", "outdated")}
        fields["tags"] = article.get("label_names") or None
        return Document(
            doc_id=f"{self._name}:{item}",
            source=self._origin,
            title=title,
            blocks=blocks,
            audience="internal" if restricted else "public",
            url=url,
            updated_at=parse_timestamp(article.get("edited_at") or article.get("updated_at") or ""),
            metadata={name: value for name, value in fields.items() if value is not None},
        )

    def _tickets(
        self, api: ZendeskApi, known: Mapping[str, str], cursor: Mapping[str, Any]
    ) -> Iterator[Change]:
        since = self._source.tickets_since
        start = int(datetime.combine(since, time(), UTC).timestamp()) if since else 0
        after = cursor.get("after") if cursor.get("start") == start else None
        # Those marked to be read again lie behind the cursor, so they are asked for by name.
        asked_for = {item for item, mark in known.items() if not mark} if after else set()
        changed: dict[str, Json] = {}  # a ticket can come twice, and the last copy wins
        ended = False
        while not ended and len(changed) < self._source.tickets_per_run:
            page = api.get(_EXPORT, **({"cursor": after} if after else {"start_time": start}))
            changed |= {f"ticket:{ticket['id']}": ticket for ticket in entries(page, "tickets")}
            ended = bool(page.get("end_of_stream"))
            if not ended and page.get("after_cursor") in (None, after):
                raise UnreachableError("The ticket export does not move on. Try again later.")
            after = page.get("after_cursor") or after
        for item in asked_for - changed.keys():
            try:
                changed[item] = api.get(f"/api/v2/tickets/{item.partition(':')[2]}")["ticket"]
            except MissingError:
                yield Gone(item)
        for item, ticket in changed.items():
            yield from self._ticket(api, item, ticket, known.get(item))
        if not ended:
            note = "More tickets remain, and the next run goes on with them."
            yield Reading(notes=(Problem(self._origin, note),))
        yield Cursor({"start": start, "after": after}, has_more=not ended)

    def _ticket(
        self, api: ZendeskApi, item: str, ticket: Json, known: str | None
    ) -> Iterator[Change]:
        fields = {name: ticket[name] for name in _TICKET_FIELDS if name in ticket}
        # `generated_timestamp` moves when an agent redacts a comment, which `updated_at` may not.
        fingerprint = _fingerprint([fields, ticket.get("generated_timestamp")])
        if known == fingerprint:
            return
        comments = None if ticket.get("status") == "deleted" else _comments(api, ticket["id"])
        if comments is None:
            yield Gone(item)
            return
        fields["url"] = fields.get("url") or f"{self._origin}/api/v2/tickets/{ticket['id']}"
        report, documents = Report(f"{self._name}:{item}"), []
        with report.catching():
            whole = {**fields, "comments": comments}
            document = zendesk_ticket(whole, source_name=self._name, origin=self._origin)
            documents.append(self._redactor.redact_document(document))
        yield Fetched(item, fingerprint, report.reading(tuple(documents), self._redactor))


def _comments(api: ZendeskApi, ticket_id: int) -> list[Json] | None:
    """None for a ticket that was deleted after it was listed."""
    try:
        return list(api.listed(f"/api/v2/tickets/{ticket_id}/comments", "comments"))
    except MissingError:
        return None


def _fingerprint(fields: object) -> str:
    return short_digest(json.dumps([READER_VERSION, fields], sort_keys=True).encode())
