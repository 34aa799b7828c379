"""Checking what a language model wrote against the articles that it cites."""
