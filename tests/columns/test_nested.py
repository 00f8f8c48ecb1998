"""Records, maps and lists."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from shiftmon import Baseline, DataError, adapt
from tests.columns.loan_book import check, loans, noted, view

BASELINE, WINDOW, MOVED = loans(), loans(seed=1), loans(seed=1, move=0.7)
FIELDS = ["debt", "income"]


def as_records(frame):
    return frame.drop(columns=FIELDS).assign(inputs=frame[FIELDS].to_dict("records"))


def as_map(frame):
    maps = pa.array(
        [list(row.items()) for row in as_records(frame).inputs], pa.map_(pa.string(), pa.float64())
    )
    return pa.Table.from_pandas(frame.drop(columns=FIELDS)).append_column("inputs", maps)


def as_lists(frame, wrap=list):
    return frame.drop(columns=FIELDS).assign(inputs=[wrap(row) for row in frame[FIELDS].to_numpy().tolist()])


@pytest.mark.parametrize(
    "nested",
    [as_records, lambda f: pa.Table.from_pandas(as_records(f)), as_map, lambda f: as_map(f).to_pandas()],
    ids=["dicts", "struct", "map", "pairs"],
)
def test_the_fields_of_a_record_or_map_are_columns(nested):
    flat = (frame.rename(columns={name: f"inputs.{name}" for name in FIELDS}) for frame in (BASELINE, MOVED))
    assert check(nested(BASELINE), nested(MOVED)) == check(*flat)


def test_a_record_stands_for_its_fields():
    assert Baseline(as_records(BASELINE), exclude="inputs").features == (
        "bad",
        "channel",
        "insured",
        "p",
        "term",
    )


def test_a_key_that_no_row_has_is_missing():
    window = as_records(WINDOW).assign(inputs=WINDOW[["debt"]].to_dict("records"))
    assert noted(check(as_records(BASELINE), window), "missing_values")["inputs.income"].fault


def test_a_map_that_is_keyed_by_data_is_left_out():
    baseline = BASELINE.assign(clicks=[{f"page{i % 400}": 1} for i in range(1500)])
    assert "clicks" in noted(check(baseline, WINDOW), "nested")


@pytest.mark.parametrize(
    "nested",
    [
        lambda f: as_lists(f, np.array),
        lambda f: as_lists(f, str),
        lambda f: pa.Table.from_pandas(as_lists(f)),
        lambda f: pl.from_pandas(as_lists(f)).cast({"inputs": pl.Array(pl.Float64, 2)}),
        lambda f: as_lists(f).sample(frac=1, random_state=0),
    ],
    ids=["arrays", "text", "arrow", "polars", "shuffled"],
)
def test_a_list_of_numbers_is_one_feature_in_any_form(nested):
    result = check(nested(BASELINE), nested(MOVED))
    assert result == check(as_lists(BASELINE), as_lists(MOVED))
    assert result.covariate.value == pytest.approx(check(BASELINE, MOVED).covariate.value, abs=0.03)
    assert [driver.feature for driver in result.drivers.covariate].count("inputs") == 1
    assert result.drivers.covariate[0].feature == "inputs"


def test_a_concept_shift_within_a_list_is_found_and_placed():
    window = loans(4000, seed=1)
    result = check(
        as_lists(loans(4000)), as_lists(window.assign(bad=window.bad.mask(window.debt > 1, 0))), top_k=1
    )
    assert (result.verdict, result.drivers.concept[0].feature) == ("concept_shift", "inputs")
    assert result.drivers.regions[0].rule.startswith("inputs[0] > ")
    assert result.top_features[0].features == ("inputs",)


def test_a_list_is_one_feature_of_the_weights_and_of_a_saved_baseline():
    baseline, window = as_lists(BASELINE), as_lists(MOVED)
    assert adapt(baseline, window, label="bad", score="p").features.count("inputs") == 1
    prepared = Baseline(baseline, label="bad", score="p")
    assert Baseline.from_bytes(prepared.to_bytes()).compare(window) == prepared.compare(window)


def test_null_and_odd_lists_are_missing():
    window = as_lists(WINDOW)
    window["inputs"] = [
        [row, None, [1.0], "error", [np.inf, 1e300]][min(i, 5) % 5] for i, row in enumerate(window.inputs)
    ]
    assert view(check(as_lists(BASELINE), window), "inputs").missing_window == pytest.approx(3 / 1500)
    assert noted(check(as_lists(BASELINE), window.assign(inputs=None)), "missing_values")["inputs"].fault


def test_lists_of_another_length_are_refused():
    with pytest.raises(DataError, match="'inputs' should hold lists of 2 numbers"):
        check(as_lists(BASELINE), as_lists(WINDOW, lambda row: [*row, 0]))
    with pytest.raises(DataError, match="the limit is 4,096"):
        Baseline(pd.DataFrame({"inputs": list(np.zeros((3, 4097)))}))


@pytest.mark.parametrize("lists", [[["a", "b"], ["c", "d"]], [[1], [2, 3]], [[[1]], [[2]]]])
def test_other_lists_are_left_out_or_refused(lists):
    baseline = BASELINE.assign(tags=lists * 750)
    assert "tags" in noted(check(baseline, WINDOW), "nested")
    with pytest.raises(DataError, match="'tags' holds lists"):
        Baseline(baseline, features=["tags", "debt"])
