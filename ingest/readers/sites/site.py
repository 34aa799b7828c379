"""What a page needs from the rest of its folder. It travels with the page to the reader."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Included:
    path: str  # within the source's folder
    text: str
    is_internal: bool = False
    is_partial: bool = True  # an embedded note is an article too


@dataclass(frozen=True, slots=True)
class Target:
    """Where a wiki link or one of Sphinx's references leads. Empty if that is not published."""

    address: str = ""
    title: str = ""


@dataclass(frozen=True, kw_only=True)
class Site:
    path: str | None = None  # of the page, within the folder or archive
    generator: str | None = None
    wordings: Mapping[str, str] = field(default_factory=dict)  # of components, from the settings
    base_url: str = ""  # of the site, if it is known
    address: str | None = None  # of the page; empty: it has none; None: go by the page alone
    files_at: str | None = None  # what its links to files such as PDFs start from; empty: not known
    targets: Mapping[str, Target] = field(default_factory=dict)  # by the name as written
    links: Mapping[str, str] = field(default_factory=dict)  # target as written: that page's address
    staff_addresses: tuple[str, ...] = ()  # of internal pages, which this one must not give
    includes: Mapping[tuple[str, str], Included] = field(default_factory=dict)  # by file and name
    appended: str = ""  # the Markdown that the site adds to every page
    variables: Mapping[str, Any] = field(default_factory=dict)  # of the site and the settings
    defaults: Mapping[str, Any] = field(default_factory=dict)  # front matter that the page inherits
    withheld: str | None = None  # why the site does not publish the page
    unlisted: str | None = None  # why it is for reps alone
    doubts: tuple[str, ...] = ()  # why its address, or that it is published, is not certain
    metadata: Mapping[str, str] = field(default_factory=dict)  # its version and locale

    @property
    def partials(self) -> set[str]:
        return {found.path for found in self.includes.values() if found.is_partial} - {self.path}

    def included(self, by: str, name: str) -> Included | None:
        return self.includes.get((by, name))
