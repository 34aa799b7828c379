"""The caller's own conversations. Not even an admin reads another user's."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response

from caselore.server.service import context
from caselore.server.wire import Body, Done, Name, reply

router = APIRouter(prefix="/v1/conversations", tags=["Conversations"])

ConversationId = Annotated[Name, Path()]


class EndBody(Body):
    namespace: Name | None = None
    private: bool = False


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
    body = body or EndBody()
    stored = await service.answers.run(  # a language model may write the summary
        service.lore.end_conversation,
        conversation,
        user=caller.user,
        namespace=body.namespace,
        private=body.private,
    )
    return reply({"memories": [memory.to_dict() for memory in stored]})


@router.get("/{conversation:path}", response_model=dict[str, Any])
async def read_conversation(conversation: ConversationId, request: Request) -> Response:
    """One conversation with its redacted turns and summary."""
    service, caller = context(request)
    found = await service.records.run(service.lore.conversation, conversation, user=caller.user)
    return reply(found.to_dict())


@router.delete("/{conversation:path}", response_model=Done)
async def delete_conversation(conversation: ConversationId, request: Request) -> Response:
    """Erase a conversation."""
    service, caller = context(request)
    await service.records.run(service.lore.delete_conversation, conversation, user=caller.user)
    return reply({"ok": True})
