"""Loaders for labelled question sets."""
