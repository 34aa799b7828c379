"""Who does the two heavy jobs of an ingest: this machine, or a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from caselore.core.documents import Reading
from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.core.vectors import Floats
from caselore.ingest.isolation import read_files
from caselore.ingest.jobs import FileJob
from caselore.models.encoder import load_encoder


class Workers(Protocol):
    """Both methods take their input lazily, and give one result for each input, in order."""

    def read(self, jobs: Iterable[FileJob]) -> Iterator[Reading]: ...

    def embed(
        self, embedding: EmbeddingSettings, batches: Iterable[Sequence[str]]
    ) -> Iterator[Floats]: ...


class LocalWorkers:
    def read(self, jobs: Iterable[FileJob]) -> Iterator[Reading]:
        return (reading for _, reading in read_files(jobs))

    def embed(
        self, embedding: EmbeddingSettings, batches: Iterable[Sequence[str]]
    ) -> Iterator[Floats]:
        return (load_encoder(embedding).embed_documents(batch) for batch in batches)
