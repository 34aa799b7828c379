"""The child process that exports a model to ONNX, and keeps an export only if it is faithful."""

import copy
import json
import os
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
from caselore.core.garbage import collect_less_often
from caselore.models.graph_tuning import fuse_attention, smooth_outliers
from caselore.models.onnx_model import MODEL_NOT_LOADED, ModelInput, ModelKind, OnnxModel
from caselore.models.torch_models import describe, load_torch_model

CALIBRATION = (
    "How do I reset my password?",
    "error 401",
    "Billing > Invoices\nInvoices are issued on the 1st of each month and are due within 30 days. "
    "To change the VAT number, open Settings, choose Billing, and press Edit. A refund of $49.99 "
    "takes 5-10 business days to reach your card.",
    "Install the desktop app\n1. Download the installer (64-bit).\n2. Run it as an administrator."
    "\n3. When asked, enter your licence key.\n\nIf Windows shows 0x80070005, turn off the "
    "antivirus scanner and try again. Version 3.10.2 or later is required on macOS.",
    "Hi team,\n\nsince yesterday's update NOTHING syncs!! I've tried logging out, clearing the "
    "cache, even a different phone. We have 40 people who can't work. Please help asap.\n\nThanks",
    "2026-01-07 09:14:55,120 ERROR [main] org.example.db.Pool: Connection refused (port=5432)\n"
    "java.lang.IllegalStateException: pool is closed\n\tat org.example.db.Pool.get(Pool.java:88)\n"
    "\tat org.example.App.run(App.java:214)\nCaused by: java.net.SocketTimeoutException",
    "Plan | Seats | Storage | Price\nStarter | 5 | 10 GB | €12\nTeam | 50 | 1 TB | €99\n"
    "Enterprise | unlimited | custom | ask sales",
    'curl -X POST https://api.example.com/v2/items -H "Accept: application/json" '
    '-d \'{"name": "<item-name>", "tags": ["a", "b"]}\'\n\nfor (i = 0; i < n; i++) { x += y[i]; }',
    "An applicant who disagrees with the decision may appeal in writing within sixty days. The "
    "tribunal shall consider whether the evidence was sufficient, and may remit the case. Nothing "
    "in this section limits any right conferred by statute, nor the duty to keep records.",
    "In a randomised trial of 212 adults, the treated group had lower blood pressure than controls "
    "(mean difference 4.1 mmHg, 95% CI 2.0 to 6.2; p < 0.001). Protein expression in liver cells "
    "was unchanged, which suggests that the mechanism is not metabolic.",
    "We went hiking last weekend and the kids loved it, although it rained the whole way back. "
    "Next summer I'd like to visit my sister in Lisbon and finally learn to surf.",
    "Die Lieferung dauert zwei Werktage. La facture est envoyée par courriel. 订单付款后寄出。"
    "Гарантия действует два года. パスワードを変更してください。",
)
CALIBRATION_PAIRS = tuple(
    (question, text)
    for question in (CALIBRATION[0], "Refunds reach your card within ten days.")
    for text in CALIBRATION
)

CHECK = (
    "printer offline",
    "  Why was I charged TWICE for order #88231?  ",
    "Sign-in > Single sign-on\nAsk your administrator to upload the new SAML certificate, then "
    "sign in again. Error SSO-17 means that the clock on the server is more than 5 minutes off.",
    "Le café où nous déjeunons est fermé; 환불은 칠 일 이내에 처리됩니다.",
    # Longer than most models take, so that truncation is checked too.
    " ".join(f"Step {n}: open panel {n * 7}, tighten the screw and close it." for n in range(60)),
)
CHECK_PAIRS = (
    *((CHECK[0], text) for text in CHECK[1:]),
    ("What does error SSO-17 mean?", CHECK[2]),
    ("The shop opens at nine on weekdays.", "The shop does not open on weekdays."),
    ("The shop opens at nine on weekdays.", "The shop is open on Monday mornings."),
)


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
    os.dup2(1, 2)  # the download is over, and the libraries' notes are not for the user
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
        pairs: list[ModelInput] = [*CHECK_PAIRS]
        logits = model.predict(pairs, activation_fn=torch.nn.Identity())
        return pairs, np.reshape(logits, (len(pairs), -1))
    texts = list(CHECK)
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

    samples = CALIBRATION if kind == "encoder" else CALIBRATION_PAIRS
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
    collect_less_often()
    try:
        export(cast(ModelKind, sys.argv[1]), sys.argv[2], sys.argv[3], Path(sys.argv[4]))
    except ModelError as failure:
        print(failure, flush=True)
        os._exit(MODEL_NOT_LOADED)  # at once, so that the message stays the last line
