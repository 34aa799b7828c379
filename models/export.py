"""The child process that exports a model to ONNX, and keeps an export only if it is faithful."""

import copy
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic

from caselore.core.errors import ModelError
from caselore.models import sample_texts
from caselore.models.graph_tuning import fuse_attention, smooth_outliers
from caselore.models.onnx_model import MODEL_NOT_LOADED, ModelInput, ModelKind, OnnxModel
from caselore.models.torch_models import describe, load_torch_model

# The lowest cosine with the original's vector, and the largest change in a logit.
_LOWEST_COSINE = {"float32": 0.9999, "int8": 0.99}
_LOGIT_TOLERANCE = {"float32": 0.01, "int8": 0.4}


class _Pipeline(torch.nn.Module):
    """All of a model's modules, pooling included, for one unpadded text."""

    def __init__(self, model: Any, kind: ModelKind) -> None:
        super().__init__()
        self.model: Any = model
        self.output = "sentence_embedding" if kind == "encoder" else "scores"

    def forward(self, input_ids: torch.Tensor, token_type_ids: torch.Tensor | None = None) -> Any:
        features = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}
        if token_type_ids is not None:
            features["token_type_ids"] = token_type_ids
        return self.model(features)[self.output]


def export(kind: ModelKind, name: str, precision: str, folder: Path) -> None:
    model = load_torch_model(kind, name, for_export=True)
    facts = describe(kind, model)
    inputs, expected = _reference(kind, model, facts)
    reason = "its results differ on ONNX Runtime"
    for tried, fused in _attempts(precision):
        try:
            model.tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
            _write_graph(copy.deepcopy(model), kind, tried, fused, folder)
            found = OnnxModel(folder, facts).run(inputs)
        except (MemoryError, OSError):
            raise
        except Exception as error:  # noqa: BLE001 - any fault in tracing means "does not export"
            reason = f"it does not export ({str(error).strip().partition(chr(10))[0][:160]})"
            continue
        if _is_faithful(kind, tried, found, expected):
            facts |= {"precision": tried, "fused": fused}
            break
    else:
        facts = {"not_exported": reason}
        for file in folder.iterdir():
            file.unlink()
    (folder / "model.json").write_text(json.dumps(facts))


def _attempts(precision: str) -> Iterator[tuple[str, bool]]:
    """From the fastest form to the plainest."""
    if precision == "int8":
        yield "int8", True
    yield "float32", True
    yield "float32", False


def _reference(kind: ModelKind, model: Any, facts: dict[str, Any]) -> tuple[list[ModelInput], Any]:
    if kind == "cross-encoder":
        pairs: list[ModelInput] = [*sample_texts.CHECK_PAIRS]
        logits = model.predict(pairs, activation_fn=torch.nn.Identity())
        return pairs, np.reshape(logits, (len(pairs), -1))
    texts = list(sample_texts.CHECK)
    prompted: list[ModelInput] = [
        facts[prompt] + text for prompt in ("query_prompt", "document_prompt") for text in texts
    ]
    queries = model.encode_query(texts, prompt=facts["query_prompt"])
    documents = model.encode_document(texts, prompt=facts["document_prompt"])
    return prompted, np.vstack([queries, documents])


def _is_faithful(kind: ModelKind, precision: str, found: Any, expected: Any) -> bool:
    if found.shape != expected.shape:
        return False
    if kind == "cross-encoder":
        return bool(np.abs(found - expected).max() <= _LOGIT_TOLERANCE[precision])
    lengths = np.linalg.norm(found, axis=1) * np.linalg.norm(expected, axis=1)
    return bool(((found * expected).sum(axis=1) / lengths).min() >= _LOWEST_COSINE[precision])


def _write_graph(model: Any, kind: ModelKind, precision: str, fused: bool, folder: Path) -> None:
    def tokens(sample: ModelInput) -> dict[str, torch.Tensor]:
        texts = (sample,) if isinstance(sample, str) else sample
        encoded = model.tokenizer(*texts, truncation=True, return_tensors="pt")
        return {name: encoded[name] for name in ("input_ids", "token_type_ids") if name in encoded}

    samples = sample_texts.CALIBRATION if kind == "encoder" else sample_texts.CALIBRATION_PAIRS
    pipeline = _Pipeline(model, kind).eval()
    if fused:
        pooling = [module.pooling_mode for module in model if hasattr(module, "pooling_mode")]
        first_token_only = kind == "cross-encoder" or pooling == ["cls"]
        fuse_attention(model[0].auto_model.base_model, first_token_only=first_token_only)
    if precision == "int8":
        smooth_outliers(pipeline, lambda: [pipeline(**tokens(sample)) for sample in samples])
    example = tokens(samples[0])
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        graph = Path(scratch, "float32.onnx")
        torch.onnx.export(
            pipeline,
            tuple(example.values()),
            str(graph),
            input_names=list(example),
            dynamic_axes={name: {1: "tokens"} for name in example},
            opset_version=17,
            dynamo=False,
        )
        _optimise(_quantise(graph) if precision == "int8" else graph, folder)


def _quantise(graph: Path) -> Path:
    quantised = graph.with_name("int8.onnx")
    quantize_dynamic(
        graph,
        quantised,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,  # without VNNI, x86 overflows on full 8-bit weights
        extra_options={"DefaultTensorType": 1},
    )
    return quantised


def _optimise(graph: Path, folder: Path) -> None:
    """Optimise once, and keep the weights in a file of their own, which loads by mapping."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(folder / "model.onnx")
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", "weights.bin"
    )
    onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])


if __name__ == "__main__":
    try:
        export(cast(ModelKind, sys.argv[1]), sys.argv[2], sys.argv[3], Path(sys.argv[4]))
    except ModelError as failure:
        print(failure)
        sys.exit(MODEL_NOT_LOADED)
