"""The ledger's tables. The whole population's segment is ''.

To change one, add 1 to LEDGER_FORMAT, and an Alembic revision of that number to migrations/versions.
"""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    REAL,
    Column,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    text,
)

LEDGER_FORMAT = 2


class Instant(TypeDecorator[datetime]):
    """ISO 8601 text in UTC, which sorts as time does."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> str | None:
        return instant_text(value) if value else None

    def process_result_value(self, value: str | None, dialect: Any) -> datetime | None:
        return datetime.fromisoformat(value) if value else None


def instant_text(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="seconds")


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]


metadata = MetaData()

monitors = Table(
    "monitors",
    metadata,
    Column("monitor", Text, primary_key=True),
    Column("progress", Text, nullable=False),  # JSON
)

windows = Table(
    "windows",
    metadata,
    *_required(Text, "monitor", "segment"),
    *_required(Instant, "start", "stop"),
    Column("baseline", Text, nullable=False),
    Column("content_hash", Text, nullable=False),  # '' once a rebaseline has asked for a new check
    *_required(Integer, "mature", "revision", "looks", "row_count", "labelled"),
    *_required(Integer, "has_covariate", "has_concept"),
    Column("link", Text),  # to the MLflow run
    Column("result", Text, nullable=False),  # JSON
    Column("software", Text, nullable=False, server_default=""),  # that computed content_hash
    PrimaryKeyConstraint("monitor", "segment", "start"),
    Index("windows_by_time", "monitor", "start", "segment"),
    # SQLite uses these only for a query that repeats the condition as it is written here.
    Index("windows_with_rows", "monitor", "segment", "start", sqlite_where=text("row_count > 0")),
    Index("windows_with_covariate", "monitor", "segment", "start", sqlite_where=text("has_covariate")),
    Index("windows_with_concept", "monitor", "segment", "start", sqlite_where=text("has_concept")),
)

incidents = Table(
    "incidents",
    metadata,
    Column("id", Text, primary_key=True),
    *_required(Text, "monitor", "segment", "alert"),
    Column("opened", Instant, nullable=False),
    Column("closed", Instant),
    Column("summary", Text, nullable=False),
    Column("nats", REAL),
    Column("covered_by", Text),
    Index("incidents_by_close", "monitor", "closed"),
    Index("incidents_by_alert", "monitor", "alert"),
)

events = Table(
    "events",
    metadata,
    Column("monitor", Text, nullable=False),
    Column("time", Instant, nullable=False),
    *_required(Text, "kind", "message"),
    Index("events_by_time", "monitor", "time"),
)

rebaselines = Table(
    "rebaselines",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("monitor", Text, nullable=False),
    *_required(Instant, "start", "change_began"),
    sqlite_autoincrement=True,
)

# What MLflow still lacks. Queueing a window again gives it a new ticket, so an upload of the older revision
# that is under way cannot remove the newer.
uploads = Table(
    "uploads",
    metadata,
    Column("ticket", Integer, primary_key=True),
    Column("monitor", Text, nullable=False),
    Column("start", Text, nullable=False),  # '' for the monitor's history page alone
    Column("queued", REAL, nullable=False),
    UniqueConstraint("monitor", "start"),
    sqlite_autoincrement=True,
)

# Incidents whose start or end has yet to be sent to a channel.
notices = Table(
    "notices",
    metadata,
    Column("channel", Text, nullable=False),
    Column("incident", Text, ForeignKey("incidents.id"), nullable=False),
    Column("fired", Integer, nullable=False, server_default=text("0")),
    Column("queued", REAL, nullable=False),
    PrimaryKeyConstraint("incident", "channel"),
)
