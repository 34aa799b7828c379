"""English rules for turning an article's wording into a reply's. Other text passes unchanged."""

import re
from collections.abc import Callable, Sequence

from caselore.core.records import Link
from caselore.core.text import split_sentences

_VERBS = """
    access activate add adjust allow apply approve archive assign attach block browse cancel change
    check choose clear click close compare configure confirm connect copy create customi[sz]e
    deactivate delete disable disconnect double-click download drag edit embed enable enter exclude
    export fill filter find fix follow generate get give go head hide hold hover import insert
    install invite join keep launch leave link locate log look make manage mark merge move mute
    navigate open pair paste pause pick pin press print publish quit reactivate recover remove
    rename replace request reset restart restore restrict right-click run save scan scroll search
    select send set share show sign start stop subscribe swap switch sync tap tick toggle touch
    track transfer try turn type update upgrade upload use verify view visit wait
"""
_VERB = f"(?:un)?(?:{'|'.join(_VERBS.split())})"
INSTRUCTION = re.compile(  # "Click Save", "To start, open Settings"
    r"(?i)(?:(?:to|in|on|under|from|at|if|once|when|after) [^,.]{1,90}[,:] )?"
    r"(?:(?:and|then|next(?: up)?|now|first|finally|please|simply|just|you can now"
    rf"|you need to),? )*{_VERB}\b(?! (?:is|are|of)\b|[:-])"
)
NEXT_STEP = re.compile(
    r"(?i)(?:then|next|now|once|after|finally|last|at this|you can now)\b"
    rf"|(?!to |if ){INSTRUCTION.pattern.removeprefix('(?i)')}"
)
POINTS_AHEAD = re.compile(
    r"(?i)\b(?:these|below|here|like|example|such as|are|is|includes?|can|must|says?|see|either|to"
    r"|with)\W*:$|\b(?:the following|as follows)\b|\bhere(?:['’]s| is| are)\b"
    r"|\b(?:there are|has|offers) (?:two|three|four|several|a few) "
)
LEANS_BACK = re.compile(  # its first words need the sentence before it
    r"(?i)(?:it|its|they|this|that|these|those|both|but|so|then|however|otherwise|instead|also"
    r"|alternatively|for example|in (?:this|that) case|if (?:so|not|it|this|that)|you can also"
    r"|to (?:change|do|fix|avoid) (?:it|this|that|so))\b"
)
EARLIER_STEPS = re.compile(
    r"(?i)\b(?:above|same|previous) (?:steps|instructions)|\b(?:steps|instructions) above\b"
)
CONDITION = re.compile(  # the plan or the role that something needs
    r"(?i)\b(?:only available|available only|you (?:must|need to|have to) be)\b"
    r"|^(?:note: )?only (?:\S+ ){1,6}(?:can|may)\b"
    r"|\b(?:requires?|needs?|available (?:on|with|to)|included in) (?:\S+ ){1,4}"
    r"(?:plan|role|permission|subscription|edition)s?\b"
)
WARNING = re.compile(
    r"(?i)^(?:warning|caution|important|danger)\b\s*[:!]|\birreversible"
    r"|\b(?:cannot|can['’]t) be (?:undone|reversed)|\bpermanently (?:delete|erase|remove)"
    r"|\b(?:deleted|erased|removed|lost) (?:permanently|for good)"
)
FURTHER_READING = re.compile(
    r"(?i)(?:related|see also|what['’]?s next|next steps|further reading|learn more|references?$"
    r"|(?:more|other|additional) resources|(?:still )?need (?:more )?help|(?:table of )?contents$)"
)
SITUATION = re.compile(r"(?i)(?:if|on|for) ")  # a heading that says to whom its text applies
VERDICT = re.compile(r"(?:A: )?(?:Yes|No)(?:[.,!] +|[.!]$)")
QUALIFIED = re.compile(  # the rest means nothing without the question
    r"(?:A: )?(?:Yes|No), (?:for|unless|but|only|if|with|on|in|up to|as long|except|from|by|via)\b"
)

_CLAUSE = r"(?i)(?:^|[.?!,]\s+|\n)"
ASKS_WHETHER = re.compile(rf"{_CLAUSE}(?:can|could|do|does|is|are|will|would|should|may|must) ")
ASKS_FOR_A_FACT = re.compile(
    rf"{_CLAUSE}(?:what|which|when|who|why|are|does|do you|will|how (?:much|many|long|often|big)"
    r"|is(?! there a way| it possible))\b"
)
ASKS_HOW = re.compile(
    r"(?i)\b(?:how (?:do|can|to|would|should)|where (?:do|can)|a way|what (?:do|should|can) (?:i"
    r"|we))"
)
ASKS_FOR_A_NUMBER = re.compile(
    r"(?i)\bhow (?:many|much|long|often|big)|\b(?:most|max\w*|\w+[gl]est|price|cost)\b"
)
ASKS_WHO_MAY = re.compile(
    r"(?i)\b(?:who (?:can|may)|(?:available|included) (?:on|in|with|to)|(?:which|what) plan)\b"
)

_PICTURE = r"(?:screen ?shot|image|picture|figure|illustration|animation|gif|video)s?"
_ELSEWHERE = r"(?:above|below)\b(?! (?:the|your|an?|my|it|\d))"
_ASIDE = re.compile(
    rf"(?i) ?\((?=see |read more|[^()]*(?:{_ELSEWHERE}|the {_PICTURE}))[^()]*\)"
    rf"|,? (?:as (?:shown )?|shown ){_ELSEWHERE}"
    rf"|,? (?:as|like) (?:shown|seen|pictured|described|(?:in the|this|the) {_PICTURE}(?: shows)?)"
    rf"(?: (?:in|on) the(?: \w+)? {_PICTURE})?(?: {_ELSEWHERE})?(?=[.:,]|$)"
    rf"|, [^,.]{{1,60}} (?:methods?|sections?) {_ELSEWHERE}(?=\.)"
    r"|^(?:A: |(?:Note|Tip|Info): |Warning: (?=warning\b))+|\s*→$"
)
_CONTACT = (
    r"\b(?:(?:contact|e-?mail|write to|reach out to|get in touch with) (?:us|(?:our )?support"
    r"(?: team)?(?![@\w]))|reach out\b|get in touch\b|(?:create|file|post|open|submit|ask) an? "
    r"(?:\w+ ){0,2}support (?:request|ticket|question))"
)
_ASKS_TO_WRITE = re.compile(rf"(?i){_CONTACT}(?= (?:with|and|to request|from)\b)")
_SEE = re.compile(r"\s*(?:See|Refer to) ")
_ONLY_FOR_THE_PAGE = re.compile(  # a caption, a summary, a cross-reference or "contact us"
    rf"(?i)\b(?:(?:following|this|above) {_PICTURE}|{_PICTURE} (?:{_ELSEWHERE}|shows))"
    r"|\b(?:this|the following) (?:\w+ )?(?:article|page|guide|document|section|tutorial|faq)s? "
    r"(?:will |also )?(?:explain|describe|show|cover|provide|walk|help|list|document|outline)"
    r"|^(?:in this (?:article|guide|tutorial|section)|\[[^\]]+\]: |read on|like (?:this|so)\W*$"
    r"|more on |here['’]s how to \w+ \w+\.|for (?:more|further|full) (?:information|details)|\W*$)"
    r"|^(?:(?:for|to (?:learn|read|find out)|if you) [^.]{1,110}?, )?(?:please |also )*"
    r"(?:see(?! (?:if|whether|all|how many|who|what|which)\b)|refer to|(?:you can )?(?:check out"
    r"|(?:learn|read|find out) more|take a look at)|more (?:details|information|info))\b"
    rf"|\bfor (?:more )?(?:details|information)\.$|{_CONTACT}(?! (?:with|and|to request|from|at)\b)"
)


def for_mail(
    text: str, links: Sequence[Link] = (), addressed: Callable[[str], str] | None = None
) -> str:
    """The text without what only makes sense on its page: pictures, other pages, "contact us".

    A sentence such as "See Prices." stays if `addressed` writes an address into it.
    """
    names, sentences = {link.text for link in links}, []
    for sentence in split_sentences(_ASIDE.sub("", text)):
        if not (_ONLY_FOR_THE_PAGE.search(sentence.strip()) or sentence.strip(" .") in names):
            sentences.append(_ASKS_TO_WRITE.sub(_reply_to_us, sentence))
        elif addressed and _SEE.match(sentence) and (sent := addressed(sentence)) != sentence:
            sentences.append(sent)
    kept = "".join(sentences).strip()
    return capitalised(kept) if text[:1].isupper() else kept


def _reply_to_us(found: re.Match[str]) -> str:
    return "Reply to us" if found[0][0].isupper() else "reply to us"


def is_label(text: str) -> bool:
    """Whether words that end in a colon name what follows, as a tab's "Free plan:" does."""
    return len(text.split()) <= 3 and not (POINTS_AHEAD.search(text) or INSTRUCTION.match(text))


def capitalised(text: str) -> str:
    return re.sub(r"^[a-z](?=[a-z']*[ ,])", lambda first: first[0].upper(), text)


def without_colon(text: str) -> str:
    """A line that ends in a colon, for when what it announced is not there."""
    *earlier, last = split_sentences(text)
    is_empty = POINTS_AHEAD.search(last) and not INSTRUCTION.match(last)
    return "".join(earlier).strip() if is_empty else f"{text[:-1].rstrip()}."


def lead_in(heading: str) -> str:
    """A heading as the words that open its steps, such as "To print the rota:", if it can be."""
    heading = re.sub(r"(?i)^(?:(?:step|option|method) \w{1,5}\s*[-–.:)]|\d+[.)])\s*", "", heading)
    heading, is_task = re.subn(
        r"(?i)^(?:how (?:to|(?:do|can) (?:i|you|we))|steps to) ", "", heading
    )
    heading = re.sub(r"\bmy\b", "your", heading.rstrip(":.?" if is_task else ":."))
    if " " not in heading or re.search(r"\?$|^(?!If ).*\b(?:it|this)\b", heading):
        return ""
    if re.match(r"(?i)(?:if|on|in|for|from|with|without|to|by|via|using|when you)\b", heading):
        return f"{capitalised(heading)}:"
    if is_task or re.match(rf"(?i){_VERB} (?!settings$|options$|of )", heading):
        return f"To {heading[0].lower()}{heading[1:]}:"
    return ""
