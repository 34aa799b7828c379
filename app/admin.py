"""What a lead reviews: the counts of questions and drafts, rejected answers and the audit trail."""

import csv
import io
import os
from collections.abc import Collection
from contextlib import closing
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from textwrap import shorten
from typing import Any, Literal

from caselore.core.database import Where
from caselore.core.errors import CaseloreError, NoSnapshotError, NotFoundError, UsageError
from caselore.core.home import Home
from caselore.core.settings import load_settings
from caselore.eval.backtest.rubric import Grade
from caselore.learning.store import LESSONS, REPLIES, Status
from caselore.models.llm import is_configured
from caselore.pipelines.context import Context
from caselore.retrieval import schema
from caselore.retrieval.knowledge import Scope
from caselore.retrieval.pointer import Pointer
from caselore.retrieval.snapshot import Snapshot
from caselore.state.audit import AuditTrail
from caselore.state.keys import KEYS
from caselore.state.tokens import TokenCounts
from caselore.state.usage import COUNTS, Grouping, Groups

Table = Literal["day", "rep", "front_door", "article"]
Row = dict[str, Any]

MAX_DAYS = 3660
_LABELS = {
    "day": ("day",),
    "rep": ("user",),
    "front_door": ("front_door",),
    "article": ("doc_id", "title"),
}
_TOKEN_COUNTS = ("calls", "prompt_tokens", "completion_tokens")
_GUIDANCE_VARIABLE = "CASELORE_ANSWER__GUIDANCE"
_FORMULA_STARTS = ("=", "+", "-", "@")
_TITLES_SHOWN = 10
_DIFFERENCES = f"""
    SELECT CASE WHEN earlier.doc_id IS NULL THEN 'added'
                WHEN live.doc_id IS NULL THEN 'removed' ELSE 'changed' END,
           count(*),
           min(coalesce(nullif(live.title, ''), nullif(earlier.title, ''), doc_id), {_TITLES_SHOWN})
    FROM live_one.documents AS live FULL JOIN earlier_one.documents AS earlier USING (doc_id)
    WHERE live.digest IS DISTINCT FROM earlier.digest GROUP BY 1
"""


@dataclass(frozen=True, kw_only=True)
class TokenUsage:
    """What language models were asked and wrote. Each row has its label and the same counts."""

    calls: int
    prompt_tokens: int
    completion_tokens: int
    by_purpose: list[Row]
    by_day: list[Row]  # only the days on which any were spent
    today: int  # prompt and completion tokens together, as the limit counts them
    daily_limit: int | None


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Each row of a table has its label and the same counts. Days are UTC dates."""

    days: int | None
    questions: int
    answered: int
    declined: int
    sure: int
    check: int
    helpful: int
    not_helpful: int
    drafts_copied: int
    drafts_edited: int
    drafts_dropped: int
    by_day: list[Row]
    by_rep: list[Row]
    by_front_door: list[Row]
    by_article: list[Row]
    llm: TokenUsage

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_csv(self, by: Table = "day") -> str:
        """One table, in which a spreadsheet takes no name or title for a formula."""
        if by not in _LABELS:
            raise UsageError(f"There is no table {by!r}; use one of: {', '.join(_LABELS)}.")
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([*_LABELS[by], *COUNTS])
        for row in getattr(self, f"by_{by}"):
            labels = [_as_text(row[name] or "") for name in _LABELS[by]]
            writer.writerow([*labels, *(row[name] for name in COUNTS)])
        return text.getvalue()


def usage(context: Context, *, days: int | None) -> Usage:
    """The counts of the last days, today included, or of all time."""
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise UsageError(f"days cannot be {days}; give a number from 1 to {MAX_DAYS}.")
    today = datetime.now(UTC).date()
    since = str(today - timedelta(days=days - 1)) if days else ""
    grouped = context.usage.grouped(since)

    def table(by: Grouping) -> list[Row]:
        rows: list[Row] = [{by: name, **counts} for name, counts in grouped[by].items()]
        return sorted(rows, key=lambda row: (-row["questions"], row[by] or ""))

    daily = grouped["day"]
    articles = [row for row in table("doc_id") if row["doc_id"]]
    titles = titles_of(context, [row["doc_id"] for row in articles])
    return Usage(
        days=days,
        **{name: sum(counts[name] for counts in daily.values()) for name in COUNTS},
        by_day=_every_day(daily, since, today),
        by_rep=table("user"),
        by_front_door=table("front_door"),
        by_article=[{"title": titles.get(row["doc_id"]), **row} for row in articles],
        llm=_token_usage(context, since),
    )


def _token_usage(context: Context, since: str) -> TokenUsage:
    counts = TokenCounts(context.home)
    rows = counts.since(since)

    def totals(among: list[Row]) -> Row:
        return {name: sum(row[name] for row in among) for name in _TOKEN_COUNTS}

    def table(by: str) -> list[Row]:
        groups = groupby(sorted(rows, key=itemgetter(by)), itemgetter(by))
        return [{by: label, **totals(list(own))} for label, own in groups]

    return TokenUsage(
        **totals(rows),
        by_purpose=table("purpose"),
        by_day=table("day"),
        today=counts.spent_today(),
        daily_limit=context.settings.llm.daily_tokens,
    )


def titles_of(context: Context, doc_ids: Collection[str]) -> dict[str, str]:
    """The titles of those documents that are live and not withdrawn."""
    try:
        knowledge = context.knowledge
    except NoSnapshotError:
        return {}
    numbers = knowledge.allowed_documents(Scope.of({"doc_id": list(doc_ids)})).nonzero()[0]
    firsts = (row for number in numbers for row in knowledge.snapshot.rows_of(int(number))[:1])
    return {hit.doc_id: hit.title for hit in map(knowledge.hit, firsts)}


def _every_day(daily: Groups, since: str, today: date) -> list[Row]:
    """A row for each day of the period, so that a chart shows the quiet ones too."""
    known = [date.fromisoformat(day) for day in (since, *daily) if day]
    if not known:
        return []
    first, last = min(known), max(*known, today)
    days = (str(first + timedelta(days=n)) for n in range((last - first).days + 1))
    return [{"day": day, **daily.get(day, dict.fromkeys(COUNTS, 0))} for day in days]


def _as_text(cell: str) -> str:
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell


def _is_writable(home: Home) -> bool:
    return all(
        os.access(path, os.W_OK) for path in (home.path, home.settings_file) if path.exists()
    )


class Oversight:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.audit_trail = AuditTrail(context.home)

    @property
    def live_snapshot(self) -> Snapshot:
        return self._context.knowledge.snapshot

    @property
    def has_language_model(self) -> bool:
        try:
            return is_configured(self._context.settings.llm)
        except CaseloreError:  # each question says what is wrong with its settings
            return False

    def guidance(self) -> dict[str, str | None]:
        """The team's guidance, and any `obstacle` to changing it in caselore.toml."""
        home, guidance = self._context.home, self._context.settings.answer.guidance
        obstacle = None
        try:
            stored = load_settings(home.settings_file).answer.guidance
        except CaseloreError as error:
            return {"guidance": guidance, "obstacle": str(error)}
        if loss := home.settings_loss():
            obstacle = f"{loss}. Run `caselore repair`."
        elif stored != guidance or _GUIDANCE_VARIABLE in map(str.upper, os.environ):
            obstacle = f"It is set where the server is started, as by `{_GUIDANCE_VARIABLE}`."
        elif home.settings_file.is_symlink() or not _is_writable(home):
            obstacle = "caselore.toml is managed elsewhere. Set `guidance` under `[answer]` in it."
        return {"guidance": guidance, "obstacle": obstacle}

    def set_guidance(self, guidance: str, *, replaces: str) -> None:
        """Write it to caselore.toml, unless it is no longer the text that the lead began from."""
        from caselore.core.settings.editing import edit_settings

        present = self.guidance()
        if present["obstacle"]:
            raise UsageError(f"The guidance cannot be changed here. {present['obstacle']}")
        if present["guidance"] != replaces:
            raise UsageError("Someone has changed the guidance. Copy yours, and reload the page.")
        edit_settings(self._context.home, {("answer", "guidance"): guidance.strip() or None})

    def rejected(self, *, limit: int = 25, offset: int = 0) -> dict[str, Any]:
        """A page of the answers that were voted down, with the articles offered and chosen."""
        rows, total = self._context.usage.rejected(limit=limit, offset=offset)
        named = {row[name] for row in rows for name in ("doc_id", "right_doc_id")}
        titles = titles_of(self._context, named - {None})

        def article(doc_id: str | None) -> dict[str, str] | None:
            return {"doc_id": doc_id, "title": titles[doc_id]} if doc_id in titles else None

        for row in rows:
            said = self._context.lessons.of_answer(row["answer_id"])
            row.update(
                answered=bool(row["answered"]),
                lessons=[x.id for x in said if not x.is_complaint or x.wrong == "article"],
                wrong=next((x.wrong for x in said), None),
                section=next((x.section for x in said), None),
                public_key=bool(row.pop("outsider")),
                offered=article(row.pop("doc_id")),
                chosen=article(row.pop("right_doc_id")),
            )
        return {"rejected": rows, "total": total}

    def review(self, answer_id: str) -> None:
        """Take an answer off that queue, and drop a complaint that the lead has not confirmed."""
        if not self._context.usage.review(answer_id):
            raise NotFoundError("No rejected answer has that id; its vote may have been changed.")
        said = self._context.lessons.of_answer(answer_id)
        self._context.lessons.delete([x.id for x in said if x.is_complaint and not x.confirmed_at])

    def replies(self, status: Status | None = None) -> list[dict[str, Any]]:
        """The replies, each with the ids and titles of its `articles`."""
        found = self._context.replies.list(status=status)
        titles = titles_of(self._context, {doc_id for reply in found for doc_id in reply.doc_ids})
        return [
            reply.to_dict()
            | {"articles": [{"doc_id": d, "title": titles.get(d)} for d in reply.doc_ids]}
            for reply in found
        ]

    def drafts_to_grade(self, backtest: str) -> list[dict[str, Any]]:
        """A backtest's drafts in a random order, with no sign of what wrote them."""
        from caselore.eval.backtest.grades import blind_drafts
        from caselore.eval.report.backtest import read_backtest

        return blind_drafts(read_backtest(self._context.home, backtest).results)

    def grade(self, backtest: str, draft: str, grade: Grade) -> list[str]:
        """Keep the lead's grade, write the report again, and give its new verdict."""
        from caselore.eval.report.backtest import grade_draft

        return grade_draft(self._context.home, backtest, draft, grade).verdict

    def audit_entries(self, *, limit: int, offset: int) -> list[Row]:
        """A page of the trail. `about` names an entry's target, for as long as that exists."""
        entries = self.audit_trail.entries(limit=limit, offset=offset)
        targets = {entry.target for entry in entries if entry.target}
        home, names = self._context.home, titles_of(self._context, targets)
        for table, column in ((KEYS, "name"), (LESSONS, "question"), (REPLIES, "question")):
            where = Where().among("id", targets)
            with closing(table.open(home)) as database:
                sql = f"SELECT id, {column} FROM {table.name} WHERE {where.sql}"
                names |= {row[0]: row[1] for row in database.query(sql, where.values)}
        logged = self._context.storage.log.find(Where().among("id", targets))
        names |= {entry.id: entry.question for entry in logged}
        return [
            asdict(entry) | {"about": shorten(names.get(entry.target or "", ""), 120) or None}
            for entry in entries
        ]

    def preview_rollback(self) -> dict[str, Any]:
        """The live snapshot, the one before it, and the documents that differ between them."""
        home = self._context.home
        kept = Pointer.load(home).snapshots
        if len(kept) < 2:
            raise NotFoundError("No earlier snapshot is kept, so there is nothing to return to.")
        with schema.borrowed() as connection:
            schema.open_stored(connection, home.snapshots / kept[0], "live_one")
            earlier = schema.open_stored(connection, home.snapshots / kept[1], "earlier_one")
            rows = connection.execute(_DIFFERENCES).fetchall()
        found = {kind: (count, titles) for kind, count, titles in rows}
        kinds = {kind: found.get(kind, (0, [])) for kind in ("added", "changed", "removed")}
        differences: Row = {kind: count for kind, (count, _) in kinds.items()}
        differences["titles"] = {kind: titles for kind, (_, titles) in kinds.items()}
        snapshots = {"snapshot": kept[0], "previous": kept[1]}
        return {**snapshots, "previous_published_at": earlier.created_at, **differences}
