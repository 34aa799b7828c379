"""The generated answer: written by a language model, then checked against its sources."""

from collections.abc import Generator, Sequence

from caselore.answer.prompt import build_prompt
from caselore.answer.question import Question
from caselore.answer.verify.parse import NUMBERED
from caselore.answer.verify.sentences import Verdict, is_admission, verify
from caselore.core.errors import ModelError
from caselore.core.records import Hit, Notice, Sentence, Turn
from caselore.core.settings import Settings
from caselore.models.chat import without_reasoning, write
from caselore.models.cross_encoder import CrossEncoder, load_cross_encoder
from caselore.models.llm import is_configured, load_llm
from caselore.retrieval.query import Query, Redact

_INSTEAD = "This answer is quoted from the sources instead."


def generate(
    question: Question, query: Query, sources: Sequence[Hit], settings: Settings, redact: Redact
) -> Generator[str, None, tuple[Sentence, ...] | Notice | None]:
    """Stream a draft. Return its checked sentences, or why it cannot be used; None if no model."""
    if not is_configured(settings.llm):
        return None
    # Earlier turns may have drawn on internal knowledge, so a customer's reply sees none of them.
    history = () if question.reply else question.history
    asked = redact(query.text)
    draft = ""
    try:
        model, verifier = load_llm(settings.llm), load_verifier(settings)
        assert model is not None
        prompt = build_prompt(
            asked,
            sources,
            [Turn(turn.role, redact(turn.text)) for turn in history],
            "" if question.reply else redact(question.summary),
            reply=question.reply,
            budget=settings.llm.context_tokens - settings.llm.answer_tokens,
            count=model.count_tokens,
        )
        for piece in write(model, prompt.messages, settings.llm.answer_tokens):
            draft += piece
            yield piece
        verdict = verify(without_reasoning(draft), asked, prompt.sources, verifier)
    except ModelError as error:
        code = error.code if error.code.startswith("llm_") else "llm_unavailable"
        return Notice(code, f"{error} {_INSTEAD}")
    if verdict.unsure:
        return Notice(
            "llm_unsure", f"The language model found no answer in the sources. {_INSTEAD}"
        )
    if not verdict.holds or (question.reply and _would_skip_a_step(verdict)):
        return Notice("unsupported", f"The sources did not bear out the model's answer. {_INSTEAD}")
    # "The sources do not say" is meant for the rep.
    return tuple(
        s for s in verdict.sentences if not (question.reply and is_admission(s.text, asked))
    )


def _would_skip_a_step(verdict: Verdict) -> bool:
    """A customer's reply leaves unsupported sentences out, which would break a procedure."""
    return any(
        not sentence.supported and (sentence.kind == "code" or NUMBERED.match(sentence.text))
        for sentence in verdict.sentences
    )


def load_verifier(settings: Settings) -> CrossEncoder | None:
    name = settings.answer.verifier
    return None if name == "none" else load_cross_encoder(name)
