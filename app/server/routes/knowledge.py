"""Searching, asking, reading and feedback. A public key may call these."""

from collections.abc import Generator
from contextlib import closing
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from caselore.answer.events import Drafted
from caselore.core.records import Answer, Filter, Turn
from caselore.models.chat import Waiting
from caselore.pipelines.ask import AskRequest
from caselore.server.access import Caller
from caselore.server.errors import forbidden
from caselore.server.service import context
from caselore.server.streaming import AnswerStream, Event, last_of
from caselore.server.wire import (
    AnswerBody,
    AskBody,
    DocId,
    Done,
    FeedbackBody,
    Hits,
    Identity,
    Passages,
    SearchBody,
    StopBody,
    reply,
)

router = APIRouter(tags=["Knowledge"])

# Filtering on any other field would let an outsider guess values that hits leave out.
_PUBLIC_FILTERS = (
    *("audience", "doc_id", "kind", "locale", "solved", "tag", "tags", "title"),
    *("updated_after", "updated_before", "url"),
)
_STREAMED = {
    "description": "The answer. With `stream`, the events `sources`, `text` and `answer`.",
    "content": {"text/event-stream": {}},
}


@router.post("/v1/search", response_model=Hits)
async def search(body: SearchBody, request: Request) -> Response:
    """The best passage of each of the k best documents."""
    service, caller = context(request)
    hits = await service.searches.run(
        service.lore.search,
        body.query,
        mode=body.mode,
        k=body.k,
        rerank=body.rerank,
        filter=_filter(body, caller),
        history=[Turn(turn.role, turn.text) for turn in body.history],
        public_only=caller.public_only,
    )
    return reply({"hits": hits})


@router.post("/v1/ask", response_model=Answer, responses={200: _STREAMED})
async def ask(body: AskBody, request: Request) -> Response:
    """Answer with checked citations, or decline. A declined question is a 200 too."""
    service, caller = context(request)
    if caller.public_only and (body.conversation or body.namespaces):
        raise forbidden("A public key has no memory. Send earlier turns as `history` instead.")
    if caller.public_only and body.brand:
        raise forbidden("A public key cannot name a `brand`.")
    if caller.public_only and body.with_draft:
        raise forbidden("A public key gets one answer. Use `reply` instead of `with_draft`.")
    asked = AskRequest(
        text=body.question,
        conversation=body.conversation,
        user=caller.user,
        namespaces=body.namespaces or (),
        filter=_filter(body, caller),
        history=[Turn(turn.role, turn.text) for turn in body.history],
        thread=[Turn(turn.role, turn.text) for turn in body.thread],
        subject=body.subject,
        customer_name=body.customer_name,
        facts={name: str(value) for name, value in body.facts.items()},
        instruction=body.instruction,
        draft=body.draft,
        reply=body.reply,
        with_draft=body.with_draft,
        doc_id=body.doc_id,
        brand=(body.brand.name, body.brand.subdomain) if body.brand else None,
        front_door="http",
        public_only=caller.public_only,
    )

    beside: dict[str, object] = {}

    def counted() -> Generator[Event | Waiting, None, None]:
        with closing(service.lore.answer_events(asked)) as events:
            for event in events:
                if isinstance(event, Drafted):
                    beside["draft"] = event.answer.to_dict()
                if isinstance(event, Answer):
                    service.metrics.count_answer(event.method)
                yield event

    events = (service.public_answers if caller.public_only else service.answers).each(counted())
    if body.request_id:
        events = service.stops.watched(events, (caller.user, body.request_id))
    if body.stream:
        stream = AnswerStream(events, outsider=caller.public_only, stages=body.stages)
        return await stream.opened(request)
    answer = await last_of(events, request)
    assert isinstance(answer, Answer)
    return reply(answer.to_dict() | beside)


@router.post("/v1/ask/stop", response_model=Done)
async def stop_asking(body: StopBody, request: Request) -> Response:
    """End your own question, where a proxy keeps you from hanging up. Not for a public key."""
    service, caller = context(request)
    return reply({"ok": service.stops.stop((caller.user, body.request_id))})


@router.post("/v1/feedback", response_model=Done)
async def feedback(body: FeedbackBody, request: Request) -> Response:
    """Say whether one of your own answers helped. A later vote replaces an earlier one."""
    service, caller = context(request)
    await service.records.run(
        service.lore.feedback,
        body.answer_id,
        helpful=body.helpful,
        doc_id=body.doc_id,
        wrong=body.wrong,
        section=body.section,
        user=caller.user,
    )
    service.metrics.count_feedback(helpful=body.helpful)
    return reply({"ok": True})


@router.post("/v1/feedback/withdraw", response_model=Done)
async def withdraw_feedback(body: AnswerBody, request: Request) -> Response:
    """Take back your vote, with its marked article and what it taught. Not for a public key."""
    service, caller = context(request)
    await service.records.run(service.lore.withdraw_feedback, body.answer_id, user=caller.user)
    return reply({"ok": True})


@router.get("/v1/document", response_model=Passages)
async def document(doc_id: Annotated[DocId, Query()], request: Request) -> Response:
    """One document's passages, in reading order."""
    service, caller = context(request)
    passages = await service.records.run(
        service.lore.document, doc_id, public_only=caller.public_only
    )
    return reply({"passages": passages})


@router.get("/v1/me", response_model=Identity)
async def me(request: Request) -> Response:
    """Whose key this is. `user` is null on a server without keys."""
    return reply(context(request)[1])


def _filter(body: SearchBody | AskBody, caller: Caller) -> Filter:
    given = body.filter or {}
    if caller.public_only and not set(given) <= set(_PUBLIC_FILTERS):
        raise forbidden(f"A public key can filter only on: {', '.join(_PUBLIC_FILTERS)}.")
    return {
        key: [str(value) for value in (values if isinstance(values, list) else [values])]
        for key, values in given.items()
    }
