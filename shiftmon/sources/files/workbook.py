"""One sheet of an Excel or OpenDocument workbook becomes a table of text, as if it were saved as CSV."""

import io
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from shiftmon.errors import DataError
from shiftmon.schema.names import listing, match_column
from shiftmon.sources.files.grid import HEAD_ROWS, data_rows, find_header
from shiftmon.sources.files.text import Content


def read_workbook(content: Content) -> Iterator[pa.Table]:
    skip_rows = content.reading.skip_rows
    try:
        with content.open() as stream:
            cells = _cells(CalamineWorkbook.from_filelike(io.BytesIO(stream.read())), content.reading.sheet)
    except CalamineError as error:
        raise OSError(error) from None
    cells = [row for row in cells[skip_rows:] if any(cell != "" for cell in row)]
    if not cells:
        return
    rows = [list(map(_text, row)) for row in cells]
    header, above = find_header(rows[:HEAD_ROWS], given=skip_rows is not None)
    columns = [pa.array(column[1:], pa.string()) for column in zip(header, *rows[above:], strict=True)]
    table = data_rows(pa.table(columns, names=header))
    for number, column in enumerate(table.columns):
        if any(isinstance(row[number], date) for row in cells[above:]):
            with suppress(pa.ArrowInvalid):  # among other text, they stay text
                times = pc.if_else(pc.equal(column, ""), None, column).cast(pa.timestamp("us"))
                table = table.set_column(number, header[number], times)
    yield table


def _cells(workbook: CalamineWorkbook, wanted: str | None) -> list[list[Any]]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        shown = (sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible)
        names = [name for name in shown if workbook.get_sheet_by_name(name).height]
        if len(names) > 1:
            raise DataError(f"the workbook has the sheets {listing(names)}; set `sheet` to the one to read")
    elif name := match_column(wanted, [sheet.name for sheet in sheets], "sheet"):
        names = [name]
    else:
        raise DataError(f"`sheet` names {wanted!r}, but the sheets are {listing(s.name for s in sheets)}")
    return workbook.get_sheet_by_name(names[0]).to_python(skip_empty_area=False) if names else []


def _text(cell: Any) -> str:
    cell = cell.total_seconds() if isinstance(cell, timedelta) else cell
    if not isinstance(cell, float):
        return str(cell)
    text = str(int(cell)) if cell.is_integer() else repr(cell)
    # A fourth decimal, because 1.250 in a cell of text could have a thousands mark.
    return text + "0" if text[-4:-3] == "." else text
