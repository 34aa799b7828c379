"""Choosing the documents of the next snapshot, and counting how they differ from the base."""

from dataclasses import dataclass

from caselore.core.documents import Problem
from caselore.ingest.draft import Draft

# Several records can claim one doc_id. The source that holds it keeps it; within a source the
# latest copy wins, or else the one from the export that reaches furthest in time.
_CHOOSE = """
    CREATE TABLE claims AS
    WITH dated AS (
        SELECT * EXCLUDE (document), max(updated_at) OVER (PARTITION BY source_name, item) AS reach
        FROM next_records r
        -- A reply's quoted history is indexed only while the message that it quotes is absent.
        WHERE doc_id NOT LIKE '%#quoted' OR NOT EXISTS (
            SELECT 1 FROM (
                SELECT source_name, document ->> '$.metadata.message' AS message FROM next_records
                WHERE doc_id ILIKE '%.eml' OR doc_id ILIKE '%.mbox#%'
            ) m
            WHERE m.source_name = r.source_name
              AND m.message = (r.document ->> '$.metadata.copy_of')
        )
    )
    SELECT r.source_name, r.item, r.doc_id, r.kind, r.text_digest, r.modified_at, s.tags,
        CASE WHEN r.kind = 'ticket' OR 'internal' IN (r.audience, s.source_audience) THEN 'internal'
             WHEN 'public' IN (r.audience, s.source_audience) THEN 'public'
             ELSE 'internal' END AS next_audience,
        md5(concat(r.digest, r.source_name, r.item, next_audience, s.tags)) AS digest,
        row_number() OVER (
            PARTITION BY r.doc_id
            ORDER BY r.source_name IS NOT DISTINCT FROM held.source_name DESC, r.source_name,
                     coalesce(r.updated_at, r.modified_at) DESC, r.reach DESC NULLS LAST,
                     r.modified_at DESC, r.item DESC
        ) AS place
    FROM dated r
    JOIN sources s USING (source_name)
    LEFT JOIN base.documents held USING (doc_id);

    CREATE VIEW chosen AS SELECT * FROM claims WHERE place = 1;
"""
_COUNT = """
    SELECT coalesce(next.source_name, old.source_name),
        count(*) FILTER (old.doc_id IS NULL),
        count(*) FILTER (old.digest <> next.digest),
        count(*) FILTER (next.doc_id IS NULL),
        count(*) FILTER (old.digest = next.digest),
        count(*) FILTER (next.doc_id IS NULL AND (old.source_name, old.text_digest) NOT IN
            (SELECT (source_name, text_digest) FROM chosen))
    FROM chosen next FULL JOIN base.documents old USING (doc_id)
    GROUP BY 1
"""
_CONFLICTS = """
    SELECT loser.source_name, loser.item, doc_id, winner.source_name, winner.item
    FROM claims loser JOIN chosen winner USING (doc_id)
    WHERE loser.place > 1 AND (loser.source_name <> winner.source_name OR loser.kind <> 'ticket')
    ORDER BY ALL
"""
# A document that is missing from an item that was just read in full has become a draft.
_NO_LONGER_PUBLIC = """
    SELECT doc_id FROM chosen WHERE next_audience = 'internal'
        AND doc_id IN (SELECT doc_id FROM base.documents WHERE audience = 'public')
    UNION
    SELECT doc_id FROM base.documents
    SEMI JOIN (SELECT * FROM touched WHERE NOT gone) USING (source_name, item)
    ANTI JOIN chosen USING (doc_id)
    WHERE audience = 'public'
"""
_ITEMS_DIFFER = """
    SELECT count(*) > 0 FROM touched t LEFT JOIN base.items old USING (source_name, item)
    WHERE t.fingerprint IS DISTINCT FROM old.fingerprint OR t.problems IS DISTINCT FROM old.problems
"""


@dataclass(frozen=True)
class Counts:
    added: int = 0
    changed: int = 0
    removed: int = 0
    unchanged: int = 0
    lost: int = 0  # removed, and not merely renamed

    @property
    def before(self) -> int:
        return self.changed + self.removed + self.unchanged

    @property
    def after(self) -> int:
        return self.added + self.changed + self.unchanged


@dataclass(frozen=True)
class Plan:
    counts: dict[str, Counts]  # by source name
    conflicts: list[tuple[str, Problem]]  # with the source's name
    no_longer_public: frozenset[str]
    changes_something: bool


def plan_documents(draft: Draft) -> Plan:
    """Create the view `chosen`, which has a row for each document of the next snapshot."""
    draft.db.execute(_CHOOSE)
    counts = {name: Counts(*numbers) for name, *numbers in draft.rows(_COUNT)}
    conflicts = [
        (name, Problem(item, f"The id {doc_id!r} is already held by {held_in} (source {holder}). "
                             "Give one of them another id or name."))
        for name, item, doc_id, holder, held_in in draft.rows(_CONFLICTS)
    ]  # fmt: skip
    differs = any(c.added or c.changed or c.removed for c in counts.values())
    return Plan(
        counts,
        conflicts,
        frozenset(doc_id for (doc_id,) in draft.rows(_NO_LONGER_PUBLIC)),
        differs or draft.rows(_ITEMS_DIFFER)[0][0],
    )
