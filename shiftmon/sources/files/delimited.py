"""A CSV file becomes tables of text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from shiftmon.errors import DataError
from shiftmon.sources.files.grid import HEAD_ROWS, data_rows, find_header
from shiftmon.sources.files.text import Content, lines, too_long

_LONGEST_ROW = 4 * 2**20
_PIECE_BYTES = 64 * 2**20
_DELIMITERS = "\t;|,"
"""Where several fit, the first counts: commas beside another mark are decimal commas."""
_EXCELS_FIRST_LINE = re.compile(r'"?sep=([\t -~])"?[\s,;]*', re.IGNORECASE)


def read_csv(content: Content) -> Iterator[pa.Table]:
    """A line with the wrong number of fields raises after the others were yielded."""
    skip_rows = content.reading.skip_rows
    with content.text() as text:
        head = list(islice(lines(text, _LONGEST_ROW), (skip_rows or 0) + HEAD_ROWS))
    declared = _EXCELS_FIRST_LINE.fullmatch(head[0]) if head else None
    skipped = max(skip_rows or 0, bool(declared))
    if not "".join(head := head[skipped:]).strip():
        return
    if "\0" in head[0]:
        raise UnicodeError
    csv.field_size_limit(max(csv.field_size_limit(), HEAD_ROWS * _LONGEST_ROW))
    delimiter = content.reading.delimiter or (declared[1] if declared else _delimiter(head))
    reader = csv.reader(head, delimiter=delimiter, skipinitialspace=True)
    rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    header, above = find_header(rows, given=skip_rows is not None)
    if len(head) == ends[above - 1] < HEAD_ROWS - 1:
        yield pa.table([pa.array([], pa.string())] * len(header), names=header)
        return
    spaced = any(f'{delimiter} "' in line for line in head)
    for table in _pieces(content, delimiter, len(header), skipped + ends[above - 1]):
        columns = list(map(_unquoted, table.columns)) if spaced else table.columns
        yield data_rows(pa.table(columns, names=header))


def _pieces(content: Content, delimiter: str, width: int, skipped: int) -> Iterator[pa.Table]:
    faults: list[pyarrow.csv.InvalidRow] = []

    def keep_the_first(row: pyarrow.csv.InvalidRow) -> str:
        if not faults and row.text.strip(f' \t\x1a"{delimiter}'):
            faults.append(row)
        return "skip"

    places, waiting = [str(place) for place in range(width)], list[pa.RecordBatch]()
    try:
        with pyarrow.csv.open_csv(
            content.open(),
            pyarrow.csv.ReadOptions(
                column_names=places,
                skip_rows=skipped,
                encoding=content.encoding,
                block_size=_LONGEST_ROW,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=keep_the_first
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(places, pa.string())),
        ) as reader:
            for batch in reader:
                if sum(each.nbytes for each in waiting) >= _PIECE_BYTES:
                    yield pa.Table.from_batches(waiting)
                    waiting = []
                waiting.append(batch)
            yield pa.Table.from_batches(waiting, reader.schema)
    except pa.ArrowInvalid as error:  # Arrow tells its faults apart only in words
        if "straddl" in str(error):
            raise too_long(_LONGEST_ROW) from None
        if "invalid UTF8" in str(error):
            raise UnicodeError from None
        raise
    if faults:
        raise DataError(
            f"line {faults[0].number} has {faults[0].actual_columns} fields, and the header {width}; "
            "the file may be cut short or have a footer, or it needs `delimiter` or `skip_rows`"
        )


def _delimiter(head: list[str]) -> str:
    """The mark that splits the greatest share of the rows into one number of fields."""

    def evenness(mark: str) -> float:
        widths = Counter(len(row) for row in csv.reader(head, delimiter=mark, skipinitialspace=True) if row)
        return max((rows for width, rows in widths.items() if width > 1), default=0) / widths.total()

    shares = {mark: evenness(mark) for mark in _DELIMITERS}
    return max(shares, key=shares.__getitem__) if any(shares.values()) else ","


def _unquoted(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow takes a quote after a space for part of the value."""
    return pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1")
