"""The sequence of `llm check`: built-in tickets, answered in a home that is then thrown away."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import caselore.datasets.labelled
from caselore.core.errors import UsageError
from caselore.core.home import Home
from caselore.core.progress import Progress
from caselore.core.records import Answer, LlmUsage
from caselore.core.settings import Settings
from caselore.core.settings.sources import SourceSettings
from caselore.eval.llm_check.grade import LlmCheck, graded, has_too_many_weak, verdict
from caselore.eval.llm_check.tickets import TRIALS, Trial
from caselore.memory.storage import MemoryStorage
from caselore.models.chat import blocking
from caselore.models.llm import is_configured
from caselore.pipelines.ask import AskRequest, ask
from caselore.pipelines.context import Context
from caselore.pipelines.ingest import IngestRequest, run_ingest
from caselore.retrieval.knowledge import LiveKnowledge

_ARTICLES = Path(caselore.datasets.labelled.__file__).resolve().parent.with_name("llm_check")
_AT_ONCE = 4


def check_llm(settings: Settings, progress: Progress) -> LlmCheck:
    if not is_configured(settings.llm):
        raise UsageError(
            "No language model is named. Run `caselore setup`, or give --llm and --llm-endpoint."
        )
    with tempfile.TemporaryDirectory(prefix="caselore-") as folder:
        home, own = Home(Path(folder)), _without_the_teams_own(settings)
        run_ingest(home, own, IngestRequest())
        context = Context(home, own, LiveKnowledge(home), MemoryStorage(home, own))
        tickets, spent = [], LlmUsage()
        for trial, answer in _answers(context):
            tickets.append(graded(trial, answer))
            spent += answer.llm or LlmUsage()
            progress("Trying tickets", len(tickets), len(TRIALS))
            is_late = answer.notice and answer.notice.code == "llm_timeout"
            if is_late or has_too_many_weak(tickets):
                break  # a small model takes minutes a ticket, and no more could change the verdict
    return verdict(str(settings.llm.model), tickets, spent)


def _without_the_teams_own(settings: Settings) -> Settings:
    """The team's models, and defaults for the rest. No variable is read, so none adds guidance."""
    articles = SourceSettings(
        paths=(str(_ARTICLES),), audience="public", base_url="https://help.quillbox.example/"
    )
    return Settings.model_construct(
        sources={"help": articles},
        embedding=settings.embedding,
        llm=settings.llm.model_copy(update={"daily_tokens": None}),
    )


def _answers(context: Context) -> Iterator[tuple[Trial, Answer]]:
    def answer(trial: Trial) -> Answer:
        request = AskRequest(text=trial.ticket, reply=True, dry_run=True)
        *_, last = blocking(ask(context, request))
        assert isinstance(last, Answer)
        return last

    llm = context.settings.llm
    # A model on the team's own hardware often takes requests in turn, while their time runs.
    at_once = min(_AT_ONCE, llm.concurrent_requests) if str(llm.endpoint).startswith("https") else 1
    with ThreadPoolExecutor(at_once) as threads:
        for start in range(0, len(TRIALS), at_once):
            trials = TRIALS[start : start + at_once]
            yield from zip(trials, threads.map(answer, trials), strict=True)
