"""Reading a labelled set in BEIR layout, and keeping an ingested home for it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from caselore import Caselore


def read_lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]


def write_lines(file: Path, rows: list[dict[str, Any]]) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


@dataclass(frozen=True)
class PublicSet:
    folder: Path

    def corpus(self) -> list[dict[str, Any]]:
        """Ids, titles and text only: other fields can give labels away."""
        rows = read_lines(self.folder / "corpus.jsonl")
        return [{key: row.get(key, "") for key in ("_id", "title", "text")} for row in rows]

    def queries(self) -> list[dict[str, Any]]:
        return read_lines(self.folder / "queries.jsonl")

    def gains(self) -> dict[str, dict[str, int]]:
        """The first split's labels, by query id and then by document id."""
        splits = [self.folder / "qrels" / f"{name}.tsv" for name in ("test", "dev", "train")]
        gains: dict[str, dict[str, int]] = {}
        for line in next(f for f in splits if f.exists()).read_text().splitlines()[1:]:
            query, document, gain = line.split("\t")
            gains.setdefault(query, {})[document] = int(gain)
        return gains

    def labelled_queries(self) -> list[dict[str, Any]]:
        gains = self.gains()
        return [query for query in self.queries() if query["_id"] in gains]

    def ingested(self, homes: Path, **settings: dict[str, Any]) -> Caselore:
        place = homes / self.folder.name
        lore = Caselore(place / "home", settings={"log": {"enabled": False}, **settings})
        lore.ingest(write_lines(place / "corpus.jsonl", self.corpus()))
        return lore
