"""A real ingest of a large folder in which only the encoder's output is synthetic.

Embedding a million chunks takes hours on two cores, so each vector is a blend of two real ones
with a little noise. The encoder is still loaded and run, so that its memory is counted.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np

from caselore import Caselore
from caselore.core.garbage import collect_less_often
from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.core.vectors import Floats, unit_length
from caselore.ingest.read import LocalWorkers
from caselore.models.encoder import load_encoder


def ingest(folder: Path, home: Path, real_home: Path) -> None:
    vectors = Caselore(real_home)._context.knowledge.snapshot.vectors
    real, random = vectors.read(range(vectors.size)), np.random.default_rng(0)

    def embed(
        _: object, embedding: EmbeddingSettings, batches: Iterable[Sequence[str]]
    ) -> Iterator[Floats]:
        for number, batch in enumerate(batches):
            if number < 2:
                load_encoder(embedding).embed_documents(batch)
            first, second = real[random.integers(len(real), size=(2, len(batch)))]
            noise = random.normal(scale=0.005, size=first.shape)
            yield unit_length(first + 0.5 * second + noise)

    with patch.object(LocalWorkers, "embed", embed):
        Caselore(home).ingest(folder)


if __name__ == "__main__":
    collect_less_often()  # as the command does
    ingest(*map(Path, sys.argv[1:]))
