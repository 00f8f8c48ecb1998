import shutil

import numpy as np
import pandas as pd
import pytest

from benchmarks.reliability.site import SPIKE, after, day, rows_of
from shiftmon.ledger import Ledger
from shiftmon.ledger.tables import uploads
from tests.monitor.driving import CountingWorkers, alerts, attempt, codes, cycle, dump, history, spikes


def test_catches_up_on_what_is_due_and_then_changes_nothing(site):
    site.land(0, 1, 2, 3)
    windows = cycle(site, after(2)).windows
    assert [(w.start, w.end, w.result.rows.window) for w in windows] == [
        (day(n), day(n + 1), 300) for n in range(3)
    ]
    assert {w.result.verdict for w in windows} == {"stable"}

    before, workers = dump(site), CountingWorkers()
    cycle(site, day(3.6), workers)
    assert dump(site) == before
    assert [name for name, _ in workers.tasks] == ["sources_version"]
    assert len(cycle(site, after(3)).windows) == 4


def test_late_rows_revise_their_window_until_it_is_final(site):
    site.configure({"revise_for": "2d"})
    site.land(0, 1)
    cycle(site, after(1))
    site.write("live/late.parquet", rows_of(0, 50).assign(id=range(50)))
    assert [(w.revision, w.result.rows.window) for w in cycle(site, after(1)).windows] == [(2, 350), (1, 300)]

    site.write("live/too-late.parquet", rows_of(0, 60).assign(id=range(50, 110)))
    assert cycle(site, after(4)).windows[0].result.rows.window == 350


def test_files_that_are_deleted_as_they_age_leave_their_results(site):
    site.land(0, 1, 2)
    before = cycle(site, after(2)).windows
    (site.folder / "live/0.parquet").unlink()
    site.write("live/1.parquet", rows_of(1).query("time.dt.hour >= 12"))
    assert cycle(site, after(2)).windows == before


def test_quiet_periods_are_joined_until_they_have_min_rows(site):
    site.configure({"min_rows": 250})
    site.land(0, 1, 3, 5, rows=100)
    site.land(4)
    first = cycle(site, after(5))
    assert [(w.start, w.end, w.result.rows.window) for w in first.windows] == [
        (day(0), day(4), 300),
        (day(4), day(5), 300),
    ]
    assert alerts(first) == []

    site.land(9, rows=200)
    assert alerts(cycle(site, after(7))) == ["no_data"]
    last = cycle(site, after(9))
    assert [(w.end, w.revision) for w in last.windows] == [(day(4), 1), (day(5), 1), (day(10), 1)]
    assert alerts(last) == []


def test_years_of_silence_cost_few_windows_and_rows_may_still_come(site):
    site.land(0)
    silent = cycle(site, after(1000))
    assert [w.result.covariate.status for w in silent.windows] == ["ok"] + ["no_data"] * 8
    assert (silent.windows[-1].start, silent.windows[-1].end) == (day(8), day(1001))
    assert alerts(silent) == ["no_data"]

    site.land(1, 12)
    windows = cycle(site, after(1001)).windows
    assert [(w.start, w.end) for w in windows if w.result.rows.window] == [
        (day(n), day(n + 1)) for n in (0, 1, 12)
    ]
    assert [w.start for w in windows[1:]] == [w.end for w in windows[:-1]]


def test_a_window_far_below_its_usual_rows_is_a_fault(site):
    site.land(0, 1, 2)
    site.land(3, rows=60)
    found = cycle(site, after(3))
    assert ["row_count" in codes(w) for w in found.windows] == [False, False, False, True]
    assert "data_quality" in alerts(found)


def test_each_segment_gets_a_result_and_a_shift_in_one_is_found_there(site):
    site.configure({"segments": ["region"]})
    calm, shocked = rows_of(0, 600), rows_of(0, 600, shock=SPIKE)
    site.write(
        "live/0.parquet", pd.concat([calm[calm.region == "north"], shocked[shocked.region == "south"]])
    )
    results = {w.segment: w.result for w in cycle(site, after(0)).windows}
    assert results["region=north"].verdict == "stable"
    assert results["region=south"].verdict == "concept_shift"
    assert (
        results["region=north"].rows.window + results["region=south"].rows.window == results[None].rows.window
    )
    assert "region" in [column.column for column in results[None].columns]
    assert "region" not in [column.column for column in results["region=north"].columns]


def test_segments_are_capped_and_a_new_one_is_not_called_stable(site):
    site.configure({"segments": ["region"], "max_segments": 3})
    site.write("live/0.parquet", rows_of(0).assign(region=["north"] * 100 + ["east"] * 110 + ["a", "b"] * 45))
    records = {w.segment: w for w in cycle(site, after(0)).windows}
    assert set(records) == {None, "region=north", "region=east"}
    assert "segments_capped" in codes(records[None])
    assert (records["region=east"].result.verdict, codes(records["region=east"])) == (
        "undetermined",
        ["no_baseline"],
    )

    site.write("live/0.parquet", rows_of(0).assign(region="north"))
    rows = {w.segment: w.result.rows.window for w in cycle(site, after(0)).windows}
    assert rows == {None: 300, "region=north": 300, "region=east": 0}


def test_a_segment_in_another_letter_case_is_the_baselines_segment(site):
    site.configure({"segments": ["region"]})
    site.write("live/0.parquet", rows_of(0).assign(region=lambda rows: rows.region.str.upper()))
    verdicts = {w.segment: w.result.verdict for w in cycle(site, after(0)).windows}
    assert verdicts == dict.fromkeys([None, "region=north", "region=south"], "stable")


def test_an_incident_follows_its_segment_when_the_baseline_spells_it_in_another_way(site):
    site.configure({"segments": ["region"]})
    calm, shocked = rows_of(0, 600), rows_of(0, 600, shock=SPIKE)
    site.write(
        "live/0.parquet", pd.concat([calm[calm.region == "north"], shocked[shocked.region == "south"]])
    )
    (lead,) = (i for i in cycle(site, after(0)).incidents if i.alert == "concept_spike" and not i.covered_by)
    assert (lead.segment, lead.closed) == ("region=south", None)

    baseline = pd.read_parquet(site.folder / "baseline.parquet")
    site.write("baseline.parquet", baseline.assign(region=baseline.region.str.title()))
    site.land(1, 2, rows=600)
    history = cycle(site, after(2))
    assert {w.segment: w.result.verdict for w in history.windows if w.start == day(2)} == dict.fromkeys(
        [None, "region=North", "region=south"], "stable"
    )
    assert [i.closed for i in history.incidents if i.id == lead.id] == [day(1)]

    site.land(2, rows=601)
    revised = [w for w in cycle(site, after(2)).windows if w.start == day(2)]
    assert [(w.segment, w.result.verdict, w.revision) for w in revised] == [
        (segment, "stable", 2) for segment in (None, "region=North", "region=south")
    ]


def test_weights_and_top_features_for_a_monitor_that_asks(site):
    site.configure({"weights": True, "top_k": 1})
    site.write("live/0.parquet", rows_of(0).eval("income = income + 1"))
    (record,) = cycle(site, after(0)).windows
    assert [len(top.features) for top in record.result.top_features] == [1]
    weights = pd.read_parquet(site.folder / "state/weights/loans/20240301T000000Z.parquet")
    rows = weights.merge(pd.read_parquet(site.folder / "baseline.parquet"), on="id")
    assert len(rows) == 1500
    assert rows.weight.mean() == pytest.approx(1)


def test_weights_take_the_own_weights_of_a_sampled_window(site, monkeypatch):
    from shiftmon import adapting

    seen, weigh = [], adapting.weigh

    def spy(baseline, frame, *rest, sampling):
        seen.append((frame.defaulted.mean(), np.average(frame.defaulted, weights=sampling.weights)))
        return weigh(baseline, frame, *rest, sampling=sampling)

    monkeypatch.setattr(adapting, "weigh", spy)
    site.configure({"weights": True, "max_rows": 1000})
    site.write("live/0.parquet", rows := rows_of(0, 20_000, shock=-5))
    cycle(site, after(0))
    ((unweighted, weighted),) = seen
    assert weighted == pytest.approx(rows.defaulted.mean(), rel=0.01)
    assert unweighted > 2 * weighted


def test_a_bad_window_stops_no_other_and_is_tried_again_however_old(site):
    site.land(0, 2)
    site.write("live/1.parquet", rows_of(1).assign(income="unknown"))
    for _ in range(2):
        (failure,) = attempt(site, after(100))
    assert failure.bad_input
    assert "2024-03-02" in failure.message
    assert "income" in failure.message
    found = history(site)
    assert [w.start for w in found.windows[:2]] == [day(0), day(2)]
    assert "monitor_failing" in alerts(found)
    assert [event.kind for event in found.events] == ["baseline", "check_failed"]

    site.land(1)
    found = cycle(site, after(100))
    assert [w.result.verdict for w in found.windows[:3]] == ["stable"] * 3
    assert "monitor_failing" not in alerts(found)


def test_a_window_that_stays_bad_is_given_up_in_the_open(site):
    site.configure({"revise_for": "1d"})
    site.land(0, 2, 3, 4)
    site.write("live/1.parquet", rows_of(1).assign(income="unknown"))
    assert attempt(site, after(2))
    assert attempt(site, after(4))
    found = cycle(site, after(4))
    assert found.events[-1].kind == "check_abandoned"
    assert day(1) not in [w.start for w in found.windows]


def test_a_half_written_file_gives_no_result_until_it_is_whole(site):
    site.land(0, 1)
    file = site.folder / "live/1.parquet"
    file.write_bytes(file.read_bytes()[:2000])
    (failure,) = attempt(site, after(1))
    assert "1.parquet" in failure.message
    assert [w.start for w in history(site).windows] == [day(0)]
    site.land(1)
    assert [(w.result.rows.window, w.revision) for w in cycle(site, after(1)).windows] == [(300, 1)] * 2


def test_a_bad_monitor_stops_no_other(site):
    site.configure({"name": "broken", "label": "outcome"}, {})
    site.land(0)
    assert [failure.source for failure in attempt(site, after(0))] == ["broken"]
    assert (len(history(site).windows), history(site, "broken").windows) == (1, ())


def test_a_cycle_looks_only_at_what_can_still_change(site):
    site.configure({"revise_for": "1d"})
    site.land(*range(9), rows=20)
    cycle(site, after(7))
    cycle(site, after(8), workers := CountingWorkers())
    (surveyed,) = [arguments[2] for name, arguments in workers.tasks if name == "count_windows"]
    assert [window.start for window in surveyed] == [day(7), day(8)]
    assert [name for name, _ in workers.tasks].count("check_window") == 1


def test_retention_forgets_old_windows_but_not_what_is_undelivered(site, monkeypatch):
    monkeypatch.setattr("shiftmon.monitor.cycle.LOOKBACK", 2)
    site.configure({"revise_for": "0"}, retention="1d")
    site.land(*range(6), rows=20)
    assert len(cycle(site, after(4)).windows) == 5

    ledger = Ledger(site.config.state_dir)
    ledger.run(uploads.delete())
    ledger.close()
    assert [w.start for w in cycle(site, after(5)).windows] == [day(4), day(5)]


def test_the_repeated_hour_of_autumn_has_two_windows(site):
    site.configure({"window": "1h", "timezone": "Europe/Berlin", "start": "2024-10-27T01:00"})
    times = pd.date_range("2024-10-26T23:00Z", periods=40, freq="6min")
    site.write("live/0.parquet", rows_of(0, 40).assign(time=times))
    windows = cycle(site, times[0].to_pydatetime().replace(day=27, hour=3, minute=30)).windows
    assert [w.start.isoformat()[11:] for w in windows] == [
        "01:00:00+02:00",
        "02:00:00+02:00",
        "02:00:00+01:00",
        "03:00:00+01:00",
    ]
    assert len({w.start for w in windows}) == 4
    assert [w.result.rows.window for w in windows] == [10] * 4


def test_day_by_day_ends_as_one_backfill_does(site):
    site.land(0, 1, 4, 5)
    site.land(2, 3, shock=SPIKE)
    for number in range(6):
        daily = cycle(site, after(number))
    shutil.rmtree(site.folder / "state")
    at_once = cycle(site, after(5))
    assert (daily.windows, daily.incidents) == (at_once.windows, at_once.incidents)
    assert spikes(daily) == [(day(2), day(4))]
