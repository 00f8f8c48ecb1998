"""The plugin behind `mlflow.models.evaluate(..., evaluators="shiftmon")`.

MLflow loads this module for everybody's evaluations, so the rest of shiftmon is imported only when asked for.
"""

import time
from contextlib import suppress
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Metric, RunTag
from mlflow.models.evaluation import EvaluationResult, ModelEvaluator
from mlflow.models.evaluation.artifacts import JsonEvaluationArtifact, TextEvaluationArtifact

from shiftmon.errors import ConfigError, DataError

if TYPE_CHECKING:
    from shiftmon.result import Result

FOLDER = "shiftmon"


class ShiftEvaluator(ModelEvaluator):
    """Compares the data with `evaluator_config["baseline"]`. Other keys are options of `compare`."""

    @classmethod
    def can_evaluate(cls, *, model_type: str | None, evaluator_config: dict[str, Any], **_: Any) -> bool:
        # MLflow offers every default evaluation to every plugin. Only a baseline asks for this one.
        return evaluator_config.get("baseline") is not None

    def evaluate(
        self,
        *,
        dataset: Any,
        run_id: str,
        evaluator_config: dict[str, Any],
        model: Any = None,
        model_id: str | None = None,
        predictions: str | None = None,
        **_: Any,
    ) -> EvaluationResult:
        result = _compare(dataset, model, predictions, **evaluator_config)
        return _log(result, run_id, mlflow_logs_metrics=model_id is not None)


def _compare(dataset: Any, model: Any, output: str | None, /, baseline: Any, **options: Any) -> "Result":
    from shiftmon.baseline import Baseline

    if isinstance(baseline, Baseline):
        if options:
            raise ConfigError(f"A prepared baseline has its options already. Remove {', '.join(options)}.")
        return baseline.compare(_window(dataset, baseline.options.label))
    baseline = _frame(baseline, options)
    options.setdefault("label", dataset.targets_name)
    window = _window(dataset, options["label"])
    if "score" not in options and dataset.has_predictions:
        if dataset.predictions_name in baseline:
            options["score"] = dataset.predictions_name
    elif "score" not in options and model is not None:
        inputs = _features(dataset).columns
        if lacking := [str(name) for name in inputs if name not in baseline]:
            raise DataError(f"The model needs {', '.join(lacking)} to score the baseline. Add them to it.")
        before, now = (_scores(model, side[inputs], output) for side in (baseline, window))
        baseline, window = baseline.assign(**before), window.assign(**now)
        options["score"] = list(now)
    return Baseline(baseline, **options).compare(window)


def _frame(baseline: Any, options: dict[str, Any]) -> pd.DataFrame:
    from shiftmon.config.sources import Reading
    from shiftmon.schema.options import Spelling
    from shiftmon.schema.settings import checked
    from shiftmon.sources.tables import read_table

    if isinstance(baseline, str | PathLike):
        spelling = {name: options[name] for name in Spelling.model_fields if options.get(name) is not None}
        return read_table(baseline, checked(Reading, spelling))
    return baseline.to_pandas() if hasattr(baseline, "to_pandas") else pd.DataFrame(baseline)


def _features(dataset: Any) -> pd.DataFrame:
    data = dataset.features_data
    return data if isinstance(data, pd.DataFrame) else pd.DataFrame(data, columns=dataset.feature_names)


def _window(dataset: Any, label: str | None) -> pd.DataFrame:
    """MLflow has taken the targets and predictions out of the table; this puts them back."""
    window = _features(dataset).copy()
    if dataset.has_targets and label is not None:
        window[label] = dataset.labels_data
    if dataset.has_predictions:
        window[dataset.predictions_name] = dataset.predictions_data
    return window


def _scores(model: Any, inputs: pd.DataFrame, output: str | None) -> dict[str, Any]:
    """The model's output by column: a probability for each class where it has them."""
    raw = None
    with suppress(AttributeError, NotImplementedError):
        raw = model.get_raw_model()
    if raw is not None and hasattr(raw, "predict_proba") and hasattr(raw, "classes_"):
        chances = raw.predict_proba(inputs[getattr(raw, "feature_names_in_", inputs.columns)])
        return {f"model score for {name}": chances[:, i] for i, name in enumerate(raw.classes_)}
    answers = pd.DataFrame(model.predict(inputs))
    return {f"model score {name}": answers[name].to_numpy() for name in ([output] if output else answers)}


def _log(result: "Result", run_id: str, mlflow_logs_metrics: bool) -> EvaluationResult:
    from shiftmon.outputs.tracking import contents

    client, figures, now = MlflowClient(), contents.figures(result), round(1000 * time.time())
    # Where the model has an id, MLflow logs the returned metrics itself, and they would appear twice.
    metrics = [] if mlflow_logs_metrics else [Metric(key, value, now, 0) for key, value in figures.items()]
    tags = [RunTag(name, value) for name, value in contents.judgement(result).items()]
    client.log_batch(run_id, metrics, tags=tags, synchronous=True)
    files = contents.files(result, "Shift report")
    with contents.folder_of(files | {contents.RESULT: contents.as_json(result)}) as folder:
        client.log_artifacts(run_id, folder, FOLDER)
    place = f"{client.get_run(run_id).info.artifact_uri}/{FOLDER}"
    artifacts = {
        "shiftmon_result": JsonEvaluationArtifact(f"{place}/{contents.RESULT}", result.to_dict()),
        "shiftmon_report": TextEvaluationArtifact(f"{place}/{contents.REPORT}", files[contents.REPORT]),
    }
    return EvaluationResult(figures, artifacts)
