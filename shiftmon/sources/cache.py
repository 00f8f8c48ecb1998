"""The folder that holds indexes of files and parsed copies. All of it can be made again."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

_UNUSED = timedelta(days=7)
_LEFT_BEHIND = timedelta(days=1)
"""Scratch files of this age are those of a process that was killed."""


class Cache:
    """In `folder`, or where this process may not write there, in a temporary folder that ends with it."""

    def __init__(self, folder: Path) -> None:
        # A cluster's worker may have no right to the daemon's folder.
        nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))  # noqa: PTH110
        if not os.access(nearest, os.W_OK | os.X_OK):
            folder = Path(_folder_of_this_process().name)
        self.folder, self.copies, self._scratch = folder, folder / "copies", folder / "scratch"
        # It holds raw rows. With parents=True, the folders above would not get the mode.
        for each in (*reversed(folder.parents), folder, self.copies, self._scratch):
            if not each.is_dir():
                each.mkdir(mode=0o700, exist_ok=True)

    @staticmethod
    @contextmanager
    def temporary() -> Iterator["Cache"]:
        with TemporaryDirectory(prefix="shiftmon-") as folder:
            yield Cache(Path(folder))

    def load(self, name: str) -> Any:
        try:
            return json.loads((self.folder / f"{name}.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return {}

    def save(self, name: str, content: Any) -> None:
        draft = self._scratch / f"{uuid4()}.tmp"
        draft.write_text(json.dumps(content), encoding="utf-8")
        draft.replace(self.folder / f"{name}.json")

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Not in /tmp, which may be memory."""
        _delete_older(self._scratch, _LEFT_BEHIND)
        with TemporaryDirectory(dir=self._scratch) as folder:
            yield Path(folder)

    def delete_unused(self) -> None:
        """Delete the copies that nobody has used of late."""
        _delete_older(self.copies, _UNUSED)


@cache
def _folder_of_this_process() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="shiftmon-")


def _delete_older(folder: Path, age: timedelta) -> None:
    for path in folder.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > age.total_seconds():
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def fingerprint(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
