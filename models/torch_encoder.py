"""A model on sentence-transformers itself: for GPUs, and for models that do not export."""

import threading
from collections.abc import Sequence

from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.core.vectors import Floats, unit_length
from caselore.models.torch_models import describe, load_torch_model


class TorchEncoder:
    def __init__(self, settings: EmbeddingSettings) -> None:
        self._model = load_torch_model("encoder", settings.model)
        self._turn = threading.Lock()  # the tokenizer's options change with every call
        own, given = describe("encoder", self._model), settings.model_dump(exclude_none=True)
        self._query_prompt: str = given.get("query_prompt", own["query_prompt"])
        self._document_prompt: str = given.get("document_prompt", own["document_prompt"])
        self.identity = f"{own['digest']}:{self._document_prompt}"
        self.max_tokens: int = (
            own["max_tokens"] - own["special_tokens"] - self.count_tokens(self._document_prompt)
        )

    def count_tokens(self, text: str) -> int:
        with self._turn:
            return len(self._model.tokenizer.encode(text, add_special_tokens=False))

    def embed_documents(self, texts: Sequence[str]) -> Floats:
        with self._turn:
            return unit_length(self._model.encode_document([*texts], prompt=self._document_prompt))

    def embed_queries(self, texts: Sequence[str]) -> Floats:
        with self._turn:
            return unit_length(self._model.encode_query([*texts], prompt=self._query_prompt))
