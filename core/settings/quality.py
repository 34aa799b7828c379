"""Settings for quality reports and the gate."""

from pydantic import Field

from caselore.core.settings.section import Address, Section


class QualitySettings(Section):
    dataset: str | None = Field(
        default=None,
        min_length=1,
        description='Labelled questions: "mined", or a file. A relative path starts at the home.',
    )
    gate: bool = Field(
        default=True,
        description="Refuse an ingest that makes search worse. Takes effect once `dataset` is set.",
    )
    gate_tolerance: float = Field(
        default=0.03, ge=0, le=1, description="The fall in recall@5 that still passes the gate."
    )
    gate_removal_days: float = Field(
        default=3,
        ge=0,
        le=3650,
        description="Days for which a removed article counts as a miss. With 0, it never does.",
    )
    keep_reports: int = Field(
        default=30,
        ge=1,
        description="How many reports are kept whole. Older ones keep only scores.",
    )
    answer_questions: int = Field(
        default=300, ge=1, description="The most questions whose answers `eval` scores."
    )
    score_generated: bool = Field(
        default=False,
        description="Score the language model's answers, at one request for each question. "
        "Otherwise `eval` scores quoted answers.",
    )
    backtest_tickets: int = Field(
        default=100, ge=1, le=2000, description="How many solved tickets a backtest tries."
    )

    judge_model: str | None = Field(
        default=None, description="The language model with which RAGAS judges answers."
    )
    judge_endpoint: Address | None = Field(
        default=None, description="The judge's OpenAI-compatible address, if not `llm.endpoint`."
    )
    judge_questions: int = Field(
        default=100, ge=1, description="The most questions that `eval` has judged."
    )
    judge_concurrency: int = Field(
        default=4, ge=1, le=64, description="How many requests the judge gets at a time."
    )
    judge_max_tokens: int = Field(
        default=2048, ge=64, description="The longest reply of the judge, thinking apart."
    )
    judge_timeout_seconds: float = Field(
        default=120, gt=0, description="How long to wait for one reply of the judge, with retries."
    )
