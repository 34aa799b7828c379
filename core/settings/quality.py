"""Settings for quality reports and the gate."""

from pydantic import Field

from caselore.core.settings.section import Address, Section


class QualitySettings(Section):
    # "mined", or a file of labelled questions; a relative path starts at the home.
    dataset: str | None = Field(default=None, min_length=1)
    gate: bool = True  # takes effect once `dataset` is set
    gate_tolerance: float = Field(default=0.03, ge=0, le=1)
    gate_removal_days: float = Field(default=3, ge=0, le=3650)
    keep_reports: int = Field(default=30, ge=1)

    judge_model: str | None = None
    judge_endpoint: Address | None = None  # None: llm.endpoint
    judge_questions: int = Field(default=100, ge=1)
    judge_concurrency: int = Field(default=4, ge=1, le=64)
    judge_timeout_seconds: float = Field(default=120, gt=0)
