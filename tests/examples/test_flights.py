import subprocess
import sys
from pathlib import Path

from shiftmon.outputs.tracking import Tracking

EXAMPLE = Path(__file__).parents[2] / "examples" / "flights.py"


def test_the_flights_example_ends_with_a_point_a_month_in_mlflow(tmp_path):
    subprocess.run([sys.executable, EXAMPLE, tmp_path, "2013-07-02"], check=True)
    client = Tracking(tmp_path / "state").store.client()
    experiment = client.get_experiment_by_name("shiftmon/flights").experiment_id
    (curves,) = client.search_runs([experiment], "tags.kind = 'curves'")
    for key in ("shift/covariate", "shift/concept", "performance/roc_auc/realized"):
        assert [point.step for point in client.get_metric_history(curves.info.run_id, key)] == [0, 1]
    assert "2 windows from 2013-05" in (tmp_path / "report.html").read_text()
