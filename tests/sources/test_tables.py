import gzip
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftmon.config import Reading
from shiftmon.errors import DataError
from shiftmon.schema.options import Options
from shiftmon.sources.files import delimited, json_records
from shiftmon.sources.tables import read_files, read_table, source_at
from tests.sources.readers import write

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
    "units": (CLEAN.replace("\n1", "\n-,m/s,,\n1"), {}),
    "empty columns": (CLEAN.replace("\n", ",,\n"), {}),
    "spaces": (CLEAN.replace(",", " , "), {}),
    "spaces before quotes": (CLEAN.replace(",", ", ").replace("Oslo", '"Oslo"'), {}),
    "NA": (CLEAN.replace(",,", ",NA,"), {}),
    "excel's sep line with another mark": ("sep=~\n" + CLEAN.replace(",", "~"), {}),
    "dash for no number": (CLEAN.replace("2,,", "2,-,"), {}),
    "pandas index": ("," + CLEAN.replace("\n", "\n0,", 3), {}),
    "repeated header": (CLEAN.replace("\n2", "\nn,x,city,ok\n2"), {}),
    "decimal commas": (SEMICOLONS.replace(".", ","), {}),
    "decimal commas, named": (SEMICOLONS.replace(".", ","), {"decimal": ","}),
    "both marks": (SEMICOLONS.replace(".", ",").replace("1250", "1.250"), {}),
    "dollars": (CLEAN.replace("2.5", "$2.50").replace("1250.75", '"$1,250.75"'), {}),
    "percent": (CLEAN.replace("2.5", "250%").replace("1250.75", "125075 %"), {}),
    "thousands": (SEMICOLONS.replace(".", ",").replace("1250", "1.250"), {"decimal": ",", "thousands": "."}),
    "missing code": (CLEAN.replace("2,,", "2,-200.0,"), {"missing": ["-200"]}),
    "cp850": (CLEAN.encode("cp850"), {"encoding": "cp850"}),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), {"encoding": "utf-16-le"}),
    "utf-16, big-endian": (("\ufeff" + CLEAN).encode("utf-16-be"), {}),
}
SPELLINGS |= {
    f"{saved}, set to {named}": (CLEAN.encode(saved), {"encoding": named})
    for saved in ("utf-8", "utf-8-sig", "utf-16", "cp1252")
    for named in (None, "cp1252", "latin-1")
}
REFUSALS = {
    "either mark": ('a,b\n1,"1,250"\n', "`decimal` to ',' or `thousands` to ','"),
    "two currencies": ("a,b\n1,$2\n2,€3\n", "one currency"),
    "bytes that cp1252 lacks": (b"a,b\n1,\x81\n", "set `encoding`"),
    "utf-16 without a mark": ("a,b\n1,2\n".encode("utf-16-le"), "set `encoding`"),
    "no header": ("1,2.5,Oslo\n2,3.5,Rome\n", "no header"),
    "no header, and whole numbers": ("0,1,n\n1,0,s\n1,1,n\n", "no header"),
    "no header, and only text": ("a,x\nb,x\na,y\n", "no header"),
    "no header, and dates": ("2024-03-01,17\n2024-03-02,19\n", "no header"),
    "cut short": (CLEAN[:-10], "line 4 has 2 fields"),
    "two columns of one name": ("a,a\n1,2\n", "2 columns are named 'a'"),
    "empty": ("", "no header and no row"),
}


def read(path, reading=None, **options):
    return read_files(source_at(path, reading), Options(**options))[0]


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
    monkeypatch.setattr(delimited, "_PIECE_BYTES", 50_000)
    monkeypatch.setattr(delimited, "_LONGEST_ROW", 50_000)
    frame = read_table(write(tmp_path / "a.csv", "x,y\n" + "1,2\n" * 50_000 + "1.6,2\n"))
    assert len(frame) == 50_001 and frame.x.iloc[-1] == 1.6


def test_codes_keep_their_spelling(tmp_path):
    text = 'id,zip,region,wants\n1.50,01234,NA,"1,2"\n2.5,99999,EU,"2,3"\n'
    frame = read(write(tmp_path / "a.csv", text), id="id", categorical=("region", "wants"))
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
    frame = read(path, Reading(time_of_day="hour", timezone="Europe/Berlin"), time="day")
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


@pytest.mark.parametrize(
    "header", ["0,1,2", "2019,2020,2021", "0,1,y", "id,7,3", "0,2,5", ",0,1"], ids=lambda header: header
)
def test_numbers_may_be_names(tmp_path, header):
    frame = read_table(write(tmp_path / "a.csv", f"{header}\n0.5,1.5,2\n1.5,2.5,3\n"))
    assert (list(frame.columns), len(frame)) == (header.lstrip(",").split(","), 2)


def test_skip_rows_says_that_the_first_row_is_the_header(tmp_path):
    assert list(read_table(write(tmp_path / "a.csv", "7,3\n1,2\n"), Reading(skip_rows=0))) == ["7", "3"]


@pytest.mark.parametrize("word", ["Zürich", "°C", "€", "½ ¤¶ ÿ"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_byte_beyond_ascii_may_come_late(tmp_path, encoding, word):
    text = "n,city\n" + f"1,{'a' * 100}\n" * 25_000 + f"2,{word}\n"
    assert read_table(write(tmp_path / "a.csv", text.encode(encoding))).city.iloc[-1] == word


@pytest.mark.parametrize(
    "field", ["w" * 200_000, 'a;"b",\n' * 30_000, "{'k': 1, 'l': '|'} " * 12_000], ids=len
)
def test_a_long_field_near_the_top(tmp_path, field):
    rows = pd.DataFrame({"n": [1, 2, 3], "text": [field.strip(), "b", "c"]})
    pd.testing.assert_frame_equal(read_table(write(tmp_path / "a.csv", rows)), rows)


@pytest.mark.parametrize(
    ("name", "start", "limit"),
    [
        ("a.csv.gz", "a,b\n1,", 4),
        ("a.csv.gz", "a,b\n" + "1,2\n" * 100 + "1,", 4),
        ("a.jsonl.gz", '{"a": "', 64),
        ("a.json.gz", '[{"a": "', 64),
    ],
    ids=["top of csv", "later in csv", "lines", "array"],
)
def test_a_line_of_four_gigabytes_is_refused_with_the_limit(tmp_path, name, start, limit):
    content = gzip.compress(start.encode()) + gzip.compress(b"x" * 2**22) * 1024
    with pytest.raises(DataError, match=f"longer than the limit of {limit} MiB"):
        read_table(write(tmp_path / name, content))


def test_rows_that_show_a_format_settle_those_before_them(tmp_path, monkeypatch):
    unclear, clear = "02/03/2024;1,250;1.250\n", "14/03/2024;2,5;1.000,5\n"
    write(tmp_path / "files/a.csv", "day;x;y\n" + unclear)
    write(tmp_path / "files/b.csv", "day;x;y\n" + clear)
    write(tmp_path / "pieces.csv", "day;x;y\n" + unclear * 500 + clear)
    monkeypatch.setattr(delimited, "_PIECE_BYTES", 2000)
    monkeypatch.setattr(delimited, "_LONGEST_ROW", 2000)
    for name in ("files", "pieces.csv"):
        first = read(tmp_path / name, time="day").iloc[0]
        assert first.tolist() == [pd.Timestamp("2024-03-02", tz="UTC"), 1.25, 1250]


def test_a_column_that_shows_no_mark_follows_the_others(tmp_path):
    frame = read_table(write(tmp_path / "a.csv", "a;b;c\n2,5;1.250;1,250\n"))
    assert frame.iloc[0].tolist() == [2.5, 1250, 1.25]


@pytest.mark.parametrize(
    "options", [{"exclude": "b"}, {"features": "a"}, {"categorical": "b"}, {"group": "B"}]
)
def test_ambiguous_numbers_matter_only_where_they_are_used_as_numbers(tmp_path, options):
    path = write(tmp_path / "a.csv", 'a,b\n1,"1,250"\n')
    assert read(path, **options).b[0] == "1,250"
    with pytest.raises(DataError, match="`decimal`"):
        read(path, features="a", score="b")


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
def test_typed_formats_keep_their_text_and_their_null_rows(tmp_path, name):
    path = write(tmp_path / name, pd.DataFrame({"a": ["1,5", None, "NA"], "b": [-200, None, 2]}))
    frame = read_table(path, Reading(missing=[-200]))
    assert frame.a.dropna().tolist() == ["1,5", "NA"] and frame.b.isna().tolist() == [True, True, False]
    assert read_table(path, Reading(decimal=",")).a.dropna().tolist() == [1.5]


def test_a_file_of_missing_words_leaves_the_numbers_of_others_as_numbers(tmp_path):
    write(tmp_path / "a.csv", "n,x\n1,NA\n")
    write(tmp_path / "b.csv", "n,x\n2,2.5\n")
    assert read_table(tmp_path).x.dropna().tolist() == [2.5]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_read_in_pieces(tmp_path, monkeypatch, indent):
    monkeypatch.setattr(json_records, "_PIECE_CHARACTERS", 7)
    text = "\ufeff " + EXPECTED.to_json(orient="records", indent=indent) + "\n"
    frame = read_table(write(tmp_path / "a.json", text))
    pd.testing.assert_frame_equal(frame, EXPECTED)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1}, {"a": 2}', "cut short"),
        ('[{"a": 1}, {"a"', "item 2 .* cut short"),
        ("[[1, 2]]", "item 1 .* not a JSON object"),
        ('[{"a": 1}]\n[{"a": 2}]', "follows the end"),
        ("[ ]", "no header and no row"),
    ],
)
def test_a_broken_json_array_is_refused(tmp_path, text, cause):
    with pytest.raises(DataError, match=cause):
        read_table(write(tmp_path / "a.json", text))


def test_an_odd_value_in_a_record_spoils_no_other_field(tmp_path):
    records = [{"f": {"a": 1.5, "c": "n"}, "v": [1, 2]}, {"f": {"a": 2, "c": 7}, "v": "?"}, {"f": "?"}, {}]
    frame = read_table(write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, records))))
    assert len(frame) == 4
    assert {name: frame[name].dropna().tolist() for name in frame} == {
        "f.a": [1.5, 2],
        "f.c": ["n", "7"],
        "v": [[1, 2]],
    }


@pytest.mark.parametrize("max_rows", [None, 1000], ids=["whole", "sampled"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_long_ids_beside_a_null_stay_distinct(tmp_path, suffix, max_rows):
    ids = [2**62 + step for step in range(20)]
    written = pd.DataFrame({"customer": pd.array([*ids, None] * 200, "Int64"), "x": range(4200)})
    getattr(written, f"to_{suffix}")(path := tmp_path / f"a.{suffix}", index=False)
    frame, sampling = read_files(source_at(path), Options(group="customer"), max_rows)
    assert (sampling is None) == (max_rows is None)
    assert sorted(map(int, frame.customer.dropna().unique())) == ids
