"""The labelled sets that answers are fitted and scored on, each ingested into a kept home."""

import random
import re
import unicodedata
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks.public_sets import PublicSet, read_lines
from caselore import Caselore
from caselore.core.records import Turn

DEMO = Path(__file__).parents[2] / "datasets" / "demo"
FITTED = ("thunderbird-help", "plausible-help", "doc2dial", "techqa-notes", "demo")
NEVER_FITTED = ("zulip-help", "cnil-faq-fr")
GRADED = 60  # tickets of a help centre that are graded blind, and so are never fitted on


@dataclass(frozen=True)
class Case:
    text: str
    requests: list[set[str]]  # the right articles of each request; none if nothing covers it
    must: list[list[str]] = field(default_factory=list)  # phrases, each with its other wordings
    must_not: list[str] = field(default_factory=list)
    reference: str = ""
    reworded: str = ""
    history: tuple[Turn, ...] = ()
    is_graded: bool = False

    @property
    def right(self) -> set[str]:
        return set().union(*self.requests)

    def is_held_by(self, text: str) -> bool:
        """Whether a text has every phrase, or most of the reference's runs of three words."""
        if self.must:
            return all(says(text, phrases) for phrases in self.must)
        wanted = trigrams(self.reference)
        return bool(wanted) and len(wanted & trigrams(text)) >= 0.6 * len(wanted)


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower())


def trigrams(text: str) -> set[tuple[str, ...]]:
    found = words(text)
    return set(zip(found, found[1:], found[2:], strict=False))


def says(text: str, phrases: list[str]) -> bool:
    spaced = f" {' '.join(words(text))} "
    return any(f" {' '.join(words(phrase))} " in spaced for phrase in phrases)


def load(name: str, data: Path, homes: Path, most: int | None = 200) -> tuple[Caselore, list[Case]]:
    """A set's home, brought up to date, and its questions. Its ids are help/PATH."""
    folder = DEMO if name == "demo" else data / name
    articles = folder / "articles"
    if name == "demo":
        rows = read_lines(folder / "questions.jsonl")
        cases = [Case(r["text"], _requests(r["relevant"]), history=_turns(r)) for r in rows]
        cases = [case for case in cases if all(i.startswith("help/") for i in case.right)]
    elif articles.exists():
        cases = tickets_of(folder)
    else:
        articles = homes / name / "articles"
        cases = _opening_questions(PublicSet(folder), articles)[:most]
    lore = Caselore(homes / name / "home", settings={"log": {"enabled": False}})
    lore.ingest(articles, name="help", audience="public", base_url="https://example.com/help/")
    return lore, cases


def tickets_of(folder: Path) -> list[Case]:
    """A help centre's tickets. Those that we wrote for it, and labels that we added, lie here."""
    name = folder.name.removesuffix("-help")
    own, points = (Path(__file__).with_name(f"{name}-{x}.jsonl") for x in ("tickets", "points"))
    if own.exists():
        return [_ticket(row) for row in read_lines(own)]
    rows = read_lines(folder / "tickets.jsonl")
    graded = random.Random(0).sample(rows, GRADED)
    spans = {row["_id"]: row["spans"] for row in read_lines(points)} if points.exists() else {}
    for row in (row for row in rows if row["_id"] in spans):
        # The articles are not ours to copy, so a phrase is given as [article, first word, end].
        texts = [words((folder / "articles" / path).read_text()) for path in row["articles"][0]]
        row["must"] = [[" ".join(texts[n][start:end]) for n, start, end in spans[row["_id"]]]]
    return [replace(_ticket(row), is_graded=row in graded) for row in rows]


def _ticket(row: dict[str, Any]) -> Case:
    return Case(
        row["text"],
        [{f"help/{path}" for path in paths} for paths in row["articles"]],
        must=[[phrase] if isinstance(phrase, str) else phrase for phrase in row.get("must", [])],
        must_not=row.get("must_not", []),
        reworded=row.get("reworded", ""),
    )


def _opening_questions(source: PublicSet, articles: Path) -> list[Case]:
    """The questions that need no history, after writing the corpus as Markdown files."""
    ids, gains = {}, source.gains()
    articles.mkdir(parents=True, exist_ok=True)
    for number, document in enumerate(source.corpus()):
        heading = f"# {document['title']}\n\n" if document["title"] else ""
        (articles / f"{number}.md").write_text(heading + document["text"], encoding="utf-8")
        ids[document["_id"]] = f"help/{number}.md"
    cases = [
        Case(
            query["text"],
            _requests([ids[i] for i in gains.get(query["_id"], ()) if i in ids]),
            reference=query.get("answer") or "",
        )
        for query in source.queries()
        if not query.get("history") and (query["_id"] in gains or query.get("answerable") is False)
    ]
    return random.Random(1).sample(cases, len(cases))


def _requests(relevant: list[str]) -> list[set[str]]:
    return [set(relevant)] if relevant else []


def _turns(row: dict[str, Any]) -> tuple[Turn, ...]:
    return tuple(Turn(turn["role"], turn["text"]) for turn in row.get("history", ()))
