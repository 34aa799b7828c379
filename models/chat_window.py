"""The size of a language model's window, as it was set, is reported, or shows in a refusal."""

import asyncio
import math
import re
import time
from typing import Any

import openai

from caselore.core.settings.answering import LlmSettings

_UNREPORTED = 65_536  # hosted models have at least this, and a smaller one says so when it refuses
_OLLAMA_SMALLEST = 4096
_SECONDS = 3
_KEPT_SECONDS = 600  # a server may be started again with another window
_LISTED_AS = ("max_model_len", "context_length", "context_window", "max_input_tokens")
_STATED = re.compile(
    r"(?i)(?:n_ctx\W+|(?:length|size|window)(?: is| of)?(?: only)? \(?|> )(\d{3,7})\b"
)
_LEAST_CUT_TOKENS = 1000  # a smaller count is rather a server that leaves out what it had cached
# Characters for each token that was counted. English has between four and five.
_UNLIKELY_RATIO = 5.5
_IMPOSSIBLE_RATIO = 8


class Window:
    def __init__(self, client: openai.AsyncOpenAI, settings: LlmSettings) -> None:
        self.tokens = settings.context_tokens or _UNREPORTED
        self._client, self._model = client, settings.model
        self._limit = settings.context_tokens  # the setting, or the size at which a prompt was cut
        self._is_reported = False
        self._ask_again_at = -math.inf
        self._asking = asyncio.Lock()

    async def discover(self) -> None:
        """Ask the endpoint, unless it has answered lately."""
        async with self._asking:
            if time.monotonic() < self._ask_again_at:
                return
            try:
                async with asyncio.timeout(_SECONDS):
                    await self._ask()
            except TimeoutError:
                self._ask_again_at = time.monotonic() + _KEPT_SECONDS / 10
            except openai.APIConnectionError:
                return  # it may be up by the next request

    def shrink(self, refusal: str, sent: int) -> None:
        """Make the window smaller than a refused request, of `sent` tokens by our estimate."""
        stated = _STATED.search(refusal)
        size = int(stated[1]) if stated else sent // 2
        # A request that should have fitted shows that our estimate runs low for this text.
        self.tokens = min(self.tokens, size if size < sent else sent * 3 // 4)
        self._ask_again_at = time.monotonic() + _KEPT_SECONDS

    def has_cut(self, characters: int, estimate: int, counted: int) -> bool:
        """Whether the server silently dropped part of a prompt. If so, the window shrinks."""
        if counted < _LEAST_CUT_TOKENS or (self._is_reported and estimate <= self.tokens):
            return False
        # Ollama keeps half of its window and a few tokens, and windows are round numbers.
        is_round = (counted + 4) % 512 <= 12
        if characters / counted <= (_UNLIKELY_RATIO if is_round else _IMPOSSIBLE_RATIO):
            return False
        if not self._is_reported:
            self.tokens = self._limit = min(self.tokens, max(counted, _OLLAMA_SMALLEST))
        return True

    async def _ask(self) -> None:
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
                if not size:  # it tells once it has loaded the model, so it is asked again
                    self.tokens, self._is_reported = self._limit or _OLLAMA_SMALLEST, False
                    return
        reported = size if isinstance(size, int) and size > 0 else None
        self.tokens = min(filter(None, (reported, self._limit)), default=_UNREPORTED)
        self._is_reported = reported is not None
        self._ask_again_at = time.monotonic() + _KEPT_SECONDS

    def _own_entry(self, listing: dict[str, Any], field: str, key: str) -> dict[str, Any]:
        entries = listing.get(field)
        names = (self._model, f"{self._model}:latest")
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, dict) and entry.get(key) in names:
                return entry
        return {}

    async def _get(self, path: str) -> dict[str, Any]:
        try:
            body = await self._client.get(path, cast_to=object)
        except (openai.APIStatusError, ValueError):
            return {}
        return body if isinstance(body, dict) else {}
