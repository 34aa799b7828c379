"""Steps that delete, cancel or refund, and whether a customer asked for them. English only."""

import re
from collections.abc import Sequence

_WHOLE = (
    r"(?:account|data|workspace|organi[sz]ation|team|site|project|profile|history|everything"
    r"|(?:personal )?(?:information|details))s?\b"
)
_OWNER = r"(?:(?:all|of|your|my|our|an?|the|this) )*(?:[\w-]+ )?"
_DELETE = r"(?:(?:delet|eras|wip|clos|deactivat|remov)(?:e|ing)|purge)"
# "Delete an album from my account" is no wish to lose the account.
_NO_PART = r"(?:(?! (?:from|in|on|off|under|out of|inside|within) )[^.?!]){0,40}"
_WANTS_GONE = r"\b(?:want|like|need|have|get) [^.?!]{0,40}(?:deleted|erased|removed|closed|gone)\b"
# How an article names each act, and how a customer asks for it.
_ACTS = {
    rf"\b(?!clos\w+ the|remov){_DELETE} {_OWNER}{_WHOLE}(?! (?:member|logo|picture|photo))": (
        rf"\b(?:{_DELETE}|get rid of|shut(?:ting)? down|forget)\b(?:{_NO_PART}{_WHOLE}"
        rf"| (?:it|them|me|him|her)\b)|{_WANTS_GONE}"
        r"|\b(?:erasure|deletion|be forgotten|left|leaving|quit)\b"
    ),
    rf"\b(?:cancel(?:l?ing)?|end|terminate) {_OWNER}(?:subscription|plan|membership|contract|order"
    r"|account|booking)s?\b": (
        r"\b(?:cancel(?:l?ing|lation)?|terminate|unsubscribe|leave|leaving|quit|close (?:my|our)"
        r"|end (?:my|our|the)|stop (?:my|our|the|paying|being|billing|charging|renew\w*)"
        r"|not? (?:to )?(?:longer|renew))\b"
    ),
    rf"\b(?:request|get|claim|issue|ask for)(?:t?ing)? {_OWNER}refund|^refunds?$": (
        r"\b(?:refund\w*|money back|reimburs\w+|pay (?:me|us) back)\b"
    ),
}
# A heading about deleting anything at all needs some wish to be rid of something.
_DELETES = (
    r"^(?:how (?:to|do i|can i) )?(?:permanently )?"
    r"(?:(?:delet|eras|wip|purg|deactivat)(?:e|ing)\b(?! or)|empty(?:ing)? (?:the|your)\b)"
)
_WANTS_RID = (
    rf"\b(?:{_DELETE}\b|deletion|clear|empty|rid\b|bin\b|left|leav|stop|undo"
    rf"|(?:take|throw|lock|kick)\w* (?:\w+ ){{0,3}}(?:out|away|off|down|back))|{_WANTS_GONE}"
)
_LOSES_DATA = (
    r"\b(?:eras|delet|wip|remov)(?:es?|ing) (?:all|everything)\b[^.]{0,50}\b(?:data|passwords"
    r"|messages|files|history|records)\b|\b(?:data|passwords) (?:\w+ ){0,4}be (?:erased|wiped|lost)"
)
_ACCEPTS_LOSS = "|".join(
    [r"\b(?:reset|forgot|lost|remember|start (?:over|again))", *_ACTS.values()]
)
_WANTS_IT_STOPPED = r"(?i)\b(?:do not|don['’]?t|no longer) want (?!to )(?:\w+ ){1,3}to "
_STOPS = r"(?i)\b(?:stop|off|never|not?\b|un|disabl|exempt|exclu|remov|hid|block|mut|restr|clear)"
_REFUSAL = re.compile(
    r"(?i)\b(?:(?:please )?(?:do not|don['’]?t|never)(?: (?:want|wish|mean|need)(?: \w+)? to)?"
    r"|not (?:asking|trying|looking|going)(?: \w+)? to|rather not|without|instead of|rather than) "
    r"(?:delet|eras|wip|clos|cancel|terminat|refund)\w*(?:(?! but | and i )[^.,;!?\n]){0,60}[.,;!]?"
    r"|\b(?:do not|don['’]?t) (?:want|need) (?:an? (?:refund|cancellation)"
    r"|[^.,;!?\n]{1,30} (?:deleted|erased|closed|cancell?ed))"
)


def without_refusals(request: str) -> str:
    """The request without "please don't delete my account", which matches the wrong article."""
    return _REFUSAL.sub(" ", request)


def is_unasked(request: str, heading: str, steps: Sequence[str] = (), section: str = "") -> bool:
    """Whether a heading, its steps or its section's warnings tell of a loss that is not wanted."""
    signs = [(named, text, asked) for named, asked in _ACTS.items() for text in (heading, *steps)]
    signs += [(_DELETES, heading, _WANTS_RID), (_LOSES_DATA, section, _ACCEPTS_LOSS)]
    return any(
        re.search(named, text, re.I) and not re.search(asked, without_refusals(request), re.I)
        for named, text, asked in signs
    )


def is_opposite(request: str, text: str) -> bool:
    """Whether the customer wants something stopped, and the text only tells how to do it."""
    return bool(re.search(_WANTS_IT_STOPPED, request)) and not re.search(_STOPS, text)
