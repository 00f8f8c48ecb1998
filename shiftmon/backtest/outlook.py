"""The short form: what a monitor can and cannot catch, and what to change. Nothing is planted for it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from statistics import median

import numpy as np

from shiftmon import formatting
from shiftmon.backtest.columns import ranked_features
from shiftmon.backtest.findings import Remark
from shiftmon.backtest.wording import in_days
from shiftmon.baseline import Baseline
from shiftmon.columns.leaks import leaks
from shiftmon.config import MonitorConfig
from shiftmon.explain.inputs import relied_on
from shiftmon.monitor.baseline_store import is_moving
from shiftmon.monitor.baselines import BaselineArchive
from shiftmon.periods.split import FEWEST_PERIODS
from shiftmon.result import Result
from shiftmon.schema.limits import FEWEST_ROWS
from shiftmon.schema.names import listing

ALL_SEASONS = timedelta(days=350)
"""A year, less what whole windows may leave out at its ends."""


def unfit_settings(monitor: MonitorConfig) -> list[Remark]:
    """The part of the outlook that needs no baseline."""
    if monitor.label and monitor.method == "difference":
        return [_never_pages("`method: difference` has no test that is fit for alerts; remove `method`")]
    return []


def _never_pages(reason: str) -> Remark:
    return Remark("paging", "error", f"concept shift can never page, as {reason}")


@dataclass(frozen=True)
class Outlook:
    monitor: MonitorConfig
    archive: BaselineArchive
    window_rows: Sequence[int]
    """Of some live windows."""
    results: Sequence[Result]
    labels_missing: bool
    """In a live window."""

    def remarks(self) -> Iterator[Remark]:
        if self.archive.summary.rows < FEWEST_ROWS:
            yield Remark("baseline", "warning", f"it has under {FEWEST_ROWS} rows; give it a longer stretch")
            yield from unfit_settings(self.monitor)
            return
        yield from self._obstacles or [self._paging()]
        yield from self._catches()
        yield from self._misses()
        yield from self._score()
        yield from self._seasons()
        yield from self._window()

    @cached_property
    def _baseline(self) -> Baseline:
        return Baseline.from_bytes(self.archive.baseline(None))

    @cached_property
    def _obstacles(self) -> list[Remark]:
        """What keeps a monitor with a label from ever paging for concept shift."""
        encoder, sample = self._baseline.encoder, self._baseline.models.shift.sample
        found = unfit_settings(self.monitor)
        if encoder.label and sample.y is not None:
            owners = encoder.owners[leaks(sample.x, encoder.levels, sample.y, encoder.label.classes)]
            if names := [encoder.features[owner] for owner in np.unique(owners)]:
                fix = "take that out of `features`" if self.monitor.features else "list that in `exclude`"
                found.append(_never_pages(f"the label can be read off {listing(names)}; {fix}"))
        return found

    @property
    def _sees_labels(self) -> bool:
        return self._baseline.target is not None and not self._obstacles

    @cached_property
    def _relied_on(self) -> list[str]:
        return list(relied_on(ranked_features(self._baseline)))

    def _paging(self) -> Remark:
        monitor, summary = self.monitor, self.archive.summary
        if monitor.label is None:
            return Remark("paging", "warning", "no `label` is named, so concept shift is not measured")
        if monitor.delay is not None:
            message = (
                f"a window can page once its labels are mature, {in_days(monitor.delay)} after its end, "
                "and for a broken input as soon as it is due"
            )
            return Remark("paging", "ok", message)
        if monitor.labels or self.labels_missing or summary.labelled_share < 1 or summary.labels_dropped:
            message = (
                "while labels are missing, a shift or a loss pages only if no filling of them explains it; "
                "set `delay` to the time that labels take, and it can page on those that came"
            )
            return Remark("paging", "warning", message)
        return Remark("paging", "ok", "every row has its label, so a window can page as soon as it is due")

    def _catches(self) -> Iterator[Remark]:
        scored = self._baseline.encoder.score is not None
        found = ["concept shift"] * self._sees_labels
        found += ["a rise in the model's loss"] * (self._sees_labels and scored)
        found += ["broken scores"] * scored
        found += [f"broken values of {listing(self._relied_on)}"] * bool(self._relied_on)
        if found:
            yield Remark("can catch", "ok", "; ".join(found))
        else:
            yield Remark("can catch", "warning", "nothing can page as yet; it needs a `label` or a `score`")

    def _misses(self) -> Iterator[Remark]:
        details = (result.concept_detail for result in self.results)
        sizes = [max(each.smallest_detectable or 0.0, each.matters_from) for each in details if each]
        found = []
        if not self._sees_labels:
            found.append(
                "concept shift" + " until the baseline's labels are mature" * self.archive.id.unlabelled
            )
        elif sizes:
            size = formatting.nats(median(sizes))
            found.append(f"in one window, a concept shift under {size} nats that is alike on all rows")
        else:
            found.append("small concept shifts (no live window was measured that could tell how small)")
        if others := [name for name in self._baseline.features if name not in self._relied_on]:
            found.append(f"broken values of {listing(others)}, which are not known to matter, and only warn")
        yield Remark("cannot catch", "ok", "; ".join(found))

    def _score(self) -> Iterator[Remark]:
        if self._baseline.encoder.score is None:
            fix = "give the baseline scores" if self.monitor.score else "name the model's output as `score`"
            yield Remark("score", "warning", f"a model that fails while the data holds goes unseen; {fix}")

    def _seasons(self) -> Iterator[Remark]:
        time, yardsticks = self._baseline.models.shift.sample.time, self._baseline.models.yardsticks
        if time is None or not yardsticks or not yardsticks[-1].timing.period:
            message = (
                "the baseline has no times, or too few, to tell whether the data is seasonal, so a season "
                f"may page; give it {self.monitor.time!r}, over {FEWEST_PERIODS} windows or more"
            )
            yield Remark("seasons", "warning", message)
            return
        yardstick, span = yardsticks[-1], timedelta(seconds=int(np.ptp(time)))
        days, periods = in_days(span), f"{yardstick.periods} periods"
        usual = {"covariate": yardstick.usual_covariate, "concept": yardstick.usual_concept}
        if yardstick.dependent and (usual["covariate"] >= self.monitor.min_covariate or usual["concept"]):
            sizes = " and ".join(f"{formatting.nats(v)} nats of {name}" for name, v in usual.items() if v)
            found = (
                f"the data is seasonal or drifts: up to {sizes} shift is usual in the baseline's {periods}"
            )
            if span < ALL_SEASONS and not is_moving(self.monitor):
                fix = "give it a whole year, or make it `trailing`"
                yield Remark(
                    "seasons", "warning", f"{found}. It covers {days}, so a new season may page; {fix}"
                )
            else:
                yield Remark("seasons", "ok", found)
        else:
            yield Remark("seasons", "ok", f"none shows in the baseline's {periods}, which cover {days}")
        if span < (FEWEST_PERIODS - 1) * self.monitor.window.length:
            fix = (
                "a range or `trailing` can hold more"
                if self.monitor.baseline.ago
                else "give it a longer stretch"
            )
            message = (
                f"the baseline covers under {FEWEST_PERIODS} windows, so shorter periods stand in to tell "
                f"how windows differ; {fix}"
            )
            yield Remark("periods", "warning", message)

    def _window(self) -> Iterator[Remark]:
        filled = list(filter(None, self.window_rows))
        small = sum(rows < FEWEST_ROWS for rows in filled)
        if small > len(filled) / 4 and self.monitor.min_rows < FEWEST_ROWS:
            message = (
                f"{small} of {len(filled)} windows have under {FEWEST_ROWS} rows, too few to measure a "
                "shift in; choose a longer `window`, or set `min_rows` to join them"
            )
            yield Remark("window", "warning", message)
