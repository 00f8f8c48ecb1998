from dataclasses import replace
from pathlib import Path

import httpx
import pytest
import yaml

from shiftmon.config.alerts import ChannelSettings
from shiftmon.outputs.channels import DeliveryError, channel
from tests.outputs.review_samples import MARKUP, shifted, spike
from tests.servers import free_port, program, serving, wait_for

SHIPPED = Path(__file__).parents[3] / "deploy/compose/alertmanager.yml"


@pytest.fixture
def url(tmp_path, receiver):
    """A real Alertmanager on the shipped routes, whose pager is the receiver."""
    settings, port = yaml.safe_load(SHIPPED.read_text()), free_port()
    settings["route"] |= {"group_wait": "1s", "group_interval": "1s"}
    settings["receivers"][0]["webhook_configs"] = [{"url": receiver.url}]
    (tmp_path / "alertmanager.yml").write_text(yaml.safe_dump(settings))
    command = [
        program("prometheus-alertmanager"),
        f"--config.file={tmp_path / 'alertmanager.yml'}",
        f"--storage.path={tmp_path}",
        f"--web.listen-address=127.0.0.1:{port}",
        "--cluster.listen-address=",
    ]
    with serving(command, port):
        yield f"http://127.0.0.1:{port}"


def active(url):
    return httpx.get(f"{url}/api/v2/alerts").json()


def test_a_spike_pages_once_however_often_it_is_sent_and_then_resolves(url, receiver):
    manager = channel(ChannelSettings(alertmanager=url, min_severity="warning"))
    incident = spike(0, segment=f"région={MARKUP}")
    manager.send(replace(spike(1), alert="low_ess"), "firing", None, None)
    manager.send(incident, "firing", shifted(), "http://mlflow/#/run")
    wait_for(lambda: receiver.posts)
    manager.send(replace(incident, summary="Revised."), "firing", shifted(), "http://mlflow/#/run")
    assert len(active(url)) == 2
    manager.send(replace(incident, closed=spike(3).opened), "resolved", None, None)
    wait_for(lambda: len(receiver.posts) > 1)
    assert [call["status"] for call in receiver.posts] == ["firing", "resolved"]
    (alert,) = receiver.posts[0]["alerts"]
    assert alert["labels"]["alertname"] == "concept_spike"
    assert alert["labels"]["segment"] == incident.segment
    assert alert["generatorURL"] == "http://mlflow/#/run"
    assert "0.031 nats" in alert["annotations"]["description"]


def test_a_spike_that_is_already_over_still_reaches_the_pager(url, receiver):
    over = replace(spike(0), closed=spike(3).opened)
    channel(ChannelSettings(alertmanager=f"{url}/api/v2/alerts")).send(over, "firing", None, None)
    (call,) = wait_for(lambda: receiver.posts)
    assert "Already over" in call["alerts"][0]["annotations"]["description"]


def test_the_probe_raises_no_alert_and_finds_a_wrong_path(url):
    assert "answered" in channel(ChannelSettings(alertmanager=f"{url}/")).probe()
    assert active(url) == []
    with pytest.raises(DeliveryError, match="404"):
        channel(ChannelSettings(alertmanager=f"{url}/elsewhere")).probe()
