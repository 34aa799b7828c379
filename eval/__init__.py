"""Metrics, comparison, tuning, gaps and reports. Private."""
