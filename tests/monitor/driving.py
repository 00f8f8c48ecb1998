"""Drive the real cycle in this process, and read what it left in the ledger."""

import sqlite3
from contextlib import closing

from shiftmon.monitor.history import read_history
from shiftmon.monitor.service import Service
from shiftmon.monitor.workers import Workers


class CountingWorkers(Workers):
    def __init__(self):
        super().__init__()
        self.tasks = []

    def submit(self, task, /, *arguments):
        self.tasks.append((task.__name__, arguments))
        return super().submit(task, *arguments)


def attempt(site, now, workers=None):
    """One cycle of each monitor, as a fresh start that delivers nothing. Returns the failures."""
    with Service(site.config, workers or Workers(), once=True) as service:
        return [failure for m in service.config.monitors if (failure := service.cycle(m.name, now))]


def cycle(site, now, workers=None):
    """The history of the first monitor after a cycle that must succeed."""
    failures = attempt(site, now, workers)
    assert failures == [], failures
    return history(site)


def history(site, monitor="loans"):
    return read_history(site.config, monitor)


def spikes(history):
    return [(i.opened, i.closed) for i in history.incidents if i.alert == "concept_spike"]


def alerts(history):
    return [incident.alert for incident in history.incidents if incident.closed is None]


def codes(record):
    return [note.code for note in record.result.notes]


def dump(site):
    with closing(sqlite3.connect(site.folder / "state" / "ledger.db")) as ledger:
        return list(ledger.iterdump())
