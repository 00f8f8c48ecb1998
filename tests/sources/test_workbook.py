from datetime import date, datetime, time
from zipfile import ZipFile

import pandas as pd
import pytest
from openpyxl import Workbook

from shiftmon.config import Reading
from shiftmon.errors import DataError
from shiftmon.sources.tables import read_table
from tests.sources.readers import day, reader_in, rows_of, write

TABLE = [
    ["at", "x", "share", "zip", "ok", 2024],
    [date(2024, 3, 1), 1.234, "12,5 %", "01234", True, 7],
    [datetime(2024, 3, 1, 18, 30), "#N/A", "50 %", "99999", False, 8],
]
EXPECTED = {
    "at": [pd.Timestamp("2024-03-01"), pd.Timestamp("2024-03-01 18:30")],
    "x": [1.234],
    "share": [0.125, 0.5],
    "zip": ["01234", "99999"],
    "ok": [True, False],
    "2024": [7, 8],
}


def workbook(path, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    path.parent.mkdir(exist_ok=True)
    book.save(path)
    return path


def values(frame):
    return {name: frame[name].dropna().tolist() for name in frame}


@pytest.mark.parametrize(
    "rows",
    [
        TABLE,
        [["Loans"], [], *TABLE[:2], [], TABLE[2], ["Total", 1.234]],
        [[], *([None, *row] for row in [*TABLE, ["Total:", 1.234]])],
    ],
    ids=["plain", "title and totals", "margins"],
)
@pytest.mark.parametrize("settings", [{}, {"decimal": ",", "thousands": "."}])
def test_the_only_sheet_with_cells_is_read(tmp_path, rows, settings):
    assert values(read_table(workbook(tmp_path / "a.xlsx", Data=rows), Reading(**settings))) == EXPECTED


def test_of_several_sheets_one_must_be_named(tmp_path):
    path = workbook(tmp_path / "a.xlsm", Notes=[["a"], [1]], Data=TABLE)
    with pytest.raises(DataError, match="'Notes', 'Data'; set `sheet`"):
        read_table(path)
    with pytest.raises(DataError, match="'Date', but the sheets are"):
        read_table(path, Reading(sheet="Date"))
    assert values(read_table(path, Reading(sheet="data"))) == EXPECTED


def test_a_monitor_reads_workbooks_beside_csv_files(tmp_path):
    workbook(tmp_path / "live/a.xlsx", Data=[["at", "clock"], [date(2024, 3, 1), time(6, 30)]])
    write(tmp_path / "live/~$a.xlsx", "Excel's lock")
    write(tmp_path / "live/b.csv", "at,clock\n01/03/2024,7\n")
    frame = rows_of(reader_in(tmp_path, time_format="%d/%m/%Y", time_of_day="clock"), day(1), by="at")
    assert frame["at"].dt.strftime("%H:%M").tolist() == ["06:30", "07:00"]


def test_an_opendocument_sheet(tmp_path):
    cell = '<table:table-cell office:value-type="{}" office:value="2.5"><text:p>x</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{cell}</table:table-row>" for cell in map(cell.format, ("string", "float"))
    )
    with ZipFile(tmp_path / "a.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        rows = rows.replace(' office:value="2.5"', "", 1)
        file.writestr("content.xml", f'<document><table:table table:name="a">{rows}</table:table></document>')
    assert values(read_table(tmp_path / "a.ods")) == {"x": [2.5]}


def test_a_workbook_that_is_cut_short_or_has_no_header(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Data=TABLE[1:])
    with pytest.raises(DataError, match="no header"):
        read_table(path)
    with pytest.raises(DataError, match="not a whole excel file"):
        read_table(write(path, path.read_bytes()[:-100]))
