import logging
import traceback
from dataclasses import replace
from datetime import timedelta

import pytest

from shiftmon.config.alerts import ChannelSettings
from shiftmon.errors import ConfigError
from shiftmon.outputs.channels import DeliveryError, channel
from shiftmon.records import ALERTS
from shiftmon.schema.settings import checked
from tests.outputs.review_samples import MARKUP, broken_feature, shifted, spike
from tests.servers import free_port

SECRET = "s3cr3t-t0ken"


def webhook(url, **settings):
    return channel(ChannelSettings(webhook=url, **settings))


def test_a_call_holds_the_incident_and_the_figures(receiver):
    hook = webhook(f"{receiver.url}/hook", headers={"Authorization": f"Bearer {SECRET}"})
    hook.send(spike(0), "firing", shifted(MARKUP), "http://mlflow/run")
    (call,) = receiver.posts
    expected = {
        "id": "id-0",
        "state": "firing",
        "monitor": "loans",
        "segment": None,
        "alert": "concept_spike",
        "opened": "2024-01-02T00:00:00+00:00",
        "closed": None,
        "link": "http://mlflow/run",
    }
    assert expected.items() <= call.items()
    assert call["result"]["concept"]["value"] == 0.031
    assert call["result"]["drivers"]["concept"][0]["feature"] == MARKUP
    assert receiver.requests[0][2]["Authorization"] == f"Bearer {SECRET}"


def test_an_incident_that_is_already_over_fires_once_and_resolves(receiver):
    over = replace(spike(0), closed=spike(0).opened + timedelta(days=3))
    webhook(receiver.url).send(over, "firing", None, None)
    assert [(call["state"], call["closed"][:10]) for call in receiver.posts] == [
        ("firing", "2024-01-05"),
        ("resolved", "2024-01-05"),
    ]


@pytest.mark.parametrize(
    ("status", "words"),
    [(500, "answered 500"), (404, "check its URL"), (302, "answered 302"), (None, "no answer in 0.5 s")],
)
def test_a_failure_is_named_and_leaks_nothing(receiver, caplog, status, words):
    caplog.set_level(logging.DEBUG)
    receiver.status, url = status, f"{receiver.url}/{SECRET}"
    hook = webhook(url, timeout_seconds=30 if status else 0.5)
    with pytest.raises(DeliveryError, match=words) as failure:
        hook.send(spike(0), "firing", None, None)
    assert SECRET not in "".join([*traceback.format_exception(failure.value), caplog.text, hook.name])


def test_a_closed_port_and_a_wrong_scheme_are_named(receiver):
    with pytest.raises(DeliveryError, match="Connection refused"):
        webhook(f"http://127.0.0.1:{free_port()}/hook").probe()
    with pytest.raises(DeliveryError, match="TLS failed"):
        webhook(receiver.url.replace("http", "https")).probe()


def test_the_probe_posts_nothing_and_finds_a_wrong_credential(receiver):
    receiver.status = 405
    assert "reached" in webhook(receiver.url).probe()
    receiver.status = 401
    with pytest.raises(DeliveryError, match="401"):
        webhook(receiver.url).probe()
    assert {method for method, _, _ in receiver.requests} == {"OPTIONS"}


@pytest.mark.parametrize("kind", ["webhook", "alertmanager", "apprise"])
def test_by_default_only_a_leading_spike_is_sent(kind):
    url = {kind: "json://127.0.0.1" if kind == "apprise" else "http://127.0.0.1"}
    incidents = [spike(0), replace(spike(0), alert="low_ess"), replace(spike(0), covered_by="other")]
    assert [channel(ChannelSettings(**url)).accepts(each) for each in incidents] == [True, False, False]
    everything = channel(ChannelSettings(**url, min_severity="warning"))
    assert [everything.accepts(each) for each in incidents] == [True, True, False]


def test_a_call_holds_the_broken_column_and_the_pages_advice(receiver):
    result = broken_feature()
    incident = replace(spike(0, summary=result.broken_inputs[0].message), alert="input_failure")
    webhook(receiver.url).send(incident, "firing", result, None)
    (call,) = receiver.posts
    assert (call["severity"], call["result"]["broken_inputs"][0]["column"]) == ("critical", "income")
    assert call["advice"].startswith("Check the pipeline that feeds 'income'.")


@pytest.mark.parametrize(
    ("filters", "sent"),
    [
        ({}, ["concept_spike", "model_failure", "input_failure"]),
        ({"alerts": "concept_spike"}, ["concept_spike"]),
        ({"alerts": ["input_failure", "no_data"]}, ["input_failure", "no_data"]),
        ({"alerts": ["no_data"], "min_severity": "warning"}, ["no_data"]),
    ],
)
def test_a_channel_sends_the_alerts_that_it_lists(filters, sent):
    chosen = channel(ChannelSettings(apprise="json://127.0.0.1", **filters))
    assert [alert for alert in ALERTS if chosen.accepts(replace(spike(0), alert=alert))] == sent


@pytest.mark.parametrize(
    ("filters", "words"),
    [
        (
            {"alerts": ["model_failed"]},
            "alerts: there is no alert 'model_failed'; did you mean 'model_failure'",
        ),
        ({"alerts": []}, "would send nothing"),
        ({"alerts": ["no_data"], "min_severity": "critical"}, "would hold back 'no_data'"),
    ],
)
def test_a_filter_that_would_lose_pages_is_refused(filters, words):
    with pytest.raises(ConfigError, match=words):
        checked(ChannelSettings, {"webhook": "http://127.0.0.1"} | filters)
