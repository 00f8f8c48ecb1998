import numpy as np
import pytest

from shiftmon.periods.residuals import CELLS, LabelledRows, cells_of, residual_statistics
from shiftmon.shift.learners.families import Normal
from shiftmon.shift.learners.label_models import Response

ROWS = 42_000
RANDOM = np.random.default_rng(0)
X, LINK, NOISE = RANDOM.normal(size=(3, ROWS))
DAY = np.arange(ROWS) * 7 // ROWS


def values(residual):
    response = Response(Normal(), residual, np.zeros((4, ROWS)), np.array([LINK, LINK]))
    cells = cells_of(X[None], np.full((1, CELLS), np.nan))
    rows = LabelledRows(response, np.ones(ROWS), cells, np.array([True]), DAY, np.arange(ROWS) // 5)
    return {name: statistic.value for name, statistic in residual_statistics(rows).items()}


def test_each_statistic_reads_what_was_planted():
    assert values(NOISE + 0.5)["level"] == pytest.approx(0.5, abs=0.02)
    assert values(NOISE - 0.3 * LINK)["slope"] == pytest.approx(-0.3, abs=0.02)
    assert values(2 * NOISE)["roughness"] == pytest.approx(np.log(4), abs=0.03)
    lowest_fifth = np.quantile(X, 0.2) > X
    assert values(NOISE + lowest_fifth)["regions"][[1, CELLS + 2]] == pytest.approx([1, 1], abs=0.04)


def test_bad_days_move_only_the_level_and_the_size():
    plain, found = values(NOISE), values(NOISE + np.array([3, 0, -2, 5, 1, 0, 0])[DAY])
    assert (found["level"] - plain["level"], found["size"] > 1) == (pytest.approx(1), True)
    assert found["roughness"] == pytest.approx(plain["roughness"])
    assert found["regions"][CELLS + 1 :] == pytest.approx(plain["regions"][CELLS + 1 :], nan_ok=True)
