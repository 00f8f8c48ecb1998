"""What a result becomes in MLflow: metrics, tags, a description and files."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from shiftmon.report import wording
from shiftmon.report.pages import window_page
from shiftmon.report.window import plots
from shiftmon.result import Result

RESULT = "result.json"
REPORT = "report.html"
MAX_DESCRIPTION = 5000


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
        "ess": result.ess.value,
        "rows": result.rows.window,
    }
    if rate := result.label_rate:
        found |= {"target/factual": rate.factual, "target/counterfactual": rate.counterfactual}
    for key in result.performance.keys() & {"roc_auc", "accuracy", "rmse", "mae"}:
        found[f"performance/{key}/estimated"] = result.performance[key].estimated
        found[f"performance/{key}/realized"] = result.performance[key].realized
    return _measured(found)


def figures(result: Result) -> dict[str, float]:
    """The figures to sort and filter runs by. The rest are in the result's file."""
    found = {
        "p_value/covariate": result.covariate.p_value,
        "p_value/concept": result.concept.p_value,
        "renyi2": result.ess.renyi2,
        "rows_labelled": result.rows.labelled if result.target else None,
    }
    for key, metric in result.performance.items():
        found[f"performance/{key}/estimated"] = metric.estimated
        found[f"performance/{key}/realized"] = metric.realized
    return curve_figures(result) | _measured(found)


def tags(result: Result) -> dict[str, str]:
    # MLflow shows a JSON file as a table only if this tag lists it.
    tables = [{"path": f"tables/{name}.json", "type": "table"} for name in _tables(result)]
    return {
        "verdict": result.verdict,
        "concept_status": result.concept.status,
        "provisional": str(result.provisional).lower(),
        "data_faults": str(sum(note.fault for note in result.notes)),
        "advice": ",".join(dict.fromkeys(advice.action for advice in result.advice)),
        "mlflow.loggedArtifacts": json.dumps(tables),
    }


def description(result: Result) -> str:
    """Markdown in which the user's names stay text."""
    lines = [wording.headline(result), wording.effect(result), *(advice.message for advice in result.advice)]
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
        "performance": [{"metric": key} | vars(metric) for key, metric in wording.metrics(result).items()],
        "columns": [vars(column) for column in result.columns],
    }
    return {name: rows for name, rows in tables.items() if rows}


def _table(rows: Sequence[dict[str, Any]]) -> str:
    """The format of `mlflow.log_table`. A column's bins stay in the result's file."""
    columns = [key for key, value in rows[0].items() if not isinstance(value, tuple)]
    return json.dumps({"columns": columns, "data": [[_short(row[key]) for key in columns] for row in rows]})


def _short(value: Any) -> Any:
    return float(f"{value:.5g}") if isinstance(value, float) else value
