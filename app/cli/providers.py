"""The part of `setup` that names a language model, and says what will then leave the machine."""

import os
import re
import textwrap
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlsplit

import typer
from pydantic import ValidationError

from caselore.cli.output import say, warn
from caselore.core.errors import UsageError
from caselore.core.home import Home
from caselore.core.settings import load_settings
from caselore.core.settings.answering import LlmSettings
from caselore.core.settings.editing import edit_settings
from caselore.models.chat import KEY_VARIABLE

ProviderName = Literal[
    "none", "openai", "anthropic", "gemini", "azure", "openrouter", "ollama", "other"
]
ProviderOption = Annotated[
    ProviderName | None, typer.Option(help="Who serves the language model that --llm names.")
]


@dataclass(frozen=True)
class Provider:
    title: str
    endpoint: str | None = None
    example: str = ""  # of an address that differs from team to team
    model_label: str = "The model's name"


PROVIDERS: dict[ProviderName, Provider] = {
    "none": Provider("No model: quote the articles, and send nothing anywhere"),
    "openai": Provider("OpenAI", "https://api.openai.com/v1"),
    "anthropic": Provider("Anthropic", "https://api.anthropic.com/v1"),
    "gemini": Provider("Google Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
    "azure": Provider(
        "Azure OpenAI",
        example="https://RESOURCE.openai.azure.com/openai/v1",
        model_label="The deployment's name",
    ),
    "openrouter": Provider(
        "OpenRouter, which passes requests on to the model's host", "https://openrouter.ai/api/v1"
    ),
    "ollama": Provider(
        "Ollama, on this machine",
        "http://localhost:11434/v1",
        model_label="The model's name, as in `ollama list`",
    ),
    "other": Provider("Another OpenAI-compatible server", example="http://HOST:8000/v1"),
}
# Ollama answers one request at a time, so a rep must not queue there behind notes and public keys.
_FOR_OLLAMA = {"concurrent_requests": 2, "timeout_seconds": 180}
_KEY = re.compile(r"(?:sk-|AIza)[\w-]{20,}")


def chosen_model(
    provider: ProviderName | None, model: str | None, endpoint: str | None, *, prompts: bool = False
) -> LlmSettings | None:
    """The model that the flags name. Without flags it is None, and nothing is to be changed."""
    if "none" in (provider, model):
        return LlmSettings()
    if not (provider or model or endpoint):
        return None
    endpoint = endpoint or (provider and PROVIDERS[provider].endpoint)
    if prompts and provider:
        its = PROVIDERS[provider]
        endpoint = endpoint or typer.prompt(f"Its address, such as {its.example}")
        model = model or typer.prompt(its.model_label)
    if not (model and endpoint):
        raise UsageError(
            "Name the model with --llm, and where it is with --provider or --llm-endpoint. "
            "The providers azure and other need --llm-endpoint too."
        )
    try:
        llm = LlmSettings(model=model.strip(), endpoint=endpoint.strip())
    except ValidationError as error:
        raise UsageError("Give an address that starts with http:// or https://.") from error
    address = urlsplit(llm.endpoint or "")
    has_secret = "@" in address.netloc or dict(parse_qsl(address.query)).keys() - {"api-version"}
    if has_secret or _KEY.search(f"{model} {endpoint}"):
        raise UsageError(f"That seems to hold a key, which is never stored. Use {KEY_VARIABLE}.")
    return llm.model_copy(update=_FOR_OLLAMA) if provider == "ollama" else llm


def prompt_for_model() -> LlmSettings | None:
    say("\nA capable language model writes far better drafts than quoting does.")
    for name, provider in PROVIDERS.items():
        say(f"  {name:<11}{provider.title}")
    while True:
        typed = typer.prompt("Which one", "none").strip().lower()
        if typed == "none":
            return None
        try:
            llm = _prompt_for_details(typed)
        except UsageError as error:
            warn(str(error))
            continue
        say(f"\n{what_leaves(llm)}")
        if typer.confirm("Use this model?", default=not _leaves(llm)):
            return llm


def _prompt_for_details(typed: str) -> LlmSettings:
    if (name := next((name for name in PROVIDERS if name == typed), None)) is None:
        raise UsageError(f"Type one of: {', '.join(PROVIDERS)}.")
    return chosen_model(name, None, None, prompts=True) or LlmSettings()


def what_leaves(llm: LlmSettings) -> str:
    if not llm.endpoint:
        return "No language model is used, so no ticket and no article is sent to one."
    host = urlsplit(llm.endpoint).hostname
    if not _leaves(llm):
        return f"Tickets and articles go to {host} alone, so Caselore sends none off this machine."
    where = "Ollama's cloud" if llm.is_local else host
    text = (
        f"For each question, these will leave this machine for {where}: the ticket and its "
        "thread; the articles, solved tickets and customer notes that may answer it, internal "
        "ones too; and your guidance. Names, e-mail addresses, card numbers and secrets in "
        "tickets are masked first, but masking can miss some. Check what the provider keeps."
    )
    is_readable = llm.endpoint.startswith("http:") and not llm.is_local
    return textwrap.fill(f"{text} This address is not encrypted." if is_readable else text, 100)


def store_model(home: Home, llm: LlmSettings) -> None:
    """Write the choice to caselore.toml. Limits that the team set itself are left alone."""
    before = load_settings(home.settings_file).llm
    changes: dict[str, object] = {"model": llm.model, "endpoint": llm.endpoint}
    for name, value in _FOR_OLLAMA.items():
        if name not in before.model_fields_set or getattr(before, name) == value:
            changes[name] = value if name in llm.model_fields_set else None
    edit_settings(home, {("llm", name): value for name, value in changes.items()})


def lacks_key(llm: LlmSettings) -> bool:
    return str(llm.endpoint).startswith("https:") and not os.environ.get(KEY_VARIABLE)


def _leaves(llm: LlmSettings) -> bool:
    """Ollama passes requests for a model whose name ends in `cloud` on to its own servers."""
    return not llm.is_local or str(llm.model).endswith("cloud")
