import subprocess
from pathlib import Path

import pytest
import yaml

from shiftmon.config import load_config
from tests.servers import program

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose/compose.yaml").read_text())["services"]


@pytest.mark.parametrize(
    "command",
    [
        "promtool test rules prometheus/rules.test.yml",
        "promtool check config prometheus/prometheus.yml",
        "amtool check-config compose/alertmanager.yml",
    ],
)
def test_the_makers_tools_accept(command):
    name, *arguments = command.split()
    run = subprocess.run([program(name), *arguments], cwd=DEPLOY, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize("name", ["concept_spike", "model_failure", "input_failure", "ShiftmonInputFailure"])
def test_critical_alerts_reach_the_pager_unless_the_suggested_route_takes_them(tmp_path, name, filtered):
    routes = (DEPLOY / "compose/alertmanager.yml").read_text()
    (tmp_path / "routes.yml").write_text(routes.replace("# - {", "- {") if filtered else routes)
    command = [
        "config",
        "routes",
        "test",
        "--config.file=routes.yml",
        f"alertname={name}",
        "severity=critical",
    ]
    run = subprocess.run([program("amtool"), *command], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.strip() == ("tickets" if filtered and "input" in name.lower() else "pager")


@pytest.mark.parametrize("folder", ["compose", "kubernetes"])
def test_the_configuration_loads_and_fits_the_image(folder, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://127.0.0.1/loans")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1:5000")
    monkeypatch.setenv("ALERTMANAGER_URL", "http://127.0.0.1:9093")
    config, image = load_config(DEPLOY / folder / "shiftmon.yaml"), (DEPLOY / "Dockerfile").read_text()
    assert f"\nEXPOSE {config.prometheus.address[1]}\n" in image
    assert f"\nVOLUME {config.state_dir.parent}\n" in image


@pytest.mark.parametrize("name", SERVICES)
def test_compose_publishes_on_loopback_and_mounts_files_that_exist(name):
    assert {port.split(":")[0] for port in SERVICES[name]["ports"]} == {"127.0.0.1"}
    sources = [volume.split(":")[0] for volume in SERVICES[name]["volumes"]]
    assert [s for s in sources if s.startswith(".") and not (DEPLOY / "compose" / s).exists()] == []


def test_compose_has_no_password_of_its_own():
    password = SERVICES["grafana"]["environment"]["GF_SECURITY_ADMIN_PASSWORD"]
    assert password.startswith("${GRAFANA_ADMIN_PASSWORD:?")
