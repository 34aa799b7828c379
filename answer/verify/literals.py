"""The parts of a sentence that must be copied exactly: addresses, codes and names on the screen."""

import re
import unicodedata

_URL = r"\b(?:https?://|www\.)[^\s<>\"'`)\]”’]+"
_ADDRESS = re.compile(
    rf"(?i){_URL}|\b[\w.+-]{{1,64}}@[\w-]+(?:\.[\w-]+)+"
    r"|\b(?:[a-z0-9-]{2,63}\.){1,5}(?:com|org|net|io|gov|edu|app|co|example)\b(?:/[^\s<>\"')\]]*)?"
)
_CODE = re.compile(
    r"(?i)\b(?:[a-z]+[-_]?\d[a-z\d_]*(?:[-_.]\d\w*)*|\d+(?:\.\d+){2,}|0x[\da-f]+"
    r"|[a-z]{2,40}(?:[._][a-z][a-z-]{1,40}){2,12}|[a-z]{2,40}_[a-z_]{2,80})\b",
    re.ASCII,
)
_ERROR_CODE = re.compile(r"\b(?:[A-Za-z]{1,8}[-_]?\d{3,8}[A-Za-z]?|E-?\d\d|0x[\dA-Fa-f]{4,})\b")

_CAPITALISED = r"[A-Z][\w'’/-]*(?: (?:& )?[A-Z][\w'’/-]*)*"
_ARROW = r" (?:>|→|›|»|->) "
_IN_A_PATH = re.compile(rf"{_ARROW}[\"“]?({_CAPITALISED})|([A-Z][\w'’/-]*)[\"”]?(?={_ARROW})")
_ACTED_ON = re.compile(
    r"\b(?i:(?:right-|double-)?click|tap|select|choose|press|open|(?:un)?(?:tick|check)|toggle"
    r"|(?:go|navigate) to|turn (?:on|off)|enable|disable|under)(?: on)?(?: the| your)? "
    rf"(?:[\"“']([^\"”\n]{{2,80}}?)[\"”'](?!\w)|({_CAPITALISED}))"
)
_THEN = re.compile(rf"(?:,| and) then (?:on )?(?:the )?({_CAPITALISED})")
_OWNER = re.compile(r"^\w+['’]s(?: |$)")  # as in "open Acme's Settings"


def addresses_in(text: str) -> set[str]:
    """Links, hosts and e-mail addresses, without what does not tell two apart."""
    return {
        re.sub(r"^(?:https?://)?(?:www\.)?", "", found).rstrip(".,;:!?/。")
        for found in _ADDRESS.findall(_folded(text))
    }


def without_addresses(text: str) -> str:
    return _ADDRESS.sub(" ", text)


def is_among(address: str, known: set[str]) -> bool:
    """A known page without its anchor, or its site, is known. A longer address is not."""
    return address in known or any(
        other.startswith((f"{address}#", f"{address}/#", f"{address}?"))
        or address in (other.partition("/")[0], other.partition("@")[2])
        or other.partition("/")[0].endswith(f".{address}")
        for other in known
    )


def identifiers_in(text: str) -> set[str]:
    """Error codes, versions and the names of settings, such as mail.server.port."""
    return set(_CODE.findall(_prose(text)))


def without_literals(text: str) -> str:
    """The text in lower case, less its addresses and identifiers, whose digits count nothing."""
    return _CODE.sub(" ", _prose(text))


def labels_in(text: str) -> list[str]:
    """The menus, buttons and settings that a sentence tells its reader to use."""
    found = (*_IN_A_PATH.findall(text), *_ACTED_ON.findall(text))
    labels = [first or second for first, second in found]
    if labels:  # "tap Account, then Invoices"
        labels += _THEN.findall(text)
    return list(dict.fromkeys(filter(None, (_OWNER.sub("", label) for label in labels))))


def squeezed(text: str) -> str:
    """Only the letters and digits, so that "Sign-in" is found in "sign in…"."""
    return re.sub(r"[\W_]+", "", _folded(text).replace("&", "and"))


def codes_in(text: str) -> set[str]:
    """Error codes and part numbers, such as E-4012: names for exactly one thing."""
    return {re.sub(r"[-_]", "", code).lower() for code in _ERROR_CODE.findall(text)}


def error_codes_asked(question: str) -> list[str]:
    """The codes that the wording shows to be errors, unlike an order or employee number."""
    asked = []
    for code in _ERROR_CODE.finditer(question):
        before, after = question[: code.start()].lower(), question[code.end() :].lower()
        stands_alone = not (before + after).strip(" ?.!")
        named = re.search(r"\b(?:error|fault)(?: code)?\W{1,3}$", before)
        is_shown = re.fullmatch(r"E-?\d\d", code[0])  # as appliances show their errors
        if stands_alone or named or is_shown or re.match(r"\W{1,3}(?:error|mean)", after):
            asked.append(code[0])
    return asked


def _prose(text: str) -> str:
    return re.sub(r"\b(v|usd|eur|gbp)(?=\d)", r"\1 ", without_addresses(_folded(text)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()
