"""Making documents internal as soon as an ingest sees it, even if it publishes nothing."""

from collections.abc import Sequence
from dataclasses import replace

from caselore.core.home import Home
from caselore.ingest.build import Plan, SnapshotBuilder
from caselore.ingest.stage import SourceVisit
from caselore.state.ledger import Withdrawals

_MOVED_AND_MADE_INTERNAL = """
    SELECT doc_id FROM base.documents ANTI JOIN chosen USING (doc_id)
    WHERE audience = 'public'
      AND text_digest IN (SELECT text_digest FROM chosen WHERE next_audience = 'internal')
"""


def restrict(builder: SnapshotBuilder, plan: Plan, visits: Sequence[SourceVisit]) -> None:
    """Put the documents that this run found to be internal on the ledger, before publishing."""
    found = {*plan.no_longer_public, *(row[0] for row in builder.rows(_MOVED_AND_MADE_INTERNAL))}
    seen = {(v.name, item) for v in visits for item in (v.hidden if v.reachable else v.not_public)}
    if seen:
        sql = "SELECT doc_id, source_name, item FROM base.documents WHERE audience = 'public'"
        found |= {doc_id for doc_id, *place in builder.rows(sql) if tuple(place) in seen}
    _set_internal(builder.home, Withdrawals.load(builder.home).internal | found)


def lift_restrictions(builder: SnapshotBuilder, visits: Sequence[SourceVisit]) -> None:
    """Make documents public again where this run read them as public.

    One that could not be read, and was kept from the last snapshot, stays internal.
    """
    internal = Withdrawals.load(builder.home).internal
    if not internal:
        return
    problems = [(visit.name, *found) for visit in visits for found in visit.problems]
    doubtful: dict[str, list[str]] = {visit.name: [] for visit in visits if visit.reachable}
    for name, kind, problem in (*problems, *builder.problems()):
        if kind == "failed" and name in doubtful:
            doubtful[name].append(problem.source)
    rows = builder.rows(
        "SELECT doc_id, source_name, item FROM chosen WHERE next_audience = 'public'"
    )
    confirmed = {
        doc_id
        for doc_id, name, item in rows
        if doc_id in internal
        and name in doubtful
        and not any(item == place or item.startswith(f"{place}/") for place in doubtful[name])
    }
    _set_internal(builder.home, internal - confirmed)


def _set_internal(home: Home, internal: frozenset[str]) -> None:
    before = Withdrawals.load(home)
    if internal != before.internal:
        replace(before, internal=internal).save(home)
