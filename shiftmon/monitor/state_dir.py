"""The folder that holds a daemon's state. It holds baseline rows, so only its owner may enter."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from shiftmon.errors import ConfigError

_ABANDONED_SECONDS = 3600


def make_private(state_dir: Path) -> None:
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"state_dir: cannot make {state_dir} ({error.strerror}); choose another") from None
    if not os.access(state_dir, os.W_OK):
        raise ConfigError(f"state_dir: cannot write to {state_dir}; change its owner, or choose another")
    # A folder that holds other things, or another user's volume, keeps its mode. What shiftmon puts in it
    # is private all the same.
    if not any(state_dir.iterdir()):
        with suppress(PermissionError):
            state_dir.chmod(0o700)


@contextmanager
def locked(state_dir: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however it ends."""
    make_private(state_dir)
    try:
        held = FileLock(state_dir / "lock", mode=0o600).acquire(blocking=False)
    except Timeout:
        raise ConfigError(
            f"another shiftmon is running on {state_dir}; stop it, or choose another state_dir"
        ) from None
    with held:
        yield


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file in a monitor's folder under `state_dir`, so that no reader sees a part of it."""
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, exist_ok=True)
    for other in path.parent.glob(".partial*"):
        with suppress(FileNotFoundError):
            if time.time() - other.stat().st_mtime > _ABANDONED_SECONDS:  # Its process was killed.
                other.unlink()
    # A name of its own, since `rebaseline` writes beside the daemon.
    partial = path.with_name(f".partial-{uuid4().hex}")
    try:
        partial.touch(mode=0o600)
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
