import pickle

import numpy as np
import pandas as pd
import pytest

from shiftmon import Baseline, ConfigError, DataError, adapt
from shiftmon.adaptation import ess
from shiftmon.adapting import WeightsWarning, weigh
from shiftmon.columns.sampling import Sampling

pytestmark = pytest.mark.filterwarnings("error::shiftmon.adapting.WeightsWarning")
NOISE = [f"noise {k}" for k in range(4)]


def table(seed, *, moved=0.0, north=0.3, noise=0.0, effect=1.0, rows=2000):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(noise, 1, (rows, 4)), columns=NOISE)
    frame["income"] = rng.normal(moved, 1, rows)
    frame["region"] = np.where(rng.random(rows) < north, "north", rng.choice(["south", "east"], rows))
    frame["y"] = effect * frame["income"] + 2 * (frame["region"] == "north") + rng.normal(0, 0.5, rows)
    frame.loc[rng.random(rows) < 0.05, "income"] = np.nan
    return frame


BASELINE = table(0)
WINDOW = table(1, moved=0.5, north=0.5, noise=0.7).drop(columns="y")


@pytest.fixture(scope="module")
def weights():
    return adapt(BASELINE, WINDOW, label="y")


def test_weights_are_the_true_ratio_on_the_features_that_matter(weights):
    truth = np.exp(0.5 * BASELINE["income"] - 0.125).fillna(1)
    truth *= np.where(BASELINE["region"] == "north", 0.5 / 0.3, 0.5 / 0.7)
    assert sorted(weights.features) == ["income", "region"] and weights.helps and weights.exponent == 1
    assert np.abs(weights.values - truth).mean() < 0.15
    assert weights.values.mean() == pytest.approx(1) and weights.ess == pytest.approx(ess(weights.values))


def test_each_weight_follows_its_row_also_from_a_restored_baseline(weights):
    shuffled = BASELINE.sample(frac=1, random_state=0)
    restored = Baseline.from_bytes(Baseline(shuffled[shuffled.columns[::-1]], label="y").to_bytes())
    found = pickle.loads(pickle.dumps(weigh(restored, WINDOW)))
    np.testing.assert_allclose(found.values, weights.values[shuffled.index])


@pytest.mark.parametrize("classes", [2, 4])
def test_classes_and_rows_without_a_label(classes):
    label = pd.qcut(BASELINE["y"], classes, labels=list("abcd")[:classes]).mask(BASELINE.index % 3 == 0)
    found = adapt(BASELINE.assign(y=label), WINDOW, label="y")
    assert sorted(found.features) == ["income", "region"] and len(found.values) == len(BASELINE)


def test_without_a_label_all_features_are_used_and_flattened():
    found = adapt(BASELINE.drop(columns="y"), WINDOW, target_ess=0.6)
    assert len(found.features) == 6 and found.exponent < 0.7 and found.ess == pytest.approx(0.6)


def test_a_label_that_rests_on_many_features_is_weighted_by_its_prediction():
    rng = np.random.default_rng(0)
    baseline, window = (pd.DataFrame(rng.normal(mean, 1, (2000, 30))) for mean in (0, 0.1))
    signal = baseline.sum(axis=1)
    found = adapt(baseline.assign(y=signal + rng.normal(size=2000)), window, label="y")
    assert found.representation == "prediction" and sorted(found.features) == list(range(30))
    assert np.average(signal, weights=found.values) == pytest.approx(3, abs=0.7)


@pytest.mark.parametrize("noise", [0, 1, 50])
def test_no_shift_in_what_matters_gives_weights_of_one(noise):
    found = adapt(BASELINE, table(2, noise=noise).drop(columns="y"), label="y")
    assert found.status == "no_shift" and np.all(found.values == 1) and found.ess == 1


@pytest.mark.parametrize("moved", [0, 0.5])
def test_concept_shift_is_called_out(moved):
    with pytest.warns(WeightsWarning, match="will not help: there is concept shift"):
        found = adapt(BASELINE, table(3, moved=moved, effect=0.3), label="y")
    assert found.status == "concept_shift" and not found.helps


def test_no_overlap_is_called_out_and_has_no_ess():
    with pytest.warns(WeightsWarning, match="will not help: there is no overlap"):
        found = adapt(BASELINE, table(4, moved=50).dropna().drop(columns="y"), label="y")
    assert found.status == "no_overlap" and found.ess is None and np.all(found.values == 1)


def test_the_smallest_tables_work_and_smaller_ones_are_refused():
    assert len(adapt(BASELINE[:50], WINDOW[:50], label="y").values) == 50
    with pytest.raises(DataError, match="at least 50 rows a side"):
        adapt(BASELINE, WINDOW[:10], label="y")


@pytest.mark.parametrize(
    "setting", [{"target_ess": 2}, {"representation": "pca"}, {"representation": "selected"}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ConfigError, match=next(iter(setting))):
        adapt(BASELINE[:100], WINDOW[:100], exclude=["y"], **setting)


def mostly_high(frame):
    """Every row with a high label and a fifth of the others, as a reader samples a rare class."""
    stands_for = np.where(frame["y"] > 1.5, 1.0, 5.0)
    kept = np.random.default_rng(0).random(len(frame)) < 1 / stands_for
    return frame[kept], Sampling(stands_for[kept], len(frame), len(frame))


@pytest.mark.parametrize("moved", [0, 0.5])
@pytest.mark.parametrize("sampled", ["baseline", "window", "baseline and window"])
def test_weights_count_the_rows_that_a_sample_stands_for(sampled, moved):
    whole = table(6, moved=moved, rows=12_000)
    rows, of_baseline = mostly_high(table(5, rows=12_000)) if "baseline" in sampled else (BASELINE, None)
    window, of_window = mostly_high(whole) if "window" in sampled else (whole, None)
    baseline = Baseline(rows, label="y", sampling=of_baseline)
    found = weigh(baseline, window, baseline.measure(window, sampling=of_window), sampling=of_window)
    assert found.status == ("ok" if moved else "no_shift")
    rate = np.average(rows["y"] > 1.5, weights=found.values)
    assert rate == pytest.approx((whole["y"] > 1.5).mean(), abs=0.03)
