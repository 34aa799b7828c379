"""Messages that ask nothing: thanks, automatic replies, and a bare attachment.

A request that is dropped is far worse than a thank-you that is answered. So each test lists what
such a message may say, and a message that says anything else is a request.
"""

import re
from collections.abc import Mapping

from caselore.core.text import english, split_sentences

_WORD = re.compile(r"[^\W_]+(?:'\w+)?")
_NAME = r"(?-i:[A-ZÀ-Þ][a-zß-ÿ]{1,20})"

_THANKS = (
    r"(?:thank(?:s| ?you| u)|thx|cheers|appreciated?|grateful|ta|danke(?:schön)?|dank|merci|gracias"
    r"|grazie|obrigad[oa]|bedankt|tack|dziękuję|спасибо|ありがとう\w*|谢谢)"
)
_THANKED = re.compile(rf"(?i)\b{_THANKS}\b")
_THANKED_BY_NAME = re.compile(
    rf"(?i)\b({_THANKS}(?: again| so much| very much| a lot| beaucoup)?),? {_NAME}(?= ?[,.!\n-]|$)"
    rf"|\b({_THANKS}) {_NAME}\b"
)
_THANKED_FOR_HELP = re.compile(
    r"(?i)\b(?:for|appreciate) (?:all )?(?:your|the) (?:\w+ )?(?:help|support|assistance|advice) "
    r"(?:with|on) (?:the|my|our|this|that)(?: (?!but\b|and\b)\w+){0,3}(?= ?[,.!\n]|$)"
)
_WORKS_NOW = re.compile(
    r"(?i)\b(?:the|my|our) (?:(?!not?\b|never\b|only\b|hardly\b|barely\b)\w+ ){1,2}"
    r"(?:works|is working|are working|is fixed|is sorted)(?: fine| perfectly)? (?:now|again)\b"
)
_AWAITED = r"(?:the|my|our) (?:refund|money|replacement|parcel|order)"
_HAS_COME = re.compile(
    rf"(?i)\b(?:(?:got|received) {_AWAITED}|{_AWAITED} (?:has )?(?:arrived|c[ao]me through))"
    r"(?: today| now)?(?= ?[,.!\n]|$)"
)
_THANK_YOU = """
    a again all am amazing an and appreciate appreciated are as awesome back be been best big
    brilliant bye can case charm cheers clear clearing close closed consider day did do does done
    easy else enough ever everything exactly excellent explaining explanation fantastic fast feel
    figured fine fix fixed fixing folks for found free getting go good got grateful great guys had
    happy has have hello help helped helpful helping helps hey hi i i'll i'm i've in indeed info
    information into is issue it it's job just kind know letting life lifesaver like looking looks
    lot lots lovely makes managed many mark matter me million much my needed nice now of ok okay
    out patience perfect perfectly please problem prompt quick quickly really regards reply resolved
    response saver sense set so solution solved sorted sorting speedy spot star such super
    support team thank thanks thankyou that that's the this thx ticket time tip to treat trick u up
    us very was we we're we've week weekend well what wonderful work worked working works wow yep
    yes you you're you've your answer assistance advice problem's issue's everything's on ta
    clarification clarifying confirming confirmation understood noted with update guidance
    danke dankeschön dank vielen herzlichen das hat es geklappt funktioniert jetzt wieder alles für
    die ihre schnelle hilfe prima merci beaucoup ça cela marche fonctionne maintenant parfait c'est
    résolu pour votre aide tout gracias muchas ya funciona funcionó perfecto todo por la su ayuda
    resuelto grazie mille funziona risolto ora perfetto obrigado obrigada muito funcionou bedankt
    het werkt nu weer tack dziękuję спасибо dir ihnen está solucionado retour réponse
    ありがとう ありがとうございます ありがとうございました 谢谢
"""
_THANK_YOU_WORDS = frozenset(_THANK_YOU.split())
# Words of that list which ask for something, except in these set phrases.
_SET_PHRASE = re.compile(
    r"(?i)\b(?:(?:please|you can|feel free to|you may) )?(?:close|mark|consider) (?:this|the|my|it)"
    r"(?: ticket| case| issue| matter)?(?: as)?(?: closed| resolved| solved)?(?= ?[,.!\n]|$| now)"
    r"|\b(?:(?:the|this) )?(?:ticket|case) can be closed|\bcan (?:log|sign|get) in (?:again|now)"
    r"|\bno (?:further|more|other) (?:questions?|help needed|action needed)"
    r"|\b(?:that|this) answer(?:s|ed) (?:my|our|the) questions?"
    r"|\b(?:your|the|quick|great|big|prompt|fast|speedy|kind) (?:help|fix|reply|answer)\b"
    r"|\b(?:issue|problem) (?:is |was |has been )?(?:now )?(?:solved|resolved|fixed|sorted)"
    r"|\b(?:solved|resolved|fixed|sorted|fixing|sorting) (?:the|my|this) (?:issue|problem)"
    r"|\bi(?:'ll| will) (?:try|give) (?:it|that|this)(?: a (?:try|go))?|(?<!you )\bwill do\b"
    r"|\bup and running\b"
    r"|\b(?:please )?(?:ignore|disregard) my (?:last|previous) (?:e-?mail|message)"
    r"|\b(?:just |exactly )?what (?:i|we) needed|\b(?:is|are|am|['’]m|['’]re) back in\b"
)
_ASKS = re.compile(
    r"(?i)[?？]|\b(?:please|can|help|fix|close|closed|mark|problem|issue|what|needed|go|do|reply"
    r"|answer|else|(?<!getting )back|is (?:it|this|that)|(?:was|had been) working)\b"
    r"|(?:^|[.,!] *)again\b"
)
_GLAD = re.compile(r"(?i)\b(?:perfect|brilliant|great|excellent|lovely|wonderful)\b")
_CONSENT = re.compile(r"(?i)\b(?:yes|yep|done|fine|good|works for|set)\b")

_AUTOMATIC_SUBJECT = re.compile(
    r"(?i)(?:\[\w{1,20}\] *)?(?:(?:automatic reply|auto(?:matic)?[ -]?(?:reply|response)"
    r"|out of (?:the )?office(?: auto-?reply| reply)?|ooo|automatische antwort|abwesenheitsnotiz"
    r"|réponse automatique|respuesta automática|risposta automatica|automatisch antwoord"
    r"|undeliverable|unzustellbar|non remis|returned mail|mail delivery failed) ?(?::| re:)"
    r"|undelivered mail returned to sender|delivery status notification \()"
)
_MAIL_SYSTEM = re.compile(r"(?i)mailer-daemon|postmaster@|mail delivery (?:sub)?system")
_BOUNCE = re.compile(
    r"(?i)\W*(?:this is the mail system at host|delivery has failed to these recipients"
    r"|this message was created automatically by mail delivery software"
    r"|delivery to the following recipients? (?:failed|has been delayed)"
    r"|(?:address not found|message not delivered|message blocked|delivery incomplete)\W+"
    r"(?:your message|there was a (?:temporary )?problem delivering))"
)
_MAIL_SYSTEM_SPEAKS = re.compile(r"(?i)I['’]m (?:sorry to have to inform|afraid I wasn['’]t able)")
_AWAY = re.compile(
    r"(?i)\b(?:i(?: am|'m| will be|'ll be)|we(?: are|'re)|(?:our|the) offices? (?:is|are|will be))"
    r"(?: currently| now| presently)? (?:out of (?:the )?office|away|closed|travell?ing"
    r"|on (?:\w+ )?(?:leave|holiday|vacation|sabbatical))\b"
    r"|\bthis is an auto(?:mat(?:ic|ed)|-generated)? ?(?:reply|response|message|acknowledge?ment)"
    r"|\bich bin\b.{0,60}\b(?:nicht im büro|abwesend|außer haus|im urlaub)"
    r"|\bje (?:suis|serai)\b[^.]{0,30}\b(?:absente?|en congés?)|\bestoy fuera de la oficina"
)
_NOTICE = re.compile(
    r"(?i)\b(?:(?:i|we)(?:'ll| will)? (?:be back|return|respond|reply|get back)"
    r"|i(?:'m| am) (?:at|in)"
    r"|(?:have|has) left|no longer works?|your (?:e-?mail|message|mail|enquiry|request)"
    r"|[45]\d\d[ -][45]\.\d|ihre (?:nachricht|e-?mail)|votre (?:message|courriel)|abwesend|afwezig"
    r"|bin ich wieder|wieder (?:für sie|erreichbar|im büro)|vacaciones|ausente|assente)\b"
)
_OBJECTS = re.compile(
    r"(?i)(?<!urgent)(?<!urgently)\?|\bbut\b(?! (?:i |we )?will)|\bplease (?!be |note|expect|bear)"
    r"(?!contact|call|phone|ring|write|e-?mail|reach|send|direct|forward|get in touch|allow)"
)
_AWAY_NOTE = """
    a able about absence access acknowledgement address after all am an and annual answer answered
    any anything apologies are as assistance at attending auto automated automatic away back be been
    before best between business by call can case cases checking christmas closed colleague come
    conference contact currently date day days delay delayed desk do during e email emails enquiries
    enquiry for forwarded from generated get getting has have hello help hi holiday holidays hours i
    i'll i'm if immediate in inbox inclusive inquiries intermittent is it kind leave limited mail
    mailbox main manager maternity matter matters may me meantime message messages mobile monitored
    morning my need needs next no normal not note now number of office offices on once only open or
    otherwise our out parental paternity patience period phone please possible presently queries
    query reach reaching read received regards reopen reopens replies reply request require respond
    response responses return returning sabbatical shortly soon team thank thanks that the then
    this through till time to today tomorrow touch traveling travelling until upon urgent us
    vacation we we'll we're week when while will with within won't working you your th st nd rd
    ich bin bis zum vom nicht im büro abwesend außer haus urlaub ab dem wieder erreichbar meine
    dringenden fällen wenden sie sich bitte vielen für ihre wird werden weitergeleitet und
    einschließlich
    je suis serai absent absente du au bureau jusqu'au en congé congés cas d'urgence merci de votre
    contacter répondrai à mon retour vous pour le estoy fuera la oficina hasta el
"""
_AWAY_WORDS = frozenset(_AWAY_NOTE.split())
_ADDRESS = re.compile(r"\S{1,64}@\S+|https?://\S+|\[[A-Z]{3,12}\]")
_REFERRAL = re.compile(r"(?i)\bfor (?:\w+ ){0,2}\w+,? please (?=(?:contact|e-?mail) (?!me|us))")
_MID_SENTENCE_NAME = re.compile(rf"(?:(?<=[a-z,\d] )|(?<=\d\. )){_NAME}(?: {_NAME})?")
_WILL_RETURN = re.compile(
    r"(?i)\b(?:until|till|return\w*|back|reopens?|urgent|respond|reply|response|bis|jusqu|retour"
    r"|hasta)\b|\bthis is an auto"
)
_DIRECTS_US = re.compile(
    r"(?i)\b(?:call|phone|contact|e-?mail|help|reach) (?:me|us)\b(?! (?:on|at) )"
    r"|\b(?:i|we) (?:need|require)\b|\b(?:can|will|do) you\b|\b(?:no|not) (?:access|able) to my"
)
_OWN_VOICE = re.compile(r"\bI\b|(?i:\b(?:my|me|we|our|us|ich|je|why|how|what)\b)")
_OUR_BUSINESS = re.compile(
    r"(?i)\b(?:how (?:do|can|to)|(?:can|could|would) you|why|what does|(?:i|we) (?:need|want|keep"
    r"|get|got|still)|still|refund|cancel|doesn't|isn't|didn't|(?:my|our) (?:account|customers?))\b"
)

ATTACHMENT = re.compile(
    r"(?i)\[(?:image|cid|inline image|attachment|screenshot)\b[^\]\n]{0,150}\]"
    r"|!\[[^\]\n]{0,100}\]\([^)\s]{1,400}\)|<[\w .()-]{1,80}\.(?:png|jpe?g|gif|heic|pdf)>|\ufffc"
    r"|(?m:^[\w .()-]{1,80}\.(?:png|jpe?g|gif|heic)$)"
)
_ATTACHED = re.compile(
    r"(?i)\b(?:attach(?:ed|ment|ments|ing)|screen ?(?:shots?|grab|capture|recording)|enclosed|pfa"
    r"|(?:see|here's|here is) (?:an? |the |this |my )?(?:picture|photo|image|pic|video)"
    r"|anhang|anbei|pièce jointe|ci-jointe?|adjunt[oa])\b"
)
_COVERING_NOTE = """
    a above advise am an and any are as at attached attaching attachment attachments below can
    capture could details do does enclosed error find following for fyi get getting got grab happens
    has have hello help here here's hi i i'm i've idea ideas image images in is issue it it's just
    keep look me mean means message morning my of on per pfa photo photos pic picture pictures
    please pls popped problem recording refer requested screen screenshot screenshots see seeing
    should shot shots showing shows take thank thanks that the this to today up us video we we're
    what what's why wrong you going happening came appears file keeps not working
    siehe anhang anbei im ein bitte voir pièce jointe ci joint la ver adjunto adjunta captura
    capture d'écran de pantalla
"""
_COVERING_WORDS = frozenset(_COVERING_NOTE.split())
# These words can also ask about attachments: "I can see attachments", "How do I take a screenshot".
_ABOUT_ATTACHMENTS = re.compile(
    r"(?i)\b(?:can|could|do) (?:i|we) (?:\w+ ){1,3}(?:screen|attach|image|photo|pic)"
    r"|\b(?:attachments?|attaching|screenshots?) (?:\w+ )?(?:error|problem|issue|wrong|help)\b"
    r"|\b(?:error|problem|issue|wrong|help) (?:on |in )?(?:attaching|attachments)\b"
)
_POINTS = re.compile(
    r"(?i)\b(?:see|attached|enclosed|here|this|below|pfa|siehe|anbei|voir|joint|ver|adjunt[oa])\b"
)


def is_thanks(message: str) -> bool:
    """Whether a message only thanks us, or says that the matter is settled."""
    text = re.sub(r"(?i)\bnever ?mind\b", "", message.replace("’", "'"))
    is_settled = english.says_it_is_settled(text) or bool(_WORKS_NOW.search(text))
    is_grateful = _THANKED.search(text) or _GLAD.search(text)
    # "Yes, thanks" and "That is fine, thanks" may accept an offer, which someone must carry out.
    if not is_settled and (not is_grateful or _CONSENT.search(text)):
        return False
    text = _THANKED_BY_NAME.sub(lambda found: found[1] or found[2], text.replace("[NAME]", ""))
    for phrase in (_THANKED_FOR_HELP, _WORKS_NOW, _HAS_COME, _SET_PHRASE):
        text = phrase.sub(" ", text)
    return not _ASKS.search(text) and _words(text) <= _THANK_YOU_WORDS


def is_automatic(subject: str, headers: Mapping[str, str], message: str) -> bool:
    """Whether a program sent it: an out-of-office reply, a receipt or a bounce."""
    text = _MAIL_SYSTEM_SPEAKS.sub("", message.replace("’", "'"))
    if not subject and _AUTOMATIC_SUBJECT.match(text):
        subject, _, text = text.partition("\n")
    if _MAIL_SYSTEM.search(headers.get("from", "")) or _BOUNCE.match(text):
        return not any(_OWN_VOICE.search(s) and _asks_us(s) for s in split_sentences(text))
    # Web forms send real requests as "auto-generated", so only "auto-replied" counts.
    if "auto-replied" in headers.get("auto-submitted", ""):
        return not _OUR_BUSINESS.search(text)
    if _AUTOMATIC_SUBJECT.match(subject):  # a customer may also have typed such a subject
        is_notice = _AWAY.search(text) or _NOTICE.search(text)
        return bool(is_notice) and not (_OUR_BUSINESS.search(text) or _OBJECTS.search(text))
    return _is_away_note(text)


def is_only_an_attachment(message: str) -> bool:
    """Whether it points to a picture or a file, and says nothing of what that shows."""
    text = ATTACHMENT.sub(" ", message).replace("’", "'")
    is_attached = ATTACHMENT.search(message) or (_ATTACHED.search(text) and _POINTS.search(text))
    if not is_attached or _ABOUT_ATTACHMENTS.search(text):
        return False
    return _words(text) <= _COVERING_WORDS


def _is_away_note(text: str) -> bool:
    if "?" in text or _DIRECTS_US.search(text) or _OUR_BUSINESS.search(text):
        return False
    if not (_AWAY.search(text) and _WILL_RETURN.search(text)):
        return False
    words = _words(_MID_SENTENCE_NAME.sub(" ", _ADDRESS.sub(" ", _REFERRAL.sub("", text))))
    return all(word in _AWAY_WORDS or word[0].isdigit() for word in words)


def _asks_us(sentence: str) -> bool:
    return english.is_question(sentence) or bool(_OUR_BUSINESS.search(sentence))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
