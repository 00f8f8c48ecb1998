from dataclasses import replace

import numpy as np
import pytest

from shiftmon.alerts.drift import pool
from shiftmon.figures import Evidence
from tests.alerts.timelines import RESULTS, Ledger, concept
from tests.outputs.review_samples import record

INFORMATION, DIRECTIONS = 0.15, 8


def evidence(nats, seed=0, rows=5_000, baseline_rows=50_000, directions=DIRECTIONS):
    """One for each size in `nats`, which lies along the first direction. All share one baseline's error."""
    random = np.random.default_rng(seed)
    own, shared = 1 / (INFORMATION * rows), 1 / (INFORMATION * baseline_rows)
    effects = random.normal(0, own**0.5, (len(nats), directions)) + random.normal(0, shared**0.5, directions)
    effects[:, 0] += np.sqrt(2 * np.array(nats) / INFORMATION)
    constant = [(value,) * directions for value in (own, shared, INFORMATION)]
    return [Evidence(tuple(effect), *constant, degrees_of_freedom=1e4) for effect in effects]


def days(nats, marks=None, **options):
    results = [RESULTS[mark] for mark in marks or "." * len(nats)]
    return [
        record(number, replace(result, concept_detail=replace(result.concept_detail, evidence=each)))
        for number, (result, each) in enumerate(zip(results, evidence(nats, **options), strict=True))
    ]


def test_pooling_matches_the_formula_and_skips_what_a_window_could_not_measure():
    first = Evidence((0.1, 9.0), (0.01, 1.0), (0.04, 1.0), (0.2, 0.0), 1e9)
    second = Evidence((0.5, 0.0), (0.03, 1.0), (0.04, 1.0), (0.2, 0.0), 1e9)
    pooled, variance = pool([first, second]), 1 / (1 / 0.01 + 1 / 0.03) + 0.04
    assert pooled.effect == pytest.approx([0.2, 0.0])
    assert pooled.nats == pytest.approx([0.2 * (0.2**2 - variance) / 2, 0.0])
    assert pooled.p_value == pytest.approx([0.3588, 1.0], abs=1e-4)


def test_p_values_hold_when_the_baseline_is_as_noisy_as_a_window():
    pooled = pool(evidence([0.0] * 30, baseline_rows=5_000, directions=4_000))
    assert np.mean(pooled.p_value < 0.01) == pytest.approx(0.01, abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_lasting_shift_warns_once_and_soon_and_closes_after_its_end(seed):
    ledger = Ledger("concept_drift").write(days([0.0] * 40 + [0.003] * 40 + [0.0] * 30, seed=seed))
    ((_, opened, closed),) = ledger.spans()
    assert 40 <= opened < 50
    assert 80 <= closed < 100


def test_a_direction_that_catches_little_counts_if_the_windows_show_a_larger_shift():
    assert Ledger("concept_drift").write(days([0.0005] * 32, rows=50_000)).told == []
    assert Ledger("concept_drift").write(days([0.0005] * 32, "w" * 32, rows=50_000)).told == ["firing"]


def test_a_year_against_a_small_baseline_warns_of_nothing():
    assert Ledger("concept_drift").write(days([0.0] * 365, baseline_rows=2_000)).told == []


def test_cycle_by_cycle_gives_the_same_as_all_at_once():
    records = days([0.0] * 5 + [0.0015] * 50 + [0.0] * 20)
    daily = Ledger("concept_drift").daily(records)
    assert daily.told == ["firing", "resolved"]
    assert daily.incidents == Ledger().write(records).incidents


def test_a_spike_is_not_reported_again_as_drift():
    nats, marks = [0.0] * 10 + [0.03] * 8 + [0.0] * 20, "." * 10 + "X" * 8 + "." * 20
    assert Ledger("concept_drift").daily(days(nats, marks)).told == []


@pytest.mark.parametrize(
    "change",
    [
        lambda each: replace(each, baseline=each.start.isoformat()),
        lambda each: replace(each, result=replace(each.result, provisional=True)),
    ],
    ids=["different baselines", "provisional"],
)
def test_what_is_not_pooled(change):
    assert Ledger("concept_drift").write([change(each) for each in days([0.003] * 12)]).told == []


def test_pooling_starts_again_where_a_refitted_baseline_has_other_directions():
    records = days([0.0] * 6, directions=5) + days([0.003] * 30)[6:]
    assert Ledger("concept_drift").write(records).told == ["firing"]


def counted(marks, **detail):
    """Windows without pooled evidence, each against its own baseline. An n has a small p-value."""
    results = {"n": concept(0.003, 1e-3, **detail), ".": RESULTS["."]}
    return [replace(record(day, results[mark]), baseline=str(day)) for day, mark in enumerate(marks)]


def test_a_shift_of_another_shape_is_found_from_repeated_small_p_values():
    assert Ledger("concept_drift").daily(counted("..n.nn.n.n..n" + "." * 14)).spans() == [(None, 9, 21)]


def test_scattered_hits_and_hits_within_the_wobble_are_no_drift():
    assert Ledger("concept_drift").write(counted("n.." * 20)).told == []
    assert Ledger("concept_drift").write(counted("n" * 20, wobble=0.01)).told == []
