"""Which labelled set a command means, and reading it against the team's knowledge."""

from pathlib import Path

from caselore.core.errors import CaseloreError
from caselore.core.home import Home
from caselore.core.settings import Settings
from caselore.datasets.labelled.archives import is_address
from caselore.datasets.labelled.questions import LabelledSet, NoLabelsError
from caselore.datasets.labelled.sheet import read_sheet
from caselore.eval.catalogue import catalogue_of
from caselore.eval.labels.matching import match_labels
from caselore.eval.labels.mining import MINED, mine_labels
from caselore.retrieval.knowledge import Knowledge


def locate(home: Home, settings: Settings, given: str | None) -> str:
    """MINED, an address, or the full path of something that exists."""
    chosen = given or settings.quality.dataset or MINED
    if chosen == MINED or is_address(chosen):
        return chosen
    path = ((Path() if given else home.path) / Path(chosen).expanduser()).resolve()
    if not path.exists():
        advice = "give a file of questions or a BEIR set" if given else "correct quality.dataset"
        raise CaseloreError(f"{path} does not exist; {advice}.")
    return str(path)


def is_public_set(location: str) -> bool:
    """Whether it brings its own documents."""
    if location == MINED:
        return False
    return is_address(location) or Path(location).is_dir() or location.lower().endswith(".zip")


def team_labels(home: Home, settings: Settings, knowledge: Knowledge, location: str) -> LabelledSet:
    if is_public_set(location):
        raise CaseloreError(
            f"{location} is a folder or a public set, and says nothing of your own articles; "
            f'name a file of questions, or "{MINED}".'
        )
    catalogue = catalogue_of(knowledge)
    if location == MINED:
        return mine_labels(home, settings, knowledge, catalogue)
    return match_labels(Path(location).name, read_sheet(Path(location)), catalogue)


def require_questions(labels: LabelledSet) -> None:
    if labels.answerable:
        return
    if labels.name == MINED:
        raise NoLabelsError(
            "No solved ticket links to an article, and no rep has marked a right answer yet. "
            "Ingest your tickets, run `caselore labels --generate 50`, or give a spreadsheet "
            "with the columns question and article."
        )
    if labels.unmatched:
        first = labels.unmatched[0]
        raise CaseloreError(
            f"No question in {labels.name} names a live document. {first.place}: “{first.name}” "
            f"{first.reason} Name each article by its id, path, link or title."
        )
    raise NoLabelsError(f"{labels.name} holds no question with a right document. Add some.")
