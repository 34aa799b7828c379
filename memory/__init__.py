"""Conversations, long-term memory and the query log. Private."""
