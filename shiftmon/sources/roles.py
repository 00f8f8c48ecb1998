"""What a reader needs to know of the options. Other options can change without a file being read again."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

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
    codes: tuple[str, ...] = ()
    """`Options.code_columns`, and those that make segments."""
    only: tuple[str, ...] = ()
    """All columns that are used, where the options list the features."""
    excluded: tuple[str, ...] = ()
    required: tuple[tuple[str, str], ...] = ()
    """The setting and the column, for each column that every file must have."""
    binary: bool = False
    steps: bool = False
    """The time only orders the rows, so it may be a small number such as a batch's."""
    labels_only: bool = False
    """Keep only the time, the id and the label."""

    @staticmethod
    def of(options: Options, segments: Iterable[str] = ()) -> "Roles":
        return Roles(
            time=options.time,
            id=options.id,
            label=options.label,
            codes=(*options.code_columns, *segments),
            only=(*options.features, *options.role_columns) if options.features else (),
            excluded=options.exclude,
            binary=options.binary,
        )

    def requiring(self, **columns: str | None) -> "Roles":
        return replace(self, required=tuple((setting, name) for setting, name in columns.items() if name))

    @property
    def keys(self) -> tuple[str, ...]:
        return tuple(name for name in (self.time, self.id, self.label) if name is not None)

    def is_code(self, column: str) -> bool:
        return _among(column, self.codes)

    def is_used(self, column: str) -> bool:
        return not _among(column, self.excluded) and (not self.only or _among(column, self.only))

    def calendar_folders(self, folders: Iterable[str]) -> list[str]:
        """Hive keys such as day=14 file the rows. As features they would tell any window from a baseline."""
        asked_for = {fold(name) for name in (*self.keys, *self.codes, *self.only)}
        return [key for key in dict.fromkeys(folders) if fold(key) in _CALENDAR_KEYS - asked_for]


@dataclass(frozen=True)
class Limits:
    max_rows: int
    seed: int = 0
    segments: tuple[str, ...] = ()

    def sample_size(self, columns: int) -> int:
        """Wide rows are sampled sooner, so that a sample takes under a gigabyte."""
        return min(self.max_rows, max(MAX_CELLS // max(columns, 1), 5000))


def label_roles(monitor: MonitorConfig) -> Roles:
    labels = monitor.labels
    assert labels is not None and monitor.id is not None
    roles = Roles(labels.arrived, monitor.id, monitor.label, codes=(monitor.id,), labels_only=True)
    # A list of events needs no label column: being listed is the label.
    label = monitor.label if labels.absent is None else None
    return roles.requiring(id=monitor.id, label=label, **{"labels.arrived": labels.arrived})


def _among(column: str, names: tuple[str, ...]) -> bool:
    return fold(column) in _folded(names)


@lru_cache(maxsize=16)
def _folded(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(fold, names))
