import json
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from zipfile import ZipFile

import pytest

from shiftmon.config import load_config
from shiftmon.monitor import planner
from shiftmon.monitor.baseline_store import software_version
from shiftmon.monitor.history import as_json, read_history
from shiftmon.monitor.service import rebaseline, run_once
from shiftmon.monitor.workers import Workers
from shiftmon.sources.rows import WindowRows
from tests.monitor import released
from tests.monitor.released import day, land_labels, land_rows, loans
from tests.receivers import http_receiver


class Upgraded:
    """The released state folder, with today's code."""

    def __init__(self, release, folder, told, untold, mlflow):
        self.folder, self.told, self.untold, self._mlflow = folder, told, untold, mlflow
        ZipFile(Path(__file__).with_name(f"state_{release}.zip")).extractall(folder)
        self.before = json.loads((folder / "history.json").read_text())
        released.write_data(folder)
        self.configure()
        # A channel is named for its URL, and the ports are new.
        with closing(sqlite3.connect(folder / "state/ledger.db")) as ledger, ledger:
            for fired, hook in enumerate([untold, told]):
                name = f"webhook-{sha256(hook.url.encode()).hexdigest()[:8]}"
                ledger.execute("UPDATE notices SET channel = ? WHERE fired = ?", [name, fired])

    def configure(self, **changes):
        released.configure(self.folder, [self.told.url, self.untold.url], self._mlflow.url, **changes)
        self.config = load_config(self.folder / "shiftmon.yaml")

    def run(self, number):
        failures = run_once(self.config, day(number + 1.6), workers=Workers())
        assert [failure.source for failure in failures] == ["mlflow"], failures

    def history(self):
        return as_json([read_history(self.config, name) for name in released.MONITORS])

    def windows(self, monitor, number):
        return [w for w in read_history(self.config, monitor).windows if w.start == day(number)]

    def new_events(self):
        return [
            (e["monitor"], e["message"]) for e in self.history()["events"] if e not in self.before["events"]
        ]


@pytest.fixture
def state(tmp_path, request):
    with http_receiver() as told, http_receiver() as untold, http_receiver() as mlflow:
        mlflow.status = 403
        yield Upgraded(getattr(request, "param", "0.1.0"), tmp_path, told, untold, mlflow)


@pytest.fixture
def later_release(monkeypatch):
    """Makes the code a release that hashes all rows in another way."""

    def install():
        for module, name in [(planner, "fingerprint"), (WindowRows, "features_hash")]:
            old = getattr(module, name)
            monkeypatch.setattr(module, name, lambda *facts, old=old: old(*facts)[::-1])
        monkeypatch.setattr("shiftmon.monitor.baseline_store.version", lambda _: "later")
        software_version.cache_clear()

    yield install
    software_version.cache_clear()


def holds(now, before):
    """Whether all that was recorded is there. A later release may add fields, and reads no `wobble`."""
    if isinstance(before, dict):
        return all(holds(now[key], value) for key, value in before.items() if key != "wobble")
    if isinstance(before, list):
        return len(now) == len(before) and all(map(holds, now, before))
    return now == before


def messages(hook):
    return sorted((post["id"], post["state"]) for post in hook.posts)


@pytest.mark.parametrize("state", ["0.1.0", "0.2.0"], indirect=True)
def test_the_monitors_go_on_where_the_release_left_them(state):
    assert holds(state.history(), state.before)
    spikes = sorted(
        i["id"] for i in state.before["incidents"] if i["alert"] == "concept_spike" and not i["covered_by"]
    )
    assert len(spikes) == 3

    state.run(4)
    assert holds(state.history(), state.before)
    assert (messages(state.told), messages(state.untold)) == ([], [(id, "firing") for id in spikes])

    land_labels(state.folder, 1, 4)
    state.run(4)
    for monitor, number, baseline_rows in [
        ("file", 1, [700, 348, 352]),  # From before the rebaseline.
        ("file", 4, [600, 310, 290]),
        ("range", 1, [800]),
        ("range", 4, [800]),
        ("trailing", 4, [400]),
    ]:
        records = state.windows(monitor, number)
        assert [record.result.rows.baseline for record in records] == baseline_rows
        assert {(r.result.concept.status, r.revision, r.looks) for r in records} == {("ok", 2, 1)}
    assert {w.revision for name in released.MONITORS for w in state.windows(name, 3)} == {1}
    assert state.told.posts == []

    for number in (5, 6, 7):
        land_rows(state.folder, number)
        land_labels(state.folder, number)
        state.run(number)
    assert [len(state.windows(name, 7)) for name in released.MONITORS] == [3, 1, 1]
    for name in ("file", "range"):
        assert state.windows(name, 7)[0].baseline == state.windows(name, 3)[0].baseline
    assert messages(state.told) == [(id, "resolved") for id in spikes]
    assert messages(state.untold) == [(id, each) for id in spikes for each in ("firing", "resolved")]
    assert state.new_events() == []


def test_a_later_upgrade_changes_nothing_either_and_corrections_still_count(state, later_release):
    state.run(4)
    later_release()
    state.run(4)
    assert holds(state.history(), state.before)

    corrected = loans(2)[["id", "defaulted"]]
    corrected.loc[0, "defaulted"] ^= 1
    corrected.to_parquet(state.folder / "labels/2.parquet")
    state.run(4)
    assert {(w.revision, w.looks) for w in state.windows("file", 2)} == {(2, 2)}


def test_a_correction_whose_first_check_after_an_upgrade_fails_is_not_forgotten(state, monkeypatch, request):
    def fail(_):
        raise MemoryError

    state.run(4)
    request.addfinalizer(software_version.cache_clear)
    monkeypatch.setattr("shiftmon.monitor.baseline_store.version", lambda _: "later")
    software_version.cache_clear()
    corrected = loans(2)[["id", "defaulted"]]
    corrected.loc[0, "defaulted"] ^= 1
    corrected.to_parquet(state.folder / "labels/2.parquet")
    with monkeypatch.context() as patch:
        patch.setattr("shiftmon.monitor.cycle.check_window", fail)
        assert run_once(state.config, day(5.6), workers=Workers())[0].source == "file"
    state.run(4)
    assert {w.revision for w in state.windows("file", 2)} == {2}


def test_labels_that_came_before_the_first_run_revise_their_window(state):
    land_labels(state.folder, 1)
    state.run(4)
    assert [(w.result.verdict, w.revision) for w in state.windows("file", 1)] == [("stable", 2)] * 3
    assert (state.windows("file", 1)[0].result.rows.baseline, state.new_events()) == (700, [])


def test_another_baseline_of_the_same_size_is_noticed_and_old_windows_keep_theirs(state):
    old = state.windows("file", 4)[0].baseline
    loans(-10, 600).eval("income = income + 0.1").to_parquet(state.folder / "new.parquet")
    land_labels(state.folder, 4)
    state.run(4)
    assert state.new_events() == [
        ("file", "Prepared the baseline again, because its data changed (600 rows).")
    ]
    assert {(w.baseline, w.revision) for w in state.windows("file", 4)} == {(old, 2)}


def test_settings_that_change_with_the_upgrade_are_noticed(state):
    state.configure(seed=1)
    state.run(4)
    assert [name for name, message in state.new_events() if "settings changed" in message] == [
        "file",
        "range",
    ]


def test_rebaseline_as_the_first_command_knows_the_baseline(state):
    assert rebaseline(state.config, state.config.monitor("file"), day(4)).same_baseline


def test_a_monitor_that_worked_and_fails_since_the_upgrade_says_so(state):
    (state.folder / "new.parquet").unlink()
    for _ in range(2):
        failures = run_once(state.config, day(5.6), workers=Workers())
        assert [failure.source for failure in failures] == ["file", "mlflow"]
    incidents = read_history(state.config, "file").incidents
    assert [incident.closed for incident in incidents if incident.alert == "monitor_failing"] == [None]
