"""Labelled questions from tickets, feedback, articles and sheets."""
