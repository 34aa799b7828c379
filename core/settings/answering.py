"""Settings for answers, for learning from corrections, and for the language model."""

from pydantic import Field

from caselore.core.settings.section import Address, Section


class AnswerSettings(Section):
    min_confidence: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="A question with less confidence than this is declined.",
    )
    sure_confidence: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="An answer with this much confidence is marked `sure`. "
        "Left out, the fitted value is used, which is about 0.8.",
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
    verifier: str = Field(
        default="cross-encoder/nli-deberta-v3-xsmall",
        description="The entailment model that checks generated sentences. "
        "With `none`, only their words are compared.",
    )
    greeting: str = Field(
        default="Hello,",
        description="A draft's first line. Left out, it follows the answer's language.",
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
        default=None,
        description="A model's name at `endpoint`, `local`, or `none` for quoted answers.",
    )
    endpoint: Address | None = Field(default=None, description="An OpenAI-compatible address.")
    local_model: str = Field(
        default="HuggingFaceTB/SmolLM2-1.7B-Instruct",
        description="The model that `local` stands for.",
    )
    context_tokens: int = Field(default=4096, ge=512, description="The size of the model's window.")
    answer_tokens: int = Field(
        default=300, ge=16, description="The longest answer that it may write."
    )
    timeout_seconds: float = Field(
        default=60, gt=0, description="The time allowed for a whole answer."
    )
    reasoning: bool = Field(
        default=False,
        description="The model thinks before it answers, and gets 2,048 more tokens for that.",
    )
