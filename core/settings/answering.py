"""Settings for answers and for the language model that may write them."""

from pydantic import Field

from caselore.core.settings.section import Address, Section


class AnswerSettings(Section):
    min_confidence: float = Field(default=0.5, ge=0, le=1)
    passages: int = Field(default=4, ge=1, le=20)
    similar_tickets: int = Field(default=3, ge=0, le=20)
    second_look: bool = True  # let the reranker weigh in on which passage leads
    verifier: str = "cross-encoder/nli-deberta-v3-xsmall"  # "none": compare wording only
    greeting: str = "Hello,"  # of a reply to a customer
    sign_off: str = "If that does not solve it, just reply and we will take another look."


class LlmSettings(Section):
    model: str | None = None  # "local", or a model's name at `endpoint`
    endpoint: Address | None = None
    local_model: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    context_tokens: int = Field(default=4096, ge=512)
    answer_tokens: int = Field(default=300, ge=16)
    timeout_seconds: float = Field(default=60, gt=0)
    reasoning: bool = False  # the model thinks before it answers, and needs tokens for that
