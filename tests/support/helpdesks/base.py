"""What the stand-ins share: one way to fill them, so that a test runs against all three."""

import base64
import re
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from html import unescape
from urllib.parse import parse_qs, urlsplit

from support.endpoints import Reply, scripted_server

SECRET = "h00k-s3cr3t"
CUSTOMER, COPIED, AGENT = 7, 8, 1
NAMES = {CUSTOMER: "Jo Quillfeather", COPIED: "Sam Okonkwo", AGENT: "Al Admin", -1: "Bot"}
LONG_AGO = 1_772_359_200  # 2026-03-01


class Scripted:
    """`faults` maps a piece of "METHOD address" to what its next requests get.

    That is a Reply, None for the usual one, or a function that is given the usual one.
    """

    def __init__(self):
        self.url, self.faults, self.is_down = "", {}, False

    def __call__(self, request):
        if self.is_down:
            return Reply("Down for maintenance", 500)
        asked = f"{request.method} {request.path}"
        fault = next((r.pop(0) for piece, r in self.faults.items() if piece in asked and r), None)
        if isinstance(fault, Reply):
            return fault
        parts = urlsplit(request.path)
        query = {key: values[0] for key, values in parse_qs(parts.query).items()}
        reply = self.respond(request, parts.path, query)
        return fault(reply) if fault else reply


@dataclass
class Message:
    author: int
    html: str
    at: int
    public: bool = True
    fields: dict = field(default_factory=dict)  # the vendor's own


@dataclass
class Case:
    id: int
    subject: str
    status: str
    messages: list
    updated: int
    fields: dict


class Helpdesk(Scripted):
    page_size = 2  # the vendors' own are 100 and more

    def __init__(self):
        super().__init__()
        self.articles, self.tickets, self.written = {}, {}, []
        self.macros, self.clock = {}, LONG_AGO

    @contextmanager
    def served(self):
        with scripted_server(self) as server:
            server.RequestHandlerClass.do_PUT = server.RequestHandlerClass.do_POST
            self.url, self.requests = server.url, server.requests
            yield self

    @property
    def settings(self):
        return {"type": self.kind, "url": self.url, "retries": 0, "requests_per_second": 10_000}

    def catch_up(self):
        """From here on, things happen in the present."""
        self.clock = max(self.clock, int(time.time()))

    def ticket(self, number, subject, *replies, status="solved", text=None, **fields):
        """Create or replace a ticket. `replies` are an agent's."""
        text = text or f"{subject}, since this morning. Write to jo@customer.example."
        self.tickets[number] = Case(number, subject, status, [], 0, fields)
        for author, said in ((CUSTOMER, text), *((AGENT, reply) for reply in replies)):
            self._add(number, author, f"<p>{said}</p>", True, {})
        self.touch(number)

    def say(self, number, author, text, *, public=True, **fields):
        self._add(number, author, f"<p>{text}</p>", public, fields)
        self.touch(number)

    def touch(self, number, **changes):
        vars(self.tickets[number]).update(changes, updated=self.clock)
        self.clock += 1

    def delete(self, number):
        self.touch(number, status="deleted")

    def notes(self, number=None):
        """The HTML of all that the API wrote, which must be private."""
        assert not any(message.public for _, message in self.written)
        return [message.html for on, message in self.written if number in (None, on)]

    def _add(self, number, author, html, public, fields):
        self.tickets[number].messages.append(Message(author, html, self.clock, public, fields))
        self.clock += 1

    def _write(self, number, html, public):
        # Entities are decoded first, as a sanitiser would, and then placeholders are filled in.
        if re.search(r"\{\{.*?\}\}|\{%.*?%\}", unescape(html)):
            html = "A placeholder was filled in."
        self._add(number, AGENT, html, public, {})
        self.written.append((number, self.tickets[number].messages[-1]))
        self.touch(number)

    def _live(self, number):
        case = self.tickets.get(int(number))
        return case if case and case.status != "deleted" else None

    def _numbered(self, entries, query, default, most):
        """One numbered page, its number, and whether another follows."""
        size = min(int(query.get("per_page", default)), most, self.page_size)
        page = int(query.get("page", 1))
        return entries[(page - 1) * size : page * size], page, page * size < len(entries), size


def iso(moment):
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def plain(html):
    return unescape(re.sub(r"<[^>]+>", "", html))


@contextmanager
def account(kind, monkeypatch):
    """An empty, served helpdesk, with its secrets in the environment."""
    for name, value in kind.variables:
        monkeypatch.setenv(name, value)
    with kind().served() as desk:
        yield desk


def connect(lore, desk, name="desk", **options):
    settings = {**desk.settings, **options}
    lore.add_source(name, settings.pop("url"), **settings)
    return lore
