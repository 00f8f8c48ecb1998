"""What a result becomes in MLflow: metrics, tags, a description and files."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from shiftmon.report import causes, wording
from shiftmon.report.charts import COLOURS
from shiftmon.report.pages import window_page
from shiftmon.report.window import plots, tone
from shiftmon.result import Result

RESULT = "result.json"
REPORT = "report.html"
MAX_DESCRIPTION = 5000
MAX_BROKEN_NAMES = 1000
RUN_COLOURS = {
    "stable": COLOURS["usual"],
    "covariate_shift": COLOURS["covariate"],
    "concept_shift": COLOURS["concept"],
    "undetermined": COLOURS["baseline"],
}
"""By the tone that the run's report has."""


def curve_figures(result: Result) -> dict[str, float]:
    """The figures worth following over time. They are few, since a revision may have to copy every point."""
    found = {
        "shift/total": result.total.value,
        "shift/covariate": result.covariate.value,
        "shift/concept": result.concept.value,
        "shift/label": result.label.value,
        "shift/features_given_label": result.features_given_label.value,
        "uncertainty/concept_low": result.concept.low,
        "uncertainty/concept_high": result.concept.high,
        "usual/covariate": result.covariate.usual,
        "usual/concept": result.concept.usual,
        "loss/ratio": result.loss.ratio if result.loss else None,
        "broken_inputs": None if result.broken_inputs is None else len(result.broken_inputs),
        "ess": result.ess.value,
        "rows": result.rows.window,
    }
    if rate := result.label_rate:
        found |= {"target/factual": rate.factual, "target/counterfactual": rate.counterfactual}
    metrics = wording.metrics(result)
    for key in metrics.keys() & {"roc_auc", "accuracy", "rmse", "mae"}:
        found[f"performance/{key}/estimated"] = metrics[key].estimated
        found[f"performance/{key}/realized"] = metrics[key].realized
    return _measured(found)


def figures(result: Result) -> dict[str, float]:
    """The figures to sort and filter runs by. The rest are in the result's file."""
    found = {
        "p_value/covariate": result.covariate.p_value,
        "p_value/concept": result.concept.p_value,
        "p_value/loss": result.loss.p_value if result.loss else None,
        "usual/ess": result.ess.usual,
        "renyi2": result.ess.renyi2,
        "rows_labelled": result.rows.labelled if result.target else None,
    }
    for key, metric in wording.metrics(result).items():
        found[f"performance/{key}/estimated"] = metric.estimated
        found[f"performance/{key}/realized"] = metric.realized
    return curve_figures(result) | _measured(found)


def judgement(result: Result) -> dict[str, str]:
    """Tags that belong together, since a model can fail on stable data."""
    return {
        "verdict": result.verdict,
        "failure": causes.failure(result) or ("undetermined" if causes.unjudged(result) else "none"),
    }


def tags(result: Result) -> dict[str, str]:
    # MLflow shows a JSON file as a table only if this tag lists it.
    tables = [{"path": f"tables/{name}.json", "type": "table"} for name in _tables(result)]
    return judgement(result) | {
        "broken_inputs": ",".join(each.column for each in result.broken_inputs or ())[:MAX_BROKEN_NAMES],
        "concept_status": result.concept.status,
        "provisional": str(result.provisional).lower(),
        "data_faults": str(sum(note.fault for note in result.notes)),
        "advice": ",".join(dict.fromkeys(advice.action for advice in result.advice)),
        "mlflow.runColor": RUN_COLOURS[tone(result)],
        "mlflow.loggedArtifacts": json.dumps(tables),
    }


def description(result: Result) -> str:
    """Markdown in which the user's names stay text."""
    lines = [
        wording.headline(result),
        wording.effect(result),
        wording.loss(result),
        *(advice.message for advice in result.advice),
    ]
    escaped = (re.sub(r"[\\`*\[\]<>&#|~\n]|\b_|_\b", lambda m: f"&#{ord(m[0])};", line) for line in lines)
    return "\n\n".join(filter(None, escaped))[:MAX_DESCRIPTION]


def as_json(result: Result) -> str:
    return json.dumps(result.to_dict(), ensure_ascii=False, indent=1)


def files(result: Result, title: str) -> dict[str, str]:
    """The report, plots and tables, by their paths among a run's artifacts."""
    return {
        REPORT: window_page(result, title),
        **{f"plots/{name}.svg": svg for name, svg in plots(result).items()},
        **{f"tables/{name}.json": _table(rows) for name, rows in _tables(result).items()},
    }


@contextmanager
def folder_of(texts: dict[str, str]) -> Iterator[str]:
    with TemporaryDirectory(prefix="shiftmon-") as folder:
        for name, text in texts.items():
            path = Path(folder, name)
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")
        yield folder


def _measured(found: dict[str, Any]) -> dict[str, float]:
    return {key: float(value) for key, value in found.items() if value is not None}


def _tables(result: Result) -> dict[str, list[dict[str, Any]]]:
    drivers = {"concept": result.drivers.concept, "covariate": result.drivers.covariate}
    tables = {
        "drivers": [{"shift": kind} | vars(part) for kind, parts in drivers.items() for part in parts],
        "regions": [vars(region) for region in result.drivers.regions],
        "performance": _performance_rows(result),
        "columns": [vars(column) for column in result.columns],
    }
    return {name: rows for name, rows in tables.items() if rows}


def _performance_rows(result: Result) -> list[dict[str, Any]]:
    gap = "concept_effect" if causes.concept_explains_metrics(result) else "unexplained"
    return [
        {"metric": key}
        | vars(metric)
        | {"concept_effect": None, "unexplained": None}
        | {gap: metric.concept_effect}
        for key, metric in wording.metrics(result).items()
    ]


def _table(rows: Sequence[dict[str, Any]]) -> str:
    """The format of `mlflow.log_table`. A column's bins stay in the result's file."""
    columns = [key for key, value in rows[0].items() if not isinstance(value, tuple)]
    return json.dumps({"columns": columns, "data": [[_short(row[key]) for key in columns] for row in rows]})


def _short(value: Any) -> Any:
    return float(f"{value:.5g}") if isinstance(value, float) else value
