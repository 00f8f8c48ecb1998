import json
from datetime import UTC, datetime

import pandas as pd
import pytest
import yaml
from playwright.sync_api import sync_playwright

from shiftmon.backtest.failures import labels_mixed
from shiftmon.backtest.planting import Planting
from shiftmon.backtest.replay import replay
from shiftmon.backtest.stand_in import stand_in
from shiftmon.config import load_config
from shiftmon.monitor.state_dir import locked
from tests.cli.loan_book import loans
from tests.commands import refusal, shiftmon
from tests.outputs.report.test_browser import LOOPBACK_ONLY
from tests.receivers import http_receiver
from tests.servers import program
from tests.sources.readers import write

NOW = datetime(2030, 1, 1, tzinfo=UTC)
MARKUP = "<img src=x> [red]debt"
MONITOR = {
    "name": "loans",
    "baseline": "baseline.csv",
    "live": "live",
    "time": "issued_at",
    "id": "loan_id",
    "label": "defaulted",
    "score": "p_default",
    "window": "1w",
}


def weeks(first, count, shock=0.0):
    """From Monday 2024-04-01 on, with 600 rows each."""
    rows = loans(600 * count, seed=first, shock=shock, days=7 * count).rename(columns={"debt, share": MARKUP})
    times, ids = rows["issued_at"] + pd.Timedelta(weeks=first), rows.index + 600 * first
    return rows.assign(issued_at=times, loan_id=ids)


def configure(folder, live=(), baseline_rows=None, top=None, **settings):
    write(folder / "baseline.csv", weeks(0, 8) if baseline_rows is None else baseline_rows)
    (folder / "live").mkdir()
    for number, rows in enumerate(live):
        write(folder / f"live/{number}.csv", rows)
    return write(folder / "c.yaml", yaml.safe_dump({"monitors": [MONITOR | settings], **(top or {})}))


def replayed(path):
    config = load_config(path)
    return replay(config, config.monitors[0], path.parent / "replay", NOW, lambda *_: None)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Two calm weeks and a shock, with a channel, and with the lock held as by a daemon."""
    folder = tmp_path_factory.mktemp("backtest")
    with http_receiver() as receiver, locked(folder / "state"):
        outputs = {"notify": [{"webhook": receiver.url}], "mlflow": {"tracking_uri": receiver.url}}
        path = configure(folder, [weeks(8, 2), weeks(10, 1, shock=2)], top=outputs, delay="2d")
        before = set(folder.rglob("*"))
        outcome = shiftmon("backtest", path, "--json", "--html", folder / "b.html", "--windows", 1)
        assert outcome.status == 0, outcome.err
        assert set(folder.rglob("*")) - before == {folder / "b.html"} and not receiver.requests
    return json.loads(outcome.out)["monitors"][0], outcome.err, (folder / "b.html").read_text()


def test_it_lists_the_real_page_at_the_time_when_the_labels_were_mature(run):
    found, progress, _ = run
    assert [(page["alert"], page["opened"][:10], page["sent"][:10]) for page in found["pages"]] == [
        ("concept_spike", "2024-06-10", "2024-06-19")
    ]
    assert [window["state"] for window in found["windows"]] == ["quiet", "quiet", "critical"]
    assert "replaying windows" in progress and "planting failures, 11 of 11" in progress


def test_it_plants_in_calm_windows_where_gross_failures_page_and_slight_ones_do_not(run):
    found = run[0]
    kinds = {each["kind"]: each for each in found["failures"]}
    assert [onset[:10] for onset in found["onsets"]] == ["2024-05-27", "2024-06-03"]
    for kind in ("labels_mixed", "region_changed", "feature_nulled", "scores_shuffled"):
        paged = {trial["size"] for trial in kinds[kind]["trials"] if trial["alert"]}
        missed = {trial["size"] for trial in kinds[kind]["trials"] if not trial["alert"]}
        assert kinds[kind]["outcome"] == "caught" and max(missed) < kinds[kind]["size"] in paged
    assert {trial["alert"] for trial in kinds["feature_nulled"]["trials"]} == {None, "input_failure"}
    assert any("does not pass through the deployed model" in caveat for caveat in found["caveats"])
    assert any("wait 2 days for the labels" in caveat for caveat in found["caveats"])


def test_the_page_keeps_names_as_text_and_fits_a_narrow_frame_without_requests(run):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=LOOPBACK_ONLY)
        page, requests = browser.new_page(viewport={"width": 560, "height": 800}), []
        page.on("request", requests.append)
        page.set_content(run[2])
        assert f"{MARKUP!r} arrives empty" in page.inner_text("main")
        assert page.locator("img, script").count() == 0 and not requests
        assert page.evaluate("document.documentElement.scrollWidth") <= 560


def test_without_live_rows_it_says_so_and_what_it_cannot_plant_is_not_tried(tmp_path):
    rows = weeks(0, 2).drop(columns="issued_at")
    path = configure(tmp_path, baseline_rows=rows, label=None, score=[], exclude=["defaulted", "p_default"])
    status, out, _ = shiftmon("backtest", path)
    text = " ".join(out.split())
    assert status == 0 and "no live history yet" in text and "dealt at random" in text
    assert text.count("not tried:") == 11 and "none, up to" not in text


def test_the_newest_third_of_a_dated_baseline_stands_in_for_a_history(tmp_path):
    config = load_config(configure(tmp_path, baseline_rows=weeks(0, 6)))
    monitor, basis, _ = stand_in(config.monitors[0], tmp_path, NOW)
    made = replay(config, monitor, tmp_path / "replay", NOW, lambda *_: None)
    assert basis == "baseline"
    assert [(f"{w.start:%m-%d}", w.state) for w in made.windows()] == [("04-29", "quiet"), ("05-06", "quiet")]
    assert made.steps[0].newest.result.rows.baseline == (weeks(0, 6)["issued_at"] < "2024-04-29").sum()


def test_a_failure_of_size_zero_gives_the_replays_own_results_in_every_segment(tmp_path):
    history = replayed(configure(tmp_path, [weeks(8, 1)], segments="region"))
    planting = Planting(history, windows=1)
    failure = labels_mixed(planting.columns)
    assert len(history.steps[0].recent[-1]) == 3
    again = planting.checked(0, lambda rows: failure.plant(rows, 0))
    assert [(r.segment, r.result.to_dict()) for r in again] == [
        (r.segment, r.result.to_dict()) for r in history.steps[0].recent[-1]
    ]
    first, second = (Planting(history, 1).trial(failure, 1, range(1)) for _ in range(2))
    assert first.alert and first == second


def test_a_failure_ends_before_a_trailing_baseline_would_take_it_in(tmp_path):
    history = replayed(configure(tmp_path, [weeks(0, 4)], baseline={"trailing": "2w"}))
    planting = Planting(history, windows=3)
    assert planting.stretches == [range(1), range(1, 2)]
    assert planting.trial(labels_mixed(planting.columns), 1, range(1, 2)).alert


def test_nothing_is_planted_in_a_window_in_which_the_data_ends(tmp_path):
    history = replayed(configure(tmp_path, [weeks(8, 2), weeks(10, 1).query("issued_at < '2024-06-12'")]))
    assert len(history.steps) == 3 and Planting(history, windows=3).stretches == [range(2)]


def test_bad_input_is_an_error_and_no_result(tmp_path):
    path = configure(tmp_path, [weeks(8, 1)], label="defaultd")
    status, out, err = shiftmon("backtest", path)
    assert (status, out) == (2, "") and "Did you mean 'defaulted'" in err
    assert "no such folder" in refusal("backtest", path, "--html", tmp_path / "gone/b.html")
