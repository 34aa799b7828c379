"""The second stage: which entries of the shortlist answer each request."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from caselore.answer import prompts
from caselore.answer.briefing import Briefing
from caselore.answer.ranking.evidence import Evidence
from caselore.answer.ranking.rank import Candidate
from caselore.answer.retrieve import Entry, Retrieval
from caselore.answer.sources import title_of
from caselore.answer.steering import without_steering
from caselore.core.text import first_words
from caselore.models.chat import ChatModel, UnfinishedError, Waiting, without_text

MOST_SOURCES = 4

_REPLY_TOKENS = 300
_HEADING_CHARACTERS = 360
_PASSAGE_WORDS = 25
_RESOLUTION_WORDS = 50
_MOST_REQUESTS = 6
_TEXT = {"type": "string"}
_SCHEMA = prompts.schema_of(
    requests={
        "type": "array",
        "items": prompts.schema_of(
            asks=_TEXT, sources={"type": "array", "items": {"type": "integer"}}
        ),
    },
    search=_TEXT,
)


@dataclass(frozen=True)
class Choice:
    """Each request, with its entries, the best first. A message that needs no reply has none."""

    requests: tuple[tuple[str, tuple[Entry, ...]], ...]
    search: str = ""  # other words to look with, for a request that has no entry
    is_by_model: bool = True

    def entries(self, *, public_only: bool = False) -> list[Entry]:
        """Each request's best entry, then each one's next best, and so on."""
        own = ([e for e in its if e.is_public or not public_only] for _, its in self.requests)
        found = {e.hit.doc_id: e for e in chain.from_iterable(zip_longest(*own)) if e}
        return [*found.values()][: max(MOST_SOURCES, len(self.requests))]

    def is_internal(self, *, at_all: bool = False) -> bool:
        """Whether any request's best entry, or with `at_all` any entry, is for the team only."""
        entries = self.entries() if at_all else [own[0] for _, own in self.requests if own]
        return not all(entry.is_public for entry in entries)

    @property
    def only_article(self) -> str | None:
        """The id of the model's first choice, if the ticket has one request and that is public."""
        is_plain = self.is_by_model and len(self.requests) == 1 and not self.is_internal()
        articles = [entry.hit.doc_id for entry in self.entries() if not entry.reply]
        return articles[0] if is_plain and articles else None


def choose(
    model: ChatModel, briefing: Briefing, retrieval: Retrieval
) -> Generator[Waiting, None, tuple[list[Entry], Choice]]:
    """The shortlist, and the model's choice from it; failing that, the ranking's."""
    entries, chosen = retrieval.shortlist(), retrieval.question.doc_id
    if retrieval.chosen_reply:
        own = tuple(entry for entry in entries if entry.reply is retrieval.chosen_reply)
        return entries, _completed(Choice(((retrieval.query.written, own),)), entries, taught=False)
    if chosen or not entries:  # for a rep's choice, the ranking says which request it is for
        return entries, _by_ranking(retrieval.found, entries, alone=chosen or "")
    choice = yield from _by_model(model, briefing, entries)
    if choice is None:
        return entries, _completed(_by_ranking(retrieval.found, entries), entries)
    if choice.search and not all(own for _, own in choice.requests):
        # The customer may write in another language, or know none of the product's words.
        kept = {e.hit.doc_id: e for e in (*choice.entries(), *retrieval.shortlist(choice.search))}
        if kept.keys() - {entry.hit.doc_id for entry in entries}:
            again = yield from _by_model(model, briefing, [*kept.values()])
            if again and again.entries():
                entries, choice = [*kept.values()], again
    return entries, _completed(choice, entries)


def _by_model(
    model: ChatModel, briefing: Briefing, entries: Sequence[Entry]
) -> Generator[Waiting, None, Choice | None]:
    """The model's choice, or None if it did not keep to the format."""

    def request(room: int) -> Generator[Waiting, None, Choice | None]:
        ticket = prompts.ticket_sections(briefing, room, for_customer=False)
        room -= prompts.tokens_in(prompts.CHOOSE, ticket)
        shown, listing = _listing(entries, room)
        messages = prompts.messages_of(
            prompts.CHOOSE, ticket, prompts.section("source-list", listing)
        )
        reply = yield from without_text(model.stream(messages, _REPLY_TOKENS, _SCHEMA))
        return _choice_in(prompts.json_in(reply), shown)

    try:
        return (yield from prompts.fitted(model, _REPLY_TOKENS, request))
    except UnfinishedError:
        return None


def _by_ranking(found: Sequence[Evidence], entries: Sequence[Entry], alone: str = "") -> Choice:
    """The ranking's choice: for each request that it would answer, its lead and the next best."""
    by_id, requests = {entry.hit.doc_id: entry for entry in entries}, []
    for evidence in found:
        lead = evidence.lead.hit if isinstance(evidence.lead, Candidate) else evidence.lead
        hits = [lead, *(c.hit for c in evidence.articles[:3])] if lead else []
        hits = hits[:1] if lead and lead.doc_id == alone else hits
        chosen = {hit.doc_id: by_id[hit.doc_id] for hit in hits if hit.doc_id in by_id}
        requests.append((evidence.asked.query.written, tuple(chosen.values())))
    return Choice(tuple(requests), is_by_model=False)


def _completed(choice: Choice, entries: Sequence[Entry], *, taught: bool = True) -> Choice:
    """What the team has taught for the question is read, whatever the model thinks.

    So are the articles of a saved reply, which say for whom it is true.
    """
    chosen = {entry.hit.doc_id for entry in choice.entries()}
    missed = tuple(e for e in entries if taught and e.is_taught and e.hit.doc_id not in chosen)
    requests: list[tuple[str, tuple[Entry, ...]]] = []
    for asks, own in choice.requests:
        own = own if requests else missed + own
        behind = {n for entry in own if entry.reply for n, _ in entry.reply.articles}
        requests.append(
            (asks, (*(e for e in entries if e.number in behind and e not in own), *own))
        )
    return Choice(tuple(requests), is_by_model=choice.is_by_model)


def _listing(entries: Sequence[Entry], room: int) -> tuple[list[Entry], str]:
    """As many entries as fit. In a small window, the later ones are shown by their titles alone."""
    titles = list(map(_title, entries))
    shown: list[int] = []
    for n in sorted(range(len(entries)), key=lambda n: not entries[n].is_taught):
        if (room := room - prompts.tokens_in(titles[n])) >= 0:
            shown.append(n)
    lines = []
    for number, n in enumerate(sorted(shown), 1):
        details = _details(entries[n])
        room -= prompts.tokens_in(details)
        lines.append(f"[{number}] {titles[n]}" + (f"\n{details}" if room >= 0 else ""))
    return [entries[n] for n in sorted(shown)], "\n\n".join(lines)


def _title(entry: Entry) -> str:
    hit = entry.hit
    notes = {
        "internal": not entry.is_public,
        "marked out of date": hit.metadata.get("outdated") is True,
        "a solved ticket": hit.kind == "ticket",
        "the team answers such questions from this": entry.is_taught,
        "a saved reply: name it only if it is for this very request and these facts": entry.reply,
        **{f"{key} {hit.metadata.get(key)}": key in hit.metadata for key in ("version", "locale")},
    }
    title = title_of(hit) if hit.kind == "memory" else hit.title or hit.doc_id
    about = "; ".join(note for note, applies in notes.items() if applies)
    return without_steering(first_words(title, _PASSAGE_WORDS)) + (f" ({about})" if about else "")


def _details(entry: Entry) -> str:
    hit = entry.hit
    if entry.reply and entry.reply.question:
        asked = first_words(without_steering(entry.reply.question), _RESOLUTION_WORDS)
        return f'For "{asked}"\n{first_words(without_steering(hit.text), _RESOLUTION_WORDS)}'
    if hit.kind != "article":
        told = (hit.ticket and hit.ticket.resolution) or hit.text
        return first_words(without_steering(told), _RESOLUTION_WORDS)
    headings = "; ".join(filter(None, map(without_steering, entry.headings)))
    if len(headings) > _HEADING_CHARACTERS:
        headings = f"{headings[:_HEADING_CHARACTERS].rpartition('; ')[0]}; …"
    passage = f'"{first_words(without_steering(hit.text), _PASSAGE_WORDS)} …"'
    return f"Headings: {headings}\n{passage}" if headings else passage


def _choice_in(reply: dict[str, Any], shown: Sequence[Entry]) -> Choice | None:
    try:
        requests = [(str(r["asks"]), [int(n) for n in r["sources"]]) for r in reply["requests"]]
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    if any(not 1 <= number <= len(shown) for _, numbers in requests for number in numbers):
        return None
    chosen = ((asks, tuple(shown[n - 1] for n in numbers)) for asks, numbers in requests)
    return Choice(tuple(chosen)[:_MOST_REQUESTS], str(reply.get("search") or "")[:200].strip())
