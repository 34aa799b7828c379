"""Labels from what a team already has, and which labelled set a command means."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from caselore.core.errors import CaseloreError
from caselore.core.home import Home
from caselore.core.records import Turn
from caselore.core.settings import Settings
from caselore.datasets.labelled.beir import is_address
from caselore.datasets.labelled.questions import (
    FEEDBACK_PREFIX,
    LabelledQuestion,
    LabelledSet,
    NoLabelsError,
)
from caselore.datasets.labelled.sheet import read_sheet
from caselore.eval.labels.generate import load_generated
from caselore.eval.labels.match import match_labels
from caselore.learning.rulings import Rulings
from caselore.learning.tickets import PastTicket, past_tickets
from caselore.retrieval.catalogue import Catalogue, catalogue_of, is_article
from caselore.retrieval.knowledge import Knowledge
from caselore.state.query_log import LogEntry, QueryLog

MINED = "mined"
_NEWEST = 1000  # of each origin


def mine_labels(
    home: Home, settings: Settings, knowledge: Knowledge, catalogue: Catalogue
) -> LabelledSet:
    ruled = Rulings(home)
    tickets = list(_from_tickets(ruled.tickets(past_tickets(knowledge, catalogue))))
    entries = ruled.entries(logged_questions(home, settings))
    feedback = list(_from_feedback(entries, catalogue))[::-1]
    generated = [q for q in load_generated(home) if q.relevant.keys() <= catalogue.keys()]
    notes = [
        f"Only the newest {_NEWEST:,} of {len(found):,} {what} are used."
        for what, found in (("linking tickets", tickets), ("rated questions", feedback))
        if len(found) > _NEWEST
    ]
    questions = _merged([*tickets[:_NEWEST], *feedback[:_NEWEST], *generated])
    return LabelledSet(name=MINED, questions=questions, notes=tuple(notes))


def logged_questions(home: Home, settings: Settings) -> list[LogEntry]:
    return QueryLog(home, settings.log).entries() if home.state_file.exists() else []


def with_histories(entries: Iterable[LogEntry]) -> Iterator[tuple[LogEntry, tuple[Turn, ...]]]:
    """Each entry, with the question before it in its conversation."""
    last: dict[tuple[str | None, str | None], tuple[Turn, ...]] = defaultdict(tuple)
    for entry in entries:
        yield entry, last[entry.user, entry.conversation]
        if entry.conversation:
            last[entry.user, entry.conversation] = (Turn("user", entry.question),)


def _from_tickets(tickets: Sequence[PastTicket]) -> Iterator[LabelledQuestion]:
    for ticket in tickets:
        if ticket.resolution and ticket.articles and any(map(str.isalnum, ticket.question)):
            yield LabelledQuestion(
                id=ticket.doc_id,
                text=ticket.question,
                relevant=dict.fromkeys(ticket.articles, 1),
                answer=ticket.resolution,
                tags=ticket.tags,
                origin="ticket",
            )


def _from_feedback(entries: Sequence[LogEntry], catalogue: Catalogue) -> Iterator[LabelledQuestion]:
    for entry, history in with_histories(entries):
        approved = entry.cited[:1] if entry.helpful else []
        right = [entry.right_doc_id] if entry.right_doc_id else approved
        if not entry.outsider and right and is_article(catalogue, right[0]):
            yield LabelledQuestion(
                id=FEEDBACK_PREFIX + entry.id,
                text=entry.question,
                relevant={right[0]: 1},
                history=history,
                origin="feedback",
            )


def _merged(questions: Iterable[LabelledQuestion]) -> tuple[LabelledQuestion, ...]:
    """A question asked twice counts once, or it would be both tuned on and tested on."""
    distinct: dict[object, LabelledQuestion] = {}
    for question in questions:
        key = (" ".join(question.text.casefold().split()), question.history)
        first = distinct.setdefault(key, question)
        if question.origin != "generated":
            distinct[key] = replace(first, relevant={**first.relevant, **question.relevant})
    return tuple(distinct.values())


def locate(home: Home, settings: Settings, given: str | None) -> str:
    """MINED, an address, or the full path of something that exists."""
    chosen = given or settings.quality.dataset or MINED
    if chosen == MINED or is_address(chosen):
        return chosen
    path = ((Path() if given else home.path) / Path(chosen).expanduser()).resolve()
    if not path.exists():
        advice = "give a file of questions or a BEIR set" if given else "correct quality.dataset"
        raise CaseloreError(f"{path} does not exist; {advice}.")
    return str(path)


def is_public_set(location: str) -> bool:
    """Whether it brings its own documents."""
    if location == MINED:
        return False
    return is_address(location) or Path(location).is_dir() or location.lower().endswith(".zip")


def team_labels(home: Home, settings: Settings, knowledge: Knowledge, location: str) -> LabelledSet:
    if is_public_set(location):
        raise CaseloreError(
            f"{location} is a folder or a public set, and says nothing of your own articles; "
            f'name a file of questions, or "{MINED}".'
        )
    if location == MINED:
        return mine_labels(home, settings, knowledge, catalogue_of(knowledge))
    return match_labels(Path(location).name, read_sheet(Path(location)), knowledge)


def require_questions(labels: LabelledSet) -> None:
    if labels.answerable:
        return
    if labels.name == MINED:
        raise NoLabelsError(
            "No solved ticket links to an article, and no rep has marked a right answer yet. "
            "Ingest your tickets, run `caselore labels --generate 50`, or give a spreadsheet "
            "with the columns question and article."
        )
    if labels.unmatched:
        first = labels.unmatched[0]
        raise CaseloreError(
            f"No question in {labels.name} names a live document. {first.place}: “{first.name}” "
            f"{first.reason} Name each article by its id, path, link or title."
        )
    raise NoLabelsError(f"{labels.name} holds no question with a right document. Add some.")
