"""Trying a language model on built-in tickets, to see whether it can be trusted."""
