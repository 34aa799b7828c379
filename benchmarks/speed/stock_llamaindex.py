"""The baseline: LlamaIndex's default splitter, BM25Retriever, and reciprocal rank fusion.

Its imports and model loading are not timed.
"""

import json
import sys
import time
from pathlib import Path
from statistics import median

import torch
from llama_index.core import Document, Settings, VectorStoreIndex
from llama_index.core.llms import MockLLM
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.retrievers import QueryFusionRetriever
from llama_index.embeddings.huggingface import HuggingFaceEmbedding
from llama_index.retrievers.bm25 import BM25Retriever

DEPTH = 30

corpus, queries = ([*map(json.loads, Path(f).read_bytes().splitlines())] for f in sys.argv[1:3])
Settings.llm = MockLLM()
# The default encoder's checkpoint asks for bfloat16, which would slow the baseline on a CPU.
Settings.embed_model = HuggingFaceEmbedding(sys.argv[3], model_kwargs={"dtype": torch.float32})

started = time.perf_counter()
documents = [Document(id_=d["_id"], text=f"{d['title']}\n{d['text']}".strip()) for d in corpus]
nodes = SentenceSplitter().get_nodes_from_documents(documents)
retriever = QueryFusionRetriever(
    [
        VectorStoreIndex(nodes).as_retriever(similarity_top_k=DEPTH),
        BM25Retriever.from_defaults(nodes=nodes, similarity_top_k=DEPTH),
    ],
    similarity_top_k=DEPTH,
    num_queries=1,
    mode="reciprocal_rerank",
    use_async=False,
)
ingest_seconds = time.perf_counter() - started

rankings, times = {}, []
for query in queries:
    started = time.perf_counter()
    found = retriever.retrieve(query["text"])
    times.append(time.perf_counter() - started)
    rankings[query["_id"]] = list(dict.fromkeys(hit.node.ref_doc_id for hit in found))[:10]
result = {"ingest_seconds": ingest_seconds, "query_ms": 1000 * median(times), "rankings": rankings}
print(json.dumps(result))
