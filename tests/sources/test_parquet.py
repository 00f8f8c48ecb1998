from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shiftmon.sources.tables import read_table
from tests.sources.readers import NOW, day, hourly, reader_in, rows_of, write

ROWS = hourly()
WRITES_VIEWS = int(pa.__version__.partition(".")[0]) >= 21
CLEANED = pytest.mark.parametrize("settings", [{}, {"missing": ["-200"]}], ids=["in place", "copied"])


def put(folder, name, columns, **options):
    (folder / "live").mkdir(exist_ok=True)
    table = pa.table(columns)
    if "at" not in table.column_names:
        table = table.append_column("at", pa.array([day(1).start] * len(table)))
    pq.write_table(table, folder / "live" / name, **options)


@CLEANED
@pytest.mark.parametrize("timezone", ["UTC", "America/Lima"])
def test_times_of_every_type_and_unit_give_the_right_instants_side_by_side(tmp_path, timezone, settings):
    instants = pa.array(ROWS["at"])
    local = pa.array(ROWS["at"].dt.tz_convert(timezone).dt.tz_localize(None))
    columns = [
        instants.cast(pa.timestamp(u, zone)) for u in ("s", "ms", "us", "ns") for zone in ("UTC", "+09:00")
    ]
    columns += [local.cast(pa.timestamp(unit)) for unit in ("s", "ms", "us", "ns")]
    for number, column in enumerate(columns):
        put(tmp_path, f"{number}.parquet", {"at": column, "seen": column})
    put(tmp_path, "spark.parquet", {"at": instants}, flavor="spark", store_schema=False)
    reader = reader_in(tmp_path, timezone=timezone, **settings)
    assert rows_of(reader, day(2))["at"].value_counts().to_dict() == dict.fromkeys(ROWS["at"][24:48], 13)
    assert (
        reader.span() == tuple(ROWS["at"].iloc[[0, -1]])
        and reader.count_windows([day(2)], NOW)[0].rows == 13 * 24
    )


@CLEANED
@pytest.mark.parametrize("zone", [None, "UTC"])
def test_the_last_nanosecond_of_a_day_stays_in_it(tmp_path, zone, settings):
    put(
        tmp_path,
        "a.parquet",
        {"at": pa.array([pd.Timestamp(day(2).end).value - 1], pa.timestamp("ns", zone))},
    )
    counts = reader_in(tmp_path, **settings).count_windows([day(2), day(3)], NOW)
    assert [each.rows for each in counts] == [1, 0]


@CLEANED
def test_a_source_may_name_its_own_zone(tmp_path, settings):
    put(tmp_path, "a.parquet", {"at": ROWS["at"].dt.tz_convert("Asia/Tokyo").dt.tz_localize(None)})
    reader = reader_in(
        tmp_path, timezone="America/Lima", live={"path": "live", "timezone": "Asia/Tokyo"}, **settings
    )
    assert rows_of(reader, day(2), by="at")["at"].tolist() == ROWS["at"][24:48].tolist()


@CLEANED
def test_categories_stay_categories_by_every_path(tmp_path, settings):
    rows = pd.concat([ROWS[:24]] * 50).astype({"region": "category", "y": "category"})
    write(tmp_path / "live/a.parquet", rows)
    write(tmp_path / "live/b.csv", ROWS[:3])
    frames = [read_table(tmp_path / "live"), rows_of(reader_in(tmp_path, **settings), day(1))]
    with reader_in(tmp_path, max_rows=1000, **settings).read(day(1), NOW) as found:
        frames.append(found.take()[0])
    for frame in frames:
        assert list(frame.select_dtypes("category")) == ["region", "y"]
        assert (set(frame.region), set(frame.y)) == ({"north", "south"}, {0, 1})


@CLEANED
def test_rare_types_come_out_as_the_library_would_get_them(tmp_path, settings):
    columns = {
        "wait": pa.array([timedelta(seconds=1.5), None], pa.duration("ms")),
        "word": pa.array(["a", None], pa.string_view() if WRITES_VIEWS else pa.large_string()),
        "half": pa.array(np.array([0.5, np.nan], np.float16)),
    }
    put(tmp_path, "a.parquet", columns)
    for frame in (read_table(tmp_path / "live"), rows_of(reader_in(tmp_path, **settings), day(1), by="wait")):
        assert len(frame) == 2 and frame.loc[0, list(columns)].tolist() == [1.5, "a", 0.5]


@CLEANED
def test_lists_and_maps_pass_through_though_files_disagree(tmp_path, settings):
    pairs = pa.map_(pa.string(), pa.int64())
    put(tmp_path, "a.parquet", {"n": [1], "v": [[1, 2]], "m": pa.array([[("k", 1)]], pairs), "t": [[1]]})
    put(tmp_path, "b.parquet", {"n": [2], "v": pa.array([[0.5, 2]], pa.list_(pa.float32(), 2)), "t": [["a"]]})
    put(tmp_path, "c.parquet", {"n": [3], "v": ["broken"], "m": pa.nulls(1), "t": [[]]})
    for frame in (read_table(tmp_path / "live"), rows_of(reader_in(tmp_path, **settings), day(1), by="n")):
        assert {name: frame[name].dropna().tolist() for name in "nvmt"} == {
            "n": [1, 2, 3],
            "v": [[1, 2], [0.5, 2]],
            "m": [[("k", 1)]],
            "t": [["1"], ["a"], []],
        }


def test_lists_are_hashed_sampled_and_counted(tmp_path):
    vectors = [None if number % 10 == 0 else [number, 1] for number in range(3000)]
    pairs = pa.array([[("k", 1)]] * 3000, pa.map_(pa.string(), pa.int64()))
    hashes = []
    for kind, values in (
        (pa.int64(), vectors),
        (pa.float64(), vectors),
        (pa.int64(), [[0, 0], *vectors[1:]]),
    ):
        put(tmp_path, "a.parquet", {"v": pa.array(values, pa.list_(kind)), "m": pairs})
        with reader_in(tmp_path, max_rows=1000).read(day(1), NOW) as rows:
            hashes.append(rows.counts.content_hash)
            frame, sampling = rows.take(None, {"v": (0, 1)}, ["m"])
    assert hashes[0] == hashes[1] != hashes[2]
    assert len(frame) == pytest.approx(1000, rel=0.1) and sampling.columns["v"].missing == 299
