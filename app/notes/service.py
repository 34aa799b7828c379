"""From a webhook or a poll to exactly one private note for each customer's message.

A ticket is queued by its id, and then read afresh from the helpdesk. Each note names the message
that it answers, so the ticket itself shows whether a write that was cut short arrived.
"""

import json
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any, Literal

from filelock import FileLock, Timeout

from caselore.core.clock import timestamp
from caselore.core.errors import BusyError, CaseloreError, NotFoundError, UsageError
from caselore.core.records import Answer
from caselore.ingest.sources.helpdesk import Helpdesk, RejectedError, fingerprint_of, is_id
from caselore.ingest.sources.registry import open_source, source_options
from caselore.models.chat import blocking
from caselore.pipelines.ask import AskRequest, ask
from caselore.pipelines.context import Context, Contexts
from caselore.state.ledger import Withdrawals
from caselore.state.note_queue import Job, Queue, doc_id_of

if TYPE_CHECKING:
    from caselore.notes.message import Message

log = logging.getLogger(__name__)

USER = "notes"  # the name under which the notes' questions are logged
FIRST_RETRY_SECONDS = 15.0  # also long enough for a write that was cut short to show
_LONGEST_RETRY_SECONDS = 900.0
_MOST_FAILURES = 100  # about a day
_MOST_HELD_UP = 3  # in a single run, before the rest is left to the next
_IDLE_SECONDS = 1.0
_POLL_LEAD_SECONDS = 120  # Zendesk's export refuses to start within the last minute
# A webhook vouches that something just happened, so it may name a ticket from the setting-up.
_WEBHOOK_GRACE = timedelta(hours=1)

Outcome = Literal["written", "would_write", "declined", "skipped", "waiting", "failed"]


class ForgedWebhookError(CaseloreError):
    """A webhook without the helpdesk's signature or secret."""

    code = "unauthorized"


@dataclass(frozen=True)
class Note:
    """What came of one ticket. `html` is the note, where one was or would be written."""

    source: str
    ticket: str
    outcome: Outcome
    reason: str | None = None
    html: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Notes:
    """The private notes of the sources that have `notes = true`."""

    def __init__(self, contexts: Contexts) -> None:
        self._contexts, self._home = contexts, contexts.current().home
        self._queue, self._arrived = Queue(self._home), threading.Event()

    def receive(self, source: str, headers: Mapping[str, str], body: bytes) -> str | None:
        """Check a webhook and queue its ticket. Returns the ticket's id, or None for a ping."""
        context = self._contexts.current()
        if source not in self._turn_on(context):
            raise NotFoundError("No source of this name has notes = true.")
        helpdesk = _helpdesk(context, source)
        variable = helpdesk.options.webhook_secret
        if not (secret := os.environ.get(variable, "").strip()):
            log.warning("A webhook for %s was refused, because %s is not set.", source, variable)
        lowered = {name.lower(): value for name, value in headers.items()}
        if not (secret and helpdesk.is_authentic(lowered, body, os.fsencode(secret))):
            raise ForgedWebhookError("The webhook's signature or secret is wrong.")
        try:
            event = json.loads(body)
        except (ValueError, RecursionError):
            event = None
        if isinstance(event, dict) and is_id(ticket := helpdesk.ticket_named_by(event)):
            self._queue.add(source, str(int(str(ticket))))
            self._arrived.set()
            return str(ticket)
        if isinstance(event, dict) and helpdesk.is_about_no_ticket(event):
            return None
        raise UsageError('The webhook names no ticket. Send JSON such as {"ticket_id": "123"}.')

    @contextmanager
    def running(self) -> Iterator[None]:
        """Poll and write notes in a background thread for the length of the block."""
        stop = threading.Event()
        thread = threading.Thread(target=self._work, args=(stop,), name="notes", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            self._arrived.set()
            thread.join(timeout=5)  # what it has not finished stays in the queue

    def run_once(self) -> list[Note]:
        """Poll once, and deal with every ticket that is due. Returns what came of each."""
        with closing(_Connections(self._contexts.current())) as connections:
            self._contexts.checked()
            if not (sources := self._turn_on(connections.context)):
                raise UsageError("No source has notes = true. Set it in caselore.toml.")
            notes = []
            for source in sources:
                if sources[source]:
                    self._poll(connections, source)
                held_up = 0
                while held_up < _MOST_HELD_UP and (note := self._next(connections, source)):
                    notes.append(note)
                    if note.outcome == "waiting":
                        held_up += 1
            return notes

    def preview(
        self, source: str, *, ticket: str | int | None = None, hours: float = 24, limit: int = 10
    ) -> list[Note]:
        """The notes that a ticket, or the latest changed tickets, would get. Nothing is written."""
        context = self._contexts.current()
        with _helpdesk(context, source).connected() as helpdesk:
            if ticket is None:
                start = max(0, int(time.time() - max(hours * 3600, _POLL_LEAD_SECONDS)))
                listed = [t for page in helpdesk.ticket_pages(start, {}) for t in page.tickets]
                tickets = sorted({t.id for t in listed if not t.is_deleted}, key=int, reverse=True)
            else:
                tickets = [_checked_id(ticket)]
            notes: list[Note] = []
            for number in tickets:
                if sum(note.outcome != "skipped" for note in notes) < limit:
                    notes.append(self._note(context, helpdesk, number, "", None))
            return notes

    def write(self, source: str, ticket: str | int) -> Note:
        """Write the note for one ticket now, however old its message is."""
        context, number = self._contexts.current(), _checked_id(ticket)
        helpdesk = _helpdesk(context, source)
        if source not in self._turn_on(context):
            raise UsageError(f"Notes are off for {source}. Set notes = true in caselore.toml.")
        with helpdesk.connected(writes=True), self._lock(wait=30):
            self._queue.add(source, number)
            job = self._queue.job(doc_id_of(source, number))
            assert job
            if job.writing:
                return self._postponed(job, "An earlier write was cut short.")
            return self._attempt(context, helpdesk, job, since="")

    def status(self) -> list[dict[str, Any]]:
        """For each source with notes: since when, its tickets by outcome, and what went wrong."""
        described = []
        for name in _with_notes(self._contexts.current()):
            state, counts = self._queue.source(name) or {}, self._queue.counts(name)
            outcomes = ("waiting", "written", "declined", "skipped", "failed")
            described.append(
                {"source": name}
                | {key: state.get(key) for key in ("since", "polled_at", "poll_error")}
                | {outcome: counts.get(outcome, 0) for outcome in outcomes}
                | {"problems": self._queue.problems(name)}
            )
        return described

    def _turn_on(self, context: Context) -> dict[str, int]:
        """Each source with notes, and its seconds between polls. A new one's notes begin now."""
        sources = _with_notes(context)
        self._queue.turn_on({name: context.settings.sources[name].url or "" for name in sources})
        return sources

    def _work(self, stop: threading.Event) -> None:
        connections = _Connections(self._contexts.current())
        next_poll: dict[str, float] = {}
        paused_until: dict[str, float] = {}
        while not stop.is_set():
            self._arrived.clear()
            wait = _IDLE_SECONDS
            try:
                if (context := self._contexts.current()) is not connections.context:
                    connections.close()
                    connections = _Connections(context)
                for source, poll_seconds in self._turn_on(context).items():
                    if poll_seconds and time.monotonic() >= next_poll.get(source, 0):
                        next_poll[source] = time.monotonic() + poll_seconds
                        self._poll(connections, source)
                    is_paused = time.monotonic() < paused_until.get(source, 0)
                    if not is_paused and (note := self._next(connections, source)):
                        wait = 0
                        if note.outcome == "waiting":  # the other tickets would fare no better
                            paused_until[source] = time.monotonic() + FIRST_RETRY_SECONDS
            except BusyError:
                log.debug("Another process is writing the notes.")
            except CaseloreError as error:
                log.warning("Notes are held up: %s", error)
                stop.wait(60)
            except Exception:
                log.exception("Notes are held up by an unforeseen error.")
                stop.wait(60)
            self._arrived.wait(wait)
        connections.close()

    def _poll(self, connections: "_Connections", source: str) -> None:
        """Queue the tickets that changed. The position moves only after they are queued."""
        state = self._queue.source(source)
        assert state
        start = int(datetime.fromisoformat(state["since"]).timestamp()) - _POLL_LEAD_SECONDS
        position = state["position"]
        try:
            for page in connections.to(source).ticket_pages(start, position):
                for ticket in page.tickets:
                    if not ticket.is_deleted:
                        self._queue.add(source, ticket.id, version=fingerprint_of(ticket.version))
                position = page.position
        except CaseloreError as error:
            log.warning("%s could not be polled for notes: %s", source, error)
            self._queue.polled(source, position, str(error))
        else:
            self._queue.polled(source, position)
            self._queue.prune()

    def _next(self, connections: "_Connections", source: str) -> Note | None:
        """Deal with the source's next ticket, if one is due."""
        if not self._queue.next(source):
            return None
        with self._lock(wait=_IDLE_SECONDS):
            if not ((job := self._queue.next(source)) and (state := self._queue.source(source))):
                return None
            if job.writing:  # we hold the lock, so its writer died
                return self._postponed(job, "An earlier write was cut short.")
            since = datetime.fromisoformat(state["since"])
            since -= _WEBHOOK_GRACE if job.announced else timedelta()
            try:
                helpdesk = connections.to(source)
            except CaseloreError as error:
                return self._postponed(job, str(error))
            return self._attempt(connections.context, helpdesk, job, timestamp(since))

    def _attempt(self, context: Context, helpdesk: Helpdesk, job: Job, since: str) -> Note:
        try:
            return self._note(context, helpdesk, job.ticket, since, job)
        except RejectedError as error:
            return self._failed(job, f"{error} The ticket may be closed or full.")
        except CaseloreError as error:
            return self._postponed(job, str(error))
        except Exception as error:
            log.exception("The note for %s could not be made.", job.doc_id)
            return self._postponed(job, f"An unforeseen {type(error).__name__}; see the log.")

    def _note(
        self, context: Context, helpdesk: Helpdesk, number: str, since: str, job: Job | None
    ) -> Note:
        """Read the ticket, draft, and write. With no job it is a dry run, which stores nothing."""
        from caselore.ingest.tickets import helpdesk_record
        from caselore.notes.message import NothingToAnswerError, waiting_message

        def ended(outcome: Outcome, reason: str | None, noted: str | None = None) -> Note:
            if job:
                self._queue.finish(job, outcome, reason, noted)
            return Note(helpdesk.name, number, outcome, reason)

        doc_id = doc_id_of(helpdesk.name, number)
        if doc_id in Withdrawals.load(self._home).erased:
            return ended("skipped", "The ticket was erased from Caselore.")
        if (ticket := helpdesk.ticket(number)) is None:
            return ended("skipped", "There is no such ticket, or it was deleted.")
        if reason := helpdesk.why_no_draft(ticket):
            return ended("skipped", reason)
        try:
            message = waiting_message(helpdesk_record(ticket))
        except NothingToAnswerError as error:
            return ended("skipped", str(error))
        if message.has_note:
            note = ended("written", None, message.reference)
            return replace(note, outcome="skipped", reason="Its message already has a note.")
        if job and job.noted == message.reference and since:
            return ended("skipped", "Its message was already dealt with.")
        if message.written_at < since:
            return ended("skipped", "Its message is from before notes were turned on.")
        # A retry asks again, but the question counts once.
        record, sources = bool(job and not job.failures), helpdesk.sources_for_drafts()
        draft = _ask(context, message, doc_id, reply=True, record=record, sources=sources)
        if not (draft.answered or helpdesk.options.notes_when_declined):
            return ended("declined", "No public article answers it.", message.reference)
        html = _compose(context, helpdesk, message, doc_id, draft)
        if job:
            self._queue.begin_write(job)
            helpdesk.write_private_note(ticket, html)
        note = ended("written" if job else "would_write", None, message.reference)
        return replace(note, html=html)

    def _postponed(self, job: Job, reason: str) -> Note:
        if job.failures >= _MOST_FAILURES:
            return self._failed(job, reason)
        seconds = min(FIRST_RETRY_SECONDS * 2**job.failures, _LONGEST_RETRY_SECONDS)
        log.warning("The note for %s waits %.0f seconds: %s", job.doc_id, seconds, reason)
        self._queue.postpone(job, seconds, reason)
        return Note(job.source, job.ticket, "waiting", reason)

    def _failed(self, job: Job, reason: str) -> Note:
        log.warning("%s gets no note: %s", job.doc_id, reason)
        self._queue.finish(job, "failed", reason, None)
        return Note(job.source, job.ticket, "failed", reason)

    @contextmanager
    def _lock(self, wait: float) -> Iterator[None]:
        """One writer at a time in a home, whichever process it is. A kill releases the lock."""
        try:
            held = FileLock(self._home.path / "notes.lock").acquire(timeout=wait)
        except Timeout as error:
            raise BusyError("Another process is writing notes. Try again later.") from error
        with held:
            yield


class _Connections:
    """Helpdesks that stay signed in, and keep their pace, from one ticket to the next."""

    def __init__(self, context: Context) -> None:
        self.context, self._stack = context, ExitStack()
        self._open: dict[str, Helpdesk] = {}

    def to(self, source: str) -> Helpdesk:
        if source not in self._open:
            connected = _helpdesk(self.context, source).connected(writes=True)
            self._open[source] = self._stack.enter_context(connected)
        return self._open[source]

    def close(self) -> None:
        self._stack.close()


def _with_notes(context: Context) -> dict[str, int]:
    """The seconds between polls of each source that has notes."""
    sources = context.settings.sources
    asked = [name for name, table in sources.items() if getattr(table, "notes", False)]
    checked = {name: dict(source_options(name, sources[name])) for name in asked}
    return {name: keys["notes_poll_seconds"] for name, keys in checked.items() if keys["notes"]}


def _helpdesk(context: Context, name: str) -> Helpdesk:
    if name not in context.settings.sources:
        raise NotFoundError(f"There is no source named {name}; `caselore sources` lists them.")
    if not isinstance(source := open_source(name, context.home, context.settings), Helpdesk):
        raise UsageError(f"{name} is no helpdesk, so it has no tickets to write notes on.")
    return source


def _checked_id(ticket: str | int) -> str:
    if not is_id(number := str(ticket).strip().removeprefix("#")):
        raise UsageError(f"{ticket!r} is no ticket's id; give its number.")
    return str(int(number))


def _ask(
    context: Context,
    message: "Message",
    doc_id: str,
    *,
    reply: bool,
    record: bool,
    sources: list[str] | None = None,
) -> Answer:
    request = AskRequest(
        text=message.text,
        thread=message.history,
        filter={"source": sources} if sources else None,
        reply=reply,
        user=USER,
        front_door="helpdesk",
        ticket=doc_id,
        dry_run=not record,
    )
    *_, answer = blocking(ask(context, request))
    assert isinstance(answer, Answer)
    return answer


def _compose(
    context: Context, helpdesk: Helpdesk, message: "Message", doc_id: str, draft: Answer
) -> str:
    from caselore.notes.compose import cited_sources, compose_note, console_link

    # A draft knows only public articles, so the same question is asked again as a rep would.
    for_rep = _ask(context, message, doc_id, reply=False, record=False)
    found = (*cited_sources(for_rep), *for_rep.similar_tickets)
    internal = [hit for hit in found if hit.audience == "internal" and hit.doc_id != doc_id]
    server = context.settings.server
    host = socket.gethostname() if server.host in ("0.0.0.0", "::") else server.host
    own_url = f"http://{f'[{host}]' if ':' in host else host}:{server.port}"
    console_url = helpdesk.options.console_url or own_url
    link = console_link(console_url, doc_id, context.redact(message.text))
    return compose_note(draft, internal, console_link=link, reference=message.reference)
