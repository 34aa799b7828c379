"""An admin's chores. No route here takes a path or an address, and each change is recorded."""

from contextlib import suppress
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from caselore.core.errors import BusyError, NotFoundError, UsageError
from caselore.eval.backtest.rubric import Grade
from caselore.server.access import Caller, require_own_page
from caselore.server.chores import Chore, ChoreName
from caselore.server.errors import HttpError
from caselore.server.keys import Key, Role
from caselore.server.service import Service, context
from caselore.server.wire import Body, DocId, Done, K, Name, Offset, Text, reply

router = APIRouter(prefix="/v1/admin", tags=["Admin"])

Result = dict[str, Any]

_NAME_TAKEN = (
    "Someone has had a key with this name, and a new one would open their cases. Choose another "
    "name. Or free this one: revoke its keys, and erase its user. To keep their cases, replace "
    "the key on the server with `caselore keys create NAME`."
)


class SyncBody(Body):
    source: Name | None = Field(default=None, description="A source's name. All if left out.")
    allow_removals: bool = Field(default=False, description="Pass the deletion guard, once.")
    resume: bool = Field(default=False, description="If it succeeds, end a rollback's hold.")


class RollbackBody(Body):
    snapshot: Name = Field(description="The live snapshot, so that a repeat drops no second one.")


class ForgetBody(Body):
    doc_id: DocId


class GradeBody(Body):
    draft: Name
    grade: Grade


class KeyBody(Body):
    name: Name
    role: Role = "rep"
    public_only: bool = False


class GuidanceBody(Body):
    guidance: Annotated[Text, Field(max_length=4000)]
    replaces: Text = Field(description="The guidance as you read it, so that no change is lost.")


@router.get("/chore", response_model=dict[str, Chore | None])
async def latest_chore(request: Request) -> Response:
    """The running chore with its progress, or else the last one since the server started."""
    return reply({"chore": _admin(request)[0].chores.latest})


@router.post("/sync", response_model=dict[str, Chore])
async def sync(body: SyncBody, request: Request) -> Response:
    """Begin to sync the sources that caselore.toml names."""
    service, caller = _admin(request)
    names = [source["name"] for source in await service.records.run(service.lore.sources)]
    if not names or body.source not in (None, *names):
        raise NotFoundError("There is no such source. Add one with `caselore sources add`.")
    target = f"{body.source or ''} {'(removals allowed)' if body.allow_removals else ''}".strip()
    return await _begin(service, caller, "sync", target or None, **body.model_dump())


@router.post("/report", response_model=dict[str, Chore])
async def run_report(request: Request) -> Response:
    """Begin the quality report, as `caselore eval` with no arguments."""
    return await _begin(*_admin(request), "report", None)


@router.get("/backtest", response_model=Result)
async def estimate_backtest(request: Request) -> Response:
    """What a backtest would cost, as `caselore backtest --dry-run`. Nothing is sent."""
    service, _ = _admin(request)
    return reply((await service.analyses.run(service.lore.estimate_backtest)).to_dict())


@router.post("/backtest", response_model=dict[str, Chore])
async def run_backtest(request: Request) -> Response:
    """Begin a backtest, as `caselore backtest` with no arguments."""
    return await _begin(*_admin(request), "backtest", None)


@router.get("/backtest/{report_id}/drafts", response_model=Result)
async def drafts_to_grade(report_id: Name, request: Request) -> Response:
    """A backtest's drafts in the order in which to grade them, with no sign of their set-up."""
    service, _ = _admin(request)
    drafts = await service.records.run(service.lore.oversight.drafts_to_grade, report_id)
    return reply({"drafts": drafts})


@router.post("/backtest/{report_id}/grades", response_model=Result)
async def grade_draft(report_id: Name, body: GradeBody, request: Request) -> Response:
    """Grade one draft. The report is written again, and its `verdict` comes back."""
    service, _ = _admin(request)
    grade = service.lore.oversight.grade
    return reply({"verdict": await service.analyses.run(grade, report_id, body.draft, body.grade)})


@router.get("/rollback", response_model=Result)
async def preview_rollback(request: Request) -> Response:
    """What a rollback would undo. Nothing changes."""
    service, _ = _admin(request)
    return reply(await service.records.run(service.lore.oversight.preview_rollback))


@router.post("/rollback", response_model=dict[str, Chore])
async def roll_back(body: RollbackBody, request: Request) -> Response:
    """Begin to return to the previous snapshot. Scheduled runs then publish nothing."""
    service, caller = _admin(request)
    if (await service.records.run(service.lore.status))["snapshot"] != body.snapshot:
        raise HttpError(409, "conflict", "Another snapshot is live now. Look at it first.")
    return await _begin(service, caller, "rollback", body.snapshot)


@router.post("/resume", response_model=Result)
async def resume(request: Request) -> Response:
    """Let scheduled runs publish again after a rollback."""
    service, caller = _admin(request)
    if resumed := await service.analyses.run(service.lore.resume):
        await service.audit(caller, "resume")
    return reply({"resumed": resumed})


@router.post("/forget/preview", response_model=Result)
async def preview_forget(body: ForgetBody, request: Request) -> Response:
    """What forgetting a document would erase, as `caselore forget --dry-run`. Nothing changes."""
    service, _ = _admin(request)
    found = await service.analyses.run(service.lore.forget, body.doc_id, dry_run=True)
    return reply(found.to_dict())


@router.post("/forget", response_model=dict[str, Chore])
async def forget(body: ForgetBody, request: Request) -> Response:
    """Begin to erase a document from the whole home. Later syncs leave it out."""
    service, caller = _admin(request)
    with suppress(BusyError):  # the chore says so
        await service.analyses.run(service.lore.forget, body.doc_id, dry_run=True)
    return await _begin(service, caller, "forget", body.doc_id, doc_id=body.doc_id)


@router.get("/guidance", response_model=dict[str, str | None])
async def read_guidance(request: Request) -> Response:
    """The team's guidance for a language model, and any `obstacle` to changing it here."""
    service, _ = _admin(request)
    return reply(await service.records.run(service.lore.oversight.guidance))


@router.post("/guidance", response_model=Done)
async def set_guidance(body: GuidanceBody, request: Request) -> Response:
    """Write `answer.guidance` to caselore.toml. The next question follows it."""
    service, caller = _admin(request)
    write = service.lore.oversight.set_guidance
    await service.records.run(write, body.guidance, replaces=body.replaces)
    await service.audit(caller, "set_guidance")
    return reply({"ok": True})


@router.get("/keys", response_model=dict[str, list[Key]])
async def list_keys(request: Request) -> Response:
    """Every key, revoked ones too, without its secret."""
    service, _ = _admin(request)
    return reply({"keys": await service.records.run(service.access.keys.all)})


@router.post("/keys", response_model=Result)
async def create_key(body: KeyBody, request: Request) -> Response:
    """Create a key. The reply holds its secret, which cannot be read again."""
    service, caller = _admin(request)
    keys = service.access.keys
    if caller.user is None and body.role != "admin":
        raise UsageError("The first key closes the server to all others, so make it an admin's.")
    if caller.user not in (None, body.name) and not body.public_only:
        # A key's name is its user, so it would open that user's cases and private memories.
        known = await service.records.run(keys.all)
        if any(key.name == body.name and not key.public_only for key in known):
            raise HttpError(409, "conflict", _NAME_TAKEN)
    secret, key = await service.records.run(
        keys.create, body.name, role=body.role, public_only=body.public_only
    )
    await service.audit(caller, "create_key", key.id)
    return reply({"key": secret, **asdict(key)})


@router.delete("/keys/{key_id}", response_model=Result)
async def revoke_key(key_id: Name, request: Request) -> Response:
    """Revoke one key, by its id. The last admin's key can be revoked only at the command line."""
    service, caller = _admin(request)
    keys = service.access.keys
    working = {key.id: key for key in await service.records.run(keys.all) if not key.revoked_at}
    if key_id not in working:
        raise NotFoundError("No working key has that id. It may be revoked already.")
    if [key.id for key in working.values() if key.role == "admin"] == [key_id]:
        raise HttpError(409, "conflict", "This is the only admin's key. Create another first.")
    revoked = await service.records.run(keys.revoke, key_id)
    await service.audit(caller, "revoke_key", key_id)
    return reply({"revoked": revoked})


@router.get("/audit", response_model=Result)
async def audit_trail(
    request: Request, limit: Annotated[K, Query()] = 50, offset: Offset = 0
) -> Response:
    """Who changed what through the server, newest first."""
    service, _ = _admin(request)
    oversight = service.lore.oversight
    entries = await service.records.run(oversight.audit_entries, limit=limit, offset=offset)
    total = await service.records.run(oversight.audit_trail.count)
    return reply({"entries": entries, "total": total})


def _admin(request: Request) -> tuple[Service, Caller]:
    service, caller = context(request)
    caller.require_admin()
    require_own_page(dict(request.scope["headers"]))
    return service, caller


async def _begin(
    service: Service, caller: Caller, name: ChoreName, target: str | None, **options: Any
) -> Response:
    chore = await service.records.run(service.chores.start, name, caller.user, target, **options)
    return reply({"chore": chore})
