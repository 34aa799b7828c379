"""The parts of an e-mail that are not its message: greeting, signature and quoted thread."""

import re

_CAPITALISED = r"(?-i:[^\W\d_a-zß-ÿ])[\w'’-]{0,30}+"
_ADDRESSEE = rf"(?:{_CAPITALISED}\.?|there|team|all|everyone|folks|guys|support|again|zusammen)"
_HELLO = (
    r"(?:hi|hello|hey|dear|greetings|good (?:morning|afternoon|evening|day)"
    r"|hallo|guten (?:tag|morgen|abend)|sehr geehrte[rs]?(?: damen und herren)?|liebe[rs]?"
    r"|bonjour|bonsoir|salut|ch[eè]re?|hola|buen[oa]s (?:d[ií]as|tardes)|estimad[oa]s?"
    r"|ciao|buongiorno|buonasera|salve|gentile|olá|bom dia|boa tarde|prezad[oa]s?"
    r"|beste|geachte|hoi|goede(?:morgen|middag)|hej|hei|kære|dzień dobry|cześć|witam"
    r"|dobrý den|здравствуйте|добрый день)\b"
)
GREETING = re.compile(
    rf"(?i)^ {{0,8}}{_HELLO}(?:(?:,? {_ADDRESSEE}){{0,3}}?(?: ?[,!:]\s*|[^\S\n]*(?:\n\s*|$))"
    r"| \w{1,30},\s*)"
)
_CLOSER = (
    r"(?:(?:many |best |kind |warm |with |yours )*"
    r"(?:thanks?(?: you)?|regards|wishes|cheers|sincerely|best)"
    r"(?: (?:again|a lot|so much|very much|in advance|(?:and|&) regards))*"
    r"|(?:mit )?(?:(?:freundliche|beste|viele|liebe|herzliche|schöne)[nm]? )?"
    r"gr(?:ü|ue|u)(?:ß|ss)e?n?"
    r"|all the best|take care|(?:br|kr|vg|lg)(?=,(?!\S))|rgds|thx|thanx|tnx|cdlt|mfg"
    r"|(?:vielen dank|danke)(?: im voraus)?"
    r"|(?:bien |très )?cordialement|bien à vous|bonne journée|merci(?: d['’]avance| beaucoup)?"
    r"|(?:meilleures |sincères )?salutations(?: distinguées)?"
    r"|(?:un )?(?:cordial )?saludos?(?: cordial(?:es)?)?|atentamente|(?:muchas )?gracias"
    r"|(?:cordiali |distinti )?saluti|grazie(?: mille)?"
    r"|atenciosamente|(?:com os )?(?:melhores )?cumprimentos|obrigad[oa]"
    r"|(?:met )?(?:vriendelijke |hartelijke )?groet(?:en|jes)?|(?:alvast )?bedankt"
    r"|(?:med )?(?:venlig |vennlig |vänliga? )?(?:hilsen|hälsning(?:ar)?)|mvh"
    r"|(?:ystävällisin )?terveisin|pozdrawiam(?:y| serdecznie)?|z poważaniem|dziękuję"
    r"|s pozdravem|üdvözlettel|cu stimă|с уважением|спасибо)"
)
_NAME = rf"(?:the )?{_CAPITALISED}(?:\.? (?:{_CAPITALISED}|team|from|at)){{0,3}}"
_SIGN_OFF = re.compile(
    rf"(?i)^\s*(?:{_CLOSER}(?:,\s*(?:{_NAME}|\w+)[.!]?|[,.!]+\s*(?:{_NAME})?)?|-- ?"
    r"|(?:sent from my|von meinem|envoyé de mon|enviado (?:desde mi|do meu)|inviato da"
    r"|verstuurd vanaf mijn|sendt fra min|skickat från min|wysłane z) .{0,30})\s*$"
)
_LAST_SENTENCE = re.compile(r"(?<=[.!] )[^.!]{1,60}[.!]?$")
_SENTENCE = re.compile(r"^\d+[.)] |:$| [a-z]\w*.*[.!]$")

# What introduces quoted mail is told by its shape. Known words only vouch for a weaker shape.
_LINE = r"[^\n]{0,300}"
_LEAD = r"[>* \t]{0,20}+"
_DATE = r"(?:(?<!\d)20\d\d(?!\d)|(?<!\d)\d\d?[./-]\d\d?[./-]\d\d(?!\d))"
_CLOCK = r"(?<![\d.])[0-2]?\d[:.h][0-5]\d(?!\d|\.\d)"
_ADDRESS = r"(?:<|\[mailto:|\() ?\n?(?:[^\s<>@]{1,64}@[^\s<>]{3,200}?|\[EMAIL\])\n? ?[>\])]"
_VERB = (
    r"(?:\b(?:wrote|writes|schrieb|écrit|escribió|scritto|escreveu|schreef|skrev|kirjoitti"
    r"|pisze|napisał\w*|napsal\w*|írta|scris|yazdı|пишет|написал\w*|έγραψε)\b|写道|書きました)"
)
_COLON = r"[:：][ *]*+$"
_QUOTE_FOLLOWS = r"(?=\s{1,9}>)"


def _wrote(span: str) -> str:
    """The pattern of an attribution that lies within `span`: one line, or a wrapped one."""
    return (
        rf"(?={span}{_COLON})(?={span}{_DATE})"
        rf"(?:(?={span}{_CLOCK})(?:(?={span}{_ADDRESS}[^\n]{{0,30}}{_COLON})|(?={span}{_VERB})"
        rf"|(?={span}{_COLON}\s{{1,9}}> ?[^\W\d]))"
        rf"|(?={span}{_VERB})(?:(?={span}{_ADDRESS})|(?=(?:On|Am|Le|El|Il|Em|Op|Den) )))"
        rf"{span}{_COLON}"
    )


_WRAPPED = rf"(?=[^\n]{{0,40}}\d)(?={_LINE}{_DATE})(?={_LINE}+(?<![.!?:])\n(?!{_LINE}{_DATE}))"
_WROTE = (
    rf"[> -]{{0,20}}+(?:(?={_LINE}+(?<=[:： *]))(?:{_wrote(_LINE)}"
    rf"|[^\n]{{1,80}}{_VERB} ?{_COLON}{_QUOTE_FOLLOWS}"
    rf"|[^\n]{{0,60}}{_ADDRESS} ?{_VERB} ?{_COLON})"
    rf"|{_WRAPPED}(?={_LINE}+\n[^\n]{{0,150}}{_COLON})"
    + _wrote(r"(?:[^\n]{0,300}+\n)?[^\n]{0,300}")
    + ")"
)
_FROM = (
    r"(?:From|Von|De|Da|Van|Fra|Från|Od|Lähettäjä|Feladó|De la|Kimden|От|Від|Από"
    r"|差出人|发件人|寄件者|보낸 ?사람)"
)
_KNOWN = r"(?:Sent|Date|To|Cc|Subject|Gesendet|An|Betreff|Envoyé|À|Objet|Enviado|Para|Asunto)"
_LABEL = r"[^\W\d][^\W\d_]{0,19}+(?:[ -][^\W\d_]{1,15}+){0,2}\**[ \xa0]?[:：]"
_FIELD = rf"\n{_LEAD}{_LABEL}[^\n]*+(?:\n[^\n:]{{0,200}}@[^\n:]{{0,200}}$){{0,5}}"
_DATED = rf"(?=(?:\n{_LINE}+){{0,3}}\n{_LEAD}{_LABEL}(?=[^\n]{{0,60}}{_DATE})[^\n]{{0,70}}{_CLOCK})"
_HEADER = (
    rf"{_LEAD}(?:{_FROM}\**[ \xa0]?[:：][^\n]{{1,300}}+"
    rf"(?:{_DATED}|(?=(?:\n{_LEAD}{_KNOWN}\** ?:[^\n]*+){{2}}))"
    rf"|{_LABEL}[^\n]{{0,100}}{_ADDRESS}[ *]*{_DATED}(?=(?:\n{_LINE}+){{0,4}}\n{_LINE}@))"
    rf"(?:{_FIELD}){{2,7}}"
)
_FORWARDED = (
    r"(?:forwarded|weitergeleitete[nr]?|transféré|reenviado|inoltrato|encaminhada|doorgestuurd"
    r"|videresendt|vidarebefordrat|przekazan\w+|пересылаемое)"
)
INTRODUCTION = re.compile(
    rf"^(?:(?P<wrote>{_WROTE})"
    rf"|(?P<forward>[> ]{{0,20}}(?:-{{2,}}[\w ]{{0,20}}{_FORWARDED}[\w ]{{0,20}}-{{2,}}"
    r"|Begin forwarded message:) *)"
    r"|[> ]{0,20}-{2,} ?(?:Original Message|Ursprüngliche Nachricht) ?-{2,} *"
    rf"|-{{3,5}} On (?={_LINE}{_DATE}){_LINE} wrote -{{3,5}} *"  # Zoho
    rf"|>>> (?={_LINE}{_DATE}){_LINE} >>> *"  # GroupWise
    rf"|{_LEAD}(?:Gesendet|Sent): [^\n]{{1,80}}+\n{_HEADER}"  # GMX and mail.com
    rf"|[> ]{{0,20}}(?:-{{2,40}}[\w '’]{{4,40}}-{{2,40}}|_{{10,100}}) *(?=\n{{1,2}}{_HEADER})"
    rf"|{_HEADER})$",
    re.MULTILINE | re.IGNORECASE,
)
_SIGNATURE_WORDS = 8
_SIGNATURE_LINES = 7


def without_courtesies(reply: str) -> str:
    """A reply without its greeting and signature; the whole reply if it holds nothing else."""
    return message_body(reply) or reply


def message_body(message: str) -> str:
    """What stands between the greeting and the sign-off, which may be nothing."""
    lines = GREETING.sub("", message.strip()).splitlines()
    filled = [number for number, line in enumerate(lines) if line.strip()]
    for number in filled[-_SIGNATURE_LINES:]:
        line, below = lines[number], lines[number + 1 :]
        last = _LAST_SENTENCE.search(line, max(0, len(line) - 80))
        if signs_off(line):
            kept = ""
        elif last and "," in last[0] and signs_off(last[0]):  # "It is fixed. Thanks, Sam"
            kept = line[: last.start()]
        else:
            continue
        if not any(is_afterthought(rest) or _SENTENCE.search(rest[:200]) for rest in below):
            return "\n".join((*lines[:number], kept)).strip()
    return "\n".join(lines)


def signs_off(line: str) -> bool:
    return len(line) <= 80 and bool(_SIGN_OFF.match(line))


def is_afterthought(line: str) -> bool:
    """Whether a line below the sign-off is more of the message: a postscript, or a log."""
    if re.search(r"(?i)confidential|intended (?:solely|only|recipient)|unsubscribe", line):
        return False
    opening = r"(?:p\.?s|edit|update|also|btw|i|we|my|our|it)\b"
    marked = re.search(rf"(?i)^{opening}|error|exception|\?$", line.strip())
    return bool(marked) or (len(line.split()) > _SIGNATURE_WORDS and "|" not in line)
