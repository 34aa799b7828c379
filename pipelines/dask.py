"""Reading and embedding on a Dask cluster. Workers need no home; this process alone writes."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

from caselore.core.documents import Reading
from caselore.core.errors import CaseloreError, ModelError
from caselore.core.settings.operations import IngestSettings
from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.core.vectors import Floats
from caselore.ingest.read import read_files
from caselore.ingest.readers.job import FileJob
from caselore.models.encoder import load_encoder
from caselore.pipelines.prefect.client import is_loopback

if TYPE_CHECKING:
    from distributed import Client, Future

_this_thread = threading.local()


class Parcel:
    """An opaque wrapper, so that Prefect and Dask neither log nor walk the team's text."""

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


_FILES_A_BATCH = 16
_BYTES_A_BATCH = 4 * 2**20
_TRANSFER_SECONDS = 600  # a transfer that is cut off starts again from its beginning
_BATCHES_A_THREAD = 2  # in flight, so that no worker waits and memory stays bounded


class ClusterError(CaseloreError):
    """A Dask cluster that cannot do the work just now."""

    code = "cluster_unavailable"


class ClusterWorkers:
    """It connects for the first batch, so an unchanged run needs neither Dask nor the cluster."""

    def __init__(self, settings: IngestSettings, *, in_flow: bool) -> None:
        self._in_flow = in_flow  # if not, Prefect is never loaded
        self._address, self._patience = settings.dask_scheduler or "", settings.dask_wait_seconds
        self._open = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def read(self, jobs: Iterable[FileJob]) -> Iterator[Reading]:
        for readings in self._map("read-batch", read_batch, _batched(jobs)):
            yield from readings

    def embed(
        self, embedding: EmbeddingSettings, batches: Iterable[Sequence[str]]
    ) -> Iterator[Floats]:
        work = partial(embed_batch, embedding, load_encoder(embedding).identity)
        return self._map("embed-batch", work, batches)

    def _map(self, name: str, work: Callable[[Any], Any], batches: Iterable[Any]) -> Iterator[Any]:
        flying: deque[Future[Parcel]] = deque()
        for batch in batches:
            flying.append(self._submit(name, Parcel(partial(work, batch))))
            while len(flying) > _BATCHES_A_THREAD * self._threads():
                yield self._result(flying.popleft())
        while flying:
            yield self._result(flying.popleft())

    def _submit(self, name: str, parcel: Parcel) -> "Future[Parcel]":
        work = self._as_task(name) if self._in_flow else carry_out
        future: Future[Parcel] = self._client.submit(work, parcel, pure=False)
        return future

    def _as_task(self, name: str) -> Callable[..., Any]:
        """A batch can be a recorded task only if the workers can reach the flow's server."""
        from prefect import Task
        from prefect.cache_policies import NO_CACHE
        from prefect.settings import get_current_settings

        if is_loopback(get_current_settings().api.url or "") and not is_loopback(self._address):
            return carry_out
        return Task(carry_out, name=name, cache_policy=NO_CACHE, persist_result=False)

    def _result(self, future: "Future[Parcel]") -> Any:
        from distributed import wait

        last_worker_seen = time.monotonic()
        while True:
            try:
                with self._client.as_current():
                    wait(future, timeout=1)
                parcel: Parcel = future.result(timeout=_TRANSFER_SECONDS)
                break
            except TimeoutError:
                if self._threads():
                    last_worker_seen = time.monotonic()
                elif time.monotonic() - last_worker_seen > self._patience:
                    raise self._error("has no workers") from None
            except Exception as error:
                raise self._error(f"lost a batch ({type(error).__name__})") from error
        if isinstance(parcel.content, CaseloreError):
            raise parcel.content
        return parcel.content

    def _threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except (OSError, RuntimeError) as error:
            raise self._error("stopped answering") from error

    @cached_property
    def _client(self) -> "Client":
        try:
            from distributed import Client

            connect: Callable[..., Client] = Client
            if self._in_flow:
                from prefect_dask.client import PrefectDaskClient

                connect = PrefectDaskClient
        except ModuleNotFoundError as error:
            raise CaseloreError(
                "ingest.dask_scheduler needs Dask; run: pip install 'caselore[dask]'"
            ) from error
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            client = connect(self._address, timeout=self._patience, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise self._error("cannot be reached") from error
        self._open.callback(client.close)
        return client

    def _error(self, what: str) -> ClusterError:
        return ClusterError(
            f"The Dask cluster at {self._address} {what}. Check that it runs, with this version of "
            "Caselore on every worker, or unset ingest.dask_scheduler. What was embedded is kept."
        )


def _batched(jobs: Iterable[FileJob]) -> Iterator[list[FileJob]]:
    batch: list[FileJob] = []
    for job in jobs:
        batch.append(job)
        if len(batch) == _FILES_A_BATCH or sum(len(j.data) for j in batch) >= _BYTES_A_BATCH:
            yield batch
            batch = []
    if batch:
        yield batch
