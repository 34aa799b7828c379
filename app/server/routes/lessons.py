"""What the team has taught: lessons, and replies in its own words. Not for a public key."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from caselore.learning.store import Status
from caselore.server.service import context
from caselore.server.wire import AnswerBody, Body, DocId, Done, K, Name, Offset, Text, reply

router = APIRouter(prefix="/v1", tags=["Lessons and saved replies"])

Result = dict[str, Any]

DocIds = Annotated[list[DocId], Field(max_length=10, description="The articles it rests on.")]
Keep = Annotated[list[Name], Field(max_length=200, description="Likely names that may stay.")]

_ORIGIN = "Where the question comes from, so that erasing that erases the lesson."


class LessonBody(Body):
    question: Text
    doc_id: DocId
    section: Name | None = None
    ticket: DocId | None = Field(default=None, description=_ORIGIN)
    answer_id: Name | None = Field(default=None, description=_ORIGIN)


class OfferBody(AnswerBody):
    text: Text


class PreviewBody(Body):
    id: Name | None = None
    text: Text | None = None
    doc_ids: DocIds | None = None


class ApproveBody(Body):
    text: Text | None = None
    doc_ids: DocIds | None = None
    applies: str | None = Field(default=None, max_length=300, description="When it is true.")
    keep: Keep = Field(default=[])


class WriteBody(Body):
    question: Text
    text: Text
    applies: str = Field(default="", max_length=300, description="When it is true.")
    doc_ids: DocIds = Field(default=[])
    keep: Keep = Field(default=[])


@router.get("/lessons", response_model=Result)
async def list_lessons(
    request: Request,
    limit: Annotated[K, Query()] = 50,
    offset: Offset = 0,
    query: Annotated[str, Query(max_length=200)] = "",
) -> Response:
    """A page of the lessons, newest first."""
    service, _ = context(request)

    def page() -> Result:
        lessons = service.lore.lessons
        found = lessons.list(limit=limit, offset=offset, query=query)
        return {
            "lessons": [lesson.to_dict() for lesson in found],
            "total": lessons.count(query=query),
        }

    return reply(await service.records.run(page))


@router.get("/sections", response_model=Result)
async def list_sections(doc_id: Annotated[DocId, Query()], request: Request) -> Response:
    """The headings of an article, any of which a vote or a lesson can name."""
    service, _ = context(request)
    found = await service.records.run(lambda: service.lore.lessons.sections(doc_id))
    return reply({"sections": found})


@router.post("/lessons", response_model=Result)
async def add_lesson(body: LessonBody, request: Request) -> Response:
    """Teach that an article answers a question. An admin's lesson outranks every vote."""
    service, caller = context(request)
    lesson = await service.records.run(
        lambda: service.lore.lessons.add(
            **body.model_dump(), user=caller.user, as_lead=caller.role == "admin"
        )
    )
    await service.audit(caller, "add_lesson", lesson.doc_id)
    return reply(lesson.to_dict())


@router.post("/lessons/{lesson_id}/confirm", response_model=Result)
async def confirm_lesson(lesson_id: Name, request: Request) -> Response:
    """Make a lesson the lead's own word. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    lesson = await service.records.run(lambda: service.lore.lessons.confirm(lesson_id))
    await service.audit(caller, "confirm_lesson", lesson_id)
    return reply(lesson.to_dict())


@router.delete("/lessons/{lesson_id}", response_model=Done)
async def delete_lesson(lesson_id: Name, request: Request) -> Response:
    """Delete one of your own lessons. An admin can delete anyone's."""
    service, caller = context(request)
    owner = None if caller.role == "admin" else caller.user
    await service.records.run(lambda: service.lore.lessons.delete([lesson_id], user=owner))
    await service.audit(caller, "delete_lesson", lesson_id)
    return reply({"ok": True})


@router.post("/replies", response_model=Result)
async def offer_reply(body: OfferBody, request: Request) -> Response:
    """Offer the reply that you sent for one of your own answers, for an admin to approve."""
    service, caller = context(request)
    offered = await service.records.run(
        lambda: service.lore.replies.offer(body.answer_id, body.text, user=caller.user)
    )
    return reply(offered.to_dict())


@router.get("/replies", response_model=Result)
async def list_replies(request: Request, status: Status | None = None) -> Response:
    """The replies, each with the titles of the articles that it rests on. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    found = await service.records.run(lambda: service.lore.oversight.replies(status))
    return reply({"replies": found})


@router.post("/replies/write", response_model=Result)
async def write_reply(body: WriteBody, request: Request) -> Response:
    """Write and approve a reply, which needs no article. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    written = await service.records.run(
        lambda: service.lore.replies.add(**body.model_dump(), user=caller.user)
    )
    await service.audit(caller, "approve_reply", written.id)
    return reply(written.to_dict())


@router.post("/replies/preview", response_model=Result)
async def preview_reply(body: PreviewBody, request: Request) -> Response:
    """The draft that the next customer would get, and what stops its approval. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    return reply(
        await service.records.run(lambda: service.lore.replies.preview(**body.model_dump()))
    )


@router.post("/replies/{reply_id}/approve", response_model=Result)
async def approve_reply(
    reply_id: Name, request: Request, body: ApproveBody | None = None
) -> Response:
    """Approve a reply, in other words if `text` is given. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    given = body.model_dump() if body else {}
    approved = await service.records.run(
        lambda: service.lore.replies.approve(reply_id, user=caller.user, **given)
    )
    await service.audit(caller, "approve_reply", reply_id)
    return reply(approved.to_dict())


@router.post("/replies/{reply_id}/hold", response_model=Result)
async def hold_reply(reply_id: Name, request: Request) -> Response:
    """Take a reply out of use until it is approved again. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    held = await service.records.run(lambda: service.lore.replies.hold(reply_id))
    await service.audit(caller, "hold_reply", reply_id)
    return reply(held.to_dict())


@router.delete("/replies/{reply_id}", response_model=Done)
async def delete_reply(reply_id: Name, request: Request) -> Response:
    """Erase a reply. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    await service.records.run(lambda: service.lore.replies.delete(reply_id))
    await service.audit(caller, "delete_reply", reply_id)
    return reply({"ok": True})
