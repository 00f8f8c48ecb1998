from dataclasses import replace

import pytest

from shiftmon.alerts import Health, review_health
from shiftmon.figures import Ess
from tests.alerts.timelines import Ledger, day, windows
from tests.outputs.review_samples import awaiting_labels, empty, estimate, record, shifted, stable

FAULTS = {
    "covariate_shift": {"covariate": estimate(0.4, detected=True)},
    "low_ess": {"ess": Ess("ok", 0.04)},
    "performance_drop": {"performance": shifted().performance},
    "data_quality": {"notes": shifted().notes},
}
WELL = replace(stable(), performance={"roc_auc": replace(shifted().performance["roc_auc"], dropped=False)})


@pytest.mark.parametrize("alert", FAULTS)
def test_each_fault_opens_its_own_warning_which_an_empty_window_does_not_close(alert):
    faulty = replace(WELL, **FAULTS[alert])
    results = [WELL, faulty, empty(), empty(), faulty, WELL, WELL]
    ledger = Ledger(alert).daily([record(number, result) for number, result in enumerate(results)])
    assert ledger.spans() == [(None, 1, 5)]
    assert {(i.alert, i.severity) for i in ledger.incidents.values()} == {
        (alert, "warning"),
        ("no_data", "warning"),
    }


def test_an_ess_that_hovers_around_the_limit_warns_once():
    values = [Ess("no_overlap"), *(Ess("ok", value) for value in (0.11, 0.12, 0.09, 0.5, 0.5))]
    records = [record(number, replace(WELL, ess=ess)) for number, ess in enumerate(values)]
    assert Ledger("low_ess").daily(records).spans() == [(None, 0, 4)]
    assert Ledger("low_ess", min_ess=0).daily(records).spans() == []


@pytest.mark.parametrize("alert", ["low_ess", "performance_drop", "data_quality"])
def test_a_segment_alone_opens_no_warning_that_has_no_budget(alert):
    assert not Ledger().write([record(0, WELL), record(0, replace(WELL, **FAULTS[alert]), "a=b")]).incidents


def test_no_data_is_about_the_whole_population():
    assert Ledger("no_data").daily(windows("..00.", north="00000")).spans() == [(None, 2, 4)]


@pytest.mark.parametrize(
    ("alert", "facts", "opened"),
    [
        ("monitor_failing", {"failures": 2, "error": "no such table"}, day(9)),
        ("no_data", {"silent_since": day(4)}, day(4)),
        ("labels_late", {"labels_due": record(3, awaiting_labels())}, day(3)),
    ],
)
def test_a_health_warning_opens_once_and_closes_when_the_fault_is_gone(alert, facts, opened):
    (incident,) = review_health("loans", Health(day(9), **facts), [])
    assert (incident.alert, incident.opened, incident.closed) == (alert, opened, None)
    assert review_health("loans", Health(day(10), **facts), [incident]) == []
    mended = Health(day(11), labels_due=record(5))
    assert review_health("loans", mended, [incident]) == [replace(incident, closed=day(11))]
    assert review_health("loans", Health(day(12), **facts), [])[0].id != incident.id


def test_one_failed_cycle_opens_nothing_and_closes_nothing():
    late = review_health("loans", Health(day(9), labels_due=record(3, awaiting_labels())), [])
    assert review_health("loans", Health(day(10), failures=1), late) == []


def test_a_healthy_cycle_leaves_an_empty_window_s_warning_open():
    incidents = list(Ledger("no_data").daily(windows(".0")).incidents.values())
    assert len(incidents) == 1
    assert review_health("loans", Health(day(2)), incidents) == []
