"""Models on sentence-transformers itself: for GPUs, for exporting, and where an export fails."""

import hashlib
import threading
from collections.abc import Sequence
from typing import Any

import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.core.vectors import Floats, unit_length
from caselore.models.hub import has_gpu, load_pretrained
from caselore.models.onnx_model import ModelKind


def load_torch_model(kind: ModelKind, name: str, *, for_export: bool = False) -> Any:
    # Many checkpoints ask for bfloat16, which is slow on a CPU and changes the vectors.
    options: dict[str, Any] = {"dtype": torch.float32}
    if for_export:
        options["attn_implementation"] = "eager"
    device = "cuda" if not for_export and has_gpu() else "cpu"
    loader: Any = SentenceTransformer if kind == "encoder" else CrossEncoder
    return load_pretrained(loader, name, device=device, model_kwargs=options).eval()


def describe(kind: ModelKind, model: Any) -> dict[str, Any]:
    limit = model.max_seq_length
    tokenizer = model.tokenizer
    count_special = getattr(tokenizer, "num_special_tokens_to_add", lambda: 0)
    facts = {
        "max_tokens": int(limit) if limit and limit < 1_000_000 else 512,
        "special_tokens": count_special(),
    }
    if kind == "cross-encoder":
        return facts
    return {
        **facts,
        "digest": _digest(model),
        "query_prompt": _prompt(model, "query"),
        "document_prompt": _prompt(model, "document", "passage", "corpus"),
    }


def _prompt(model: Any, *names: str) -> str:
    found = (model.prompts.get(name) for name in (*names, model.default_prompt_name))
    return next((prompt for prompt in found if prompt), "")


def _digest(model: Any) -> str:
    """Tell models apart by weights and pooling, since a name can come to mean another model."""
    digest = hashlib.sha256()
    for name, weights in model.named_parameters():
        # A checkpoint may lack BERT's unused pooler, which is then filled at random.
        if ".pooler." not in name:
            digest.update(weights.detach().cpu().contiguous().numpy().tobytes())
    digest.update(repr([m.pooling_mode for m in model if hasattr(m, "pooling_mode")]).encode())
    return digest.hexdigest()[:24]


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
