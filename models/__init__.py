"""Encoders, rerankers and language model clients. Private."""
