"""A sentence-transformers model on ONNX Runtime."""

from collections.abc import Sequence
from functools import cached_property

from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.core.vectors import Floats, unit_length
from caselore.models.onnx_model import OnnxModel


class OnnxEncoder:
    def __init__(self, model: OnnxModel, settings: EmbeddingSettings) -> None:
        self._model = model
        own, given = model.facts, settings.model_dump(exclude_none=True)
        self._query_prompt: str = given.get("query_prompt", own["query_prompt"])
        self._document_prompt: str = given.get("document_prompt", own["document_prompt"])
        self.identity = f"{own['digest']}:{self._document_prompt}"

    @cached_property
    def max_tokens(self) -> int:
        limit: int = self._model.facts["max_tokens"] - self._model.facts["special_tokens"]
        return limit - self.count_tokens(self._document_prompt)

    def count_tokens(self, text: str) -> int:
        return self._model.count_tokens(text)

    def embed_documents(self, texts: Sequence[str]) -> Floats:
        return unit_length(self._model.run([self._document_prompt + text for text in texts]))

    def embed_queries(self, texts: Sequence[str]) -> Floats:
        return unit_length(self._model.run([self._query_prompt + text for text in texts]))
