import pytest
from pydantic import ValidationError

from shiftmon.config.alerts import ChannelSettings, PrometheusSettings

SECRET = "s3cr3t"


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({}, "exactly one"),
        ({"webhook": f"http://a/{SECRET}", "apprise": "json://a"}, "exactly one"),
        ({"webhook": f"hooks.example.org/{SECRET}"}, "must be a URL"),
        ({"alertmanager": f"http://a:{SECRET}"}, "must be a URL"),
        ({"webhook": f"http://a/\n{SECRET}"}, "must be a URL"),
        ({"webhook": "http://a", "headers": {"X-Key": f"{SECRET}\r\nHost: b"}}, "one line"),
        ({"apprise": "json://a", "headers": {"X-Key": SECRET}}, "options in its URL"),
    ],
)
def test_a_bad_channel_is_refused_without_quoting_its_secret(entry, words):
    with pytest.raises(ValidationError, match=words) as failure:
        ChannelSettings(**entry)
    assert SECRET not in str(failure.value)


def test_gauges_listen_on_loopback_unless_told_otherwise():
    assert PrometheusSettings().address == ("127.0.0.1", 9465)
    assert PrometheusSettings(listen="[::1]:80").address == ("::1", 80)


@pytest.mark.parametrize("listen", [9465, ":9465", "localhost", "a:70000", "http://a:1"])
def test_an_address_needs_both_host_and_port(listen):
    with pytest.raises(ValidationError, match="HOST:PORT"):
        PrometheusSettings(listen=listen)
