"""What a Dask worker runs. It is sent bytes and texts, and needs no folder and no home."""

import threading
from collections import deque
from collections.abc import Sequence
from typing import Any

from caselore.core.documents import Reading
from caselore.core.errors import CaseloreError, ModelError
from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.core.vectors import Floats
from caselore.ingest.isolation import read_files
from caselore.ingest.jobs import FileJob
from caselore.models.encoder import load_encoder

_this_thread = threading.local()


class Parcel:
    """Prefect and Dask print and search the values that they know. This one they do not."""

    def __init__(self, content: Any) -> None:
        self.content = content


def carry_out(work: Parcel) -> Parcel:
    """An error travels as a result, which keeps its message out of every log on the way."""
    try:
        return Parcel(work.content())
    except CaseloreError as error:
        return Parcel(type(error)(f"On a Dask worker: {error}"))
    except Exception as error:  # noqa: BLE001 - raised by the process that asked
        cause = f"{type(error).__name__}: {error}"
        return Parcel(CaseloreError(f"A Dask worker failed ({cause}). Check its installation."))


def read_batch(jobs: Sequence[FileJob]) -> list[Reading]:
    """One reading process serves all of a thread's batches: its parsers take seconds to load."""
    if not hasattr(_this_thread, "reader"):
        waiting: deque[FileJob] = deque()
        _this_thread.reader = waiting, read_files(iter(waiting.popleft, None))
    waiting, readings = _this_thread.reader
    waiting.extend(jobs)
    try:
        return [next(readings)[1] for _ in jobs]
    except BaseException:
        del _this_thread.reader
        raise


def embed_batch(embedding: EmbeddingSettings, identity: str, texts: Sequence[str]) -> Floats:
    for fresh in (False, True):  # loaded once, unless the model has changed since
        encoder = load_encoder(embedding, fresh=fresh)
        if encoder.identity == identity:
            return encoder.embed_documents(texts)
    raise ModelError(
        f"its copy of {embedding.model} differs from this machine's; give both the same files."
    )
