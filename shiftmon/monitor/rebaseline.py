"""Accepting a change or a new model. It needs no lock: a running daemon notices, and reloads."""

from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime

from shiftmon.config import Config, MonitorConfig
from shiftmon.errors import ConfigError
from shiftmon.monitor.baselines import Shelf, moves
from shiftmon.monitor.executors import Workers
from shiftmon.monitor.journal import Journal
from shiftmon.monitor.ledger import Ledger
from shiftmon.records import Incident


@dataclass(frozen=True)
class Accepted:
    closed: list[Incident]
    same_baseline: bool
    """The configuration still names the old baseline, so a lasting shift will page again."""


def rebaseline(config: Config, monitor: MonitorConfig, start: datetime) -> Accepted:
    if not Ledger.path_in(config.state_dir).exists():
        raise ConfigError(
            f"nothing has run in {config.state_dir} yet; change the baseline and use `shiftmon run`"
        )
    now, new = datetime.now(UTC), None
    if not moves(monitor):
        # First, so that a baseline that cannot be prepared leaves the ledger as it was.
        with Workers() as here:
            new = str(Shelf(monitor, config.state_dir, here).fixed(now).id)
    with closing(Ledger(config.state_dir)) as ledger:
        journal = Journal(ledger, monitor, (), now)
        earlier = journal.book.entry_before(start) or next(iter(journal.book.entries(start)), None)
        return Accepted(journal.ask_for_rebaseline(start), earlier is not None and earlier.baseline == new)
