import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count, pairwise
from pathlib import Path
from threading import Event
from zoneinfo import ZoneInfo

import pytest

from shiftmon.errors import ConfigError
from shiftmon.outputs.tracking import MonitorInfo, Tracking, experiment
from shiftmon.records import History
from tests.outputs.review_samples import MARKUP, awaiting_labels, empty, record, shifted, shuffled_scores

names = count()


class Monitor:
    """A ledger in memory, and what a reader of its experiment sees."""

    def __init__(self, tracking, model=None):
        self.tracking, self.client = tracking, tracking.store.connect()
        self.info = MonitorInfo(f"m{next(names)}", model, "baseline.parquet", "live/*.parquet")
        self.ledger = {}

    def publish(self, *records, stop=None):
        self.ledger |= {(r.segment, r.start): r for r in records}
        past = History(self.info.name, tuple(sorted(self.ledger.values(), key=lambda r: r.start)))
        return self.tracking.publish(self.info, records, lambda _: past, stop)

    @property
    def experiment(self):
        return self.client.get_experiment_by_name(self.info.experiment).experiment_id

    def runs(self, condition="", view=1):
        return self.client.search_runs([self.experiment], condition, view)

    def curve(self, key):
        runs = [run for run in self.runs() if key in run.data.metrics]
        points = [point for run in runs for point in self.client.get_metric_history(run.info.run_id, key)]
        return sorted((point.step, point.value) for point in points)

    def contents(self):
        runs = self.runs()
        curves = {
            key: self.curve(key) for run in runs if "curves" in run.info.run_name for key in run.data.metrics
        }
        described = [
            (run.info.run_name, run.info.status, run.data.tags, run.data.metrics, sorted(files(run)))
            for run in sorted(runs, key=lambda run: run.info.run_name)
        ]
        return curves, described


def files(run):
    folder = Path(run.info.artifact_uri.removeprefix("file://"))
    return {str(path.relative_to(folder)): path for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def tracking(tmp_path_factory):
    return Tracking(tmp_path_factory.mktemp("state"))


@pytest.fixture
def monitor(tracking):
    return Monitor(tracking)


def test_a_window_has_a_run_with_its_result_report_tags_and_inputs(monitor):
    window = record(0, shifted(MARKUP))
    links = monitor.publish(window)
    (run,) = monitor.runs("tags.verdict = 'concept_shift' AND tags.segment = 'all' AND tags.baseline = 'b1'")
    assert f"/#/experiments/{monitor.experiment}/runs/{run.info.run_id}/" in links[None, window.start]
    assert run.data.metrics["window/shift/concept"] == 0.031
    assert {i.dataset.name for i in run.inputs.dataset_inputs} == {"baseline", "window"}
    artifacts = files(run)
    assert json.loads(artifacts["result.json"].read_text()) == window.result.to_dict()
    assert {"report.html", "plots/shifts.svg", "plots/concept_drivers.svg"} <= artifacts.keys()
    drivers = monitor.client.load_table(monitor.experiment, "tables/drivers.json", [run.info.run_id])
    assert list(drivers["feature"]) == [MARKUP, "term", "age"]
    assert "<img" not in run.data.tags["mlflow.note.content"]


def test_a_failure_on_stable_data_can_be_found_by_name_tag_and_curve(monitor):
    monitor.publish(record(0), record(1, shuffled_scores()))
    (run,) = monitor.runs("tags.failure LIKE '%failure'")
    assert (run.info.run_name, run.data.tags["broken_inputs"]) == ("2024-01-03: model failure", "p")
    assert monitor.curve("loss/ratio") == [(1, 1.8)]


def test_curves_have_one_step_a_window_and_no_point_for_what_was_not_measured(monitor):
    monitor.publish(record(0, shifted(concept=0.02)), record(1, empty()))
    monitor.publish(record(2, shifted(concept=0.04)), record(2, shifted(concept=0.5), "region=o'north"))
    assert monitor.curve("shift/concept") == [(0, 0.02), (2, 0.04)]
    assert monitor.curve("rows") == [(0, 5000), (1, 0), (2, 5000)]
    assert monitor.curve("segment/shift/concept") == [(0, 0.5)]


def test_publishing_again_changes_nothing(monitor):
    records = [record(0), record(1), record(1, segment="region=north")]
    links, before = monitor.publish(*records), monitor.contents()
    assert monitor.publish(*records) == links
    assert monitor.contents() == before
    assert len(monitor.runs(view=3)) == 5


def test_late_labels_add_points_without_a_rebuild(monitor):
    monitor.publish(record(0, awaiting_labels()), record(1, awaiting_labels()))
    (before,) = monitor.runs("tags.kind = 'curves'")
    monitor.publish(record(0, shifted(), revision=2))
    (after,) = monitor.runs("tags.kind = 'curves'")
    assert after.info.run_id == before.info.run_id
    assert monitor.curve("shift/concept") == [(0, 0.031)]
    assert [run.data.tags["revision"] for run in monitor.runs("tags.kind = 'window'")] == ["1", "2"]


def test_a_revision_or_a_window_out_of_order_leaves_one_value_for_each_window(monitor, monkeypatch):
    monkeypatch.setattr(experiment, "MOST_REPLACED_CURVES", 2)
    monitor.publish(record(0, shifted(concept=0.01)), record(2, shifted(concept=0.03)))
    monitor.ledger.clear()  # The curves outlive the ledger's retention.
    monitor.publish(record(1, shifted(concept=0.02)))
    assert monitor.curve("shift/concept") == [(0, 0.01), (1, 0.02), (2, 0.03)]
    monitor.publish(record(0, shifted(concept=0.05), revision=2), record(2, awaiting_labels(), revision=2))
    assert monitor.curve("shift/concept") == [(0, 0.05), (1, 0.02)]
    assert len(monitor.runs("tags.kind = 'curves'", view=3)) == 1


def test_windows_before_1970(monitor):
    monitor.publish(record(-20_001, shifted(concept=0.01)), record(-20_000, shifted(concept=0.02)))
    monitor.publish(record(-20_001, shifted(concept=0.03), revision=2))
    assert monitor.curve("shift/concept") == [(0, 0.03), (1, 0.02)]
    assert len(monitor.runs("tags.kind = 'window'")) == 2


def test_the_hour_that_a_clock_change_repeats_is_two_windows(monitor):
    hours = [
        datetime(2024, 10, 27, hour, tzinfo=UTC).astimezone(ZoneInfo("Europe/Berlin")) for hour in range(3)
    ]
    links = monitor.publish(*(replace(record(0), start=start, end=end) for start, end in pairwise(hours)))
    assert len(set(links.values())) == len(monitor.curve("ess")) == 2


def test_replaced_runs_stay_readable_and_are_purged_later(monitor, monkeypatch, tmp_path):
    monitor.publish(record(0))
    (old,) = monitor.runs("tags.kind = 'window'")
    monitor.publish(record(0, shifted(), revision=2))
    assert "report.html" in files(old)
    monkeypatch.setattr(experiment, "KEEP_REPLACED_DAYS", -1)
    theirs = monitor.client.create_experiment("deleted by its owner")
    monitor.client.delete_experiment(theirs)
    monitor.publish()
    assert "report.html" in files(old)
    monitor.client.restore_experiment(theirs)
    monkeypatch.setenv("MLFLOW_TRACE_STORE_URI", f"sqlite:///{tmp_path}/other.db")
    monkeypatch.setenv("MLFLOW_REGISTRY_STORE_URI", f"sqlite:///{tmp_path}/other.db")
    monitor.publish()
    assert not files(old)
    assert len(monitor.runs(view=3)) == 2
    assert not list(tmp_path.iterdir())


def test_purging_spares_a_model_that_its_owner_deleted(tmp_path, monkeypatch, caplog):
    monitor = Monitor(Tracking(tmp_path))
    monitor.publish(record(0))
    model = monitor.client.create_logged_model(monitor.experiment, "theirs")
    weights = Path(model.artifact_location.removeprefix("file://"), "weights")
    weights.parent.mkdir(parents=True, exist_ok=True)
    weights.touch()
    monitor.client.delete_logged_model(model.model_id)
    monkeypatch.setattr(experiment, "KEEP_REPLACED_DAYS", -2)
    monitor.publish(record(0, shifted(), revision=2))
    assert weights.exists()
    assert "the deleted model theirs" in caplog.text


class Crash(BaseException):
    pass


WRITES = [
    "create_run",
    "log_batch",
    "log_inputs",
    "log_artifacts",
    "set_terminated",
    "delete_run",
    "log_text",
]


def crash_after(writes, client, patch):
    made = count(1)

    def crashing(write):
        def call(*arguments, **options):
            answer = write(*arguments, **options)
            if next(made) == writes:
                raise Crash
            return answer

        return call

    for name in WRITES:
        patch.setattr(client, name, crashing(getattr(client, name)))


def test_a_crash_after_any_write_ends_as_a_clean_run_does(tracking, monkeypatch):
    monkeypatch.setattr(experiment, "MOST_REPLACED_CURVES", 1000)
    first, revised = record(0, shifted(concept=0.01)), record(0, shifted(concept=0.02), revision=2)
    monitor = Monitor(tracking)
    monitor.publish(first, record(1))
    monitor.publish(revised)
    clean = monitor.contents()
    for writes in count(1):
        monitor.publish(first)
        try:
            with monkeypatch.context() as patch:
                crash_after(writes, monitor.client, patch)
                monitor.publish(revised)
            break
        except Crash:
            steps = [step for step, _ in monitor.curve("shift/concept")]
            assert len(steps) == len(set(steps))
        monitor.publish(revised)
        assert monitor.contents() == clean, f"after {writes} writes"
    assert writes > 10


def test_a_stopped_first_delivery_is_completed_from_the_ledger(monitor):
    stop = Event()
    stop.set()
    with pytest.raises(InterruptedError):
        monitor.publish(record(0), record(1), stop=stop)
    monitor.publish(record(2))
    assert [step for step, _ in monitor.curve("ess")] == [0, 1, 2]
    assert len(monitor.runs("tags.kind = 'window'")) == 3


def test_a_deleted_experiment_comes_back_without_its_replaced_runs(monitor):
    monitor.publish(record(0))
    monitor.publish(record(0, shifted(), revision=2))
    monitor.client.delete_experiment(monitor.experiment)
    monitor.publish(record(1, shifted(concept=0.05)))
    assert monitor.curve("shift/concept") == [(0, 0.031), (1, 0.05)]
    assert len(monitor.runs("tags.kind = 'window'")) == 2


def test_runs_that_users_add_to_the_experiment_are_left_alone(monitor):
    monitor.publish(record(0))
    theirs = monitor.client.create_run(monitor.experiment).info.run_id
    monitor.publish(record(1))
    assert monitor.client.get_run(theirs).info.lifecycle_stage == "active"


def register(client, name):
    model = client.create_logged_model("0", name)
    version = client.create_model_version(name, f"models:/{model.model_id}")
    client.set_registered_model_alias(name, "champion", version.version)
    return model.model_id


def test_metrics_are_linked_to_the_version_that_served_the_window(tracking, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracking.store.uri)  # Registering a version reads it.
    monitor = Monitor(tracking, "models:/loans@champion")
    monitor.client.create_registered_model("loans")
    first = register(monitor.client, "loans")
    monitor.publish(record(0, awaiting_labels()))
    second = register(monitor.client, "loans")
    monitor.publish(record(0, shifted(concept=0.02), revision=2), record(1, shifted(concept=0.04)))
    for model_id, concept in [(first, 0.02), (second, 0.04)]:
        metrics = monitor.client.get_logged_model(model_id).metrics
        assert [metric.value for metric in metrics if metric.key == "window/shift/concept"] == [concept]
    assert "version 2" in tracking.probe(monitor.info)


@pytest.mark.parametrize("model", ["models:/absent@champion", "models:/absent/3", "loans"])
def test_an_unknown_model_fails_the_probe_but_loses_no_window(tracking, model):
    monitor = Monitor(tracking, model)
    with pytest.raises(ConfigError, match=model):
        tracking.probe(monitor.info)
    monitor.publish(record(0))
    assert monitor.curve("ess") == [(0, 0.98)]


@pytest.mark.parametrize("deleted", [False, True])
def test_a_copied_state_folder_keeps_its_artifacts_to_itself(tmp_path, deleted):
    original = Monitor(Tracking(tmp_path / "a"))
    original.publish(record(0))
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    copy = Monitor(Tracking(tmp_path / "b"))
    copy.info, copy.ledger = original.info, original.ledger
    if deleted:
        copy.client.delete_experiment(copy.experiment)
    copy.publish(record(1))
    assert len(original.runs()) == 2
    assert len(copy.runs()) == 3
    assert all(str(tmp_path / "b") in run.info.artifact_uri and files(run) for run in copy.runs())


def test_a_state_folder_with_an_odd_name_does_not_count_as_moved(tmp_path):
    monitor = Monitor(Tracking(tmp_path / "état 1"))
    monitor.publish(record(0))
    first = monitor.experiment
    monitor.publish(record(1))
    assert monitor.experiment == first


def test_a_store_from_an_older_mlflow_is_migrated(tmp_path):
    from alembic import command
    from mlflow.store.db import utils

    (tmp_path / "mlflow").mkdir()
    url = f"sqlite:///{tmp_path}/mlflow/mlflow.db"
    utils.InitialBase.metadata.create_all(utils.create_sqlalchemy_engine(url))
    command.upgrade(utils._get_alembic_config(url), "+5")
    monitor = Monitor(Tracking(tmp_path))
    monitor.publish(record(0))
    assert monitor.curve("ess") == [(0, 0.98)]


def test_a_crash_during_migration_leaves_the_store_empty_and_usable(tmp_path, monkeypatch):
    from mlflow.store.db import utils

    def crash(engine):
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(utils, "_upgrade_db", crash)
        with pytest.raises(Crash):
            Tracking(tmp_path).store.connect()
    with closing(sqlite3.connect(tmp_path / "mlflow" / "mlflow.db")) as database:
        assert not database.execute("SELECT * FROM sqlite_master").fetchall()
    monitor = Monitor(Tracking(tmp_path))
    monitor.publish(record(0))
    assert monitor.curve("ess") == [(0, 0.98)]
