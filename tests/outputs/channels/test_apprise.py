import email
import email.policy
import json
import logging
from dataclasses import replace
from types import SimpleNamespace

import pytest
import requests
from aiosmtpd.controller import Controller

from shiftmon.config.alerts import ChannelSettings
from shiftmon.errors import ConfigError
from shiftmon.outputs.channels import DeliveryError, channel
from tests.outputs.review_samples import MARKUP, shifted, spike
from tests.servers import free_port

SECRET = "s3cr3t-t0ken"


def apprise(url, **settings):
    return channel(ChannelSettings(apprise=url, **settings))


@pytest.fixture
def hosted(monkeypatch):
    """Keeps the bodies that Apprise would post to a hosted service, and sends nothing."""
    bodies = []

    def post(session, prepared, **options):
        bodies.append(json.loads(prepared.body))
        return SimpleNamespace(status_code=200, content=b"ok", text="ok", headers={}, history=[])

    monkeypatch.setattr(requests.Session, "send", post)
    monkeypatch.setattr("socket.getaddrinfo", lambda host, *_: pytest.fail(f"{host} was looked up"))
    return bodies


def test_an_email_keeps_markup_as_text_and_the_probe_sends_none():
    mails = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    server = Controller(
        Inbox(), hostname="127.0.0.1", port=free_port(), server_hostname="mail", ready_timeout=60
    )
    mailer = apprise(f"mailto://127.0.0.1:{server.port}?from=shiftmon@example.org&to=oncall@example.org")
    with pytest.raises(DeliveryError, match="Connection refused"):
        mailer.probe()
    server.start()
    try:
        assert "port is open" in mailer.probe()
        mailer.send(spike(0), "firing", shifted(MARKUP), None)
    finally:
        server.stop()
    (mail,) = mails
    assert "concept_spike on loans" in mail["Subject"]
    assert mail.get_content_type() == "text/plain"
    assert MARKUP in mail.get_content()


def test_pagerduty_is_resolved_and_not_paged_again(hosted):
    pager = apprise("pagerduty://integrationkey@apikey")
    pager.send(spike(0), "firing", shifted(), None)
    pager.send(replace(spike(0), closed=spike(2).opened), "resolved", None, None)
    assert [body["event_action"] for body in hosted] == ["trigger", "resolve"]
    assert hosted[0]["dedup_key"] == hosted[1]["dedup_key"]


def test_a_level_cannot_call_a_slack_channel(hosted):
    slack = apprise("slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ")
    slack.send(spike(0, segment="region=<!channel>"), "firing", shifted("<!channel>"), None)
    assert "&lt;!channel&gt;" in json.dumps(hosted)
    assert "<!channel>" not in json.dumps(hosted)


@pytest.mark.parametrize(("status", "words"), [(500, "failure"), (None, "timeout")])
def test_a_failure_is_named_and_leaks_nothing(receiver, caplog, status, words):
    caplog.set_level(logging.DEBUG)
    receiver.status = status
    service = apprise(
        f"{receiver.url.replace('http', 'json')}/{SECRET}", timeout_seconds=30 if status else 0.5
    )
    with pytest.raises(DeliveryError, match=words) as failure:
        service.send(spike(0), "firing", None, None)
    assert SECRET not in str(failure.value) + caplog.text


@pytest.mark.parametrize(
    "url", [f"nosuch://{SECRET}", SECRET, f"json://127.0.0.1/a, json://127.0.0.1/{SECRET}"]
)
def test_a_bad_url_is_refused_without_quoting_it(url, caplog):
    with pytest.raises(ConfigError, match="notify") as failure:
        apprise(url)
    assert SECRET not in str(failure.value) + caplog.text
