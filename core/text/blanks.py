"""The blanks of a saved reply: a helpdesk's placeholders, and masks, in square brackets."""

import html
import re
from collections.abc import Mapping

CUSTOMER, AGENT = "[customer's name]", "[your name]"

_BLANK = re.compile(
    r"\[(?:[A-Z_]{4,30}|(?:[a-z]|Your |Insert |Customer|Agent|Name\b)[^\[\]\n]{0,80})\](?!\()"
)
# Liquid, as Zendesk, Freshdesk and Intercom write it, and the attribute in Intercom's HTML.
_PLACEHOLDER = re.compile(
    r"\{\{-? *([\w.-]*)[^{}]*\}\}|<attribute\b[^<>]*?\bkey=[\"']([\w. -]*)[^<>]*>(?:</attribute>)?"
    # As other tools write one, or a person does. ${HOME} and %TEMP% are a computer's own.
    r"|(?!(?<=\$)\{[A-Z_]+\})\{!?([A-Za-z][A-Za-z_. -]{1,40}\d?)\}|%([a-z]+[_.][a-z_.]+)%"
    r"|\[([A-Z][a-z]+[ _](?i:(?:\w+ )?(?:name|number|code|date|amount|id)))\](?!\()"
)
_TAG = re.compile(r"\{%-? *([^{}]*?) *-?%\}")
_NAMES_AGENT = re.compile(
    r"(?:ticket )?(?:current user|agent|assignee|admin|author|teammate) (?:\w+ )?(?:name|signature)"
)
_NAMES_CUSTOMER = re.compile(
    r"(?:ticket )?(?:(?:requester|contact|customer|user) )?(?:first ?|full ?)?name"
)
_GREETED = re.compile(rf"\A(\w+(?: \w+)?),? {re.escape(CUSTOMER)}")


def with_blanks(template: str) -> str:
    """A macro's text, with each placeholder as a blank that says what belongs there."""

    def blank(found: re.Match[str]) -> str:
        words = " ".join(re.findall(r"[^\W_]+", "".join(found.groups("")).lower()))
        if _NAMES_AGENT.fullmatch(words):
            return AGENT
        return CUSTOMER if _NAMES_CUSTOMER.fullmatch(words) else f"[{words or 'fill this in'}]"

    def condition(found: re.Match[str]) -> str:
        return f"[{re.sub(r'[][]', '', html.unescape(found[1]))[:70].lower() or 'condition'}]"

    return _TAG.sub(condition, _PLACEHOLDER.sub(blank, template))


def blanks_in(text: str) -> list[str]:
    return list(dict.fromkeys(_BLANK.findall(text)))


def filled(text: str, name: str, facts: Mapping[str, str]) -> str:
    """The text with the blanks that are known. A fact fills the blank that ends in its name."""
    known = {" ".join(re.findall(r"[^\W_]+", key.lower())): value for key, value in facts.items()}

    def value(blank: re.Match[str]) -> str:
        words = blank[0][1:-1]
        own = (key for key in sorted(known, key=len) if f" {words}".endswith(f" {key}"))
        return known[key] if (key := [None, *own][-1]) and words.islower() else blank[0]

    text = text.replace(CUSTOMER, name) if name else _GREETED.sub(r"\1", text)
    # The helpdesk signs a reply for the rep.
    return _BLANK.sub(value, text.removesuffix(AGENT).rstrip().removesuffix("-").rstrip())
