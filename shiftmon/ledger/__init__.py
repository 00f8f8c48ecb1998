"""The ledger: one SQLite file that is the only record of what has been done."""

from shiftmon.ledger.database import BEGINNING, Ledger
from shiftmon.ledger.incidents import IncidentRepository, Rebaseline
from shiftmon.ledger.queues import Notification, NotificationQueue, UploadQueue
from shiftmon.ledger.repository import MonitorRepository, Progress, RecordedWindow

__all__ = [
    "BEGINNING",
    "IncidentRepository",
    "Ledger",
    "MonitorRepository",
    "Notification",
    "NotificationQueue",
    "Progress",
    "Rebaseline",
    "RecordedWindow",
    "UploadQueue",
]
