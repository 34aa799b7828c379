"""A saved reply as answering sees it, and the draft that it makes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from caselore.answer.briefing import first_name
from caselore.answer.phrases import as_mail, phrases_for
from caselore.answer.question import Question
from caselore.answer.verify.facts import claimed_action
from caselore.core.records import Answer, Hit, Notice, ReplyCredit, Request, Sentence
from caselore.core.settings.answering import AnswerSettings
from caselore.core.text import split_sentences
from caselore.core.text.blanks import blanks_in, filled
from caselore.core.text.email import GREETING, message_body
from caselore.core.text.ticket import question_in

_OPENED_CONFIDENCE = {"sure": 0.95, "check": 0.75}
# No pattern knows every way to promise a thing, so these err towards a rep's check.
_MONEY_BACK = re.compile(
    r"(?i)\b(?:refund|reimburs|repa(?:y|id)|credit(?![ -]cards?\b)|compensat|waive|goodwill"
    r"|\w*erstatt|rembours|reembols|rimbors|terugbeta)\w*"
    r"|\b(?:money|cash|pay(?:ment)?|paid|amount)\b[^.!?\n]{0,30}\bback\b"
    r"|\bback (?:on|to|in)\w* your (?:card|account|bank)"
)
_WILL_HELP = re.compile(
    r"(?i)\b(?:I|we)(?:['’]ll| will) (?:be \w+ to )?(?:take \w+ look|look into|help|get back)\b"
)
_DONE = r"(?:\w*[^\We]ed|sent|put|set|reset|made|gave|given|took|taken|done|gone|went|got|paid)"
_PROMISE = re.compile(
    r"(?i)\b(?:I\b(?!(?:['’]m| am)? (?:\w+ )?(?:hope|sorry|afraid|apologi|understand|recommend))"
    r"(?:['’]\w+)? \w+"
    rf"|we(?:['’](?:ll|ve)| will| shall|(?:['’]re| are) \w+ing|(?: have)?(?: \w+)? {_DONE})"
    rf"|(?:ha(?:s|ve)(?: \w+)? been|(?:is|are) (?:now|being)|was|will be) {_DONE}"
    r"|you(?:['’]ll| will| should)(?: \w+)? (?:get|receive|hear)|on (?:its|their|the) way)\b"
)


def promise_in(text: str) -> str | None:
    """The words by which a saved reply may tell a customer that something is done, or will be."""
    found = _MONEY_BACK.search(text) or _PROMISE.search(_WILL_HELP.sub("", text))
    return claimed_action(text) or (found[0] if found else None)


@dataclass(frozen=True, kw_only=True)
class SavedReply:
    """The team's own words, for this ticket or for one like it."""

    hit: Hit  # of kind "reply", with its whole text
    credit: ReplyCredit
    articles: tuple[tuple[int, Hit], ...] = ()  # the public ones that it rests on, by number
    question: str = ""  # another customer's words, so no customer's reply is written from them
    applies: str = ""  # in the lead's words
    is_repeat: bool = False  # the ticket asks the same, in the same words
    is_voted_down: bool = False

    def caution(self, question: Question) -> Notice | None:
        """Why a rep has to read a draft that rests on it. With any reason, no outsider gets it."""
        if deed := promise_in(self.hit.text):
            return Notice("saved_reply", f"The saved reply says “{deed}”. Make sure that it is so.")
        reasons = {
            "A colleague found this saved reply unhelpful.": self.is_voted_down,
            f"The saved reply applies only to this: {self.applies.rstrip('.')}.": self.applies,
            "The saved reply is for a different ticket.": not self.is_repeat and self.question,
            "Nobody has approved this macro for such tickets.": not self.credit.approved_at
            or not self.is_repeat,
            "More is known of this customer than the saved reply was written for.": question.facts
            or question.thread,
        }
        reason = next((reason for reason, holds in reasons.items() if holds), None)
        return Notice("saved_reply", f"{reason} Check that it fits.") if reason else None


def draft_of(text: str, articles: Sequence[Hit], settings: AnswerSettings, name: str = "") -> str:
    """All that the customer gets. A reply's own greeting and sign-off stand in place of ours."""
    phrases, greeted = phrases_for(text, settings, name), GREETING.match(text)
    body = message_body(text)
    end = text.rfind(body[-40:]) + len(body[-40:]) if body else len(text)
    sign_off = text[end:].strip()
    # Our own sign-off suits a remedy, which a reply without an article seldom is.
    if not sign_off and (articles or "sign_off" in settings.model_fields_set):
        sign_off = phrases.sign_off
    own = replace(phrases, greeting="" if greeted else phrases.greeting, sign_off=sign_off)
    return as_mail(text[:end], articles, own)


def opened_with(
    reply: SavedReply, quoted: Answer, question: Question, settings: AnswerSettings
) -> Answer:
    """The answer in a saved reply's words, in place of the one that was quoted or declined."""
    name = first_name(question.customer_name)
    text, articles = filled(reply.hit.text, name, question.facts), [h for _, h in reply.articles]
    sources = (*articles, reply.hit)
    citations = tuple(range(1, len(sources) + 1))
    lines = (s.strip() for line in text.splitlines() for s in split_sentences(line))
    used = {hit.doc_id for hit in sources}
    others = {h.doc_id: h for h in (*quoted.sources[:1], *quoted.alternatives)}
    return replace(
        quoted,
        answered=True,
        disposition="answer",
        answer=draft_of(text, articles, settings, name) if question.reply else text,
        method="quoted",
        notice=None,
        sentences=tuple(Sentence(line, citations) for line in lines if line),
        sources=sources,
        certainty="sure",
        confidence=_OPENED_CONFIDENCE["sure"],
        alternatives=tuple(h for d, h in others.items() if d not in used and h.kind == "article"),
        requests=(Request(question_in(question.text), True, citations),),
        lesson=None,
        approved_reply=reply.credit,
        holding_reply=None,
    )


def with_caution(answer: Answer, notice: Notice | None) -> Answer:
    """The answer marked `check` if there is a reason, or if a saved reply has left blanks in it."""
    own = (blank for hit in answer.sources if hit.kind == "reply" for blank in blanks_in(hit.text))
    if blanks := tuple(dict.fromkeys(blank for blank in own if blank in answer.answer)):
        fill = f"Fill in {', '.join(blanks)} before you send it."
        notice = Notice("blanks", f"{fill} {notice.message}" if notice else fill)
    if not notice:
        return answer
    confidence = min(answer.confidence, _OPENED_CONFIDENCE["check"])
    return replace(
        answer,
        certainty="check",
        confidence=confidence,
        notice=answer.notice or notice,
        blanks=blanks,
    )
