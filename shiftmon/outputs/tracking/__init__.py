"""The MLflow output. MLflow itself is imported on first use, after its settings are in place."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from threading import Event

from shiftmon.outputs.tracking.store import MlflowStore, MonitorInfo
from shiftmon.records import History, WindowRecord

__all__ = ["MonitorInfo", "Tracking"]

Links = dict[tuple[str | None, datetime], str]


class Tracking:
    """Logs monitors to `tracking_uri`, or to an embedded store in `state_dir`. One thread at a time."""

    def __init__(self, state_dir: Path, tracking_uri: str | None = None, ui_url: str | None = None) -> None:
        self.store = MlflowStore(state_dir, tracking_uri, ui_url)

    def publish(
        self,
        monitor: MonitorInfo,
        changed: Sequence[WindowRecord],
        history: Callable[[int | None], History],
        stop: Event | None = None,
    ) -> Links:
        """Bring MLflow up to date with the `changed` windows, and return the link to each one's run.

        Whatever interrupts it, calling it again ends in the same runs and points as one clean call.
        `history(n)` gives the newest n windows of each segment, and all of them for None.
        Raises InterruptedError once `stop` is set.
        """
        client = self.store.connect()
        from shiftmon.outputs.tracking.experiment import Experiment
        from shiftmon.outputs.tracking.publishing import publish

        return publish(Experiment(client, self.store, monitor), changed, history, stop or Event())

    def probe(self, monitor: MonitorInfo) -> str:
        """Reach the store and the monitor's model without writing, and say what was found."""
        from shiftmon.outputs.tracking.probing import probe

        return probe(self.store, monitor)
