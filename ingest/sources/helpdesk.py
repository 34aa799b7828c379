"""What all helpdesks share: their settings, the course of a sync, and the one way to write."""

import json
import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import partial
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import urlencode

from pydantic import Field

from caselore.core.decoding import clean_text
from caselore.core.documents import Document, Problem, Reading
from caselore.core.errors import UnreachableError, UnreadableError
from caselore.core.settings.section import Address
from caselore.core.settings.sources import SourceSettings
from caselore.ingest.readers import reader_version
from caselore.ingest.readers.leftovers import screened
from caselore.ingest.sources.protocol import (
    Change,
    Cursor,
    Fetched,
    Gone,
    Memo,
    Source,
    short_digest,
)
from caselore.ingest.sources.site import Page, Site, shown

Json = dict[str, Any]
Locale = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")]
_DAY = 86400
_MOST_CONFIRMED = 100  # in one day; archived tickets are never listed, so they take turns


def env_prefix(default: str) -> Any:
    """The field `env_prefix`, with a vendor's default."""
    return Field(
        default=default,
        pattern=r"^[A-Za-z_][A-Za-z0-9_]*$",
        description="How its environment variables' names start.",
    )


class HelpdeskSettings(SourceSettings):
    env_prefix: str
    articles: bool = Field(default=True, description="Read the help centre's articles.")
    locales: tuple[Locale, ...] = Field(
        default=(), description="The languages to read. By default, the help centre's main one."
    )
    macros: bool = Field(default=True, description="Read shared macros as saved replies.")
    tickets: bool = Field(default=True, description="Read tickets.")
    tickets_since: date | None = Field(
        default=None, description="Start with the tickets that changed on or after this date."
    )
    tickets_per_run: int = Field(
        default=5000,
        ge=1,
        description="A run stops after about this many tickets, and the next one goes on.",
    )
    notes: bool = Field(
        default=False, description="Write a private note with a draft for each customer's message."
    )
    notes_when_declined: bool = Field(
        default=False, description="Write a note even when no public article answers the ticket."
    )
    notes_facts: dict[str, str] = Field(
        default={},
        description="Ticket fields that a language model is told of, each under a name, as in "
        '`{ plan = "field_360001" }`. By default, those such as plan, product and version.',
    )
    notes_poll_seconds: int = Field(
        default=60,
        ge=0,
        description="How often to ask for new messages. 0 relies on webhooks alone.",
    )
    console_url: Address | None = Field(
        default=None,
        description="Where reps open the console, for a note's link. By default, the server's "
        "own host and port.",
    )

    @property
    def webhook_secret(self) -> str:
        """The name of the environment variable that webhooks are checked against."""
        return f"{self.env_prefix}_WEBHOOK_SECRET"


class MissingError(UnreachableError):
    """The helpdesk answered 404."""


class DeniedError(UnreachableError):
    """The helpdesk answered 403: it knows the credentials, but they may not do this."""


class RejectedError(UnreachableError):
    """The helpdesk will not take this request, however often it is sent."""


@dataclass(frozen=True, kw_only=True)
class Article:
    """An article in the fields that all helpdesks have. Any change to one reads it again."""

    item: str
    title: str
    html: str
    url: str | None
    is_public: bool
    is_draft: bool
    updated_at: str | None
    metadata: Json


@dataclass(frozen=True)
class Listed:
    """A ticket in a list of changes."""

    id: str
    version: object  # any JSON value that changes when the ticket does
    fields: Json | None = None  # if the list gives enough to spare a request
    is_deleted: bool = False


@dataclass(frozen=True)
class TicketPage:
    tickets: Sequence[Listed]
    position: Json  # where to go on once these are stored
    is_last: bool


class Helpdesk(Source):
    """A source of articles and tickets that can also take private notes."""

    options: HelpdeskSettings
    vendor: ClassVar[str]
    longest_wait: float = 600  # seconds, when a rate limit asks for a wait
    reports_every_deletion: ClassVar[bool] = False

    @abstractmethod
    def _sign_in(self) -> dict[str, str]:
        """The headers that every request carries."""

    @abstractmethod
    def _describe_access(self) -> str:
        """A sentence on who is signed in, and what they can read."""

    @abstractmethod
    def _articles(self, known: Sequence[str]) -> Iterator[Article]:
        """Every article. One of the `known` items that is not among them counts as deleted."""

    @abstractmethod
    def _macros(self) -> Iterator[Json]:
        """Every macro or canned response, in the vendor's JSON."""

    @abstractmethod
    def ticket_pages(self, start: int, position: Json) -> Iterator[TicketPage]:
        """The tickets that changed after `position` or, if it is empty, since the Unix time."""

    def _needs_sign_in(self) -> bool:
        """Whether visitors may be kept out of the whole help centre, which no article says."""
        return False

    def _deleted_tickets(self) -> Iterator[str]:
        """The ids of deleted tickets, where `ticket_pages` does not give them."""
        yield from ()

    @abstractmethod
    def _ticket(self, ticket_id: str, fields: Json | None) -> tuple[Listed, Json]:
        """A ticket's entry, and its JSON with all of its comments. Raises MissingError."""

    @abstractmethod
    def _private_note(self, ticket: Json, html: str) -> tuple[str, str, Json]:
        """The method, path and body of a request that says explicitly that the note is private."""

    @abstractmethod
    def is_authentic(self, headers: Mapping[str, str], body: bytes, secret: bytes) -> bool:
        """Whether a webhook comes from the helpdesk. The headers' names are in lower case."""

    def why_no_draft(self, ticket: Json) -> str | None:
        """Why this help centre is not the one to answer a ticket from, or None."""
        return None

    def sources_for_drafts(self) -> list[str] | None:
        """The sources that its tickets are answered from, or None for all."""
        return None

    def ticket_named_by(self, event: Json) -> object:
        """The id of the ticket in a webhook's body."""
        return event.get("ticket_id")

    def is_about_no_ticket(self, event: Json) -> bool:
        """Whether a webhook that names no ticket is as the helpdesk meant it, such as a ping."""
        return False

    @contextmanager
    def connected(self, *, writes: bool = False) -> Iterator[Self]:
        """Allow requests for the length of the block. Only with `writes` can it write a note."""
        if unset := [name for name in self.options.secrets if not os.environ.get(name, "").strip()]:
            # Carrying on anonymously would make every restricted article look deleted.
            raise UnreachableError(f"It needs {' and '.join(unset)} in the environment.")
        if odd := [name for name in self.options.secrets if not _is_token(os.environ[name])]:
            raise UnreachableError(
                f"{odd[0]} holds a space or another odd character. Copy it again."
            )
        with Site(self.options, longest_wait=self.longest_wait) as self._site:
            self._writes = writes
            self._headers = {"Accept": "application/json", **self._sign_in()}
            yield self

    def check(self) -> str:
        self.longest_wait = 10  # somebody is watching
        with self.connected(writes=self.options.notes):
            return self._describe_access()

    def changes(self, known: Mapping[str, str], cursor: Mapping[str, Any]) -> Iterator[Change]:
        tickets = {item: mark for item, mark in known.items() if item.startswith("ticket:")}
        macros = {item: mark for item, mark in known.items() if item.startswith("reply:")}
        articles = {item: known[item] for item in known.keys() - tickets.keys() - macros.keys()}
        with self.connected():
            yield from self._article_changes(articles)
            yield from self._macro_changes(macros)
            if self.options.tickets and self.options.secrets:
                yield from self._ticket_changes(tickets, cursor)
            else:
                yield from map(Gone, tickets)
                yield Cursor({})

    def leaves_out(self, item: str, document: Document) -> bool:
        kind, _, *locale = item.split(":")
        if kind in ("ticket", "reply"):
            return not (self.options.tickets if kind == "ticket" else self.options.macros)
        locales = {name.lower() for name in self.options.locales}
        return not (self.options.articles and locales.issuperset(locale))

    def ticket(self, ticket_id: str) -> Json | None:
        """A ticket with its comments, in the vendor's JSON, or None if it was deleted."""
        found = self._whole_ticket(ticket_id, None)
        return found[1] if found else None

    def write_private_note(self, ticket: Json, html: str) -> None:
        """Add a note that only agents see. Nothing else in Caselore writes to a helpdesk.

        The request is not repeated unless the helpdesk says that it was not carried out.
        """
        assert self._writes
        method, path, body = self._private_note(ticket, html)
        self._request(path, body, method=method, repeatable=False)

    def _article_changes(self, known: Mapping[str, str]) -> Iterator[Change]:
        seen, version = set(), reader_version("a.html", self.settings.reading)
        is_closed = self.options.audience is None and self._needs_sign_in()
        if is_closed:
            reason = (
                "The help centre needs a sign-in, is not open, or is on a domain that cannot be "
                "checked, so its articles are internal. If customers may read them, set "
                'audience = "public" for the source.'
            )
            yield Reading(warnings=(Problem(self._url, reason),))
        for listed in self._articles(list(known)) if self.options.articles else ():
            article = replace(listed, is_public=False) if is_closed else listed
            fingerprint = fingerprint_of([version, vars(article)])
            if article.item not in seen and known.get(article.item) != fingerprint:
                yield Fetched(article.item, fingerprint, self._read_article(article))
            seen.add(article.item)
        # This is reached only after a complete listing. A visitor's lacks restricted articles.
        for item in known.keys() - seen:
            yield Gone(item, may_be_restricted=not self.options.secrets)

    def _macro_changes(self, known: Mapping[str, str]) -> Iterator[Change]:
        from caselore.ingest.readers.macros import macro_document, why_left_out

        try:
            listed = [*self._macros()] if self.options.macros and self.options.secrets else []
        except (DeniedError, MissingError) as error:  # the articles and tickets are still read
            reason = f"Its macros were not read. {error} Or set macros = false."
            yield Reading(warnings=(Problem(self._url, reason),))
            return
        macros = {f"reply:{macro['id']}": macro for macro in listed if not why_left_out(macro)}
        for item, macro in macros.items():
            doc_id = f"{self.name}:{item}"
            reading = _reading(doc_id, partial(macro_document, macro, doc_id, self._url))
            fingerprint = fingerprint_of([document.to_json() for document in reading.documents])
            if known.get(item) != fingerprint:
                yield Fetched(item, fingerprint, reading)
        yield from map(Gone, known.keys() - macros.keys())

    def _read_article(self, article: Article) -> Reading:
        origin = article.url or f"{self.name}:{article.item}"
        if article.is_draft:
            reason = f"It is a draft. Publish it in {self.vendor}."
            return Reading(skipped=(Problem(origin, reason),))
        doubts: list[str] = []
        reading = _reading(origin, partial(self._article_document, article, doubts.append))
        return replace(reading, warnings=tuple(Problem(origin, doubt) for doubt in doubts))

    def _article_document(self, article: Article, warn: Callable[[str], None]) -> Document:
        from caselore.ingest.readers.html.blocks import html_blocks

        title, base_url = " ".join(clean_text(article.title).split()), article.url or self._url
        html = article.html.strip()
        blocks = html_blocks(html, base_url=base_url, warn=warn) if html else ()
        if not (title or blocks):
            raise UnreadableError("The article has no text. Add some, or archive it.")
        document = Document(
            doc_id=f"{self.name}:{article.item}",
            source=self._url,
            title=title,
            blocks=blocks,
            audience="public" if article.is_public else "internal",
            url=article.url,
            updated_at=article.updated_at,
            metadata={k: v for k, v in article.metadata.items() if v not in (None, [])},
        )
        return screened(document, warn)

    def _ticket_changes(
        self, known: Mapping[str, str], cursor: Mapping[str, Any]
    ) -> Iterator[Change]:
        since = self.options.tickets_since
        start = max(0, int(datetime.combine(since, time(), UTC).timestamp())) if since else 0
        # Tickets behind the cursor are never seen again, so a better reader starts afresh.
        terms = {"start": start, "reader": reader_version("a.json", self.settings.reading)}
        position = cursor["position"] if terms.items() <= cursor.items() else {}
        changed: dict[str, Listed] = {}  # a ticket can come twice, and the last copy wins
        for page in self.ticket_pages(start, position):
            for ticket in page.tickets:
                item = f"ticket:{ticket.id}"
                if item in changed or known.get(item) != _mark(terms, ticket):
                    changed[item] = ticket
            if len(changed) >= self.options.tickets_per_run:
                break
        deleted = {f"ticket:{number}" for number in self._deleted_tickets()} if known else set()
        deleted |= {item for item, ticket in changed.items() if ticket.is_deleted}
        if page.is_last and not self.reports_every_deletion:
            deleted |= self._vanished_tickets(known.keys() - deleted - changed.keys(), start)
        yield from map(Gone, deleted & known.keys())
        # Those marked to be read again may lie behind the cursor, so they are asked for by name.
        marked = [item for item, mark in known.items() if not mark and (position or page.is_last)]
        for item in dict.fromkeys((*changed, *marked)):
            if item not in deleted:
                yield self._ticket_change(item, changed.get(item), terms)
        if not page.is_last:
            note = "More tickets remain, and the next run goes on with them."
            yield Reading(notes=(Problem(self._url, note),))
        yield Cursor({**terms, "position": page.position}, has_more=not page.is_last)

    def _vanished_tickets(self, items: set[str], start: int) -> set[str]:
        """Those deleted for good, which only their absence tells. It is looked for once a day."""
        memo, now = Memo(self.home, self.name), datetime.now(UTC).timestamp()
        if memo.hints.get("looked", [0])[0] > now - _DAY:
            return set()
        pages = self.ticket_pages(start, {}) if items else ()
        unlisted = items - {f"ticket:{ticket.id}" for page in pages for ticket in page.tickets}
        gone = set()
        for item in sorted(unlisted, key=lambda i: memo.hints.get(i, [0]))[:_MOST_CONFIRMED]:
            with suppress(DeniedError):  # it is still there, in another group
                if not self._whole_ticket(item.partition(":")[2], None):
                    gone.add(item)
                    continue
            memo.hints[item] = [now]
        if not gone:  # else the next run looks again, since this one may not be published
            memo.hints["looked"] = [now]
        memo.save({"looked", *unlisted})
        return gone

    def _ticket_change(self, item: str, listed: Listed | None, terms: Json) -> Change:
        from caselore.ingest.tickets import helpdesk_ticket

        if not (
            found := self._whole_ticket(item.partition(":")[2], listed.fields if listed else None)
        ):
            return Gone(item)
        read = partial(helpdesk_ticket, found[1], source_name=self.name, origin=self._url)
        reading = _reading(f"{self.name}:{item}", read)
        return Fetched(item, _mark(terms, listed or found[0]), reading)

    def _whole_ticket(self, ticket_id: str, fields: Json | None) -> tuple[Listed, Json] | None:
        try:
            return self._ticket(ticket_id, fields)
        except MissingError:  # it was deleted after it was listed
            return None

    @property
    def _url(self) -> str:
        return self.options.url or ""

    @property
    def _secrets(self) -> list[str]:
        return [os.environ[name].strip() for name in self.options.secrets]

    def _get(self, path: str, **query: object) -> Page:
        return self._request(f"{path}?{urlencode(query)}" if query else path)

    def _request(
        self,
        path: str,
        body: Json | None = None,
        *,
        method: str | None = None,
        repeatable: bool = True,
    ) -> Page:
        """A successful reply. Raises UnreachableError, or one of its kinds, for any other."""
        url = self._site.at(path)
        send = partial(self._site.request, url, json=body, method=method, repeatable=repeatable)
        page = send(self._headers)
        # An OAuth token lasts half an hour, and signing in again gives a new one.
        if page.status == 401 and not (renewed := self._sign_in()).items() <= self._headers.items():
            self._headers |= renewed
            page = send(self._headers)
        if page.status in (401, 403):
            kind = DeniedError if page.status == 403 else UnreachableError
            raise kind(f"{shown(url)} refused access ({page.status}). {self._remedy()}")
        if page.status not in (200, 201):
            kind = {400: RejectedError, 404: MissingError, 422: RejectedError}.get(
                page.status, UnreachableError
            )
            raise kind(f"{shown(url)} answered {page.status}. Check the url and the locales.")
        return page

    def _remedy(self) -> str:
        return f"Check {' and '.join(self.options.secrets)}, and what it is allowed to do."

    def _entries(self, found: object, what: str, *, need_ids: bool = True) -> list[Json]:
        """A reply's list. A missing one must not pass for empty, which would mean deletions."""
        if not isinstance(found, list) or not all(isinstance(entry, dict) for entry in found):
            raise UnreachableError(f"{self.vendor}'s reply has no list of {what}. Try again later.")
        if need_ids and not all(is_id(entry.get("id")) for entry in found):
            raise UnreachableError(f"{self.vendor} listed {what} without an id. Try again later.")
        return found

    def _never_ends(self, path: str) -> UnreachableError:
        return UnreachableError(f"The pages of {shown(path)} never end. Try again later.")

    def _languages(self) -> list[tuple[str | None, str]]:
        """Each locale to read (None for the main one), and how its articles' items end."""
        locales = self.options.locales or [None]
        return [(name, f":{name.lower()}" if n and name else "") for n, name in enumerate(locales)]


def is_id(value: object) -> bool:
    """Whether it is a record's number, and so safe in the path of a request."""
    return str(value).isascii() and str(value).isdecimal() and len(str(value)) < 24


def it_sees(*things: tuple[object, str]) -> str:
    """A sentence that lists each count with its noun. "article(s)" takes the s unless it is one."""
    named = [
        f"{f'{n:,}' if isinstance(n, int) else n or 'some'} {noun}".replace(
            "(s)", "" if n == 1 else "s"
        )
        for n, noun in things
    ]
    *most, last = named or ["nothing"]
    return f"It sees {', '.join(most)} and {last}." if most else f"It sees {last}."


def fingerprint_of(fields: object) -> str:
    return short_digest(json.dumps(fields, sort_keys=True).encode())


def _mark(terms: Json, ticket: Listed) -> str:
    return fingerprint_of([terms["reader"], ticket.version])


def _is_token(secret: str) -> bool:
    return all("!" <= character <= "~" for character in secret.strip())


def _reading(origin: str, read: Callable[[], Document]) -> Reading:
    try:
        return Reading(documents=(read(),))
    except UnreadableError as error:
        return Reading(failed=(Problem(origin, str(error)),))
    except Exception as error:  # noqa: BLE001 - one odd record must not stop every later sync
        reason = f"It could not be read ({type(error).__name__}). Check it in the helpdesk."
        return Reading(failed=(Problem(origin, reason),))
