"""A ticket's messages in order, with chats taken apart and machines' notices marked."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from caselore.core.documents import Block
from caselore.ingest.readers.layout import links_of
from caselore.ingest.readers.mail.quoting import SeenText, split_history
from caselore.ingest.tickets.markup import field_block
from caselore.ingest.tickets.record import Reply, TicketRecord

Message = tuple[Reply, Block]

# Each of Caselore's own notes opens with it. Reading one back would teach it its own guess.
OWN_NOTE_MARK = "Suggested by Caselore"

_TICKET = r"(?:request|ticket|case|conversation)"
_MERGED_HERE = re.compile(
    rf"(?i)(?:{_TICKET}s? (?:with ids? )?#?\d[^\n]{{0,400}}?merged (?:in)?to this {_TICKET}"
    rf"|merged from {_TICKET} #?\d)"
)
_MERGED_AWAY = re.compile(
    rf"(?i)this {_TICKET} (?:was|is|has been) (?:closed and )?merged (?:in)?to {_TICKET} #?\d"
)
_CALL_FIELD = re.compile(
    r"(?im)^(?:(?:in|out)bound call (?:from|to) |voicemail from |call details\b|(?:call (?:from|to)"
    r"|time of call|length of (?:phone )?call|call duration|answered by|called by"
    r"|listen to the (?:recording|voicemail)) ?:)"
)
_STAMP = r"[(\[](?:[\d/.-]{8,10},? )?\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?(?: UTC)?[)\]] ?"
_CHAT_LINE = re.compile(rf"(?m)^{_STAMP}(?:\*\*\*[^\n]*|([^\W\d][^\n:]{{0,50}}): )")
_CHAT_TITLE = re.compile(r"(?i)(?:chat|conversation) with ([^\n]{1,60})\Z")
_VISITOR = re.compile(r"(?i)(?:visitor|web user|guest|customer|user)\b")
_CHAT_BOT = re.compile(r"(?i)bot\b|^(?:system|customer service|fin)$")
_LOG_LEVEL = re.compile(r"(?i)error|warn(?:ing)?|info|debug|trace|fatal|notice")
_WELCOME = re.compile(r"(?i)\b(?:how (?:can|may) (?:i|we)|welcome to|what can (?:i|we))\b")


@dataclass(frozen=True)
class Conversation:
    """What was said on a ticket, with nothing said twice."""

    problem: Block
    messages: list[Message]
    remarks: list[Block]
    chatters: list[str]  # the customers whom only a transcript names
    is_merged_away: bool


def without_own_note(block: Block) -> Block:
    """The block up to Caselore's note, if it holds one: some exports join comments in one cell."""
    before, mark, _ = block.text.partition(OWN_NOTE_MARK)
    if not mark:
        return block
    text = before.rpartition("\n")[0].strip()  # its line can open with a date and an author
    return replace(block, text=text, links=tuple(k for k in block.links if text and k.text in text))


def read_conversation(record: TicketRecord) -> Conversation:
    problem = field_block(record.problem, is_jira=record.is_jira)
    written = [(reply, field_block(reply.text, is_jira=record.is_jira)) for reply in record.replies]
    # A rep who pastes a note into a public reply has made it their own.
    written = [(r, b if r.is_public else without_own_note(b)) for r, b in written]
    written = [(reply, block) for reply, block in written if block.text]
    titles = (_CHAT_TITLE.match(text.strip()) for text in (problem.text, record.subject))
    chatters = [title[1] for title in titles if title and title[1].istitle()]
    if _speakers(problem.text):
        written = [(Reply(""), problem), *((r, b) for r, b in written if b.text != problem.text)]
    said = list(_chats_joined(_chats_split(written, record.people, chatters)))
    is_chat = any(reply.is_chat for reply, _ in said)
    if is_chat and (_speakers(problem.text) or _CHAT_TITLE.match(problem.text)):
        said = [(reply, block) for reply, block in said if block.text != problem.text]
        problem = Block("paragraph", "")
    if not problem.text and not record.is_jira:
        asking = next((n for n, (reply, _) in enumerate(said) if reply.by_customer), None)
        opens = asking is not None and (is_chat or all(r.is_automatic for r, _ in said[:asking]))
        if opens or len(said) > 1:
            problem = said.pop(asking if opens and asking else 0)[1]
    seen = SeenText()
    if said or record.remarks:
        seen.add(problem.text)
    problem, messages = _without_repeats(problem, said, seen)
    remarks = (
        without_own_note(field_block(text, is_jira=record.is_jira)) for text in record.remarks
    )
    return Conversation(
        problem,
        messages,
        [b for b in remarks if b.text and not seen.has_whole(b.text)],
        [name for name in chatters if not _VISITOR.match(name)],
        is_merged_away="closed_by_merge" in record.tags
        or any(_MERGED_AWAY.match(block.text) for _, block in messages[-1:]),
    )


def _without_repeats(
    problem: Block, said: Iterable[Message], seen: SeenText
) -> tuple[Block, list[Message]]:
    messages: list[Message] = []
    for reply, block in said:
        own, history = split_history([block])
        text = "\n\n".join(part.text for part in own)
        if text and (not seen.has_whole(text) or (messages and _has_new_link(own, messages))):
            marked = replace(reply, is_automatic=reply.is_automatic or _is_notice(text))
            messages.append((marked, replace(block, text=text, links=links_of(own))))
            seen.add(text)
        elif not messages:  # Zendesk repeats the description as the first comment, with its links
            problem = replace(problem, links=tuple(dict.fromkeys((*problem.links, *block.links))))
        messages += [(replace(reply, is_automatic=True), part) for part in seen.only_new(history)]
    return problem, messages


def _has_new_link(blocks: Sequence[Block], messages: Sequence[Message]) -> bool:
    """Whether the same words, such as "See this article", point somewhere else this time."""
    links = set(links_of(blocks))
    return bool(links) and not links <= set(links_of(block for _, block in messages))


def _is_notice(text: str) -> bool:
    """Whether the helpdesk wrote it under an agent's name: a merge notice, or a call's record."""
    is_call = bool(_CALL_FIELD.match(text)) and len(_CALL_FIELD.findall(text)) > 1
    return is_call or bool(_MERGED_HERE.match(text) or _MERGED_AWAY.match(text))


def _speakers(text: str) -> list[str]:
    """Who speaks in a chat's transcript, in order; nobody if the text is none, but a log."""
    lines = list(_CHAT_LINE.finditer(text))
    if not lines or len(text[: lines[0].start()].split()) > 12:
        return []
    names = list(dict.fromkeys(line[1] for line in lines if line[1]))
    are_people = all(name[0] == name[0].upper() and not _LOG_LEVEL.match(name) for name in names)
    return names if 1 < len(names) <= 6 and are_people else []


def _chats_split(
    messages: Iterable[Message], people: Sequence[str], chatters: list[str]
) -> Iterator[Message]:
    """Yield the messages, and a transcript's lines in its place. Adds to `chatters`."""
    for reply, block in messages:
        if not (speakers := _speakers(block.text)):
            yield reply, block
            continue
        _, *pieces = _CHAT_LINE.split(block.text)
        lines = [(n, text.strip()) for n, text in zip(pieces[::2], pieces[1::2], strict=True) if n]
        known = {name.casefold() for name in (*people, *chatters)}
        known |= {name.split()[0] for name in known}
        customers = [name for name in speakers if name.casefold() in known or _VISITOR.match(name)]
        if not customers:  # the first to speak, unless that was to welcome the other
            hosts = {name for name, text in lines[:3] if _WELCOME.search(text)}
            customers = [n for n in speakers if n not in hosts and not _CHAT_BOT.search(n)][:1]
        chatters += customers
        for name, text in lines:
            is_bot = name not in customers and bool(_CHAT_BOT.search(name))
            links = tuple(link for link in block.links if link.text in text)
            line = Reply(text, name in customers, is_bot, is_public=True, is_chat=True)
            yield line, Block("paragraph", text, links=links)


def _chats_joined(messages: Iterable[Message]) -> Iterator[Message]:
    """Make one message of the chat lines that one side sent in a row: a fix spans several."""
    for kind, group in groupby(messages, key=lambda message: replace(message[0], text="")):
        run = list(group)
        if kind.is_chat:
            blocks = [block for _, block in run]
            text = "\n".join(block.text for block in blocks)
            yield kind, Block("paragraph", text, links=links_of(blocks))
        else:
            yield from run
