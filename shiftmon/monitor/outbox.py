"""Delivery of the outbox. MLflow and each channel have a thread, so that none waits for another."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial

from shiftmon.config import Config, MonitorConfig
from shiftmon.monitor.ledger import Book, Ledger, Notices, Uploads
from shiftmon.monitor.ledger.queues import Notice
from shiftmon.outputs.channels import Channel, DeliveryError, State
from shiftmon.outputs.tracking import Subject, Tracking
from shiftmon.records import Backlog
from shiftmon.redaction import describe, redact

_FIRST_RETRY, _LONGEST_RETRY = 1.0, 60.0
_FAILURES_IN_A_ROW = 3
_WINDOWS_A_CALL = 200

log = logging.getLogger(__name__)


class Courier(ABC):
    """Serves one destination. `config` may be replaced at any time."""

    def __init__(self, name: str, ledger: Ledger, config: Config) -> None:
        self.name, self.config, self._ledger = name, config, ledger
        self.error: str | None = None
        """Why the last round failed."""
        self.thread = threading.Thread(name=name, daemon=True)
        self._wake, self._stop = threading.Event(), threading.Event()

    @abstractmethod
    def backlog(self) -> Backlog: ...

    @abstractmethod
    def _errands(self) -> Iterable[Callable[[], None]]: ...

    def start(self, *, once: bool) -> None:
        self.thread = threading.Thread(
            target=self._round if once else self._serve, name=self.name, daemon=True
        )
        self.thread.start()

    def wake(self) -> None:
        self._wake.set()

    def stop(self) -> None:
        self._stop.set()
        self._wake.set()

    def _serve(self) -> None:
        retry = _FIRST_RETRY
        while not self._stop.is_set():
            self._wake.clear()
            failed_before = self.error
            self._round()
            if self._stop.is_set():
                return
            facts = {"facts": {"destination": self.name}}
            if self.error:
                log.warning("%s; trying again in %g s", self.error, retry, extra=facts)
                self._stop.wait(retry)
                retry = min(2 * retry, _LONGEST_RETRY)
            else:
                if failed_before:
                    log.info("%s has caught up", self.name, extra=facts)
                retry = _FIRST_RETRY
                self._wake.wait(self._idle_seconds())

    def _idle_seconds(self) -> float:
        return _LONGEST_RETRY

    def _round(self) -> None:
        """One entry that is refused holds up no other, but a destination that is down ends the round."""
        error, in_a_row = None, 0
        try:
            for errand in self._errands():
                if self._stop.is_set() or in_a_row == _FAILURES_IN_A_ROW:
                    break
                try:
                    errand()
                    in_a_row = 0
                except Exception as failure:
                    self.error = error = _explain(failure)
                    in_a_row += 1
        except Exception as failure:
            error = _explain(failure)
        self.error = error

    def _monitors(self) -> dict[str, MonitorConfig]:
        return {monitor.name: monitor for monitor in self.config.monitors}


class Uploader(Courier):
    def __init__(self, ledger: Ledger, config: Config) -> None:
        super().__init__("mlflow", ledger, config)
        self._uploads, self._failures = Uploads(ledger), Counter[str]()
        self._settings = config.mlflow
        self._tracking = Tracking(config.state_dir, config.mlflow.tracking_uri, config.mlflow.ui_url)

    def backlog(self) -> Backlog:
        return self._uploads.backlog(self._monitors())

    def will_soon_link(self, monitor: str, start: datetime) -> bool:
        return self.thread.is_alive() and not self.error and self._uploads.holds(monitor, start)

    def _errands(self) -> Iterable[Callable[[], None]]:
        config, monitors = self.config, self._monitors()
        if config.mlflow != self._settings:
            self._settings = config.mlflow
            self._tracking = Tracking(config.state_dir, config.mlflow.tracking_uri, config.mlflow.ui_url)
        # Those that failed go last, or a few deleted experiments could end every round.
        names = sorted(self._uploads.monitors(), key=lambda name: self._failures[name])
        return [partial(self._upload, monitors[name]) for name in names if name in monitors]

    def _upload(self, monitor: MonitorConfig) -> None:
        book, baseline = Book(self._ledger, monitor), monitor.baseline
        source = baseline if baseline.kind == "source" else monitor.live
        subject = Subject(
            monitor.name, monitor.model, redact(source.describe()), redact(monitor.live.describe())
        )
        self._failures[monitor.name] += 1
        while tickets := self._uploads.oldest(monitor.name, _WINDOWS_A_CALL):
            changed = [record for start in tickets.values() if start for record in book.records_at(start)]
            links = self._tracking.publish(subject, changed, book.history, self._stop)
            with self._ledger.transaction():
                for (segment, start), link in links.items():
                    book.set_link(segment, start, link)
                for ticket in tickets:
                    self._uploads.done(ticket)
            if len(tickets) < _WINDOWS_A_CALL:
                break
        del self._failures[monitor.name]


class Notifier(Courier):
    def __init__(
        self, ledger: Ledger, config: Config, channel: Channel, uploader: Uploader, link_patience: float
    ) -> None:
        super().__init__(channel.name, ledger, config)
        self.channel, self._uploader, self._link_patience = channel, uploader, link_patience
        self._notices = Notices(ledger, channel.name)
        self._next_resend = 0.0
        self._unrecorded: dict[str, bool] = {}

    def backlog(self) -> Backlog:
        return self._notices.backlog(self._monitors())

    def _idle_seconds(self) -> float:
        return max(self._next_resend - time.monotonic(), 0.0) if self.channel.resend_every else _LONGEST_RETRY

    def _errands(self) -> Iterable[Callable[[], None]]:
        # While the ledger cannot be written, nothing is sent twice.
        self._record()
        monitors = self._monitors()
        notices = self._notices.of(monitors)
        chosen = [notice for notice in notices if notice.owed]
        if (every := self.channel.resend_every) and (self.error or time.monotonic() >= self._next_resend):
            self._next_resend = time.monotonic() + every.total_seconds()
            chosen += [notice for notice in notices if not notice.owed]
        deadline = time.monotonic() + self._link_patience
        return [partial(self._send, Book(self._ledger, monitors[n.monitor]), n, deadline) for n in chosen]

    def _send(self, book: Book, notice: Notice, deadline: float) -> None:
        incident = book.incidents.get(notice.incident)
        assert incident is not None
        while not notice.fired and self._uploader.will_soon_link(notice.monitor, incident.opened):
            if time.monotonic() > deadline or self._stop.wait(0.1):
                break
        state: State = "resolved" if notice.fired and incident.closed else "firing"
        records = [
            record for record in book.records_at(incident.opened) if record.segment == incident.segment
        ]
        link = book.link(incident.segment, incident.opened)
        self.channel.send(incident, state, records[0].result if records else None, link)
        if notice.owed or incident.closed:
            facts = {"monitor": notice.monitor, "destination": self.name, "incident": incident.id}
            log.info("sent %s as %s to %s", incident.alert, state, self.name, extra={"facts": facts})
            self._unrecorded[incident.id] = incident.closed is not None
            self._record()

    def _record(self) -> None:
        for incident, closed in list(self._unrecorded.items()):
            self._notices.told(incident, closed=closed)
            del self._unrecorded[incident]


class Outbox:
    """With `once`, nothing is delivered until `deliver`. Otherwise the threads run until `close`."""

    def __init__(self, ledger: Ledger, config: Config, *, once: bool) -> None:
        self._ledger, self._once = ledger, once
        self._uploader = Uploader(ledger, config)
        self._notifiers: dict[str, Notifier] = {}
        if not once:
            self._uploader.start(once=False)

    @property
    def couriers(self) -> list[Courier]:
        return [self._uploader, *self._notifiers.values()]

    def configure(self, config: Config, channels: Sequence[Channel]) -> None:
        old, notifiers = dict(self._notifiers), {}
        for channel in {channel.name: channel for channel in channels}.values():
            if notifier := old.pop(channel.name, None):
                notifier.channel = channel
            else:
                # A page waits for its link to MLflow, but not long where someone is waiting for the page.
                notifier = Notifier(self._ledger, config, channel, self._uploader, 120 if self._once else 20)
                if not self._once:
                    notifier.start(once=False)
            notifiers[channel.name] = notifier
        self._notifiers = notifiers
        for notifier in old.values():
            notifier.stop()
        for courier in self.couriers:
            courier.config = config

    def wake(self) -> None:
        for courier in self.couriers:
            courier.wake()

    def deliver(self) -> dict[str, str]:
        """Try every destination once, and return the errors of those that failed."""
        for courier in self.couriers:
            courier.start(once=True)
        for courier in self.couriers:
            courier.thread.join()
        return {courier.name: courier.error for courier in self.couriers if courier.error}

    def close(self, seconds: float = 5.0) -> None:
        """A call that hangs is left behind. What it carried is still in the ledger."""
        deadline = time.monotonic() + seconds
        for courier in self.couriers:
            courier.stop()
        for courier in self.couriers:
            if courier.thread.is_alive():
                courier.thread.join(max(deadline - time.monotonic(), 0.0))


def _explain(error: Exception) -> str:
    return redact(str(error)) if isinstance(error, DeliveryError) else describe(error)
