"""`setup`: from nothing to a team's own knowledge, keys and first answer."""

import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import typer

from caselore.cli.ask import show_answer
from caselore.cli.ingest import SOME_FILES_FAILED, show_counts, show_problems
from caselore.cli.options import HomeOption, JsonOption, LlmEndpointOption, LlmOption, open_home
from caselore.cli.output import print_json, print_table, say, showing_progress, warn
from caselore.cli.providers import (
    ProviderOption,
    chosen_model,
    lacks_key,
    prompt_for_model,
    store_model,
    what_leaves,
)
from caselore.core.errors import CaseloreError, UsageError
from caselore.core.home import Home
from caselore.core.records import Audience
from caselore.core.settings import load_settings
from caselore.core.settings.answering import LlmSettings
from caselore.models.chat import KEY_VARIABLE
from caselore.models.llm import is_configured

if TYPE_CHECKING:
    from caselore.api import Caselore
    from caselore.server.keys import Role

commands = typer.Typer()

_BUILT_SITE = (
    "If a site generator makes your help centre, give its address or the folder that it builds: "
    "that has the real links, and nothing unpublished."
)


def _repeated(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{help} Repeatable.")


@commands.command()
def setup(
    public: Annotated[
        list[str] | None, _repeated("WHERE", "A folder or address that customers may read.")
    ] = None,
    internal: Annotated[
        list[str] | None, _repeated("WHERE", "A folder, export or address for reps only.")
    ] = None,
    admin: Annotated[list[str] | None, _repeated("NAME", "Make a key for this admin.")] = None,
    rep: Annotated[list[str] | None, _repeated("NAME", "Make a key for this rep.")] = None,
    question: Annotated[
        str | None, typer.Option(help="A first question. Else an article's title is asked.")
    ] = None,
    provider: ProviderOption = None,
    llm: LlmOption = None,
    llm_endpoint: LlmEndpointOption = None,
    no_input: Annotated[bool, typer.Option("--no-input", help="Use the flags alone.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Set up a team: add sources, name a language model, ask a question and make keys.

    It asks for whatever the flags leave out. Running it again adds nothing twice.

    For a help centre that a generator makes, the sure way in is its address or its built folder.
    """
    from caselore.server.keys import check_name

    lore, prompts = open_home(home), not (no_input or as_json) and _is_interactive()
    admin, rep = [*map(check_name, admin or ())], [*map(check_name, rep or ())]
    chosen = chosen_model(provider, llm, llm_endpoint, prompts=prompts)
    given: dict[Audience, list[str]] = {"public": public or [], "internal": internal or []}
    for audience, places in given.items():
        for where in places:
            _add_source(lore, where, audience)
    if prompts and not (public or internal):
        _prompt_for_sources(lore)
    if not lore.sources():
        raise UsageError("Name a folder, an export or an address with --public or --internal.")

    with showing_progress() as progress:
        result = lore.ingest(progress=progress)
    show_problems(result)
    if not result.snapshot:
        raise CaseloreError(
            "No document could be read. Check the sources that `caselore sources` lists, then run "
            "`caselore setup` again."
        )
    if not as_json:
        show_counts(result)

    model = _settle_model(Home(lore.home), chosen, prompts=prompts)
    if not question:
        first = next(chain(lore.export(filter={"kind": "article"}), lore.export()), None)
        question = (first and first.title) or "How do I get started?"
        question = typer.prompt("\nAsk a first question", question) if prompts else question
    # Without a key the provider would be sent the question, only to refuse it.
    asked = open_home(home, llm={"model": "none"}) if model and lacks_key(model) else lore
    answer = asked.ask(question)
    if not as_json:
        say(f'\nAsked: "{question}"\n', bold=True)
        show_answer(answer)

    # Keys come last: each is shown once, so nothing may fail or scroll past after it is made.
    if prompts and not (admin or rep):
        say("\nEach person needs a key to use the console from another machine.")
        admin, rep = _prompt_for_names("Admins' names"), _prompt_for_names("Reps' names")
    keys = list(_make_keys(lore, {"admin": admin, "rep": rep}))
    steps = _next_steps(lore, model)
    if as_json:
        outcome = {"ingest": result.to_dict(), "answer": answer.to_dict(), "keys": keys}
        named = model and {"model": model.model, "endpoint": model.endpoint}
        print_json({"home": str(lore.home), **outcome, "llm": named, "next": list(steps)})
    else:
        _show_ending(keys, steps)
    if result.failed:
        raise typer.Exit(SOME_FILES_FAILED)


def _is_interactive() -> bool:
    return sys.stdin.isatty()


def _settle_model(home: Home, chosen: LlmSettings | None, *, prompts: bool) -> LlmSettings | None:
    """Store the model that the flags name or the user picks, and give the one now in use."""
    if chosen:
        warn(what_leaves(chosen))
    elif prompts and not load_settings(home.settings_file).llm.model:
        chosen = prompt_for_model()
    if chosen:
        store_model(home, chosen)
    llm = load_settings(home.settings_file).llm
    if not is_configured(llm):
        return None
    if lacks_key(llm):
        warn(f"{KEY_VARIABLE} is not set yet, so the first answer is quoted.")
    return llm


def _add_source(lore: "Caselore", where: str, audience: Audience) -> None:
    is_address = bool(re.match(r"(?i)https?://", where))
    where = where if is_address else str(Path(where).expanduser().resolve())
    sources = lore.sources()
    if known := next((s for s in sources if where in (s["url"], *s["paths"])), None):
        if (known["audience"] or known["default_audience"]) != audience:
            raise UsageError(
                f"{where} is already the source {known['name']}, which is not {audience}. "
                f"Change its audience in {Home(lore.home).settings_file}."
            )
        return
    label = (urlsplit(where).hostname or "") if is_address else Path(where).stem
    name = stem = re.sub(r"[^a-z0-9]+", "-", label.lower()).strip("-")[:40] or "knowledge"
    taken = {source["name"] for source in sources}
    for number in range(2, len(taken) + 2):
        name = f"{stem}-{number}" if name in taken else name
    source = lore.add_source(name, where, audience=audience)
    warn(f"Added the {audience} source {name} ({source['type']}).")
    if source["secrets"]:
        warn(f"It signs in with {' and '.join(source['secrets'])} from the environment.")


def _prompt_for_sources(lore: "Caselore") -> None:
    say("Where is your knowledge? Give a folder, a ticket export or a help centre's address.")
    say(_BUILT_SITE)
    while True:
        has_some = bool(lore.sources())
        label = "Another one (Enter for none)" if has_some else "Folder, file or address"
        where = _unquoted(typer.prompt(label, "" if has_some else None, show_default=False))
        if not where:
            return
        is_public = typer.confirm("May customers read its articles? Tickets stay internal.")
        try:
            _add_source(lore, where, "public" if is_public else "internal")
        except CaseloreError as error:
            warn(str(error))


def _unquoted(typed: str) -> str:
    """A path without the quotes or backslashes that a terminal adds to a dragged folder."""
    typed = typed.strip()
    try:
        words = shlex.split(typed)
    except ValueError:  # a lone apostrophe, as in Dana's notes
        return typed
    return words[0] if len(words) == 1 and not Path(typed).exists() else typed


def _prompt_for_names(label: str) -> list[str]:
    from caselore.server.keys import check_name

    while True:
        typed = typer.prompt(f"{label}, with commas (Enter for none)", "", show_default=False)
        try:
            return [check_name(name.strip()) for name in typed.split(",") if name.strip()]
        except UsageError as error:
            warn(str(error))


def _make_keys(lore: "Caselore", names: "dict[Role, list[str]]") -> Iterator[dict[str, str]]:
    from caselore.server.keys import Keys

    with closing(Keys(Home(lore.home))) as keys:
        for role, people in names.items():
            for name in people:
                if any(key.name == name and not key.revoked_at for key in keys.all()):
                    warn(f"{name} has a key already. `caselore keys create` makes another.")
                else:
                    yield {"name": name, "role": role, "key": keys.create(name, role=role)[0]}


def _next_steps(lore: "Caselore", model: LlmSettings | None) -> dict[str, str]:
    """Each command, with what it does."""
    # The default home depends on the working folder, so every command names this one.
    home = f"--home {shlex.quote(str(lore.home))}"
    steps = {}
    if model and lacks_key(model):
        steps[f"export {KEY_VARIABLE}=..."] = "Give the provider's key, which is never stored"
    if model:
        steps[f"caselore llm check {home}"] = "See whether the model can be trusted"
    return steps | {
        f"caselore serve {home}": "Open the console",
        f"caselore schedule {home}": "Sync every night",
        f"caselore eval {home}": "Measure it on your solved tickets",
    }


def _show_ending(keys: Sequence[dict[str, str]], steps: dict[str, str]) -> None:
    if keys:
        say("\nCopy these keys now; they cannot be shown again.\n", bold=True)
        print_table(("Name", "Role", "Key"), [list(key.values()) for key in keys])
    say("\nNext steps", bold=True)
    for command, purpose in steps.items():
        say(f"  {purpose}:\n    {command}")
