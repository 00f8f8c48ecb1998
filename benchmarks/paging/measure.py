"""One stream: its untouched weeks through the daemon, then each failure through the daemon's rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.paging import peers
from benchmarks.paging.daemon import monitored, pages
from benchmarks.paging.failures import GROSS, OTHERS
from benchmarks.paging.streams import WEEK, Stream
from shiftmon import Baseline
from shiftmon.alerts import review_windows
from shiftmon.alerts.tracker import holds
from shiftmon.config.alerts import AlertSettings
from shiftmon.records import Incident, WindowRecord

ONSETS = dict.fromkeys(GROSS, 6) | dict.fromkeys(OTHERS, 2)
"""How often each failure is planted in a stream, for two weeks."""


@dataclass(frozen=True)
class StreamOutcome:
    stream: Stream
    pages: list[Incident]
    warned_weeks: int
    """Inside a `covariate_shift` or `low_ess` warning."""
    caught: dict[str, list[bool]]
    quiet: dict[str, list[bool]]
    """Whether no critical incident holds the failure's untouched weeks, or the week before."""
    three_sigma: dict[str, list[bool]]
    three_sigma_pages: int
    peers_at_best: dict[str, int]
    """Of the gross failures."""


def measure(stream: Stream) -> StreamOutcome:
    mondays, planted, baseline = list(stream.weeks), plant(stream), prepared(stream)
    table = pd.concat([stream.baseline, *stream.weeks.values()])
    span = {"start": stream.baseline_from, "end": stream.live_from}
    history = monitored(table, mondays[-1] + WEEK, score="score", baseline=span)
    warnings = [each for each in history.incidents if each.alert in ("covariate_shift", "low_ess")]
    chart = {name: peers.run(peers.THREE_SIGMA, stream, cases) for name, cases in planted.items()}
    gross, paged = [case for name in GROSS for case in planted[name]], pages(history.incidents)
    return StreamOutcome(
        stream=stream,
        pages=paged,
        warned_weeks=sum(any(holds(warning, monday) for warning in warnings) for monday in mondays),
        caught={
            name: [is_paged(history.windows, baseline, mondays[onset:], weeks) for onset, weeks in cases]
            for name, cases in planted.items()
        },
        quiet={
            name: [
                not any(
                    holds(page, monday) for page in paged for monday in mondays[max(onset - 1, 0) : onset + 2]
                )
                for onset, _ in cases
            ]
            for name, cases in planted.items()
        },
        three_sigma={name: outcome.caught for name, outcome in chart.items()},
        three_sigma_pages=next(iter(chart.values())).pages,
        peers_at_best={name: peers.at_best(name, stream, gross, len(paged)) for name in peers.SETTINGS},
    )


def prepared(stream: Stream) -> Baseline:
    return Baseline(stream.baseline, label="label", score="score", time="time")


def plant(stream: Stream) -> dict[str, peers.Planted]:
    weeks, planted = list(stream.weeks.values()), {}
    for kind, (name, failure) in enumerate((GROSS | OTHERS).items()):
        onsets = np.linspace(1, len(weeks) - 2, ONSETS[name] + 2)[1:-1].astype(int).tolist()
        planted[name] = [
            (
                onset,
                [failure(stream, week, np.random.default_rng([kind, onset])) for week in weeks[onset:][:2]],
            )
            for onset in onsets
        ]
    return planted


def checked(baseline: Baseline, monday: pd.Timestamp, rows: pd.DataFrame, id: str = "") -> WindowRecord:
    return WindowRecord(
        "stream", None, monday, monday + WEEK, baseline.measure(rows, period=WEEK).result(), id
    )


def is_paged(
    untouched: Sequence[WindowRecord],
    baseline: Baseline,
    mondays: list[pd.Timestamp],
    weeks: list[pd.DataFrame],
) -> bool:
    """Whether these weeks, from the first of `mondays` on, send a new page. An open one does not count."""
    earlier = [record for record in untouched if record.start < mondays[0]]
    id = earlier[0].baseline if earlier else ""
    planted = [checked(baseline, *week, id) for week in zip(mondays, weeks, strict=False)]
    known = review_windows(AlertSettings(), earlier, [], since=[*earlier, *planted][0].start)
    changed = review_windows(AlertSettings(), [*earlier, *planted], known, since=mondays[0])
    return bool({each.id for each in pages(changed)} - {each.id for each in pages(known)})
