"""Parting a pasted mail into its headers, its writer's own lines and the mail that it quotes."""

import html
import re
from dataclasses import dataclass
from itertools import groupby, pairwise

from caselore.core.text.email import INTRODUCTION
from caselore.core.text.footers import without_footers
from caselore.core.text.mail_source import decoded

_HEADER = re.compile(
    r"(?i)\s*\**(subject|title|betreff|objet|asunto|from|to|cc|bcc|date|sent|reply-to|requester"
    r"|assignee|von|an|gesendet|importance|attachments|auto-submitted|return-path|message-id"
    r"|in-reply-to|precedence|mime-version|content-[\w-]{1,30}|x-[\w-]{1,40})\** ?:\**(?: (.*)|$)"
)
_SUBJECTS = ("subject", "title", "betreff", "objet", "asunto")
_REPLY_PREFIX = re.compile(r"(?i)(?:\[[\w #-]{1,30}\] *)*(?:re|aw|sv|antw|res|odp) ?: ")
_FORWARD = re.compile(
    r"(?im)^[> *]{0,20}(?:(?:subject|betreff|objet|asunto)\** ?:\** *)?(?:fwd?|wg|tr|rv) ?: "
)
_QUOTE_MARKS = re.compile(r"^[ \t]{0,8}>[> ]*")
_DIVIDER = re.compile(
    r"(?i)\W{0,12}(?:please )?(?:type your reply|reply|write) above this line\W*$"
)
_RULE = re.compile(r"\s*_{10,}$")
_INVISIBLE = re.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff\u00ad]")
# What helpdesks do to a mail: they escape it, join its lines, or space them out.
_ESCAPED = re.compile(r"(?m)^&gt; |&lt;(?:[^\s@&]{1,64}@[^\s&]{3,200}|\[EMAIL\])&gt;")
_JOINED = re.compile(r"(?<=[^\s>]) (On \w{1,9},? [^\n<]{5,90}<[^\s<>]{3,200}> wrote:) ")
_SPACED_HEADER = re.compile(
    r"(?m)^((?:From|Sent|Date|To|Cc): .*+\n)\n(?=(?:Sent|Date|To|Cc|Subject): )"
)
_OUTPUT = re.compile(r"(?i)(?:error|fatal|traceback|\w{1,40}(?:error|exception))\b")
_RUN = re.compile(r"([^\w\s]|_)\1{20,}")
_HTML_START = re.compile(
    r"(?i)<(?:!doctype html|\?xml|html|head|body|meta|style|div|p|span|font|table|br|blockquote)\b"
)
_HTML_BREAK = re.compile(r"(?i)<br ?/?>|</(?:p|div)>")
_MAIL_CLIENT = re.compile(r"(?i)<(?:div dir=|blockquote)|class=\"?(?:gmail_|Mso|WordSection)")
_WRAPPED_FROM = 60  # characters


@dataclass(frozen=True)
class Stretch:
    """Consecutive lines that are all the writer's own, or all quoted."""

    lines: list[str]
    is_quoted: bool


@dataclass(frozen=True)
class Mail:
    subject: str
    headers: dict[str, str]  # by lower-case name
    stretches: list[Stretch]  # in order, without footers
    is_forward: bool

    @property
    def is_reply(self) -> bool:
        """Whether the subject was written for an earlier message."""
        return bool(_REPLY_PREFIX.match(self.subject))


def read_mail(text: str) -> Mail:
    lines = _plain_lines(text)
    headers, start = _headers(lines)
    subject = next((headers[name] for name in _SUBJECTS if name in headers), "")
    if not headers and lines[1:] and (_REPLY_PREFIX.match(lines[0]) or _FORWARD.match(lines[0])):
        subject, start = lines[0], 1
    lines, subject = lines[start:], subject.replace("(no subject)", "")
    found = list(INTRODUCTION.finditer("\n".join(lines)))
    is_forward = bool(_FORWARD.match(subject)) or any(
        first["forward"] or _FORWARD.search(first[0]) for first in found[:1]
    )
    stretches = []
    for is_quoted, group in groupby(
        zip(lines, _quoted(lines, found), strict=True), key=lambda pair: pair[1]
    ):
        own = ["" if _RULE.match(line) else line for line, _ in group]
        kept = _quotation(own) if is_quoted else without_footers(own)
        stretches.append(Stretch(kept, is_quoted))
    return Mail(subject, headers, stretches, is_forward)


def is_header(line: str) -> bool:
    return bool(_HEADER.match(line))


def unquoted(line: str) -> str:
    return _QUOTE_MARKS.sub("", line)


def _plain_lines(text: str) -> list[str]:
    text = decoded(text.lstrip("\ufeff").strip().replace("\r\n", "\n"))
    text = _INVISIBLE.sub("", text).replace("\r\n", "\n").strip()
    if (start := _html_start(text)) is not None:
        from caselore.core.text.html_mail import text_of  # slow to import, and seldom needed

        text = _INVISIBLE.sub("", f"{text[:start]}{text_of(text[start:])}").strip()
    elif _ESCAPED.search(text):
        text = html.unescape(re.sub(r"&#\d{8,}", "", text))  # int() refuses thousands of digits
    text = _SPACED_HEADER.sub(r"\1", _JOINED.sub(r"\n\1\n", text))
    text = _RUN.sub(lambda run: run[1] * 20, text.replace("\xa0", " "))
    return [line.rstrip() for line in re.sub(r"[^\S\r\n]{9,}", " " * 8, text).splitlines()]


def _html_start(text: str) -> int | None:
    """Where an HTML body begins. Markup that a customer pasted into plain text is not one."""
    if not (tag := _HTML_START.search(text)):
        return None
    before = text[: tag.start()]
    lines = before.strip().splitlines()
    is_from_client = bool(_MAIL_CLIENT.search(text))
    is_closed = text.endswith(">") and bool(_HTML_BREAK.search(text) or "<body" in text.lower())
    if all(map(is_header, lines)) and (is_closed or is_from_client):
        return len(before)
    if len(lines) == 1 and before.endswith("\n"):
        return len(before) if is_from_client else None  # below a subject
    return 0 if "\n" not in text and (is_from_client or text.count("<br") > 1) else None


def _headers(lines: list[str]) -> tuple[dict[str, str], int]:
    """The headers at the very top, and how many lines they take."""
    headers: dict[str, str] = {}
    for number, line in enumerate(lines):
        found = _HEADER.match(line)
        if not found or found[1].lower() in headers:
            return headers, number
        headers[found[1].lower()] = (found[2] or "").strip()
    return headers, len(lines)


def _quoted(lines: list[str], introductions: list[re.Match[str]]) -> list[bool]:
    """Whether each line belongs to an earlier mail."""
    marked = [bool(_QUOTE_MARKS.match(line)) for line in lines]
    quoted = marked.copy()
    filled = [number for number, line in enumerate(lines) if line]
    following = dict(pairwise(filled))
    end, number, position = len(lines), 0, 0  # from `end` on, everything is quoted
    for found in introductions:
        number += found.string.count("\n", position, found.start())
        position, last = found.start(), number + found[0].count("\n")
        quoted[number : last + 1] = [True] * (last + 1 - number)
        # Where the quotation is marked, the writer may answer between its lines or below them.
        is_marked = marked[number] and not lines[number].endswith(">>>")
        if not (is_marked or marked[following.get(last, last)]):
            end = number
            break
    has_written = False
    for number, line in enumerate(lines[:end]):
        if _DIVIDER.match(line) or (_RULE.match(line) and _is_above_header(lines, number)):
            quoted[number] = True
            if has_written:
                end = number
                break
        elif not marked[number] and _is_overflow(lines, marked, number):
            quoted[number] = True
        has_written = has_written or bool(line and not quoted[number])
    if not introductions:
        _keep_presented(lines, marked, quoted)
    quoted[end:] = [True] * (len(lines) - end)
    for number in range(1, len(lines)):  # a blank line does not end a quotation
        if not lines[number] and quoted[number - 1]:
            quoted[number] = True
    return quoted


def _is_above_header(lines: list[str], number: int) -> bool:
    return any(map(is_header, lines[number + 1 : number + 3]))


def _is_overflow(lines: list[str], marked: list[bool], number: int) -> bool:
    """Whether a line is the end of a quoted one, which was wrapped again and got no mark."""
    above = lines[number - 1] if number and marked[number - 1] else ""
    is_unfinished = len(above) >= _WRAPPED_FROM and above[-1] not in ".?!:"
    return is_unfinished and lines[number][:1].islower()


def _keep_presented(lines: list[str], marked: list[bool], quoted: list[bool]) -> None:
    """After "It says:", marked lines are an error or a command that the writer shows us."""
    is_presented = False
    for number, line in enumerate(lines):
        if marked[number]:
            quoted[number] = not (is_presented or _OUTPUT.match(unquoted(line)))
        elif line:
            is_presented = line.endswith(":") and not re.search(r"(?i)\b(?:wrote|said):$", line)


def _quotation(lines: list[str]) -> list[str]:
    """Quoted lines, each marked with its depth, without footers."""
    kept: list[str] = []
    for depth, group in groupby(lines, key=_depth):
        bare = [unquoted(line) for line in group]
        bare = [line for line in bare if not (_DIVIDER.match(line) or _RULE.match(line))]
        kept += [f"{'>' * depth} {line}".rstrip() for line in without_footers(bare)]
    return kept


def _depth(line: str) -> int:
    marks = _QUOTE_MARKS.match(line)
    return min(marks[0].count(">"), 9) if marks else 1
