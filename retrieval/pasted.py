"""Finding the question inside a pasted ticket."""

import re

_NAME = r"(?:[ ,]+[\w.'’-]+){0,3}?"
_SUBJECT = re.compile(r"(?i)^\s*(?:subject|title)\s*:\s*(?:(?:re|fwd?|aw)\s*:\s*)*")
_HEADER = re.compile(r"(?i)^\s*(?:from|to|cc|bcc|date|sent|reply-to|requester|assignee)\s*:\s")
_HELLO = r"(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day))\b"
_GREETING = re.compile(rf"(?i)^\s*{_HELLO}(?:{_NAME}\s*[,!:]\s*|(?: [\w.]+){{0,2}}\s*$)")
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
_ENOUGH_WORDS = 8


def question_in(text: str) -> str:
    """The text without mail headers, greeting, signature, quoted thread and repeated log lines.

    The thread stays when the newest message is too short to stand alone ("Still broken").
    """
    lines = text.strip().splitlines()
    if len(lines) < 2:
        return _GREETING.sub("", text).strip() or text.strip()
    start = next((n for n, line in enumerate(lines) if _THREAD.match(line)), len(lines))
    newest = _message([line for line in lines[:start] if not line.lstrip().startswith(">")])
    if len(newest.split()) < _ENOUGH_WORDS:
        quoted = [line for line in lines[:start] if line.lstrip().startswith(">")]
        thread = _message([line.lstrip("> ") for line in quoted + lines[start + 1 :]])
        newest = f"{newest}\n\n{thread}".strip()
    return newest or text.strip()


def _message(lines: list[str]) -> str:
    kept: list[str] = []
    seen: set[str] = set()
    in_signature = False
    for line in lines:
        if kept and _SIGN_OFF.match(line):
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
    marked = re.search(r"(?i)^\s*(?:p\.?s\b|edit\b|update\b)|error|exception|\?\s*$", line)
    return bool(marked) or (len(line.split()) > _SIGNATURE_WORDS and "|" not in line)
