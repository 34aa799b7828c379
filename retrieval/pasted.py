"""Finding the question inside a pasted ticket."""

import re

_ADDRESSEE = r"(?:(?-i:[A-Z])[\w.'’-]{0,30}|there|team|all|everyone|folks|guys|support|again)"
_SUBJECT = re.compile(r"(?i)^\s*(?:subject|title)\s*:\s*(?:(?:re|fwd?|aw)\s*:\s*)*")
_HEADER = re.compile(r"(?i)^\s*(?:from|to|cc|bcc|date|sent|reply-to|requester|assignee)\s*:\s")
_HELLO = r"(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day))\b"
_GREETING = re.compile(rf"(?i)^ {{0,8}}{_HELLO}(?:,? {_ADDRESSEE}){{0,3}}?(?: ?[,!:]\s*|\s*$)")
_SIGN_OFF = re.compile(
    r"(?i)^\s*(?:(?:(?:many |best |kind |warm |with |yours )*"
    r"(?:thanks?(?: you)?|regards|wishes|cheers|sincerely|best)"
    r"(?: (?:again|a lot|so much|very much|in advance|(?:and|&) regards))*)"
    r"(?:[,.!]+\s*[\w .]{0,25})?|-- ?|sent from my .{0,30})\s*$"
)
_THREAD = re.compile(
    r"(?i)^\s*(?:on .{5,200} wrote:|-{2,} ?(?:original|forwarded) message ?-{2,}|_{10,})\s*$"
)
_SIGNATURE_WORDS = 8
_SIGNATURE_LINES = 5
_ENOUGH_WORDS = 8


def question_in(text: str) -> str:
    """The text without mail headers, greeting, signature, quoted thread and repeated log lines.

    The thread stays if it was forwarded, or the newest message cannot stand alone ("Still broken").
    """
    lines = re.sub(r"[^\S\n]{9,}", " " * 8, text.strip()).splitlines()
    if len(lines) < 2:
        return _GREETING.sub("", text).strip() or text.strip()
    start = next((n for n, line in enumerate(lines) if _THREAD.match(line)), len(lines))
    newest = _message([line for line in lines[:start] if not line.lstrip().startswith(">")])
    forwarded = start < len(lines) and "forwarded" in lines[start].lower()
    if forwarded or len(newest.split()) < _ENOUGH_WORDS:
        quoted = [line for line in lines[:start] if line.lstrip().startswith(">")]
        thread = _message([line.lstrip("> ") for line in quoted + lines[start + 1 :]])
        newest = f"{newest}\n\n{thread}".strip()
    return newest or text.strip()


def without_courtesies(reply: str) -> str:
    """A rep's reply without its greeting and signature, and with every other line."""
    lines = _GREETING.sub("", reply.strip()).splitlines()
    for number in range(max(1, len(lines) - _SIGNATURE_LINES), len(lines)):
        if _signs_off(lines[number]) and not any(map(_is_afterthought, lines[number + 1 :])):
            return "\n".join(lines[:number]).strip()
    return "\n".join(lines) or reply


def _signs_off(line: str) -> bool:
    return len(line) <= 80 and bool(_SIGN_OFF.match(line))


def _message(lines: list[str]) -> str:
    kept: list[str] = []
    seen: set[str] = set()
    in_signature = False
    for line in lines:
        if kept and _signs_off(line):
            in_signature = True
            continue
        if in_signature and not _is_afterthought(line):
            continue
        in_signature = False
        line = _GREETING.sub("", _SUBJECT.sub("", line))
        shape = re.sub(r"\d{1,4}[-:/]\d\d[-:/]\d\d[\d.,]*", "", line).strip()
        if _HEADER.match(line) or shape in seen or not (shape or kept):
            continue
        if shape:
            seen.add(shape)
        kept.append(line.rstrip())
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()


def _is_afterthought(line: str) -> bool:
    """Whether a line below the sign-off is more of the message: a postscript, or a log."""
    if re.search(r"(?i)confidential|intended (?:solely|only|recipient)|unsubscribe", line):
        return False
    opening = r"(?:p\.?s|edit|update|also|btw|i|we|my|our|it)\b"
    marked = re.search(rf"(?i)^{opening}|error|exception|\?$", line.strip())
    return bool(marked) or (len(line.split()) > _SIGNATURE_WORDS and "|" not in line)
