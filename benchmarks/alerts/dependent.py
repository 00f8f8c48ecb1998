"""False pages in a year whose rows depend on each other, with segments, and with windows that are revised."""

import sys
from dataclasses import replace
from datetime import timedelta
from statistics import mean

import pandas as pd

from benchmarks.alerts.replay import replay
from benchmarks.alerts.streams import DependentStream, start_of
from shiftmon.baseline import Baseline
from shiftmon.records import FAILURES, WindowRecord

DAY = timedelta(days=1)
SEGMENTS = (None, "channel=web", "channel=branch", "channel=phone")
REVISED_EVERY = 4
"""Such a window is first checked with four fifths of its labels, and again a day later with all."""


def false_pages(seed: int, days: int) -> int:
    stream = DependentStream(seed)
    roles, past = {"label": "label", "score": "score", "time": "time"}, stream.baseline()
    baselines = {segment: Baseline(_of(past, segment), **roles) for segment in SEGMENTS}

    def check(day: int, rows: pd.DataFrame) -> list[WindowRecord]:
        results = {
            s: baseline.measure(_of(rows, s), period=DAY).result() for s, baseline in baselines.items()
        }
        return [
            WindowRecord("benchmark", s, start_of(day), start_of(day + 1), r, "baseline")
            for s, r in results.items()
        ]

    records = []
    for day in range(days):
        rows = stream.window(day)
        early = rows.assign(label=rows["label"].astype(float).mask(rows.index % 5 == 0))
        records += check(day, rows if day % REVISED_EVERY else early)
        if day % REVISED_EVERY == 1:
            records += [replace(each, revision=2, looks=2) for each in check(day - 1, stream.window(day - 1))]
    pages = replay(records, *FAILURES)
    for page in pages:
        print(seed, page.incident, file=sys.stderr)
    return len(pages)


def table_rows(streams: int, days: int) -> list[tuple[str, str, str]]:
    pages = mean(false_pages(seed, days) for seed in range(streams))
    return [
        (
            f"{days} days with dependent rows, segments and revisions: pages a stream",
            f"{pages:.2f}",
            "at most 1",
        )
    ]


def _of(rows: pd.DataFrame, segment: str | None) -> pd.DataFrame:
    if segment is None:
        return rows
    return rows[rows["channel"] == segment.partition("=")[2]].drop(columns="channel")
