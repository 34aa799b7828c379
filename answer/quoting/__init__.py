"""Answering in the articles' own words, with no language model."""
