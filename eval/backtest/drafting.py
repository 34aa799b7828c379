"""Drafting a reply to each solved ticket under each set-up, by the same code as `ask`."""

import asyncio
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from caselore.answer.ask import answer_events
from caselore.answer.question import Question
from caselore.answer.retrieve import Retrieval
from caselore.core.errors import ModelError
from caselore.core.records import Answer
from caselore.eval.backtest.requests import KeptModel, Requests
from caselore.eval.backtest.results import Draft, SolvedTicket
from caselore.eval.backtest.setups import Setup
from caselore.eval.backtest.tickets import Past
from caselore.eval.bench import Bench
from caselore.eval.metrics import gathered
from caselore.learning.replies import Replies
from caselore.models.chat import ChatModel, Waiting, awaited
from caselore.models.llm import endpoint_for
from caselore.models.meter import Meter

RESUME = "Run the backtest again when that is mended, and it goes on where it stopped."

_AT_ONCE = 4
_FAILURES_BEFORE_GIVING_UP = 5


@dataclass
class Drafter:
    bench: Bench
    setups: Sequence[Setup]
    replies: Replies
    requests: Requests
    meter: Meter
    failures: list[str] = field(default_factory=list)  # one for each ticket that is left out
    _in_a_row: int = 0

    async def draft_all(self, tickets: Sequence[SolvedTicket]) -> list[SolvedTicket]:
        """The tickets with their drafts, less those for which the endpoint failed."""
        llm = self.setups[0].settings.llm
        # A model on the team's own hardware often takes requests in turn, while their time runs.
        is_hosted = str(llm.endpoint).startswith("https")
        places = asyncio.Semaphore(
            max(1, min(_AT_ONCE, llm.concurrent_requests // 2)) if is_hosted else 1
        )

        async def in_turn(ticket: SolvedTicket) -> SolvedTicket | None:
            async with places:
                await asyncio.sleep(0)  # so that progress and Ctrl-C are seen between tickets
                if self._in_a_row < _FAILURES_BEFORE_GIVING_UP:
                    return await self._with_drafts(ticket)
            return None

        found = await gathered([*map(in_turn, tickets)], "Drafting", self.bench.progress)
        drafted = [ticket for ticket in found if ticket]
        if not drafted or len(drafted) + len(self.failures) < len(tickets):
            raise ModelError(f"{self.failures[-1]} {RESUME}")
        return drafted

    async def _with_drafts(self, ticket: SolvedTicket) -> SolvedTicket | None:
        past, drafts = Past.before(ticket, self.bench, self.replies), []
        question = Question(text=ticket.question, reply=True)
        for setup in self.setups:
            settings, model = setup.settings, None
            if setup.has_model:
                model = KeptModel(endpoint_for(settings.llm), self.meter, self.requests)
            retrieval = Retrieval(
                past.knowledge,
                question,
                settings,
                self.bench.redact,
                past.lessons,
                past.similar_replies,
            )
            answer = await awaited(_answered(retrieval, model))
            if model and model.failure:  # what was quoted instead says nothing of the model
                self.failures.append(str(model.failure))
                self._in_a_row += 1
                return None
            drafts.append(self._draft(ticket, answer, retrieval, model))
        self._in_a_row = 0
        return replace(ticket, drafts=drafts)

    def _draft(
        self, ticket: SolvedTicket, answer: Answer, retrieval: Retrieval, model: KeptModel | None
    ) -> Draft:
        hits = (answer.sources[n - 1] for s in answer.sentences for n in s.citations)
        cited = {hit.doc_id: hit for hit in hits}.values()
        shortlist = [hit.doc_id for hit in cited]
        # Quoting makes no shortlist, and one is needed only to say why an article was not used.
        if model or not any(article.doc_id in shortlist for article in ticket.articles):
            shortlist += [entry.hit.doc_id for entry in retrieval.shortlist()]
        # A model's question to the customer may be the right reply. Other holding replies are not.
        asked = answer.holding_reply if model and answer.disposition == "clarify" else None
        is_fallback = model and answer.method == "quoted"
        return Draft(
            text=self.bench.redact(answer.answer if answer.answered else asked or ""),
            disposition=answer.disposition,
            is_written=answer.method == "generated",
            fallback=answer.notice.code if is_fallback and answer.notice else None,
            certainty=answer.certainty,
            cited=[self.bench.catalogue[h.doc_id].reference for h in cited if h.kind == "article"],
            saved_replies=[self.bench.redact(hit.text) for hit in cited if hit.kind == "reply"],
            shortlist=list(dict.fromkeys(shortlist)),
            tokens=model.tokens if model else 0,
        )


def _answered(retrieval: Retrieval, model: ChatModel | None) -> Generator[Waiting, None, Answer]:
    with closing(answer_events(retrieval, model)) as events:
        for event in events:
            if isinstance(event, Waiting):
                yield event
    assert isinstance(event, Answer)
    return event
