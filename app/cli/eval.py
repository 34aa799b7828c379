"""`labels`, `eval`, `tune` and `gaps`, and their results as a person reads them."""

import json
import shlex
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from caselore.cli.options import (
    FilterOption,
    HomeOption,
    JsonOption,
    JudgeEndpointOption,
    JudgeOption,
    LlmEndpointOption,
    LlmOption,
    open_home,
    parse_pairs,
)
from caselore.cli.output import print_json, print_table, report, say, showing_progress, warn
from caselore.core.errors import UsageError
from caselore.eval.wording import ANSWER_SCORES, counted, excerpt, origins_in_words

if TYPE_CHECKING:
    from caselore.datasets.labelled.questions import LabelledSet, Unmatched
    from caselore.eval.gaps import Gaps, Topic
    from caselore.eval.results import Answers, Evaluation, Judged, Table
    from caselore.eval.statistics import Interval
    from caselore.eval.tune import Tuning
    from caselore.retrieval.catalogue import Reference

commands = typer.Typer()

DatasetArgument = Annotated[
    str | None,
    typer.Argument(
        help="A CSV, XLSX or JSON lines file of questions, a BEIR folder, zip or address, "
        "or 'mined'. Default: quality.dataset, else 'mined'."
    ),
]
SplitOption = Annotated[str | None, typer.Option(help="Of a BEIR set; test, if it has one.")]
HistoryOption = Annotated[bool, typer.Option(help="Use the turns before a follow-up question.")]
LimitOption = Annotated[
    int | None, typer.Option(min=1, help="Use a sample of this many questions.")
]
RerankOption = Annotated[
    bool | None, typer.Option(help="Try the reranker. Default: if it is in use.")
]


@commands.command()
def labels(
    file: Annotated[Path | None, typer.Argument(help="A file of questions to check.")] = None,
    out: Annotated[Path | None, typer.Option(help="Save them in a new .csv or .jsonl.")] = None,
    generate: Annotated[
        int, typer.Option(min=0, metavar="N", help="Have the model write N more from articles.")
    ] = 0,
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Find labelled questions in solved tickets and feedback, or check a sheet of them."""
    lore = open_home(home, llm={"model": llm, "endpoint": llm_endpoint})
    with showing_progress() as progress:
        found = lore.labels(file, generate=generate, out=out, progress=progress)
    if as_json:
        print_json(found.to_dict())
        return
    show_labels(found)
    if out:
        say(f"Saved in {out}.")


@commands.command("eval")
def evaluate(
    dataset: DatasetArgument = None,
    split: SplitOption = None,
    filter: FilterOption = None,
    history: HistoryOption = True,
    limit: LimitOption = None,
    rerank: RerankOption = None,
    fail_under: Annotated[
        list[str] | None,
        typer.Option(metavar="[METRIC=]SCORE", help="Exit 4 if recall@5, or METRIC, is lower."),
    ] = None,
    generated: Annotated[
        bool, typer.Option("--generated", help="Score the language model's answers.")
    ] = False,
    judge: JudgeOption = None,
    judge_endpoint: JudgeEndpointOption = None,
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    prefect: Annotated[bool, typer.Option("--prefect", help="Run as a Prefect flow.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Score each search mode, and the articles that answers cite, on labelled questions."""
    from caselore.eval.results import Floor

    for least in fail_under or ():
        Floor.parse(least)
    lore = open_home(
        home,
        llm={"model": llm, "endpoint": llm_endpoint},
        quality={
            "judge_model": judge,
            "judge_endpoint": judge_endpoint,
            "score_generated": generated or None,
        },
    )
    with showing_progress() as progress:
        evaluation = lore.evaluate(
            dataset,
            split=split,
            filter=parse_pairs(filter),
            history=history,
            limit=limit,
            rerank=rerank,
            prefect=prefect,
            progress=progress,
        )
    if as_json:
        print_json(evaluation.to_dict())
    else:
        show_evaluation(evaluation)
    for least in fail_under or ():
        evaluation.require(least)


@commands.command()
def tune(
    dataset: DatasetArgument = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write what is recommended.")] = False,
    split: SplitOption = None,
    filter: FilterOption = None,
    history: HistoryOption = True,
    limit: LimitOption = None,
    rerank: RerankOption = None,
    chunk_tokens: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Also try this chunk size. Repeatable.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Also try this encoder. Repeatable.")
    ] = None,
    error_rate: Annotated[
        float, typer.Option(help="The share of answers that may lack the right source.")
    ] = 0.05,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Look for better search settings, and calibrate when to decline."""
    with showing_progress() as progress:
        tuning = open_home(home).tune(
            dataset,
            split=split,
            filter=parse_pairs(filter),
            history=history,
            limit=limit,
            rerank=rerank,
            chunk_tokens=chunk_tokens or (),
            models=model or (),
            error_rate=error_rate,
            apply=apply,
            progress=progress,
        )
    if as_json:
        print_json(tuning.to_dict())
    else:
        show_tuning(tuning)


@commands.command()
def gaps(
    limit: Annotated[int, typer.Option(min=1, help="The most entries in each list.")] = 20,
    teach: Annotated[
        list[str] | None,
        typer.Option(metavar="DOC_ID", help="Teach this article its listed questions."),
    ] = None,
    dismiss: Annotated[
        str | None, typer.Option(metavar="ID", help="Drop this entry for good.")
    ] = None,
    draft: Annotated[
        str | None, typer.Option(metavar="ID", help="Have the model draft this entry's article.")
    ] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List the articles to write, to teach and to mend."""
    lore = open_home(home)
    if sum(map(bool, (teach, dismiss, draft))) > 1:
        raise UsageError("Give only one of --teach, --dismiss and --draft.")
    with showing_progress() as progress:
        limit = sys.maxsize if teach or dismiss or draft else limit
        found = lore.gaps(limit=limit, progress=progress)
    if dismiss:
        lore.dismiss_gap(found.entry(dismiss).ids)
        report(as_json, {"ok": True}, "Dismissed.")
    elif draft:
        article = lore.draft_article(found.entry(draft).ids)
        for doubt in article.doubts:
            warn(f"Check the draft: {doubt}.")
        report(as_json, article.to_dict(), article.text)
    elif teach:
        taught = [lore.lessons.add(**asdict(lesson)) for lesson in found.lessons_for(teach)]
        if as_json:
            print_json({"lessons": [lesson.to_dict() for lesson in taught]})
        else:
            say(f"Taught {counted(len(taught), 'question')}. `caselore lessons` lists them.")
    elif as_json:
        print_json(found.to_dict())
    else:
        show_gaps(found)


_COLUMNS = {
    "mrr@10": "MRR",
    "recall@1": "R@1",
    "recall@5": "R@5",
    "recall@10": "R@10",
    "recall@25": "R@25",
    "context_recall": "ctx R",
    "context_precision": "ctx P",
}
_UNMATCHED_SHOWN = 10


def show_labels(labels: "LabelledSet", examples: int = 3) -> None:
    answerable = labels.answerable
    origins = origins_in_words(Counter(question.origin for question in answerable))
    say(counted(len(answerable), "labelled question") + (origins and f": {origins}") + ".")
    for question in answerable[:examples]:
        say(f"  “{excerpt(question.text, 90)}”")
        say(f"    wants {', '.join(question.relevant)}", dim=True)
    if unanswerable := len(labels.questions) - len(answerable):
        say(f"{counted(unanswerable, 'question')} with no article, which `ask` should decline.")
    if not labels.questions and not labels.unmatched:
        say("Labels come from solved tickets that link to an article, and from reps' feedback.")
    _show_unmatched(labels.unmatched, labels.left_out, len(labels.unmatched))
    paragraphs(labels.notes)


def show_evaluation(evaluation: "Evaluation") -> None:
    paragraphs([" ".join(evaluation.verdict)])
    say()
    _show_answers(evaluation.answers)
    say()
    _show_scores(evaluation.modes, evaluation)
    if evaluation.model_labelled:
        say(
            f"\nScored apart: {counted(evaluation.origins['generated'], 'model-labelled question')}"
        )
        _show_scores(evaluation.model_labelled, evaluation)
    declines = evaluation.declines
    without = f", and {declines.unanswerable_declined} of {declines.unanswerable} that have none"
    say(
        f"\n`ask` declines {declines.answerable_declined} of {declines.answerable} questions "
        f"that have an answer{without if declines.unanswerable else ''}."
    )
    if evaluation.judged:
        _show_judged(evaluation.judged)
    _show_unmatched(evaluation.unmatched, evaluation.left_out, _UNMATCHED_SHOWN)
    paragraphs(evaluation.notes)
    say(f"\nReport: {evaluation.report}")


def show_tuning(tuning: "Tuning") -> None:
    paragraphs([" ".join(tuning.verdict), "", tuning.calibration.verdict])
    _show_unmatched(tuning.unmatched, tuning.left_out, _UNMATCHED_SHOWN)
    if tuning.notes:
        paragraphs(["", *tuning.notes])
    if not tuning.changes:
        say("\nNothing to change.")
        return
    say("\nWritten to caselore.toml" if tuning.applied else "\nRecommended", bold=True)
    for name, value in tuning.changes.items():
        say(f"  {name}: unset" if value is None else f"  {name} = {json.dumps(value)}")
    if not tuning.applied:
        say("Run this again with --apply to write these settings.")


def show_gaps(gaps: "Gaps", examples: int = 3) -> None:
    say(
        "Write: no article covers these" if gaps.topics else "No topic lacks an article.", bold=True
    )
    _show_open_topics(gaps.topics, examples)
    if gaps.not_found:
        say("\nTeach: the article exists, and was not found", bold=True)
    for number, topic in enumerate(gaps.not_found, 1):
        if topic.nearest:
            _show_topic(number, _article(topic.nearest), topic, len(topic.lessons))
            say(f"    caselore gaps --teach {shlex.quote(topic.nearest.doc_id)}", dim=True)
    if gaps.unhelpful:
        say("\nMend: the article was found, and did not help", bold=True)
    for number, topic in enumerate(gaps.unhelpful, 1):
        if topic.nearest:
            _show_topic(number, _article(topic.nearest), topic, examples)
    if gaps.undecided:
        say("\nLook into: there was no good answer, and nothing shows why", bold=True)
    _show_open_topics(gaps.undecided, examples)
    _show_flawed_articles(gaps)
    if gaps.notes:
        paragraphs(["", *gaps.notes])


def _show_open_topics(topics: "list[Topic]", examples: int) -> None:
    for number, topic in enumerate(topics, 1):
        _show_topic(number, topic.title, topic, examples)
        for resolution in topic.resolutions[:1]:
            say(f"    Start from {resolution.ticket}: “{excerpt(resolution.text, 160)}”")
        if topic.nearest:
            say(f"    Nearest article: {_article(topic.nearest)}", dim=True)


def _show_flawed_articles(gaps: "Gaps") -> None:
    if gaps.voted_down:
        say("\nArticles that reps often vote down", bold=True)
    for article in gaps.voted_down:
        votes = f"{article.down} down, {article.up} up, retrieved {article.retrieved} times"
        say(f"- {_article(article)}: {votes}")
    if gaps.duplicates:
        say("\nNear-duplicates", bold=True)
    for pair in gaps.duplicates:
        say(
            f"- {pair.first.doc_id} and {pair.second.doc_id} share {pair.overlap:.0%} of their text"
        )


def _show_topic(number: int, heading: str, topic: "Topic", examples: int) -> None:
    counts = {"declined": topic.declined, "voted down": topic.voted_down, "guessed": topic.guessed}
    origins = [counted(topic.tickets, "ticket")] if topic.tickets else []
    origins += [f"{count} {name}" for name, count in counts.items() if count]
    say(f"{number:2}. {heading} ({', '.join(origins)})", bold=True)
    say(f"    Id: {topic.ids[0]}", dim=True)
    for example in topic.examples[:examples]:
        if example.text != heading:
            say(f"    “{excerpt(example.text, 92)}”")


def _show_answers(answers: "Answers") -> None:
    rows = [
        [ANSWER_SCORES[name][0], _with_interval(score), answers.counts[name]]
        for name, score in answers.scores.items()
    ]
    print_table(["answers", "score (95%)", "questions"], rows)
    if learning := answers.learning:
        doubt = "" if learning.significant or not learning.gain.mean else ", which could be chance"
        say(
            f"Right article first: {learning.without.mean:.0%} without lessons, and "
            f"{learning.with_lessons.mean:.0%} with {counted(learning.lessons, 'lesson')}{doubt}."
        )


def _show_scores(table: "Table", evaluation: "Evaluation") -> None:
    rows = [
        [
            f"{mode} *" if mode == evaluation.current else mode,
            _with_interval(scores["ndcg@10"]),
            *(f"{scores[metric].mean:.3f}" if metric in scores else "-" for metric in _COLUMNS),
            f"{evaluation.latency_ms[mode]['median']:.1f}",
        ]
        for mode, scores in table.items()
    ]
    print_table(["mode", "nDCG@10 (95%)", *_COLUMNS.values(), "ms"], rows)
    say(
        "* in use. R is recall, P precision. ctx is RAGAS's ID-based score of the first five.",
        dim=True,
    )


def _show_judged(judged: "Judged") -> None:
    answers = counted(judged.questions - judged.declined, "answer")
    say(f"\n{judged.model} judged {answers}; {judged.declined} declined are left out.")
    rows = [
        [
            name,
            _with_interval(metric.score) if metric.score else "-",
            metric.scored,
            "; ".join(f"{count}: {reason}" for reason, count in metric.unscored.items()),
        ]
        for name, metric in judged.metrics.items()
    ]
    print_table(["RAGAS", "score (95%)", "scored", "not scored"], rows)


def _show_unmatched(unmatched: "Sequence[Unmatched]", left_out: int, most: int) -> None:
    if unmatched:
        labels, questions = counted(len(unmatched), "label"), counted(left_out, "question")
        say(f"\n{labels} could not be matched, which left {questions} out:")
    for label in unmatched[:most]:
        say(f"  {label.place}: “{excerpt(label.name, 100)}” {label.reason}")
    if len(unmatched) > most:
        say("  `caselore labels FILE` lists them all.")


def _with_interval(score: "Interval") -> str:
    return f"{score.mean:.3f} ({score.low:.2f}-{score.high:.2f})"


def _article(article: "Reference") -> str:
    return f"{excerpt(article.title, 80)} ({article.url or article.doc_id})"


def paragraphs(texts: Iterable[str]) -> None:
    for paragraph in texts:
        say(textwrap.fill(paragraph, 100, break_on_hyphens=False, break_long_words=False))
