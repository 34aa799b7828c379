"""The language model that the settings name, if they name one."""

import os
import threading
from functools import lru_cache
from typing import TYPE_CHECKING

from caselore.core.errors import CaseloreError
from caselore.core.settings.answering import LlmSettings
from caselore.models.chat import KEY_VARIABLE, ChatModel, Meter

if TYPE_CHECKING:
    from caselore.models.chat_endpoint import ChatEndpoint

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
    settings: LlmSettings, meter: Meter | None = None, *, is_urgent: bool = True
) -> ChatModel | None:
    """The configured model, or None if answers are to be quoted."""
    if not is_configured(settings):
        return None
    return ChatModel(
        endpoint_for(settings, os.environ.get(KEY_VARIABLE)), meter, is_urgent=is_urgent
    )


def endpoint_for(settings: LlmSettings, key: str | None) -> "ChatEndpoint":
    """The process's one connection to an endpoint, with all that it has learned of it."""
    with _loading:
        return _connect(settings, key)


@lru_cache(maxsize=4)
def _connect(settings: LlmSettings, key: str | None) -> "ChatEndpoint":
    from caselore.models.chat_endpoint import ChatEndpoint  # openai is slow to import

    return ChatEndpoint(settings, key)
