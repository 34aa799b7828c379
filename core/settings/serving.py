"""Settings for the HTTP server and the query log."""

from pydantic import Field

from caselore.core.settings.section import Section


class ServerSettings(Section):
    pass


class LogSettings(Section):
    enabled: bool = True
    retention_days: float = Field(default=90, gt=0)
