"""Long-term memory. A namespace often names a customer, so it travels in bodies, not in URLs."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from caselore.core.records import Mode
from caselore.server.access import Caller
from caselore.server.errors import forbidden
from caselore.server.service import context
from caselore.server.wire import Body, K, Name, Text, reply

router = APIRouter(prefix="/v1/memory", tags=["Memory"])

Kind = Literal["semantic", "episodic"]
Number = Annotated[int, Field(ge=0, le=10**9)]
Result = dict[str, Any]


class NamespaceBody(Body):
    namespace: Name


class AddBody(NamespaceBody):
    text: Text
    kind: Kind = "semantic"
    conversation: Name | None = None
    private: bool = Field(default=False, description="For you alone, not for the team.")


class RecallBody(NamespaceBody):
    query: Text
    k: K = 10
    mode: Mode | None = None


class CountBody(NamespaceBody):
    kind: Kind | None = None
    conversation: Name | None = None


class ListBody(CountBody):
    limit: K = 50
    offset: Number = 0


class _Change(NamespaceBody):
    all_users: bool = Field(default=False, description="Reach every user's records. Admins only.")


class DeleteBody(_Change):
    ids: Annotated[list[Name], Field(min_length=1, max_length=1000)] | None = None
    conversation: Name | None = None
    before: Name | None = Field(default=None, examples=["2026-03-31"])
    dry_run: bool = Field(default=False, description="Only say what would go.")


class PruneBody(_Change):
    keep: Number | None = None
    older_than_days: Annotated[float, Field(gt=0, le=36_500)] | None = None
    kind: Kind | None = None


class ImportBody(_Change):
    memories: list[dict[str, Any]] = Field(max_length=1000)


class AcceptBody(NamespaceBody):
    id: Name
    text: Text | None = None


class EraseCustomerBody(NamespaceBody):
    dry_run: bool = Field(default=False, description="Only say what would go.")


class EraseUserBody(Body):
    user: Name
    dry_run: bool = Field(default=False, description="Only say what would go.")


@router.get("/namespaces", response_model=Result)
async def memory_namespaces(request: Request) -> Response:
    """Each namespace that holds something you can see, with its count."""
    service, caller = context(request)
    counts = await service.records.run(lambda: service.lore.memory.namespaces(user=caller.user))
    return reply({"namespaces": counts})


@router.get("/customers", response_model=Result)
async def memory_customers(request: Request) -> Response:
    """Every customer on whom anything is held, though it be only a case. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    return reply({"customers": await service.analyses.run(lambda: service.lore.memory.customers())})


@router.post("/add", response_model=Result)
async def memory_add(body: AddBody, request: Request) -> Response:
    """Redact a text and remember it."""
    service, caller = context(request)
    owner = caller.user if body.private else None
    if body.private and owner is None:
        raise forbidden("A private memory needs a user. Run `caselore keys create NAME`.")
    fields = body.model_dump(exclude={"private"})
    added = await service.records.run(lambda: service.lore.memory.add(**fields, user=owner))
    return reply(added.to_dict())


@router.post("/search", response_model=Result)
async def memory_search(body: RecallBody, request: Request) -> Response:
    """Recall from your own records and the shared ones."""
    service, caller = context(request)
    fields = body.model_dump()
    hits = await service.records.run(lambda: service.lore.memory.search(**fields, user=caller.user))
    return reply({"hits": [memory.to_dict() for memory in hits]})


@router.post("/list", response_model=Result)
async def memory_list(body: ListBody, request: Request) -> Response:
    """A page of your own records and the shared ones, newest first."""
    service, caller = context(request)
    fields = body.model_dump(exclude={"limit", "offset"})
    fields["user"] = caller.user

    def page() -> Result:
        found = service.lore.memory.list(**fields, limit=body.limit, offset=body.offset)
        total = service.lore.memory.count(**fields)
        return {"memories": [memory.to_dict() for memory in found], "total": total}

    return reply(await service.records.run(page))


@router.post("/count", response_model=Result)
async def memory_count(body: CountBody, request: Request) -> Response:
    """How many records you can see."""
    service, caller = context(request)
    fields = body.model_dump()
    count = await service.records.run(lambda: service.lore.memory.count(**fields, user=caller.user))
    return reply({"count": count})


@router.post("/delete", response_model=Result)
async def memory_delete(body: DeleteBody, request: Request) -> Response:
    """Erase your own records that match. Shared ones go only when named in `ids`."""
    service, caller = context(request)
    fields, shared = _change(body, caller), body.ids is not None
    account = await service.records.run(lambda: service.lore.memory.erase(**fields, shared=shared))
    return reply(
        {"deleted": account.deleted} | ({"stores": account.stores} if body.dry_run else {})
    )


@router.post("/erase-customer", response_model=Result)
async def memory_erase_customer(body: EraseCustomerBody, request: Request) -> Response:
    """Erase all that is held on a customer, and say what went from each store. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    account = await service.records.run(lambda: service.lore.memory.erase(**body.model_dump()))
    if not body.dry_run:
        await service.audit(caller, "erase_customer")
    return reply(account.to_dict())


@router.post("/erase-user", response_model=Result)
async def memory_erase_user(body: EraseUserBody, request: Request) -> Response:
    """Erase all that a user asked, stored or taught, and revoke their keys. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    if body.user == caller.user:
        raise forbidden("Erasing yourself would revoke your own key. Ask another admin.")
    account = await service.records.run(lambda: service.lore.memory.erase_user(**body.model_dump()))
    if not body.dry_run:
        await service.audit(caller, "erase_user")
    return reply(account.to_dict())


@router.post("/export-customer", response_model=Result)
async def memory_export_customer(body: NamespaceBody, request: Request) -> Response:
    """All that is held on a customer, by store. Admins only."""
    service, caller = context(request)
    caller.require_admin()
    held = await service.analyses.run(lambda: service.lore.memory.export_customer(body.namespace))
    await service.audit(caller, "export_customer")
    return reply(held)


@router.post("/prune", response_model=Result)
async def memory_prune(body: PruneBody, request: Request) -> Response:
    """Keep only the newest of your own records, or drop the old ones."""
    service, caller = context(request)
    fields = _change(body, caller)
    deleted = await service.records.run(lambda: service.lore.memory.prune(**fields))
    return reply({"deleted": deleted})


@router.post("/export", response_model=Result)
async def memory_export(body: NamespaceBody, request: Request) -> Response:
    """Your own records and the shared ones, in the form that `import` takes."""
    service, caller = context(request)
    found = await service.analyses.run(
        lambda: [m.to_dict() for m in service.lore.memory.export(body.namespace, user=caller.user)]
    )
    return reply({"memories": found})


@router.post("/import", response_model=Result)
async def memory_import(body: ImportBody, request: Request) -> Response:
    """Store all of the records, or none if one is wrong."""
    service, caller = context(request)
    user = _change(body, caller)["user"]
    imported = await service.analyses.run(
        lambda: service.lore.memory.import_records(body.namespace, body.memories, user=user)
    )
    return reply({"imported": imported})


@router.post("/distill", response_model=Result)
async def memory_distill(body: NamespaceBody, request: Request) -> Response:
    """Propose facts from recurring episodes. Nothing is stored."""
    service, caller = context(request)
    proposals = await service.analyses.run(
        lambda: service.lore.memory.distill(body.namespace, user=caller.user)
    )
    return reply({"proposals": [proposal.to_dict() for proposal in proposals]})


@router.post("/accept", response_model=Result)
async def memory_accept(body: AcceptBody, request: Request) -> Response:
    """Store a proposed fact, in your own words if you give `text`."""
    service, caller = context(request)
    fact = await service.analyses.run(
        lambda: service.lore.memory.accept(
            body.namespace, body.id, user=caller.user, text=body.text
        )
    )
    return reply(fact.to_dict())


def _change(body: _Change, caller: Caller) -> dict[str, Any]:
    """The Python API's arguments, where a change without a user reaches everyone's records."""
    if body.all_users:
        caller.require_admin()
    user = None if body.all_users else caller.user
    return body.model_dump(exclude={"all_users", "memories"}) | {"user": user}
