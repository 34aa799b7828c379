"""Settings of one source: a `[sources.NAME]` table."""

from datetime import date
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from caselore.core.records import Audience
from caselore.core.settings.section import Address, Section

SourceType = Literal["files", "zendesk", "sitemap"]
Auth = Literal["anonymous", "oauth", "token"]
Locale = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")]

_SECRETS = {
    "anonymous": (),
    "oauth": ("CLIENT_ID", "CLIENT_SECRET"),
    "token": ("EMAIL", "API_TOKEN"),
}


class SourceSettings(Section):
    type: SourceType = "files"
    audience: Audience | None = None
    tags: tuple[str, ...] = ()

    # Folders and exports. `include` and `exclude` apply to a sitemap's paths too.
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
    requests_per_second: float = Field(default=2, gt=0)
    retries: int = Field(default=3, ge=0, le=10)

    # Zendesk
    auth: Auth = "anonymous"
    env_prefix: str = Field(default="ZENDESK", pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    locales: tuple[Locale, ...] = ("en-us",)  # none: no articles
    tickets: bool = True  # read only when signed in
    tickets_since: date | None = None
    tickets_per_run: int = Field(default=5000, ge=1)

    @property
    def secrets(self) -> list[str]:
        """The environment variables that it signs in with."""
        return [f"{self.env_prefix}_{name}" for name in _SECRETS[self.auth]]

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if self.type == "files":
            return self
        if self.url is None:
            raise ValueError(f"a {self.type} source needs a url")
        address = urlsplit(self.url)
        if address.username or address.password:
            raise ValueError("secrets come from the environment, so leave them out of the url")
        is_local = address.hostname in ("127.0.0.1", "localhost", "::1")
        if self.auth != "anonymous" and address.scheme != "https" and not is_local:
            raise ValueError("signing in needs a url that starts with https://")
        return self
