"""Caselore and its baselines, side by side in one run. docs/benchmarks.md gives the method."""
