"""Settings of one source: a `[sources.NAME]` table."""

from typing import Literal

from pydantic import Field

from caselore.core.records import Audience
from caselore.core.settings.section import Address, Section


class SourceSettings(Section):
    type: Literal["files", "zendesk", "sitemap"] = "files"
    audience: Audience | None = None
    tags: tuple[str, ...] = ()

    # Folders and exports
    paths: tuple[str, ...] = ()
    kind: Literal["article", "ticket"] | None = None  # None: told from each file
    base_url: Address | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    columns: dict[str, str] = Field(default_factory=dict)  # ticket field: column name
    date_order: Literal["dmy", "mdy"] | None = None
    encoding: str | None = None

    # Zendesk and sitemaps
    url: Address | None = None
