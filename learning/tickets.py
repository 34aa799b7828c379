"""What each past ticket asked, and the articles that its replies link to."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from caselore.core.documents import RESOLUTION_LABEL, Block, Document
from caselore.retrieval.catalogue import Catalogue, Matcher, is_article, page_of
from caselore.retrieval.knowledge import Knowledge

_ENOUGH_TO_SEE_A_SIGNATURE = 20


@dataclass(frozen=True, kw_only=True)
class PastTicket:
    doc_id: str
    subject: str
    question: str  # the subject and the opening message, without links to articles
    resolution: str
    articles: tuple[str, ...]  # the live articles that the replies link to
    dead_links: frozenset[str]  # the pages of the help centre that they link to, and that are gone
    tags: tuple[str, ...]
    date: str


def past_tickets(knowledge: Knowledge, catalogue: Catalogue) -> list[PastTicket]:
    """Every live ticket, newest first."""
    stored = knowledge.snapshot.stored_documents()
    tickets = [d for d in stored if d.ticket and d.doc_id in catalogue and d.blocks]
    links = _Links(catalogue, {url for ticket in tickets for url in _urls(ticket.blocks)})
    signatures = _signature_links(tickets)
    read = (_read(ticket, links, signatures) for ticket in tickets)
    return sorted(read, key=lambda ticket: (ticket.date, ticket.doc_id), reverse=True)


class _Links:
    """Where links lead. For articles without an address, the links show where they are served."""

    def __init__(self, catalogue: Catalogue, urls: set[str]) -> None:
        matcher = Matcher(catalogue)
        self.articles: dict[str, str] = {}
        by_base: dict[str, dict[str, str]] = defaultdict(dict)
        for url in urls:
            found = [doc_id for doc_id in matcher.by_link(url) if is_article(catalogue, doc_id)]
            base, ending = matcher.by_path_end(page_of(url) or "")
            if len(found) == 1:
                self.articles[url] = found[0]
            elif len(ending) == 1 and not catalogue[ending[0]].url:
                by_base[base][url] = ending[0]
        reach = {base: len(set(found.values())) for base, found in by_base.items()}
        for base, found_there in by_base.items():
            if reach[base] >= min(2, max(reach.values())):
                self.articles |= found_there
        addresses = [*self.articles, *(e.url for e in catalogue.values() if e.kind == "article")]
        self._sites = {_site(url) for url in addresses if url}

    def is_dead(self, url: str) -> bool:
        page = page_of(url) or ""
        return url not in self.articles and _site(url) in self._sites and not page.endswith("/")


def _read(ticket: Document, links: _Links, signatures: set[str]) -> PastTicket:
    opening, *replies = ticket.blocks
    solved = bool(ticket.ticket and ticket.ticket.solved)
    answer = _urls(replies[:1] if solved else []) - signatures
    # A link that the customer sent first is one that did not help.
    others = _urls(replies) - _urls([opening]) - signatures
    urls = answer if answer & links.articles.keys() else answer | others
    subject = "" if re.fullmatch(r"Ticket \S+", ticket.title) else ticket.title
    message = opening.text
    for link in opening.links:
        if link.url in links.articles or links.is_dead(link.url):
            subject = subject.replace(link.url, "")
            message = message.replace(link.url, "").replace(link.text, "")
    repeats = message.strip().casefold().startswith(subject.strip().rstrip(".…").casefold())
    tags = ticket.metadata.get("tags")
    return PastTicket(
        doc_id=ticket.doc_id,
        subject=subject.strip(),
        question=(message if repeats else f"{subject}\n\n{message}").strip(),
        resolution=replies[0].text.removeprefix(RESOLUTION_LABEL) if solved else "",
        articles=tuple(sorted({links.articles[url] for url in urls if url in links.articles})),
        dead_links=frozenset(page_of(url) or url for url in urls if links.is_dead(url)),
        tags=tuple(str(tag).lower() for tag in tags) if isinstance(tags, list) else (),
        date=str(ticket.metadata.get("created_at") or ticket.updated_at or ""),
    )


def _signature_links(tickets: Sequence[Document]) -> set[str]:
    """A link in most replies is part of a signature or a macro, and answers nothing."""
    linking = [urls for ticket in tickets if (urls := _urls(ticket.blocks[1:]))]
    if len(linking) < _ENOUGH_TO_SEE_A_SIGNATURE:
        return set()
    counts = Counter(url for urls in linking for url in urls)
    return {url for url, count in counts.items() if count > len(linking) / 2}


def _urls(blocks: Iterable[Block]) -> set[str]:
    return {link.url for block in blocks for link in block.links}


def _site(url: str) -> str:
    return (page_of(url) or "").partition("/")[0]
