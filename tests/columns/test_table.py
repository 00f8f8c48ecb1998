import numpy as np
import pandas as pd
import polars as pl
import pytest

from shiftmon import DataError
from shiftmon.columns.encoder import Encoder
from shiftmon.columns.table import Table
from shiftmon.schema.options import Options

X = np.random.default_rng(0).normal(size=200)


@pytest.mark.parametrize(
    "frame",
    [
        pl.DataFrame({"c": ["a", "unknown"]}),
        pl.DataFrame({"c": ["a", "unknown"]}, {"c": pl.Categorical}),
        pd.DataFrame({"c": pd.Categorical(["a", " unknown"])}),
        pd.DataFrame({"c": pd.Categorical([1, -999])}),
        pd.DataFrame({"c": ["1.0", "-999.0"]}),
        pd.DataFrame({"c": np.float16([1, -999])}),
        pd.DataFrame({"c": pd.arrays.SparseArray([1, -999])}),
        pd.DataFrame({"c": pd.to_datetime(["2024-01-01", "1900-01-01"], utc=True)}),
    ],
)
def test_missing_codes_hold_in_every_type(frame):
    assert Table(frame, "window", ["unknown", "-999", "1900-01-01"])["c"].isna().tolist() == [False, True]


def test_a_column_without_the_codes_stays_as_it_is():
    frame = pd.DataFrame({"c": pd.cut(X, 3)})
    assert Table(frame, "window", ["-999"])["c"].equals(frame["c"])


@pytest.mark.parametrize("empty", [None, {}])
def test_a_record_that_is_empty_throughout_has_missing_fields(empty):
    frame = pd.DataFrame({"x": X, "user": [{"age": v * v} for v in X]})
    encoder, _ = Encoder.fit(frame, Options())
    assert encoder.encode(frame.assign(user=[empty] * len(X))).stats["user.age"].missing == 1
    with pytest.raises(DataError, match="lacks"):
        encoder.encode(frame.assign(user="text"))


def test_the_greater_number_is_positive_however_it_is_spelt():
    frame = pd.DataFrame({"x": X, "y": ["1", "−1"] * 100})
    assert Encoder.fit(frame, Options(label="y"))[0].label.target.positive == "1"
