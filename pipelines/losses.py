"""The account of losses: what the last ingest left out or did not understand, grouped by cause.

A reader's reason is a sentence with the cause, then the remedy. Reasons that differ only in their
place in the file, their numbers and the values that they quote have one cause.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

from caselore.core.clock import timestamp
from caselore.core.documents import Problem
from caselore.core.errors import CaseloreError, NewerFormatError, UsageError
from caselore.core.files import locked, read_state, write_state
from caselore.core.home import Home
from caselore.core.settings import Settings

Outcome = Literal["failed", "warning", "skipped"]

_EXAMPLES_KEPT = 20
_OUTCOMES: dict[str, Outcome] = {"failed": "failed", "warnings": "warning", "skipped": "skipped"}
_VALUE = r"""(?<!\w)(?:'[^'\n]*'|"[^"\n]*")(?!\w)"""
_STEP = rf"(?:[^\W\d]+ ){{0,2}}(?:{_VALUE}|[#\w-]*\d[\w-]*)"  # such as: sheet 'Fees'
_PLACE = re.compile(rf"(?=[^\W\d]){_STEP}(?:, {_STEP})*(?: of \d+)?: ")
_BRACKETS = r" \((?=[^)]*[\d:])(?:[^()]|\([^()]*\))*\)"  # with a parser's message, or a position
_PARTICULARS = re.compile(rf"`[^`]*`|({_VALUE})|({_BRACKETS})")
_NUMBER = re.compile(r"`[^`]*`|(?<![\w.-])(\d[\d,]*(?<!,))(?![\w-])")
_FIRST_SENTENCE = re.compile(r"(?:`[^`]*`|\([^()]*\)|.)*?[.!?](?= [A-Z`]|$)", re.DOTALL)
_MORE = re.compile(r"And ([\d,]+) more in this file\.")
_PLURALS = {"The page uses ": "use ", "The page includes ": "include ", "The page is ": "are "}


@dataclass(frozen=True, kw_only=True)
class Loss:
    """One cause of loss in one source."""

    source_name: str
    outcome: Outcome  # failed: not read; warning: read, but not all of it; skipped: on purpose
    summary: str  # the cause with its count, as a sentence
    cause: str
    remedy: str
    count: int  # of the places where it occurs, such as rows
    files: int  # or pages or tickets, for a source that is no folder
    examples: tuple[Problem, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"examples": [asdict(example) for example in self.examples]}


@dataclass(frozen=True)
class Losses:
    """The gravest and most frequent first."""

    losses: tuple[Loss, ...]
    recorded_at: str | None  # of the latest ingest; None if there has been none to record

    def to_dict(self) -> dict[str, Any]:
        return {"recorded_at": self.recorded_at, "losses": [loss.to_dict() for loss in self.losses]}


def group_problems(problems: Iterable[tuple[str, str, Problem]]) -> tuple[Loss, ...]:
    """The losses among problems, each given with its source's name and its kind."""
    groups: defaultdict[tuple[str, str, str], list[Problem]] = defaultdict(list)
    unlisted: defaultdict[tuple[str, str, str], int] = defaultdict(int)
    causes_in_file: defaultdict[tuple[str, str], set[tuple[str, str, str]]] = defaultdict(set)
    for name, kind, problem in problems:
        if kind not in _OUTCOMES:
            continue
        causes, more = causes_in_file[kind, problem.source], _MORE.fullmatch(problem.reason)
        key = (name, kind, _without_numbers(_cause_and_remedy(problem.reason)[0]))
        if more and len(causes) == 1:  # a long list was cut short, and all of it had one cause
            unlisted[next(iter(causes))] += int(more[1].replace(",", ""))
        else:
            causes.add(key)
            groups[key].append(problem)
    return _in_order(_loss(*key[:2], found, unlisted[key]) for key, found in groups.items())


def _cause_and_remedy(reason: str) -> tuple[str, str]:
    """A reason's two parts, without its place and without what it quotes from the file."""
    if place := _PLACE.match(reason):
        reason = reason[place.end() : place.end() + 1].upper() + reason[place.end() + 1 :]
    first = _FIRST_SENTENCE.match(reason[:2000])
    cause, remedy = (first[0], reason[first.end() :]) if first else (reason, "")
    cause = _PARTICULARS.sub(lambda m: "…" if m[1] else "" if m[2] else m[0], cause)
    return cause, remedy.strip()


def _without_numbers(cause: str) -> str:
    return _NUMBER.sub(lambda match: "N" if match[1] else match[0], cause)


def _loss(name: str, kind: str, problems: list[Problem], unlisted: int) -> Loss:
    cause, remedy = _cause_and_remedy(problems[0].reason)
    if any(_cause_and_remedy(problem.reason)[0] != cause for problem in problems):
        cause = _without_numbers(cause)
    count, files = len(problems) + unlisted, len({problem.source for problem in problems})
    opening = next((words for words in _PLURALS if cause.startswith(words)), None)
    if opening and count == files:
        rest = cause.removeprefix(opening)
        summary = f"{files:,} pages {_PLURALS[opening]}{rest}" if files > 1 else f"1{cause[3:]}"
    else:
        where = f"{files:,} file{'s' if files > 1 else ''}"
        summary = f"{where}: {cause}" if count == files else f"{count:,} places in {where}: {cause}"
    return Loss(
        source_name=name,
        outcome=_OUTCOMES[kind],
        summary=summary,
        cause=cause,
        remedy=remedy,
        count=count,
        files=files,
        examples=tuple(problems[:_EXAMPLES_KEPT]),
    )


def _in_order(losses: Iterable[Loss]) -> tuple[Loss, ...]:
    gravity = list(_OUTCOMES.values())
    return tuple(sorted(losses, key=lambda x: (gravity.index(x.outcome), -x.count, x.summary)))


def record_losses(
    home: Home, settings: Settings, visited: Collection[str], losses: Iterable[Loss]
) -> None:
    """Replace the account of the visited sources, and drop that of any source that has gone."""
    fresh: dict[str, Any] = {name: {"recorded_at": timestamp(), "losses": []} for name in visited}
    for loss in losses:
        if loss.source_name in fresh:
            fresh[loss.source_name]["losses"].append(loss.to_dict())
    with locked(home.path / "losses.lock"):
        kept = {n: r for n, r in (_stored(home) | fresh).items() if n in settings.sources}
        write_state(home.losses_file, {"sources": kept})


def read_losses(home: Home, settings: Settings, source: str | None = None) -> Losses:
    """The account of one source, or of all."""
    if source is not None and source not in settings.sources:
        known = ", ".join(settings.sources) or "none yet"
        raise UsageError(f"There is no source named {source}; the sources are: {known}.")
    stored = _stored(home)
    records = [stored[n] for n in settings.sources if n in stored and source in (None, n)]
    losses = (
        Loss(**fields | {"examples": tuple(Problem(**example) for example in fields["examples"])})
        for record in records
        for fields in record["losses"]
    )
    return Losses(_in_order(losses), max((r["recorded_at"] for r in records), default=None))


def _stored(home: Home) -> dict[str, Any]:
    """Each source's record. A damaged file counts as none, since the next ingest replaces it."""
    try:
        return dict(read_state(home.losses_file).get("sources", {}))
    except NewerFormatError:
        raise
    except CaseloreError:
        return {}
