"""The formats of files. Each turns a file's bytes into Arrow tables, a piece at a time."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from shiftmon.errors import DataError
from shiftmon.sources.files.delimited import read_csv
from shiftmon.sources.files.json_records import read_json
from shiftmon.sources.files.parquet import read_parquet
from shiftmon.sources.files.text import Content
from shiftmon.sources.files.workbook import read_workbook


class FileFormat(NamedTuple):
    suffixes: tuple[str, ...]
    decode: Callable[[Content], Iterator[pa.Table]]
    typed: bool
    """Its text is meant as text."""


FILE_FORMATS = {
    "parquet": FileFormat(("parquet", "parq", "pq"), read_parquet, typed=True),
    "csv": FileFormat(("csv", "tsv", "txt"), read_csv, typed=False),
    "jsonl": FileFormat(("jsonl", "ndjson", "json"), read_json, typed=True),
    "excel": FileFormat(("xlsx", "xlsm", "xls", "xlsb", "ods"), read_workbook, typed=False),
}


@contextmanager
def decoding_errors(kind: str) -> Iterator[None]:
    """Puts what the libraries raise in the user's terms."""
    try:
        yield
    except UnicodeError:
        raise DataError(
            "its text cannot be decoded; set `encoding` to what it was saved in, such as cp1250 or utf-16-le"
        ) from None
    except (PermissionError, FileNotFoundError) as error:
        raise DataError(
            f"it cannot be opened ({type(error).__name__}); check that it is there and readable"
        ) from None
    except (pa.ArrowException, csv.Error, OSError) as error:
        reason = str(error).partition("\n")[0][:200].rstrip(".")
        raise DataError(
            f"it is not a whole {kind} file ({reason}); it may be cut short or need `format`"
        ) from None
