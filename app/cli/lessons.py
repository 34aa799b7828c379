"""`feedback`, `lessons` and `replies`: correcting Caselore, and seeing what it has learned."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from caselore.cli.options import HomeOption, JsonOption, given_text, open_home
from caselore.cli.output import print_json, report, say
from caselore.core.errors import UsageError
from caselore.core.records import Wrong
from caselore.eval.wording import counted

if TYPE_CHECKING:
    from caselore.learning.store import Lesson, Reply

commands = typer.Typer()
lessons = typer.Typer(help="List, add and delete what Caselore has learned.")
replies = typer.Typer(help="Offer, write, approve and hold replies in the team's own words.")
commands.add_typer(lessons, name="lessons")
commands.add_typer(replies, name="replies")

AnswerId = Annotated[str, typer.Argument(help="The `id` of an answer.")]
ReplyId = Annotated[str, typer.Argument(help="The id that `caselore replies` shows.")]
UserOption = Annotated[str | None, typer.Option(help="The rep who asked.")]
TextFile = Annotated[Path | None, typer.Option("--file", "-f", help="Read the reply from a file.")]
Section = Annotated[str | None, typer.Option(help="The heading of the part that answers.")]
Applies = Annotated[str | None, typer.Option(help="When it is true, in plain words.")]
RestsOn = Annotated[
    list[str] | None, typer.Option(help="An article that it rests on, or '' for none.")
]
Keep = Annotated[list[str] | None, typer.Option(help="A likely name or a blank that may stay.")]
Limit = Annotated[int, typer.Option(min=0, help="How many to show.")]
Offset = Annotated[int, typer.Option(min=0, help="How many of the newest to skip.")]
StatusOption = Annotated[
    Literal["offered", "imported", "approved", "held"] | None,
    typer.Option(help="Only these replies."),
]
_APPROVED = "Approved. The next customer gets this:\n\n"
_SAID = {
    "article": "not answered by",
    "part": "answered by another part of",
    "wording": "answered, but badly worded, by",
    "not_covered": "not covered by any article, and nearest to",
}


@commands.command()
def feedback(
    answer_id: AnswerId,
    helpful: Annotated[
        bool | None, typer.Option("--helpful/--not-helpful", help="Whether the answer helped.")
    ] = None,
    doc: Annotated[
        str | None, typer.Option(help="The right article's id, address or title.")
    ] = None,
    wrong: Annotated[Wrong | None, typer.Option(help="What was wrong with the answer.")] = None,
    section: Section = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the vote back.")] = False,
    user: UserOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Say whether an answer helped, and which article was right. It takes effect at once."""
    helpful = False if helpful is None and (wrong or section) else helpful
    if undo == (helpful is not None) or (undo and doc):
        raise UsageError("Give one of --helpful, --not-helpful, --wrong and --undo.")
    if helpful is None:
        open_home(home).withdraw_feedback(answer_id, user=user)
    else:
        open_home(home).feedback(
            answer_id, helpful=helpful, doc_id=doc, user=user, wrong=wrong, section=section
        )
    report(as_json, {"ok": True}, "The vote is taken back." if undo else "The vote is noted.")


@lessons.callback(invoke_without_command=True)
def _lessons(context: typer.Context, as_json: JsonOption = False, home: HomeOption = None) -> None:
    if context.invoked_subcommand is None:
        list_lessons(as_json=as_json, home=home)


@lessons.command("list")
def list_lessons(
    query: Annotated[str, typer.Argument(help="Words of the question or the article.")] = "",
    limit: Limit = 50,
    offset: Offset = 0,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Show the lessons, newest first, and where each came from."""
    taught = open_home(home).lessons
    page, total = taught.list(limit=limit, offset=offset, query=query), taught.count(query=query)
    if as_json:
        print_json({"lessons": [lesson.to_dict() for lesson in page], "total": total})
        return
    for lesson in page:
        _show_lesson(lesson)
    say(f"{len(page)} of {counted(total, 'lesson')}." if total else "There are no such lessons.")


@lessons.command("add")
def add_lesson(
    question: Annotated[str, typer.Argument(help="A question, or a whole ticket.")],
    doc_id: Annotated[str, typer.Argument(help="The article's id, address or title.")],
    section: Section = None,
    user: Annotated[str | None, typer.Option(help="Who teaches it.")] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Teach that an article answers a question. This outranks every vote."""
    lesson = open_home(home).lessons.add(question, doc_id, user=user, section=section)
    report(as_json, lesson.to_dict(), f"Taught. The lesson's id is {lesson.id}.")


@lessons.command("confirm")
def confirm_lesson(
    id: Annotated[str, typer.Argument(help="The id that `caselore lessons` shows.")],
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Make a rep's lesson your own word, which outranks every vote."""
    report(as_json, open_home(home).lessons.confirm(id).to_dict(), "Confirmed.")


@lessons.command("delete")
def delete_lessons(
    ids: Annotated[list[str], typer.Argument(help="The ids that `caselore lessons` shows.")],
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Erase lessons for good."""
    deleted = open_home(home).lessons.delete(ids)
    report(as_json, {"deleted": deleted}, f"Deleted {counted(deleted, 'lesson')}.")


@replies.callback(invoke_without_command=True)
def _replies(context: typer.Context, as_json: JsonOption = False, home: HomeOption = None) -> None:
    if context.invoked_subcommand is None:
        list_replies(as_json=as_json, home=home)


@replies.command("list")
def list_replies(
    status: StatusOption = None, as_json: JsonOption = False, home: HomeOption = None
) -> None:
    """Show the replies, newest first."""
    found = open_home(home).replies.list(status=status)
    if as_json:
        print_json({"replies": [reply.to_dict() for reply in found]})
        return
    for reply in found:
        _show_reply(reply)
    if not found:
        say("There are no such replies.")


@replies.command()
def offer(
    answer_id: AnswerId,
    text: Annotated[str | None, typer.Argument(help="The reply as it was sent.")] = None,
    file: TextFile = None,
    user: UserOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Save the reply that you sent, for an admin to approve."""
    reply = open_home(home).replies.offer(answer_id, given_text(text, file), user=user)
    report(as_json, reply.to_dict(), f"Saved. Approve it with: caselore replies approve {reply.id}")


@replies.command("add")
def add_reply(
    question: Annotated[str, typer.Argument(help="A request that it answers.")],
    text: Annotated[str | None, typer.Argument(help="The reply.")] = None,
    file: TextFile = None,
    applies: Applies = None,
    doc: RestsOn = None,
    keep: Keep = None,
    user: Annotated[str | None, typer.Option(help="Who writes it.")] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Write a reply and approve it. It needs no article."""
    saved, text = open_home(home).replies, given_text(text, file)
    reply = saved.add(
        question,
        text,
        applies=applies or "",
        doc_ids=[*filter(None, doc or ())],
        user=user,
        keep=keep or (),
    )
    report(as_json, reply.to_dict(), _APPROVED + saved.preview(reply.id)["draft"])


@replies.command()
def preview(
    id: ReplyId, file: TextFile = None, as_json: JsonOption = False, home: HomeOption = None
) -> None:
    """Show what the next customer would get, and any concerns about it."""
    shown = open_home(home).replies.preview(id, text=given_text(None, file) if file else None)
    concerns = (f"\n“{each['text']}” {each['reason']}." for each in shown["concerns"])
    report(as_json, shown, "\n".join([shown["draft"], *concerns]))


@replies.command()
def approve(
    id: ReplyId,
    file: TextFile = None,
    applies: Applies = None,
    doc: RestsOn = None,
    keep: Keep = None,
    user: Annotated[str | None, typer.Option(help="Who approves it.")] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Let a reply open the drafts for such tickets. --file changes its words."""
    text = given_text(None, file) if file else None
    saved = open_home(home).replies
    doc_ids = [*filter(None, doc)] if doc else None
    reply = saved.approve(
        id, user=user, text=text, doc_ids=doc_ids, applies=applies, keep=keep or ()
    )
    report(as_json, reply.to_dict(), _APPROVED + saved.preview(id)["draft"])


@replies.command()
def hold(id: ReplyId, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Stop using a reply until it is approved again."""
    report(as_json, open_home(home).replies.hold(id).to_dict(), "Held.")


@replies.command("delete")
def delete_reply(id: ReplyId, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Erase a reply for good."""
    open_home(home).replies.delete(id)
    report(as_json, {"deleted": 1}, "Deleted 1 reply.")


def _show_lesson(lesson: "Lesson") -> None:
    say(textwrap.shorten(lesson.question, 100, placeholder="…"), bold=True)
    gone = "" if lesson.title is not None else " (not in the knowledge now)"
    said = _SAID.get(lesson.wrong or "") or ("answered by" if lesson.helpful else "not helped by")
    part = f", under “{lesson.section}”" if lesson.section else ""
    say(f"    {'answered by' if part else said} {lesson.doc_id}{part}{gone}")
    say(f"    {lesson.credit.describe()} · {lesson.id}\n", dim=True)


def _show_reply(reply: "Reply") -> None:
    say(textwrap.shorten(reply.question, 100, placeholder="…"), bold=True)
    say(textwrap.indent(reply.text, "    "))
    facts = (
        reply.status,
        reply.origin,
        reply.applies,
        reply.reason,
        ", ".join(reply.doc_ids),
        reply.offered_by,
        reply.id,
    )
    say(f"    {' · '.join(filter(None, facts))}\n", dim=True)
