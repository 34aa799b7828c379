"""What a draft says in its own words, in each language. None of it states a fact."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from caselore.answer.verify.literals import addresses_in, is_among
from caselore.core.records import Disposition, Hit
from caselore.core.settings.answering import AnswerSettings
from caselore.core.text.language import ENGLISH, language_of


@dataclass(frozen=True, kw_only=True)
class Phrases:
    """In a language that we have no phrases for, a draft is the article's words alone."""

    greeting: str = ""
    read_more: str = ""
    see_article: str = ""  # before a link that is the whole answer
    sign_off: str = ""
    other_request: str = ""  # for a part of the ticket that is left unanswered
    # The holding replies, named after their dispositions.
    clarify: str = ""
    escalate: str = ""
    not_covered: str = ""


_PHRASES = {
    ENGLISH: Phrases(
        greeting=AnswerSettings().greeting,
        read_more="You can read more here:",
        see_article="This article should help:",
        sign_off=AnswerSettings().sign_off,
        other_request="We will look into the rest of your message.",
        clarify="Thank you for your message. Could you tell us what you were trying to do, what "
        "happened, and the words of any error that you saw?",
        escalate="Thank you for your message. This needs someone on our team to look at it.",
        not_covered="Thank you for your message. We will look into this.",
    ),
    "fr": Phrases(
        greeting="Bonjour,",
        read_more="Pour en savoir plus :",
        see_article="Cet article devrait vous aider :",
        sign_off="Si cela ne règle pas la question, répondez simplement à ce message.",
        other_request="Nous allons étudier le reste de votre message.",
        clarify="Merci pour votre message. Pouvez-vous nous dire ce que vous vouliez faire, ce qui "
        "s'est passé et, le cas échéant, le texte de l'erreur affichée ?",
        escalate="Merci pour votre message. Un membre de notre équipe doit examiner votre demande.",
        not_covered="Merci pour votre message. Nous allons étudier votre demande.",
    ),
    "de": Phrases(
        greeting="Guten Tag,",
        read_more="Mehr dazu finden Sie hier:",
        see_article="Dieser Artikel sollte Ihnen weiterhelfen:",
        sign_off="Falls das nicht weiterhilft, antworten Sie einfach auf diese Nachricht.",
        other_request="Den übrigen Teil Ihrer Nachricht prüfen wir noch.",
        clarify="Vielen Dank für Ihre Nachricht. Können Sie uns sagen, was Sie tun wollten, was "
        "passiert ist und wie eine etwaige Fehlermeldung lautete?",
        escalate="Vielen Dank für Ihre Nachricht. Das muss sich jemand aus unserem Team ansehen.",
        not_covered="Vielen Dank für Ihre Nachricht. Wir prüfen Ihr Anliegen.",
    ),
    "es": Phrases(
        greeting="Hola:",
        read_more="Más información:",
        see_article="Este artículo debería ayudarle:",
        sign_off="Si esto no lo resuelve, responda a este mensaje y lo revisaremos.",
        other_request="Revisaremos el resto de su mensaje.",
        clarify="Gracias por su mensaje. ¿Podría decirnos qué intentaba hacer, qué ocurrió y, si "
        "apareció un error, qué decía?",
        escalate="Gracias por su mensaje. Esto debe revisarlo una persona de nuestro equipo.",
        not_covered="Gracias por su mensaje. Revisaremos su consulta.",
    ),
    "it": Phrases(
        greeting="Buongiorno,",
        read_more="Per saperne di più:",
        see_article="Questo articolo dovrebbe esserle utile:",
        sign_off="Se il problema persiste, risponda pure a questo messaggio.",
        other_request="Verificheremo il resto del suo messaggio.",
        clarify="Grazie per il suo messaggio. Può dirci che cosa voleva fare, che cosa è successo "
        "e il testo dell'eventuale errore?",
        escalate="Grazie per il suo messaggio. Deve occuparsene una persona del nostro team.",
        not_covered="Grazie per il suo messaggio. Verificheremo la sua richiesta.",
    ),
    "pt": Phrases(
        greeting="Olá,",
        read_more="Saiba mais aqui:",
        see_article="Este artigo deve ajudar:",
        sign_off="Se isto não resolver, basta responder a esta mensagem.",
        other_request="Vamos analisar o resto da sua mensagem.",
        clarify="Agradecemos a sua mensagem. Pode dizer-nos o que tentou fazer, o que aconteceu e "
        "o texto do erro, se apareceu algum?",
        escalate="Agradecemos a sua mensagem. Isto precisa de ser visto por um dos nossos colegas.",
        not_covered="Agradecemos a sua mensagem. Vamos analisar a sua questão.",
    ),
    "nl": Phrases(
        greeting="Goedendag,",
        read_more="Meer informatie vindt u hier:",
        see_article="Dit artikel helpt u waarschijnlijk verder:",
        sign_off="Is het hiermee niet opgelost, beantwoord dan gerust dit bericht.",
        other_request="De rest van uw bericht zoeken we nog uit.",
        clarify="Bedankt voor uw bericht. Kunt u ons vertellen wat u wilde doen, wat er gebeurde "
        "en wat er in een eventuele foutmelding stond?",
        escalate="Bedankt voor uw bericht. Hier moet iemand van ons team naar kijken.",
        not_covered="Bedankt voor uw bericht. We zoeken dit uit.",
    ),
    "pl": Phrases(
        greeting="Dzień dobry,",
        read_more="Więcej informacji:",
        see_article="Ten artykuł powinien pomóc:",
        sign_off="Jeśli to nie pomoże, wystarczy odpowiedzieć na tę wiadomość.",
        other_request="Pozostałą część wiadomości jeszcze sprawdzimy.",
        clarify="Dziękujemy za wiadomość. Prosimy napisać, co miało zostać zrobione, co się stało "
        "i jak brzmiał ewentualny komunikat o błędzie.",
        escalate="Dziękujemy za wiadomość. Tą sprawą musi zająć się ktoś z naszego zespołu.",
        not_covered="Dziękujemy za wiadomość. Sprawdzimy tę sprawę.",
    ),
}


def phrases_for(text: str, settings: AnswerSettings, name: str = "") -> Phrases:
    """The team's own greeting and sign-off, and else our phrases in the language of a text."""
    phrases = _PHRASES.get(language_of([text]) or ENGLISH, Phrases())
    own = {
        key: getattr(settings, key) for key in {"greeting", "sign_off"} & settings.model_fields_set
    }
    phrases = replace(phrases, **own)
    if name and "greeting" not in own and phrases.greeting:
        return replace(phrases, greeting=f"{phrases.greeting[:-1]} {name}{phrases.greeting[-1]}")
    if name:
        return replace(phrases, greeting=phrases.greeting.replace("{name}", name))
    return replace(phrases, greeting=re.sub(r",? ?\{name\}", "", phrases.greeting))


def as_mail(body: str, cited: Sequence[Hit], phrases: Phrases) -> str:
    """The body under the greeting, and above the articles' links and the sign-off."""
    given = addresses_in(body)
    links = {
        hit.url: f"{hit.title}: {hit.url}" if hit.title else hit.url
        for hit in cited
        if hit.url and not all(is_among(own, given) for own in addresses_in(hit.url))
    }
    more = "\n".join(filter(None, (phrases.read_more, *links.values()))) if links else ""
    return "\n\n".join(filter(None, (phrases.greeting, body, more, phrases.sign_off)))


def holding_reply(
    disposition: Disposition, ticket: str, settings: AnswerSettings, name: str = ""
) -> str | None:
    """A draft in the ticket's language for when there is no answer, if the disposition has one."""
    phrases = phrases_for(ticket, settings, name)
    replies = {
        "clarify": phrases.clarify,
        "escalate": phrases.escalate,
        "not_covered": phrases.not_covered,
    }
    if not (body := replies.get(disposition)):
        return None
    # Our own sign-off speaks of a solution, and none was offered.
    sign_off = settings.sign_off if "sign_off" in settings.model_fields_set else ""
    return "\n\n".join(filter(None, (phrases.greeting, body, sign_off)))
