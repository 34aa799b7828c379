"""Measuring and improving retrieval."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from caselore.api.base import Base
from caselore.core.errors import UsageError
from caselore.core.progress import Progress, no_progress
from caselore.core.records import Filter
from caselore.retrieval.knowledge import Scope

if TYPE_CHECKING:
    from caselore.datasets.labelled.questions import LabelledSet
    from caselore.eval.gaps.records import Gaps
    from caselore.eval.report.store import ReportSummary
    from caselore.eval.results import Evaluation
    from caselore.eval.tuning.records import Tuning

Dataset = str | os.PathLike[str] | None


class Measuring(Base):
    def evaluate(
        self,
        dataset: Dataset = None,
        *,
        split: str | None = None,
        filter: Filter | None = None,
        history: bool = True,
        limit: int | None = None,
        rerank: bool | None = None,
        prefect: bool = False,
        progress: Progress = no_progress,
    ) -> "Evaluation":
        """Compare the search modes on labelled questions, and write a report.

        The dataset is a file of questions, a BEIR set, or "mined" for the labels in solved
        tickets and feedback. It defaults to quality.dataset, else to "mined".
        """
        from caselore.pipelines.evaluation import EvaluationRequest, run_evaluation
        from caselore.pipelines.steps import RunStep, wants_flow

        request = EvaluationRequest(
            dataset=_named(dataset),
            split=split,
            scope=Scope.of(filter),
            history=history,
            limit=limit,
            rerank=rerank,
        )
        run = partial(run_evaluation, self._home, self._settings, request, progress=progress)
        if not (prefect or wants_flow(self._settings)):
            return run()
        from caselore.pipelines.flows import run_as_flow

        def as_flow(step: RunStep) -> "Evaluation":
            from prefect.artifacts import create_markdown_artifact

            evaluation = run(step=step)
            create_markdown_artifact(evaluation.to_markdown(), key="caselore-eval")
            return evaluation

        return run_as_flow("eval", self._settings, as_flow)

    def tune(
        self,
        dataset: Dataset = None,
        *,
        split: str | None = None,
        filter: Filter | None = None,
        history: bool = True,
        limit: int | None = None,
        rerank: bool | None = None,
        chunk_tokens: Sequence[int] = (),
        models: Sequence[str] = (),
        error_rate: float = 0.05,
        apply: bool = False,
        progress: Progress = no_progress,
    ) -> "Tuning":
        """Look for better settings, and calibrate declining. `apply` writes what is recommended."""
        from caselore.pipelines.evaluation import EvaluationRequest
        from caselore.pipelines.tuning import apply_tuning, run_tuning

        request = EvaluationRequest(
            dataset=_named(dataset),
            split=split,
            scope=Scope.of(filter),
            history=history,
            limit=limit,
            rerank=rerank,
        )
        tuning = run_tuning(
            self._home,
            self._settings,
            request,
            chunk_tokens=chunk_tokens,
            models=models,
            error_rate=error_rate,
            progress=progress,
        )
        if apply:
            tuning = apply_tuning(self._home, tuning, self._overrides)
            self._reload_settings()
        return tuning

    def labels(
        self,
        dataset: Dataset = None,
        *,
        generate: int = 0,
        out: str | os.PathLike[str] | None = None,
        progress: Progress = no_progress,
    ) -> "LabelledSet":
        """The mined labels, or a file's, matched to the live documents.

        `generate` first has the language model write that many more questions from articles.
        `out` is a new CSV or JSON lines file to save them in.
        """
        from caselore.eval.labels.choosing import locate, team_labels
        from caselore.eval.labels.generating import generate_questions
        from caselore.eval.labels.mining import MINED
        from caselore.eval.report.tables import check_labels_file, write_labels

        home, settings, knowledge = self._home, self._settings, self._live.current()
        location = locate(home, settings, _named(dataset) or MINED)
        if generate < 0 or (generate and location != MINED):
            raise UsageError("Generated questions join the mined labels; give a count and no file.")
        target = None if out is None else check_labels_file(Path(out).expanduser())
        notes = []
        if generate:
            write = partial(generate_questions, home, settings, knowledge, self._redact)
            notes.append(write(count=generate, progress=progress))
        labels = team_labels(home, settings, knowledge, location)
        if target:
            write_labels(target, labels.questions)
        return replace(labels, notes=(*notes, *labels.notes))

    def gaps(self, *, limit: int = 20, progress: Progress = no_progress) -> "Gaps":
        """Topics that no article covers, articles that reps vote down, and near-duplicates."""
        from caselore.eval.gaps.finding import find_gaps

        if limit < 1:
            raise UsageError("The limit must be at least 1.")
        knowledge = self._live.current()
        return find_gaps(self._home, self._settings, knowledge, self._redact, limit, progress)

    def reports(self) -> "list[ReportSummary]":
        """The stored quality reports, newest first."""
        from caselore.eval.report.store import list_reports

        return list_reports(self._home)


def _named(dataset: Dataset) -> str | None:
    return None if dataset is None else os.fspath(dataset)
