import json
import os
import signal
import sqlite3
from contextlib import closing

import httpx
import pytest

from benchmarks.reliability.process import Running
from benchmarks.reliability.site import SPIKE, after, day, rows_of
from shiftmon.monitor.cycle import config_hash
from shiftmon.monitor.daemon import Daemon
from shiftmon.monitor.service import Service
from shiftmon.monitor.workers import Workers
from tests.commands import refusal, shiftmon
from tests.monitor.driving import cycle, history
from tests.receivers import http_receiver, prometheus
from tests.servers import wait_for

EVERY_SECOND = "* * * * * *"
SECRET = "t0ken-of-the-hook"


def test_prometheus_scrapes_the_daemon_a_file_lands_and_the_webhook_fires_once(site, tmp_path):
    site.land(0)
    with http_receiver() as hook:
        monitor = {"schedule": EVERY_SECOND, "min_rows": 100}
        site.configure(monitor, notify=[{"webhook": "${HOOK}"}])
        environment = os.environ | {"HOOK": f"{hook.url}/{SECRET}"}
        with Running(site, after(1), env=environment) as daemon:
            address = daemon.address()
            with prometheus(tmp_path, address) as query:

                def gauge(selector):
                    return [value for _, value in query(f"shiftmon_{selector}")]

                assert wait_for(lambda: gauge('shift_nats{kind="concept"}'))[0] < 0.02
                assert gauge('alert_active{alert="concept_spike"}') == [0]
                assert httpx.get(f"http://{address}/readyz").status_code == 200

                site.land(1, shock=SPIKE)
                wait_for(lambda: hook.posts and gauge('alert_active{alert="concept_spike"}') == [1])
                assert gauge('shift_nats{kind="concept"}')[0] > 0.1

                site.path.write_text("monitors: [")
                daemon.process.send_signal(signal.SIGHUP)
                wait_for(lambda: gauge("config_reload_success") == [0])
                (cycled,) = gauge("last_success_timestamp_seconds")
                wait_for(lambda: gauge("last_success_timestamp_seconds")[0] > cycled)

            site.configure(monitor)
            assert len(json.loads(shiftmon("history", site.path, "--json").out)["windows"]) == 2
            assert "another shiftmon" in refusal("run", site.path, "--once")
            assert daemon.stop() == 0

    assert [(post["alert"], post["state"]) for post in hook.posts] == [("concept_spike", "firing")]
    lines = daemon.log()
    assert [line["alert"] for line in lines if line["level"] == "warning"][-1] == "concept_spike"
    assert lines[-1]["message"] == "stopped"
    state = site.folder / "state"
    assert state.stat().st_mode & 0o077 == 0
    written = [daemon.log_path, *(path for path in state.rglob("*") if path.is_file())]
    assert [path for path in written if SECRET.encode() in path.read_bytes()] == []


@pytest.fixture
def daemon(site):
    """In this process, with an MLflow that refuses everything."""
    with http_receiver() as mlflow:
        mlflow.status = 403
        configure = site.configure
        site.configure = lambda *monitors, **rest: configure(
            *monitors, mlflow={"tracking_uri": mlflow.url}, **rest
        )
        site.configure()
        site.land(0)
        site.land(1, shock=SPIKE)
        cycle(site, after(0))
        cycle(site, after(1))
        with Service(site.config, Workers()) as service:
            daemon = Daemon(site.path, service, after(1))
            yield daemon
            daemon.abandon_checks()
            daemon.stop()


def test_gauges_are_restored_before_any_cycle(daemon):
    snapshot = daemon.snapshot()
    (status,) = snapshot.monitors
    assert [record.result.verdict for record in status.windows] == ["concept_shift"]
    assert [incident.alert for incident in status.incidents] == ["concept_spike"]
    assert (status.last_success, status.lag) == (after(1), 0)
    assert (snapshot.healthy, snapshot.ready) == (True, False)


@pytest.mark.parametrize(
    ("monitor", "settings", "cause"),
    [({"label": "outcome"}, {}, "outcome"), ({"windw": "1d"}, {}, "windw"), ({}, {"workers": 2}, "restart")],
)
def test_a_bad_reload_keeps_the_old_configuration(site, daemon, caplog, monitor, settings, cause):
    daemon.start()
    site.configure(monitor | {"name": "renamed"}, **settings)
    daemon.reload()
    snapshot = daemon.snapshot()
    assert ([status.monitor for status in snapshot.monitors], snapshot.reload_ok) == (["loans"], False)
    assert cause in caplog.text


def test_a_reload_tries_a_database_url_that_alone_has_changed(site, daemon, caplog):
    with closing(sqlite3.connect(site.folder / "live.db")) as database:
        rows_of(0).to_sql("loans", database, index=False)
    site.configure({"live": {"url": "sqlite:///live.db", "table": "loans"}})
    daemon.start()
    daemon.reload()
    wait_for(lambda: daemon._service.has_worked(site.config.monitors[0]))

    site.configure({"live": {"url": "sqlite:///gone.db", "table": "loans"}})
    daemon.reload()
    assert not daemon.snapshot().reload_ok
    assert "no SQLite file" in caplog.text
    assert not daemon._service.has_worked(site.config.monitors[0])


@pytest.mark.parametrize("source", ["live", "baseline", "labels"])
def test_every_secret_counts_in_the_hash_of_a_configuration(site, source):
    def hashed(settings):
        site.configure({source: settings})
        return config_hash(site.config.monitors[0])

    variants = [
        settings
        for secret in ("first", "second")
        for settings in (
            {"url": f"postgresql://me:{secret}@127.0.0.1/db", "table": "t"},
            {"path": "s3://bucket/a", "s3": {"access_key_id": secret}},
            {"path": "s3://bucket/a", "s3": {"secret_access_key": secret}},
        )
    ]
    assert len({hashed(settings) for settings in variants * 2}) == 6


def test_a_good_reload_runs_new_monitors_and_drops_the_gauges_of_old_ones(site, daemon):
    daemon.start()
    site.configure({"name": "renamed"})
    daemon.reload()
    wait_for(lambda: daemon.snapshot().monitors[0].last_success)
    assert [status.monitor for status in daemon.snapshot().monitors] == ["renamed"]
    assert len(history(site, "renamed").windows) == 2


def test_a_running_daemon_takes_a_rebaseline_with_the_configuration_that_goes_with_it(site, daemon):
    daemon.start()
    site.write("new.parquet", rows_of(-9, 1000, shock=SPIKE, days=9))
    site.configure({"baseline": {"path": "new.parquet"}})
    assert shiftmon("rebaseline", site.path, "loans", "--from", day(1).isoformat()).status == 0
    assert daemon.rebaselined()
    daemon.reload()
    wait_for(lambda: [w.result.rows.baseline for w in daemon.snapshot().monitors[0].windows] == [1000])
    assert [w.result.verdict for w in history(site).windows] == ["stable", "stable"]
    assert not daemon.rebaselined()


def test_a_daemon_whose_source_has_gone_starts_all_the_same_and_counts_its_failures(site, daemon):
    (site.folder / "baseline.parquet").unlink()
    daemon.start()
    wait_for(lambda: daemon.snapshot().monitors[0].failures)
    assert daemon.snapshot().monitors[0].last_success == after(1)
