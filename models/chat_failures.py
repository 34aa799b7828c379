"""What an endpoint's failure means, and what to do about it."""

import openai

from caselore.core.settings.answering import LlmSettings
from caselore.models.chat import GenerationError

_ADDRESS_ADVICE = "llm.endpoint ends in /v1 (at Azure, in /openai/v1)"


class NoStreamError(Exception):
    """The address answered with something else, such as a web page."""


def explained(
    error: Exception, where: str, settings: LlmSettings, key_variable: str, *, was_accepted: bool
) -> GenerationError:
    if isinstance(error, TimeoutError):
        limit = f"{settings.timeout_seconds:g} s (llm.timeout_seconds)"
        return GenerationError("llm_timeout", f"{where} took longer than {limit}.")
    if isinstance(error, openai.APIStatusError):
        is_limited = error.status_code == 429 and error.code != "insufficient_quota"
        return GenerationError(
            "llm_rate_limited" if is_limited else "llm_unavailable",
            f"{where} answered {error.status_code}: {_remedy(error, key_variable)}.",
        )
    if isinstance(error, NoStreamError):
        cause = f"sent no stream of text. Check that {_ADDRESS_ADVICE}"
    elif type(error) is openai.APIError:
        cause = f"broke off its reply: {_reason(error.body)}"
    elif was_accepted:
        cause = "broke off its reply"
    elif "CERTIFICATE_VERIFY_FAILED" in str(error.__cause__):
        cause = "has a certificate that is not trusted. Name its issuer's in SSL_CERT_FILE"
    else:
        cause = "could not be reached. Start it, or correct llm.endpoint"
    return GenerationError("llm_unavailable", f"{where} {cause}.")


def _remedy(error: openai.APIStatusError, key_variable: str) -> str:
    status = error.status_code
    if status == 402 or error.code == "insufficient_quota":
        return "the account has no credit left, so add some"
    if status == 429:
        return "it is over its rate limit, so try again shortly, or lower llm.concurrent_requests"
    # Its own message can quote the key. Gemini refuses one with a 400.
    if status == 401 or (status in (400, 403) and "key" in _reason(error.body).lower().split()):
        return f"it needs a valid key in {key_variable}"
    if status in (404, 405):
        return f"check llm.model, and that {_ADDRESS_ADVICE}"
    if status < 400:
        return "it points to another address, so give that one as llm.endpoint if you trust it"
    if status == 500:  # a server of the team's own says here that it is out of memory
        return f"{_reason(error.body)}. Try again shortly"
    if status > 500:
        return "it is overloaded or down, so try again shortly"
    return _reason(error.body)


def _reason(body: object) -> str:
    """The message in the body of an endpoint's error, on one short line."""
    while body and isinstance(body, dict | list):
        if isinstance(body, list):
            body = body[0]
        else:
            body = next(filter(None, map(body.get, ("message", "error", "detail", "msg"))), None)
    return " ".join(str(body or "no reason given").split())[:200].rstrip(".")
