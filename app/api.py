"""The one object behind every front door. Slow imports wait until a method needs them."""

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from caselore.answer.events import Event, Sources, Text
from caselore.core.home import Home
from caselore.core.progress import Progress, no_progress
from caselore.core.records import Answer, Audience, Filter, Hit, Mode, Wrong
from caselore.core.settings import Overrides
from caselore.learning.lessons import Teaching
from caselore.learning.replies import Replies
from caselore.memory.records import Conversation, Memory
from caselore.models.chat import Waiting, blocking, result_of
from caselore.pipelines import ask as questions
from caselore.pipelines.ask import AskRequest, History
from caselore.pipelines.context import Configured, Context, Contexts
from caselore.retrieval.knowledge import Scope
from caselore.state.usage import FrontDoor

if TYPE_CHECKING:
    from caselore.admin import Oversight, Usage
    from caselore.cases.service import Cases
    from caselore.datasets.labelled.questions import LabelledSet
    from caselore.erasure.documents import Forgotten
    from caselore.erasure.people import ErasableMemories
    from caselore.eval.backtest.results import Backtest
    from caselore.eval.backtest.setups import Estimate
    from caselore.eval.gaps import Gaps
    from caselore.eval.llm_check.grade import LlmCheck
    from caselore.eval.missing_article import ArticleDraft
    from caselore.eval.report.store import ReportKind, ReportSummary
    from caselore.eval.results import Evaluation
    from caselore.eval.tune import Tuning
    from caselore.notes.service import Notes
    from caselore.pipelines.losses import Losses
    from caselore.pipelines.outcome import IngestResult
    from caselore.pipelines.preview import Preview
    from caselore.pipelines.repair import Repair

Dataset = str | os.PathLike[str] | None


class Caselore:
    """A team's knowledge, kept in one home folder. It is safe to share between threads.

    `home` defaults to CASELORE_HOME, else ./.caselore. `settings` overrides caselore.toml and
    the environment, table by table: `Caselore(settings={"search": {"rerank": True}})`.
    Each call uses caselore.toml as it is at that moment.
    """

    def __init__(
        self, home: str | os.PathLike[str] | None = None, *, settings: Overrides | None = None
    ) -> None:
        self._contexts = Contexts(Home.find(home), settings or {})

    @property
    def home(self) -> Path:
        return self._context.home.path

    @property
    def _context(self) -> Context:
        return self._contexts.current()

    @property
    def _configured(self) -> Configured:
        return self._contexts.checked()

    def search(
        self,
        query: str,
        *,
        mode: Mode | None = None,
        k: int = 10,
        rerank: bool | None = None,
        filter: Filter | None = None,
        history: History = (),
        public_only: bool = False,
    ) -> list[Hit]:
        """The best passage of each of the k best documents. The query can be a whole ticket."""
        return questions.search(
            self._context,
            query,
            mode=mode,
            k=k,
            rerank=rerank,
            filter=filter,
            history=history,
            public_only=public_only,
        )

    def document(self, doc_id: str, *, public_only: bool = False) -> list[Hit]:
        """One document's passages, in reading order."""
        return questions.document(self._context, doc_id, public_only=public_only)

    def export(self, *, filter: Filter | None = None) -> Iterator[Hit]:
        """Every live passage."""
        return self._context.knowledge.passages(Scope.of(filter))

    def warm_up(self) -> None:
        """Load the live snapshot and every configured model, so that no question waits for them."""
        questions.warm_up(self._context)

    def ask(
        self,
        question: str,
        *,
        conversation: str | None = None,
        user: str | None = None,
        namespaces: Sequence[str] = (),
        filter: Filter | None = None,
        history: History = (),
        reply: bool = False,
        public_only: bool = False,
        doc_id: str | None = None,
        front_door: FrontDoor = "python",
        thread: History = (),
        subject: str | None = None,
        customer_name: str | None = None,
        facts: Mapping[str, str] | None = None,
        instruction: str | None = None,
        draft: str | None = None,
    ) -> Answer:
        """An answer with checked citations, or a refusal. `reply` drafts text for the customer.

        `doc_id` names the document to answer from. `front_door` only labels it in `usage`.
        `thread` is the ticket's earlier messages, which the customer has seen. `facts` are about
        the customer, such as their plan. An `instruction` tells a language model how to write the
        reply, or how to rewrite `draft`.
        """
        *_, answer = self.ask_stream(
            question,
            conversation=conversation,
            user=user,
            namespaces=namespaces,
            filter=filter,
            history=history,
            reply=reply,
            public_only=public_only,
            doc_id=doc_id,
            front_door=front_door,
            thread=thread,
            subject=subject,
            customer_name=customer_name,
            facts=facts,
            instruction=instruction,
            draft=draft,
        )
        assert isinstance(answer, Answer)
        return answer

    def ask_stream(
        self,
        question: str,
        *,
        conversation: str | None = None,
        user: str | None = None,
        namespaces: Sequence[str] = (),
        filter: Filter | None = None,
        history: History = (),
        reply: bool = False,
        public_only: bool = False,
        doc_id: str | None = None,
        front_door: FrontDoor = "python",
        thread: History = (),
        subject: str | None = None,
        customer_name: str | None = None,
        facts: Mapping[str, str] | None = None,
        instruction: str | None = None,
        draft: str | None = None,
    ) -> Generator[tuple[Hit, ...] | str | Answer, None, None]:
        """As `ask`, yielding the sources, then pieces of unchecked text, then the Answer."""
        request = AskRequest(
            text=question,
            conversation=conversation,
            user=user,
            namespaces=namespaces,
            filter=filter,
            history=history,
            reply=reply,
            public_only=public_only,
            doc_id=doc_id,
            front_door=front_door,
            thread=thread,
            subject=subject,
            customer_name=customer_name,
            facts=facts,
            instruction=instruction,
            draft=draft,
        )
        with closing(blocking(self.answer_events(request))) as events:
            for event in events:
                if isinstance(event, Sources):
                    yield event.hits
                elif isinstance(event, Text):
                    yield event.text
                elif isinstance(event, Answer):
                    yield event

    def answer_events(self, request: AskRequest) -> Generator[Event, None, None]:
        """As `ask_stream`, in named events that never block on a language model. Private."""
        return questions.ask(self._context, request)

    def feedback(
        self,
        answer_id: str,
        *,
        helpful: bool,
        doc_id: str | None = None,
        user: str | None = None,
        wrong: Wrong | None = None,
        section: str | None = None,
    ) -> None:
        """Say whether one of the user's answers helped, and what was `wrong` with it.

        Name the right article by its id, address or title, and the right `section` by its heading.
        """
        self._context.feedback.give(
            answer_id, helpful=helpful, doc_id=doc_id, user=user, wrong=wrong, section=section
        )

    def withdraw_feedback(self, answer_id: str, *, user: str | None = None) -> None:
        """Take back a vote, and all that it taught."""
        self._context.feedback.withdraw(answer_id, user=user)

    @property
    def lessons(self) -> Teaching:
        """What votes and solved tickets have taught: list, count, add, confirm, delete."""
        return self._context.lessons

    @property
    def replies(self) -> Replies:
        """Replies in the team's own words: offer, add, list, preview, approve, hold, delete."""
        return self._context.replies

    def usage(self, *, days: int | None = None) -> "Usage":
        """Counts of questions, votes and drafts, also by day, rep, front door and article."""
        from caselore.admin import usage

        return usage(self._context, days=days)

    @property
    def cases(self) -> "Cases":
        """The console's saved cases: whole answers, drafts and the rep's edits. Private."""
        from caselore.cases.service import Cases

        return self._context.shared(Cases)

    @property
    def oversight(self) -> "Oversight":
        """The lead's queue of rejected answers, and the audit trail. Private."""
        from caselore.admin import Oversight

        return self._context.shared(Oversight)

    @property
    def memory(self) -> "ErasableMemories":
        """Long-term memory: add, search, list, count, delete, prune, export, import, distill."""
        return self._context.memory

    def conversation(self, id: str, *, user: str | None = None) -> Conversation:
        """An open conversation, with its redacted turns."""
        return self._context.conversations.get(id, user)

    def conversations(self, *, user: str | None = None) -> list[Conversation]:
        """The user's open conversations, newest first, without their turns."""
        return self._context.conversations.of(user)

    def end_conversation(
        self,
        id: str,
        *,
        user: str | None = None,
        namespace: str | None = None,
        private: bool = False,
    ) -> list[Memory]:
        """Store a conversation through the summariser, and close it.

        It goes to the one namespace that it was asked with, unless another is named. The records
        are shared with the other reps, unless they are `private`.
        """
        return result_of(self.ending(id, user=user, namespace=namespace, private=private))

    def ending(
        self, id: str, *, user: str | None, namespace: str | None, private: bool
    ) -> Generator[Waiting, None, list[Memory]]:
        """As `end_conversation`, but it never blocks on a language model. Private."""
        return self._context.conversations.end(id, user, namespace, private=private)

    def delete_conversation(self, id: str, *, user: str | None = None) -> None:
        """Erase an open conversation and its log entries, storing nothing."""
        self._context.delete_conversation(id, user)

    def ingest(
        self,
        *paths: str | os.PathLike[str],
        name: str | None = None,
        audience: Audience | None = None,
        kind: Literal["article", "ticket"] | None = None,
        base_url: str | None = None,
        built_site: str | os.PathLike[str] | None = None,
        tags: Sequence[str] = (),
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        encoding: str | None = None,
        model: str | None = None,
        reread: bool = False,
        allow_removals: bool = False,
        skip_gate: bool = False,
        scheduled: bool = False,
        prefect: bool = False,
        progress: Progress = no_progress,
    ) -> "IngestResult":
        """Remember and sync the given paths; else sync the named source; else sync them all."""
        from caselore.ingest.sources.built_site import build_setting
        from caselore.pipelines.ingest import IngestRequest
        from caselore.pipelines.sync import remember, sync

        options = {
            "audience": audience,
            "kind": kind,
            "base_url": base_url,
            "built_site": built_site and build_setting(os.fspath(built_site)),
            "tags": list(tags) or None,
            "include": list(include) or None,
            "exclude": list(exclude) or None,
            "columns": dict(columns) if columns else None,
            "date_order": date_order,
            "encoding": encoding,
        }
        if model:
            self._contexts.choose_model(model)
        names = remember(*self._configured, paths, name, options)
        request = IngestRequest(
            sources=names,
            reread=reread,
            allow_removals=allow_removals,
            skip_gate=skip_gate,
            scheduled=scheduled,
        )
        return sync(*self._configured, request, prefect=prefect, progress=progress)

    def losses(self, source: str | None = None) -> "Losses":
        """What the last ingest left out or did not understand, grouped by cause."""
        from caselore.pipelines.losses import read_losses

        return read_losses(*self._configured, source)

    def preview(
        self,
        file: str | os.PathLike[str],
        *,
        folder: str | os.PathLike[str] | None = None,
        audience: Audience | None = None,
        kind: Literal["article", "ticket"] | None = None,
        base_url: str | None = None,
        columns: Mapping[str, str] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        encoding: str | None = None,
    ) -> "Preview":
        """A file as an ingest would read it, with its source's settings. Nothing is stored."""
        from caselore.pipelines.preview import preview

        options = {
            "audience": audience,
            "kind": kind,
            "base_url": base_url,
            "columns": dict(columns) if columns else None,
            "date_order": date_order,
            "encoding": encoding,
        }
        return preview(*self._configured, Path(file), Path(folder) if folder else None, options)

    def sources(self) -> list[dict[str, Any]]:
        """Each source's name and settings. `secrets` names the variables that it signs in with."""
        from caselore.ingest.sources.registry import describe_sources

        return describe_sources(self._configured.settings.sources)

    def add_source(
        self, name: str, where: str | os.PathLike[str], **settings: Any
    ) -> dict[str, Any]:
        """Remember a path or an address, with the keys of a `[sources.NAME]` table."""
        from caselore.ingest.sources.registry import add_source

        add_source(
            self._configured.home,
            self._configured.settings.sources,
            name,
            os.fspath(where),
            settings,
        )
        return next(source for source in self.sources() if source["name"] == name)

    def check_source(self, name: str) -> dict[str, Any]:
        """Try a source's credentials. Returns `ok`, and a `message` on what they can see."""
        from caselore.ingest.sources.registry import check_source

        return check_source(*self._configured, name)

    @cached_property
    def notes(self) -> "Notes":
        """Private notes on helpdesk tickets."""
        from caselore.notes.service import Notes

        return Notes(self._contexts)

    def remove_source(self, name: str) -> int:
        """Drop a source, and publish a snapshot without it. Returns how many documents went."""
        from caselore.pipelines.sync import drop_source

        return drop_source(*self._configured, name)

    def status(self, *, alert: bool = False) -> dict[str, Any]:
        """What is live and how each source's last run went, as `caselore status --json` prints.

        With `alert`, a stale source is reported to the webhook.
        """
        from caselore.pipelines.status import alert_if_overdue, status_of

        status = status_of(*self._configured, self._context.live)
        if alert:
            alert_if_overdue(*self._configured, status)
        return status

    def schedule(self, *, announce: Callable[[str], None] = print) -> None:
        """Serve the schedule until interrupted. Runs read caselore.toml and the environment."""
        from caselore.pipelines.prefect.schedule import serve_schedule

        serve_schedule(*self._configured, announce)

    def rollback(self) -> str:
        """Return to the previous snapshot, whose id this gives, and hold scheduled publishing."""
        from caselore.pipelines.backup import roll_back

        return roll_back(*self._configured)

    def resume(self) -> bool:
        """Let scheduled runs publish again after a rollback. False if they were not held."""
        from caselore.pipelines.backup import resume

        return resume(*self._configured)

    def forget(
        self,
        *doc_ids: str,
        filter: Filter | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> "Forgotten":
        """Erase documents from every file of the home, and keep them out of later syncs."""
        from caselore.erasure.documents import forget

        return forget(*self._configured, doc_ids, filter, force=force, dry_run=dry_run)

    def forgotten(self) -> dict[str, str]:
        """When each erased document was erased, by doc_id."""
        from caselore.erasure.documents import forgotten

        return forgotten(self._context.home)

    def unforget(self, *doc_ids: str) -> None:
        """Let erased documents back in with the next sync of their source."""
        from caselore.erasure.documents import lift

        lift(*self._configured, doc_ids)

    def backup(self, file: str | os.PathLike[str]) -> Path:
        """Write the whole home to a new zip file. It may be served meanwhile."""
        from caselore.pipelines.backup import back_up

        path = Path(file).expanduser().resolve()
        back_up(*self._configured, path)
        return path

    def restore(self, file: str | os.PathLike[str]) -> None:
        """Replace the home by a backup. All that was withdrawn or revoked since stays so."""
        from caselore.pipelines.backup import restore

        restore(*self._configured, Path(file).expanduser())

    def repair(self, *, dry_run: bool = False, confirm: bool = False) -> "Repair":
        """Check every file of the home, and mend what can be. Damaged files are set aside.

        `confirm` says that withdrawals whose record was lost have been made again.
        """
        from caselore.pipelines.repair import repair

        return repair(self._context.home, dry_run=dry_run, confirm=confirm)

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
        from caselore.pipelines.evaluate import EvaluationRequest, evaluate

        request = EvaluationRequest(
            dataset=_named(dataset),
            split=split,
            scope=Scope.of(filter),
            history=history,
            limit=limit,
            rerank=rerank,
        )
        return evaluate(self._context, request, prefect=prefect, progress=progress)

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
        from caselore.pipelines.evaluate import EvaluationRequest
        from caselore.pipelines.tune import apply_tuning, run_tuning

        request = EvaluationRequest(
            dataset=_named(dataset),
            split=split,
            scope=Scope.of(filter),
            history=history,
            limit=limit,
            rerank=rerank,
        )
        tuning = run_tuning(
            *self._configured,
            request,
            chunk_tokens=chunk_tokens,
            models=models,
            error_rate=error_rate,
            progress=progress,
        )
        return (
            apply_tuning(self._configured.home, tuning, self._contexts.overrides)
            if apply
            else tuning
        )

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
        from caselore.pipelines.evaluate import labels

        return labels(self._context, _named(dataset), generate=generate, out=out, progress=progress)

    def backtest(
        self,
        *,
        limit: int | None = None,
        since: str | None = None,
        before: str | None = None,
        compare: Sequence[str] = (),
        prefect: bool = False,
        announce: "Callable[[Estimate], None]" = lambda _: None,
        progress: Progress = no_progress,
    ) -> "Backtest":
        """Draft replies to the newest solved tickets, grade them, and write a report.

        `since` and `before` are dates that bound their arrival. `compare` names other set-ups,
        such as "quoted" or "search=bm25". `announce` is told the cost before any request is sent.
        """
        from caselore.pipelines.backtest import BacktestRequest, backtest

        request = BacktestRequest(
            limit=limit, since=since, before=before, compare=compare, announce=announce
        )
        return backtest(*self._configured, request, prefect=prefect, progress=progress)

    def estimate_backtest(
        self,
        *,
        limit: int | None = None,
        since: str | None = None,
        before: str | None = None,
        compare: Sequence[str] = (),
    ) -> "Estimate":
        """The requests and tokens that a backtest would take. Nothing is sent."""
        from caselore.pipelines.backtest import BacktestRequest, estimate_backtest

        request = BacktestRequest(limit=limit, since=since, before=before, compare=compare)
        return estimate_backtest(*self._configured, request)

    def check_llm(self, *, progress: Progress = no_progress) -> "LlmCheck":
        """Try the language model on built-in tickets. Nothing of the team's is sent."""
        from caselore.pipelines.llm_check import check_llm

        return check_llm(self._configured.settings, progress)

    def gaps(
        self, *, limit: int = 20, use_llm: bool = True, progress: Progress = no_progress
    ) -> "Gaps":
        """Topics that no article covers, articles that reps vote down, and near-duplicates."""
        from caselore.pipelines.evaluate import gaps

        return gaps(self._context, limit=limit, progress=progress, use_llm=use_llm)

    def dismiss_gap(self, ids: Sequence[str]) -> None:
        """Take an entry off the lists of gaps for good, by its `ids`."""
        from caselore.pipelines.evaluate import dismiss_gap

        dismiss_gap(self._context, [ids] if isinstance(ids, str) else ids)

    def draft_article(self, ids: Sequence[str]) -> "ArticleDraft":
        """Have the model draft an entry's missing article from the solved tickets in its `ids`."""
        from caselore.pipelines.evaluate import draft_article

        return draft_article(self._context, [ids] if isinstance(ids, str) else ids)

    def reports(self, kind: "ReportKind" = "evaluation") -> "list[ReportSummary]":
        """The stored reports of evaluations, or else of backtests, newest first."""
        from caselore.eval.report.store import list_reports

        return list_reports(self._context.home, kind)


def _named(dataset: Dataset) -> str | None:
    return None if dataset is None else os.fspath(dataset)
