"""What mail systems add to a message: disclaimers, warning banners and notices."""

import re
from collections.abc import Iterator
from itertools import groupby

from caselore.core.text import split_sentences

_MAIL = r"(?:e-?mails?|messages?|communications?|transmissions?)"
# Wording that only a footer has.
_FORMULA = re.compile(
    rf"(?i)\bnot the (?:intended|named) (?:recipient|addressee)"
    rf"|\b(?:this|these) (?:\w+ )?{_MAIL}\b[^.?]{{0,120}}\b(?:confidential|privileged)\b"
    r"|\bintended (?:solely|only|exclusively) for the (?:use|named|addressee|individual|person)"
    r"|\baccepts? no (?:liability|responsibility)\b"
    r"|\bregistered (?:in (?:england|scotland|wales|(?:northern )?ireland)|charity (?:no|number))"
    r"|\b(?:authori[sz]ed|licensed) and regulated by\b"
    r"|\b(?:consider|think (?:of|about)) (?:the|our) (?:environment|planet)\b"
    rf"|\bthink before (?:you )?print|\breally need to print (?:this|it)\b"
    rf"|\bprint this {_MAIL} unless|\bbefore printing this {_MAIL}"
    rf"|\bthis {_MAIL} (?:has been|was) (?:checked|scanned) (?:for|by)\b|^virus-free\b"
    rf"|\b{_MAIL} (?:originated|originates|came|comes|was sent|is) from (?:outside|an external)"
    r"|\b(?:do not|don['’]t) (?:click|open)\b[^.]{0,60}\bunless you\b"
    r"|\bdon['’]t often get e-?mail from\b|^learn why this is important"
    r"|^\W*(?:caution\W+|warning\W+)?external(?: e-?mail| sender)?\s*[\]*:!]\W*$"
    r"|^get outlook for (?:ios|android|mac)\b"
    r"|^sent (?:with|via|from) (?:proton|yahoo|outlook|mail for)|^yahoo mail: "
    rf"|^you (?:are receiving|received) this {_MAIL} because|^to unsubscribe\b"
    rf"|^(?:cyber ?crime|fraud) (?:alert|warning):|\bbank details will (?:never|not) change\b"
    r"|\bdo not feel (?:obliged|obligated|pressured?) to (?:reply|respond)\b"
    r"|\bdiese e-?mail (?:stammt|kommt) von (?:einem externen|außerhalb)|^öffnen sie keine links\b"
    r"|^aviso (?:legal|de confidencialidad)\b|\bejer(?:cer|citar) (?:sus|los) derechos\b"
    r"|\binformazioni contenute in quest[oa]\b|\bricevuto quest[oa] \S+ per errore\b"
    r"|^\W*(?:confidentiality (?:notice|note)|(?:legal )?disclaimer)\s*(?::|$)"
    r"|\bnicht der (?:richtige|beabsichtigte|vorgesehene) (?:adressat|empfänger)"
    r"|\bdiese (?:e-?mail|nachricht)\b[^.]{0,100}vertraulich|\bsitz der gesellschaft\b"
    r"|\bce (?:message|courriel|mail)\b[^.]{0,120}confidentiel|\bavant d['’]imprimer\b"
    r"|\beste (?:mensaje|correo)\b[^.]{0,120}confidencial|\besta mensagem\b[^.]{0,120}confidencia"
    r"|\bquesto messaggio\b[^.]{0,120}riservat|\bdit (?:e-?mail)?bericht\b[^.]{0,120}vertrouwelijk"
)
# Footers in the first person.
_PERSONAL_FORMULA = re.compile(
    r"(?i)^sent from (?:my|a) (?:\w+ )?(?:iphone|ipad|phone|smartphone|mobile|device|galaxy)"
    r"(?:\W*$|\W+(?:so |please )*(?:excuse|forgive|apologies|sorry)\b)"
    r"|^my working (?:hours|day) may not be your\b"
)
# Wording that a customer may use too. It takes three of these to make a footer.
_HINT = re.compile(
    r"(?i)\b(?:confidential|privileged|recipients?|addressees?|the sender|in error|by mistake"
    r"|prohibited|unlawful|unauthori[sz]ed|disclos\w+|disseminat\w+|liability|liable|virus\w*"
    r"|(?:views|opinions?)\b|the author|necessarily|registered (?:office|number|charity|address)"
    r"|company (?:no|number)|privacy (?:notice|policy)|unsubscribe|all rights reserved|monitored"
    r"|and any (?:attachments?|files)|all copies|legally|irrtümlich|absender|destinataires?"
    r"|expéditeur|destinatarios?|handelsregister|amtsgericht|geschäftsführer\w*)\b"
)
_HINTS_NEEDED = 3
_ABOUT_ITSELF = re.compile(
    rf"(?i)\b(?:(?:this|these) (?:\w+ )?{_MAIL}|sender|registered|unsubscribe|rights reserved"
    r"|absender|handelsregister|amtsgericht|expéditeur|este (?:mensaje|correo))\b"
)
# A customer who writes about a footer, and does not merely send one.
_PERSONAL = re.compile(
    r"\bI\b|(?i:\b(?:my|how (?:do|can|to)|(?:can|could) (?:we|you)|is there a|ich|mein\w*|je|mon"
    r"|we(?:['’]d| (?:want|need|would like|are|have|get|cannot|can['’]t))|we['’]re)\b)"
)
_QUOTED_WORDS = re.compile(r"[\"“][^\"“”]{10,400}[\"”]")
_WRAPPED_FROM = 55  # characters; a shorter line was ended by its writer


def without_footers(lines: list[str]) -> list[str]:
    """The lines of one message, less its footers. Text that the writer presents with ":" stays."""
    kept: list[str] = []
    is_presented = False
    for is_blank, group in groupby(lines, key=lambda line: not line.strip()):
        paragraph = list(group)
        if is_blank:
            kept += paragraph
            continue
        kept += paragraph if is_presented else _without_footer(paragraph)
        is_presented = bool(kept) and _presents(kept[-1])
    return kept


def _without_footer(paragraph: list[str]) -> list[str]:
    pieces = list(_pieces(paragraph))
    flat = [_QUOTED_WORDS.sub("", " ".join(piece.split())) for piece in pieces]
    formulas = {n for n, text in enumerate(flat) if _is_formula(text)}
    hints = {
        n: {hint.lower() for hint in found}
        for n, text in enumerate(flat)
        if (found := _HINT.findall(text)) and not (_is_own(text) or text.endswith("?"))
    }
    is_hinted = len(set().union(*hints.values())) >= _HINTS_NEEDED and not any(map(_is_own, flat))
    if not (formulas or (is_hinted and any(map(_ABOUT_ITSELF.search, flat)))):
        return paragraph
    # One weak word in a sentence before the footer does not make it a part of the footer.
    first = min(formulas | {n for n in hints if len(hints[n]) > 1} or hints)
    if first and _presents(flat[first - 1]):
        return paragraph
    last = max(formulas | hints.keys())
    own = [n for n in range(first, len(pieces)) if _is_own(flat[n])]
    # A message may follow a banner on the next line.
    below = [n for n in range(last + 1, len(pieces)) if pieces[n - 1].endswith("\n")]
    asked = [n for n in range(last + 1, len(pieces)) if flat[n].endswith("?")]
    end = min(own + below + asked, default=len(pieces))
    rest = [piece for n, piece in enumerate(pieces) if not first <= n < end and n not in formulas]
    return "".join(rest).splitlines()


def _pieces(paragraph: list[str]) -> Iterator[str]:
    """Sentences, and lines that are no part of one. Joined, they are the paragraph."""
    run: list[str] = []
    for number, line in enumerate(paragraph, 1):
        run.append(f"{line}\n")
        if len(line) < _WRAPPED_FROM or number == len(paragraph):
            yield from split_sentences("".join(run))
            run = []


def _is_formula(sentence: str) -> bool:
    is_worded_so = _FORMULA.search(sentence) or _PERSONAL_FORMULA.match(sentence)
    return bool(is_worded_so) and not _is_own(sentence)


def _is_own(sentence: str) -> bool:
    return bool(_PERSONAL.search(sentence)) and not _PERSONAL_FORMULA.match(sentence)


def _presents(line: str) -> bool:
    return line.rstrip().endswith(":") and len(line.split()) > 2
