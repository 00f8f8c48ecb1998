"""The ledger: one SQLite file that is the only record of what has been done."""

from shiftmon.monitor.ledger.book import Book, Entry, Progress
from shiftmon.monitor.ledger.database import Ledger
from shiftmon.monitor.ledger.incidents import Incidents, Rebaseline
from shiftmon.monitor.ledger.queues import Notices, Uploads

__all__ = ["Book", "Entry", "Incidents", "Ledger", "Notices", "Progress", "Rebaseline", "Uploads"]
