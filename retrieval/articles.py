"""A snapshot's articles: finding one by a name, or again after it was renamed."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from caselore.core.errors import NotFoundError, UsageError
from caselore.retrieval.catalogue import Matcher, catalogue_of
from caselore.retrieval.knowledge import Knowledge, Scope
from caselore.retrieval.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Article:
    number: int  # its place in the snapshot
    doc_id: str
    title: str
    text_digest: str
    title_digest: str

    @property
    def fingerprint(self) -> str:
        """What to store beside its id. It holds none of the article's words."""
        return f"{self.text_digest} {self.title_digest}"


class Articles:
    def __init__(self, snapshot: Snapshot) -> None:
        self._by_id: dict[str, Article] = {}
        self._by_digest: dict[str, list[Article]] = defaultdict(list)
        sql = "SELECT kind, doc_id, title, text_digest, source_name FROM snapshot.documents"
        for number, (kind, doc_id, title, text, source) in enumerate(snapshot.query(sql)):
            if kind == "article":
                named = hashlib.sha256(f"{source}/{title or doc_id}".encode()).hexdigest()[:16]
                article = self._by_id[doc_id] = Article(number, doc_id, title or "", text, named)
                self._by_digest[text].append(article)
                self._by_digest[named].append(article)

    def find(self, doc_id: str, fingerprint: str = "") -> Article | None:
        """The article with this id; else the only one with its text, or with its title."""
        if doc_id in self._by_id:
            return self._by_id[doc_id]
        alike = (self._by_digest.get(digest, []) for digest in fingerprint.split())
        return next((found[0] for found in alike if len(found) == 1), None)


@lru_cache(maxsize=2)
def articles_of(snapshot: Snapshot) -> Articles:
    return Articles(snapshot)


def named_article(knowledge: Knowledge, name: str, *, public_only: bool = False) -> str:
    """The id of the document that a person names by its id, address, path or title."""
    if knowledge.allowed_documents(Scope.of({"doc_id": name}, public_only=public_only)).any():
        return name
    allowed = knowledge.allowed_documents(Scope(public_only=public_only))
    catalogue = {d: e for d, e in catalogue_of(knowledge).items() if allowed[e.number]}
    found = sorted(Matcher(catalogue).candidates(name))
    if len(found) > 1:
        raise UsageError(f"Several articles have that name. Give one id: {', '.join(found[:5])}.")
    if not found:
        raise NotFoundError("There is no such document. Search again for its current id.")
    return found[0]


def headings_of(knowledge: Knowledge, article: Article) -> list[str]:
    snapshot, found = knowledge.snapshot, []
    for row in snapshot.rows_of(article.number):
        found += snapshot.hit(row).section.split(" > ")
        found += [block.text for block in snapshot.blocks(row) if block.kind == "heading"]
    return list(dict.fromkeys(filter(None, found)))


def heading_in(knowledge: Knowledge, article: Article, name: str) -> str:
    """The heading that a person names, as the article spells it."""
    headings, wanted = headings_of(knowledge, article), name.rpartition(" > ")[2].strip().casefold()
    if found := next((heading for heading in headings if heading.casefold() == wanted), None):
        return found
    raise UsageError(f"The article has no such section. It has: {'; '.join(headings) or 'none'}.")
