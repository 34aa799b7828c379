"""From a webhook or a poll to exactly one private note for each customer's message.

A ticket is queued by its id, and then read afresh from the helpdesk. Each note names the message
that it answers, so the ticket itself shows whether a write that was cut short arrived.
"""

import json
import logging
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from filelock import FileLock, Timeout

from caselore.core.clock import timestamp
from caselore.core.database import Where
from caselore.core.errors import BusyError, CaseloreError, NotFoundError, UsageError
from caselore.core.settings.serving import ServerSettings
from caselore.ingest.sources.helpdesk import Helpdesk, Json, RejectedError, fingerprint_of, is_id
from caselore.ingest.sources.registry import open_source, source_options
from caselore.models.chat import Waiting, result_of
from caselore.notes.underway import Underway
from caselore.pipelines.context import Context, Contexts
from caselore.state.ledger import Withdrawals
from caselore.state.note_queue import Job, Queue, doc_id_of

if TYPE_CHECKING:
    from caselore.notes.message import Message

log = logging.getLogger(__name__)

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


Making = Generator[Waiting, None, Note]


class Notes:
    """The private notes of the sources that have `notes = true`."""

    def __init__(self, contexts: Contexts) -> None:
        self._contexts, self._home = contexts, contexts.current().home
        self._queue, self._arrived = Queue(self._home), threading.Event()
        self._server: ServerSettings | None = None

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
    def running(self, server: ServerSettings | None = None) -> Iterator[None]:
        """Poll and write notes in a background thread for the length of the block.

        Their links lead to `server`, where it listens elsewhere than the settings say.
        """
        stop, self._server = threading.Event(), server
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
                notes += self._work_through(connections, source)
            return notes

    def _work_through(self, connections: "_Connections", source: str) -> list[Note]:
        notes: list[Note] = []
        with closing(self._underway()) as underway:
            while True:
                is_held_up = sum(note.outcome == "waiting" for note in notes) >= _MOST_HELD_UP
                begun = None if is_held_up else self._begin_next(connections, source, underway)
                if begun is None and not underway.names:
                    return notes
                notes += underway.finished(_IDLE_SECONDS) if begun is None else begun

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
            with closing(Underway[Note]()) as underway:
                left = list(tickets)
                while True:
                    drafted = sum(note.outcome != "skipped" for note in notes) + len(underway.names)
                    if left and drafted < limit and underway.has_room:
                        making = self._note(context, helpdesk, number := left.pop(0), "", None)
                        notes += underway.begin(number, making)
                    elif underway.names:
                        notes += underway.finished(_IDLE_SECONDS)
                    else:
                        return sorted(notes, key=lambda note: tickets.index(note.ticket))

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
            return result_of(self._attempt(context, helpdesk, job, since=""))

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
        connections, underway = _Connections(self._contexts.current()), self._underway()
        next_poll: dict[str, float] = {}
        paused_until: dict[str, float] = {}
        while not stop.is_set():
            self._arrived.clear()
            wait = _IDLE_SECONDS
            try:
                context, notes = self._contexts.current(), list[Note]()
                if context is not connections.context and not underway.names:
                    connections.close()
                    connections = _Connections(context)
                # Notes that were begun under earlier settings are finished first.
                sources = self._turn_on(context) if context is connections.context else {}
                for source, poll_seconds in sources.items():
                    if poll_seconds and time.monotonic() >= next_poll.get(source, 0):
                        next_poll[source] = time.monotonic() + poll_seconds
                        self._poll(connections, source)
                    is_paused = time.monotonic() < paused_until.get(source, 0)
                    begun = None if is_paused else self._begin_next(connections, source, underway)
                    if begun is not None:
                        wait, notes = 0, notes + begun
                if underway.names:
                    wait, notes = 0, notes + underway.finished(wait)
                # After one that is held up, its source's other tickets would fare no better.
                until = time.monotonic() + FIRST_RETRY_SECONDS
                paused_until |= {note.source: until for note in notes if note.outcome == "waiting"}
            except BusyError:
                log.debug("Another process is writing the notes.")
            except CaseloreError as error:
                log.warning("Notes are held up: %s", error)
                stop.wait(60)
            except Exception:
                log.exception("Notes are held up by an unforeseen error.")
                stop.wait(60)
            self._arrived.wait(wait)
        underway.close()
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

    def _underway(self) -> Underway[Note]:
        return Underway(partial(self._lock, wait=_IDLE_SECONDS))

    def _begin_next(
        self, connections: "_Connections", source: str, underway: Underway[Note]
    ) -> list[Note] | None:
        """Begin the source's next ticket, and give its note if that needed no wait for a model.

        None if no ticket is due, or too many are under way.
        """
        if not (underway.has_room and (job := self._queue.next(source, besides=underway.names))):
            return None
        return underway.begin(job.doc_id, self._deal_with(connections, job))

    def _deal_with(self, connections: "_Connections", seen: Job) -> Making:
        job, state = self._queue.job(seen.doc_id, due=True), self._queue.source(seen.source)
        if not (job and state):  # it was chosen before the lock was held
            return Note(seen.source, seen.ticket, "skipped", "Another process has dealt with it.")
        if job.writing:  # we hold the lock, so its writer died
            return self._postponed(job, "An earlier write was cut short.")
        since = datetime.fromisoformat(job.since or state["since"])
        since -= _WEBHOOK_GRACE if job.announced else timedelta()
        try:
            helpdesk = connections.to(job.source)
        except CaseloreError as error:
            return self._postponed(job, str(error))
        return (yield from self._attempt(connections.context, helpdesk, job, timestamp(since)))

    def _attempt(self, context: Context, helpdesk: Helpdesk, job: Job, since: str) -> Making:
        try:
            return (yield from self._note(context, helpdesk, job.ticket, since, job))
        except RejectedError as error:
            return self._failed(job, f"{error} The ticket may be closed or full.")
        except CaseloreError as error:
            return self._postponed(job, str(error))
        except Exception as error:
            log.exception("The note for %s could not be made.", job.doc_id)
            return self._postponed(job, f"An unforeseen {type(error).__name__}; see the log.")

    def _note(
        self, context: Context, helpdesk: Helpdesk, number: str, since: str, job: Job | None
    ) -> Making:
        """Read the ticket, draft, and write. With no job it is a dry run, which stores nothing."""
        from caselore.notes.drafting import answers_to, note_of, url_of
        from caselore.notes.message import NothingToAnswerError

        def ended(outcome: Outcome, reason: str | None, noted: str | None = None) -> Note:
            if job:
                self._queue.finish(job, outcome, reason, noted)
            return Note(helpdesk.name, number, outcome, reason)

        doc_id = doc_id_of(helpdesk.name, number)
        try:
            ticket, message = self._read(helpdesk, number, partial(self._count_draft, context, job))
            if message.has_note:
                note = ended("written", None, message.reference)
                return replace(note, outcome="skipped", reason="Its message already has a note.")
            if job and job.noted == message.reference and since:
                return ended("skipped", "Its message was already dealt with.")
            if message.written_at < since:
                return ended("skipped", "Its message is from before notes were turned on.")
            record = bool(job and not job.failures)  # a retry asks again, but counts once
            answers = yield from answers_to(context, helpdesk, message, doc_id, record=record)
            if job and record and answers[1].answered:
                self._queue.set_draft(job, answers[1].id, message.reference)
            if job and answers[0].llm:
                self._look_again(context, helpdesk, job, message)
        except NothingToAnswerError as error:
            return ended("skipped", str(error))
        if (disposition := answers[1].disposition) == "no_reply":
            return ended("skipped", "The message needs no reply.", message.reference)
        if disposition == "not_covered" and not helpdesk.options.notes_when_declined:
            return ended("declined", "No public article answers it.", message.reference)
        console = helpdesk.options.console_url or url_of(self._server or context.settings.server)
        html = note_of(context, message, doc_id, answers, console)
        if job:
            self._queue.begin_write(job)
            helpdesk.write_private_note(ticket, html)
        note = ended("written" if job else "would_write", None, message.reference)
        return replace(note, html=html)

    def _count_draft(self, context: Context, job: Job | None, ticket: Json) -> None:
        """Once a rep has replied, count the last note's draft as copied, edited or dropped."""
        from caselore.notes.sent import fate_of_draft

        if job and job.draft and (fate := fate_of_draft(ticket, job.drafted_for or "")):
            context.usage.count_fate(job.draft, fate)
            self._queue.set_draft(job, None)

    def _read(
        self, helpdesk: Helpdesk, number: str, look: Callable[[Json], None] = lambda _: None
    ) -> tuple[Json, "Message"]:
        """The ticket, and the message that it waits on. Raises NothingToAnswerError."""
        from caselore.notes.message import NothingToAnswerError, waiting_message

        if doc_id_of(helpdesk.name, number) in Withdrawals.load(self._home).erased:
            raise NothingToAnswerError("The ticket was erased from Caselore.")
        if (ticket := helpdesk.ticket(number)) is None:
            raise NothingToAnswerError("There is no such ticket, or it was deleted.")
        look(ticket)
        if reason := helpdesk.why_no_draft(ticket):
            raise NothingToAnswerError(reason)
        return ticket, waiting_message(ticket, helpdesk.options.notes_facts)

    def _look_again(
        self, context: Context, helpdesk: Helpdesk, job: Job, message: "Message"
    ) -> None:
        """A model takes long enough for a reply, a new message or an erasure to come first."""
        from caselore.notes.message import NothingToAnswerError

        if job.doc_id in Withdrawals.load(self._home).erased:  # its question has just been logged
            context.storage.log.remove(Where(conversation=job.doc_id))
            context.storage.scrub()
        if self._read(helpdesk, job.ticket)[1].reference != message.reference:
            self._queue.add(job.source, job.ticket)
            raise NothingToAnswerError("The customer has written again, and that gets the note.")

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
