"""Settings for answers, for learning from corrections, and for the language model."""

from urllib.parse import urlsplit

from pydantic import Field

from caselore.core.settings.section import Address, Section


class AnswerSettings(Section):
    min_confidence: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="A question with less confidence than this is declined.",
    )
    draft_confidence: float = Field(
        default=0.68,
        ge=0,
        le=1,
        description="With less confidence than this, no draft is quoted, and the rep chooses "
        "the article.",
    )
    sure_confidence: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="An answer with this much confidence is marked `sure`. "
        "Left out, the fitted value is used, which is about 0.85.",
    )
    public_min_confidence: float = Field(
        default=0.7,
        ge=0,
        le=1,
        description="The least confidence for a public key, which has no rep to check a guess.",
    )
    passages: int = Field(
        default=4,
        ge=1,
        le=20,
        description="Close articles are listed as sources up to this many in all.",
    )
    similar_tickets: int = Field(
        default=3, ge=0, le=20, description="The most solved tickets to list."
    )
    guidance: str = Field(
        default="",
        max_length=4000,
        description="The team's tone and rules for a language model, in plain words.",
    )
    greeting: str = Field(
        default="Hello,",
        description="A draft's first line, in which `{name}` stands for the customer's first name. "
        "Left out, it follows the answer's language.",
    )
    sign_off: str = Field(
        default="If that does not solve it, just reply and we will take another look.",
        description="A draft's last line. Left out, it follows the answer's language.",
    )


class LearningSettings(Section):
    enabled: bool = Field(
        default=True,
        description="Learn from votes and solved tickets, and use approved replies. "
        "Turning this off deletes nothing.",
    )


class LlmSettings(Section):
    model: str | None = Field(
        default=None, description="A model's name at `endpoint`, or `none` for quoted answers."
    )
    endpoint: Address | None = Field(default=None, description="An OpenAI-compatible address.")
    context_tokens: int | None = Field(
        default=None,
        ge=512,
        description="The most of the model's window to use. Left out, the endpoint is asked.",
    )
    answer_tokens: int = Field(
        default=1000, ge=16, description="The longest reply that it may write, thinking apart."
    )
    timeout_seconds: float = Field(
        default=60, gt=0, description="The time allowed for each request to the model."
    )
    reasoning: bool = Field(
        default=True,
        description="Leave the model room to think: an eighth of its window, up to 8,192 tokens.",
    )
    reasoning_effort: str | None = Field(
        default=None, description="How hard it thinks, in the endpoint's words, such as `low`."
    )
    temperature: float | None = Field(
        default=None, ge=0, le=2, description="Left out, the model's own default is used."
    )
    concurrent_requests: int = Field(
        default=64,
        ge=1,
        description="The most requests that a process has open. Notes and public keys get half.",
    )
    daily_tokens: int | None = Field(
        default=None,
        ge=1,
        description="Once this many tokens are spent in a UTC day, answers are quoted. "
        "The last tenth is kept for reps.",
    )

    @property
    def is_local(self) -> bool:
        """Whether the endpoint is on this machine."""
        return urlsplit(self.endpoint or "").hostname in ("127.0.0.1", "localhost", "::1")
