import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import shiftmon
from shiftmon import Baseline, ConfigError, DataError
from shiftmon.adapting import weigh
from shiftmon.columns.sampling import ColumnCounts, Sampling
from tests.columns.loan_book import check, loans, noted, view

BASELINE, WINDOW, SHOCKED = loans(), loans(seed=1), loans(seed=1, shock=2)


@pytest.fixture(scope="module")
def baseline():
    return Baseline(BASELINE, label="bad", score="p")


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [(1000, 0, "no_data"), (0, 1000, "no_data"), (0, 0, "no_data")]
    + [(*rows, "too_few_rows") for rows in [(1000, 1), (1000, 10), (1, 1000), (10, 1000), (30, 30)]],
)
def test_too_few_rows_are_never_stable(before, after, status):
    result = check(BASELINE[:before], WINDOW[:after])
    assert (result.verdict, result.covariate.status, result.concept.status) == (
        "undetermined",
        status,
        status,
    )
    assert result.covariate.value is result.ess.value is None
    assert "nothing" not in [step.action for step in result.advice]


@given(st.integers(0, 260), st.integers(0, 120), st.sampled_from(["bad", "debt", "income", "channel"]))
def test_any_size_gives_a_result(before, after, label):
    result = check(BASELINE[:before], WINDOW[:after], label=label, score=None if label == "channel" else "p")
    assert (result.covariate.status == "ok") == (min(before, after) >= 50)


def test_a_window_without_even_columns_has_no_data(baseline):
    assert baseline.compare(pd.DataFrame()).covariate.status == "no_data"


def test_a_tiny_move_in_many_rows_is_too_small_to_matter():
    x = np.random.default_rng(0).normal(size=(2, 500_000))
    result = shiftmon.compare(pd.DataFrame({"x": x[0]}), pd.DataFrame({"x": x[1] + 0.01}))
    assert (result.verdict, result.columns[0].shifted) == ("stable", False)
    assert result.covariate.value < 0.001
    assert result.columns[0].q_value < 0.01


def test_very_unequal_sides_show_no_shift():
    small, large = loans(200), loans(200_000, seed=1)
    assert check(large, small).verdict == check(small, large).verdict == "stable"


def test_a_copy_of_the_baseline_is_stable_and_noted(baseline):
    result = baseline.compare(BASELINE)
    assert result.verdict == "stable"
    assert "100%" in noted(result, "copied_rows")[None].message


def test_rows_that_each_appear_five_times_raise_no_alarm():
    result = check(*(pd.concat([frame[:500]] * 5) for frame in (BASELINE, WINDOW)))
    assert result.verdict == "stable"
    assert "80%" in noted(result, "repeated_rows")[None].message
    assert not any(column.shifted for column in result.columns)


def test_customers_with_many_rows_raise_no_alarm_given_their_group():
    def visits(frame, side):
        rows = pd.concat([frame[:150].assign(customer=lambda f: f"{side}-" + f.index.astype(str))] * 20)
        return rows.assign(debt=rows.debt + np.random.default_rng(side).normal(0, 0.01, 3000))

    result = check(visits(BASELINE, 0), visits(WINDOW, 1), group="customer")
    assert result.verdict == "stable"
    assert not any(metric.dropped for metric in result.performance.values())


def test_no_overlap_names_the_column_and_reads_as_nothing_healthy(baseline):
    result = baseline.compare(WINDOW.assign(debt=WINDOW.debt + 50))
    assert (result.verdict, result.concept.status, result.concept.value) == (
        "covariate_shift",
        "no_overlap",
        None,
    )
    assert (result.ess.value or 0) < 0.01
    assert list(noted(result, "no_overlap")) == ["debt"]
    assert result.performance["roc_auc"].estimated is result.label_rate.counterfactual is None
    assert ([step.action for step in result.advice], result.broken_inputs[0].column) == (
        ["fix_pipeline"],
        "debt",
    )


def test_immature_labels_are_counted_but_not_used(baseline):
    result = baseline.compare(SHOCKED, labels="immature")
    assert (result.verdict, result.concept.status, result.rows.labelled) == (
        "undetermined",
        "awaiting_labels",
        1500,
    )
    assert result.performance["accuracy"].realized is result.label_rate.factual is None
    assert "bad" not in [column.column for column in result.columns]


def test_positives_that_arrive_first_give_a_provisional_result(baseline):
    early = WINDOW.assign(bad=WINDOW.bad.where((WINDOW.bad == 1) | (WINDOW.index % 4 == 0)))
    result = baseline.compare(early, labels="incomplete")
    assert result.provisional
    assert [step.action for step in result.advice] == ["wait"]
    assert not any(metric.dropped for metric in result.performance.values())
    assert not baseline.compare(WINDOW, labels="incomplete").provisional


@pytest.mark.parametrize(("usual", "fault"), [(1400, False), (4000, True), (500, True)])
def test_a_row_count_far_from_the_usual_is_a_fault(baseline, usual, fault):
    assert bool(noted(baseline.compare(WINDOW, usual_rows=usual), "row_count")) == fault


def test_a_sample_that_keeps_all_positives_stands_for_the_whole():
    def sampled(frame, **columns):
        part = frame[(frame.bad == 1) | (frame.index % 5 == 0)]
        return part, Sampling(np.where(part.bad, 1, 5), len(frame), len(frame), columns)

    whole = loans(12_000, seed=1)
    frame, sampling = sampled(loans(10_000))
    baseline = Baseline(frame, sampling=sampling, label="bad", score="p")
    counts = {"debt": ColumnCounts(3, 2, 6), "channel": ColumnCounts(0, levels={"web": 11_988, "fax": 12})}
    frame, sampling = sampled(whole, **counts)
    result = baseline.compare(frame, sampling=sampling)
    assert result.verdict == "stable"
    assert result.rows == shiftmon.figures.Rows(10_000, 12_000, 12_000, len(frame))
    assert result.label_rate.factual == pytest.approx(whole.bad.mean(), abs=0.01)
    assert result.performance["accuracy"].realized == pytest.approx(
        ((whole.p > 0.5) == whole.bad).mean(), abs=0.015
    )
    assert (view(result, "debt").missing_window, view(result, "debt").out_of_range) == (
        3 / 12_000,
        6 / 12_000,
    )
    assert view(result, "channel").unseen == 0.001
    assert "2 infinite" in noted(result, "extreme_values")["debt"].message
    assert [note.code for note in result.notes].count("sampled") == 2


def test_ranges_hold_every_baseline_value(baseline):
    assert baseline.categories == ("channel",)
    for name, (low, high) in baseline.ranges.items():
        assert low <= BASELINE[name].min() < BASELINE[name].max() <= high
        assert (low, high) == pytest.approx(
            (float(BASELINE[name].min()), float(BASELINE[name].max())), abs=0.1
        )


def test_a_windows_ambiguous_dates_take_the_baselines_format():
    def dated(frame, start, days):
        return frame.assign(
            day=(pd.Timestamp(start) + pd.to_timedelta(frame.index % days, "D")).strftime("%d/%m/%Y")
        )

    encoder = Baseline(dated(BASELINE, "2024-01-01", 60), time="day").encoder
    seconds = encoder.encode(dated(WINDOW, "2024-03-01", 7)).sample.time
    assert pd.to_datetime([seconds.min(), seconds.max()], unit="s").strftime("%m-%d").tolist() == [
        "03-01",
        "03-07",
    ]


def test_top_features_rank_by_what_matters_for_the_label():
    result = check(BASELINE, loans(seed=1, move=0.7), top_k=[1, 3, 99])
    assert [len(top.features) for top in result.top_features] == [1, 3, 5]
    assert result.top_features[0].features == ("debt",)
    assert result.top_features[0].covariate.value == pytest.approx(result.covariate.value, abs=0.03)


def test_the_thesis_estimator_subtracts_covariate_from_total_shift():
    result = check(BASELINE, loans(seed=1, move=1), method="difference", splits=2)
    assert result.concept.value == pytest.approx(result.total.value - result.covariate.value)
    assert result.covariate.value == pytest.approx(0.5, abs=0.2)
    assert result.performance["roc_auc"].estimated is not None


@pytest.mark.parametrize(
    "options",
    [
        {"label": "bad", "score": "p", "id": "ref", "top_k": 2, "group": "ref"},
        {"label": "debt", "score": "p"},
        {"label": "channel"},
        {},
    ],
)
def test_a_saved_baseline_gives_the_same_result(options, tmp_path):
    frame = BASELINE.assign(
        ref=[f"L{i}" for i in range(1500)], empty=None, offset=BASELINE.income / 1e4 + 1e9
    )
    window = SHOCKED.assign(ref=frame.ref + "x", empty=None, offset=frame.offset)
    baseline = Baseline(frame, **options)
    baseline.save(tmp_path / "saved")
    assert [(file.name, file.stat().st_mode & 0o777) for file in tmp_path.iterdir()] == [("saved", 0o600)]
    outdated = rewritten(baseline.to_bytes(), **{"models/version": 0, "models/structure": 0})
    for restored in (
        Baseline.load(tmp_path / "saved"),
        *map(Baseline.from_bytes, (baseline.to_bytes(), outdated)),
    ):
        assert restored.compare(window) == baseline.compare(window)
        np.testing.assert_array_equal(restored.ids, baseline.ids)
        np.testing.assert_array_equal(restored.order, baseline.order)


@pytest.mark.parametrize(
    ("ids", "kept"),
    [
        (pd.array([2**60 + 1, None], "Int64"), [str(2**60 + 1), ""]),
        (["007", None], ["007", ""]),
        ([b"a1", b"\xff\x00"], ["a1", "ff00"]),
    ],
)
def test_ids_are_saved_as_text(ids, kept):
    baseline = Baseline(BASELINE[:2].assign(ref=ids), id="ref")
    assert Baseline.from_bytes(baseline.to_bytes()).ids.tolist() == kept


def test_a_vector_is_one_feature():
    def rows(seed, move=0.0, slope=1.0):
        x = np.random.default_rng(seed).normal(size=(3000, 7)) + move * (np.arange(7) < 4)
        y = slope * x[:, :4].sum(axis=1) + 0.7 * x[:, 4] + x[:, 6] > 0
        return pd.DataFrame({"age": x[:, 5], "embedding": list(x[:, :4]), "size": x[:, 4], "y": y})

    baseline = Baseline(rows(0), label="y", top_k=[1, 2, 9])
    result = baseline.compare(rows(1, move=0.3, slope=0.4))
    for parts, shift in (
        (result.drivers.covariate, result.covariate),
        (result.drivers.concept, result.concept),
    ):
        assert [part.feature for part in parts].count("embedding") == 1 and parts[0].feature == "embedding"
        assert sum(part.nats for part in parts) == pytest.approx(shift.value, rel=1e-4)
    ranked = ("embedding", "size", "age")
    assert [top.features for top in result.top_features] == [ranked[:1], ranked[:2], ranked]
    assert result.top_features[0].covariate.value == pytest.approx(4 * 0.3**2 / 2, abs=0.04)
    assert [column.column for column in result.columns if column.role == "feature"].count("embedding") == 1
    weights = weigh(baseline, rows(1, move=0.3))
    assert weights.features.count("embedding") == 1 and set(weights.features) <= set(ranked)


def rewritten(data, **changes):
    np.savez(buffer := io.BytesIO(), **{**np.load(io.BytesIO(data)), **changes})
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: pickle.dumps({}), "not a saved baseline"),
        (lambda data: rewritten(data, description=np.array([{}], object)), "not a saved baseline"),
        (lambda data: rewritten(data, description=np.frombuffer(b"{}", "u1")), "damaged"),
        (lambda data: rewritten(data, format=3), "has format 3"),
        (
            lambda data: rewritten(data, **{"models/structure": np.frombuffer(b'{"tag":"os"}', "u1")}),
            "damaged",
        ),
    ],
)
def test_a_file_that_is_no_baseline_is_refused(baseline, spoil, message):
    with pytest.raises(DataError, match=message):
        Baseline.from_bytes(spoil(baseline.to_bytes()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lable": "bad"}, "lable: unknown key; did you mean 'label'"),
        ({"alpha": 5}, "alpha: it should be less than 1"),
        ({"min_concept": -1}, "min_concept: it should be greater than or equal to 0"),
        ({"method": "magic"}, "'residual' or 'difference'"),
        ({"seed": "x"}, "seed: it should be a valid integer"),
        ({"timezone": "Mars/Olympus"}, "timezone: .* is not a time zone"),
        ({"label": ["bad"]}, "label: expected one value"),
        ({"positive": 1}, "set `label` too"),
        ({"exclude": "nothing"}, "`exclude` names 'nothing'"),
        ({"label": "bad", "features": ["bad"]}, "also listed in `features`"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ConfigError, match=message):
        Baseline(BASELINE, **options)


def test_the_frames_are_left_as_they_were():
    baseline, window = BASELINE.astype({"debt": "float32"}), WINDOW.assign(p=np.inf, debt=-0.0)
    copies = baseline.copy(), window.copy()
    check(baseline, window)
    assert baseline.equals(copies[0])
    assert window.equals(copies[1])


def test_a_result_has_a_short_repr(baseline):
    text = repr(baseline.compare(WINDOW.drop(columns="bad")))
    assert text.startswith("Result(undetermined, covariate=")
    assert "concept=awaiting_labels" in text
    assert len(text) < 120


def test_importing_the_library_loads_no_heavy_module():
    code = "import sys, shiftmon.baseline; print({'sklearn', 'scipy.stats', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
