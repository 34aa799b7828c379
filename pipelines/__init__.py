"""The sequence of each run, and its Prefect flows and schedules. Private."""
