"""One stream: its untouched weeks through the daemon, then each failure through the daemon's rules."""

from dataclasses import dataclass, replace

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
    three_sigma: dict[str, list[bool]]
    three_sigma_pages: int
    peers_at_best: dict[str, int]
    """Of the gross failures."""


def measure(stream: Stream) -> StreamOutcome:
    mondays, weeks = list(stream.weeks), list(stream.weeks.values())
    span = {"start": stream.baseline_from, "end": stream.live_from}
    history = monitored(
        pd.concat([stream.baseline, *weeks]), mondays[-1] + WEEK, score="score", baseline=span
    )
    warnings = [each for each in history.incidents if each.alert in ("covariate_shift", "low_ess")]
    baseline, untouched = (
        Baseline(stream.baseline, label="label", score="score", time="time"),
        history.windows,
    )

    def is_paged(onset: int, broken: list[pd.DataFrame]) -> bool:
        earlier = [record for record in untouched if record.start < mondays[onset]]
        known = review_windows(AlertSettings(), earlier, [], since=earlier[0].start)
        planted: list[WindowRecord] = [
            replace(
                earlier[0],
                start=monday,
                end=monday + WEEK,
                result=baseline.measure(rows, period=WEEK).result(),
            )
            for monday, rows in zip(mondays[onset:], broken, strict=False)
        ]
        changed = review_windows(AlertSettings(), [*earlier, *planted], known, since=mondays[onset])
        return bool({each.id for each in pages(changed)} - {each.id for each in pages(known)})

    planted: dict[str, peers.Planted] = {}
    for kind, (name, failure) in enumerate((GROSS | OTHERS).items()):
        onsets = np.linspace(1, len(weeks) - 2, ONSETS[name] + 2)[1:-1].astype(int).tolist()
        planted[name] = [
            (
                onset,
                [
                    failure(stream, week, np.random.default_rng([kind, onset]))
                    for week in weeks[onset : onset + 2]
                ],
            )
            for onset in onsets
        ]
    chart = {name: peers.run(peers.THREE_SIGMA, stream, cases) for name, cases in planted.items()}
    gross, paged = [case for name in GROSS for case in planted[name]], pages(history.incidents)
    return StreamOutcome(
        stream=stream,
        pages=paged,
        warned_weeks=sum(any(holds(warning, monday) for warning in warnings) for monday in mondays),
        caught={name: [is_paged(*case) for case in cases] for name, cases in planted.items()},
        three_sigma={name: outcome.caught for name, outcome in chart.items()},
        three_sigma_pages=next(iter(chart.values())).pages,
        peers_at_best={name: peers.at_best(name, stream, gross, len(paged)) for name in peers.SETTINGS},
    )
