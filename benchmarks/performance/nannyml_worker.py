"""Run by NannyML's own Python: estimates for every case in a folder, as JSON beside each."""

import json
import os
import sys
import warnings
from pathlib import Path

os.environ.update(DO_NOT_TRACK="1", NML_DISABLE_USAGE_LOGGING="1", OMP_NUM_THREADS="1")
warnings.simplefilter("ignore")

import nannyml  # noqa: E402
import pandas as pd  # noqa: E402


def estimates(table: pd.DataFrame) -> list[dict[str, float]]:
    side = table.pop("side")
    shared = {"y_true": "y", "chunk_number": 1}
    if by_class := {int(name[2:]): name for name in table if name.startswith("p_")}:
        table["predicted"] = table[list(by_class.values())].to_numpy().argmax(axis=1)
    elif table.y.nunique() == 2:
        table["predicted"] = (table.p >= 0.5).astype(int)
    if "predicted" in table:
        metrics = ["accuracy", "roc_auc", "f1"]
        problem = "classification_multiclass" if by_class else "classification_binary"
        estimator = nannyml.CBPE(
            metrics=metrics, y_pred="predicted", y_pred_proba=by_class or "p", problem_type=problem, **shared
        )
    else:
        metrics = ["mae", "rmse"]
        features = [name for name in table if name not in ("y", "p")]
        estimator = nannyml.DLE(feature_column_names=features, y_pred="p", metrics=metrics, **shared)
    estimator.fit(table[side == 0].reset_index(drop=True))
    found = []
    for _, window in table[side > 0].drop(columns="y").groupby(side):
        last = estimator.estimate(window.reset_index(drop=True)).to_df().iloc[-1]
        found.append({metric: float(last[metric, "value"]) for metric in metrics})
    return found


for path in Path(sys.argv[1]).glob("*.parquet"):
    path.with_suffix(".json").write_text(json.dumps(estimates(pd.read_parquet(path))))
