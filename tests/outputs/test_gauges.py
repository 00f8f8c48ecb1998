import subprocess
from dataclasses import replace

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from shiftmon.config.alerts import PrometheusSettings
from shiftmon.errors import ConfigError
from shiftmon.figures import Ess
from shiftmon.outputs.gauges import HELP
from shiftmon.outputs.server import serve_metrics
from shiftmon.records import Backlog, MonitorStatus, Snapshot
from tests.outputs.review_samples import (
    FIRST_DAY,
    awaiting_labels,
    broken_feature,
    empty,
    record,
    seasonal,
    shifted,
    spike,
    stable,
)
from tests.servers import program

ANY_PORT = PrometheusSettings(listen="127.0.0.1:0")
AWKWARD = 'a "b"\\\n年齢}'


def snapshot(*windows, **facts):
    return Snapshot((MonitorStatus("loans", 86_400, windows, **facts),), (Backlog("mlflow", 2, 30.0),))


def get(state, path="/metrics"):
    with serve_metrics(ANY_PORT, lambda: state) as (host, port):
        return httpx.get(f"http://{host}:{port}{path}", timeout=60)


def values(text, name, **labels):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return [s.value for s in samples if s.name == f"shiftmon_{name}" and labels.items() <= s.labels.items()]


def test_each_figure_comes_from_the_newest_window_that_measured_it():
    windows = (
        record(0, shifted()),
        record(5, replace(awaiting_labels(), ess=Ess("ok", 0.5))),
        record(6, empty()),
    )
    text = get(snapshot(*windows)).text
    assert values(text, "shift_nats", monitor="loans", segment="", kind="concept") == [0.031]
    assert values(text, "ess_ratio") == [0.5]
    assert values(text, "window_rows") == [0]
    for kind, window in zip(("concept", "covariate", "rows"), windows, strict=True):
        assert values(text, "window_end_timestamp_seconds", kind=kind) == [window.end.timestamp()]


def test_what_was_not_measured_has_no_series():
    text = get(snapshot(record(0, awaiting_labels()))).text
    assert values(text, "shift_nats") == values(text, "shift_nats", kind="covariate") == [0.004]
    for name in ("last_success_timestamp_seconds", "lag_seconds", "concept_provisional", "performance"):
        assert values(text, name) == []


def test_an_old_ess_is_not_shown_once_the_overlap_is_gone():
    text = get(snapshot(record(0), record(1, replace(stable(), ess=Ess("no_overlap"))))).text
    assert values(text, "ess_ratio") == []


def test_series_follow_the_snapshot():
    states = [snapshot(record(0), record(0, segment="region=north"), incidents=(spike(0, "region=north"),))]
    with serve_metrics(ANY_PORT, lambda: states[-1]) as (host, port):
        before = httpx.get(f"http://{host}:{port}/metrics", timeout=60).text
        states.append(snapshot(record(1)))
        after = httpx.get(f"http://{host}:{port}/metrics", timeout=60).text
    assert values(before, "alert_active", alert="concept_spike") == [0, 1]
    assert values(after, "alert_active", alert="concept_spike") == [0]
    assert "north" not in after


def test_promtool_accepts_every_metric_and_names_stay_as_typed():
    window = record(0, shifted(AWKWARD), segment=f"region={AWKWARD}")
    windows = window, record(0, seasonal()), record(0, broken_feature(AWKWARD), segment="region=south")
    facts = {"last_success": FIRST_DAY, "duration": 0.5, "behind_since": FIRST_DAY, "incidents": (spike(0),)}
    text = get(snapshot(*windows, **facts)).text
    assert values(text, "input_broken", column=AWKWARD) == [1]
    assert [name for name in HELP if not values(text, name)] == []
    assert len(values(text, "driver_nats", segment=window.segment, feature=AWKWARD)) == 1
    lint = subprocess.run([program("promtool"), "check", "metrics"], input=text.encode(), capture_output=True)
    assert lint.returncode == 0, lint.stderr


@pytest.mark.parametrize(
    ("state", "statuses"),
    [(Snapshot(), [200, 200]), (Snapshot(ready=False), [200, 503]), (Snapshot(healthy=False), [503, 503])],
)
def test_probes(state, statuses):
    assert [get(state, path).status_code for path in ("/healthz", "/readyz", "/")] == [*statuses, 404]


def test_a_port_that_is_taken_is_one_clear_error():
    with (
        serve_metrics(ANY_PORT, Snapshot) as (host, port),
        pytest.raises(ConfigError, match=f"cannot listen on {host}:{port}"),
        serve_metrics(PrometheusSettings(listen=f"{host}:{port}"), Snapshot),
    ):
        pass


def test_each_cause_has_one_series_and_raises_only_its_own_alert():
    broken = replace(spike(0), alert="input_failure")
    incidents = (
        broken,
        replace(spike(1, "region=north"), alert="input_failure", covered_by=broken.id),
        replace(spike(2), covered_by=broken.id),
        replace(spike(3, "region=north"), covered_by=spike(2).id),
        replace(spike(4), alert="input_failure"),
    )
    text = get(snapshot(record(0), incidents=incidents)).text
    assert values(text, "alert_active", alert="input_failure") == [1, 1]
    assert values(text, "alert_active", alert="concept_spike") == [0, 0]
    assert [len(values(text, "incident_open", incident=each.id)) for each in incidents] == [1, 0, 0, 0, 1]


def test_the_loss_the_usual_sizes_and_the_broken_inputs_have_gauges():
    text = get(snapshot(record(0, seasonal()))).text
    assert values(text, "shift_usual_nats") == [1.2, 0.04]
    assert [values(text, name) for name in ("loss_ratio", "ess_usual_ratio", "broken_inputs")] == [
        [1],
        [0.06],
        [0],
    ]
    text = get(snapshot(record(0, shifted()), record(1, broken_feature()))).text
    assert values(text, "broken_inputs") == values(text, "input_broken", column="income", code="stuck") == [1]
    assert values(text, "performance", kind="estimated") == []
