"""A whole ingest on Dask, from one worker to eight.

Each worker's encoder waits instead of computing, as long as two cores without VNNI take, so that
one small machine can stand for eight. Everything else is real, and shares this machine's cores.
"""

import json
import shutil
import time
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.public_sets import write_lines
from benchmarks.speed.measuring import CASELORE, Figure, Setup, run
from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.core.vectors import Floats
from caselore.models.encoder import load_encoder
from caselore.models.onnx_model import OnnxModel

_DOCUMENTS = 5000
_SECONDS_A_CHUNK = 0.05
_WORKERS = (1, 2, 4, 8)
_SHARE_OF_LINEAR = 0.7


def measure(setup: Setup) -> Iterator[Figure]:
    from distributed import Client, LocalCluster

    place = setup.work / "cluster"
    documents = setup.corpus.corpus()
    corpus = write_lines(place / "corpus.jsonl", documents[:: len(documents) // _DOCUMENTS or 1])
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    alone = None
    for workers in _WORKERS:
        shutil.rmtree(place / "home", ignore_errors=True)
        with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
            client.run(_script_the_encoder)
            scheduler = f"CASELORE_INGEST__DASK_SCHEDULER={cluster.scheduler_address}"
            flags = ("--home", place / "home", "--json")
            done = run("env", scheduler, CASELORE, "ingest", corpus, *flags)
        alone = alone or done.seconds
        name = f"{json.loads(done.output)['embedded']:,} chunks on {workers} of Dask's workers"
        yield Figure(name, "s", done.seconds, alone, _SHARE_OF_LINEAR * workers)


def _script_the_encoder() -> None:
    """It also loads what a worker that has run before would have loaded."""
    import caselore.pipelines.dask  # noqa: F401

    size = load_encoder(EmbeddingSettings()).embed_queries(["Ready?"]).shape[1]

    def wait(_: OnnxModel, texts: Sequence[str]) -> Floats:
        time.sleep(_SECONDS_A_CHUNK * len(texts))
        return np.random.default_rng().random((len(texts), size), np.float32) - 0.5

    OnnxModel.run = wait
