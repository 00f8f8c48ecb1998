"""JSON Lines, or one JSON array of objects, becomes tables."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pydantic_core import from_json

from shiftmon.errors import DataError
from shiftmon.schema.records import check_width, python_columns
from shiftmon.sources.files.text import Content, lines, too_long

Record = dict[str, Any]

_LONGEST_RECORD = 64 * 2**20
_PIECE_CHARACTERS = 8 * 2**20
_SPACE = re.compile(r"\s*")


def read_json(content: Content) -> Iterator[pa.Table]:
    """What is no JSON object raises after the records that could be read were yielded."""
    with content.text() as text:
        is_array = text.read(4096).lstrip().startswith("[")
    records: list[Record] = []
    size, fault = 0, None
    with content.text() as text:
        try:
            for record, characters in _array(text) if is_array else _lines(text):
                # A table without columns could not hold the rows, so empty records wait for a field.
                if size >= _PIECE_CHARACTERS and record and any(records):
                    yield _table(records)
                    records, size = [], 0
                records.append(record)
                size += characters
        except DataError as error:
            fault = error
    yield _table(records)
    if fault:
        raise fault


def _table(records: list[Record]) -> pa.Table:
    names = dict.fromkeys(name for record in records for name in record)
    check_width(len(names), "it")
    columns = [column for name in names for column in python_columns(name, [r.get(name) for r in records])]
    return pa.table([values for _, values in columns], names=[name for name, _ in columns])


def _lines(text: io.TextIOWrapper) -> Iterator[tuple[Record, int]]:
    faulty = None
    for number, line in enumerate(lines(text, _LONGEST_RECORD), start=1):
        if not (line := line.strip().removeprefix("\ufeff")):
            continue
        try:
            record = from_json(line, cache_strings="keys")
        except ValueError:
            record = None
        if isinstance(record, dict):
            yield record, len(line)
        else:
            faulty = faulty or number
    if faulty:
        raise DataError(
            f"line {faulty} is not one JSON object; the file is cut short, or is neither JSON Lines nor "
            "an array of objects"
        )


def _array(text: io.TextIOWrapper) -> Iterator[tuple[Record, int]]:
    """One item at a time, so that memory does not follow the array's length."""
    decoder, buffer, start, number = json.JSONDecoder(), "", 0, 1
    while True:
        try:
            mark = _skip(buffer, start)
            if buffer[mark] == "]" or (number == 1 and buffer[_skip(buffer, mark + 1)] == "]"):
                break
            record, end = decoder.raw_decode(buffer, _skip(buffer, mark + 1))
        except (IndexError, ValueError, RecursionError):
            if len(buffer) - start > _LONGEST_RECORD:
                raise too_long(_LONGEST_RECORD) from None
            if not (more := text.read(_PIECE_CHARACTERS)):
                raise DataError(
                    f"item {number} of the array is not valid JSON; it may be cut short"
                ) from None
            buffer, start = buffer[start:] + more, 0
            continue
        if not isinstance(record, dict) or buffer[mark] != ("[" if number == 1 else ","):
            raise DataError(f"item {number} of the array is not a JSON object; write one object for each row")
        yield record, end - start
        start, number = end, number + 1
    if (buffer[start:].partition("]")[2] + text.read(4096)).strip():
        raise DataError("text follows the end of its JSON array; give each array a file of its own")


def _skip(buffer: str, start: int) -> int:
    space = _SPACE.match(buffer, start)
    return space.end() if space else start
