"""Settings for reading files and for redacting customers' text."""

import re
from typing import Literal

from pydantic import Field, field_validator

from caselore.core.settings.section import Section

RedactionKind = Literal["secret", "card", "iban", "email", "phone"]


class RedactionSettings(Section):
    off: tuple[RedactionKind, ...] = ()
    patterns: dict[str, str] = Field(default_factory=dict)  # label: regular expression

    @field_validator("patterns")
    @classmethod
    def _check_patterns(cls, patterns: dict[str, str]) -> dict[str, str]:
        for label, pattern in patterns.items():
            if not re.fullmatch(r"\w[\w -]*", label):
                raise ValueError(f"the label {label!r} may hold only letters, digits, _ and -")
            try:
                matches_nothing = re.fullmatch(pattern, "")
            except (re.error, OverflowError) as error:
                raise ValueError(f"{label} is not a regular expression: {error}") from error
            if matches_nothing:
                raise ValueError(f"{label} matches empty text; use + rather than * or ?")
        return patterns


class ReadingSettings(Section):
    max_file_mb: int = Field(default=1024, ge=1)
    max_unpacked_mb: int = Field(default=2048, ge=1)
    max_nesting: int = Field(default=8, ge=1)
    timeout_seconds: float = Field(default=120, gt=0)
