"""Waiting for another process or thread."""

import time


def wait_until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "The condition was never met."
        time.sleep(0.1)
    return found
