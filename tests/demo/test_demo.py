import os
import re
import signal
import subprocess
import sys

import httpx
import pytest

from shiftmon.cli import main
from shiftmon.config import load_config
from shiftmon.demo.folder import write_demo
from shiftmon.errors import ConfigError
from shiftmon.monitor.history import read_history
from tests.servers import listening


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One `demo --serve` from start to Ctrl+C: its folder, its output, and what its addresses answered."""
    folder = tmp_path_factory.mktemp("demo")
    options = ["--dir", folder, "--serve", "--metrics-port", "0", "--mlflow-port", "0"]
    command = [sys.executable, "-m", "shiftmon", "demo", *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"COLUMNS": "200"}
    ) as demo:
        try:
            output = ""
            while "Ctrl+C" not in output and (line := demo.stdout.readline()):
                output += line
            addresses = dict(re.findall(r"(MLflow|Gauges): +(http://\S+)", output))
            answers = {name: httpx.get(url, timeout=60, trust_env=False) for name, url in addresses.items()}
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    return folder, output, answers


def test_only_the_shock_pages(served):
    history = read_history(load_config(served[0] / "shiftmon.yaml"), "loans")
    verdicts = [window.result.verdict for window in history.windows]
    assert verdicts == ["stable"] * 5 + ["covariate_shift"] * 4 + ["both"] * 3
    (spike,) = [incident for incident in history.incidents if incident.severity == "critical"]
    assert (spike.opened, spike.closed) == (history.windows[9].start, None)
    drivers = history.windows[-1].result.drivers
    assert (drivers.concept[0].feature, drivers.covariate[0].feature) == ("sector", "channel")
    assert len(re.findall(r"^\d{4}-\d\d +3,000 ", served[1], re.MULTILINE)) == 12


def test_the_printed_addresses_answer_and_close_with_the_demo(served):
    answers = served[2]
    assert re.search(r'shiftmon_alert_active\{.*"concept_spike".*\} 1', answers["Gauges"].text)
    assert "MLflow" in answers["MLflow"].text
    assert not any(listening(answer.url.port) for answer in answers.values())


@pytest.mark.parametrize(
    ("monitor", "page", "status"), [("loans", "a.html", 0), ("lone", "a.html", 2), ("loans", "no/a.html", 2)]
)
def test_report(served, tmp_path, monitor, page, status):
    with pytest.raises(SystemExit) as ended:
        main(["report", str(served[0] / "shiftmon.yaml"), monitor, "--html", str(tmp_path / page)])
    assert ended.value.code == status
    if status == 0:
        assert (tmp_path / page).read_text() == (served[0] / "report.html").read_text()
    else:
        assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["shiftmon.yaml", "baseline.parquet", "state"])
def test_the_demo_overwrites_nothing_that_is_not_its_own(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ConfigError, match=name):
        write_demo(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
