"""The documents of one view of the knowledge, without their text."""

from dataclasses import dataclass
from itertools import compress

from caselore.retrieval.knowledge import Knowledge, Scope

ARTICLES = Scope.of({"kind": "article"})


@dataclass(frozen=True)
class Reference:
    """A document as a report names it."""

    doc_id: str
    title: str
    url: str | None = None


@dataclass(frozen=True)
class Entry:
    number: int  # its place in the snapshot
    doc_id: str
    title: str
    url: str | None
    kind: str
    source: str
    source_name: str
    updated_at: str | None
    text_digest: str

    @property
    def reference(self) -> Reference:
        return Reference(self.doc_id, self.title or self.doc_id, self.url)


Catalogue = dict[str, Entry]


def catalogue_of(knowledge: Knowledge) -> Catalogue:
    rows = knowledge.snapshot.query("""
        SELECT doc_id, coalesce(title, ''), url, kind, coalesce(source, ''), source_name,
               updated_at, text_digest
        FROM snapshot.documents
    """)
    present = compress(enumerate(rows), knowledge.allowed_documents(Scope()))
    return {row[0]: Entry(number, *row) for number, row in present}


def is_article(catalogue: Catalogue, doc_id: str | None) -> bool:
    return doc_id in catalogue and catalogue[doc_id].kind == "article"
