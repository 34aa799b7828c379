"""The stored questions that a language model wrote from articles."""

from collections.abc import Iterable
from pathlib import Path

from caselore.core.files import read_state, write_state
from caselore.core.home import Home
from caselore.datasets.labelled.questions import LabelledQuestion


def load_generated(home: Home) -> list[LabelledQuestion]:
    return [
        LabelledQuestion(
            id=f"generated:{doc_id}", text=text, relevant={doc_id: 1}, origin="generated"
        )
        for doc_id, text in _stored(home).items()
    ]


def add_generated(home: Home, doc_id: str, question: str) -> None:
    _file(home).parent.mkdir(exist_ok=True)
    write_state(_file(home), {"questions": {**_stored(home), doc_id: question}})


def remove_generated(home: Home, doc_ids: Iterable[str]) -> None:
    stored = _stored(home)
    if gone := stored.keys() & doc_ids:
        kept = {doc_id: text for doc_id, text in stored.items() if doc_id not in gone}
        write_state(_file(home), {"questions": kept})


def _file(home: Home) -> Path:
    return home.path / "labels" / "generated.json"


def _stored(home: Home) -> dict[str, str]:
    return dict(read_state(_file(home)).get("questions", {}))
