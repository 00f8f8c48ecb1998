"""The SQLite file: its connection, transactions and migrations."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any

from sqlalchemy import Executable, NullPool, create_engine, text
from sqlalchemy.exc import DatabaseError, OperationalError

from shiftmon.errors import ConfigError
from shiftmon.ledger.tables import LEDGER_FORMAT, metadata

BEGINNING = datetime(1000, 1, 1, tzinfo=UTC)
END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)
MIGRATIONS = Path(__file__).with_name("migrations")


class Ledger:
    """One connection that the threads of a process share. Other processes may read and write beside it."""

    def __init__(self, state_dir: Path) -> None:
        self.path = self.path_in(state_dir)
        self._lock = threading.RLock()
        self._new = not self.path.exists()
        if self._new:
            self.path.touch(mode=0o600)
        # The driver begins no transaction by itself, so that `transaction` can choose the kind.
        self._driver = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
        try:
            engine = create_engine(
                "sqlite://", creator=lambda: self._driver, poolclass=NullPool, hide_parameters=True
            )
            self._connection = engine.connect()
            self._migrate()
        except BaseException:
            self._driver.close()
            raise

    @staticmethod
    def path_in(state_dir: Path) -> Path:
        return state_dir / "ledger.db"

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def close_and_remove_if_unused(self) -> None:
        """A start with bad input leaves no ledger behind."""
        unused = self._new and not self._driver.total_changes
        self.close()
        if unused:
            self.path.unlink()

    def run(self, statement: Executable) -> Sequence[Any]:
        """Outside `transaction`, each statement is a transaction of its own."""
        with self._lock, nullcontext() if self._connection.in_transaction() else self._connection.begin():
            result = self._connection.execute(statement)
            return result.all() if result.returns_rows else []

    def value(self, query: Executable) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(query)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        # The driver also rolls back after a commit that fails, as on a full disk.
        with self._lock, self._connection.begin(), self._driver:
            self.run(text("BEGIN IMMEDIATE" if write else "BEGIN"))
            yield

    def _migrate(self) -> None:
        if self._format() == LEDGER_FORMAT:
            return
        # Readers then never wait for the daemon, nor it for them.
        self.run(text("PRAGMA journal_mode = WAL"))
        with self.transaction():
            # Again, since another process may have been first.
            if (found := self._format()) == 0:
                metadata.create_all(self._connection)
            elif found < LEDGER_FORMAT:
                self._upgrade(found)
            self.run(text(f"PRAGMA user_version = {LEDGER_FORMAT}"))

    def _upgrade(self, found: int) -> None:
        # Imported here, because it is slow to load and seldom needed.
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": self._connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        # Every release reads the format from user_version, so Alembic's own record follows that.
        command.stamp(config, "base" if found == 1 else str(found), purge=True)
        command.upgrade(config, str(LEDGER_FORMAT))

    def _format(self) -> int:
        try:
            found: int = self.value(text("PRAGMA user_version"))
        except OperationalError:
            raise
        except DatabaseError as error:
            raise ConfigError(f"{self.path}: {error.orig}; restore it, or choose another state_dir") from None
        if found > LEDGER_FORMAT:
            raise ConfigError(
                f"{self.path} has format {found} and this release reads up to {LEDGER_FORMAT}; "
                "upgrade shiftmon"
            )
        return found


def in_zone(time: datetime, zone: tzinfo) -> datetime:
    """With a fixed offset, because two times of one zone compare by wall clock, which autumn repeats."""
    local = time.astimezone(zone)
    return local.astimezone(timezone(local.utcoffset() or timedelta(), local.tzname() or ""))
