"""`demo`: the main job on invented data, in a home of its own."""

import os
import shlex
import shutil
import textwrap
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from caselore.cli.ask import show_answer
from caselore.cli.backtest import show_backtest
from caselore.cli.eval import show_evaluation, show_gaps
from caselore.cli.ingest import show_counts
from caselore.cli.output import say, showing_progress, warn
from caselore.core.home import Home, user_cache

_HELP_CENTRE = "https://help.fernwick.example/"
_TICKET = "Hi,\n\nI cannot sign in since upgrading the app. What should I do?\n\nThanks,\nSam"
_SAMPLES = {"answer_questions": 30, "backtest_tickets": 20}
_OFF_TOPIC = "Do we ship to Brazil?"

commands = typer.Typer()


@commands.command()
def demo(
    context: typer.Context,
    home: Annotated[
        Path | None,
        typer.Option("--home", metavar="DIR", help="A new folder to keep the demo's home in."),
    ] = None,
) -> None:
    """Try Caselore on an invented help centre. Your own home is never touched."""
    import caselore.datasets.labelled
    from caselore.api import Caselore
    from caselore.pipelines.prefect.flows import start_temporary_server

    # A team's settings could send the demo to their endpoints, their webhook or their Prefect.
    for name in [name for name in os.environ if name.startswith("CASELORE_") and "__" in name]:
        del os.environ[name]
    os.environ["PREFECT_API_URL"] = ""
    data = Path(caselore.datasets.labelled.__file__).parent.with_name("demo")
    place = user_cache() / "demo"
    shutil.rmtree(place, ignore_errors=True)
    data = shutil.copytree(data, place / "fernwick")
    # CASELORE_HOME names the team's own home, so only the flag counts.
    chosen = home or context.find_root().params.get("home")
    if chosen and not _suits_the_demo(Path(chosen).expanduser(), data):
        warn(f"{chosen} is in use, so the demo runs in {place / 'home'}. Name a new folder.")
        chosen = None
    lore = Caselore(chosen or place / "home", settings={"quality": _SAMPLES})

    _step("1. Ingest the help centre and tickets of Fernwick, an invented product (a Prefect flow)")
    start_temporary_server()
    import_module("caselore.eval.judge")  # RAGAS, for step 4, loads while that server starts
    with showing_progress(logged=False) as progress:
        ingest = partial(lore.ingest, prefect=True, progress=progress)
        results = [
            ingest(data / "articles", name="help", audience="public", base_url=_HELP_CENTRE),
            ingest(data / "tickets.csv"),
        ]
    for result in results:
        show_counts(result)
    _step("2. A ticket arrives, and Caselore drafts the reply from public articles")
    say(textwrap.indent(_TICKET, "> ", lambda _: True) + "\n", dim=True)
    show_answer(lore.ask(_TICKET, reply=True), is_draft=True)
    _step(f'3. A rep asks what no article covers: "{_OFF_TOPIC}"')
    show_answer(lore.ask(_OFF_TOPIC))
    _step("4. Compare BM25, vector and hybrid search (invented, model-labelled questions)")
    with showing_progress(logged=False) as progress:
        questions, articles = data / "questions.jsonl", {"kind": "article"}
        evaluation = lore.evaluate(
            questions, filter=articles, rerank=False, prefect=True, progress=progress
        )
    show_evaluation(evaluation)
    _step("5. Find the missing articles")
    show_gaps(lore.gaps(limit=3), examples=1)
    _step("6. Backtest: draft replies to the newest solved tickets, as each first arrived")
    with showing_progress(logged=False) as progress:
        backtest = lore.backtest(progress=progress)
    show_backtest(backtest)
    _step("Now with your own folder")
    say("  caselore setup    # asks where your articles and tickets are; or, step by step:")
    say("  caselore ingest path/to/articles --audience public")
    say('  caselore ask "Paste a question or a whole ticket"')
    say("  caselore ingest path/to/tickets.csv && caselore backtest")
    say("  caselore serve")
    quoted = shlex.quote(str(lore.home))
    say(f"\nTo see the console on the demo's data: caselore serve --home {quoted}")


def _suits_the_demo(folder: Path, data: Path) -> bool:
    """Whether it is new or empty, or a home whose only sources are the demo's."""
    from caselore.core.settings import load_settings

    if not folder.exists() or not any(folder.iterdir()):
        return True
    sources = load_settings(Home(folder).settings_file).sources.values()
    return bool(sources) and all(
        source.paths and all(Path(path).is_relative_to(data.resolve()) for path in source.paths)
        for source in sources
    )


def _step(title: str) -> None:
    say(f"\n== {title}\n", bold=True)
