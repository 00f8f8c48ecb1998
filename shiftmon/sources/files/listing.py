"""Which files a path stands for, on disk or in S3."""

import glob
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

from shiftmon.config import SourceConfig
from shiftmon.errors import DataError
from shiftmon.sources.files import s3
from shiftmon.sources.files.decoding import FILE_FORMATS

_FORMATS = {suffix: name for name, kind in FILE_FORMATS.items() for suffix in kind.suffixes}
_SUFFIX = re.compile(r"\.(\w+?)(?:\.(gz|bz2|zst))?$")
_DATE_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_/]?([01]\d)(?:[-_/]?([0-3]\d))?(?!\d)")
_UNFINISHED = (".tmp", ".part", ".partial", ".crc")


@dataclass(frozen=True)
class File:
    path: str
    size: int
    modified: float
    tag: str = ""
    """Tells two versions apart where size and time may not: S3's ETag."""

    @property
    def remote(self) -> bool:
        return self.path.startswith("s3://")

    @property
    def compression(self) -> str | None:
        match = _SUFFIX.search(self.path.lower())
        return {"gz": "gzip", "bz2": "bz2", "zst": "zstd"}.get(match[2]) if match else None


class NothingThere(DataError):
    """The folder or file that a path names does not exist."""


def list_files(source: SourceConfig) -> list[File]:
    """The source's files, oldest first. A folder or a glob may have none yet."""
    path = source.path
    assert path is not None
    try:
        found = s3.listing(source) if path.startswith("s3://") else _local_listing(path)
    except FileNotFoundError:
        raise NothingThere(f"{path}: no such file or folder; check the path") from None
    except OSError as error:
        raise DataError(f"{path}: cannot be listed ({error.strerror or error}); check the access") from None
    files = [File(*facts) for below, facts in found if _is_data(below, source)]
    return sorted(files, key=lambda file: (file.modified, file.path))


def some_files(source: SourceConfig) -> list[File]:
    if files := list_files(source):
        return files
    raise DataError(f"{source.path}: no Parquet, CSV, JSON or Excel file is there; check the path")


def format_of(file: File, source: SourceConfig) -> str:
    if kind := source.format or _format_by_name(file.path):
        return kind
    raise DataError(f"the name does not tell the format; set `format` to one of {', '.join(FILE_FORMATS)}")


def partition_of(file: File, source: SourceConfig, time: str | None = None) -> dict[str, str]:
    """Hive's key=value folders below the part of the path that all files share, and `time` by `time_from`."""
    shared = len(Path(re.split(r"[*?[]", source.path or "")[0] + "x").parts) - 1
    folders = (folder.partition("=") for folder in Path(file.path).parent.parts[shared:])
    values = {unquote(key): unquote(value) for key, equals, value in folders if key and equals}
    return values | ({time: _time_of(file, source)} if time and source.time_from else {})


def _time_of(file: File, source: SourceConfig) -> str:
    if source.time_from == "modified":
        return datetime.fromtimestamp(file.modified, UTC).isoformat()
    if dates := _DATE_IN_NAME.findall(file.path):
        return "-".join(part or "01" for part in dates[-1])
    raise DataError("`time_from` is name, but the name has no date such as 2024-03-14; rename the file")


@contextmanager
def on_disk(file: File, source: SourceConfig) -> Iterator[str]:
    """A local path with the file's content."""
    if not file.remote:
        yield file.path
        return
    with TemporaryDirectory(prefix="shiftmon-") as folder:
        s3.download(source, file.path, Path(folder, "object"))
        yield str(Path(folder, "object"))


def _format_by_name(path: str) -> str | None:
    match = _SUFFIX.search(path.lower())
    return _FORMATS.get(match[1]) if match else None


def _is_data(below: str, source: SourceConfig) -> bool:
    """`below` is the path from the folder that was searched, and empty for a file that was named."""
    if not below:
        return True
    # Writers keep markers and unfinished files under such names.
    hidden = any(part.startswith((".", "_", "~$")) and "=" not in part for part in Path(below).parts)
    if hidden or below.endswith(_UNFINISHED):
        return False
    suffix = Path(below).suffix
    asked_for = bool(suffix) and str(source.path).endswith(suffix)
    return asked_for or bool(source.format) or (suffix != ".txt" and bool(_format_by_name(below)))


def _local_listing(path: str) -> list[tuple[str, tuple[Any, ...]]]:
    # The part that exists is taken as it stands, so a folder may have brackets in its name.
    root = next(folder for folder in (Path(path), *Path(path).parents) if folder.exists())
    pattern = Path(path).relative_to(root).parts
    if pattern and not glob.has_magic(pattern[0]):
        raise FileNotFoundError(path)
    if root.is_file():
        return [("", (path, (facts := root.stat()).st_size, facts.st_mtime))]
    os.scandir(root).close()  # glob would take a folder that may not be read for an empty one
    names = glob.glob(str(Path(*pattern or ["**"])), root_dir=root, recursive=True)  # noqa: PTH207
    found = {}
    while names:
        name = names.pop()
        try:
            facts = (root / name).stat()
        except FileNotFoundError:  # renamed since it was listed
            continue
        if stat.S_ISREG(facts.st_mode):
            found[name] = (str(root / name), facts.st_size, facts.st_mtime)
        elif stat.S_ISDIR(facts.st_mode) and pattern and "**" not in pattern:
            names += [f"{name}/{child.name}" for child in (root / name).iterdir()]
    return list(found.items())
