"""Settings for the HTTP server and the query log."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from caselore.core.settings.section import Section


def _check_origin(origin: str) -> str:
    origin = origin.lower().removesuffix("/")
    if not re.fullmatch(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d+)?", origin):
        raise ValueError("give a scheme and a host with no path, such as https://help.example.com")
    return origin


Origin = Annotated[str, AfterValidator(_check_origin)]


class ServerSettings(Section):
    host: str = Field(default="127.0.0.1", min_length=1)
    port: int = Field(default=8765, ge=0, le=65535)  # 0: any free port
    allowed_origins: tuple[Origin, ...] = ()  # sites whose scripts may call the API with a key
    frame_origins: tuple[Origin, ...] = ()  # sites that may show the console in a frame
    requests_per_minute: int = Field(default=600, ge=0)  # for each key; 0: no limit
    concurrent_searches: int = Field(default=2, ge=1)
    concurrent_answers: int = Field(default=4, ge=1)
    max_waiting: int = Field(default=64, ge=0)  # searches and answers each have a queue this long
    shutdown_seconds: int = Field(default=75, ge=1)


class LogSettings(Section):
    enabled: bool = True
    retention_days: float = Field(default=90, gt=0)
