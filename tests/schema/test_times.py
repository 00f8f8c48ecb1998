import datetime as dt

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shiftmon import ConfigError, DataError
from shiftmon.schema.times import find_time_format, parse_times

DAYS = ["2024-03-02", "2024-03-14"]
MOMENTS = ["2024-03-02 18:30", "2024-03-14 06:00"]


def parsed(values, **settings):
    return parse_times(pd.Series(values), column="at", **settings).tolist()


def utc(texts):
    return [pd.Timestamp(text, tz="UTC") for text in texts]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["02-03-2024", "14-03-2024"], DAYS),
        (["3/2/2024", " 3/14/2024"], DAYS),
        (["02.03.24", "14.03.24"], DAYS),
        (["2024/03/02", "2024/03/14"], DAYS),
        (["2 March 2024", "14 MARCH 2024"], DAYS),
        (["Mar 2, 2024", "Mar 14, 2024"], DAYS),
        (["2-May-2024", "14-June-2024"], ["2024-05-02", "2024-06-14"]),
        ([20240302, 20240314], DAYS),
        (["20240302", "20240314"], DAYS),
        ([dt.date(2024, 3, 2), dt.date(2024, 3, 14)], DAYS),
        (pd.Series([dt.date(2024, 3, 2), dt.date(2024, 3, 14)], dtype="date32[pyarrow]"), DAYS),
        (pd.PeriodIndex(DAYS, freq="D"), DAYS),
        (pd.Categorical(DAYS), DAYS),
        (["02/03/2024 18.30.00", "14/03/2024 06.00.00"], MOMENTS),
        (["3/2/2024 6:30 PM", "3/14/2024 6:00 AM"], MOMENTS),
        (["2024-03-02 06:30 PM", "2024-03-14 06:00 AM"], MOMENTS),
        (["2024-03-02 18:30:00 UTC", "2024-03-14 06:00:00 UTC"], MOMENTS),
        (["2024-03-03T03:30:00+09:00", "2024-03-14T06:00:00Z"], MOMENTS),
        ([pd.Timestamp("2024-03-03 03:30+09:00"), pd.Timestamp("2024-03-14 01:00-05:00")], MOMENTS),
        (pd.Series(utc(MOMENTS)).astype("timestamp[s, tz=UTC][pyarrow]"), MOMENTS),
        ([1709404200, 1710396000], MOMENTS),
        ([1709404200000.0, 1710396000000.0], MOMENTS),
        (["1709404200000000", "1710396000000000"], MOMENTS),
        ([1709404200 * 10**9, 1710396000 * 10**9], MOMENTS),
    ],
)
def test_spellings_give_the_right_instants(values, expected):
    assert parsed(values) == utc(expected)


def test_only_times_without_an_offset_are_read_in_the_time_zone():
    values = ["2024-03-03 03:30", "2024-03-14T06:00:00Z"]
    assert parsed(values, timezone="Asia/Tokyo") == utc(MOMENTS)
    assert parsed([1709404200, 1710396000], timezone="Asia/Tokyo") == utc(MOMENTS)


def test_both_daylight_saving_changes():
    local = pd.to_datetime(["2024-03-31 02:30", "2024-10-27 02:30"])
    assert parsed(local, timezone="Europe/Berlin") == utc(["2024-03-31 01:00", "2024-10-27 01:30"])


@pytest.mark.parametrize("values", [[None, " ", "14/03/2024"], [None, None, 1710374400]])
def test_nulls_stay_null(values):
    assert parsed(values) == [pd.NaT, pd.NaT, *utc(DAYS[1:])]


def test_an_ambiguous_column_names_the_setting_that_settles_it():
    values = ["02-03-2024", "04-03-2024"]
    with pytest.raises(DataError, match=r"'at' is ambiguous.*`time_format` to '%d-%m-%Y' or '%m-%d-%Y'"):
        parsed(values)
    assert parsed(values, time_format="%d-%m-%Y") == utc(["2024-03-02", "2024-03-04"])


@pytest.mark.parametrize(
    ("values", "named"),
    [
        (["14/03/2024", "15/03/2024", "03/16/2024"], "03/16/2024|14/03/2024"),
        (["2024-03-02", "soon"], "soon"),
        (["soon"], "soon"),
        ([450, 451], "451"),
        ([1709404200, 1709404201, 1710396000000], "1710396000000"),
    ],
)
def test_a_value_that_does_not_fit_is_named(values, named):
    with pytest.raises(DataError, match=f"'at'.*({named}).*time_format"):
        parsed(values)


def test_a_format_that_is_not_one():
    with pytest.raises(ConfigError, match="time_format"):
        parsed(DAYS, time_format="%Q")


@given(
    st.lists(st.datetimes(dt.datetime(1980, 1, 1), dt.datetime(2060, 1, 1)), max_size=5),
    st.sampled_from(["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%d %b %Y %H:%M", "%Y-%m-%dT%H:%M"]),
)
def test_a_column_with_a_day_past_the_twelfth_is_read_back(times, form):
    times = pd.Series([*times, dt.datetime(2024, 3, 14)]).dt.floor("min")
    texts = times.dt.strftime(form)
    assert find_time_format(texts, column="at") in (form, "ISO8601")
    assert parsed(texts) == times.dt.tz_localize("UTC").tolist()


@pytest.mark.parametrize("values", [[45353.7708333333, 45365.25], ["45353,7708333333", "45365,25"]])
def test_a_spreadsheets_days_are_on_the_wall_clock(values):
    assert parsed(values) == utc(MOMENTS)
    assert parsed(values, timezone="Asia/Tokyo") == utc(["2024-03-02 09:30", "2024-03-13 21:00"])


@pytest.mark.parametrize("steps", [[0, 1], [-3, 2.5], [3_000_000, 90_000_000]])
def test_steps_keep_their_order(steps):
    first, second = parsed(steps, time_format=find_time_format(pd.Series(steps), column="at", steps=True))
    assert first < second


def test_a_hint_settles_what_the_values_leave_open():
    assert find_time_format(pd.Series([2000, 2001]), column="at", hint="epoch_d", steps=True) == "epoch_d"
    assert find_time_format(pd.Series(["02/03/2024"]), column="at", hint="%m/%d/%Y %H:%M") == "%m/%d/%Y"
    assert find_time_format(pd.Series(["14/03/2024"]), column="at", hint="%m/%d/%Y") == "%d/%m/%Y"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["2024-03-02 18:30:00 UTC", "2024-03-02 18:30:00.25 UTC"], ["18:30", "18:30:00.25"]),
        (["2024-03-02 18:30:00,250"], ["17:30:00.25"]),
    ],
)
def test_the_near_iso_of_warehouses_and_logs_is_read(values, expected):
    assert parsed(values, timezone="Europe/Berlin") == utc(f"2024-03-02 {clock}" for clock in expected)


def test_infinity_in_an_export_is_no_time():
    assert parsed(["-infinity", DAYS[0], "infinity"]) == [pd.NaT, *utc(DAYS[:1]), pd.NaT]
