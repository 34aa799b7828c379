"""The set-ups that a backtest compares, and the tokens that they will take."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from caselore.answer import prompts
from caselore.answer.retrieve import SHORTLIST
from caselore.core.decoding import decode_text
from caselore.core.errors import UsageError
from caselore.core.records import MODES
from caselore.core.settings import Settings
from caselore.eval.backtest import rubric
from caselore.eval.backtest.results import SolvedTicket
from caselore.eval.bench import Bench
from caselore.eval.results import Record
from caselore.eval.wording import counted
from caselore.models.llm import is_configured, judge_settings

_CHOICES = f"quoted, model=NAME, guidance=FILE or search={'|'.join(MODES)}"
_CHARACTERS_PER_TOKEN = 4
# Tokens, beside the ticket and the articles. RAGAS's own prompts hold long examples.
_LISTED_ARTICLE, _DRAFT, _RUBRIC, _RAGAS_PROMPT = 85, 250, 900, 1000
_ARTICLES_READ, _MOST_READ = 2, 5000


@dataclass(frozen=True)
class Setup:
    name: str
    settings: Settings

    @property
    def has_model(self) -> bool:
        return is_configured(self.settings.llm)


def setups_of(settings: Settings, compare: Sequence[str]) -> list[Setup]:
    """The settings in use, and each variant of them, such as "quoted,search=bm25"."""
    setups = [Setup(str(settings.llm.model) if is_configured(settings.llm) else "quoted", settings)]
    for given in compare:
        changed, names = settings, []
        for part in given.split(","):
            key, _, value = part.strip().partition("=")
            changed = _changed(changed, key, value)
            names.append(f"{key}={Path(value).name}" if key == "guidance" else part.strip())
        setup = Setup(", ".join(names), changed)
        if "guidance=" in given and not setup.has_model:
            raise UsageError(
                "Only a language model reads guidance. Name one with `caselore setup`."
            )
        if any(_is_same(setup, other) for other in setups):
            raise UsageError(f"“{given}” is in use already, or is given twice. Leave it out.")
        setups.append(setup)
    return setups


def _changed(settings: Settings, key: str, value: str) -> Settings:
    if key == "quoted" and not value:
        table, change = "llm", {"model": "none"}
    elif key == "model" and value:
        table, change = "llm", {"model": value}
    elif key == "guidance" and value:
        table, change = "answer", {"guidance": decode_text(Path(value).expanduser().read_bytes())}
    elif key == "search" and value in MODES:
        table, change = "search", {"mode": value}
    else:
        raise UsageError(f"A set-up to compare is {_CHOICES}, or several with commas between.")
    return settings.model_copy(update={table: getattr(settings, table).model_copy(update=change)})


def _is_same(one: Setup, other: Setup) -> bool:
    if one.has_model or other.has_model:
        return one.settings == other.settings
    return one.settings.search == other.settings.search


@dataclass(frozen=True, kw_only=True)
class Estimate(Record):
    tickets: int
    setups: list[str]
    judge: str | None
    requests: int
    tokens: int
    message: str


def estimate(
    bench: Bench, tickets: Sequence[SolvedTicket], setups: Sequence[Setup], settings: Settings
) -> Estimate:
    """From the lengths of the tickets and their articles, as if every ticket got a draft."""
    writers, judge = sum(setup.has_model for setup in setups), judge_settings(settings)
    articles = sum(entry.kind == "article" for entry in bench.catalogue.values())
    listing = _LISTED_ARTICLE * min(SHORTLIST, articles)
    rules = _tokens(prompts.CHOOSE, prompts.WRITE_FOR_CUSTOMER, prompts.REVIEW)
    sizes = [_RUBRIC] * len(rubric.PLANTED) if judge else []
    for ticket in tickets if writers or judge else ():
        asked, reply = _tokens(ticket.question), _tokens(ticket.reply)
        article = _tokens(*(h.text for a in ticket.articles[:1] for h in bench.passages(a.doc_id)))
        read = min(_ARTICLES_READ * article, _MOST_READ)
        common = asked + _tokens(settings.answer.guidance) + rules // 3 + _DRAFT
        sizes += [common + listing, common + read, common + read] * writers
        if judge:
            cited = min(read, rubric.SOURCE_CHARACTERS // _CHARACTERS_PER_TOKEN)
            other = min(article, rubric.OTHER_CHARACTERS // _CHARACTERS_PER_TOKEN)
            both = asked + reply + _DRAFT
            sizes += [_RUBRIC + asked + reply + other]
            sizes += [_RUBRIC + both + cited, _RAGAS_PROMPT + both] * len(setups)
            sizes += [_RAGAS_PROMPT + both, _RAGAS_PROMPT + cited + _DRAFT] * writers
    tokens = round(sum(sizes), -3)
    work = f"A backtest of {counted(len(tickets), 'solved ticket')}"
    message = (
        f"{work} takes about {tokens:,} tokens in {len(sizes):,} requests, and more with a model "
        "that thinks. Requests that an earlier run made are not sent again."
        if sizes
        else f"{work} needs no language model, and spends no tokens."
    )
    return Estimate(
        tickets=len(tickets),
        setups=[setup.name for setup in setups],
        judge=judge.model if judge else None,
        requests=len(sizes),
        tokens=tokens,
        message=message,
    )


def _tokens(*texts: str) -> int:
    return sum(map(len, texts)) // _CHARACTERS_PER_TOKEN
