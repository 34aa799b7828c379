"""A built site or its sitemap, which knows better than any rule where the pages really are."""

import html
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from caselore.ingest.readers.sites.addresses import is_trial, path_key, quoted, under_base

_LOCATION = re.compile(r"<loc>\s*(?:<!\[CDATA\[)?((?:https?:/)?/[^<\n\]{]*)[<\]]")
_HEADING = re.compile(r"<h1\b[^>]*>(.{0,1000}?)</h1>", re.DOTALL)
_TAG = re.compile(r"<[^<>]*>")
_REDIRECT = re.compile(r"""(?i)<meta\s[^<>]{0,200}http-equiv=["']?refresh""")
_LISTS = frozenset({"tags", "tag", "categories", "category", "authors"})  # of pages, by a name
_WORDS_COMPARED = 60
_LONGEST_REDIRECT = 2000  # characters


@dataclass(frozen=True)
class Candidate:
    """A page of the source, as far as it takes to find it in a build."""

    address: str  # by the generator's rules
    names: tuple[str, ...]  # its file's, its slug and its title
    text: str


class Build:
    def __init__(
        self,
        name: str,
        base_url: str,
        files: Mapping[str, Callable[[], str]],
        listed: Iterable[str] = (),
    ) -> None:
        """`files` reads its pages and sitemaps by their paths. `listed` holds more addresses."""
        self.name = name  # as a message gives it
        sitemaps = (read() for path, read in files.items() if path.endswith(".xml"))
        written = (_LOCATION.findall(text) for text in sitemaps if "<urlset" in text)
        listed = [*listed, *(html.unescape(found.strip()) for one in written for found in one)]
        self._listed = {path_key(a): a for a in (_on_site(address, base_url) for address in listed)}
        paths = [path for path in files if not path.endswith(".xml")]
        # The files lie under the base URL, or under the front page, whose address is the shortest.
        front = min(self._listed.values(), key=len, default="").removesuffix("index.html")
        tops = (base_url, front.rstrip("/"), re.sub(r"(?<![:/])/(?!/).*", "", front))
        self._top = max(
            filter(None, tops),
            key=lambda top: sum(
                path_key(f"{top}/{quoted(path)}") in self._listed for path in paths
            ),
            default="",
        )
        self._texts = {path_key(self.address_of(path)): files[path] for path in paths}
        self._addresses = {path_key(a): a for a in map(self.address_of, paths)} | self._listed

    def __len__(self) -> int:
        return len(self._addresses)

    def address_of(self, file: str) -> str:
        """Where one of its own files is served."""
        address = f"{self._top}/" + quoted(re.sub(r"(^|/)index\.html?$", r"\1", file))
        return self._listed.get(path_key(address), address)

    def leaves_unlisted(self, address: str) -> bool:
        """Whether it has a sitemap, and that lacks the address."""
        return bool(self._listed) and path_key(address) not in self._listed

    def find(self, address: str) -> str | None:
        """The address as the site spells it, if the site has that page."""
        keys = (path_key(address), path_key(self._top + urlsplit(address).path)) if address else ()
        return next((self._addresses[key] for key in keys if self._is_page(key)), None)

    def _is_page(self, key: str) -> bool:
        if key in self._listed or key not in self._texts:
            return key in self._listed
        text = self._texts[key]()
        return len(text) > _LONGEST_REDIRECT or not _REDIRECT.search(text)

    def match(self, pages: Mapping[str, Candidate], *, rules_hold: bool) -> dict[str, str]:
        """The addresses of the pages that are not where the rules expect them.

        A page gets one only if no other has as good a claim to it. Where the rules hold, a name in
        a sitemap is not enough: an unpublished page can be named like some other page of the site.
        """
        found = {path: self.find(page.address) for path, page in pages.items()}
        taken = {path_key(address) for address in found.values() if address}
        needs_text = rules_hold and 2 * len(taken) > len(pages)
        named: defaultdict[str, set[str]] = defaultdict(set)
        for key in (self._texts if needs_text else self._addresses).keys() - taken:
            if _LISTS.isdisjoint(key.split("/")) and self._is_page(key):
                heading = _HEADING.search(self._texts[key]()) if key in self._texts else None
                for name in (posixpath.basename(key), _TAG.sub("", heading[1]) if heading else ""):
                    named[_slug(html.unescape(name))].add(key)
        claims = [
            (_closeness(path_key(page.address), key), path, key)
            for path, page in pages.items()
            if not found[path]
            for key in {key for name in page.names if _slug(name) for key in named[_slug(name)]}
            if self._may_show(key, page.text)
        ]
        best: dict[str, tuple[int, int]] = {}
        ties: Counter[tuple[tuple[int, int], str]] = Counter()
        for closeness, path, key in sorted(claims):
            for claimant in (path, f"/{key}"):
                best[claimant] = closeness
                ties[closeness, claimant] += 1
        return {
            path: self._addresses[key]
            for closeness, path, key in claims
            if all(best[c] == closeness and ties[closeness, c] == 1 for c in (path, f"/{key}"))
        }

    def _may_show(self, key: str, text: str) -> bool:
        """Whether the built page, if it is at hand, has most of the source's first words."""
        if key not in self._texts:
            return True
        built = set(re.findall(r"\w+", html.unescape(self._texts[key]()).lower()))
        words = re.findall(r"\w{4,}", text.lower())[:_WORDS_COMPARED]
        return 3 * sum(word in built for word in words) >= 2 * len(words)


def _on_site(address: str, base_url: str) -> str:
    """A trial build names the machine that it ran on, and not the site."""
    parts = urlsplit(address := address.replace(" ", "%20"))
    if base_url:
        is_on_site = parts.netloc == urlsplit(base_url).netloc
        return address if is_on_site else under_base(parts.path, base_url)
    return parts.path if is_trial(address) else address


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def _closeness(expected: str, found: str) -> tuple[int, int]:
    ours, theirs = ({*map(_slug, key.split("/"))} for key in (expected, found))
    return len(ours & theirs), -len(ours ^ theirs)
