"""Bodies of requests and replies, and their limits."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic_core import to_json
from starlette.responses import Response

from caselore.core.records import Hit, Mode, Wrong
from caselore.core.text import valid_text
from caselore.core.text.limits import MAX_CHARACTERS
from caselore.server.keys import Role

MAX_K = 100


def _repaired(value: object) -> object:
    """A client that shortens a ticket can cut an emoji in half."""
    return valid_text(value) if isinstance(value, str) else value


Text = Annotated[str, Field(max_length=MAX_CHARACTERS), BeforeValidator(_repaired)]
Short = Annotated[str, Field(max_length=2000), BeforeValidator(_repaired)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
DocId = Annotated[str, Field(min_length=1, max_length=2000)]
K = Annotated[int, Field(ge=1, le=MAX_K)]
Offset = Annotated[int, Field(ge=0, le=10**9)]
_Value = Annotated[str, Field(max_length=2000)] | bool | int
_Values = Annotated[list[_Value], Field(max_length=100)]


class Body(BaseModel):
    # A misspelt `filter` must not silently widen a search.
    model_config = ConfigDict(extra="forbid", strict=True)


class TurnBody(Body):
    role: Literal["user", "assistant"]
    text: Text


class _Retrieval(Body):
    filter: Annotated[dict[Name, _Value | _Values], Field(max_length=16)] | None = Field(
        default=None,
        description="Every key must match one of its values.",
        examples=[{"kind": "article"}],
    )
    history: list[TurnBody] = Field(
        default=[], description="Earlier turns, for a caller that keeps its own. The last 50 count."
    )


class SearchBody(_Retrieval):
    query: Text = Field(examples=["sign-in fails after an upgrade"])
    mode: Mode | None = None
    k: K = 10
    rerank: bool | None = None


class Brand(Body):
    name: Short
    subdomain: Short


class AskBody(_Retrieval):
    question: Text = Field(examples=["How do I reset a kiosk PIN?"])
    conversation: Name | None = Field(default=None, description="An id of the caller's choice.")
    namespaces: Annotated[list[Name], Field(max_length=10)] | None = None
    reply: bool = Field(default=False, description="Draft a reply from public knowledge only.")
    doc_id: DocId | None = Field(default=None, description="Answer from this document.")
    stream: bool = False
    thread: list[TurnBody] = Field(
        default=[], max_length=50, description="Earlier messages that the customer has seen."
    )
    subject: Short | None = None
    customer_name: Short | None = Field(default=None, description="For the greeting only.")
    facts: dict[Name, _Value] = Field(
        default={}, max_length=30, description="About the customer.", examples=[{"plan": "Pro"}]
    )
    brand: Brand | None = Field(
        default=None, description="A Zendesk ticket's. Other brands' help centres are left out."
    )
    instruction: Short | None = Field(default=None, description="How a model should write it.")
    draft: Text | None = Field(default=None, description="The reply that `instruction` changes.")
    with_draft: bool = Field(
        default=False, description="Add the customer's `draft`, from the same writing."
    )
    stages: bool = Field(default=False, description="Stream the event `stage` too.")
    request_id: Name | None = Field(default=None, description="Yours, for `POST /v1/ask/stop`.")


class StopBody(Body):
    request_id: Name


class AnswerBody(Body):
    answer_id: Name


class FeedbackBody(AnswerBody):
    helpful: bool
    doc_id: DocId | None = Field(default=None, description="The right article.")
    wrong: Wrong | None = Field(default=None, description="What was wrong with the answer.")
    section: Name | None = Field(default=None, description="The heading of the right part.")


class Hits(BaseModel):
    hits: list[Hit]


class Passages(BaseModel):
    passages: list[Hit]


class Identity(BaseModel):
    user: str | None
    role: Role
    public_only: bool


class Done(BaseModel):
    ok: bool


class Problem(BaseModel):
    code: str
    message: str


class ErrorReply(BaseModel):
    error: Problem


def served_as(media_type: str) -> dict[int | str, dict[str, Any]]:
    """Describes a success. A response class would claim its type for the errors too."""
    return {200: {"content": {media_type: {}}}}


def encode(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null")


def reply(value: Any) -> Response:
    """Our own records as JSON, without FastAPI checking them against the schema again."""
    return Response(encode(value), media_type="application/json")
