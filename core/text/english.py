"""What English wording shows about a sentence: that it asks, or leans on what came before."""

import re

from caselore.core.text import split_sentences

_STOP_WORDS = """
    about am an and are as at be been being but by can could did do does doing for from had has
    have having he her him his how if in into is it its me my of on or our she should so such than
    that the their them then there these they this those to was we were what when where which
    who whom why will with would you your
"""

STOP_WORDS = frozenset(_STOP_WORDS.split())
# What people say about any request, which tells nothing of its subject.
_SMALL_TALK = """
    a i us no not yes ok okay hi hello thanks thank please sorry afraid unfortunately any anyone all
    still again same now yet just also too else up out get got go going way right thing things one
    idea ideas help helped explain know tell let need want like try tried see look below above
    work works worked working fix fixed problem issue wrong happen happens happening possible
    luck news update miss missed step supposed come cannot
"""
_EMPTY_WORDS = STOP_WORDS | frozenset(_SMALL_TALK.split())
# What people say of an earlier answer, or of the wait for one.
_TALK_OF_THE_CASE = """
    already done steps instructions advice suggestion suggested said sent article link followed
    following exactly twice times several yesterday today made makes difference whatsoever nothing
    none neither either changed solve solved persists result error keeps joy anything something
    other another options response reply heard back waiting getting urgent chasing really great
    cheers many much perfect brilliant good fine cool oh quick question more last next actually
    das hat leider nicht geholfen geklappt funktioniert immer noch es geht habe ich schon bereits
    versucht probiert ça cela ne n marche fonctionne toujours pas j déjà essayé sigue sin funcionar
    funciona funcionó ya lo probé intenté non funziona ancora werkt nog steeds niet het
"""
_CASE_WORDS = frozenset(_TALK_OF_THE_CASE.split())

_ELLIPSIS = re.compile(
    r"(?i)^\W*(?:and|or|but|also|so|then|what about|how about|what if|same|i mean\w*|no\b)\b"
)

_REFERENCE = re.compile(
    r"(?i)\b(?:it|its|they|them|their|theirs|he|she|him|his|her|those|these|the same|if (?:so|not)"
    r"|instead(?! of)|(?<!one )(?<!body )else|(?:another|other|different) (?:ways?|options?|ones?)"
    r"|(?:which|the|that|this|new|old|other|first|second|last) ones?|(?:from|in|on|to|get) there"
    r"|(?:there|ones?|too|either|as well|that|this)(?= ?(?:[,.?!]|$))"
    r"|this(?! (?:week|month|year|morning|afternoon|evening|weekend|summer|winter|\w{3,6}day)\b))\b"
    r"|(?:^|\b(?:is|was|does|did|do|will|would|can|could|should|in|on|for|of|to|with|about|from|at"
    r"|after|before|if|when|(?:i|we|you) \w+) )that\b(?! (?:i|we|you|the|my|our|an?)\b)"
)
# Here "it" stands for what follows, and not for something earlier.
_EMPTY_IT = re.compile(
    r"(?i)\b(?:(?:is|would|will) it(?: be)?|it(?: is|['’]s)) \w+(?: for \w+)? to\b"
    r"|\bit (?:take|cost)s? to\b|\bit (?:says|shows) (?=[\"“']|(?-i:[A-Z]))"
)
_CLAUSE_END = re.compile(r"(?i)[,.;:?!\n]|\b(?:and|but|because|so|when|if|after|before|without)\b")
_OTHER_MATTER = re.compile(
    r"(?i)\W*(?:(?:oh|and|ok|okay|thanks|thank you|great|just|now)\W+){0,3}"
    r"(?:separately|unrelated\w*|by the way|btw"
    r"|(?:on )?(?:an? )?(?:new|separate|different|unrelated) "
    r"(?:note|thing|question|matter|topic|subject|issue|problem)"
    r"|on another (?:note|matter|topic))\b"
)
_ONE_MORE = re.compile(
    r"(?i)\W*(?:(?:oh|and|ok|okay|thanks|thank you|great|just|now|i have|i['’]ve got)\W+){0,3}"
    r"(?:also|(?:one (?:more|other|last)|another|a second|last|next|(?:a )?quick) (?:quick )?"
    r"(?:thing|question|one)|one more(?= ?[,.:-]))\b\W*"
)
_QUESTION = re.compile(
    r"(?i)[?？؟][^\w?？؟]*+$|^(?:(?:how|what|which|where|who|why)\b(?!.*,)"
    r"|(?:when|can|could|do|does|did|is|are|will|would|should)"
    r" (?:do|does|is|are|can|i|we|you|it|they|there|the|a|an|my|this)\b"
    r"|(?:please )?(?:tell|show|help|explain|give)\b)"
)

_LEANS_BACK = re.compile(r"(?i)^(?:it|its|this|that|these|those|all of them|both|but|so)\b")
_NEW_SUBJECT = re.compile(
    r"(?i)\W*(?:(?:oh|and|then|one)\W+)*(?:also|separately|second(?:ly)?|third(?:ly)?|finally"
    r"|lastly|additionally|in addition|besides|by the way|btw|p\.?s|unrelated\w*|apart from that"
    r"|on top of that|while (?:i|we)\W?\w* (?:at it|here|have you|writing)|at the same time"
    r"|(?:on )?(?:an?|the|my|our) ?(?:other|second|third|separate|different|unrelated|further) "
    r"(?:note|thing|question|matter|topic|subject|issue|problem|request|point)"
    r"|(?:more|other|last) (?:thing|question))\b|\W*oh,? and\b"
    r"|(?:\w+ ){1,3}(?:also ha(?:s|ve) an?|ha(?:s|ve) (?:another|a second|one more)) question\b"
    r"|(?:i|we)(?:['’]d| would| will)? also (?:like|need|want|wanted|wonder)\b"
)
_WANTS = re.compile(
    r"(?i)\b(?:(?:i|we)(?:['’]d| would)(?: \w+)? (?:like|love|rather)|(?:want|need|wish)s?"
    r"|please|cannot|unable|wondering|looking (?:for|to)|trying to|forgot|stopped|fail(?:s|ed)?"
    r"|(?:ca|wo|does|is)n['’]t)\b"
)
_ANAPHOR = re.compile(
    r"(?i)\b(?:it|them|they|him|her|she|he|if (?:so|not)|instead|else"
    r"|ones?(?=\W*$| (?:is|are|was|does|has)\b)"
    r"|th(?:is|at|ese|ose)(?= ?\W*$| (?:be|is|are|was|did|does|work|possible|normal|mean|come"
    r"|happen|supposed|expected|to|in|on|for|out|off|if|when|myself|later)))\b|^\W*(?:or|but|so)\b"
)
_AGAIN = re.compile(
    r"(?i)\b(?:still|again|same|no luck|any (?:news|update)|below|above|as (?:i|we) (?:said|wrote)"
    r"|(?:earlier|previous|last) (?:message|e?-?mail))\b"
)
_DOES_NOT_WORK = re.compile(r"(?i)n(?:o|['’])t (?:work|help|fix|solve)")
_FAILED = re.compile(
    r"(?i)\b(?:already (?:tried|did|done|followed)|(?:tried|did|done|followed) (?:all (?:of )?)?"
    r"(?:that|this|it|those|these|your|the steps)\b[^.?]{0,40}"
    r"\b(?:already|but|still|and (?:it|no\w*))"
    r"|tried (?:all (?:of )?)?(?:that|this|those)(?= ?(?:[,.!]|$))"
    r"|(?:that|this|it|those|these|steps|which) (?:still )?(?:did|has|have)(?: not|n['’]?t) "
    r"(?:work|help|fix|solve)\w*|no (?:luck|joy|difference)"
    r"|(?:none of|neither of) \w+ (?:\w+ )?(?:work|help)ed"
    r"|still (?:the same|broken|happening|fail\w*|(?:not|doesn['’]?t|does not|isn['’]?t) work\w*)"
    r"|(?:problem|issue|error) persists|same (?:problem|issue|error|result)"
    r"|nicht (?:geholfen|geklappt)|immer noch nicht|(?:schon|bereits) (?:versucht|probiert)"
    r"|toujours pas|déjà essayé|sigue sin funcionar|no funcionó|non funziona ancora"
    r"|nog steeds niet)\b"
    r"|^\W*did(?: not|n['’]?t) (?:work|help)"
)
_CHASES = re.compile(
    r"(?i)\b(?:following up|chasing|no (?:response|reply)|heard (?:back|nothing))\b"
)
_SECOND_QUESTION = re.compile(
    r"(?i)(?<=\w),? (?=and (?:also,? )?(?:(?:how|where) (?:do|can|to)|(?:can|could) (?:i|we|you)"
    r"|is there|do you)\b)"
)
_IMPERATIVE = re.compile(
    r"(?i)(?:(?:then|next|now|first|finally),? |(?:in|on|under|from|at) [^,.]{1,60}, )?"
    r"(?:click|tap|go|open|select|choose|enter|press|type|paste|copy|visit|log|sign|scroll|find"
    r"|navigate|toggle|turn|save|confirm|hover|head|run|restart|install|upload|pick|fill|tick)\b"
)

_SETTLED = re.compile(
    r"(?i)\b(?:(?:that|this|it|which)(?:['’]s| has| have)?(?: all| really| \w+ly)? "
    r"(?:worked|fixed (?:it|the \w+)|solved (?:it|the \w+|my \w+)|sorted it|helped"
    r"|did (?:it|the trick))"
    r"|(?:all|is|are|been|now|['’]s|problem|issue|it|that) (?:now )?"
    r"(?:sorted|fixed|solved|resolved)"
    r"|(?:works?|working|running|(?:is|are|['’]s|looks?) (?:fine|right|good|ok|okay))(?: fine)? now"
    r"|(?:works?|working|running) again|now (?:it )?works"
    r"|all (?:good|set|working|fine)|(?:am|are|['’]m|['’]re) (?:back in|in (?:again|now))"
    r"|can (?:log|sign|get) in (?:again|now)|(?:figured|worked|sorted) it out|got it working"
    r"|works? (?:perfectly|a treat|like a charm)|worked (?:perfectly|a treat|like a charm)"
    r"|(?:close|mark) (?:this|the|my) (?:ticket|case)|(?:ticket|case) can be closed"
    r"|hat (?:\w+ )?(?:geklappt|funktioniert)|funktioniert (?:jetzt|wieder)"
    r"|ça (?:marche|fonctionne)"
    r"|ya funciona|ora funziona|het werkt)\b|^\W*(?:sorted|fixed|solved|resolved|worked)[,.!]"
)
_THANKS_FOR_HELP = re.compile(
    r"(?i)\bthank(?:s| you)\b[^.]{0,20} for (?:(?:all )?(?:your|the) (?:\w+ )?help|sorting|fixing)"
)
_DOUBT = re.compile(
    r"(?i)n['’]t\b|\b(?:not|no|never|nothing|none|but|however|although|though|except|only|still"
    r"|until|before|yesterday|ago|once|when|if|whether|thought|said|says|hope|should|make sure"
    r"|last (?:time|week|month|year)|for (?:a|one|two|some|about)|at first|nicht|pas)\b"
)
_TURN = re.compile(
    r"(?i)(?<=[,;–—-] )(?:(?:but|and|so) (?=now\b)|(?=now\b|(?:but|and) (?:how|can|where) ))"
)
_TROUBLE = re.compile(
    r"(?i)n['’]t\b|\b(?:not|no longer|wrong|missing|broken|errors?|fail\w*|stop(?:s|ped)|crash\w*"
    r"|stuck|blank|twice|locked|disappeared|gone|still)\b|(?-i:\b[A-Z]{1,6}-?\d{3,6}\b)"
)

_STANDS_ALONE = 4  # words of substance
_NAMES_A_THING = 2
_CLOSING_WORDS = 20


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence))


def refers_back(message: str) -> bool:
    """Whether it has a word such as "it" or "instead" before it names anything that could be meant.

    "Kim has left, how do I archive her?" needs no earlier message.
    """
    text = _EMPTY_IT.sub(" ", message)
    if not (reference := _REFERENCE.search(text)):
        return False
    clauses = _CLAUSE_END.split(text[: reference.start()])
    return len(new_words(" ".join(clauses[:-1]))) < _NAMES_A_THING


def turns_to_another_matter(message: str) -> bool:
    """Whether it opens with words such as "Separately," or "Different question:"."""
    return bool(_OTHER_MATTER.match(message))


def without_preamble(message: str) -> str:
    """Of "One more question: how do I print?", the question."""
    preamble = _ONE_MORE.match(message)
    return message[preamble.end() :] if preamble else message


def is_elliptical(question: str) -> bool:
    """Whether it opens as an amendment does: "And on Android?", "What about refunds?"."""
    found = _ELLIPSIS.match(question)
    if found and found[0].lower().endswith(("and", "also", "but", "so", "then")):
        return not is_whole_question(question[found.end() :].lstrip(" ,"))
    return bool(found)


def leans_back(sentence: str) -> bool:
    """Whether its first word needs the sentence before it, as "This" does."""
    return bool(_LEANS_BACK.match(sentence))


def questions_in(sentence: str) -> list[str]:
    """The sentence, or the two questions that it joins with "and"."""
    clauses = _SECOND_QUESTION.split(sentence, maxsplit=1)
    return [f"{clauses[0]}?", clauses[1]] if clauses[1:] and is_question(clauses[0]) else [sentence]


def changes_subject(sentence: str) -> bool:
    """Whether it opens with words such as "Also," or "On another note"."""
    return bool(_NEW_SUBJECT.match(sentence))


def wants_help(sentence: str) -> bool:
    """Whether it states a wish or a fault, which asks for something without a question mark."""
    return bool(_WANTS.search(sentence))


def reports_trouble(sentence: str) -> bool:
    return bool(_TROUBLE.search(sentence))


def says_advice_failed(text: str) -> bool:
    """Whether it says that what we advised was tried, and did not help."""
    return bool(_FAILED.search(text))


def says_it_is_settled(text: str) -> bool:
    """Whether it says, with no reservation, that something now works."""
    return bool(_SETTLED.search(text)) and not _DOUBT.search(text)


def may_be_only_thanks(message: str) -> bool:
    """Whether it opens gladly and thanks us for help, with no question, wish or fault in sight."""
    tests = (is_question, wants_help, reports_trouble)
    asks = any(test(sentence) for sentence in split_sentences(message) for test in tests)
    is_glad = re.match(r"(?i)\W*(?:brilliant|great|perfect|excellent|lovely|thank)", message)
    return bool(is_glad and not asks and _THANKS_FOR_HELP.search(message))


def closes_a_matter(sentence: str) -> bool:
    """Whether it only says that an earlier problem is over: "The reset worked, thanks"."""
    is_thanked = "thank" in sentence.lower() and re.search(r"(?i)\bwork(?:ed|s)\b", sentence)
    is_over = _SETTLED.search(sentence) or _THANKS_FOR_HELP.search(sentence) or is_thanked
    if not is_over or _DOUBT.search(sentence) or len(sentence.split()) > _CLOSING_WORDS:
        return False
    return not (is_question(sentence) or wants_help(sentence) or reports_trouble(sentence))


def opens_a_matter(text: str) -> bool:
    """Whether it names a subject of its own, and needs nothing that was said before."""
    if not new_words(text):
        return False
    opening = split_sentences(text)[0]
    return not (_ANAPHOR.search(opening) or _AGAIN.search(opening) or is_elliptical(opening))


def turns_in(sentence: str) -> list[str]:
    """The sentence, cut where it turns to something new: "That worked, but now ..."."""
    return _TURN.split(sentence, maxsplit=1)


def is_instruction(sentence: str) -> bool:
    """Whether it tells the reader to do something in the product: "Click Save"."""
    return bool(_IMPERATIVE.match(sentence))


def substance(text: str) -> int:
    """How many of its words say something about a subject."""
    return len(subject_words(text))


def subject_words(text: str) -> set[str]:
    words = re.findall(r"\w+", re.sub(r"\b\w{1,8}n['’]t\b|['’]\w+", "", text.lower()))
    return set(words) - _EMPTY_WORDS


def new_words(text: str) -> set[str]:
    """The words of a follow-up that are about a subject, and not about the exchange so far."""
    return subject_words(text) - _CASE_WORDS


def is_whole_question(sentence: str) -> bool:
    """Whether it asks something that can be understood without the sentences before it."""
    return is_question(sentence) and substance(sentence) >= 2 and not _ANAPHOR.search(sentence)


def needs_thread(message: str) -> bool:
    """Whether a message only makes sense with the mail that it answers: "That did not help"."""
    if says_advice_failed(message) or _CHASES.search(message):
        return len(new_words(message)) < _STANDS_ALONE
    words = substance(message)
    if not words or words >= _STANDS_ALONE:
        return not words
    opening, *_ = sentences = [sentence.strip() for sentence in split_sentences(message)]
    asks_anew = any(is_question(s) and substance(s) and not _ANAPHOR.search(s) for s in sentences)
    if asks_anew and not is_elliptical(opening):
        return False
    is_repeated = _AGAIN.search(message) or _DOES_NOT_WORK.search(message)
    return bool(is_elliptical(opening) or _ANAPHOR.search(opening) or is_repeated)


def counts_off(sentence: str) -> bool:
    """Whether it opens with "Second" or "Finally", as the steps of a story also do."""
    return bool(
        re.match(r"(?i)\W*(?:\d|[a-c][.)]|(?:and )?(?:then|second|third|final|last))", sentence)
    )
