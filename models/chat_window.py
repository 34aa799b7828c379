"""The size of a language model's window, as it was set, is reported, or shows in a refusal."""

import asyncio
import re
from contextlib import suppress
from typing import Any

import openai

from caselore.core.settings.answering import LlmSettings
from caselore.models.endpoint_encoder import estimate_tokens as count_tokens

__all__ = ["Window", "count_tokens"]

_UNREPORTED = 65_536  # hosted models have at least this, and a smaller one says so when it refuses
_OLLAMA_SMALLEST = 4096
_SECONDS = 3
_LISTED_AS = ("max_model_len", "context_length", "context_window", "max_input_tokens")
_STATED = re.compile(r"(?i)(?:n_ctx\W+|(?:length|size|window)(?: is| of)? \(?|> )(\d{3,7})\b")
_MOST_CHARACTERS_A_TOKEN = 8  # English has about four
_LEAST_CUT_TOKENS = 1000  # a smaller count is rather a server that leaves out what it had cached


class Window:
    def __init__(self, client: openai.AsyncOpenAI, settings: LlmSettings) -> None:
        self.tokens = settings.context_tokens or _UNREPORTED
        self._client, self._model = client, settings.model
        self._is_known = self._is_asked = settings.context_tokens is not None
        self._asking = asyncio.Lock()

    async def discover(self) -> None:
        """Ask the endpoint, once. Ollama is asked until it has loaded the model."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS), self._asking:
                if not self._is_asked:
                    await self._ask()

    def shrink(self, refusal: str, sent: int) -> None:
        """Take the size that a refusal states. Failing that, halve what was sent."""
        stated = _STATED.search(refusal)
        if stated and int(stated[1]) < self.tokens:
            self.tokens = int(stated[1])
        else:
            self.tokens = min(self.tokens, max(sent // 2, _OLLAMA_SMALLEST // 2))
        self._is_known = self._is_asked = True

    def has_cut(self, characters: int, counted: int) -> bool:
        """Whether the server silently dropped part of a prompt. If so, the window shrinks."""
        is_short = _LEAST_CUT_TOKENS <= counted < characters / _MOST_CHARACTERS_A_TOKEN
        if self._is_known or not is_short:
            return False
        self.tokens, self._is_asked = min(self.tokens, max(counted, _OLLAMA_SMALLEST)), True
        return True

    async def _ask(self) -> None:
        self._is_asked = True
        listed = self._own_entry(await self._get("models"), "data", "id")
        size = next((listed[name] for name in _LISTED_AS if listed.get(name)), None)
        is_self_hosted = listed.get("owned_by") in ("library", "llamacpp")
        if not size and (is_self_hosted or self._client.base_url.scheme == "http"):
            root = str(self._client.base_url).removesuffix("/").removesuffix("/v1")
            llama_cpp = (await self._get(f"{root}/props")).get("default_generation_settings")
            if isinstance(llama_cpp, dict):
                size = llama_cpp.get("n_ctx")
            elif "models" in (ollama := await self._get(f"{root}/api/ps")):
                size = self._own_entry(ollama, "models", "name").get("context_length")
                self.tokens, self._is_asked = _OLLAMA_SMALLEST, bool(size)
        if isinstance(size, int) and size > 0:
            self.tokens, self._is_known = size, True

    def _own_entry(self, listing: dict[str, Any], field: str, key: str) -> dict[str, Any]:
        entries = (entry for entry in listing.get(field) or () if isinstance(entry, dict))
        return next(
            (e for e in entries if e.get(key) in (self._model, f"{self._model}:latest")), {}
        )

    async def _get(self, path: str) -> dict[str, Any]:
        try:
            body = await self._client.get(path, cast_to=object)
        except openai.APIConnectionError:
            self._is_asked = False  # it may be up by the next question
            return {}
        except (openai.APIError, ValueError):
            return {}
        return body if isinstance(body, dict) else {}
