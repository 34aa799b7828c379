"""The caller's own conversations. Not even an admin reads another user's."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response

from caselore.memory.records import Memory
from caselore.models.chat import Waiting
from caselore.server.service import context
from caselore.server.streaming import last_of
from caselore.server.wire import Body, Done, Name, reply

router = APIRouter(prefix="/v1/conversations", tags=["Conversations"])

ConversationId = Annotated[Name, Path()]


class EndBody(Body):
    namespace: Name | None = None
    private: bool = False


async def _guard_case(conversation: str, request: Request) -> None:
    """A conversation that the console has saved is a case, and is as closed as one."""
    service, caller = context(request)
    if caller.may_open(conversation):
        return
    if await service.records.run(lambda: service.lore.cases.exists(conversation, user=caller.user)):
        caller.require_case(conversation)


@router.get("", response_model=dict[str, Any])
async def list_conversations(request: Request) -> Response:
    """Your conversations, without their turns."""
    service, caller = context(request)
    found = await service.records.run(service.lore.conversations, user=caller.user)
    return reply({"conversations": [conversation.to_dict() for conversation in found]})


@router.post("/{conversation:path}/end", response_model=dict[str, Any])
async def end_conversation(
    conversation: ConversationId, request: Request, body: EndBody | None = None
) -> Response:
    """Store a conversation as long-term memory, in the namespace given or else in its own."""
    service, caller = context(request)
    await _guard_case(conversation, request)
    body = body or EndBody()
    end = partial(service.lore.ending, conversation, user=caller.user, **body.model_dump())
    return await remembered(end, request)


async def remembered(
    end: Callable[[], Generator[Waiting, None, list[Memory]]], request: Request
) -> Response:
    """What an ending stores. A language model may summarise, and stops if the client hangs up."""

    def events() -> Generator[Waiting | dict[str, Any], None, None]:
        stored = yield from end()
        yield {"memories": [memory.to_dict() for memory in stored]}

    return reply(await last_of(context(request)[0].answers.each(events()), request))


@router.get("/{conversation:path}", response_model=dict[str, Any])
async def read_conversation(conversation: ConversationId, request: Request) -> Response:
    """One conversation with its redacted turns and summary."""
    service, caller = context(request)
    await _guard_case(conversation, request)
    found = await service.records.run(service.lore.conversation, conversation, user=caller.user)
    return reply(found.to_dict())


@router.delete("/{conversation:path}", response_model=Done)
async def delete_conversation(conversation: ConversationId, request: Request) -> Response:
    """Erase a conversation."""
    service, caller = context(request)
    await _guard_case(conversation, request)
    await service.records.run(service.lore.delete_conversation, conversation, user=caller.user)
    return reply({"ok": True})
