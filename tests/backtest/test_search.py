from datetime import UTC, datetime
from itertools import product

from shiftmon.backtest.findings import Trial
from shiftmon.backtest.search import smallest_size

SIZES = (1, 2, 3, 4, 5)


def search(least_by_onset):
    def attempt(size, onset):
        alert = "concept_spike" if size >= least_by_onset[onset] else None
        return Trial(size, datetime(2024, 1, 1 + onset, tzinfo=UTC), 1, alert)

    return smallest_size(SIZES, len(least_by_onset), attempt)


def test_it_finds_what_trying_everything_would_and_has_tried_that_size_at_every_onset():
    for least in product(range(1, 7), repeat=3):
        outcome, size, trials = search(least)
        assert outcome == ("caught" if max(least) <= 5 else "sometimes" if min(least) <= 5 else "missed")
        assert size == min(max(least), 5)
        assert sum(trial.size == size for trial in trials) == 3


def test_where_the_onsets_agree_it_makes_a_third_of_the_trials():
    assert max(len(search([least] * 3)[2]) for least in range(1, 7)) == 5
