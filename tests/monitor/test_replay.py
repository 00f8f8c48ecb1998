import pandas as pd
import pytest

from benchmarks.reliability.replay import replay
from benchmarks.reliability.site import rows_of
from tests.postgres import postgres_server, postgres_url  # noqa: F401


@pytest.mark.parametrize("delay", [None, "4mo"])
def test_defaults_that_arrive_before_repayments_page_nobody_and_end_as_one_run(site, postgres_url, delay):  # noqa: F811
    loans = rows_of(-60, 3000, days=120)
    wait = pd.to_timedelta(loans.defaulted.map({1: 10, 0: 40}) + loans.id % 60, unit="D")
    monitor = {"baseline": {"end": "2024-03-01"}, "delay": delay}
    found = replay(site, postgres_url, loans.assign(arrived=loans.time + wait), monitor)
    assert (found.windows, found.alerts, found.same_results) == (2, set(), True)
    assert found.revisions > 4
    # The trap is real: without a delay, the labels that are in do show a shift.
    assert (found.worst_provisional > 0.05) == (delay is None)
