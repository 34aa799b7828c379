"""English rules for turning an article's wording into a reply's. Other text passes unchanged."""

import re
from collections.abc import Sequence

from caselore.core.records import Link
from caselore.core.text import english, split_sentences

_VERBS = """
    access activate add adjust allow apply approve archive assign attach back block browse cancel
    change check choose clear click close compare compose configure confirm connect copy correct
    create customi[sz]e deactivate delete disable disconnect double-click download drag edit embed
    enable enter exclude export fill filter find fix follow generate get give go head hide hold
    hover ignore import insert install invite join keep launch leave link locate log look make
    manage mark merge move mute navigate open pair paste pause pick pin press print publish quit
    reactivate recover remove rename replace request require reset restart restore restrict
    right-click run save scan scroll search select send set share show sign start stop subscribe
    swap switch sync tag tap tick toggle touch track transfer try turn type uncheck uninstall unlock
    unsubscribe untick update upgrade upload use verify view visit wait
"""
_VERB = f"(?:{'|'.join(_VERBS.split())})"
_ORDER = re.compile(
    r"(?i)(?:(?:to|in|on|under|from|at|if|once|when|after) [^,.]{1,90}[,:] )?"
    r"(?:(?:and|then|next(?: up)?|now|first|finally|please|simply|just|you can now"
    r"|you need to),? )*"
    rf"{_VERB}\b(?! (?:is|are|of)\b|[:-])"
)
_NEXT_STEP = re.compile(r"(?i)(?:then|next|now|once|after|finally|last|at this|you can now)\b")
_HOW_TO = re.compile(r"(?i)(?:how (?:to|(?:do|can) (?:i|you|we))|steps to) (.+?)\??$")
_SITUATION = re.compile(r"(?i)(?:if|on|in|for|from|with|without|to|by|via|using|when you)\b")
_ASKS_THE_READER = re.compile(r"(?i)(?:(?:are|have|did) you|(?:is|does|has) your) .+\?$")
_NUMBERING = re.compile(r"(?i)^(?:(?:step|option|method) \w{1,5}\s*[-–.:)]|\d{1,2}[.)])\s*")

_PICTURE = r"(?:screen ?shot|image|picture|figure|illustration|animation|gif|video)s?"
_ELSEWHERE = r"(?:above|below)\b(?! (?:the|your|an?|my|it|\d))"
_ASIDES = re.compile(
    rf"(?i) ?\((?=[^()]*(?:{_ELSEWHERE}|the {_PICTURE}))[^()]*\)| ?\(see [^()]*\)"
    rf"|,? (?:as|like) (?:shown|seen|pictured|illustrated|described|in the {_PICTURE})"
    rf"(?: (?:in|on) the(?: \w+)? {_PICTURE})?(?: {_ELSEWHERE})?(?=[.:,]|$)"
    rf"|,? as (?:this|the) {_PICTURE} shows"
    r"|^(?:A: |(?:Note|Tip|Warning): (?=(?:note|tip|warning)\b))|\s*→$"
)
_ABOUT_THE_PAGE = re.compile(
    rf"(?i)\b(?:(?:following|this|above) {_PICTURE}|{_PICTURE} (?:{_ELSEWHERE}|shows))"
    r"|\b(?:this|the following) (?:\w+ )?(?:article|page|guide|document|section|tutorial|faq)s? "
    r"(?:will |also )?(?:explain|describe|show|cover|provide|walk|help|list|introduce|outline"
    r"|discuss|contain|give|tell|is about)|^in this (?:article|guide|tutorial|section)"
    r"|^(?:tip: .*\?$|\[[^\]]+\]: |read on|table of contents|based on information from"
    r"|bookmark this page)|^\W*$"
)
_CROSS_REFERENCE = re.compile(
    r"(?i)^(?:(?:for|to (?:learn|read|find out)|if you) [^.]{1,110}?,? )?(?:please |you can "
    r"|also )*"
    r"(?:see(?! (?:if|whether|all|how many|who|what|which)\b)|refer to|check out|(?:learn|read"
    r"|find out) more|take a look at|more (?:details|information|info))\b(?<!can see)(?<!you see)"
    r"(?<!not see)(?<!n't see)(?<!to see)(?<!will see)(?<!ll see)(?<!still see)"
    r"|\b(?:explanation|details|instructions) (?:\S+ ){0,6}(?:available|found) (?:in|at|on)\b"
    r"|^for (?:more|further|full) (?:information|details)|\bfor (?:more )?(?:details"
    r"|information)\.$"
)
_CONTACT = (
    r"(?:(?:contact|e-?mail|write to|reach out to|get in touch with) (?:us|(?:our )?support"
    r"(?: team)?(?![@\w]))|reach out\b|get in touch\b|(?:create|file|post|open|submit|ask) an? "
    r"(?:\w+ ){0,2}support (?:request|ticket|question))"
)
_INVITATION = re.compile(rf"(?i)\b{_CONTACT}(?! (?:with|and|to request|from|at)\b)")
_ASKS_TO_WRITE = re.compile(rf"(?i)\b{_CONTACT}(?= (?:with|and|to request|from)\b)")
_POINTS_AHEAD = re.compile(
    r"(?i)\b(?:these|below|here|like|example|such as|are|is|includes?|can|must|says?|see|either|to"
    r"|with)\W*:$|\b(?:the following|as follows)\b|\bhere(?:['’]s| is| are)\b"
    r"|\b(?:there are|has|offers) (?:two|three|four|several|a few) "
)
_EARLIER_STEPS = re.compile(
    r"(?i)\b(?:(?:above|same|previous) (?:steps|instructions|procedure)|(?:steps|instructions|see"
    r"|as)"
    r" above)\b"
)
_LEANS_BACK = re.compile(
    r"(?i)(?:it|its|they|this|that|these|those|both|but|so|then|however|otherwise|instead|also"
    r"|alternatively|for example|in (?:this|that) case|if (?:so|not|it|this|that)|you can also"
    r"|to (?:change|do|fix|avoid) (?:it|this|that|so))\b"
)
_CONDITION = re.compile(
    r"(?i)\b(?:only available|available only|you (?:must|need to|have to) be)\b"
    r"|^(?:note: )?only (?:\S+ ){1,6}(?:can|may)\b"
    r"|\b(?:requires?|needs?|available (?:on|with|to)|included in) (?:\S+ ){1,4}"
    r"(?:plan|role|permission|subscription|edition)s?\b|^note: .{0,120}\bplans?\b"
)
_CONDITION_WORDS = 45
_WARNING = re.compile(
    r"(?i)^(?:warning|caution|important|danger)\b\s*[:!]|\b(?:cannot|can['’]t) be (?:undone"
    r"|reversed)"
    r"|\birreversible|\b(?:deleted|erased|removed|lost) (?:permanently|for good)"
    r"|\bpermanently (?:delete|erase|remove)"
)
_FURTHER_READING = re.compile(
    r"(?i)(?:related|see also|what['’]?s next|next steps|further reading|learn more|references?$"
    r"|(?:more|other|additional) resources|(?:still )?need (?:more )?help|(?:table of )?contents$)"
)
_CLAUSE = r"(?i)(?:^|[.?!,]\s+|\n)"
_YES_OR_NO = re.compile(
    rf"{_CLAUSE}(?:can|could|do|does|is|are|will|would|should|may|must) [^.?!]*\?"
)
_FACT = re.compile(rf"{_CLAUSE}(?:why|are|does|will|is(?! there a way| it possible)) [^.?!]*\?")
_TASK = re.compile(
    r"(?i)\b(?:how (?:do|can|to|would|should)|where (?:do|can)|a way|what (?:do|can) (?:i|we))\b"
)
_FACT_WORDS = 30  # a longer question describes a problem, and needs the whole remedy
_NUMBER = re.compile(
    r"(?i)\bhow (?:many|much|long|often|big)|\b(?:most|max\w*|\w+gest|limit|price|cost)\b"
)
_WHO_MAY = re.compile(
    r"(?i)\b(?:who (?:can|may)|(?:available|included) (?:on|in|with|to)|(?:which|what) plan)\b"
)
_VERDICT = re.compile(r"(?:A: )?(?:Yes|No)(?:[.,!] +|[.!]$)")


def is_instruction(sentence: str) -> bool:
    """Whether it tells the reader to do something: "Click Save", "To start, open Settings"."""
    return bool(_ORDER.match(sentence))


def is_next_step(sentence: str) -> bool:
    return bool(_NEXT_STEP.match(sentence)) or (
        is_instruction(sentence) and sentence[:3] not in ("To ", "If ")
    )


def points_ahead(sentence: str) -> bool:
    return bool(_POINTS_AHEAD.search(sentence))


def leans_back(sentence: str) -> bool:
    """Whether its first words need the sentence before it, as "This" does."""
    return bool(_LEANS_BACK.match(sentence))


def refers_to_earlier_steps(text: str) -> bool:
    return bool(_EARLIER_STEPS.search(text))


def is_condition(sentence: str) -> bool:
    """Whether it names the plan or the role that something needs."""
    return len(sentence.split()) <= _CONDITION_WORDS and bool(_CONDITION.search(sentence))


def is_warning(sentence: str) -> bool:
    return bool(_WARNING.search(sentence))


def is_further_reading(heading: str) -> bool:
    return bool(_FURTHER_READING.match(heading))


def asks_yes_or_no(text: str) -> bool:
    return bool(_YES_OR_NO.search(text))


def asks_for_a_fact(text: str) -> bool:
    """Whether it asks what, why or whether, and not how to do something."""
    asks = english.asks_for_a_fact(text) or bool(_FACT.search(text))
    return asks and len(text.split()) <= _FACT_WORDS and not _TASK.search(text)


def asks_for_a_number(text: str) -> bool:
    return bool(_NUMBER.search(text))


def asks_who_may(text: str) -> bool:
    return bool(_WHO_MAY.search(text))


def without_verdict(sentence: str) -> str:
    """Of "Yes, you can pay by card.", "You can pay by card."; of "Yes.", nothing."""
    found = _VERDICT.match(sentence)
    rest = sentence[found.end() :] if found else ""
    return rest[:1].upper() + rest[1:] if found else sentence


def for_mail(text: str, links: Sequence[Link] = ()) -> str:
    """The text without what only makes sense on its page: pictures, other pages, "contact us"."""

    def is_link(sentence: str) -> bool:
        named = (link.text for link in links if link.text in sentence)
        rest = len(sentence.split()) - max((len(name.split()) for name in named), default=-9)
        return rest <= (3 if sentence.startswith(("Here", "More")) else 0)

    kept = (
        _ASKS_TO_WRITE.sub(_reply_instead, sentence)
        for sentence in split_sentences(_ASIDES.sub("", text))
        if not _ABOUT_THE_PAGE.search(bare := sentence.strip())
        and not (_CROSS_REFERENCE.search(bare) or _INVITATION.search(bare) or is_link(bare))
    )
    return "".join(kept).strip()


def _reply_instead(found: re.Match[str]) -> str:
    return "Reply to us" if found[0][0].isupper() else "reply to us"


def without_colon(text: str) -> str:
    """A line that ends in a colon, for when what it announced is not there."""
    *earlier, last = split_sentences(text)
    is_empty = points_ahead(last) and not is_instruction(last)
    return "".join(earlier).strip() if is_empty else f"{text[:-1].rstrip()}."


def lead_in(heading: str) -> str:
    """A heading as the words that open its steps, such as "To print the rota:", if it can be."""
    heading = _NUMBERING.sub("", heading).strip().rstrip(":.")
    if _ASKS_THE_READER.match(heading):
        return heading
    if task := _HOW_TO.match(heading):
        heading = re.sub(r"\bmy\b", "your", task[1])
    elif heading.endswith("?") or " " not in heading:
        return ""
    if _SITUATION.match(heading):
        return f"{heading}:"
    if task or re.match(rf"(?i){_VERB} (?!settings$|options$|of )", heading):
        return f"To {heading[0].lower()}{heading[1:]}:"
    return ""


def is_situation(heading: str) -> bool:
    """Whether it says to whom the text under it applies: "If you know your password"."""
    return bool(re.match(r"(?i)(?:if|on|for) ", heading) or _ASKS_THE_READER.match(heading))
