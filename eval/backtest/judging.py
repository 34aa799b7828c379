"""Grading drafts with RAGAS: two rubrics, faithfulness, and agreement with the rep's reply."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Generic, TypeVar

from ragas.metrics import collections

from caselore.core.errors import ModelError
from caselore.core.records import Hit
from caselore.core.settings.quality import QualitySettings
from caselore.eval.backtest import rubric
from caselore.eval.backtest.drafting import RESUME
from caselore.eval.backtest.requests import KeptModel
from caselore.eval.backtest.results import Draft, JudgeUsed, SolvedTicket
from caselore.eval.bench import Bench
from caselore.eval.judge import Judge
from caselore.eval.metrics import gathered
from caselore.retrieval.catalogue import Reference

Name = TypeVar("Name", bound=str)


class Rubric(Generic[Name]):
    """RAGAS's rubric metric, with a name for each score."""

    def __init__(self, judge: Judge, task: str, levels: Mapping[Name, str]) -> None:
        self._judge, self._names = judge, dict(enumerate(levels, 1))
        rubrics = {f"score{n}_description": levels[name] for n, name in self._names.items()}
        self._metric = collections.DomainSpecificRubrics(judge.llm([*self._names]), rubrics)
        prompt = self._metric.scoring_prompt
        # RAGAS's examples are of general knowledge, on a scale of five.
        prompt.instruction, prompt.examples = f"{task}\n\n{prompt.instruction}", []

    async def apply(self, **inputs: Any) -> tuple[Name | None, str]:
        """The level and the judge's reason for it, or else None and why there is none."""
        result = await self._judge.score(self._metric, **inputs)
        if isinstance(result, str):
            return None, result
        if (name := self._names.get(int(result.value))) is None:
            return None, "the judge gave a score that is not in the rubric"
        return name, result.reason or ""


class Grader:
    """One use of the judge, on one event loop."""

    def __init__(self, model: KeptModel, quality: QualitySettings, bench: Bench) -> None:
        self._model, self._quality, self._bench = model, quality, bench
        self._judge = judge = Judge(model, quality)
        self._grading = Rubric(judge, rubric.GRADING, rubric.GRADES)
        self._sorting = Rubric(judge, rubric.SORTING, rubric.KINDS)
        self._faithfulness = collections.Faithfulness(judge.llm())
        # With the draft as the context, this is the share of the rep's statements that it makes.
        self._agreement = collections.ContextRecall(judge.llm())

    async def check(self) -> JudgeUsed:
        """Have the judge grade drafts whose worth is known."""
        work = [self._grading.apply(**asdict(draft)) for draft, _ in rubric.PLANTED]
        grades = await gathered(work, "Checking the judge", self._bench.progress)
        if self._model.failure:
            reason = next(reason for grade, reason in grades if not grade)
            raise ModelError(f"The judge could not be checked. {reason}")
        right = sum(
            grade is not None and (grade in rubric.GOOD) == is_good
            for (grade, _), (_, is_good) in zip(grades, rubric.PLANTED, strict=True)
        )
        model = str(self._quality.judge_model)
        return JudgeUsed(model=model, planted=len(grades), planted_right=right)

    async def grade_all(self, tickets: Sequence[SolvedTicket]) -> list[SolvedTicket]:
        # Tickets take turns too, so that their articles are not all in memory at once.
        places = asyncio.Semaphore(self._quality.judge_concurrency)

        async def in_turn(ticket: SolvedTicket) -> SolvedTicket:
            async with places:
                return await self._graded(await self._sorted(ticket))

        graded = await gathered([*map(in_turn, tickets)], "Judging", self._bench.progress)
        if self._judge.has_given_up:
            raise ModelError(f"{self._judge.failures[-1]} {RESUME}")
        return graded

    async def _sorted(self, ticket: SolvedTicket) -> SolvedTicket:
        near, articles = f"{ticket.question}\n{ticket.reply}", self._passages(ticket.articles)
        kind, _ = await self._sorting.apply(
            user_input=ticket.question,
            reference=ticket.reply,
            reference_contexts=rubric.article_texts(articles, near, rubric.OTHER_CHARACTERS),
        )
        if kind is None or (kind == "not_covered" and ticket.is_linked):
            return ticket  # the judge saw only a part of the article that the rep chose
        return replace(ticket, kind=kind) if articles or kind != "covered" else ticket

    async def _graded(self, ticket: SolvedTicket) -> SolvedTicket:
        """One draft after another, so that two set-ups with the same words are paid for once."""
        drafts = [await self._judged(ticket, d) if d.text else d for d in ticket.drafts]
        return replace(ticket, drafts=drafts)

    async def _judged(self, ticket: SolvedTicket, draft: Draft) -> Draft:
        others = [a for a in ticket.articles if a.doc_id in ticket.wanted and a not in draft.cited]
        case = rubric.graded(
            ticket.question,
            draft.text,
            ticket.reply,
            cited=self._passages(draft.cited),
            others=self._passages(others),
        )
        case = replace(case, retrieved_contexts=[*case.retrieved_contexts, *draft.saved_replies])
        grade, reason = await self._grading.apply(**asdict(case))
        draft = replace(draft, judge=grade, reason=self._bench.redact(reason))
        if grade and ticket.kind != "action":
            inputs = {"retrieved_contexts": [draft.text], "reference": ticket.reply}
            draft = replace(draft, agreement=await self._share(self._agreement, ticket, inputs))
        if grade and draft.is_written and case.retrieved_contexts:  # a quotation is faithful
            inputs = {"response": draft.text, "retrieved_contexts": case.retrieved_contexts}
            draft = replace(
                draft, faithfulness=await self._share(self._faithfulness, ticket, inputs)
            )
        return draft

    async def _share(
        self, metric: Any, ticket: SolvedTicket, inputs: Mapping[str, object]
    ) -> float | None:
        result = await self._judge.score(metric, user_input=ticket.question, **inputs)
        return None if isinstance(result, str) else float(result.value)

    def _passages(self, articles: Sequence[Reference]) -> list[list[Hit]]:
        return [self._bench.passages(article.doc_id) for article in articles]
