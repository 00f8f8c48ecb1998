import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import shiftmon
from shiftmon.outputs.tracking import Tracking

# MLflow warns about its own use of pandas, and about integer columns.
pytestmark = pytest.mark.filterwarnings("ignore:::mlflow")

FEATURES = ["a", "b"]


def table(seed, lift=0.0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(1500, 2)), columns=FEATURES)
    return frame.assign(y=(random.logistic(size=1500) < 1.5 * frame["a"] + lift).astype(int))


BASELINE, WINDOW = table(0), table(1, lift=1.0)


def with_score(frame):
    return frame.assign(p=1 / (1 + np.exp(-1.5 * frame["a"])))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Tracking(tmp_path_factory.mktemp("evaluations")).store
    store.connect().create_experiment("evaluations", store.artifact_location)
    return store


@pytest.fixture
def run(store, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.uri)
    experiment = store.client().get_experiment_by_name("evaluations").experiment_id
    with mlflow.start_run(experiment_id=experiment) as run:
        yield run.info.run_id


def evaluate(model=None, data=WINDOW, predictions=None, **config):
    arguments = {"data": data, "targets": "y", "predictions": predictions, "model_type": "classifier"}
    return mlflow.models.evaluate(model, evaluators="shiftmon", evaluator_config=config, **arguments)


def logged(run, key):
    return [point.value for point in mlflow.MlflowClient().get_metric_history(run, key)]


def test_a_scored_table_logs_what_compare_gives(run):
    evaluation = evaluate(data=with_score(WINDOW), predictions="p", baseline=with_score(BASELINE))
    expected = shiftmon.compare(with_score(BASELINE), with_score(WINDOW), label="y", score="p")
    assert evaluation.artifacts["shiftmon_result"].content == expected.to_dict()
    assert logged(run, "shift/concept") == [expected.concept.value]
    assert mlflow.get_run(run).data.tags["verdict"] == "concept_shift"
    assert "Concept shift" in mlflow.artifacts.load_text(f"runs:/{run}/shiftmon/report.html")


def test_a_logged_model_scores_both_sides_and_gets_each_metric_once(run):
    model = LogisticRegression().fit(BASELINE[FEATURES], BASELINE["y"])
    uri = mlflow.sklearn.log_model(model, name="model", pip_requirements=[]).model_uri
    evaluation = evaluate(uri, baseline=BASELINE)
    assert len(logged(run, "shift/concept")) == 1
    assert evaluation.metrics["performance/roc_auc/realized"] == pytest.approx(0.82, abs=0.03)
    assert "performance/log_loss/realized" in evaluation.metrics


def test_a_function_with_a_baseline_from_a_file_or_prepared(run, tmp_path):
    BASELINE.to_parquet(tmp_path / "baseline.parquet")
    from_file = evaluate(lambda rows: rows["a"] > 0, baseline=tmp_path / "baseline.parquet")
    prepared = evaluate(lambda rows: rows["a"] > 0, baseline=shiftmon.Baseline(BASELINE, label="y"))
    assert from_file.metrics["shift/concept"] == prepared.metrics["shift/concept"] > 0.03
    accuracy = ((WINDOW["a"] > 0) == WINDOW["y"]).mean()
    assert from_file.metrics["performance/accuracy/realized"] == pytest.approx(accuracy)


def test_a_baseline_file_is_read_as_the_options_spell_it(run, tmp_path):
    baseline, window = ((side[FEATURES] + 5).assign(y=side["y"], p=side["y"]) for side in (BASELINE, WINDOW))
    baseline.to_csv(tmp_path / "baseline.csv", decimal=",", float_format="%.3f", index=False)
    evaluation = evaluate(data=window, predictions="p", baseline=tmp_path / "baseline.csv", decimal=",")
    assert evaluation.metrics["shift/covariate"] < 0.01


def test_a_misspelt_option_is_named(run):
    with pytest.raises(shiftmon.ConfigError, match="did you mean 'exclude'"):
        evaluate(lambda rows: rows["a"], baseline=BASELINE, exclud=["b"])


def test_it_stays_out_of_other_evaluations(run):
    assert "shiftmon" in mlflow.models.list_evaluators()
    evaluation = mlflow.models.evaluate(
        data=with_score(WINDOW), targets="y", predictions="p", model_type="regressor"
    )
    assert "mean_absolute_error" in evaluation.metrics
    assert not [key for key in mlflow.get_run(run).data.metrics if key.startswith("shift/")]


def test_it_runs_beside_the_default_evaluator(run):
    evaluation = mlflow.models.evaluate(
        data=with_score(WINDOW),
        targets="y",
        predictions="p",
        model_type="regressor",
        evaluators=["default", "shiftmon"],
        evaluator_config={"shiftmon": {"baseline": BASELINE}},
    )
    assert {"mean_absolute_error", "shift/concept"} <= evaluation.metrics.keys()
