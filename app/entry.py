"""Where the `caselore` command starts. It imports nothing slow, so Ctrl-C is quiet from the start.

A KeyboardInterrupt does not always arrive as one. Raised while a library loads, it can come out as
an ImportError, or be printed and dropped. So the signal itself is watched for.
"""

import os
import signal
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from caselore.core.garbage import collect_less_often

INTERRUPTED = 130  # the shell's code for a program that Ctrl-C ended


def main() -> None:
    collect_less_often()
    signals, noting = os.pipe()
    os.set_blocking(signals, False)
    os.set_blocking(noting, False)
    signal.set_wakeup_fd(noting, warn_on_full_buffer=False)
    sys.unraisablehook = _interrupt_again
    try:
        from caselore.cli import main as run

        run()
    except KeyboardInterrupt:
        _leave()
    except BaseException as error:
        # A command that handles Ctrl-C, such as `serve` or `chat`, keeps its own exit code.
        is_handled = isinstance(error, SystemExit) and error.code != INTERRUPTED
        with suppress(BlockingIOError):
            if not is_handled and signal.SIGINT in os.read(signals, 4096):
                _leave()
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # only libraries' exit hooks are left to run


def _leave() -> NoReturn:
    """Exit without waiting for threads. Our own clean-up ran as the stack unwound."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(INTERRUPTED)


def _interrupt_again(dropped: "sys.UnraisableHookArgs") -> None:
    if isinstance(dropped.exc_value, KeyboardInterrupt):  # it was raised in a finaliser
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
    else:
        sys.__unraisablehook__(dropped)
