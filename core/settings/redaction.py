"""Settings for redacting customers' text: the `[redaction]` table."""

import re
from typing import Literal

from pydantic import Field, field_validator

from caselore.core.settings.section import Section

RedactionKind = Literal["secret", "card", "iban", "email", "phone", "name", "identity"]


class RedactionSettings(Section):
    off: tuple[RedactionKind, ...] = Field(default=(), description="Kinds to leave unmasked.")
    patterns: dict[str, str] = Field(
        default_factory=dict,
        description="Further regular expressions to mask, by label. `member` masks as [MEMBER].",
    )
    phone_regions: tuple[str, ...] = Field(
        default=(),
        description="Your customers' countries, as two-letter codes such as GB. A number that is "
        "valid in one of them is masked however it is written, with or without a label.",
    )

    @field_validator("phone_regions")
    @classmethod
    def _check_regions(cls, written: tuple[str, ...]) -> tuple[str, ...]:
        from phonenumbers import SUPPORTED_REGIONS

        regions = {"GB" if code == "UK" else code for code in (w.strip().upper() for w in written)}
        if unknown := sorted(regions - SUPPORTED_REGIONS):
            raise ValueError(f"{unknown[0]} is not a two-letter country code, such as GB or US")
        return tuple(sorted(regions))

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
