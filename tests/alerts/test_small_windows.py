"""Windows too small to page alone, through the real statistics."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from shiftmon import Baseline
from tests.alerts.timelines import Ledger, day
from tests.outputs.review_samples import record


def loans(count, seed):
    random = np.random.default_rng(seed)
    debt = random.normal(size=count)
    return pd.DataFrame({"debt": debt, "p": expit(2 * debt), "y": random.random(count) < expit(2 * debt)})


@pytest.fixture(scope="module")
def baseline():
    return Baseline(loans(2000, 0), label="y", score="p")


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_lasting_shift_pages_once_and_not_again_as_it_ends(baseline, seed):
    ledger = Ledger()
    for number in range(40):
        rows = loans(8, [seed, number])
        rows = rows.assign(y=rows.y ^ (6 <= number < 24))
        ledger.write([record(number, baseline.measure(rows, period=timedelta(days=1)).result())])
    (page,) = (i for i in ledger.incidents.values() if i.severity == "critical" and not i.covered_by)
    assert day(6) <= page.opened <= day(10) and day(24) <= page.closed <= day(32)
