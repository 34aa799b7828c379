"""Where a customer's message ends and their signature begins, and what they add below it."""

import re

from caselore.core.text import english, split_sentences
from caselore.core.text.email import GREETING, signs_off

_WORD = r"[^\W\d_]++(?:[-'’][^\W\d_]++)*+"
_NAME = re.compile(rf"[-–~]? ?(?:(?:Dr|Mrs?|Ms|Prof)\.? )?({_WORD}(?: {_WORD}){{0,2}}|\[NAME\])")
_BESIDE_A_NAME = re.compile(r" (?:van|von|der?|den|da|di|del|la|bin)(?= )| \((?:s?he|they)/\w+\)$")
_CONTACT = re.compile(
    r"(?i)@|\||https?://|www\.|\b(?:tel|phone|mobile)\b|\d{3}[ -]\d{3}|^sent from|\[(?:EMAIL|PHONE)"
)
_POSTSCRIPT = re.compile(
    r"(?i)\W*(?:p\.? ?p?\.?s|edit|update|also|btw|by the way|oh|one more|actually|sorry|forgot)\b"
)
_LOG = re.compile(r"(?i)\b(?:error|exception|traceback)\b|^(?-i:[A-Z]{1,6}-?\d{3,6}): ")
_FIRST_PERSON = re.compile(r"\bI\b|(?i:\b(?:my|(?:can|could|do|should) we|(?:can|could) you)\b)")
_SIGNATURE_LINES = 8
_ROLE_WORDS = 8
_SENTENCE_WORDS = 3


def without_signature(lines: list[str], *, is_continued: bool = False) -> list[str]:
    """The lines of a message and its postscripts. `is_continued` says that it began earlier."""
    filled = [number for number, line in enumerate(lines) if line.strip()]
    near_end = set(filled[-_SIGNATURE_LINES - 1 :])
    kept: list[str] = []
    has_begun, has_subject = is_continued, False
    signed = 0  # lines of the signature so far, the sign-off included
    for number, line in enumerate(lines):
        if not line.strip():
            kept.append("")
            continue
        if signed and not _resumes(line, is_below_name=signed > 1, has_subject=has_subject):
            signed += 1
            continue
        if has_begun and signs_off(line):
            # "Thanks, Ann" and "-- " leave no doubt that the message is over.
            signed = 2 if line.strip(" ,.!").count(",") or line.startswith("--") else 1
        elif has_begun and number in near_end and _opens_signature(lines, number):
            signed = 2
        else:
            kept += ["", line] if signed else [line]
            signed = 0
            words = GREETING.sub("", line)
            has_begun = has_begun or bool(words)
            has_subject = has_subject or _names_a_subject(words)
    return kept


def _names_a_subject(line: str) -> bool:
    return any(
        english.is_question(sentence.strip())
        or (english.substance(sentence) >= 2 and not english.closes_a_matter(sentence))
        for sentence in split_sentences(line)
        if not sentence.lower().startswith(("thank", "many thanks"))
    )


def _resumes(line: str, *, is_below_name: bool, has_subject: bool) -> bool:
    """Whether a line below a sign-off is more of the message, and not a role or a slogan."""
    line = line.strip()
    if _POSTSCRIPT.match(line) or _LOG.search(line) or GREETING.match(line):
        return True
    if signs_off(line) or "|" in line:
        return False
    asks = english.is_question(line) or english.wants_help(line) or english.reports_trouble(line)
    words = line.split()
    lower = sum(word[0].islower() for word in words)
    is_sentence = len(words) >= _SENTENCE_WORDS and 2 * lower >= len(words)
    if is_below_name and has_subject:
        return bool(_FIRST_PERSON.search(line)) and (asks or is_sentence)
    return (asks and bool(lower)) or (is_sentence and not _CONTACT.search(line))


def _opens_signature(lines: list[str], number: int) -> bool:
    """Whether a line is a bare name, alone or with a role or contact details."""
    name, bar, _ = lines[number].strip().partition(" | ")
    found = _NAME.fullmatch(_BESIDE_A_NAME.sub("", name))
    if not found or not (found[1].istitle() or found[1] == "[NAME]"):
        return False
    above = lines[number - 1].strip() if number else ""
    if above and not (above[-1] in ".?!" and " " in found[1]):
        return False
    previous = next((line for line in reversed(lines[:number]) if line.strip()), "")
    # Below a lone subject line or a colon, a few capitalised words are the message.
    if previous.endswith(":") or english.reports_trouble(name) or english.wants_help(name):
        return False
    below = [line.strip() for line in lines[number + 1 :] if line.strip()]
    if bar or not below or signs_off(below[0]):
        return True
    is_role = len(below[0].split()) <= _ROLE_WORDS and below[0][-1] not in ".?!:;"
    has_contact = any(_CONTACT.search(line) for line in below[:3])
    is_whole_name = " " in found[1] and (bool(lines[number + 1].strip()) or has_contact)
    return (is_whole_name and (is_role or has_contact)) or (is_role and has_contact)
