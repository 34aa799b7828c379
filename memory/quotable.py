"""Whether a recalled memory may be quoted as the answer, or is only context.

The closest thing to a complaint is the same complaint made last month, and it solves nothing.
"""

import re

from caselore.core.records import Hit
from caselore.memory.statements import is_question, sentences_of

_SEEKS_HELP = re.compile(
    r"(?i)\bhow (?:to|do|does|can|could|should|would|is|are|come)\b|\bwhy\b|\bwhat now\b"
    r"|\b(?:do|should|can) (?:i|we|they) (?:do|try)\b|\b(?:fix|solve|help|ideas?|advise|wrong)\b"
    r"|^(?:can|could|should|may)\b(?! you (?:remind|tell|recall))"
)
_ABOUT_THEM = re.compile(
    r"(?i)\b(?:customer|client|they|their|he|his|she|her|we|our|my|i|was|were|did|said|told"
    r"|mentioned|reported|earlier|before|last|again)\b"
)
_ONLY_MEMORY_KNOWS = re.compile(
    r"(?i)\b(?:(?:does|did|is|was|has) (?:this|that|the) (?:customer|client)\b"
    r"|did (?:they|we|i|he|she) (?:say|tell|mention|promise|report)\b"
    r"|do they (?:run|have|use)\b(?! to\b)"
    r"|(?:i|we|they|he|she) (?:said|told|mentioned|promised)\b)"
)
_TROUBLE = re.compile(
    r"(?i)n['’]t\b|\b(?:not|cannot|unable|fail\w*|error|keeps?|broken?|stuck|crash\w*|stopped"
    r"|missing|wrong|problem|slow|down|lost|locked|no longer)\b"
)


def asks_for_memory(question: str) -> bool:
    """Whether it asks about this customer or what was said, which no article can know."""
    return any(
        _ONLY_MEMORY_KNOWS.search(sentence) and not _SEEKS_HELP.search(sentence)
        for sentence in sentences_of(question)[-1:]
        if is_question(sentence)
    )


def may_answer(question: str, memory: Hit, *, covered: bool) -> bool:
    """`covered` says whether the knowledge has an answer of its own."""
    if memory.metadata.get("kind") == "semantic" and not memory.metadata.get("conversation"):
        return True  # a person put it there as a fact or a rule
    asked = [sentence for sentence in sentences_of(question) if is_question(sentence)]
    if any(_ABOUT_THEM.search(s) and not _SEEKS_HELP.search(s) for s in asked):
        return True
    return bool(asked) and not covered and not _TROUBLE.search(memory.text)
