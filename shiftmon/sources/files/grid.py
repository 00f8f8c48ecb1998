"""The table within the cells of a CSV file or a sheet: below any title, and without blank rows and totals."""

import re
from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from shiftmon.errors import DataError
from shiftmon.schema.missing import PLACEHOLDERS
from shiftmon.schema.numbers import mostly_numbers

HEAD_ROWS = 60
_TOTALS = ("total", "totals", "grand total", "sum")
_COLUMNS_LOOKED_AT = 50


def find_header(rows: Sequence[Sequence[str]], *, given: bool) -> tuple[Sequence[str], int]:
    """The columns' names, and how many rows stand above the data.

    Titles fill few cells. `given` says that there are none.
    """
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    widths = Counter(len(row) for row, cells in zip(rows, filled, strict=True) if cells)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    fullest = max((cells for row, cells in zip(rows, filled, strict=True) if len(row) == usual), default=0)
    place = next((place for place, cells in enumerate(filled) if cells > (0 if given else fullest / 2)), 0)
    header = rows[place]
    below = [row for row in rows[place + 1 :] if len(row) == len(header) and row != header]
    if below and not given and _is_data(header, below):
        raise DataError(
            "it has no header: its first row holds values. Add a row with the columns' names, "
            "or set `skip_rows` to 0 if those are the names"
        )
    return header, place + 1 + (len(below) > 1 and below[0] is rows[place + 1] and _are_units(below))


def data_rows(table: pa.Table) -> pa.Table:
    return _without_totals(_without_rows(_without_rows(table, [""] * table.num_columns), table.column_names))


def _is_data(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is like the others. Names may be numbers too: 0, 1, 2, years or wavelengths."""
    numbers, recurring, over_fractions = [], [], False
    for place, cell in enumerate(map(_bare, first[:_COLUMNS_LOOKED_AT])):
        column = [value for row in below if (value := _bare(row[place]))]
        if not (cell and column):
            continue
        is_number, numeric = _are_numbers([cell]), _are_numbers(column)
        if is_number != numeric:
            return False
        if is_number:
            numbers.append(cell)
            over_fractions |= all(re.search(r"[.,]\d", value) for value in column)
        else:
            recurring.append(cell in column)
    if recurring and all(recurring) and len(numbers) + len(recurring) > 1:
        return True
    return bool(numbers) and not _are_names(numbers, over_fractions)


def _are_units(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row holds only units such as kg or $, each above numbers."""
    first, *below = ([_bare(cell) for cell in row[:_COLUMNS_LOOKED_AT]] for row in rows)
    units = [(cell, [row[place] for row in below]) for place, cell in enumerate(first) if cell]
    return (
        len(first) > 1
        and bool(units)
        and all(
            not cell[0].isdigit() and cell not in column and not _are_numbers([cell]) and _are_numbers(column)
            for cell, column in units
        )
    )


def _are_numbers(cells: Sequence[str]) -> bool:
    return mostly_numbers(pa.chunked_array([cells]))


def _bare(cell: str) -> str:
    """Empty for a placeholder. Without its clock, a time looks like a number."""
    return "" if cell.strip().lower() in PLACEHOLDERS else re.sub(r"[ T]\d\d?:\d\d.*", "", cell.strip())


def _are_names(cells: list[str], over_fractions: bool) -> bool:
    if len(set(cells)) < len(cells) or not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells):
        return False
    numbers, whole = list(map(float, cells)), all(map(str.isdecimal, cells))
    counting = numbers[0] <= 1 and numbers == [numbers[0] + step for step in range(len(numbers))]
    years = all(1800 <= number <= 2200 for number in numbers)
    ordered = len(numbers) >= 5 and sorted(numbers) in (numbers, numbers[::-1])
    return ordered or (whole and (counting or years or over_fractions))


def _without_rows(table: pa.Table, cells: Sequence[str]) -> pa.Table:
    """Without the rows that hold just these cells. Files that were glued together repeat their header."""
    same = pa.scalar(True)
    for cell, column in zip(cells, table.columns, strict=True):
        same = pc.and_(same, pc.equal(pc.utf8_trim_whitespace(column), cell.strip()))
        if not pc.any(same).as_py():
            return table
    return table.filter(pc.invert(same))


def _without_totals(table: pa.Table) -> pa.Table:
    """The last row may hold sums: the only one that begins with Total, partly empty or below numbers."""
    first = next((column for column in table.columns if column[-1].as_py()), None) if len(table) else None
    if first is None or (word := first[-1].as_py()).strip(" :").casefold() not in _TOTALS:
        return table
    alone = pc.sum(pc.equal(first, word)).as_py() == 1
    unlike = any(not column[-1].as_py() for column in table.columns) or first[0].as_py()[:1].isdigit()
    return table[:-1] if alone and unlike else table
