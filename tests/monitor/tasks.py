"""Tasks for worker processes. This module imports little, so that they start quickly."""

import os
import signal
import time
from pathlib import Path

from shiftmon.errors import DataError


def sleep(seconds, started=None):
    if started:
        Path(started).write_text(str(os.getpid()))
    time.sleep(seconds)
    return os.getpid()


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def threads():
    return os.environ["OMP_NUM_THREADS"]


def refuse(text):
    raise DataError(text)


def crash():
    class Unpicklable(Exception):
        pass

    raise Unpicklable("first line\nSELECT a row of the user's data")
