import pandas as pd
import pytest

from benchmarks.reliability.site import SPIKE, after, day, rows_of
from tests.monitor.driving import alerts, codes, cycle, spikes

LABELS = {"path": "labels/*.parquet"}


def land_rows(site, number, **options):
    site.write(f"live/{number}.parquet", rows_of(number, **options).drop(columns="defaulted"))


def land_labels(site, number, only="id > 0", **options):
    site.write(f"labels/{number}.parquet", rows_of(number, **options).query(only)[["id", "defaulted"]])


def test_covariate_shift_comes_at_once_and_concept_shift_after_the_delay(site):
    site.configure({"labels": LABELS | {"delay": "2d"}})
    land_rows(site, 0)
    land_labels(site, 0, only="defaulted == 1")
    early = cycle(site, after(0)).windows[0].result
    assert (early.covariate.status, early.concept.status, early.verdict) == (
        "ok",
        "awaiting_labels",
        "undetermined",
    )
    assert early.rows.labelled == rows_of(0).defaulted.sum()

    land_labels(site, 0)
    assert cycle(site, after(1)).windows[0].result.concept.status == "awaiting_labels"
    # No file changes here: the clock alone makes it mature.
    mature = cycle(site, day(3)).windows[0]
    assert (mature.result.verdict, mature.result.provisional, mature.looks) == ("stable", False, 1)


def test_a_label_job_that_is_late_warns_and_does_not_page(site):
    site.configure({"labels": LABELS | {"delay": "1h"}})
    land_rows(site, 0)
    land_labels(site, 0, only="defaulted == 1 or id % 2 == 0")
    late = cycle(site, after(0))
    assert "low_coverage" in codes(late.windows[0])
    assert alerts(late) == ["labels_late"]

    land_labels(site, 0)
    assert alerts(cycle(site, after(0))) == []


@pytest.mark.parametrize("pending", ["NA", "None"])
def test_pending_labels_that_are_spelt_out_do_not_count_towards_coverage(site, pending):
    def named(frame):
        return frame.assign(defaulted=frame.defaulted.map({0: "repaid", 1: "lost"}))

    site.configure({"delay": "1h"})
    site.write("baseline.parquet", named(rows_of(-30, 1500, days=30)))
    rows = named(rows_of(0))
    rows.loc[(rows.defaulted == "repaid") & (rows.id % 5 > 0), "defaulted"] = pending
    site.write("live/0.parquet", rows)
    found = cycle(site, after(0))
    assert "low_coverage" in codes(found.windows[0])
    assert spikes(found) == []


def test_coverage_follows_a_baseline_that_is_labelled_in_part(site):
    def approved(frame):
        return frame.assign(defaulted=frame.defaulted.where(frame.income > 0))

    site.configure({"delay": "1h"})
    site.write("baseline.parquet", approved(rows_of(-30, 3000, days=30)))
    site.write("live/0.parquet", approved(rows_of(0, 600)))
    assert cycle(site, after(0)).windows[0].result.verdict == "stable"


def test_without_a_delay_one_sided_labels_are_provisional_and_do_not_page(site):
    site.configure({"labels": LABELS})
    land_rows(site, 0)
    land_labels(site, 0, only="defaulted == 1 or id % 5 == 0")
    found = cycle(site, after(0))
    assert found.windows[0].result.provisional
    assert found.windows[0].result.concept.value > 0.1
    assert "no_delay" in codes(found.windows[0])
    assert spikes(found) == []


def test_labels_that_come_long_after_get_a_last_look_and_find_the_spike(site):
    site.configure({"labels": LABELS})
    land_rows(site, 0, shock=SPIKE)
    assert spikes(cycle(site, after(0))) == []
    land_labels(site, 0, shock=SPIKE)
    assert spikes(cycle(site, after(60))) == [(day(0), None)]


def test_a_range_waits_for_its_own_labels(site):
    site.configure({"baseline": {"end": "2024-03-01"}, "labels": LABELS | {"delay": "3d"}})
    land_rows(site, -30, rows=1500, days=30)
    land_labels(site, -30, only="defaulted == 1", rows=1500, days=30)
    land_rows(site, 0)
    (early,) = cycle(site, after(0)).windows
    assert (early.result.covariate.status, early.result.concept.status) == ("ok", "awaiting_labels")
    assert early.result.verdict == "undetermined"
    assert "baseline_immature" in codes(early)

    land_labels(site, -30, rows=1500, days=30)
    land_labels(site, 0)
    assert cycle(site, after(3)).windows[0].result.verdict == "stable"


def test_the_one_sided_labels_of_a_snapshots_newest_rows_are_left_out(site):
    old, recent = rows_of(-30, 1000, days=15), rows_of(-15, 1000, days=15)
    recent["defaulted"] = recent.defaulted.where(recent.defaulted == 1)
    site.write("baseline.parquet", pd.concat([old, recent]))
    site.land(0, rows=1000)
    found = cycle(site, after(0))
    assert found.windows[0].result.verdict == "stable"
    assert "Left out" in found.events[0].message
