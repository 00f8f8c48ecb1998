"""A control chart of the model's weekly loss, and ADWIN and Page-Hinkley (from River) on each row's loss."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from river.drift import ADWIN, PageHinkley

from benchmarks.paging.streams import Stream

Planted = list[tuple[int, list[pd.DataFrame]]]
"""For each failure, its first week's position and its weeks."""


class Outcome(NamedTuple):
    pages: int
    """On the untouched weeks."""
    caught: list[bool]


def losses(stream: Stream, rows: pd.DataFrame) -> np.ndarray:
    if not stream.binary:
        return np.abs(rows["label"] - rows["score"]).to_numpy()
    return -np.log(np.where(rows["label"], rows["score"], 1 - rows["score"]).clip(1e-6))


class Chart:
    """NannyML's rule: above the mean of the baseline's weeks by `sigmas` of their standard deviations."""

    def __init__(self, baseline: Sequence[np.ndarray], sigmas: float) -> None:
        means = [week.mean() for week in baseline]
        self._limit = np.mean(means) + sigmas * np.std(means)

    def alarms(self, week: np.ndarray) -> bool:
        return week.mean() > self._limit


class Sequential:
    """It has seen the baseline. Only a rise counts."""

    def __init__(self, baseline: Sequence[np.ndarray], detector: ADWIN | PageHinkley) -> None:
        self._detector, self._scale = detector, np.concatenate(baseline).std()
        for week in baseline:
            self.alarms(week)

    def alarms(self, week: np.ndarray) -> bool:
        detector, found = self._detector, False
        for loss in (week / self._scale).tolist():
            before = detector.estimation if isinstance(detector, ADWIN) else None
            detector.update(loss)
            found |= detector.drift_detected and (before is None or detector.estimation > before)
        return found


Peer = Callable[[Sequence[np.ndarray]], Chart | Sequential]
THREE_SIGMA: Peer = partial(Chart, sigmas=3)
SETTINGS: dict[str, list[Peer]] = {
    "chart": [partial(Chart, sigmas=sigmas) for sigmas in np.arange(1, 12, 0.25)],
    "ADWIN": [
        lambda weeks, d=10.0**-k: Sequential(weeks, ADWIN(delta=d))
        for k in (2, 4, 7, 11, 16, 24, 36, 54, 80, 120)
    ],
    "Page-Hinkley": [
        lambda weeks, d=delta, t=threshold: Sequential(
            weeks, PageHinkley(delta=d, threshold=t, alpha=1, mode="up")
        )
        for delta in (0.1, 0.3)
        for threshold in (25, 50, 100, 200, 400, 800)
    ],
}


def run(peer: Peer, stream: Stream, planted: Planted) -> Outcome:
    """As in shiftmon, an alarm is a new page only after two quiet weeks."""
    baseline = stream.by_week(stream.baseline_from, stream.live_from).values()
    detector, alarms, caught = peer([losses(stream, week) for week in baseline]), [False, False], {}
    for position, week in enumerate(stream.weeks.values()):
        for number, (onset, weeks) in enumerate(planted):
            if onset == position:
                copy = deepcopy(detector)
                caught[number] = _pages([*alarms[-2:], *(copy.alarms(losses(stream, w)) for w in weeks)]) > 0
        alarms.append(detector.alarms(losses(stream, week)))
    return Outcome(_pages(alarms), [caught[number] for number in range(len(planted))])


def at_best(name: str, stream: Stream, planted: Planted, pages: int) -> int:
    """The most failures that any of the peer's settings catches with no more pages, chosen with hindsight."""
    outcomes = (run(peer, stream, planted) for peer in SETTINGS[name])
    return max((sum(outcome.caught) for outcome in outcomes if outcome.pages <= pages), default=0)


def _pages(alarms: Sequence[bool]) -> int:
    return sum(alarm and not any(alarms[week - 2 : week]) for week, alarm in enumerate(alarms) if week >= 2)
