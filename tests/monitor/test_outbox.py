import sqlite3
from datetime import timedelta

import pytest

from benchmarks.reliability.evidence import mlflow_contents
from benchmarks.reliability.site import SPIKE, after, day, rows_of
from shiftmon.ledger import NotificationQueue
from shiftmon.monitor.service import Service, run_once
from shiftmon.monitor.workers import Workers
from shiftmon.outputs.channels.alertmanager import Alertmanager
from tests.monitor.driving import history, spikes
from tests.receivers import http_receiver
from tests.servers import wait_for


@pytest.fixture
def hook():
    with http_receiver() as receiver:
        yield receiver


@pytest.fixture
def configure(site, hook):
    """With a webhook, and an MLflow that refuses everything."""
    with http_receiver() as mlflow:
        mlflow.status = 403

        def configure(*monitors, notify=None):
            notify = notify or [{"webhook": hook.url}]
            site.configure(*monitors, notify=notify, mlflow={"tracking_uri": mlflow.url})

        configure()
        configure.mlflow = mlflow
        yield configure


def failed(site, now):
    return [failure.source.partition("-")[0] for failure in run_once(site.config, now, workers=Workers())]


def told(hook):
    return [(post["state"], post["opened"][:10]) for post in hook.posts]


def test_a_first_backfill_notifies_only_what_is_still_open(site, hook, configure):
    site.land(0, 2, 3, 4)
    site.land(1, 5, shock=SPIKE)
    site.land(6, 7)
    for _ in range(2):
        assert failed(site, after(5)) == ["mlflow"]
    assert spikes(history(site)) == [(day(1), day(2)), (day(5), None)]
    assert told(hook) == [("firing", "2024-03-06")]

    failed(site, after(7))
    assert told(hook) == [("firing", "2024-03-06"), ("resolved", "2024-03-06")]
    assert len({post["id"] for post in hook.posts}) == 1


def test_a_spike_found_late_notifies_once_though_it_is_over(site, hook, configure):
    configure({"labels": {"path": "labels/*.parquet"}})
    frames = [rows_of(number, shock=SPIKE * (number == 1)) for number in range(4)]
    for number, frame in enumerate(frames):
        site.write(f"live/{number}.parquet", frame.drop(columns="defaulted"))
    failed(site, after(3))
    for number, frame in enumerate(frames):
        site.write(f"labels/{number}.parquet", frame[["id", "defaulted"]])
    for _ in range(2):
        failed(site, after(3))
    assert told(hook) == [("firing", "2024-03-02"), ("resolved", "2024-03-02")]


def test_a_channel_that_is_down_catches_up_and_a_new_one_hears_what_is_open(site, hook, configure):
    site.land(0, shock=SPIKE)
    hook.status = 503
    assert failed(site, after(0)) == ["mlflow", "webhook"]
    hook.status = 200
    with http_receiver() as second:
        configure(notify=[{"webhook": hook.url}, {"webhook": second.url}])
        assert failed(site, after(0)) == ["mlflow"]
        assert told(hook) == told(second) == [("firing", "2024-03-01")]


def test_checks_gauges_and_other_channels_go_on_while_one_hangs(site, hook, configure):
    site.land(0, 1, shock=SPIKE)
    with http_receiver() as hanging:
        hanging.status = None
        configure(notify=[{"webhook": hanging.url, "timeout_seconds": 300}, {"webhook": hook.url}])
        service = Service(site.config, Workers())
        with service:
            service.cycle("loans", after(0))
            wait_for(lambda: hanging.requests and hook.posts)
            service.cycle("loans", after(1))
            wait_for(lambda: [each.depth for each in service.snapshot(after(1)).outbox] == [3, 1, 0])
            (status,) = service.snapshot(after(1)).monitors
            assert [record.start for record in status.windows] == [day(1)]
            service.outbox.close(seconds=0)


def test_alertmanager_is_told_again_while_the_incident_is_open(site, hook, configure, monkeypatch):
    monkeypatch.setattr(Alertmanager, "resend_every", timedelta(seconds=0.05))
    configure(notify=[{"alertmanager": hook.url}])
    site.land(0, shock=SPIKE)
    with Service(site.config, Workers()) as service:
        service.cycle("loans", after(0))
        wait_for(lambda: len(hook.posts) >= 3)
    assert len({str(alerts[0]["labels"]) for alerts in hook.posts}) == 1


def test_a_ledger_that_cannot_be_written_does_not_repeat_a_page(site, hook, configure, monkeypatch):
    def disk_full(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    site.land(0, shock=SPIKE)
    with Service(site.config, Workers(), once=True) as service:
        service.cycle("loans", after(0))
        with monkeypatch.context() as patch:
            patch.setattr(NotificationQueue, "mark_sent", disk_full)
            for _ in range(2):
                assert len(service.outbox.deliver()) == 2
        assert list(service.outbox.deliver()) == ["mlflow"]
    assert len(hook.posts) == 1


def test_mlflow_catches_up_logs_nothing_twice_and_is_linked_from_the_page(site, hook, configure):
    site.land(0, 1)
    site.land(2, shock=SPIKE)
    assert failed(site, after(1)) == ["mlflow"]
    site.configure(notify=[{"webhook": hook.url}])
    assert failed(site, after(2)) == []
    logged = mlflow_contents(site.config)
    assert len(logged["curves"]["shift/concept"]) == 3
    assert failed(site, after(2)) == []
    assert mlflow_contents(site.config) == logged
    assert "/runs/" in hook.posts[0]["text"]
