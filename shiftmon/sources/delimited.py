"""A CSV file becomes tables of text."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from shiftmon.config import Reading
from shiftmon.errors import DataError

_TOTALS = ("total", "totals", "grand total", "sum")
_HEAD_LINES = 60
_BLOCK_BYTES = 4 * 2**20
_DELIMITERS = "\t;|,"
"""Where several fit, the first counts: commas beside another mark are decimal commas."""


def read_csv(path: str, compression: str | None, reading: Reading) -> Iterator[pa.Table]:
    """Every value is text. A line with the wrong number of fields raises after the others were yielded."""
    encoding = reading.encoding or "utf-8"
    skipped = reading.skip_rows or 0
    with io.TextIOWrapper(pa.input_stream(path, compression), encoding, newline="") as text:
        head = list(islice(text, skipped, skipped + _HEAD_LINES))
    if not "".join(head).strip():
        return
    head[0] = head[0].removeprefix("\ufeff")
    delimiter = reading.delimiter or _delimiter(head)
    header, lines = _header(head, delimiter, given=reading.skip_rows is not None)
    if len(head) == lines < _HEAD_LINES:
        yield pa.table([pa.array([], pa.string())] * len(header), names=header)
        return

    faults: list[pyarrow.csv.InvalidRow] = []

    def keep_the_first(row: pyarrow.csv.InvalidRow) -> str:
        if not faults and row.text.strip(f' \t\x1a"{delimiter}'):
            faults.append(row)
        return "skip"

    spaced = any(f'{delimiter} "' in line for line in head)
    places = [str(place) for place in range(len(header))]
    with pyarrow.csv.open_csv(
        pa.input_stream(path, compression),
        pyarrow.csv.ReadOptions(
            column_names=places,
            skip_rows=skipped + lines,
            encoding=encoding,
            block_size=_BLOCK_BYTES,
            use_threads=False,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, invalid_row_handler=keep_the_first
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
    ) as reader:
        for batch in reader:
            columns = [_unquoted(column) for column in batch.columns] if spaced else batch.columns
            yield _without_totals(_without_repeated_headers(pa.table(columns, names=header)))
    if faults:
        raise DataError(
            f"line {faults[0].number} has {faults[0].actual_columns} fields, and the header {len(header)}; "
            "the file may be cut short or have a footer, or it needs `delimiter` or `skip_rows`"
        )


def _delimiter(head: list[str]) -> str:
    marks = [mark for mark in _DELIMITERS if any(mark in line for line in head)]
    if len(marks) < 2:
        return marks[0] if marks else ","
    sniffer = csv.Sniffer()
    sniffer.preferred = marks
    lines = [line.rstrip("\r\n") for line in head if any(mark in line for mark in marks)]
    try:
        return sniffer.sniff("\n".join(lines), "".join(marks)).delimiter
    except csv.Error:
        raise DataError("its first lines do not show what separates the fields; set `delimiter`") from None


def _header(head: list[str], delimiter: str, *, given: bool) -> tuple[list[str], int]:
    """The column names, and the number of lines up to and with them. Titles fill few of a row's cells."""
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    rows = [(row, reader.line_num, sum(bool(cell.strip()) for cell in row)) for row in reader]
    widths = Counter(len(row) for row, _, filled in rows if filled)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    fullest = 0 if given else max((filled for row, _, filled in rows if len(row) == usual), default=0)
    return next(((row, line) for row, line, filled in rows if filled > fullest / 2), rows[0][:2])


def _unquoted(column: pa.Array) -> pa.Array:
    """Arrow takes a quote after a space for part of the value."""
    return pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1")


def _without_totals(table: pa.Table) -> pa.Table:
    """A spreadsheet's last row may be its sums: the only one that begins with Total, and partly empty."""
    if not len(table) or (word := table[0][-1].as_py()).strip(" :").casefold() not in _TOTALS:
        return table
    alone = pc.sum(pc.equal(table[0], word)).as_py() == 1
    return table[:-1] if alone and any(not column[-1].as_py() for column in table.columns) else table


def _without_repeated_headers(table: pa.Table) -> pa.Table:
    """Files that were glued together repeat their header."""
    repeats = pa.scalar(True)
    for name, column in zip(table.column_names, table.columns, strict=True):
        repeats = pc.and_(repeats, pc.equal(column, name))
        if not pc.any(repeats).as_py():
            return table
    return table.filter(pc.invert(repeats))
