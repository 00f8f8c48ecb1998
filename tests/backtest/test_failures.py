"""Each failure is as large as its size says, whatever the columns' types."""

import numpy as np
import pandas as pd
import pytest

from shiftmon import Baseline
from shiftmon.backtest import failures
from shiftmon.backtest.columns import Columns, NotTried
from shiftmon.backtest.planting import HeldRows
from shiftmon.columns.sampling import ColumnCounts, Sampling
from shiftmon.sources.reader import WindowCounts
from tests.sources.readers import monitor_in

ROWS = 4000


def table(seed):
    random = np.random.default_rng(seed)
    size, age = random.normal(10, 1, ROWS), random.integers(20, 30, ROWS)
    odds = np.exp(np.outer(2 * (size - 10), [0, 1, -1]) + np.array([1, 0, -1]))
    chances = odds / odds.sum(axis=1, keepdims=True)
    kind = (chances.cumsum(axis=1) < random.random((ROWS, 1))).sum(axis=1)
    columns = {"size": size, "age": age, "shop": pd.Categorical(random.choice(["a", "b"], ROWS))}
    labels = {"kind": np.array(["cat", "dog", "eel"])[kind], "weight": size + random.normal(size=ROWS)}
    return pd.DataFrame({**columns, **labels, "p": list(chances)})


WINDOW = table(1).assign(kind=lambda rows: rows["kind"].mask(rows.index % 10 == 0))


def columns_of(folder, has_labels=True, **options):
    options = {"features": ["size", "age", "shop"]} | options
    return Columns(monitor_in(folder, **options), Baseline(table(0), **options), WINDOW, has_labels)


@pytest.fixture(scope="module")
def columns(tmp_path_factory):
    return columns_of(tmp_path_factory.mktemp("failures"), label="kind", score="p")


def planted(failure, size, sampling=None):
    rows = HeldRows(WindowCounts(), {}, {None: (WINDOW, sampling)})
    return rows.changed(lambda each: failure.plant(each, size), [0]).take()


@pytest.mark.parametrize(
    ("kind", "size", "changed"),
    [
        (failures.region_changed, 0.2, {"kind": 0.18}),
        (failures.feature_zeroed, 0.3, {"size": 0.3}),
        (failures.feature_stuck, 0.5, {"size": 0.5}),
        (failures.feature_rescaled, 10, {"size": 1}),
        (failures.feature_nulled, 0.15, {"size": 0.15}),
        (failures.features_swapped, 0.3, {"size": 0.3, "age": 0.3}),
        (failures.scores_shuffled, 0.5, {"p": 0.5}),
        (failures.scores_stale, 4, {"p": 0.75}),
        (failures.scores_constant, 1, {"p": 1}),
    ],
)
def test_it_changes_its_share_of_its_columns_and_leaves_the_real_rows_alone(columns, kind, size, changed):
    real = WINDOW.copy()
    frame, _ = planted(kind(columns), size)
    before, after = (columns.baseline.encoder.encode(each) for each in (real, frame))

    def by_row(encoded):
        values = [*encoded.sample.x, encoded.sample.y, encoded.score[0]]
        return np.nan_to_num(values, nan=-1)[:, np.argsort(encoded.order)]

    shares = (by_row(before) != by_row(after)).mean(axis=1)
    found = {name: s for name, s in zip([*columns.baseline.features, "kind", "p"], shares, strict=True) if s}
    assert found == pytest.approx(changed, abs=0.03)
    assert WINDOW.equals(real)


def test_mixed_labels_keep_their_classes_shares_and_missing_labels_stay_missing(columns):
    mixed, real = planted(failures.labels_mixed(columns), 1)[0]["kind"], WINDOW["kind"]
    shares = real.value_counts(normalize=True)
    assert mixed.isna().equals(real.isna())
    assert mixed.value_counts(normalize=True).to_dict() == pytest.approx(shares.to_dict(), abs=0.03)
    assert (mixed == real)[real.notna()].mean() == pytest.approx((shares**2).sum(), abs=0.03)


def test_the_level_moves_by_a_share_of_the_second_class_or_by_the_labels_spread(columns, tmp_path):
    moved = planted(failures.level_moved(columns), 0.5)[0]
    assert (moved["kind"] == "dog").sum() / (WINDOW["kind"] == "dog").sum() == pytest.approx(1.5, abs=0.05)
    moved = planted(failures.level_moved(columns_of(tmp_path, label="weight")), 2)[0]
    assert np.allclose(moved["weight"] - WINDOW["weight"], 2 * 2**0.5, atol=0.1)


def test_a_sample_loses_the_exact_counts_of_the_broken_column_only(columns):
    sampling = Sampling(np.full(ROWS, 2.0), 2 * ROWS, ROWS, {"size": ColumnCounts(0), "age": ColumnCounts(0)})
    assert list(planted(failures.feature_nulled(columns), 1, sampling)[1].columns) == ["age"]


def test_what_a_monitor_has_no_columns_for_is_not_tried(tmp_path):
    columns = columns_of(tmp_path, has_labels=False, label="weight", features=["size", "shop"])
    for kind, reason in [
        (failures.labels_mixed, "mature labels"),
        (failures.features_swapped, "two numeric features"),
        (failures.scores_stale, "no `score`"),
    ]:
        with pytest.raises(NotTried, match=reason):
            kind(columns)
