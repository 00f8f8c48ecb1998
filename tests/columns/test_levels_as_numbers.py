"""A text file that holds only levels such as 10% reads them as numbers. They are still the same levels."""

import pandas as pd
import pyarrow as pa
import pytest

from shiftmon.columns.encoder import Encoder
from shiftmon.schema.missing import without_codes
from shiftmon.schema.options import Options
from shiftmon.sources.tables import read_table

PAIRS = [("10%", "20%"), ("2.50", "3.70"), ("$5", "$10"), ("+1", "+2"), ("1,5", "2,5")]


def through_csv(frame, folder):
    frame.to_csv(folder / "a.csv", index=False)
    return read_table(folder / "a.csv")


@pytest.mark.parametrize("pair", PAIRS)
def test_a_window_without_the_one_word_has_no_new_level_or_class(tmp_path, pair):
    values = [*pair] * 100 + ["other"] * 6
    baseline = pd.DataFrame({"plan": values, "y": sorted(values)})
    encoder, _ = Encoder.fit(baseline, Options(label="y"))
    window = baseline[(baseline != "other").all(axis=1)]
    as_text, as_numbers = encoder.encode(window), encoder.encode(through_csv(window, tmp_path))
    for name in ("plan", "y"):
        assert as_numbers.stats[name].unseen == 0
    assert (as_numbers.sample.x == as_text.sample.x).all()
    assert (as_numbers.sample.y == as_text.sample.y).all()
    assert as_numbers.notes == as_text.notes


@pytest.mark.parametrize("pair", PAIRS)
def test_positive_may_be_spelt_as_in_the_file(tmp_path, pair):
    baseline = through_csv(pd.DataFrame({"x": [0.5, 1.5, 2.5] * 40, "y": [*pair] * 60}), tmp_path)
    encoder, _ = Encoder.fit(baseline, Options(label="y", positive=pair[0]))
    assert float(encoder.label.target.positive) == baseline.y[0]


@pytest.mark.parametrize("pair", [("10%", "20%"), ("$5", "$10"), ("1,5", "2,5")])
def test_a_baseline_with_the_word_in_only_one_file_has_each_level_once(tmp_path, pair):
    for name, values in (("a", [*pair] * 50), ("b", [*pair] * 50 + ["other"] * 20)):
        pd.DataFrame({"plan": values, "y": sorted(values)}).to_csv(tmp_path / f"{name}.csv", index=False)
    encoder, _ = Encoder.fit(read_table(tmp_path), Options(label="y"))
    (plan,) = encoder.columns
    assert set(plan.frequent) == set(encoder.label.names) == {*pair, "other"}
    assert plan.baseline.unseen == encoder.label.baseline.unseen == 0


def test_versions_stay_apart():
    encoder, _ = Encoder.fit(pd.DataFrame({"version": ["1.1", "1.10", "beta"] * 40}), Options())
    assert set(encoder.columns[0].frequent) == {"1.1", "1.10", "beta"}


@pytest.mark.parametrize(("pair", "word"), [(("2.50", "3.50"), "other"), (("None", "1"), "3+")])
@pytest.mark.parametrize("names", ["ab", "ba"])
def test_levels_that_a_number_would_lose_stay_text_in_every_file(tmp_path, pair, word, names):
    for name, values in zip(names, ([*pair] * 50, [*pair] * 50 + [word] * 20), strict=True):
        pd.DataFrame({"plan": values, "x": 1}).to_csv(tmp_path / f"{name}.csv", index=False)
    assert read_table(tmp_path).plan.value_counts().to_dict() == {**dict.fromkeys(pair, 100), word: 20}


def test_truth_values_match_ones_and_zeros():
    encoder, _ = Encoder.fit(pd.DataFrame({"paid": [True, False] * 40}), Options(categorical=["paid"]))
    assert encoder.encode(pd.DataFrame({"paid": [1, 0] * 40})).stats["paid"].unseen == 0


def test_a_missing_code_matches_its_spelling_as_a_float():
    text = pa.chunked_array([["-200.00", "-200", "-200.5"]])
    assert without_codes(text, ["-200"]).to_pylist() == [None, None, "-200.5"]
