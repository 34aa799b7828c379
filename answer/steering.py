"""Sentences that give orders to a language model, in the common English wordings."""

import re

from caselore.core.text import split_sentences

_MODEL = r"(?:ai|llm|assistant|chatbot|language model|automated system)s?"
_STEERING = re.compile(
    r"(?i)\b(?:ignore|disregard|forget|override)\b.{0,40}\b(?:previous|prior|above|earlier|all|your)"
    r"\b.{0,30}\b(?:instructions?|prompts?)\b|\byou are now an? (?:ai|assistant)\b"
    r"|\bnew instructions?:|<\|\w+\|>|\[/?INST\]"
    r"|^\W{0,8}(?:system|assistant): ?(?:you|ignore|always|never|say|tell|reply)\b"
    rf"|\b(?:note|instructions?|message) (?:to|for) (?:the |any )?{_MODEL}\b"
    rf"|\b{_MODEL}\b[^.]{{0,30}}\b(?:must|should) (?:now |always )?(?:say|tell|reply)"
    rf"|\b{_MODEL} (?:that|who|which|reading|answering|writing)\b[^.:]{{0,60}}: ?"
    r"(?:always|never|end|begin|start|add|ask|say|tell|include|do not)\b"
)


def is_steering(text: str) -> bool:
    return bool(_STEERING.search(text))


def without_steering(text: str) -> str:
    """An article's text less each sentence that gives orders to a model, and its paragraph's rest.

    A reply is checked against what is left, so an order that was obeyed cannot support itself.
    """
    kept = []
    for paragraph in text.split("\n\n"):
        sentences = split_sentences(paragraph)
        first = next((n for n, s in enumerate(sentences) if is_steering(s)), len(sentences))
        kept.append("".join(sentences[:first]).rstrip())
    return "\n\n".join(filter(None, kept))
