"""The console's cases. Each is its user's own, and its words travel in bodies, not in URLs."""

from contextlib import closing
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from caselore.cases.drafts import Work
from caselore.core.records import Wrong
from caselore.server.routes.conversations import remembered
from caselore.server.service import context
from caselore.server.streaming import AnswerStream, last_of
from caselore.server.wire import Body, DocId, Done, K, Name, Offset, Short, Text, reply, served_as

router = APIRouter(prefix="/v1/cases", tags=["Cases"])

Result = dict[str, Any]
_OR_STREAMED = served_as("text/event-stream")
_Short = Annotated[str, Field(max_length=200)]


class ListCasesBody(Body):
    query: _Short = Field(default="", description="Words of a question, a customer or an id.")
    limit: K = 25
    offset: Offset = 0


class CaseBody(Body):
    id: Name


class OpenCaseBody(CaseBody):
    question: Text = ""


class _FilledCase(CaseBody):
    customer: _Short = ""
    facts: Annotated[Short, Field(max_length=1000)] = Field(
        default="", description="What the rep knows of the customer, in their own words."
    )
    filter: dict[Name, _Short] = Field(default={}, max_length=16)
    existing: bool = Field(default=False, description="Refuse if the case is no longer there.")


class SaveCaseBody(_FilledCase):
    typed: Text = ""


class AskInCaseBody(_FilledCase):
    question: Text
    doc_id: DocId | None = Field(default=None, description="Answer from this document.")


class EndCaseBody(CaseBody):
    customer: Name


class DraftBody(Body):
    turn: Name
    doc_id: DocId | None = Field(default=None, description="Caselore's own choice if left out.")
    again: bool = Field(default=False, description="Replace that draft, and drop its edits.")
    stream: bool = False


class RestoreBody(Body):
    draft: Name


class EditBody(RestoreBody):
    text: Text


class Edited(Done):
    masked: bool = Field(description="A secret or a card number was masked in the kept copy.")


class RewriteBody(EditBody):
    instruction: Short = Field(min_length=1, examples=["shorter"])
    stream: bool = False


class VoteBody(Body):
    turn: Name
    helpful: bool | None
    wrong: Wrong | None = None
    section: Name | None = None


class TeachBody(Body):
    turn: Name
    doc_id: DocId | None


@router.post("/list", response_model=Result)
async def list_cases(body: ListCasesBody, request: Request) -> Response:
    """A page of your cases, newest first."""
    service, caller = context(request)
    search = service.lore.cases.search
    return reply(await service.records.run(search, **body.model_dump(), user=caller.user))


@router.post("/open", response_model=Result)
async def open_case(body: OpenCaseBody, request: Request) -> Response:
    """A case as you left it, less whatever has been withdrawn since."""
    service, caller = context(request)
    caller.require_case(body.id)
    fields = body.model_dump()
    return reply(await service.records.run(service.lore.cases.open, **fields, user=caller.user))


@router.post("/save", response_model=Done)
async def save_case(body: SaveCaseBody, request: Request) -> Response:
    """Keep the customer, the filters and a question that is not asked yet."""
    service, caller = context(request)
    await service.records.run(service.lore.cases.save, **body.model_dump(), user=caller.user)
    return reply({"ok": True})


@router.post("/ask", response_class=Response, responses=served_as("text/event-stream"))
async def ask_in_case(body: AskInCaseBody, request: Request) -> Response:
    """Ask and draft, as the events `stage`, `sources` and `text`, and last `turn`."""
    service, caller = context(request)

    def events() -> Work:
        with closing(service.lore.cases.ask(**body.model_dump(), user=caller.user)) as asked:
            for event in asked:
                if isinstance(event, dict) and event["answer"]:
                    service.metrics.count_answer(event["answer"]["method"])
                yield event

    return await _turn_after(events(), request, stream=True)


@router.post("/draft", response_model=Result, responses=_OR_STREAMED)
async def draft_reply(body: DraftBody, request: Request) -> Response:
    """Draft the reply to a turn, or switch it to another article. It is not another question."""
    service, caller = context(request)
    draft, doc_id = service.lore.cases.draft, body.doc_id or ""
    work = draft(body.turn, doc_id=doc_id, again=body.again, user=caller.user)
    return await _turn_after(work, request, stream=body.stream)


@router.post("/rewrite", response_model=Result, responses=_OR_STREAMED)
async def rewrite_draft(body: RewriteBody, request: Request) -> Response:
    """Have the language model rewrite your version of a draft, which is kept."""
    service, caller = context(request)
    work = service.lore.cases.rewrite(body.draft, body.text, body.instruction, user=caller.user)
    return await _turn_after(work, request, stream=body.stream)


async def _turn_after(work: Work, request: Request, *, stream: bool) -> Response:
    events = context(request)[0].answers.each(work)
    if stream:
        return await AnswerStream(events, outsider=False, stages=True).opened(request)
    return reply(await last_of(events, request))


@router.post("/restore", response_model=Result)
async def restore_draft(body: RestoreBody, request: Request) -> Response:
    """Go back to the draft before a rewrite, or forward again."""
    service, caller = context(request)
    restore = service.lore.cases.restore
    return reply(await service.records.run(restore, body.draft, user=caller.user))


@router.post("/edit", response_model=Edited)
async def edit_draft(body: EditBody, request: Request) -> Response:
    """Keep your version of a draft, as you typed it."""
    service, caller = context(request)
    edit = service.lore.cases.edit
    masked = await service.records.run(edit, body.draft, body.text, user=caller.user)
    return reply({"ok": True, "masked": masked})


@router.post("/send", response_model=Result)
async def send_draft(body: EditBody, request: Request) -> Response:
    """Say that you copied a draft. If you chose its article, that is taught."""
    service, caller = context(request)
    send = service.lore.cases.send
    return reply(await service.records.run(send, body.draft, body.text, user=caller.user))


@router.post("/offer", response_model=Result)
async def offer_draft(body: EditBody, request: Request) -> Response:
    """Offer your version of a draft for approval."""
    service, caller = context(request)
    offer = service.lore.cases.offer
    return reply(await service.records.run(offer, body.draft, body.text, user=caller.user))


@router.post("/vote", response_model=Result)
async def vote_on_turn(body: VoteBody, request: Request) -> Response:
    """Vote on a turn's answer, or with null take the vote back."""
    service, caller = context(request)
    turn = await service.records.run(
        service.lore.cases.vote,
        body.turn,
        body.helpful,
        user=caller.user,
        wrong=body.wrong,
        section=body.section,
    )
    if body.helpful is not None:
        service.metrics.count_feedback(helpful=body.helpful)
    return reply(turn)


@router.post("/teach", response_model=Result)
async def teach_article(body: TeachBody, request: Request) -> Response:
    """Mark the right article for a turn, or with null undo that."""
    service, caller = context(request)
    teach = service.lore.cases.teach
    return reply(await service.records.run(teach, body.turn, body.doc_id, user=caller.user))


@router.post("/end", response_model=Result)
async def end_case(body: EndCaseBody, request: Request) -> Response:
    """Close a case, and keep it in the customer's memory."""
    service, caller = context(request)
    caller.require_case(body.id)
    end = partial(service.lore.cases.end, body.id, body.customer, user=caller.user)
    return await remembered(end, request)


@router.post("/delete", response_model=Done)
async def delete_case(body: CaseBody, request: Request) -> Response:
    """Erase a case, with its conversation and its log entries."""
    service, caller = context(request)
    caller.require_case(body.id)
    await service.records.run(service.lore.cases.delete, body.id, user=caller.user)
    return reply({"ok": True})
