"""Embedding and whole ingests, against sentence-transformers in float32."""

import json
import shutil
import time
from collections.abc import Iterator
from statistics import mean

import ir_measures

from benchmarks.public_sets import PublicSet, write_lines
from benchmarks.speed.measuring import CASELORE, Figure, Setup, run
from caselore import Caselore
from caselore.core.settings.retrieval import EmbeddingSettings
from caselore.ingest.embed import BATCH
from caselore.models.encoder import load_encoder
from caselore.retrieval.rerank import headed_text

_DOCUMENTS = 2000  # each gives at least one chunk
_BASELINE_BATCHES = (8, 32)


def speed(setup: Setup) -> Iterator[Figure]:
    home = setup.work / "whole" / "home"
    load_encoder(EmbeddingSettings())  # exporting happens once per machine, so it is not timed
    shutil.rmtree(home, ignore_errors=True)
    documents = setup.corpus.corpus()
    sample = documents[:: max(1, len(documents) // _DOCUMENTS)]
    corpus = write_lines(home.with_name("corpus.jsonl"), sample)
    ingest = run(CASELORE, "ingest", corpus, "--home", home, "--json", watch_memory=True)
    texts = list(dict.fromkeys(map(headed_text, Caselore(home).export())))
    name = f"{json.loads(ingest.output)['embedded']:,} chunks"
    yield Figure(f"Whole ingest, {name}", "s", ingest.seconds, baseline_seconds(texts), 2)
    yield Figure(f"Peak memory, ingest of {name}", "MB", ingest.peak_mb)


def own_seconds(texts: list[str]) -> float:
    encoder = load_encoder(EmbeddingSettings())
    encoder.embed_documents(texts[:2])
    started = time.perf_counter()
    for start in range(0, len(texts), BATCH):
        encoder.embed_documents(sorted(texts[start : start + BATCH], key=len, reverse=True))
    return time.perf_counter() - started


def baseline_seconds(texts: list[str]) -> float:
    """`encode` alone, at the better of two batch sizes. Importing and loading are not timed."""
    import torch
    from sentence_transformers import SentenceTransformer

    name = EmbeddingSettings().model
    model = SentenceTransformer(name, device="cpu", model_kwargs={"dtype": torch.float32})
    model.encode(texts[:2])

    def seconds(some: list[str], batch_size: int) -> float:
        started = time.perf_counter()
        model.encode(some, batch_size=batch_size)
        return time.perf_counter() - started

    return seconds(texts, min(_BASELINE_BATCHES, key=lambda size: seconds(texts[:64], size)))


def precision(setup: Setup) -> Iterator[Figure]:
    for public in setup.labelled:
        homes = [
            public.ingested(setup.work / runtime, embedding={"runtime": runtime})
            for runtime in ("float32", "int8")
        ]
        for mode in ("vector", "hybrid"):
            exact, quantised = (ndcg(public, rankings(lore, public, mode)) for lore in homes)
            name = f"nDCG@10 lost to int8, {public.folder.name}, {mode}"
            yield Figure(name, "", exact - quantised, target=0.005)


def rankings(lore: Caselore, public: PublicSet, mode: str) -> dict[str, list[str]]:
    return {
        query["_id"]: [hit.doc_id for hit in lore.search(query["text"], mode=mode)]
        for query in public.labelled_queries()
    }


def ndcg(public: PublicSet, ranked: dict[str, list[str]]) -> float:
    scores = {q: {doc: -float(n) for n, doc in enumerate(docs)} for q, docs in ranked.items()}
    return mean(
        m.value for m in ir_measures.iter_calc([ir_measures.nDCG @ 10], public.gains(), scores)
    )
