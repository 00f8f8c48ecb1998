import socket

import pytest
from mlflow.exceptions import MlflowException

from shiftmon.errors import ConfigError
from shiftmon.outputs.tracking import MonitorInfo, Tracking
from tests.outputs.review_samples import history, record
from tests.servers import free_port

LOANS = MonitorInfo("loans")


def test_a_server_that_hangs_gets_two_tries(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        tracking = Tracking(tmp_path, f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(MlflowException, match="timed out"):
            tracking.publish(LOANS, [record(0)], lambda _: history())
        silent.setblocking(False)
        silent.accept()[0].close()
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


@pytest.mark.parametrize(
    "uri", ["http://me:s3cret@127.0.0.1:{}", "postgresql+psycopg://me:s3cret@127.0.0.1:{}/db"]
)
def test_the_probe_names_a_dead_server_but_not_its_password(tmp_path, uri):
    port = free_port()
    with pytest.raises(ConfigError, match=f"127.0.0.1:{port}.*mlflow.tracking_uri") as refusal:
        Tracking(tmp_path, uri.format(port)).probe(LOANS)
    assert "s3cret" not in str(refusal.value)


def test_the_probe_writes_nothing(tmp_path):
    assert "embedded" in Tracking(tmp_path).probe(LOANS)
    assert "will be created" in Tracking(tmp_path, f"sqlite:///{tmp_path}/other.db").probe(LOANS)
    assert not list(tmp_path.iterdir())


def test_links_hold_no_password(tmp_path):
    assert Tracking(tmp_path, "https://me:s3cret@127.0.0.1/ml/").store.ui_url == "https://127.0.0.1/ml"
