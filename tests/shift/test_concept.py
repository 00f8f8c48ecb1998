from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from shiftmon.shift.concept_test import ConceptTest
from tests.shift.shift_samples import (
    against,
    assert_valid,
    binary,
    binary_shift,
    decompose,
    drawn,
    features,
    fitted,
    sample,
    signal,
)

SHAPES = {
    "level": lambda x: np.full(len(x), 0.6),
    "slope": lambda x: 0.6 * x[:, 4],
    "sharpness": lambda x: -0.45 * signal(x),
    "region": lambda x: 1.2 * (x[:, 5] > 0.7),
    "interaction": lambda x: 0.65 * x[:, 4] * x[:, 5],
}


@pytest.mark.parametrize("classes", [2, 0])
def test_covariate_shift_alone_raises_few_false_alarms(classes):
    random, found = np.random.default_rng(classes), []
    for _ in range(300):
        sides = [features(random, 1500, moved) for moved in (0, 0.5)]
        labels = [binary(random, x) if classes else np.exp(random.normal(signal(x)) / 2) for x in sides]
        found.append(decompose(*map(sample, sides, labels), classes).concept)
    assert_valid([shift.p_value for shift in found])
    assert np.mean([shift.value for shift in found]) < 0.002


def test_planted_shifts_are_found_sized_and_covered():
    random, errors, covered = np.random.default_rng(1), [], []
    for _ in range(4):
        prepared = fitted(drawn(random, 5000))
        for shape in SHAPES.values():
            x = features(random, 5000, 0.45)
            concept = against(prepared, sample(x, binary(random, x, shape(x)))).concept
            truth = binary_shift(x, shape(x))
            assert concept.detected
            errors.append(concept.value - truth)
            covered.append(concept.low <= truth <= concept.high)
    assert np.sqrt(np.mean(np.square(errors))) < 0.009
    assert sum(covered) >= 17


def test_the_smallest_detectable_shift_is_found_about_four_times_in_five():
    random, found = np.random.default_rng(2), []
    smallest = decompose(drawn(random, 2000), drawn(random, 2000, 0.4)).concept_detail.smallest_detectable
    move = 0.3 * np.sqrt(smallest / binary_shift(features(random, 20_000, 0.4), 0.3))
    for _ in range(40):
        found.append(decompose(drawn(random, 2000), drawn(random, 2000, 0.4, move)).concept.p_value <= 0.01)
    assert 0.008 < smallest < 0.014
    assert 25 <= sum(found) <= 38


def test_a_rate_that_moves_from_2_to_8_percent_reads_its_true_size():
    random = np.random.default_rng(3)
    sides = [sample(features(random, 30_000), random.random(30_000) < rate) for rate in (0.02, 0.08)]
    found = decompose(*sides)
    truth = 0.08 * np.log(4) + 0.92 * np.log(0.92 / 0.98)
    assert found.concept.value == pytest.approx(truth, rel=0.15)
    assert found.label.value == pytest.approx(truth, rel=0.15)
    assert not found.features_given_label.detected


def test_fraud_that_doubles_is_detected_although_it_is_only_two_thousandths_of_a_nat():
    random = np.random.default_rng(4)
    found = decompose(*(sample(features(random, 40_000), random.random(40_000) < p) for p in (0.005, 0.01)))
    assert found.concept.detected
    assert found.concept.value < 0.004


@pytest.mark.parametrize(("offset", "spread"), [(2, 1), (0, 1.3), (0.3, 0.8)])
def test_a_continuous_label_has_the_gaussian_kl(offset, spread):
    random = np.random.default_rng(5)
    x, moved = features(random, 20_000), features(random, 20_000, 0.5)
    window = sample(moved, random.normal(signal(moved) + offset, spread))
    concept = decompose(sample(x, random.normal(signal(x))), window, classes=0).concept
    assert concept.value == pytest.approx((offset**2 + spread**2 - 1) / 2 - np.log(spread), rel=0.12)


def test_many_classes_and_a_new_one():
    random = np.random.default_rng(6)

    def classes(rows, lift):
        x = features(random, rows)
        logits = np.hstack([x[:, :4], np.full((rows, 1), lift)])
        return sample(x, (logits + random.gumbel(size=logits.shape)).argmax(axis=1))

    prepared = fitted(classes(4000, -99), classes=4)
    assert not against(prepared, classes(4000, -99)).concept.detected
    assert against(prepared, classes(4000, -1)).concept.value > 0.1


def test_drivers_add_up_and_the_region_is_named():
    random = np.random.default_rng(7)
    x = features(random, 10_000, 0.3)
    found = decompose(drawn(random, 10_000), sample(x, binary(random, x, SHAPES["region"](x))))
    assert found.concept_drivers.argmax() == 5
    assert found.concept_drivers.sum() == pytest.approx(found.concept.value)
    assert found.covariate_drivers.sum() == pytest.approx(found.covariate.value)
    box = found.boxes[0]
    assert [(c.feature, c.relation) for c in box.conditions] == [(5, ">")]
    assert box.conditions[0].value == pytest.approx(0.7, abs=0.25)
    assert box.observed - box.expected == pytest.approx(0.21, abs=0.07)


def test_labels_chosen_by_the_features_are_no_concept_shift():
    random, p_values = np.random.default_rng(8), []
    for _ in range(50):
        x = features(random, 3000)
        y = np.where(random.random(3000) < expit(2 * signal(x)), binary(random, x), np.nan)
        p_values.append(decompose(drawn(random, 3000), sample(x, y)).concept.p_value)
    assert_valid(p_values)


def test_positives_that_arrive_first_can_be_explained_away_but_a_real_shift_cannot():
    random = np.random.default_rng(9)
    prepared, calm, shocked = (
        fitted(drawn(random, 5000)),
        drawn(random, 5000),
        drawn(random, 5000, move=1.2),
    )
    early = replace(calm, y=np.where((calm.y == 1) | (random.random(5000) < 0.4), calm.y, np.nan))
    nearly_all = replace(shocked, y=np.where(random.random(5000) < 0.95, shocked.y, np.nan))
    immature, real = (against(prepared, window) for window in (early, nearly_all))
    assert immature.concept.detected
    assert not immature.concept_detail.least.detected
    assert real.concept_detail.least.detected
    assert real.concept_detail.least.value < real.concept.value


def test_a_sample_that_keeps_rare_labels_is_unbiased_under_its_weights():
    random = np.random.default_rng(10)
    x = features(random, 100_000, 0.4)
    y = binary(random, x, -3)
    kept = y | (random.random(len(y)) < 0.1)
    window = sample(x[kept], y[kept], weight=np.where(y[kept], 1.0, 10.0))
    found = decompose(drawn(random, 20_000, move=-3), window)
    assert found.concept.p_value > 0.01
    assert found.covariate.value == pytest.approx(0.32, abs=0.04)


def chosen_by_a_hard_score(random, move=0.0):
    x = features(random, 6000)
    score = np.sin(2 * x[:, :3]).sum(1) + np.sin(x[:, 3] + x[:, 4]) + x[:, 5] * (x[:, :2] > 0).all(1)
    y, chosen = random.normal(score), random.random(6000) < expit(score)
    return decompose(sample(x[~chosen], y[~chosen]), sample(x[chosen], y[chosen] + move), classes=0).concept


def test_rows_chosen_by_a_hard_score_of_the_label_are_no_concept_shift():
    random = np.random.default_rng(11)
    assert_valid([chosen_by_a_hard_score(random).p_value for _ in range(50)])


def test_a_concept_shift_is_still_found_among_rows_chosen_by_a_score():
    random = np.random.default_rng(12)
    found = [chosen_by_a_hard_score(random, move=1.0) for _ in range(5)]
    assert all(concept.detected for concept in found)
    assert np.mean([concept.value for concept in found]) == pytest.approx(0.5, rel=0.3)


def test_a_few_rare_events_in_a_small_window_are_no_concept_shift():
    random = np.random.default_rng(13)
    prepared = fitted(drawn(random, 10_000, move=-5))
    assert_valid([against(prepared, drawn(random, 300, 0.3, move=-5)).concept.p_value for _ in range(60)])


@pytest.mark.parametrize("p_value", [0.05, 0.01, 1e-4])
def test_size_and_interval_do_not_jump_with_the_p_value(p_value, monkeypatch):
    random = np.random.default_rng(14)
    x, moved = features(random, 1000), features(random, 1000, 0.3)
    prepared = fitted(sample(x, random.normal(3 * signal(x))), classes=0)
    window = sample(moved, random.normal(3 * signal(moved) + 0.4 + 0.3 * moved[:, 4] * moved[:, 5]))
    figures = []
    for factor in (0.999, 1.001):
        monkeypatch.setattr(ConceptTest, "p_value", p_value * factor)
        concept = against(prepared, window).concept
        figures.append([concept.value, concept.low, concept.high])
    assert figures[0][1] > 0
    assert figures[0] == pytest.approx(figures[1], abs=0.002 * concept.value)
