"""Snapshots, BM25, vectors, fusion and reranking. Private."""
