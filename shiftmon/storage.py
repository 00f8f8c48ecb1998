"""A prepared baseline as one NumPy archive of plain arrays and JSON. Reading one runs no code from it."""

from typing import IO, Any
from zipfile import BadZipFile

import numpy as np

from shiftmon.errors import DataError
from shiftmon.shift.sample import Array

FORMAT = 1

Folders = dict[str, dict[str, Array]]


def write(file: IO[bytes], description: bytes, folders: Folders) -> None:
    arrays: dict[str, Any] = {f"{f}/{name}": a for f, named in folders.items() for name, a in named.items()}
    np.savez(
        file, allow_pickle=False, format=FORMAT, description=np.frombuffer(description, np.uint8), **arrays
    )


def read(file: IO[bytes], name: str) -> tuple[bytes, Folders]:
    folders: Folders = {}
    try:
        with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            version, description = int(archive["format"]), archive["description"].tobytes()
            for key in archive.files if version == FORMAT else ():
                folder, _, leaf = key.rpartition("/")
                if folder:
                    folders.setdefault(folder, {})[leaf] = archive[key]
    except (BadZipFile, EOFError, KeyError, ValueError, TypeError):
        raise damaged(name) from None
    if version != FORMAT:
        raise DataError(f"{name} has format {version}, and this shiftmon reads {FORMAT}. Prepare it again.")
    return description, folders


def damaged(name: str) -> DataError:
    return DataError(f"{name} is not a saved baseline, or is damaged. Prepare it again.")
