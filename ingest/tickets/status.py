"""What a ticket's status, or a one-word resolution, says about how it ended."""

import re
import unicodedata
from typing import Literal

Stage = Literal["open", "done", "dropped"]

_DROPPED = re.compile(
    r"duplicate|\bdupe?\b|merged|spam|cancel|reject|declined|abandon|withdrawn|deleted|invalid"
    r"|incomplete|reproduc|no (?:response|reply)|timed out|expired|stale|obsolete|\blater\b"
    r"|auto.?closed|unresolved|unsolved|not (?:yet )?(?:solved|resolved|fixed|done)"
)
_OPEN = re.compile(
    r"\b(?:new|(?:re.?)?open(?:ed)?|pending|hold|wait\w*|awaiting|progress|to ?do|backlog|triage\w*"
    r"|escalated|assigned|active|investigat\w+|review|blocked|working|patch available|snoozed"
    r"|neu|offen|wartend|bearbeitung|ouvert|nouveau|attente|en cours|abiert[oa]|nuevo|pendiente"
    r"|abert[oa]|pendente|aperto|открыт\w*)\b|处理中|未解决|未解決|対応中"
)
_DONE = re.compile(
    r"\b(?:(?:re)?solved|closed?|done|fixed|completed?|answered|finished|archived|won'?t (?:fix|do)"
    r"|gelöst|geschlossen|erledigt|abgeschlossen|résolue?|fermée?|clos|clôturée?|terminée?"
    r"|resuelt[oa]|cerrad[oa]|resolvid[oa]|fechad[oa]|risolto|chiuso|opgelost|gesloten"
    r"|реш[её]н\w*|закрыт\w*)\b|已解决|已关闭|解決済|完了|해결|완료"
)


def folded(text: str) -> str:
    """One line in lower case, without full-width letters or curly apostrophes."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("’", "'").split())


def plain(keyword: str) -> str:
    return folded(keyword).strip(" .")


def stage_of(status: str) -> Stage | None:
    """None for a status that is not known."""
    status = plain(status).replace("_", " ")
    if _DROPPED.search(status):
        return "dropped"
    if _OPEN.search(status):
        return "open"
    return "done" if _DONE.search(status) else None
