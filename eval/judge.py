"""RAGAS's model-judged metrics for answers, against any OpenAI-compatible endpoint."""

import asyncio
import hashlib
import json
import math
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
from ragas.metrics.result import MetricResult

from caselore.core.database import Database
from caselore.core.errors import CaseloreError
from caselore.core.progress import Progress
from caselore.core.records import Answer
from caselore.core.settings import Settings
from caselore.core.settings.quality import QualitySettings
from caselore.datasets.labelled.questions import LabelledQuestion, sample
from caselore.eval.bench import Bench
from caselore.eval.metrics import gathered, run_async
from caselore.eval.results import Judged, JudgedMetric
from caselore.eval.statistics import interval
from caselore.models.chat import (
    ChatModel,
    GenerationError,
    Message,
    UnfinishedError,
    WindowError,
    awaited,
)
from caselore.models.encoder import Encoder
from caselore.models.llm import UNATTENDED_RETRIES, judge_endpoint, judge_settings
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

    def __init__(self, folder: Path, judge: object) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.hits, self._judge = 0, judge
        self._database = Database(folder / "judgements.sqlite", "judgements", _MIGRATIONS)

    def get(self, metric: str, inputs: object) -> float | None:
        sql = "SELECT score FROM judgements WHERE digest = ?"
        rows = self._database.query(sql, [self._digest(metric, inputs)])
        self.hits += len(rows)
        return float(rows[0][0]) if rows else None

    def put(self, metric: str, inputs: object, score: float) -> None:
        sql = "INSERT OR REPLACE INTO judgements VALUES (?, ?)"
        self._database.execute(sql, [self._digest(metric, inputs), score])

    def _digest(self, metric: str, inputs: object) -> str:
        return hashlib.sha256(json.dumps((self._judge, metric, inputs)).encode()).hexdigest()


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

    def __init__(self, model: ChatModel, tokens: int, verdicts: Sequence[int]) -> None:
        self._model, self._tokens, self._verdicts = model, tokens, verdicts

    def generate(self, prompt: str, response_model: type[Reply]) -> Reply:
        return run_async(self.agenerate(prompt, response_model))

    async def agenerate(self, prompt: str, response_model: type[Reply]) -> Reply:
        request = (
            [Message("user", prompt)],
            self._tokens,
            _schema_of(response_model, self._verdicts),
        )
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


def _schema_of(response_model: type[BaseModel], verdicts: Sequence[int]) -> dict[str, Any]:
    """Its strict JSON schema, in which an integer is one of the verdicts. RAGAS allows any."""
    schema = response_model.model_json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        part |= {"additionalProperties": False, "required": list(part.get("properties", ()))}
        for field in part.get("properties", {}).values():
            if field.get("type") == "integer":
                field["enum"] = list(verdicts)
    return schema


class Judge:
    """Puts RAGAS's metrics to a model, a few at a time, until its endpoint keeps failing."""

    def __init__(self, model: ChatModel, quality: QualitySettings) -> None:
        self._model, self._quality = model, quality
        self.failures: list[str] = []  # of the endpoint, since it last gave a score
        self._slots = asyncio.Semaphore(quality.judge_concurrency)

    @property
    def has_given_up(self) -> bool:
        return len(self.failures) >= _FAILURES_BEFORE_GIVING_UP

    def llm(self, verdicts: Sequence[int] = (0, 1)) -> InstructorBaseRagasLLM:
        return _JudgeModel(self._model, self._quality.judge_max_tokens, verdicts)

    async def score(self, metric: Any, **inputs: Any) -> MetricResult | str:
        """The metric's result, or the reason why there is none."""
        async with self._slots:
            if self.has_given_up:
                return self.failures[-1]
            try:
                result: MetricResult = await metric.ascore(**inputs)
            except _UnscoredError as error:
                return str(error)
            except GenerationError as error:
                self.failures.append(_with_own_settings(str(error)))
                return self.failures[-1]
            except CaseloreError:
                raise
            except Exception as error:  # noqa: BLE001 - RAGAS fails in many ways on an odd reply
                return f"RAGAS could not use the judge's reply ({type(error).__name__})"
        if not self.has_given_up:
            self.failures.clear()
        return result if math.isfinite(result.value) else "the judge found no statement to check"


async def _score_cases(
    judge: Judge, cases: Sequence[Case], encoder: Encoder, known: Judgements, progress: Progress
) -> dict[str, list[Outcome]]:
    metrics = {
        "faithfulness": collections.Faithfulness(judge.llm()),
        "answer_relevancy": collections.AnswerRelevancy(judge.llm(), _Embeddings(encoder)),
        "context_recall": collections.ContextRecall(judge.llm()),
        "context_precision": collections.ContextPrecision(judge.llm()),
    }

    async def outcome(name: str, case: Case) -> Outcome:
        inputs = {field: getattr(case, field) for field in _INPUTS[name]}
        if not inputs.get("reference", True):
            return "the question has no reference answer"
        if (score := known.get(name, inputs)) is None:
            result = await judge.score(metrics[name], **inputs)
            if isinstance(result, str):
                return result
            known.put(name, inputs, score := min(max(float(result.value), 0.0), 1.0))
        return score

    work = [outcome(name, case) for name in metrics for case in cases]
    found = iter(await gathered(work, "Judging", progress))
    return {name: [next(found) for _ in cases] for name in metrics}


def _with_own_settings(message: str) -> str:
    """The client's advice names the settings of the model that answers."""
    message = message.replace("llm.concurrent_requests", "quality.judge_concurrency")
    return re.sub(r"\bllm\.(?=(?:model|endpoint|timeout_seconds)\b)", "quality.judge_", message)


def judge_answers(
    bench: Bench,
    questions: Sequence[LabelledQuestion],
    settings: Settings,
    cache: Path,
    meter: Meter,
) -> Judged | None:
    if (llm := judge_settings(settings)) is None:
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
    encoder = bench.knowledge.snapshot.encoder
    known = Judgements(cache, (llm.endpoint, llm.model, encoder.identity, ragas.__version__))
    model = ChatModel(judge_endpoint(settings), meter, is_urgent=False, retries=UNATTENDED_RETRIES)
    judge = Judge(model, settings.quality)
    outcomes = run_async(_score_cases(judge, cases, encoder, known, bench.progress))
    return Judged(
        model=str(settings.quality.judge_model),
        questions=len(chosen),
        declined=len(chosen) - len(cases),
        generated=generated,
        cached=known.hits,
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
