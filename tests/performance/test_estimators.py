import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from shiftmon import Baseline
from shiftmon.performance.metrics import ClassMetrics
from tests.columns.loan_book import check, loans


def sklearns(y, chances, weight=None):
    binary = chances.shape[1] == 2
    score = chances[:, 1] if binary else chances
    predicted = (score >= 0.5).astype(int) if binary else chances.argmax(axis=1)
    by = {"sample_weight": weight, "average": "binary" if binary else "macro"}
    return {
        "accuracy": metrics.accuracy_score(y, predicted, sample_weight=weight),
        "roc_auc": metrics.roc_auc_score(y, score, multi_class="ovr", sample_weight=weight),
        "average_precision": metrics.average_precision_score(y, score, sample_weight=weight),
        "precision": metrics.precision_score(y, predicted, **by),
        "recall": metrics.recall_score(y, predicted, **by),
        "f1": metrics.f1_score(y, predicted, **by),
        "log_loss": metrics.log_loss(y, score, sample_weight=weight),
        "brier": np.average(((chances - np.eye(chances.shape[1])[y]) ** 2).sum(axis=1), weights=weight)
        / (2 if binary else 1),
    }


def animals(seed, move=0.0, rows=4000):
    """The model knows nothing of `fog`, in which the label is noisier."""
    random = np.random.default_rng(seed)
    a, b, fog = random.normal(size=rows), random.normal(size=rows), random.normal(move, 1, rows)
    logits = np.array([a, b, -a]) * 2
    y = (logits + np.array([fog, 0 * fog, 0 * fog]) * 1.5 + random.gumbel(size=(3, rows))).argmax(axis=0)
    chances = dict(zip(("p_cat", "p_dog", "p_emu"), softmax(logits, axis=0), strict=True))
    return pd.DataFrame({"a": a, "b": b, "fog": fog, "y": np.array(["cat", "dog", "emu"])[y], **chances})


def test_realized_binary_metrics_are_scikit_learns_even_with_ties():
    window = loans(seed=1).round({"p": 1})
    found = check(loans(), window).performance
    expected = sklearns(window.bad, np.column_stack([1 - window.p, window.p]))
    assert {name: metric.realized for name, metric in found.items()} == pytest.approx(expected)


def test_weights_count_as_in_scikit_learn():
    frame, weight = loans(), np.random.default_rng(0).integers(1, 9, 1500).astype(float)
    chances = np.array([1 - frame.p, frame.p])
    metrics = ClassMetrics(2, chances, chances.argmax(axis=0), chances)
    found = metrics.evaluate(np.array([1 - frame.bad, frame.bad], float), weight)
    assert {name: r.value for name, r in found.items()} == pytest.approx(
        sklearns(frame.bad, chances.T, weight)
    )


def test_variances_match_those_of_labels_drawn_again_and_again():
    random, p = np.random.default_rng(0), loans(800).p.to_numpy()
    chances, weight = np.array([1 - p, p]), np.ones(800)
    metrics = ClassMetrics(2, chances, chances.argmax(axis=0), chances)
    draws = [
        metrics.evaluate(np.array([1 - y, y], float), weight)
        for y in (random.random((400, 800)) < p).astype(int)
    ]
    for name, expected in metrics.evaluate(chances, weight).items():
        values = [draw[name].value for draw in draws]
        assert np.std(values) == pytest.approx(expected.variance**0.5, rel=0.15), name
        assert np.mean(values) == pytest.approx(expected.value, abs=0.3 * np.std(values)), name


def test_fresh_variances_match_those_of_rows_drawn_again_and_again():
    def evaluate(frame):
        chances, y = np.array([1 - frame.p, frame.p]), frame.bad.to_numpy()
        return ClassMetrics(2, chances, chances.argmax(axis=0), chances).evaluate(
            np.array([1.0 - y, y]), np.ones(len(y))
        )

    frame = loans(300 * 600)
    draws = [evaluate(frame[start : start + 600]) for start in range(0, len(frame), 600)]
    for name in draws[0]:
        expected = np.mean([draw[name].fresh_variance for draw in draws]) ** 0.5
        assert np.std([draw[name].value for draw in draws]) == pytest.approx(expected, rel=0.15), name


def test_a_handful_of_predicted_positives_is_no_drop():
    baseline = Baseline(loans(6000, move=-2), label="bad", score="p")
    for seed in range(1, 25):
        metrics = baseline.compare(loans(200, seed=seed, move=-2)).performance
        assert not any(metric.dropped for metric in metrics.values())


def test_an_ignored_feature_that_moves_is_a_covariate_effect():
    def scored(seed, move):
        random = np.random.default_rng(seed)
        seen, ignored = random.normal(size=8000), random.normal(move, 1, 8000)
        y = random.random(8000) < expit(2 * seen + 2 * ignored - 2)
        return pd.DataFrame({"seen": seen, "ignored": ignored, "p": expit(1.3 * seen - 1.3), "bad": y})

    result = check(scored(0, 0), scored(1, 1))
    for name, metric in result.performance.items():
        assert metric.low <= metric.estimated <= metric.high
        assert metric.estimated == pytest.approx(metric.realized, abs=0.04), name
        assert metric.baseline + metric.covariate_effect + metric.concept_effect == pytest.approx(
            metric.realized
        )
    assert result.performance["accuracy"].covariate_effect < -0.07
    assert result.performance["accuracy"].dropped
    assert check(scored(0, 0), scored(1, 1).drop(columns="bad")).performance["accuracy"].dropped


def test_a_changed_concept_is_a_concept_effect():
    accuracy = check(loans(4000), loans(4000, seed=1, shock=2)).performance["accuracy"]
    assert abs(accuracy.covariate_effect) < 0.01
    assert accuracy.concept_effect < -0.07
    assert accuracy.dropped


def test_without_a_shift_nothing_drops_and_intervals_cover():
    found = [
        metric
        for seed in range(20)
        for metric in check(loans(seed=2 * seed), loans(500, seed=2 * seed + 1)).performance.values()
    ]
    assert not any(metric.dropped for metric in found)
    assert 0.88 < np.mean([metric.low <= metric.realized <= metric.high for metric in found]) < 1


def test_many_classes_with_their_columns_in_any_order():
    window = animals(1, move=1)
    found = Baseline(animals(0), label="y", score=["p_emu", "p_cat", "p_dog"]).compare(window).performance
    expected = sklearns(pd.factorize(window.y, sort=True)[0], window.filter(like="p_").to_numpy())
    assert {name: metric.realized for name, metric in found.items()} == pytest.approx(expected)
    assert {name: metric.estimated for name, metric in found.items()} == pytest.approx(expected, rel=0.05)


def test_a_class_that_only_the_score_has():
    baseline = Baseline(animals(0).query("y != 'emu'"), label="y", score=["p_cat", "p_dog", "p_emu"])
    assert baseline.target.classes == ("cat", "dog", "emu")
    assert baseline.compare(animals(1)).concept.detected


def test_a_predicted_class_gives_the_metrics_of_decisions():
    def decided(frame):
        chances = frame.filter(like="p_")
        return frame.drop(columns=chances.columns).assign(guess=chances.idxmax(axis=1).str[2:].str.upper())

    window = decided(animals(1, move=1))
    found = Baseline(decided(animals(0)), label="y", score="guess").compare(window).performance
    assert found["accuracy"].realized == pytest.approx((window.guess.str.lower() == window.y).mean())
    assert found["accuracy"].estimated == pytest.approx(found["accuracy"].realized, abs=0.025)
    assert "only a class" in found["roc_auc"].why_missing


@pytest.mark.parametrize("unit", [1, 1e-6, 1e9])
def test_regression_errors_follow_both_bias_and_spread(unit):
    def scored(seed, move):
        random = np.random.default_rng(seed)
        seen, (ignored, noisy) = random.normal(size=6000), random.normal(move, 1, (2, 6000))
        y = 2 * seen + ignored + np.exp(0.4 * noisy) * random.normal(size=6000)
        return pd.DataFrame(
            {"seen": seen, "ignored": ignored, "noisy": noisy, "p": 2 * seen * unit, "bad": y * unit}
        )

    window = scored(1, 0.7)
    found = check(scored(0, 0), window).performance
    assert found["mae"].realized == pytest.approx(metrics.mean_absolute_error(window.bad, window.p))
    assert found["rmse"].realized == pytest.approx(metrics.root_mean_squared_error(window.bad, window.p))
    for metric in found.values():
        assert metric.realized > 1.2 * metric.baseline
        assert metric.estimated == pytest.approx(metric.realized, rel=0.06)
        assert metric.dropped
