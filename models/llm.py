"""The language model that the settings name, if they name one."""

import os
import threading
from functools import lru_cache
from typing import TYPE_CHECKING

from caselore.core.errors import CaseloreError
from caselore.core.settings import Settings
from caselore.core.settings.answering import LlmSettings
from caselore.models.chat import KEY_VARIABLE, ChatModel
from caselore.models.meter import Meter

if TYPE_CHECKING:
    from caselore.models.chat_endpoint import ChatEndpoint

JUDGE_KEY_VARIABLE = "CASELORE_JUDGE_API_KEY"
UNATTENDED_RETRIES = 5  # over about 15 seconds, or as long as the endpoint asks

_loading = threading.Lock()


def is_configured(settings: LlmSettings) -> bool:
    if settings.model == "none" or not (settings.model or settings.endpoint):
        return False
    if not (settings.model and settings.endpoint):
        raise CaseloreError(
            "A language model needs both llm.model and llm.endpoint. To run one on this machine, "
            "serve it with Ollama or llama.cpp, at an endpoint such as http://localhost:11434/v1."
        )
    return True


def load_llm(
    settings: LlmSettings, meter: Meter | None = None, *, is_urgent: bool = True, retries: int = 0
) -> ChatModel | None:
    """The configured model, or None if answers are to be quoted."""
    if not is_configured(settings):
        return None
    return ChatModel(endpoint_for(settings), meter, is_urgent=is_urgent, retries=retries)


def judge_settings(settings: Settings) -> LlmSettings | None:
    """The model that judges answers, or None if there is none."""
    quality = settings.quality
    if quality.judge_model in (None, "", "none"):
        return None
    if not (endpoint := quality.judge_endpoint or settings.llm.endpoint):
        raise CaseloreError(
            "A judge model needs an OpenAI-compatible address, such as http://localhost:11434/v1; "
            "give --judge-endpoint, or set quality.judge_endpoint."
        )
    return LlmSettings(
        model=quality.judge_model,
        endpoint=endpoint,
        temperature=0,
        timeout_seconds=quality.judge_timeout_seconds,
        concurrent_requests=2 * quality.judge_concurrency,  # it is given half
    )


def judge_endpoint(settings: Settings) -> "ChatEndpoint":
    """The judge's connection. It shares the other model's key only at the same address."""
    llm = judge_settings(settings)
    assert llm is not None
    is_shared = llm.endpoint == settings.llm.endpoint and not os.environ.get(JUDGE_KEY_VARIABLE)
    return endpoint_for(llm, KEY_VARIABLE if is_shared else JUDGE_KEY_VARIABLE)


def endpoint_for(settings: LlmSettings, key_variable: str = KEY_VARIABLE) -> "ChatEndpoint":
    """The process's one connection to an endpoint, with all that it has learned of it."""
    with _loading:
        return _connect(settings, os.environ.get(key_variable, "").strip(), key_variable)


@lru_cache(maxsize=4)
def _connect(settings: LlmSettings, key: str, key_variable: str) -> "ChatEndpoint":
    from caselore.models.chat_endpoint import ChatEndpoint  # openai is slow to import

    return ChatEndpoint(settings, key, key_variable)
