"""Steps that delete, cancel or refund, and whether a customer asked for them. English only."""

import re

_WHOLE = (
    r"(?:account|data|workspace|organi[sz]ation|team|site|project|profile|history|everything"
    r"|(?:personal )?(?:information|details))s?\b"
)
_OWNER = r"(?:(?:all|of|your|my|our|an?|the|this) )*(?:[\w-]+ )?"
_DELETE = r"(?:(?:delet|eras|wip|clos|deactivat|remov)(?:e|ing)|purge)"
# How an article names each act, and how a customer asks for it.
_ACTS = [
    (re.compile(f"(?i){named}"), re.compile(f"(?i){asked}"))
    for named, asked in (
        (
            rf"\b(?!clos\w+ the|remov){_DELETE} {_OWNER}{_WHOLE}(?! (?:member|logo|picture|photo))",
            rf"\b(?:{_DELETE}|get rid of|shut(?:ting)? down|forget)\b(?:[^.?!]{{0,40}}{_WHOLE}"
            rf"| (?:it|them|me|him|her)\b)|\b(?:erasure|deletion|forgotten under|be forgotten)\b"
            rf"|\b(?:want|like|need|have|get) [^.?!]{{0,40}}(?:deleted|erased|removed|closed"
            r"|gone)\b"
            r"|\b(?:left|leaving|quit)\b",
        ),
        (
            rf"\b(?:cancel(?:l?ing)?|end|terminate) {_OWNER}(?:subscription|plan|membership"
            r"|contract"
            r"|order|account|booking)s?\b|^cancel$",
            r"\b(?:cancel(?:l?ing|lation)?|terminate|unsubscribe|leave|leaving|quit|close (?:my"
            r"|our)"
            r"|end (?:my|our|the)|stop (?:my|our|the|paying|being|billing|charging|renew\w*)"
            r"|not? (?:to )?(?:longer|renew))\b",
        ),
        (
            rf"\b(?:request|get|claim|issue|ask for)(?:t?ing)? {_OWNER}refund|^refunds?$",
            r"\b(?:refund\w*|money back|reimburs\w+|pay (?:me|us) back)\b",
        ),
    )
]
# A heading about deleting anything at all needs some wish to be rid of something.
_DELETES = re.compile(
    r"(?i)(?:how (?:to|do i|can i) )?(?:delet|eras|wip|deactivat)(?:e|ing)\b(?! or)"
)
_WANTS_RID = re.compile(
    r"(?i)\b(?:delet(?:e|ing|ion)|eras|wip|remov|deactivat(?:e|ing)|clos(?:e|ing)|clear|purg|rid\b"
    r"|bin\b"
    r"|gone|left|leav|stop|undo|(?:take|throw|lock|kick)\w* (?:\w+ ){0,3}(?:out|away|off|down|back)"
    r"|(?:want|like|need|have|get) [^.?!]{0,40}(?:deleted|deactivated|closed))"
)
_LOSES_DATA = re.compile(
    r"(?i)\b(?:eras|delet|wip|remov)(?:es?|ing) (?:all|everything)\b[^.]{0,50}\b(?:data|passwords"
    r"|messages|files|history|records)\b|\b(?:data|passwords) (?:\w+ ){0,4}be (?:erased|wiped|lost)"
)
_ACCEPTS_LOSS = re.compile(r"(?i)\b(?:reset\w*|forgot\w*|lost|remember|start (?:over|again))\b")
_REFUSAL = re.compile(
    r"(?i)\b(?:(?:please )?(?:do not|don['’]?t|never)(?: (?:want|wish|mean|need"
    r"|intend)(?: \w+)? to)?"
    r"|not (?:asking|trying|looking|going)(?: \w+)? to|rather not|without|instead of|rather than) "
    r"(?:delet|eras|wip|clos|cancel|terminat|refund)\w*(?:(?! but | and i )[^.,;!?\n]){0,60}[.,;!]?"
    r"|\b(?:do not|don['’]?t) (?:want|need) (?:an? (?:refund|cancellation)"
    r"|[^.,;!?\n]{1,30} (?:deleted|erased|closed|cancell?ed))"
)


def without_refusals(request: str) -> str:
    """The request without "please don't delete my account", which matches the wrong article."""
    return _REFUSAL.sub(" ", request)


def is_unasked(text: str, request: str, *, is_heading: bool = False) -> bool:
    """Whether a text tells of deleting, cancelling or refunding that the request does not want."""
    acts = [asked for named, asked in _ACTS if named.search(text)]
    if is_heading and not acts and _DELETES.match(text):
        acts = [_WANTS_RID]
    return bool(acts) and not any(asked.search(without_refusals(request)) for asked in acts)


def loses_data_unasked(text: str, request: str) -> bool:
    """Whether a text warns that data will be lost, and the request gives no reason to accept it."""
    if not _LOSES_DATA.search(text):
        return False
    wanted = without_refusals(request)
    return not (_ACCEPTS_LOSS.search(wanted) or any(asked.search(wanted) for _, asked in _ACTS))
