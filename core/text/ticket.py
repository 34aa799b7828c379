"""Understanding a pasted ticket: its newest message, and the things that the message asks."""

import re
from dataclasses import dataclass
from typing import Literal

from caselore.core.text import english, no_request, split_sentences
from caselore.core.text.email import GREETING, INTRODUCTION
from caselore.core.text.signature import without_signature
from caselore.core.text.thread import Mail, is_header, read_mail, unquoted

Kind = Literal["request", "thanks", "automatic", "attachment_only"]

_PREFIXES = re.compile(
    r"(?i)^(?:(?:re|aw|sv|antw|res|odp|fwd?|wg|tr|rv) ?: *|\[[\w #-]{1,30}\] *)+"
)
_LOG_NOISE = re.compile(  # what differs between two lines of a log that say the same
    r"\d{1,4}[-:/]\d\d[-:/]\d\d[\d.,]*|\b[0-9a-f]{8}[0-9a-f-]{0,56}\b|\b\d{1,6}(?= ?(?:%|ms\b))"
    r"|(?<=attempt )\d+|(?<=retry )\d+"
)
_SHORTEST_LOG_LINE = 20  # characters; "Yes." may well be said twice
_ITEM = re.compile(r"^\s*\(?(?:\d|[a-c])[.)]\s+")
_MOST_REQUESTS = 4
_MOST_PARTS = 20  # more are a log or a questionnaire
_OPENING_SENTENCES = 4
_SUBJECT_WORDS = 30
_POINT_WORDS, _STATEMENT_WORDS = 5, 3  # of substance


@dataclass(frozen=True)
class Part:
    """A stretch of a message that may be a request of its own."""

    text: str
    announced: bool = False  # the writer set it apart, with "Also," or a number


def question_in(text: str) -> str:
    """The customer's new words, without greeting, signature, footers and repeated log lines.

    An old subject line and the quoted thread stay only if the mail was forwarded, or the message
    cannot be understood without them ("Still broken").
    """
    mail = read_mail(text)
    written = no_request.ATTACHMENT.sub("", _own_words(mail)).strip()
    message = _after_settled_matter(written)
    subject = _PREFIXES.sub("", mail.subject)
    leans = mail.is_forward or (message == written and english.needs_thread(message))
    if (mail.is_reply or message != written) and not leans:
        about = english.subject_words(subject)
        is_still_about = 2 * len(about & english.subject_words(message)) > len(about)
        subject = subject if is_still_about else ""
    elif not (mail.is_reply or mail.is_forward):
        leans = english.needs_thread(f"{subject}\n\n{message}".strip())
    found = _paragraphs([subject, "", message, "", _thread(mail) if leans else ""])
    return found or _whole(mail) or text.strip()


def plain_ticket(text: str) -> str:
    """The whole ticket as plain text, with "> " before quoted mail, and no footers or repeats.

    Redact the result, not the text: HTML can write an address with entities.
    """
    return _whole(read_mail(text)) or text.strip()


def kind_of(text: str) -> Kind:
    """What a ticket is. In doubt, it is a request."""
    mail = read_mail(text)
    if mail.is_forward:
        return "request"
    message = _own_words(mail)
    if no_request.is_automatic(mail.subject, mail.headers, message):
        return "automatic"
    words = no_request.ATTACHMENT.sub("", message)
    # A new subject may be the whole request, and a picture may show what is still wrong.
    says_more = words != message or (mail.subject and not mail.is_reply)
    if no_request.is_thanks(words) and (english.says_it_is_settled(words) or not says_more):
        return "thanks"
    subject = "" if mail.is_reply else mail.subject
    is_bare = no_request.is_only_an_attachment(f"{subject}\n{message}")
    return "attachment_only" if is_bare else "request"


def parts_of(message: str) -> list[Part]:
    """The message, cut wherever a new request may begin. Most messages are one part."""
    groups: list[list[str]] = []
    for sentence in _sentences(message):
        asked = bool(groups) and english.is_question(groups[-1][-1])
        asked = asked or (bool(groups) and sentence.startswith("And ") and _asks(groups[-1][-1]))
        if not groups or _is_announced(sentence) or (asked and english.is_whole_question(sentence)):
            groups.append([])
        groups[-1].append(sentence)
    if len(groups) > _MOST_PARTS:
        return [Part(message)]
    parts = [Part(" ".join(group), _is_announced(group[0])) for group in groups]
    requests: list[Part] = []
    for part in parts:  # "Also, we are on the yearly plan" asks nothing, and only adds a fact
        if requests and not (_asks(part.text) and _is_request(requests[-1], part)):
            requests[-1] = Part(f"{requests[-1].text} {part.text}", requests[-1].announced)
        else:
            requests.append(part)
    return requests if 1 < len(requests) <= _MOST_REQUESTS else [Part(message)]


def point_of(message: str) -> str:
    """The few sentences that say what the writer wants, without the background around them."""
    first, _, rest = message.partition("\n")
    if rest.startswith("\n") and 2 < len(first.split()) <= _SUBJECT_WORDS and first[-1] != ".":
        return first  # a subject line
    sentences = _sentences(message)
    asking = [n for n, sentence in enumerate(sentences) if english.is_question(sentence)]
    wanting = [n for n, sentence in enumerate(sentences) if english.wants_help(sentence)]
    chosen = set(asking or wanting)
    # "Can that be changed?" means little without the sentence before it.
    chosen |= {n - 1 for n in chosen if n and not english.is_whole_question(sentences[n])}
    words = english.subject_words(_joined(sentences, chosen))
    for earlier in reversed(range(min(chosen, default=0))):
        if len(words) >= _POINT_WORDS:
            break
        chosen.add(earlier)
        words |= english.subject_words(sentences[earlier])
    return _joined(sentences, chosen) if 0 < len(chosen) < len(sentences) else message


def _is_announced(sentence: str) -> bool:
    return bool(_ITEM.match(sentence)) or english.changes_subject(sentence)


def _joined(sentences: list[str], chosen: set[int]) -> str:
    return " ".join(sentences[n] for n in sorted(chosen))


def _is_request(part: Part, following: Part) -> bool:
    """Whether a part asks something. "Also, ..." after it shows that even a statement did."""
    is_implied = following.announced and not english.counts_off(following.text)
    return _asks(part.text) or (is_implied and english.substance(part.text) >= _STATEMENT_WORDS)


def _asks(text: str) -> bool:
    return any(english.is_question(s) or english.wants_help(s) for s in _sentences(text))


def _sentences(message: str) -> list[str]:
    pieces = re.split(r"\n(?=[ \t]*\(?(?:\d|[a-c])[.)]\s)", message)
    found = (" ".join(s.split()) for piece in pieces for s in split_sentences(piece))
    return [clause for sentence in found if sentence for clause in english.questions_in(sentence)]


def _own_words(mail: Mail) -> str:
    """What the writer typed above, between and below the quoted lines."""
    kept: list[str] = []
    for stretch in mail.stretches:
        if not stretch.is_quoted:
            lines = [unquoted(line) for line in stretch.lines]
            kept += [*_body(lines, is_continued=any(kept)), ""]
    return _paragraphs(_without_repeats(kept))


def _thread(mail: Mail) -> str:
    """What the quoted mails say."""
    quoted = "\n".join(line for s in mail.stretches if s.is_quoted for line in s.lines)
    kept: list[str] = []
    for message in INTRODUCTION.sub("\0", quoted).split("\0"):
        lines = [unquoted(line) for line in message.splitlines()]
        kept += [*_body([line for line in lines if not is_header(line)], is_continued=False), ""]
    return no_request.ATTACHMENT.sub("", _paragraphs(_without_repeats(kept))).strip()


def _whole(mail: Mail) -> str:
    lines = [f"Subject: {mail.subject}", ""] if mail.subject else []
    for stretch in mail.stretches:
        kept = _without_repeats(stretch.lines)
        text = re.sub(r"(?m)(?:^>+\n)+(?=>+\n)", "", "\n".join(kept)).rstrip(">\n")
        lines += [text, ""] if stretch.is_quoted else kept
    return _paragraphs(lines)


def _body(lines: list[str], *, is_continued: bool) -> list[str]:
    kept = without_signature(lines, is_continued=is_continued)
    return [GREETING.sub("", line) for line in kept]


def _without_repeats(lines: list[str]) -> list[str]:
    kept: list[str] = []
    seen: set[str] = set()
    for line in lines:
        shape = _LOG_NOISE.sub("", line).strip()
        is_log = len(line) >= _SHORTEST_LOG_LINE or (bool(kept) and line == kept[-1])
        if not (shape and is_log and shape in seen):
            kept.append(line)
            seen.add(shape)
    return kept


def _paragraphs(lines: list[str]) -> str:
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _after_settled_matter(message: str) -> str:
    """Of "That worked, thanks. How do I print?", the new request alone."""
    sentences = [s for line in message.splitlines(keepends=True) for s in split_sentences(line)]
    sentences = [clause for sentence in sentences for clause in english.turns_in(sentence)]
    filled = [number for number, sentence in enumerate(sentences) if sentence.strip()]
    start = 0
    for number in filled[:_OPENING_SENTENCES]:
        sentence = sentences[number].strip()
        is_subject = number == 0 and message.startswith(f"{sentence}\n") and sentence[-1] != "."
        if english.closes_a_matter(sentence) or (start and no_request.is_thanks(sentence)):
            start = number + 1
        elif start or not (is_subject or not english.substance(sentence)):
            break
    rest = "".join(sentences[start:]).strip()
    return rest if start and english.opens_a_matter(rest) else message
