"""Which baseline a window is compared with, and the prepared ones on disk."""

from collections.abc import Collection, Sequence
from concurrent.futures import Executor
from datetime import datetime
from pathlib import Path

from shiftmon.config import MonitorConfig
from shiftmon.monitor.check import live_span
from shiftmon.monitor.prepared import BaselineId, Prepared
from shiftmon.monitor.preparing import Order, prepare
from shiftmon.monitor.state_dir import write_whole
from shiftmon.monitor.windows import Calendar, Window
from shiftmon.records import Incident


def moves(monitor: MonitorConfig) -> bool:
    return monitor.baseline.kind in ("trailing", "ago")


def moving_span(
    monitor: MonitorConfig, window: Window, incidents: Sequence[Incident], floor: datetime | None = None
) -> Window:
    """The span of a trailing or seasonal baseline. It takes in no spike, and nothing before `floor`.

    A shift would otherwise become the new normal by itself, and its end would read as another shift.
    """
    calendar = Calendar(monitor)
    spikes = [incident for incident in incidents if incident.alert == "concept_spike"]
    while True:
        span = calendar.baseline_span(window)
        assert span is not None
        # A trailing baseline stops as soon as a spike opens. A seasonal one goes back another season.
        reach = span.end if monitor.baseline.ago else window.start
        in_the_way = [s.opened for s in spikes if s.opened < reach and (s.closed or reach) > span.start]
        if not in_the_way:
            return Window(min(max(span.start, floor), span.end), span.end) if floor else span
        window = calendar.containing(span.start if monitor.baseline.ago else max(in_the_way))


def rehearse(monitor: MonitorConfig, state_dir: Path, executor: Executor, now: datetime) -> None:
    """Read the live source and prepare a baseline, which raises on most bad input."""
    live = executor.submit(live_span, monitor, state_dir).result()
    shelf = Shelf(monitor, state_dir, executor)
    if not moves(monitor):
        shelf.fixed(now)
    elif first := Calendar(monitor).first(None, live[0] if live else None):
        shelf.of(moving_span(monitor, first, []), now)


class Shelf:
    """A monitor's prepared baselines, each in a file named for its id and the mark of its data."""

    def __init__(self, monitor: MonitorConfig, state_dir: Path, executor: Executor) -> None:
        self._monitor, self._state_dir, self._executor = monitor, state_dir, executor
        self._folder = state_dir / "baselines" / monitor.name
        self._last: Prepared | None = None

    def fixed(self, now: datetime) -> Prepared:
        """The baseline of a monitor whose baseline does not move."""
        calendar = Calendar(self._monitor)
        return self.of(calendar.baseline_span(calendar.containing(now)), now)

    def of(self, span: Window | None, now: datetime) -> Prepared:
        """The baseline as its data now is, prepared only if it has not been."""
        order = Order(self._monitor, self._state_dir, span, now, self._marks())
        delivery = self._executor.submit(prepare, order).result()
        path = self._path(delivery.id, delivery.mark)
        if delivery.prepared:
            write_whole(path, delivery.prepared.archive)
            self._last = delivery.prepared
        elif order.stored[delivery.id] != delivery.mark:
            self._path(delivery.id, order.stored[delivery.id]).replace(path)
        return self.stored(delivery.id) or self.of(span, now)

    def stored(self, id: BaselineId) -> Prepared | None:
        """None if it is gone. A damaged file is removed."""
        if self._last is None or self._last.id != id:
            self._last = None
            for path in self._folder.glob(f"{id}.*.zip"):
                if (found := Prepared(id, path.read_bytes())).intact():
                    self._last = found
                else:
                    path.unlink()
        return self._last

    def keep_only(self, ids: Collection[str]) -> None:
        for id, mark in self._marks().items():
            if str(id) not in ids:
                self._path(id, mark).unlink()

    def _marks(self) -> dict[BaselineId, str]:
        names = (path.stem.split(".") for path in self._folder.glob("*-*-*.*.zip"))
        return {BaselineId.parse(id): mark for id, mark in names}

    def _path(self, id: BaselineId, mark: str) -> Path:
        return self._folder / f"{id}.{mark}.zip"
