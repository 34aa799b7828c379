"""The reranker: a model that scores a pair of texts."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from caselore.core.vectors import Floats
from caselore.models.hub import canonical_name, has_gpu
from caselore.models.onnx_model import load_exported

Pairs = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class CrossEncoder:
    logits: Callable[[Pairs], Floats]  # a row for each pair


_loaded: dict[str, CrossEncoder] = {}
_loading = threading.Lock()


def load_cross_encoder(name: str) -> CrossEncoder:
    """Load a cross-encoder once per process."""
    if name not in _loaded:
        with _loading:
            if name not in _loaded:
                _loaded[name] = _create(canonical_name(name))
    return _loaded[name]


def _create(name: str) -> CrossEncoder:
    if not has_gpu() and (exported := load_exported("cross-encoder", name, quantise=True)):
        return CrossEncoder(exported.run)
    import torch

    from caselore.models.torch_models import load_torch_model

    model, turn = load_torch_model("cross-encoder", name), threading.Lock()

    def logits(pairs: Pairs) -> Floats:
        with turn:
            scores = model.predict(list(pairs), activation_fn=torch.nn.Identity())
        return np.asarray(scores, dtype=np.float32).reshape(len(pairs), -1)

    return CrossEncoder(logits)
