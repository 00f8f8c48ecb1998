"""elec2 by week: real rows that move together, under a concept that never stops wobbling."""

from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.alerts.replay import Checker, replay
from shiftmon.baseline import Baseline
from shiftmon.records import FAILURES, WindowRecord

WEEK = timedelta(weeks=1)
BASELINES = (
    ("1997-05-05", 26),
    ("1997-05-05", 52),
    ("1996-05-13", 85),
    ("1996-05-13", 52),
    ("1996-05-13", 26),
)
"""First Monday and number of weeks. The Victoria columns are constant before 1997-05-05."""
FLIPPED = (1.0, 0.5)
"""Shares of the labels that a shock flips."""
SHOCK_WEEKS, SHOCKS = 2, 8
HEADER = (
    "elec2 baseline",
    "untouched weeks inside a spike (goal: under 10%)",
    "their pages",
    *(f"shocks that page, {share:.0%} of labels flipped" for share in FLIPPED),
)


def table_rows(data: Path, cache: Path | None) -> list[tuple[str, ...]]:
    frame = pd.read_parquet(data / "elec2.parquet").drop(columns="date")
    frame["timestamp"] = frame["timestamp"].dt.tz_localize("UTC")
    frame["class"] = frame["class"] == "UP"
    return [_measure(frame, first, weeks, cache) for first, weeks in BASELINES]


def _measure(frame: pd.DataFrame, first: str, weeks: int, cache: Path | None) -> tuple[str, ...]:
    mondays = pd.date_range(first, frame["timestamp"].max().date() - WEEK, freq=WEEK, tz="UTC")
    checker = Checker(
        lambda: Baseline(_between(frame, mondays[0], mondays[weeks]), label="class", time="timestamp"),
        WEEK,
        cache and cache / f"elec2-{first}-{weeks}",
    )

    def check(starts: pd.DatetimeIndex, share: float) -> list[WindowRecord]:
        return [
            checker.record(f"{share}", s.to_pydatetime(), partial(_week, frame, s, share)) for s in starts
        ]

    live = mondays[weeks:]
    untouched = check(live, 0.0)
    spikes = [page.incident for page in replay(untouched, *FAILURES)]
    inside = [any(s.opened <= week and (not s.closed or week < s.closed) for s in spikes) for week in live]
    # A shock that falls inside a spike that is already open cannot page again.
    onsets = [n for n in np.linspace(2, len(live) - SHOCK_WEEKS, SHOCKS, dtype=int) if not inside[n - 1]]

    def pages(onset: int, share: float) -> bool:
        records = [*untouched[:onset], *check(live[onset : onset + SHOCK_WEEKS], share)]
        return any(page.fired >= onset for page in replay(records, *FAILURES))

    return (
        f"{weeks} weeks from {first}",
        f"{sum(inside)} of {len(live)} ({np.mean(inside):.0%})",
        str(len(spikes)),
        *(f"{sum(pages(onset, share) for onset in onsets)} of {len(onsets)}" for share in FLIPPED),
    )


def _week(frame: pd.DataFrame, start: pd.Timestamp, flipped: float) -> pd.DataFrame:
    rows = _between(frame, start, start + WEEK)
    flips = np.random.default_rng(start.toordinal()).random(len(rows)) < flipped
    return rows.assign(**{"class": rows["class"] ^ flips})


def _between(frame: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
    return frame[frame["timestamp"].between(start, end, inclusive="left")]
