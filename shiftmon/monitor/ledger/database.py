"""The SQLite file: its connection, transactions and migrations."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any

from shiftmon.errors import ConfigError

BEGINNING = datetime(1000, 1, 1, tzinfo=UTC)
END_OF_TIME = datetime(9000, 1, 1, tzinfo=UTC)

# Script n takes a ledger from format n − 1 to format n. A released script never changes.
MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))

sqlite3.register_converter("INSTANT", lambda text: datetime.fromisoformat(text.decode()))


class Ledger:
    """One connection that the threads of a process share. Other processes may read and write beside it."""

    def __init__(self, state_dir: Path) -> None:
        self.path = self.path_in(state_dir)
        self._lock = threading.RLock()
        self._new = not self.path.exists()
        if self._new:
            self.path.touch(mode=0o600)
        self._connection = sqlite3.connect(
            self.path,
            timeout=60,
            isolation_level=None,
            check_same_thread=False,
            detect_types=sqlite3.PARSE_DECLTYPES,
        )
        self._connection.row_factory = sqlite3.Row
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise

    @staticmethod
    def path_in(state_dir: Path) -> Path:
        return state_dir / "ledger.db"

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def close_and_tidy(self) -> None:
        """Close it, and remove it if it was made for nothing, as by a start with bad input."""
        unused = self._new and not self._connection.total_changes
        self.close()
        if unused:
            self.path.unlink()

    def run(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        bound = [_text(value) if isinstance(value, datetime) else value for value in values]
        with self._lock, closing(self._connection.execute(statement, bound)) as cursor:
            return cursor.fetchall()

    def value(self, query: str, *values: Any) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(query, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        with self._lock, self._connection:
            self.run("BEGIN IMMEDIATE" if write else "BEGIN")
            yield

    def _migrate(self) -> None:
        if self._format() == len(MIGRATIONS):
            return
        # Readers then never wait for the daemon, nor it for them.
        self.run("PRAGMA journal_mode = WAL")
        with self.transaction():
            for script in MIGRATIONS[self._format() :]:
                # Not executescript, which would commit first and let a second process migrate too.
                for statement in script.read_text(encoding="utf-8").split(";\n"):
                    self.run(statement)
            self.run(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _format(self) -> int:
        try:
            found: int = self.value("PRAGMA user_version")
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise ConfigError(f"{self.path}: {error}; restore it, or choose another state_dir") from None
        if found > len(MIGRATIONS):
            raise ConfigError(
                f"{self.path} has format {found} and this release reads up to {len(MIGRATIONS)}; "
                "upgrade shiftmon"
            )
        return found


def in_zone(time: datetime, zone: tzinfo) -> datetime:
    """With a fixed offset, because two times of one zone compare by wall clock, which autumn repeats."""
    local = time.astimezone(zone)
    return local.astimezone(timezone(local.utcoffset() or timedelta(), local.tzname() or ""))


def _text(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")
