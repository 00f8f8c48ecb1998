"""elec2 by week: real rows that move together, under a concept that never stops wobbling."""

from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.alerts.replay import Checker, replay
from shiftmon.baseline import Baseline
from shiftmon.records import WindowRecord

WEEK = timedelta(weeks=1)
BASELINES = (("1996-05-13", 26), ("1996-05-13", 52), ("1997-05-05", 26))
"""First Monday and number of weeks. The Victoria columns are constant before the last of these begins."""
FLIPPED = (0.5, 1.0)
"""Shares of the labels that a shock flips."""
SHOCK_WEEKS, SHOCKS = 2, 8


def table_rows(data: Path, cache: Path | None) -> list[tuple[str, str, str]]:
    frame = pd.read_parquet(data / "elec2.parquet").drop(columns="date")
    frame["timestamp"] = frame["timestamp"].dt.tz_localize("UTC")
    frame["class"] = frame["class"] == "UP"
    return [row for first, weeks in BASELINES for row in _measure(frame, first, weeks, cache)]


def _measure(frame: pd.DataFrame, first: str, weeks: int, cache: Path | None) -> list[tuple[str, str, str]]:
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
    spikes = [page.incident for page in replay(untouched, "concept_spike")]
    inside = [any(s.opened <= week and (not s.closed or week < s.closed) for s in spikes) for week in live]
    measured = sum(record.result.concept.status == "ok" for record in untouched)
    rows = [
        (
            f"elec2, {weeks} weeks from {first} as baseline: untouched weeks inside a spike",
            f"{sum(inside)} of {len(live)} ({np.mean(inside):.0%}; {measured} measured), {len(spikes)} pages",
            "under 10%",
        )
    ]
    # A shock that falls inside a spike that is already open cannot page again.
    onsets = [n for n in np.linspace(2, len(live) - SHOCK_WEEKS, SHOCKS, dtype=int) if not inside[n - 1]]
    for share in FLIPPED:
        shocked = ([*untouched[:n], *check(live[n : n + SHOCK_WEEKS], share)] for n in onsets)
        paged = sum(
            any(page.fired >= len(records) - SHOCK_WEEKS for page in replay(records, "concept_spike"))
            for records in shocked
        )
        shock = f"the same: {share:.0%} of the labels flipped for {SHOCK_WEEKS} weeks pages"
        rows.append((shock, f"{paged} of {len(onsets)} times", "pages"))
    return rows


def _week(frame: pd.DataFrame, start: pd.Timestamp, flipped: float) -> pd.DataFrame:
    rows = _between(frame, start, start + WEEK)
    flips = np.random.default_rng(start.toordinal()).random(len(rows)) < flipped
    return rows.assign(**{"class": rows["class"] ^ flips})


def _between(frame: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
    return frame[frame["timestamp"].between(start, end, inclusive="left")]
