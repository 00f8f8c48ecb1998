import os
import shutil
import time
from datetime import date, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shiftmon.errors import DataError
from shiftmon.monitor.windows import Window
from shiftmon.sources.files import catalog
from shiftmon.sources.reader import sources_version
from tests.sources.readers import NOW, day, hourly, monitor_in, reader_in, rows_of, write

ROWS = hourly()
SECOND_DAY = ROWS[24:48].reset_index(drop=True)
DAYS = [day(1), day(2), day(3)]


def by_day(folder, name, rows=ROWS):
    return [write(folder / "live" / name.format(n + 1), rows[24 * n : 24 * n + 24]) for n in range(3)]


def same(frame, expected):
    pd.testing.assert_frame_equal(frame, expected, check_like=True, check_dtype=False)


def test_rows_and_digests_do_not_depend_on_format_layout_or_order(tmp_path):
    shuffled = ROWS.sample(frac=1, random_state=0)[ROWS.columns[::-1]]
    write(tmp_path / "0/live/all.csv.gz", shuffled)
    write(tmp_path / "1/live/all.jsonl", shuffled.astype({"id": float}))
    by_day(tmp_path / "2", "{}.parquet")
    by_day(tmp_path / "3", "year=2024/month=03/day=0{}/part.parquet")
    for region, rows in ROWS.groupby("region"):
        write(tmp_path / f"4/live/region={region}/a.parquet", rows.drop(columns="region"))
        write(tmp_path / f"5/live/region={region}/a.csv", rows.drop(columns="region"))
    surveys = set()
    for folder in tmp_path.iterdir():
        reader = reader_in(folder, label="y")
        same(rows_of(reader, day(2)), SECOND_DAY)
        assert reader.span() == (ROWS["at"].min(), ROWS["at"].max())
        surveys.add(tuple(reader.count_windows([*DAYS, day(1, days=3), day(9)], NOW)))
    (survey,) = surveys
    assert [(counts.rows, counts.labelled) for counts in survey] == [(24, 24)] * 3 + [(72, 72), (0, 0)]
    with reader.read(day(2), NOW) as rows:
        assert rows.counts == survey[1]


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.drop(index=30),
        lambda rows: pd.concat([rows, rows[30:31], rows[30:31]]),
        lambda rows: rows.assign(y=rows.y.mask(rows.id == 30, 1)),
        lambda rows: rows.assign(y=rows.y.mask(rows.id == 30, 1).mask(rows.id == 33, 0)),
        lambda rows: rows.assign(x=rows.x.astype(object).mask(rows.id == 30, "broken")),
        lambda rows: rows.assign(extra=rows.x.where(rows.id == 30)),
    ],
)
def test_a_change_moves_the_digest_of_its_window_alone(tmp_path, change):
    write(tmp_path / "live/a.csv", ROWS)
    before, mark = reader_in(tmp_path).count_windows(DAYS, NOW), sources_version(monitor_in(tmp_path))
    assert sources_version(monitor_in(tmp_path)) == mark
    write(tmp_path / "live/a.csv", change(ROWS))
    after = reader_in(tmp_path).count_windows(DAYS, NOW)
    assert [old == new for old, new in zip(before, after, strict=True)] == [True, False, True]
    assert sources_version(monitor_in(tmp_path)) != mark


def test_an_unchanged_file_is_parsed_once(tmp_path, monkeypatch):
    parsed, fragments_of = [], catalog.fragments_of
    monkeypatch.setattr(
        catalog, "fragments_of", lambda file, *rest: parsed.append(file.path) or fragments_of(file, *rest)
    )
    first = write(tmp_path / "live/a.csv", ROWS)
    for window in DAYS:
        assert len(rows_of(reader_in(tmp_path), window)) == 24
    second = write(tmp_path / "live/b.csv", hourly(4)[72:])
    assert len(rows_of(reader_in(tmp_path), day(4))) == 24
    assert parsed == [str(first), str(second)]


def test_files_outside_the_window_are_not_opened(tmp_path):
    old = by_day(tmp_path, "{}.parquet")[0]
    before, facts = reader_in(tmp_path).count_windows(DAYS, NOW), old.stat()
    old.write_bytes(b"x" * facts.st_size)
    os.utime(old, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    write(tmp_path / "live/4.parquet", hourly(4)[72:])
    assert reader_in(tmp_path).count_windows([*DAYS, day(4)], NOW)[:3] == before
    same(rows_of(reader_in(tmp_path), day(2)), SECOND_DAY)


def test_the_cache_is_private_bounded_and_safe_to_delete(tmp_path):
    copies = tmp_path / "state/cache/copies"
    for days in (1, 2, 3):
        write(tmp_path / "live/a.csv", hourly(days))
        reader_in(tmp_path).span()
    (copy,) = copies.iterdir()
    assert (tmp_path / "state").stat().st_mode & 0o077 == 0
    os.utime(copy, (0, 0))
    write(tmp_path / "live/b.csv", hourly(4)[72:])
    reader_in(tmp_path).span()
    assert not copy.exists()
    same(rows_of(reader_in(tmp_path), day(2)), SECOND_DAY)
    shutil.rmtree(tmp_path / "state")
    same(rows_of(reader_in(tmp_path), day(2)), SECOND_DAY)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
@pytest.mark.parametrize(
    "spell",
    [
        lambda at: at.dt.as_unit("s").astype("int64"),
        lambda at: at.dt.as_unit("ms").astype("int64"),
        lambda at: at.dt.tz_convert("America/New_York").dt.tz_localize(None),
        lambda at: at.dt.tz_convert("Asia/Kolkata"),
        lambda at: [t.tz_convert(["Asia/Tokyo", "America/Lima"][t.hour % 2]).isoformat() for t in at],
    ],
)
def test_every_spelling_of_time_gives_the_right_instants(tmp_path, monkeypatch, name, spell):
    write(tmp_path / "live" / name, ROWS.assign(at=spell(ROWS["at"])))
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        frame = rows_of(reader_in(tmp_path, timezone="America/New_York"), day(2))
    time.tzset()
    same(frame, SECOND_DAY)


@pytest.mark.parametrize("kind", [pa.date32(), pa.timestamp("ns"), pa.timestamp("ms")])
@pytest.mark.parametrize("zone", ["UTC", "America/Lima"])
def test_parquet_dates_are_local_midnights(tmp_path, kind, zone):
    dates = pa.array([date(2024, 3, 1), date(2024, 3, 2), date(2024, 3, 3), None]).cast(kind)
    write(tmp_path / "live/quiet.parquet", pd.DataFrame())
    pq.write_table(pa.table({"at": dates, "x": [1, 2, 3, 4]}), tmp_path / "live/a.parquet")
    midnight = pd.Timestamp("2024-03-02", tz=zone)
    reader = reader_in(tmp_path, timezone=zone)
    frame = rows_of(reader, Window(midnight, midnight + timedelta(hours=1)))
    assert frame.to_dict("records") == [{"at": midnight, "x": 2}] and not reader.problems


def test_zoned_and_wall_clock_files_mix(tmp_path):
    local = ROWS.assign(at=ROWS["at"].dt.tz_convert("Asia/Tokyo").dt.tz_localize(None))
    write(tmp_path / "live/a.parquet", ROWS[::2])
    write(tmp_path / "live/b.parquet", local[1::2])
    same(rows_of(reader_in(tmp_path, timezone="Asia/Tokyo"), day(2)), SECOND_DAY)


def test_one_file_settles_the_date_format_of_the_others(tmp_path):
    write(tmp_path / "live/a.csv", "at,x\n02-03-2024,1\n")
    with pytest.raises(DataError, match=r"a\.csv: .*ambiguous.*time_format"):
        reader_in(tmp_path).span()
    write(tmp_path / "live/b.csv", "at,x\n14-03-2024,2\n")
    assert reader_in(tmp_path).span() == (day(2).start, day(14).start)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("at=2024-03-0{}/a.parquet", {}),
        ("scores_2024-03-0{}.csv", {"time_from": "name"}),
        ("2024/03/0{}/a.parquet", {"time_from": "name"}),
        ("{}.csv", {"time_from": "modified"}),
    ],
)
def test_a_file_may_date_its_rows(tmp_path, name, settings):
    for path, window in zip(by_day(tmp_path, name, ROWS.drop(columns="at")), DAYS, strict=True):
        os.utime(path, (window.start.timestamp(),) * 2)
    same(rows_of(reader_in(tmp_path, **settings), day(2)), SECOND_DAY.assign(at=day(2).start))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_decimal_in_a_later_file_is_kept(tmp_path, kind):
    write(tmp_path / f"live/a.{kind}", ROWS[:1].assign(x=1))
    write(
        tmp_path / f"live/b.{kind}", ROWS[1:2].assign(x=1.6).rename(columns=lambda name: f" {name.upper()}")
    )
    assert rows_of(reader_in(tmp_path), day(1)).x.tolist() == [1, 1.6]


@pytest.mark.parametrize(("kind", "cut"), [("parquet", 100), ("csv", 12), ("csv", 2), ("jsonl", 12)])
def test_half_a_file_holds_back_its_window_alone_until_it_is_whole(tmp_path, kind, cut):
    path = by_day(tmp_path, "{}." + kind)[1]
    whole = path.read_bytes()
    path.write_bytes(whole[:-cut])
    reader = reader_in(tmp_path)
    assert [(t.rows, bool(t.problem)) for t in reader.count_windows(DAYS, NOW)] == [
        (24, False),
        (0, True),
        (24, False),
    ]
    assert len(reader.problems) == 1 and len(rows_of(reader, day(3))) == 24
    with pytest.raises(DataError, match=rf"2\.{kind}: .*cut short"):
        rows_of(reader, day(2))
    path.write_bytes(whole)
    assert reader_in(tmp_path).count_windows(DAYS, NOW)[1].rows == 24


def test_a_file_that_is_being_rewritten_holds_back_the_windows_that_it_had(tmp_path):
    by_day(tmp_path, "{}.parquet")
    path = write(tmp_path / "live/more.parquet", SECOND_DAY)
    reader_in(tmp_path).span()
    path.write_bytes(path.read_bytes()[:100])
    assert [bool(counts.problem) for counts in reader_in(tmp_path).count_windows(DAYS, NOW)] == [
        False,
        True,
        False,
    ]


def test_names_and_values_stay_text_in_queries(tmp_path):
    odd = "a\"; DROP TABLE x; --'"
    rows = ROWS.assign(**{odd: ROWS.region + "'=", "年齢 a[0]": 1, "X": 2})
    write(tmp_path / "it's [1]/live/a*.parquet", rows)
    reader = reader_in(tmp_path / "it's [1]", segments=[odd, "y"])
    with reader.read(day(2), NOW) as found:
        assert found.segments() == {f"{odd}=north'=": 16, "y=0": 12, "y=1": 12, f"{odd}=south'=": 8}
        frame, _ = found.take(f"{odd}=south'=")
    assert len(frame) == 8 and list(frame.columns) == list(rows.columns)


def test_a_wrong_path_or_column_is_named(tmp_path):
    with pytest.raises(DataError, match="live: no such file or folder"):
        reader_in(tmp_path).span()
    (tmp_path / "live").mkdir()
    assert reader_in(tmp_path).span() is None and rows_of(reader_in(tmp_path), day(1)).empty
    write(tmp_path / "live/a.parquet", ROWS)
    with pytest.raises(DataError, match=r"a\.parquet: `time` names 'att'.*Did you mean 'at'"):
        reader_in(tmp_path, time="att").span()


def test_a_baseline_may_be_a_range_of_a_file_or_have_no_times(tmp_path):
    write(tmp_path / "baseline.csv", ROWS)
    with reader_in(tmp_path, baseline={"path": "baseline.csv", "end": "2024-03-02"}).read_baseline(
        NOW
    ) as rows:
        assert (rows.counts.rows, rows.last_time) == (24, ROWS["at"][23])
    mark = reader_in(tmp_path).baseline_content_hash(NOW)
    write(tmp_path / "baseline.csv", ROWS[::-1])
    assert reader_in(tmp_path).baseline_content_hash(NOW) == mark
    write(tmp_path / "baseline.csv", ROWS.drop(columns="at"))
    assert reader_in(tmp_path).baseline_content_hash(NOW) != mark
    with reader_in(tmp_path).read_baseline(NOW) as rows:
        assert (rows.counts.rows, rows.last_time) == (72, None)


def test_spellings_of_a_level_are_one_segment(tmp_path):
    regions = ["Zürich", "ZÜRICH ", "Zu\u0308rich", "NA", "NULL", None]
    write(tmp_path / "live/a.parquet", ROWS[:6].assign(region=regions))
    with reader_in(tmp_path, segments="Region").read(day(1), NOW) as rows:
        assert rows.segments() == {"Region=Zürich": 3, "Region=(missing)": 2, "Region=NA": 1}
        assert next(iter(rows.segments(["Region=zürich", "other=a"]))) == "Region=zürich"
        assert sorted(rows.take("Region=zürich")[0].id) == [0, 1, 2]
        assert rows.segment_column("Region=a=b") == "Region"


def test_one_file_settles_the_decimal_mark_of_the_others(tmp_path):
    write(tmp_path / "live/a.csv", "at;x\n2024-03-01;1,250\n")
    write(tmp_path / "live/b.csv", "at;x\n2024-03-02;1.250\n")
    with pytest.raises(DataError, match=r"a\.csv: .*`decimal`"):
        rows_of(reader_in(tmp_path), day(1))
    before = reader_in(tmp_path).count_windows([day(2)], NOW)
    write(tmp_path / "live/c.csv", "at;x\n2024-03-03;2,5\n")
    for _ in range(2):
        assert rows_of(reader_in(tmp_path), day(1, days=3), by="at").x.tolist() == [1.25, 1250, 2.5]
        shutil.rmtree(tmp_path / "state/cache/copies")
    assert reader_in(tmp_path).count_windows([day(2)], NOW) != before


def test_a_date_that_reads_alike_both_ways_settles_nothing(tmp_path):
    for name, text in enumerate(["03/02/2024", "03/03/2024", "03/14/2024 00:00"]):
        write(tmp_path / f"live/{name}.csv", f"at,x\n{text},1\n")
    reader = reader_in(tmp_path)
    assert (reader.span(), reader.problems) == ((day(2).start, day(14).start), [])


def test_a_worker_that_may_not_write_the_state_folder_reads_all_the_same(tmp_path):
    write(tmp_path / "live/a.csv", ROWS)
    write(tmp_path / "state", "a file, since root may write any folder")
    same(rows_of(reader_in(tmp_path), day(2)), SECOND_DAY)
