"""Real servers on loopback, started by the tests that need them."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest


def program(name, path=None):
    """The program's path. Skips the test where it is not installed, or fails it where CI requires it."""
    found = shutil.which(name) or (path and shutil.which(name, path=path))
    if found:
        return found
    if os.environ.get("SHIFTMON_REQUIRE_SERVERS"):
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=90):
    """Poll until `condition()` is truthy, and return what it gave."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s: {condition}"
        time.sleep(0.1)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(command, port, **options):
    """Run `command` for the length of the block, which starts once the port accepts connections."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
    process = subprocess.Popen([str(word) for word in command], **options)
    try:
        wait_for(lambda: listening(port) or process.poll() is not None)
        assert process.poll() is None, f"{command[0]} exited with status {process.returncode}"
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
