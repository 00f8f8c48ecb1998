import os
import tempfile
from datetime import timedelta
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftmon.errors import DataError
from tests.sources.readers import NOW, day, hourly, reader_in, rows_of, write

LIVE = hourly(1)[:4].drop(columns="y")


def joined(folder, now=NOW, **labels):
    reader = reader_in(folder, id="id", label="y", labels={"path": "labels", **labels})
    frame = rows_of(reader, day(1), now)
    assert reader.count_windows([day(1)], now)[0].labelled == (frame.y.count() if "y" in frame else 0)
    return [None if pd.isna(y) else y for y in frame.get("y", [None] * len(frame))]


def write_labels(folder, name, content, mtime):
    os.utime(write(folder / "labels" / name, content), (mtime, mtime))


@settings(max_examples=15)
@given(
    ids=st.lists(st.integers(5, 14), min_size=1, max_size=8),
    files=st.lists(
        st.lists(st.tuples(st.integers(3, 16), st.sampled_from([0, 1, None])), max_size=9), max_size=3
    ),
    kinds=st.lists(st.sampled_from([int, float, str]), min_size=4, max_size=4),
)
def test_each_row_comes_out_once_with_its_latest_label(ids, files, kinds):
    latest = {id: y for file in files for id, y in file if y is not None}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(
            folder / "live/a.parquet", pd.DataFrame({"at": day(1).start, "id": map(kinds[3], ids), "n": ids})
        )
        for number, file in enumerate(files):
            labels = pd.DataFrame([(kinds[number](id), y) for id, y in file], columns=["id", "y"])
            write_labels(folder, f"{9 - number}.{['parquet', 'csv'][number % 2]}", labels, number)
        frame = rows_of(reader_in(folder, id="id", label="y", labels="labels"), day(1), by="n")
    assert frame.n.tolist() == sorted(ids)
    assert [None if pd.isna(y) else y for y in frame.get("y", [None] * len(ids))] == [
        *map(latest.get, sorted(ids))
    ]


def test_long_ids_match_exactly(tmp_path):
    write(tmp_path / "live/a.parquet", LIVE.assign(id=LIVE.id + 2**60))
    write(tmp_path / "labels/a.csv", f"ID,Y\n{2**60 + 1},1\n,0\nunknown,0\n")
    assert joined(tmp_path) == [None, 1, None, None]


def test_labels_count_from_their_arrival(tmp_path):
    write(tmp_path / "live/a.csv", LIVE)
    write(tmp_path / "labels/a.csv", "id,y,seen\n0,1,2024-03-20\n0,0,2024-03-10\n1,1,2024-03-15\n2,0,\n")
    assert joined(tmp_path, day(5).start, arrived="seen") == [None, None, 0, None]
    assert joined(tmp_path, day(15).start, arrived="seen") == [0, 1, 0, None]
    assert joined(tmp_path, day(25).start, arrived="seen") == [1, 1, 0, None]


@pytest.mark.parametrize("events", ["id,y\n1,1\n", "id,y\n1,true\n", "id,amount\n1,9.5\n1,3\n", "id\n1\n"])
def test_rows_without_an_event_get_their_label_after_the_delay(tmp_path, events):
    write(tmp_path / "live/a.csv", LIVE)
    assert joined(tmp_path, absent="0", delay="10d") == [None] * 4
    write(tmp_path / "labels/a.csv", events)
    assert joined(tmp_path, day(5).start, absent="0", delay="10d") == [None, 1, None, None]
    assert joined(tmp_path, day(1).end + timedelta(days=10), absent="0", delay="10d") == [0, 1, 0, 0]


def test_a_listed_label_overrides_the_rows_own(tmp_path):
    write(tmp_path / "live/a.parquet", LIVE.assign(y=[0.0, 0.0, None, None]))
    write(tmp_path / "labels/a.csv", "id,y\n1,1\n2,1\n")
    assert joined(tmp_path) == [0, 1, 1, None]


def test_half_a_label_file_gives_no_result(tmp_path):
    write(tmp_path / "live/a.csv", LIVE)
    write(tmp_path / "labels/a.csv", "id,y\n0,1\n")
    write(tmp_path / "labels/b.csv", "id,y\n1,0\n2")
    with pytest.raises(DataError, match=r"b\.csv: line 3"):
        joined(tmp_path)


def test_label_files_of_other_ids_are_not_opened_again(tmp_path):
    write(tmp_path / "live/a.csv", LIVE)
    write_labels(tmp_path, "old.parquet", pd.DataFrame({"id": [10, 20], "y": [1, 1]}), 1)
    write_labels(tmp_path, "new.parquet", pd.DataFrame({"id": [3], "y": [1]}), 2)
    assert joined(tmp_path) == [None, None, None, 1]
    write_labels(tmp_path, "old.parquet", b"x" * (tmp_path / "labels/old.parquet").stat().st_size, 1)
    write_labels(tmp_path, "fix.parquet", pd.DataFrame({"id": [3], "y": [0]}), 3)
    assert joined(tmp_path) == [None, None, None, 0]


def test_a_baseline_without_labels_takes_them_from_the_label_source(tmp_path):
    write(tmp_path / "baseline.csv", LIVE)
    marks = set()
    for labels in ("id,y\n0,1\n", "id,y\n0,1\n99,1\n", "id,y\n0,1\n1,0\n"):
        write(tmp_path / "labels/a.csv", labels)
        reader = reader_in(tmp_path, id="id", label="y", labels="labels")
        marks.add(reader.baseline_content_hash(NOW))
    with reader.read_baseline(NOW) as rows:
        assert (rows.counts.rows, rows.counts.labelled, len(marks)) == (4, 2, 2)


@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    ("labels", "classes", "labelled"),
    [
        (["1", "0", "NA", " n/a"], (), 2),
        (["yes", "None", "-", "?"], (), 1),
        (["Mild", "None", "Severe", "NULL"], (), 3),
        (["None", "None", "NA", "None"], (), 0),
        (["None", "None", "NA", "None"], ("Mild", "None"), 3),
        (["+", "-", "-", ""], (), 3),
    ],
)
def test_labelled_rows_are_those_that_the_encoder_takes(tmp_path, name, labels, classes, labelled):
    write(tmp_path / "live" / name, LIVE.assign(y=labels))
    reader = reader_in(tmp_path, label="y")
    (surveyed,) = reader.count_windows([day(1)], NOW)
    with reader.read(day(1), NOW, classes) as rows:
        assert (rows.counts.labelled, rows.counts.content_hash) == (labelled, surveyed.content_hash)
    assert classes or surveyed.labelled == labelled


def test_a_placeholder_never_replaces_a_label(tmp_path):
    write(tmp_path / "live/a.parquet", LIVE.assign(y=[None, "Severe", "?", None]))
    write_labels(tmp_path, "a.parquet", pd.DataFrame({"id": [0, 2], "y": "Mild"}), 1)
    write_labels(tmp_path, "b.parquet", pd.DataFrame({"id": range(4), "y": ["-", "?", "NA", "None"]}), 2)
    assert joined(tmp_path) == ["Mild", "Severe", "Mild", "None"]


@pytest.mark.parametrize(
    ("live", "listed"),
    [
        (lambda id: id.bytes, lambda id: id.bytes),
        (lambda id: id.bytes, str),
        (lambda id: id.bytes, lambda id: id.hex.upper()),
        (str, lambda id: id.bytes),
        (lambda id: f"é{id.node}".encode(), lambda id: f"é{id.node}"),
        (lambda id: b"\xff" + id.bytes, lambda id: "ff" + id.hex),
    ],
)
def test_binary_ids_join_their_labels(tmp_path, live, listed):
    ids = [uuid5(NAMESPACE_URL, str(number)) for number in range(4)]
    write(tmp_path / "live/a.parquet", LIVE.assign(id=list(map(live, ids))))
    write(tmp_path / "labels/a.parquet", pd.DataFrame({"id": map(listed, ids[1:]), "y": [1, 0, 1]}))
    write(tmp_path / "labels/b.csv", "id,y\nünknown,1\n0,1\n")
    reader = reader_in(tmp_path, id="id", label="y", labels="labels")
    assert rows_of(reader, day(1), by="at").y.fillna(-1).tolist() == [-1, 1, 0, 1]


@pytest.mark.parametrize(("first", "latest"), [("Mild", "None"), ("yes", "yes")])
def test_none_corrects_a_label_only_where_it_is_a_class(tmp_path, first, latest):
    write(tmp_path / "live/a.parquet", LIVE)
    write(
        tmp_path / "labels/a.parquet", pd.DataFrame({"id": LIVE.id[[0, 0, 1]], "y": [first, "None", first]})
    )
    assert joined(tmp_path)[0] == latest
