from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.reliability.site import SPIKE, after, day, rows_of
from shiftmon.baseline import Baseline
from shiftmon.monitor.baseline_store import moving_span
from shiftmon.monitor.state_dir import write_atomically
from shiftmon.monitor.windows import Window
from shiftmon.records import Incident
from tests.commands import refusal, shiftmon
from tests.monitor.driving import alerts, cycle, dump, history, spikes


@pytest.fixture
def fits(monkeypatch):
    fitted, fit = [], Baseline.__init__
    monkeypatch.setattr(Baseline, "__init__", lambda *args, **options: fitted.append(fit(*args, **options)))
    return fitted


def baseline_rows(history):
    return [record.result.rows.baseline for record in history.windows]


def test_it_is_prepared_once_and_again_only_if_its_file_is_damaged(site, fits):
    site.land(0, 1, 2)
    cycle(site, after(0))
    site.write("baseline.parquet", rows_of(-30, 1500, days=30).sample(frac=1, random_state=0))
    cycle(site, after(1))
    assert len(fits) == 1

    (stored,) = (site.folder / "state/baselines/loans").iterdir()
    assert stored.stat().st_mode & 0o077 == 0
    stored.write_bytes(stored.read_bytes()[:5000])
    found = cycle(site, after(2))
    assert (len(fits), len(found.events), [w.revision for w in found.windows]) == (2, 1, [1, 1, 1])


def test_new_data_or_settings_prepare_it_again_and_the_history_says_so(site):
    site.land(0, 1, 2)
    cycle(site, after(0))
    site.write("baseline.parquet", rows_of(-30, 1200, days=30))
    assert "its data changed" in cycle(site, after(0)).events[-1].message

    site.write("live/late.parquet", rows_of(0, 50).assign(id=range(50)))
    found = cycle(site, after(1))
    assert (baseline_rows(found), found.windows[0].revision) == ([1500, 1200], 2)

    site.configure({"exclude": ["region"]})
    found = cycle(site, after(2))
    assert "its settings changed" in found.events[-1].message
    assert ["region" in [c.column for c in w.result.columns] for w in found.windows] == [True, True, False]


def test_a_range_of_the_live_source_and_its_late_rows(site):
    site.configure({"baseline": {"start": "2024-03-02", "end": "2024-03-04"}})
    site.land(0, 1, 2, 3)
    (record,) = cycle(site, after(3)).windows
    assert (record.start, record.result.rows.baseline) == (day(3), 600)
    site.write("live/late.parquet", rows_of(1, 50).assign(id=range(50)))
    assert baseline_rows(cycle(site, after(3))) == [650]


def test_the_same_period_a_week_before(site):
    site.configure({"baseline": {"ago": "1w"}})
    for number in (0, 1, 7, 8, 9):
        site.land(number, rows=200 + number)
    found = cycle(site, after(9))
    assert (found.windows[0].start, baseline_rows(found)) == (day(7), [200, 201, 0])
    assert found.windows[2].result.verdict == "undetermined"


def test_a_trailing_baseline_stops_for_a_spike_until_the_change_is_accepted(site):
    site.configure({"baseline": {"trailing": "2d"}})
    for number in range(9):
        site.land(number, rows=400 + number, shock=SPIKE * (number >= 3))
    found = cycle(site, after(6))
    assert baseline_rows(found) == [801, 803, 803, 803, 803]
    assert spikes(found) == [(day(3), None)]

    assert shiftmon("rebaseline", site.path, "loans", "--from", "2024-03-07").status == 0
    found = cycle(site, after(8))
    assert baseline_rows(found) == [801, 803, 803, 803, 809, 811, 813]
    assert spikes(found) == [(day(3), day(6))]


def test_the_end_of_a_spike_does_not_revise_the_windows_that_showed_it(site):
    site.configure({"baseline": {"trailing": "1d"}})
    site.land(0, 2, 3)
    site.land(1, shock=SPIKE)
    before = cycle(site, after(3))
    assert spikes(before) == [(day(1), day(2))]
    site.land(4)
    assert cycle(site, after(3)) == before


def test_results_that_await_their_new_check_do_not_open_the_accepted_spike_again(site):
    site.configure({"baseline": {"trailing": "2d"}})
    site.land(0, 1, 2)
    site.land(3, 4, 5, shock=SPIKE)
    cycle(site, after(5))
    shiftmon("rebaseline", site.path, "loans", "--from", "2024-03-04")
    found = cycle(site, after(5))
    assert [w.result.verdict for w in found.windows] == ["stable", "undetermined", "stable", "stable"]
    assert spikes(found) == [(day(3), day(3))]


@pytest.mark.parametrize(
    ("baseline", "window", "closed", "span"),
    [
        ({"trailing": "5d"}, 20, None, (15, 20)),
        ({"trailing": "5d"}, 40, None, (15, 20)),
        ({"trailing": "5d"}, 26, 22, (15, 20)),
        ({"trailing": "5d"}, 27, 22, (22, 27)),
        ({"ago": "1w"}, 26, None, (19, 20)),
        ({"ago": "1w"}, 42, None, (14, 15)),
        ({"ago": "1w"}, 28, 22, (14, 15)),
        ({"ago": "1w"}, 29, 22, (22, 23)),
    ],
)
def test_a_moving_baseline_never_takes_in_a_spike(site, baseline, window, closed, span):
    site.configure({"baseline": baseline})
    spike = Incident("a", "loans", None, "concept_spike", day(20), closed and day(closed))
    found = moving_span(site.config.monitors[0], Window(day(window), day(window + 1)), [spike])
    assert found == Window(*map(day, span))


def test_rebaseline_closes_incidents_and_leaves_earlier_results(site):
    site.land(0)
    site.land(1, 2, 3, shock=SPIKE)
    before = cycle(site, after(2))
    assert "concept_spike" in alerts(before)

    ledger = dump(site)
    site.configure({"baseline": {"path": "new.parquet"}})
    assert "new.parquet" in refusal("rebaseline", site.path, "loans", "--from", "2024-03-03")
    assert dump(site) == ledger

    site.write("new.parquet", rows_of(-9, 1000, shock=SPIKE, days=9))
    assert shiftmon("rebaseline", site.path, "loans", "--from", "2024-03-03").err == ""
    assert alerts(history(site)) == []
    found = cycle(site, after(3))
    assert found.windows[:2] == before.windows[:2]
    assert [(w.result.verdict, w.result.rows.baseline) for w in found.windows[2:]] == [("stable", 1000)] * 2
    assert (spikes(found), alerts(found)) == ([(day(1), day(2))], [])


def test_windows_before_a_rebaseline_keep_the_old_baseline_even_if_checked_after_it(site):
    site.land(0, 1, 2)
    cycle(site, after(0))
    assert "same as before" in shiftmon("rebaseline", site.path, "loans", "--from", "2024-03-03").err
    site.write("baseline.parquet", rows_of(-9, 1000, days=9))
    assert baseline_rows(cycle(site, after(2))) == [1500, 1500, 1000]


def test_spelling_out_a_default_keeps_the_baseline(site, fits):
    site.land(0, 1)
    cycle(site, after(0))
    site.configure({"alpha": 0.01, "max_segments": 50})
    assert (len(cycle(site, after(1)).events), len(fits)) == (1, 1)


def test_writers_that_share_a_folder_each_leave_a_whole_file(tmp_path):
    folder = tmp_path / "baselines/loans"
    contents = {folder / f"{number}.zip": bytes([number]) * 500_000 for number in range(100)}
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(write_atomically, contents, contents.values()))
    assert {path: path.read_bytes() for path in folder.iterdir()} == contents
