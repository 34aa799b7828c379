"""The live documents, and finding the one that is meant by an id, a path, a link or a title."""

import difflib
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import compress
from urllib.parse import parse_qsl, unquote, urlsplit

from caselore.core.tables import column_key
from caselore.retrieval.knowledge import Knowledge, Scope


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


_SUFFIX = re.compile(r"(?:/(?:index|readme))?\.(?:mdx?|markdown|x?html?|txt|pdf|docx|pptx|php)$")
# Zendesk, Freshdesk and Intercom keep the number when the locale or the title changes.
_NUMBERED = re.compile(r"/articles?/(\d{4,})(?:[-/]|$)")


def plain_path(path: str) -> str:
    """Without case, file suffix, or slashes at its ends."""
    return _SUFFIX.sub("", unquote(path).replace("\\", "/").casefold().strip()).strip("/")


def page_of(url: str) -> str | None:
    """Host and path, the same for each spelling of a link; None if it is no link."""
    try:
        parts = urlsplit(url if "://" in url or url.startswith("/") else f"//{url}")
        host = (parts.hostname or "").removeprefix("www.")
    except ValueError:
        return None
    numbered = _NUMBERED.search(parts.path)
    return f"{host}/{f'articles/{numbered[1]}' if numbered else plain_path(parts.path)}"


def parameters_of(url: str) -> set[tuple[str, str]]:
    return set(parse_qsl(url.partition("#")[0].partition("?")[2]))


def tails(path: str) -> list[str]:
    """For a/b/c: a/b/c, b/c and c."""
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts)) if parts[start]]


_SEPARATORS = (r"[\n;|]", r",", r"\s+(?:and|or|&|\+)\s+|\s+(?=https?://)")


class Matcher:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._pages: dict[str | None, list[str]] = defaultdict(list)
        self._paths: dict[str, list[str]] = defaultdict(list)
        self._tails: dict[str, list[str]] = defaultdict(list)
        self._titles: dict[str, list[str]] = defaultdict(list)
        for doc_id, entry in catalogue.items():
            if entry.url:
                self._pages[page_of(entry.url)].append(doc_id)
            if entry.kind != "article":
                continue
            self._paths[plain_path(doc_id.removeprefix(f"{entry.source_name}/"))].append(doc_id)
            names = [plain_path(doc_id), *([page_of(entry.url) or ""] if entry.url else [])]
            for tail in {tail for name in names for tail in tails(name)}:
                self._tails[tail].append(doc_id)
            if title := _title_key(entry.title):
                self._titles[title].append(doc_id)

    def by_link(self, url: str) -> list[str]:
        """The documents that are published at this address."""
        given = parameters_of(url)
        at_page = self._pages.get(page_of(url), [])
        return [d for d in at_page if parameters_of(self._catalogue[d].url or "") <= given]

    def by_path_end(self, address: str) -> tuple[str, list[str]]:
        """The start of the address, and the articles whose whole path is the rest of it."""
        for tail in tails(address):
            if tail in self._paths:
                return address.removesuffix(tail), self._paths[tail]
        return address, []

    def candidates(self, name: str) -> list[str]:
        if name in self._catalogue:
            return [name]
        name = name.strip().strip("\"'“”‘’<>[]").strip()
        if name in self._catalogue:
            return [name]
        if "://" in name:
            ending = self.by_path_end(page_of(name) or "")[1]
            return self.by_link(name) or [d for d in ending if not self._catalogue[d].url]
        path = plain_path(name).removeprefix("./")
        titled = self._titles.get(_title_key(name), [])
        filed = self._paths.get(path) or self._tails.get(path) or []
        if "/" not in path and path == name.casefold():
            return titled or filed
        is_one_name = not re.search(r"[\n;|,]|\.\w+\s", name)
        longer = self.by_path_end(path)[1] if is_one_name else []
        return filed or titled or self.by_link(name) or longer

    def split(self, cell: str, separators: tuple[str, ...] = _SEPARATORS) -> list[str]:
        """The names in a cell. It is tried whole first, because titles hold commas too."""
        if not separators or (self.candidates(cell) and cell.count("://") < 2):
            return [cell]
        parts = [part.strip() for part in re.split(separators[0], cell) if part.strip()]
        names = [name for part in parts for name in self.split(part, separators[1:])]
        return names if any(map(self.candidates, names)) else [cell]

    def nearest(self, name: str) -> list[str]:
        for known in (self._titles, self._tails):
            key = _title_key(name) if known is self._titles else plain_path(name)
            if close := difflib.get_close_matches(key, known, n=1, cutoff=0.75):
                return known[close[0]][:1]
        return []


def _title_key(title: str) -> str:
    # "C++" and "C#" are different articles.
    return column_key(title.replace("+", "plus").replace("#", "sharp").replace("&", "and"))
