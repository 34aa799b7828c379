"""The process behind `ingest.read.read_files`: pickled jobs in, pickled readings out."""

import ctypes
import logging
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from caselore.core.garbage import collect_less_often
from caselore.ingest.readers import formats, read_file

_PR_SET_PDEATHSIG = 1


def serve() -> None:
    collect_less_often()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the replies
    logging.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then stops us
    _tie_to_parent()

    def send(message: object) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    @contextmanager
    def off_the_clock() -> Iterator[None]:
        send(True)
        yield
        send(False)

    formats.while_importing = off_the_clock
    while True:
        try:
            job = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        send(False)
        send(read_file(job))
        del job


def _tie_to_parent() -> None:
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    if sys.platform == "linux":
        # The kernel can end us even while a stuck parser keeps that thread from running.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        with suppress(OSError):  # when memory runs out, lose this process and not the ingest
            Path("/proc/self/oom_score_adj").write_text("1000", encoding="ascii")


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
