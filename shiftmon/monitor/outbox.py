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
from shiftmon.ledger import Ledger, MonitorRepository, Notification, NotificationQueue, UploadQueue
from shiftmon.outputs.channels import Channel, DeliveryError, State
from shiftmon.outputs.tracking import MonitorInfo, Tracking
from shiftmon.records import Backlog
from shiftmon.redaction import describe, redact

_FIRST_RETRY, _LONGEST_RETRY = 1.0, 60.0
_FAILURES_IN_A_ROW = 3
_WINDOWS_A_CALL = 200

log = logging.getLogger(__name__)


class Sender(ABC):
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
    def _deliveries(self) -> Iterable[Callable[[], None]]: ...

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
            for deliver in self._deliveries():
                if self._stop.is_set() or in_a_row == _FAILURES_IN_A_ROW:
                    break
                try:
                    deliver()
                    in_a_row = 0
                except Exception as failure:
                    self.error = error = _explain(failure)
                    in_a_row += 1
        except Exception as failure:
            error = _explain(failure)
        self.error = error

    def _monitors(self) -> dict[str, MonitorConfig]:
        return {monitor.name: monitor for monitor in self.config.monitors}


class Uploader(Sender):
    def __init__(self, ledger: Ledger, config: Config) -> None:
        super().__init__("mlflow", ledger, config)
        self._uploads, self._failures = UploadQueue(ledger), Counter[str]()
        self._settings = config.mlflow
        self._tracking = Tracking(config.state_dir, config.mlflow.tracking_uri, config.mlflow.ui_url)

    def backlog(self) -> Backlog:
        return self._uploads.backlog(self._monitors())

    def will_soon_link(self, monitor: str, start: datetime) -> bool:
        return self.thread.is_alive() and not self.error and bool(self._uploads.queued_at(monitor, start))

    def _deliveries(self) -> Iterable[Callable[[], None]]:
        config, monitors = self.config, self._monitors()
        if config.mlflow != self._settings:
            self._settings = config.mlflow
            self._tracking = Tracking(config.state_dir, config.mlflow.tracking_uri, config.mlflow.ui_url)
        # Those that failed go last, or a few deleted experiments could end every round.
        names = sorted(self._uploads.monitors(), key=lambda name: self._failures[name])
        return [partial(self._upload, monitors[name]) for name in names if name in monitors]

    def _upload(self, monitor: MonitorConfig) -> None:
        repository, baseline = MonitorRepository(self._ledger, monitor), monitor.baseline
        source = baseline if baseline.kind == "source" else monitor.live
        info = MonitorInfo(
            monitor.name, monitor.model, redact(source.describe()), redact(monitor.live.describe())
        )
        self._failures[monitor.name] += 1
        while tickets := self._uploads.oldest(monitor.name, _WINDOWS_A_CALL):
            changed = [
                record for start in tickets.values() if start for record in repository.records_at(start)
            ]
            links = self._tracking.publish(info, changed, repository.history, self._stop)
            with self._ledger.transaction():
                for (segment, start), link in links.items():
                    repository.set_link(segment, start, link)
                for ticket in tickets:
                    self._uploads.remove(ticket)
            if len(tickets) < _WINDOWS_A_CALL:
                break
        del self._failures[monitor.name]


class Notifier(Sender):
    def __init__(
        self, ledger: Ledger, config: Config, channel: Channel, uploader: Uploader, link_timeout: float
    ) -> None:
        super().__init__(channel.name, ledger, config)
        self.channel, self._uploader, self._link_timeout = channel, uploader, link_timeout
        self._queue = NotificationQueue(ledger, channel.name)
        self._next_resend = 0.0
        self._unrecorded: dict[str, bool] = {}

    def backlog(self) -> Backlog:
        return self._queue.backlog(self._monitors())

    def _idle_seconds(self) -> float:
        return max(self._next_resend - time.monotonic(), 0.0) if self.channel.resend_every else _LONGEST_RETRY

    def _deliveries(self) -> Iterable[Callable[[], None]]:
        # While the ledger cannot be written, nothing is sent twice.
        self._record()
        monitors = self._monitors()
        queued = self._queue.of(monitors)
        chosen = [notification for notification in queued if notification.pending]
        if (every := self.channel.resend_every) and (self.error or time.monotonic() >= self._next_resend):
            self._next_resend = time.monotonic() + every.total_seconds()
            chosen += [notification for notification in queued if not notification.pending]
        deadline = time.monotonic() + self._link_timeout
        return [
            partial(self._send, MonitorRepository(self._ledger, monitors[n.monitor]), n, deadline)
            for n in chosen
        ]

    def _send(self, repository: MonitorRepository, notification: Notification, deadline: float) -> None:
        incident = repository.incidents.get(notification.incident)
        assert incident is not None
        while not notification.fired and self._uploader.will_soon_link(notification.monitor, incident.opened):
            if time.monotonic() > deadline or self._stop.wait(0.1):
                break
        state: State = "resolved" if notification.fired and incident.closed else "firing"
        records = [
            record for record in repository.records_at(incident.opened) if record.segment == incident.segment
        ]
        link = repository.link(incident.segment, incident.opened)
        self.channel.send(incident, state, records[0].result if records else None, link)
        if notification.pending or incident.closed:
            facts = {"monitor": notification.monitor, "destination": self.name, "incident": incident.id}
            log.info("sent %s as %s to %s", incident.alert, state, self.name, extra={"facts": facts})
            self._unrecorded[incident.id] = incident.closed is not None
            self._record()

    def _record(self) -> None:
        for incident, closed in list(self._unrecorded.items()):
            self._queue.mark_sent(incident, closed=closed)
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
    def senders(self) -> list[Sender]:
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
        for sender in self.senders:
            sender.config = config

    def wake(self) -> None:
        for sender in self.senders:
            sender.wake()

    def deliver(self) -> dict[str, str]:
        """Try every destination once, and return the errors of those that failed."""
        for sender in self.senders:
            sender.start(once=True)
        for sender in self.senders:
            sender.thread.join()
        return {sender.name: sender.error for sender in self.senders if sender.error}

    def close(self, seconds: float = 5.0) -> None:
        """A call that hangs is left behind. What it carried is still in the ledger."""
        deadline = time.monotonic() + seconds
        for sender in self.senders:
            sender.stop()
        for sender in self.senders:
            if sender.thread.is_alive():
                sender.thread.join(max(deadline - time.monotonic(), 0.0))


def _explain(error: Exception) -> str:
    return redact(str(error)) if isinstance(error, DeliveryError) else describe(error)
