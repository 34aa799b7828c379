"""The macros of a snapshot: saved replies that a helpdesk, an export or a sheet has brought."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from caselore.core.documents import Document
from caselore.core.vectors import Floats
from caselore.retrieval.snapshot import Snapshot
from caselore.state.references import digest

_REPLIES = """
    SELECT number, d.doc_id, d.text_digest, r.document
    FROM (SELECT *, row_number() OVER () - 1 AS number FROM snapshot.documents) d
    JOIN snapshot.records r USING (source_name, item, doc_id)
    WHERE d.kind = 'reply' ORDER BY d.title, d.doc_id
"""
# How a macro's opening says what it is for: "If you were charged twice, ...".
_OCCASION = re.compile(r"(?i)\b(?:if|sorry (?:to hear )?that) (you\b[^,.;!?\n]+)")
_OPENING = 160


@dataclass(frozen=True)
class Macro:
    number: int  # of its document in the snapshot
    document: Document
    text_digest: str

    @property
    def id(self) -> str:
        return digest("macro", self.document.doc_id)

    @property
    def requests(self) -> list[str]:
        """The requests that it says it is for. A title's folders end in "::"."""
        occasion = _OCCASION.search(self.document.text[:_OPENING])
        return [self.document.title.rpartition("::")[2], *(occasion.groups() if occasion else ())]


@lru_cache(maxsize=2)
def macros_of(snapshot: Snapshot) -> tuple[list[Macro], Floats]:
    """The macros, and the vector of each one's first passage."""
    rows = snapshot.query(_REPLIES) if snapshot.replies.any() else []
    macros = [Macro(number, Document.from_json(stored), text) for number, _, text, stored in rows]
    firsts = np.array([snapshot.rows_of(macro.number).start for macro in macros], np.intp)
    return macros, snapshot.vectors.read(firsts) if macros else np.zeros((0, 0), np.float32)
