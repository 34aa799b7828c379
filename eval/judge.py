"""RAGAS's model-judged metrics for answers, against any OpenAI-compatible endpoint."""

import asyncio
import hashlib
import json
import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import ragas
from pydantic import BaseModel, ValidationError
from ragas.embeddings.base import BaseRagasEmbedding
from ragas.llms.base import InstructorBaseRagasLLM
from ragas.metrics import collections

from caselore.core.database import Database
from caselore.core.errors import CaseloreError
from caselore.core.progress import Progress
from caselore.core.records import Answer
from caselore.core.settings import Settings
from caselore.core.settings.answering import LlmSettings
from caselore.datasets.labelled.questions import LabelledQuestion, sample
from caselore.eval.bench import Bench
from caselore.eval.metrics import run_async
from caselore.eval.results import Judged, JudgedMetric
from caselore.eval.statistics import interval
from caselore.models.chat import (
    KEY_VARIABLE,
    ChatModel,
    GenerationError,
    Message,
    UnfinishedError,
    WindowError,
    awaited,
)
from caselore.models.encoder import Encoder
from caselore.models.llm import UNATTENDED_RETRIES, endpoint_for
from caselore.models.meter import Meter

Outcome = float | str  # a score, or the reason why there is none

_MIGRATIONS = [["CREATE TABLE judgements (digest TEXT PRIMARY KEY, score REAL NOT NULL)"]]


@dataclass(frozen=True, kw_only=True)
class Case:
    """Redacted text, under RAGAS's names."""

    user_input: str
    response: str
    retrieved_contexts: list[str]
    reference: str | None


class Judgements:
    """Scores by a digest of all that decided them. It holds no text, and no failure."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._database = Database(folder / "judgements.sqlite", "judgements", _MIGRATIONS)

    def get(self, key: object) -> float | None:
        rows = self._database.query("SELECT score FROM judgements WHERE digest = ?", [_digest(key)])
        return float(rows[0][0]) if rows else None

    def put(self, key: object, score: float) -> None:
        with self._database.transaction() as db:
            db.execute("INSERT OR REPLACE INTO judgements VALUES (?, ?)", [_digest(key), score])


def _digest(key: object) -> str:
    return hashlib.sha256(json.dumps(key).encode()).hexdigest()


JUDGE_KEY_VARIABLE = "CASELORE_JUDGE_API_KEY"

_INPUTS = {
    "faithfulness": ("user_input", "response", "retrieved_contexts"),
    "answer_relevancy": ("user_input", "response"),
    "context_recall": ("user_input", "retrieved_contexts", "reference"),
    "context_precision": ("user_input", "retrieved_contexts", "reference"),
}
_FAILURES_BEFORE_GIVING_UP = 8

Reply = TypeVar("Reply", bound=BaseModel)


class _Embeddings(BaseRagasEmbedding):
    """Answer relevancy compares questions, and the snapshot's own encoder can do that."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self._encoder = encoder

    def embed_text(self, text: str, **kwargs: Any) -> list[float]:
        return list(self._encoder.embed_queries([text])[0].tolist())

    async def aembed_text(self, text: str, **kwargs: Any) -> list[float]:
        return self.embed_text(text)


class _UnscoredError(Exception):
    """Why one row has no score. It says nothing of the next row."""


class _JudgeModel(InstructorBaseRagasLLM):
    """RAGAS's own client picks parameters by the model's name, and sends no schema to decode by."""

    def __init__(self, model: ChatModel, tokens: int) -> None:
        self._model, self._tokens = model, tokens

    def generate(self, prompt: str, response_model: type[Reply]) -> Reply:
        return run_async(self.agenerate(prompt, response_model))

    async def agenerate(self, prompt: str, response_model: type[Reply]) -> Reply:
        request = [Message("user", prompt)], self._tokens, _schema_of(response_model)
        try:
            text = await awaited(self._model.stream(*request))
        except UnfinishedError as error:
            raise _UnscoredError(
                "the judge's reply was empty or cut off; raise quality.judge_max_tokens"
            ) from error
        except WindowError as error:
            raise _UnscoredError(
                "the row and quality.judge_max_tokens do not fit the judge's context window"
            ) from error
        try:
            return response_model.model_validate_json(text[text.find("{") : text.rfind("}") + 1])
        except ValidationError as error:
            raise _UnscoredError(
                "the judge's reply was not the JSON that RAGAS asks for"
            ) from error


def _schema_of(response_model: type[BaseModel]) -> dict[str, Any]:
    """Its strict JSON schema, in which a verdict can only be 0 or 1. RAGAS allows any integer."""
    schema = response_model.model_json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        part |= {"additionalProperties": False, "required": list(part.get("properties", ()))}
        for field in part.get("properties", {}).values():
            if field.get("type") == "integer":
                field["enum"] = [0, 1]
    return schema


class Judge:
    def __init__(
        self, settings: Settings, endpoint: str, encoder: Encoder, cache: Path, meter: Meter
    ) -> None:
        self.cached = 0
        self._quality, self._encoder = settings.quality, encoder
        self._identity = (endpoint, self._quality.judge_model, encoder.identity, ragas.__version__)
        self._judgements = Judgements(cache)
        self._slots = asyncio.Semaphore(self._quality.judge_concurrency)
        self._failures: list[str] = []  # of the endpoint, since it last gave a score
        is_shared = endpoint == settings.llm.endpoint and not os.environ.get(JUDGE_KEY_VARIABLE)
        llm = LlmSettings(
            model=self._quality.judge_model,
            endpoint=endpoint,
            temperature=0,
            timeout_seconds=self._quality.judge_timeout_seconds,
            concurrent_requests=2 * self._quality.judge_concurrency,  # it is given half
        )
        connected = endpoint_for(llm, KEY_VARIABLE if is_shared else JUDGE_KEY_VARIABLE)
        self._model = ChatModel(connected, meter, is_urgent=False, retries=UNATTENDED_RETRIES)

    async def score(self, cases: Sequence[Case], progress: Progress) -> dict[str, list[Outcome]]:
        llm = _JudgeModel(self._model, self._quality.judge_max_tokens)
        metrics = {
            "faithfulness": collections.Faithfulness(llm),
            "answer_relevancy": collections.AnswerRelevancy(llm, _Embeddings(self._encoder)),
            "context_recall": collections.ContextRecall(llm),
            "context_precision": collections.ContextPrecision(llm),
        }
        tasks = {
            name: [asyncio.create_task(self._score(name, metric, case)) for case in cases]
            for name, metric in metrics.items()
        }
        every = [task for listed in tasks.values() for task in listed]
        for done, task in enumerate(asyncio.as_completed(every), 1):
            await task
            progress("Judging", done, len(every))
        return {name: [task.result() for task in listed] for name, listed in tasks.items()}

    async def _score(self, name: str, metric: Any, case: Case) -> Outcome:
        inputs = {field: getattr(case, field) for field in _INPUTS[name]}
        if not inputs.get("reference", True):
            return "the question has no reference answer"
        key = (self._identity, name, inputs)
        if (known := self._judgements.get(key)) is not None:
            self.cached += 1
            return known
        async with self._slots:
            if len(self._failures) >= _FAILURES_BEFORE_GIVING_UP:
                return self._failures[-1]
            try:
                score = float((await metric.ascore(**inputs)).value)
            except _UnscoredError as error:
                return str(error)
            except GenerationError as error:
                self._failures.append(_with_own_settings(str(error)))
                return self._failures[-1]
            except Exception as error:  # noqa: BLE001 - RAGAS fails in many ways on an odd reply
                return f"RAGAS could not use the judge's reply ({type(error).__name__})"
        self._failures.clear()
        if not math.isfinite(score):
            return "the judge found no statement to check"
        score = min(max(score, 0.0), 1.0)
        self._judgements.put(key, score)
        return score


def _with_own_settings(message: str) -> str:
    """The client's advice names the settings of the model that answers."""
    message = message.replace("llm.concurrent_requests", "quality.judge_concurrency")
    return re.sub(r"\bllm\.(?=(?:model|endpoint|timeout_seconds)\b)", "quality.judge_", message)


def judge_endpoint(settings: Settings) -> str | None:
    """Where the judge is, or None if there is none."""
    quality = settings.quality
    if quality.judge_model in (None, "", "none"):
        return None
    if endpoint := quality.judge_endpoint or settings.llm.endpoint:
        return endpoint
    raise CaseloreError(
        "A judge model needs an OpenAI-compatible address, such as http://localhost:11434/v1; "
        "give --judge-endpoint, or set quality.judge_endpoint."
    )


def judge_answers(
    bench: Bench,
    questions: Sequence[LabelledQuestion],
    settings: Settings,
    cache: Path,
    meter: Meter,
) -> Judged | None:
    endpoint = judge_endpoint(settings)
    if endpoint is None:
        return None

    chosen = sample(questions, settings.quality.judge_questions)
    cases, generated = [], 0
    for done, question in enumerate(chosen, 1):
        answer = bench.answer(question, settings)
        if answer.answered:
            cases.append(_case(bench, question, answer))
            if answer.method == "generated":
                generated += 1
        bench.progress("Answering", done, len(chosen))
    judge = Judge(settings, endpoint, bench.knowledge.snapshot.encoder, cache, meter)
    outcomes = run_async(judge.score(cases, bench.progress))
    return Judged(
        model=str(settings.quality.judge_model),
        questions=len(chosen),
        declined=len(chosen) - len(cases),
        generated=generated,
        cached=judge.cached,
        metrics={name: _summarise(found) for name, found in outcomes.items()},
    )


def _case(bench: Bench, question: LabelledQuestion, answer: Answer) -> Case:
    # The answer and its passages are redacted alike, so that a masked address is still supported.
    return Case(
        user_input=bench.redact(bench.query(question).in_context.text),
        # A judge takes a citation such as [1] for part of a statement.
        response=bench.redact(re.sub(r"\s(?:\[\d+\])+", "", answer.answer)),
        retrieved_contexts=[bench.redact(f"{hit.title}\n{hit.text}") for hit in answer.sources],
        reference=question.answer and bench.redact(question.answer),
    )


def _summarise(outcomes: Sequence[Outcome]) -> JudgedMetric:
    scores = [outcome for outcome in outcomes if not isinstance(outcome, str)]
    reasons = Counter(outcome for outcome in outcomes if isinstance(outcome, str))
    return JudgedMetric(interval(scores) if scores else None, len(scores), dict(reasons))
