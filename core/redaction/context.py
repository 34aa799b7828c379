"""What the words before a number say about it."""

import re

_REFERENCE = re.compile(
    r"\b(?:order|invoice|ticket|case|tracking|shipment|parcel|serial|s/n|sku|imei|ref|reference|"
    r"rma|po|error|code|version|build|transaction|id|part|model|isbn|ean|article|booking|"
    r"confirmation|licen[cs]e|bestell\w*|commande|pedido)"
    r"(?:[\s_:#=.(\"']|\b(?:number|no|nr|num|id|code|is|was)\b){0,12}$",
    re.IGNORECASE,
)
_REACH = 40


def follows(cue: re.Pattern[str], text: str, position: int) -> bool:
    """Whether `cue` occurs in the few words before a position."""
    return bool(cue.search(text, max(0, position - _REACH), position))


def is_reference(text: str, position: int) -> bool:
    """Whether the number at a position is called an order id, an error code or the like."""
    return follows(_REFERENCE, text, position)
