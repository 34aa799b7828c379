"""Settings for reading files and for redacting customers' text."""

from typing import Literal

from pydantic import Field

from caselore.core.settings.section import Section

RedactionKind = Literal["secret", "card", "iban", "email", "phone"]


class RedactionSettings(Section):
    off: tuple[RedactionKind, ...] = ()
    patterns: dict[str, str] = Field(default_factory=dict)  # label: regular expression


class ReadingSettings(Section):
    max_file_mb: int = Field(default=1024, ge=1)
    max_unpacked_mb: int = Field(default=2048, ge=1)
    max_nesting: int = Field(default=8, ge=1)
    timeout_seconds: float = Field(default=120, gt=0)
