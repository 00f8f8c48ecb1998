"""What a reader needs to know about the columns' roles."""

from collections.abc import Iterable
from dataclasses import dataclass

from shiftmon.config import MonitorConfig
from shiftmon.schema.names import fold
from shiftmon.schema.options import Options

MAX_CELLS = 60_000_000
_CALENDAR_KEYS = {"year", "quarter", "month", "week", "day", "hour", "minute", "date", "dt", "ds"}


@dataclass(frozen=True)
class Roles:
    time: str | None = None
    id: str | None = None
    label: str | None = None
    timezone: str = "UTC"
    codes: tuple[str, ...] = ()
    """Columns whose text stands as written: NA is a region there, and 1,2 is no number."""
    named: tuple[str, ...] = ()
    """Other columns that the settings ask for."""
    unused: tuple[str, ...] = ()
    required: tuple[tuple[str, str], ...] = ()
    """The setting and the column, for each column that every file must have."""
    narrow: bool = False
    """Keep only the time, the id and the label."""
    binary: bool = False

    @staticmethod
    def of(options: Options) -> "Roles":
        return Roles(
            time=options.time,
            id=options.id,
            label=options.label,
            timezone=options.timezone,
            codes=present(options.group, *options.categorical),
            named=options.features,
            unused=options.exclude,
            binary=options.binary,
        )

    def is_code(self, column: str) -> bool:
        return fold(column) in map(fold, present(self.id, *self.codes))

    @property
    def keys(self) -> tuple[str, ...]:
        return present(self.time, self.id, self.label)


@dataclass(frozen=True)
class Limits:
    max_rows: int
    seed: int = 0
    segments: tuple[str, ...] = ()


def live_roles(monitor: MonitorConfig, *, dated: bool = True) -> Roles:
    """For the live source, or with `dated=False` for a baseline, which may do without times."""
    required = [("time", monitor.time), ("id", monitor.id if monitor.labels else None)] if dated else []
    return Roles(
        time=monitor.time,
        id=monitor.id,
        label=monitor.label,
        timezone=monitor.timezone,
        codes=present(monitor.group, *monitor.segments, *monitor.categorical),
        named=monitor.features or (),
        unused=monitor.exclude or (),
        binary=monitor.binary,
        required=tuple((setting, name) for setting, name in required if name),
    )


def label_roles(monitor: MonitorConfig) -> Roles:
    labels = monitor.labels
    assert labels is not None
    # A list of events needs no label column: being listed is the label.
    label = monitor.label if labels.absent is None else None
    required = [("id", monitor.id), ("label", label), ("labels.arrived", labels.arrived)]
    return Roles(
        time=labels.arrived,
        id=monitor.id,
        label=monitor.label,
        timezone=monitor.timezone,
        required=tuple((setting, name) for setting, name in required if name),
        narrow=True,
    )


def present(*names: str | None) -> tuple[str, ...]:
    return tuple(name for name in names if name is not None)


def calendar_folders(partitions: Iterable[str], roles: Roles) -> list[str]:
    """Hive keys such as day=14 file the rows. As features they would tell every window from its baseline."""
    asked_for = {fold(name) for name in (*roles.keys, *roles.codes, *roles.named)}
    return [key for key in dict.fromkeys(partitions) if fold(key) in _CALENDAR_KEYS - asked_for]


def sample_size(max_rows: int, columns: int) -> int:
    """Wide rows are sampled sooner, so that a sample takes under a gigabyte."""
    return min(max_rows, max(MAX_CELLS // max(columns, 1), 5000))
