"""What an ingest did."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from caselore.core.documents import Problem
from caselore.ingest.build import Counts, Plan, SnapshotBuilder
from caselore.ingest.stage import SourceVisit
from caselore.pipelines.losses import Loss, group_problems


@dataclass(frozen=True, kw_only=True)
class SourceOutcome:
    name: str
    reachable: bool
    documents: int
    added: int
    changed: int
    removed: int
    unchanged: int
    failed: tuple[Problem, ...]


@dataclass(frozen=True, kw_only=True)
class IngestResult:
    """`embedded` counts chunks sent to the encoder; the other counts are of documents."""

    snapshot: str | None
    published: bool
    added: int
    changed: int
    removed: int
    unchanged: int
    embedded: int
    failed: tuple[Problem, ...]
    skipped: tuple[Problem, ...]
    warnings: tuple[Problem, ...]
    notes: tuple[Problem, ...]
    sources: tuple[SourceOutcome, ...]
    held: bool = False  # a rollback holds scheduled publishing
    waiting: bool = False  # because of that, the changes counted here were not published
    losses: tuple[Loss, ...] = ()  # `failed`, `skipped` and `warnings`, grouped by cause

    def figures(self) -> dict[str, object]:
        """A summary that holds none of the team's text."""
        shown = ("snapshot", "published", "held", "added", "changed", "removed", "unchanged")
        return {
            **{name: getattr(self, name) for name in (*shown, "embedded")},
            **{name: len(getattr(self, name)) for name in ("failed", "skipped")},
            "unreachable": len(self.unreachable),
        }

    @property
    def unreachable(self) -> list[str]:
        return [source.name for source in self.sources if not source.reachable]

    def to_dict(self) -> dict[str, Any]:
        fields = {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}
        return fields | {"losses": [loss.to_dict() for loss in self.losses]}


def summarise(builder: SnapshotBuilder, visits: Sequence[SourceVisit], plan: Plan) -> IngestResult:
    """The result of a run that has not embedded or published anything yet."""
    reachable = {visit.name: visit.reachable for visit in visits}
    problems = [(visit.name, kind, problem) for visit in visits for kind, problem in visit.problems]
    problems += [(name, "failed", problem) for name, problem in plan.conflicts]
    problems += builder.problems()
    altered = [name for name, c in plan.counts.items() if c.changed or c.removed or c.added]
    names = list(dict.fromkeys([*reachable, *altered]))

    def listed(kind: str, *sources: str) -> tuple[Problem, ...]:
        return tuple(p for name, its_kind, p in problems if its_kind == kind and name in sources)

    counts = {name: plan.counts.get(name, Counts()) for name in names}
    sources = tuple(
        SourceOutcome(
            name=name,
            reachable=reachable.get(name, True),
            documents=c.after,
            added=c.added,
            changed=c.changed,
            removed=c.removed,
            unchanged=c.unchanged,
            failed=listed("failed", name),
        )
        for name, c in counts.items()
    )
    return IngestResult(
        snapshot=builder.base_id,
        published=False,
        added=sum(source.added for source in sources),
        changed=sum(source.changed for source in sources),
        removed=sum(source.removed for source in sources),
        unchanged=sum(source.unchanged for source in sources),
        embedded=0,
        failed=listed("failed", *names),
        skipped=listed("skipped", *names),
        warnings=listed("warnings", *names),
        notes=listed("notes", *names),
        sources=sources,
        losses=group_problems(problem for problem in problems if problem[0] in names),
    )
