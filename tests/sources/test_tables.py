import gzip

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftmon.config import Reading
from shiftmon.errors import DataError
from shiftmon.sources import decoding, delimited
from shiftmon.sources.roles import Roles
from shiftmon.sources.tables import read_table
from tests.sources.feeds import write

CLEAN = "n,x,city,ok\n1,2.5,Köln,true\n2,,Oslo,false\n3,1250.75,,true\n"
EXPECTED = pd.DataFrame(
    {"n": [1, 2, 3], "x": [2.5, None, 1250.75], "city": ["Köln", "Oslo", None], "ok": [True, False, True]}
)
SEMICOLONS = CLEAN.replace(",", ";")
SPELLINGS = {
    "clean": (CLEAN, {}),
    "semicolons": (SEMICOLONS, {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "bom and crlf": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "cr": (CLEAN.replace("\n", "\r"), {}),
    "no final line break": (CLEAN.rstrip(), {}),
    "title": ("Loans, March 2024\n\n" + CLEAN, {}),
    "title and semicolons": ("Loans\n" + SEMICOLONS, {}),
    "padded title": ("Loans,,,\n,,,\n" + CLEAN, {}),
    "excel's sep line": ("sep=;\n" + SEMICOLONS, {}),
    "empty rows": (CLEAN.replace("\n2", "\n\n,,,\n  \n2") + ",,,\n", {}),
    "totals": (CLEAN + "Total,1253.25,,\n", {}),
    "empty columns": (CLEAN.replace("\n", ",,\n"), {}),
    "spaces": (CLEAN.replace(",", " , "), {}),
    "spaces before quotes": (CLEAN.replace(",", ", ").replace("Oslo", '"Oslo"'), {}),
    "NA": (CLEAN.replace(",,", ",NA,"), {}),
    "dash for no number": (CLEAN.replace("2,,", "2,-,"), {}),
    "pandas index": ("," + CLEAN.replace("\n", "\n0,", 3), {}),
    "repeated header": (CLEAN.replace("\n2", "\nn,x,city,ok\n2"), {}),
    "decimal commas": (SEMICOLONS.replace(".", ","), {"decimal": ","}),
    "thousands": (SEMICOLONS.replace(".", ",").replace("1250", "1.250"), {"decimal": ",", "thousands": "."}),
    "missing code": (CLEAN.replace("2,,", "2,-200.0,"), {"missing": ["-200"]}),
    "cp1252": (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
    "utf-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
}
REFUSALS = {
    "decimal commas": (
        SEMICOLONS.replace(".", ","),
        "'x' holds numbers written like '2,5'; set `decimal` to ','",
    ),
    "thousands": (CLEAN.replace("1250.75", '"1,250.75"'), "set `thousands` to ','"),
    "either mark": ('a,b\n1,"1,250"\n', "`decimal` to ',' or `thousands` to ','"),
    "both marks": ("a;b\n1;1.250,5\n", "`decimal` to ',' and `thousands` to '.'"),
    "cp1252": (CLEAN.encode("cp1252"), "set `encoding`"),
    "cp1252 far down": (
        (CLEAN.replace("ö", "o") + "1,1,a,true\n" * 2000 + "1,1,ö,true\n").encode("cp1252"),
        "`encoding`",
    ),
    "utf-16": (CLEAN.encode("utf-16"), "set `encoding`"),
    "cut short": (CLEAN[:-10], "line 4 has 2 fields"),
    "two columns of one name": ("a,a\n1,2\n", "2 columns are named 'a'"),
    "empty": ("", "no header and no row"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_users_save_it_reads_as_the_clean_one(tmp_path, spelling):
    content, settings = SPELLINGS[spelling]
    frame = read_table(write(tmp_path / "a.csv", content), Reading(**settings))
    pd.testing.assert_frame_equal(frame, EXPECTED)


@pytest.mark.parametrize("fault", REFUSALS)
def test_a_file_that_cannot_be_read_for_sure_names_the_cause(tmp_path, fault):
    content, cause = REFUSALS[fault]
    with pytest.raises(DataError, match=r"a\.csv: ") as error:
        read_table(write(tmp_path / "a.csv", content))
    assert cause in str(error.value) and "\n" not in str(error.value)


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.jsonl.gz", "a.csv.gz", "A.CSV", "a[1].csv"])
def test_every_format_gives_the_same_frame(tmp_path, name):
    pd.testing.assert_frame_equal(read_table(write(tmp_path / name, EXPECTED)), EXPECTED)


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.csv.gz"])
def test_half_a_file_is_refused(tmp_path, name):
    path = write(tmp_path / name, pd.concat([EXPECTED] * 50))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(DataError, match="cut short"):
        read_table(path)


def test_a_decimal_far_below_integers_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "PIECE_BYTES", 50_000)
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 50_000)
    frame = read_table(write(tmp_path / "a.csv", "x,y\n" + "1,2\n" * 50_000 + "1.6,2\n"))
    assert len(frame) == 50_001 and frame.x.iloc[-1] == 1.6


def test_codes_keep_their_spelling(tmp_path):
    text = 'id,zip,region,wants\n1.50,01234,NA,"1,2"\n2.5,99999,EU,"2,3"\n'
    frame = read_table(write(tmp_path / "a.csv", text), roles=Roles(id="id", codes=("region", "wants")))
    assert frame.iloc[0].tolist() == ["1.50", "01234", "NA", "1,2"]


def test_json_fields_may_be_nested_absent_or_of_mixed_types(tmp_path):
    text = '{"f": {"a": 1}, "m": 5}\n\n{"f": {"a": 1.5}, "m": "x", "new": NaN}\n'
    frame = read_table(write(tmp_path / "a.jsonl.gz", gzip.compress(text.encode())))
    assert frame["f.a"].tolist() == [1, 1.5] and frame.m.tolist() == ["5", "x"] and frame.new.isna().all()


def test_files_of_a_folder_may_differ_in_case_order_and_type(tmp_path):
    write(tmp_path / "a.csv", "x,Y\n1,a\n")
    write(tmp_path / "b.parquet", pd.DataFrame({"y": [7], "X": [1.6]}))
    for ignored in ("_SUCCESS", ".b.csv", "c.csv.tmp", "_temporary/d.csv", "README.txt"):
        write(tmp_path / ignored, "not,data\n1\n")
    assert read_table(tmp_path).to_dict("list") == {"x": [1, 1.6], "Y": ["a", "7"]}


@pytest.mark.parametrize("clock", ["18", "18:00", "18.00.00", "6:00 PM"])
def test_date_and_hour_in_two_columns(tmp_path, clock):
    path = write(tmp_path / "a.csv", f"day,hour\n14/03/2024,{clock}\n")
    frame = read_table(path, Reading(time_of_day="hour"), Roles(time="day", timezone="Europe/Berlin"))
    assert frame.day[0] == pd.Timestamp("2024-03-14 17:00Z")
    assert frame.hour[0] == 18


words = st.text("abé ,;|\t\"'\n", min_size=0, max_size=6).map(lambda text: f"w{text}w")


@given(
    rows=st.lists(st.tuples(st.integers(-99, 99), st.floats(-1e9, 1e9), words), min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_what_pandas_writes_is_read_back(tmp_path_factory, rows, delimiter, ending):
    frame = pd.DataFrame(rows, columns=["n", "x", "word"])
    text = frame.to_csv(index=False, sep=delimiter, lineterminator=ending)
    pd.testing.assert_frame_equal(read_table(write(tmp_path_factory.getbasetemp() / "any.csv", text)), frame)
