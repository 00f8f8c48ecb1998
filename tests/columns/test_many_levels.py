import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy.cases import many_levels
from benchmarks.accuracy.laws import Binary, Classes, Gaussian
from shiftmon import Baseline, compare


def results(maker, count):
    cases = [maker(None, number, np.random.default_rng(number)) for number in range(count)]
    return [compare(case.baseline, case.window, label="y") for case in cases]


@pytest.mark.parametrize(
    ("law", "levels", "lean"),
    [
        (Binary(), 2000, 0.5),
        (Classes(3), 2000, 0.5),
        (Gaussian(), 200, 1),
        (Gaussian(), 10_000, 0.5),
        (Gaussian(), 10_000, 0),
    ],
)
def test_another_mix_of_many_levels_is_no_concept_shift(law, levels, lean):
    found = results(many_levels(law, levels, lean), 6)
    assert min(result.concept.p_value for result in found) > 0.001
    assert np.mean([result.concept.value for result in found]) < 0.002
    if lean:
        # A normal effect that tilts the mix by `lean` moves it by lean² / 2 nats.
        assert np.mean([result.covariate.high for result in found]) > 0.9 * lean**2 / 2
        assert all(result.covariate.p_value < 0.01 for result in found)
        assert {result.drivers.covariate[0].feature for result in found} == {"shop"}


def test_a_concept_shift_is_found_and_sized_beside_another_mix():
    found = results(many_levels(Binary(), 2000, 0.5, concept=0.03), 5)
    assert all(result.concept.detected for result in found)
    assert np.mean([result.concept.value for result in found]) == pytest.approx(0.03, rel=0.25)


def shops(random, effect, chances, rows, move=0.0, name="shop {}"):
    shop = random.choice(len(effect), rows, p=chances / chances.sum())
    size = random.normal(size=rows)
    y = random.normal(size + effect[shop] + move)
    return pd.DataFrame({"shop": [name.format(i) for i in shop], "size": size, "y": y})


def test_levels_that_are_all_rare_are_learnt_saved_and_known_in_another_spelling():
    random = np.random.default_rng(0)
    effect = random.normal(size=3000)
    baseline = Baseline(shops(random, effect, np.ones(3000), 9000), label="y")
    assert not baseline.encoder.columns[0].frequent
    window = shops(random, effect, np.exp(effect / 2), 3000)
    result = baseline.compare(window)
    assert result.concept.p_value > 0.01
    assert result.covariate.p_value < 0.01
    assert "all_levels_pooled" not in [note.code for note in result.notes]
    assert Baseline.from_bytes(baseline.to_bytes()).compare(window).concept == result.concept
    shouted = baseline.encoder.encode(window.assign(shop=window.shop.str.upper()), None).sample.x[1]
    known = baseline.models.shift.sample.x[1]
    assert np.isin(shouted, known).sum() == window.shop.isin(baseline.encoder.columns[0].rare).sum()


def test_levels_that_come_and_go_leave_concept_shift_measurable():
    random = np.random.default_rng(1)
    sides = [
        shops(random, random.normal(size=1000), np.ones(1000), 4000, move, name)
        for move, name in ((0, "old {}"), (1, "new {}"))
    ]
    result = compare(*sides, label="y")
    assert result.concept.detected
    assert result.concept_detail.measured_share > 0.9
