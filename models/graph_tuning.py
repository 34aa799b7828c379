"""Rewrites of a torch model that make its exported graph faster, or safer to quantise."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

_BERT_LAYOUTS = {"bert", "roberta", "xlm-roberta", "camembert", "electra"}
_SMOOTHING = {False: 0.5, True: 0.3}  # by whether tokens are levelled too
_GELU_FLOOR = 0.2  # above the size of any negative activation


class _FusedAttention(torch.autograd.Function):
    """Unmasked attention that exports as ONNX Runtime's single fused operator."""

    @staticmethod
    def forward(context: Any, query: Tensor, key: Tensor, value: Tensor, heads: int) -> Tensor:
        split = [part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in (query, key, value)]
        mixed = nn.functional.scaled_dot_product_attention(split[0], split[1], split[2])
        return mixed.transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: Any, query: Any, key: Any, value: Any, heads: int) -> Any:
        node = graph.op("com.microsoft::MultiHeadAttention", query, key, value, num_heads_i=heads)
        return node.setType(query.type())


class _Layer(nn.Module):
    """A BERT layer for one unpadded text, optionally computed for its first token alone."""

    def __init__(self, layer: Any, first_token_only: bool) -> None:
        super().__init__()
        self.layer: Any = layer
        self.first_token_only = first_token_only

    def forward(self, hidden: Tensor) -> Any:
        attention = self.layer.attention.self
        wanted = hidden[:, :1] if self.first_token_only else hidden
        fused: Any = _FusedAttention.apply
        mixed = fused(
            attention.query(wanted),
            attention.key(hidden),
            attention.value(hidden),
            attention.num_attention_heads,
        )
        attended = self.layer.attention.output(mixed, wanted)
        return self.layer.output(self.layer.intermediate(attended), attended)


class _Stack(nn.Module):
    def __init__(self, layers: list[nn.Module]) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, hidden_states: Tensor, *_: Any, **__: Any) -> Any:
        from transformers.modeling_outputs import BaseModelOutputWithPastAndCrossAttentions

        return BaseModelOutputWithPastAndCrossAttentions(self.layers(hidden_states))


def fuse_attention(transformer: Any, *, first_token_only: bool) -> None:
    """Speed up a BERT-style model; leave any other as it is.

    When only the first token is pooled, the last layer need not compute the others.
    """
    config = transformer.config
    positions = getattr(config, "position_embedding_type", "absolute")
    if config.model_type not in _BERT_LAYOUTS or positions != "absolute":
        return
    *early, last = transformer.encoder.layer
    transformer.encoder = _Stack(
        [*(_Layer(layer, False) for layer in early), _Layer(last, first_token_only)]
    )


def _token_peaks(hidden: Tensor) -> Tensor:
    return hidden.amax(dim=-1, keepdim=True).clamp(min=_GELU_FLOOR)


def _levels_tokens(linear: nn.Linear) -> bool:
    """A feed-forward layer's output side sees a few tokens that dwarf all the others."""
    return linear.in_features >= 2 * linear.out_features > 64


class _Smoothed(nn.Module):
    def __init__(self, linear: nn.Linear, input_peaks: Tensor) -> None:
        super().__init__()
        self.levels_tokens = _levels_tokens(linear)
        strength, weight = _SMOOTHING[self.levels_tokens], linear.weight.detach()
        weight_peaks = weight.abs().amax(dim=0).clamp(min=1e-4)
        scale = input_peaks.clamp(min=1e-2) ** strength / weight_peaks ** (1 - strength)
        self.shrink = nn.Parameter(1 / scale)
        self.weight = nn.Parameter((weight * scale).T.contiguous())
        self.bias = linear.bias

    def forward(self, hidden: Tensor) -> Any:
        hidden = hidden * self.shrink
        if self.levels_tokens:
            peaks = _token_peaks(hidden)
            product = ((hidden / peaks) @ self.weight) * peaks
        else:
            product = hidden @ self.weight
        return product if self.bias is None else product + self.bias


def smooth_outliers(model: nn.Module, run_samples: Callable[[], object]) -> None:
    """Move each linear layer's outlying input channels into its weights (SmoothQuant).

    The float result is unchanged, but int8 no longer spends its range on a few huge values.
    """
    linears = {name: m for name, m in model.named_modules() if isinstance(m, nn.Linear)}
    peaks: dict[str, Tensor] = {}

    def record(name: str, linear: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        rows = inputs[0].reshape(-1, linear.in_features)
        seen = (rows / _token_peaks(rows) if _levels_tokens(linear) else rows).abs().amax(dim=0)
        peaks[name] = torch.maximum(peaks.get(name, seen), seen)

    hooks = [m.register_forward_pre_hook(partial(record, name)) for name, m in linears.items()]
    with torch.no_grad():
        run_samples()
    for hook in hooks:
        hook.remove()
    for name, peak in peaks.items():
        model.set_submodule(name, _Smoothed(linears[name], peak))
