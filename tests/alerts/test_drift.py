from dataclasses import replace

import numpy as np
import pytest

from shiftmon.alerts.pooling import Windows
from shiftmon.figures import Evidence
from tests.alerts.timelines import RESULTS, Ledger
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


def pool(windows):
    return Windows.of(windows, ["baseline"] * len(windows)).pooled(len(windows))


def test_pooling_matches_the_formula_and_skips_what_a_window_could_not_measure():
    first = Evidence((0.1, 9.0), (0.01, 1.0), (0.04, 1.0), (0.2, 0.0), 1e9)
    second = Evidence((0.5, 0.0), (0.03, 1.0), (0.04, 1.0), (0.2, 0.0), 1e9)
    pooled, variance = pool([first, second]), 1 / (1 / 0.01 + 1 / 0.03) + 0.04
    assert pooled.effect == pytest.approx([0.2, 0.0])
    assert pooled.variance[0] == pytest.approx(variance)
    assert pooled.nats == pytest.approx([0.0, 0.0])
    assert pooled.p_value == pytest.approx([2 * 0.3588, 1.0], abs=1e-3)


def test_the_variance_holds_when_the_baseline_is_as_noisy_as_a_window():
    pooled = pool(evidence([0.0] * 30, baseline_rows=5_000, directions=4_000))
    assert np.mean(pooled.effect**2 / pooled.variance) == pytest.approx(1, abs=0.07)


@pytest.mark.parametrize("seed", range(3))
def test_a_lasting_shift_that_matters_pages_once_though_no_window_shows_it(seed):
    ledger = Ledger().daily(days([0.0] * 10 + [0.02] * 60 + [0.0] * 40, seed=seed, rows=100))
    ((_, opened, closed),) = ledger.spans()
    assert 10 < opened < 30
    assert 60 < closed < 100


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


def test_provisional_windows_are_not_pooled():
    records = [replace(each, result=replace(each.result, provisional=True)) for each in days([0.003] * 12)]
    assert Ledger("concept_drift").write(records).told == []


@pytest.mark.parametrize(("general", "told"), [(2, ["firing"]), (0, [])])
def test_moving_baselines_share_only_their_general_directions(general, told):
    def moved(each):
        detail = each.result.concept_detail
        found = replace(detail.evidence, effect=detail.evidence.effect[:: 1 if general else -1])
        result = replace(each.result, concept_detail=replace(detail, evidence=found))
        return replace(each, result=result, baseline=each.start.isoformat())

    assert Ledger("concept_drift").write(list(map(moved, days([0.003] * 12)))).told == told


def test_pooling_goes_on_where_a_refitted_baseline_has_other_directions():
    records = days([0.0] * 6, directions=5) + days([0.003] * 30)[6:]
    assert Ledger("concept_drift").write(records).told == ["firing"]
