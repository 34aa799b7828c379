"""The settings that any source has. A kind of source adds its own, in its own module."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, model_validator

from caselore.core.records import Audience
from caselore.core.settings.section import Address, Section

Generator = Literal[
    "docusaurus", "gitbook", "hugo", "jekyll", "mkdocs", "obsidian", "sphinx", "vitepress", "none"
]


class SourceSettings(Section):
    """A `[sources.NAME]` table. Keys that are not listed here are checked by the source's kind."""

    model_config = ConfigDict(extra="allow")

    type: str = Field(
        default="files",
        description="The kind of source: a built-in name, or your own as `module:Class`.",
    )
    audience: Audience | None = Field(
        default=None,
        description="`internal` makes everything internal. `public` makes unmarked articles "
        "public, but never a ticket or an article that is marked internal.",
    )
    tags: tuple[str, ...] = Field(default=(), description="Tags added to every document.")

    paths: tuple[str, ...] = Field(
        default=(), description="The folders and files to read. A relative path starts at the home."
    )
    include: tuple[str, ...] = Field(
        default=(), description="Read only the paths that match, written as in `.gitignore`."
    )
    exclude: tuple[str, ...] = Field(
        default=(), description="Leave out the paths that match, written as in `.gitignore`."
    )
    kind: Literal["article", "ticket"] | None = Field(
        default=None, description="What the files hold. By default it is told from each file."
    )
    base_url: Address | None = Field(
        default=None, description="The address at which people read these files."
    )
    columns: dict[str, str] = Field(
        default_factory=dict,
        description="For a ticket export, the column that holds each field of a ticket.",
    )
    date_order: Literal["dmy", "mdy"] | None = Field(
        default=None, description="Whether the day or the month comes first in the files' dates."
    )
    encoding: str | None = Field(
        default=None, description="The encoding of text files that do not name their own."
    )
    generator: Generator | None = Field(
        default=None,
        description="The site generator whose rules give pages their addresses. By "
        "default it is told from the generator's configuration file.",
    )
    built_site: str | None = Field(
        default=None,
        description="The built site, which gives the pages' addresses and tells which are "
        "published: its folder, its sitemap's file or its address. By default, a build or a "
        "sitemap in the source's folder. `none` uses none.",
    )
    versions: Literal["current", "all"] = Field(
        default="current", description="Which releases of a versioned site to read."
    )
    components: dict[str, str] = Field(
        default_factory=dict,
        description="The words that stand for a component or shortcode, by its name, such as "
        '`PlanNote = "{label} needs the {plan} plan."`. Empty text leaves it out.',
    )
    variables: dict[str, str] = Field(
        default_factory=dict,
        description="The values of template variables that the folder does not define, such as "
        '`"site.support_email" = "help@example.com"`.',
    )

    url: Address | None = Field(default=None, description="The address of the site or service.")
    requests_per_second: float = Field(
        default=2, gt=0, description="The most requests that are sent to it in a second."
    )
    retries: int = Field(
        default=3,
        ge=0,
        le=10,
        description="How often a request is repeated after a server error or a broken connection.",
    )

    @property
    def secrets(self) -> list[str]:
        """The names of the environment variables that the source signs in with."""
        return []

    @model_validator(mode="after")
    def _check_address(self) -> Self:
        if self.url is None:
            return self
        address = urlsplit(self.url)
        if address.username or address.password:
            raise ValueError("secrets come from the environment, so leave them out of the url")
        is_local = address.hostname in ("127.0.0.1", "localhost", "::1")
        if self.secrets and address.scheme != "https" and not is_local:
            raise ValueError("signing in needs a url that starts with https://")
        return self
