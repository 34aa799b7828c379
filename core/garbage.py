"""Tuning Python's garbage collector, in Caselore's own processes alone."""

import gc


def collect_less_often() -> None:
    """By default it takes a quarter of the time that Prefect, RAGAS or torch need to load."""
    gc.set_threshold(50_000)
