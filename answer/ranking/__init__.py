"""Ranking articles for a request, and the confidence in the first."""
