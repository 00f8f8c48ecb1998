"""Every query that deploy/ ships, against a real Prometheus that scrapes the daemon on the demo's data."""

import json
import re
import sys
from pathlib import Path
from string import Template

import pytest
import yaml

from shiftmon.demo.folder import MONITOR, write_demo
from shiftmon.records import ALERTS
from tests.receivers import prometheus
from tests.servers import free_port, program, serving, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"


def dashboard_queries():
    dashboard = json.loads((DEPLOY / "grafana/dashboards/shiftmon.json").read_text())
    variables = {variable["name"]: variable for variable in dashboard["templating"]["list"]}
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    choices = (
        re.fullmatch(r"label_values\((.+), \w+\)", variable["query"]) for variable in variables.values()
    )
    chosen = {"monitor": MONITOR, "segment": variables["segment"]["allValue"], "metric": "roc_auc"}
    return [Template(query).substitute(chosen) for query in queries + [c[1] for c in choices if c]]


def grafana_rule_queries():
    (group,) = yaml.safe_load((DEPLOY / "grafana/provisioning/alerting/shiftmon.yaml").read_text())["groups"]
    return {rule["uid"]: rule["data"][0]["model"]["expr"] for rule in group["rules"]}


def prometheus_rule_queries():
    files = (yaml.safe_load(path.read_text()) for path in DEPLOY.glob("prometheus/*.rules.yml"))
    return {
        rule["alert"]: rule["expr"] for file in files for group in file["groups"] for rule in group["rules"]
    }


@pytest.mark.parametrize("queries", [grafana_rule_queries(), prometheus_rule_queries()])
def test_each_critical_alert_has_its_own_rule_and_is_no_warning(queries):
    critical = {alert for alert, kind in ALERTS.items() if kind.severity == "critical"}
    text = " ".join(queries.values())
    assert set(re.findall(r'shiftmon_incident_open\{alert="(\w+)"', text)) == critical
    (excluded,) = re.findall(r'alert!~"([\w|]+)"', text)
    assert set(excluded.split("|")) == critical


def test_panels_have_data_and_the_rules_fire_for_the_demo_s_shock_alone(tmp_path):
    program("prometheus")
    port = free_port()
    daemon = [sys.executable, "-m", "shiftmon", "run", write_demo(tmp_path / "demo", metrics_port=port)]
    with serving(daemon, port), prometheus(tmp_path, f"127.0.0.1:{port}") as query:
        wait_for(lambda: query("count_over_time(shiftmon_last_success_timestamp_seconds[1m]) > 1"), 300)
        assert [promql for promql in dashboard_queries() if not query(promql)] == []

        grafana = {
            uid: [value for _, value in query(promql)] for uid, promql in grafana_rule_queries().items()
        }
        assert (grafana["shiftmon-concept-spike"], grafana["shiftmon-down"]) == ([1], [0])
        assert grafana["shiftmon-model-failure"] == grafana["shiftmon-input-failure"] == [0]
        assert set(grafana["shiftmon-warning"]) == {0, 1}

        rules = prometheus_rule_queries()
        # A rule on a misspelt metric would never fire.
        assert [
            name for name in re.findall(r"shiftmon_\w+", " ".join(rules.values())) if not query(name)
        ] == []
        firing = {alert for alert, promql in rules.items() if query(promql)}
        # MLflow may still be catching up.
        assert firing - {"ShiftmonOutboxStuck"} == {"ShiftmonConceptSpike", "ShiftmonWarning"}
