"""Waiting for another process or thread."""

import time


def wait_until(condition, seconds, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "The condition was never met."
        time.sleep(pause)
    return found
