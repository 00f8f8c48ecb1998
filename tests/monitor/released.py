"""The installation that each release ran on, leaving the state folder in state_VERSION.zip.

Never write such an archive again: every later release must open it. The release ran once at after(1) with
`old.parquet` as the file baseline. Then came `rebaseline file --from` day 2 with `new.parquet`, and a run at
after(4). One webhook took every message, the other none, and MLflow was down.
"""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

SPIKE_DAYS = (3, 4)
MONITORS = {
    "file": {"segments": ["region"], "delay": "1h"},
    "range": {
        "baseline": {"start": "2024-02-28", "end": "2024-03-01"},
        "features": ["income", "debt"],
        "alpha": 0.01,
        "top_k": [2, 1],
        "timezone": "UTC",
    },
    "trailing": {"baseline": {"trailing": "1d"}, "start": "2024-03-04", "delay": "1h", "exclude": "region"},
}


def day(number):
    return datetime(2024, 3, 1, tzinfo=UTC) + timedelta(days=number)


def loans(number, rows=400):
    # RandomState gives the same numbers in every version of NumPy.
    random = np.random.RandomState(number + 100)
    income, debt = random.normal(size=(2, rows)).round(2)
    odds = np.exp(debt - income - 0.5 + 2.5 * (number in SPIKE_DAYS))
    return pd.DataFrame(
        {
            "id": np.arange(rows) + (number + 100) * 10_000,
            "time": day(number) + pd.to_timedelta(np.arange(rows), unit="min"),
            "income": income,
            "debt": debt,
            "region": np.where(random.rand(rows) < 0.5, "north", "south"),
            "defaulted": (random.rand(rows) < odds / (1 + odds)).astype(int),
        }
    )


def land_rows(folder, *days):
    for number in days:
        loans(number).drop(columns="defaulted").to_parquet(folder / f"live/{number}.parquet", index=False)


def land_labels(folder, *days, share=1.0):
    for number in days:
        labels = loans(number)[["id", "defaulted"]]
        labels[: int(share * len(labels))].to_parquet(folder / f"labels/{number}.parquet", index=False)


def write_data(folder):
    """As it was at the release's last run. Days 1 and 4 wait for labels."""
    for name in ("live", "labels"):
        (folder / name).mkdir(exist_ok=True)
    loans(-20, 700).to_parquet(folder / "old.parquet", index=False)
    loans(-10, 600).to_parquet(folder / "new.parquet", index=False)
    land_rows(folder, *range(-2, 5))
    land_labels(folder, -2, -1, 0, 2, 3)
    land_labels(folder, 4, share=0.5)


def configure(folder, hooks, mlflow, baseline="new.parquet", **changes):
    usual = {
        "baseline": baseline,
        "live": "live/*.parquet",
        "labels": "labels/*.parquet",
        "id": "id",
        "time": "time",
        "label": "defaulted",
        "window": "1d",
    }
    settings = {
        "mlflow": {"tracking_uri": mlflow},
        "notify": [{"webhook": url} for url in hooks],
        "monitors": [usual | {"name": name} | own | changes for name, own in MONITORS.items()],
    }
    (folder / "shiftmon.yaml").write_text(json.dumps(settings))
