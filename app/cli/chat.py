"""`chat`, and the `memory` commands for conversations."""

import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Annotated

import typer

from caselore.cli.ask import finish, show_answer
from caselore.cli.options import (
    FilterOption,
    HomeOption,
    JsonOption,
    LlmEndpointOption,
    LlmOption,
    open_home,
    parse_pairs,
)
from caselore.cli.output import print_json, print_table, records, report, say, warn
from caselore.core.errors import CaseloreError, NotFoundError, UsageError
from caselore.memory.records import Conversation

if TYPE_CHECKING:
    from caselore.api import Caselore

commands = typer.Typer()
conversation_commands = typer.Typer()

UserOption = Annotated[str | None, typer.Option(help="The rep, who also sees their own records.")]

_FENCE = '"""'
_HELP = f"""Type a question. Put a ticket of several lines between two lines of {_FENCE}.
/reply TEXT       draft an answer for the customer
/remember TEXT    store a shared fact in the first namespace
/end [NAMESPACE]  store this conversation in long-term memory, and leave
/forget           erase this conversation, and leave
/quit             leave it open (so does Ctrl-D)"""


@commands.command()
def chat(
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="Continue, or start, this conversation.")
    ] = None,
    user: UserOption = None,
    namespace: Annotated[
        list[str] | None, typer.Option(metavar="NS", help="Recall memories from here. Repeatable.")
    ] = None,
    filter: FilterOption = None,
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="A JSON line for each answer.")] = False,
    home: HomeOption = None,
) -> None:
    """Ask questions and follow-ups in a conversation that is kept."""
    lore = open_home(home, llm={"model": llm, "endpoint": llm_endpoint})
    name = uuid.uuid4().hex[:8] if conversation is None else conversation
    wanted, earlier = parse_pairs(filter), _open_conversation(lore, name, user)
    namespaces = namespace or list(earlier.namespaces if earlier else ())
    resumed = f", with {len(earlier.turns)} earlier turns" if earlier else ""
    warn(f"Conversation {name}{resumed}. Type /help for commands.")
    for line in _messages():
        command, _, rest = line.partition(" ") if _is_command(line) else ("", "", line)
        try:
            if command in ("", "/reply"):
                events = lore.ask_stream(
                    rest,
                    conversation=name,
                    user=user,
                    namespaces=namespaces,
                    filter=wanted,
                    reply=bool(command),
                    front_door="cli",
                )
                answer = finish(events, live=sys.stdout.isatty() and not as_json)
                if as_json:
                    print_json(answer.to_dict())
                else:
                    show_answer(answer, is_draft=bool(command))
                    say()
            elif _obey(lore, command, rest.strip(), name, user, namespaces):
                break
        except CaseloreError as error:
            if not sys.stdin.isatty():
                raise
            warn(f"Error: {error}")
        except KeyboardInterrupt:
            warn("Stopped.")
    if _open_conversation(lore, name, user):
        warn(f"Continue it with --conversation {name}" + (f" --user {user}" if user else ""))


def _obey(
    lore: "Caselore", command: str, rest: str, name: str, user: str | None, namespaces: list[str]
) -> bool:
    """Carry out a command, and say whether the chat is over."""
    if command == "/end":
        stored = lore.end_conversation(name, user=user, namespace=rest or None)
        warn(f"Stored {records(len(stored))}.")
    elif command == "/forget":
        lore.delete_conversation(name, user=user)
        warn("The conversation is erased.")
    elif command == "/remember":
        if not namespaces:
            raise UsageError("There is nowhere to store it; start the chat with --namespace NS.")
        warn(f"Remembered in {lore.memory.add(namespaces[0], rest).namespace}.")
    elif command not in ("/quit", "/exit"):
        warn(_HELP)
    return command in ("/end", "/forget", "/quit", "/exit")


def _is_command(line: str) -> bool:
    """A question may begin with a path, such as /api/v2."""
    return line.startswith("/") and line.split()[0][1:].isalpha()


def _open_conversation(lore: "Caselore", name: str, user: str | None) -> Conversation | None:
    try:
        return lore.conversation(name, user=user)
    except NotFoundError:
        return None


def _messages() -> Iterator[str]:
    typing = sys.stdin.isatty() and sys.stdout.isatty()
    if typing:
        with suppress(ImportError):  # line editing, where Python has it
            import_module("readline")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            message = input("> " if typing else "").strip()
            if message == _FENCE:
                lines: list[str] = []
                with suppress(EOFError):
                    while (line := input()).strip() != _FENCE:
                        lines.append(line)
                message = "\n".join(lines).strip()
            if message:
                yield message


@conversation_commands.command()
def end(
    conversation: Annotated[str, typer.Argument(help="The id that it was asked with.")],
    user: Annotated[str | None, typer.Option(help="The rep who held it.")] = None,
    namespace: Annotated[
        str | None, typer.Option(metavar="NS", help="Else the one that it was asked with.")
    ] = None,
    private: Annotated[bool, typer.Option("--private", help="For this rep alone.")] = False,
    discard: Annotated[bool, typer.Option("--discard", help="Erase it; store nothing.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """End a conversation, and store it in long-term memory."""
    lore = open_home(home)
    if discard:
        lore.delete_conversation(conversation, user=user)
        report(as_json, {"memories": []}, "The conversation is erased.")
        return
    stored = lore.end_conversation(conversation, user=user, namespace=namespace, private=private)
    result = {"memories": [record.to_dict() for record in stored]}
    report(as_json, result, f"Stored {records(len(stored))}.")


@conversation_commands.command()
def conversations(
    conversation: Annotated[str | None, typer.Argument(help="Show this one's turns.")] = None,
    user: Annotated[str | None, typer.Option(help="The rep who holds them.")] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List a rep's open conversations, or show one."""
    lore = open_home(home)
    if conversation is not None:
        found = lore.conversation(conversation, user=user)
        transcript = "\n\n".join(f"{turn.role}: {turn.text}" for turn in found.turns)
        report(as_json, found.to_dict(), transcript)
    elif as_json:
        print_json({"conversations": [c.to_dict() for c in lore.conversations(user=user)]})
    else:
        rows = [
            (c.id, c.updated_at, ", ".join(c.namespaces)) for c in lore.conversations(user=user)
        ]
        print_table(("Conversation", "Last turn", "Namespaces"), rows)
