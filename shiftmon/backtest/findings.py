"""What a backtest found. These fields are also its JSON."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from shiftmon.records import Alert

Basis = Literal["live", "baseline", "dealt"]
"""The rows of the windows: the live ones, the baseline's newest, or the baseline's dealt at random."""
Outcome = Literal["caught", "sometimes", "missed", "not_tried"]


@dataclass(frozen=True)
class Remark:
    subject: str
    level: Literal["ok", "warning", "error"]
    message: str


@dataclass(frozen=True)
class Page:
    alert: Alert
    segment: str | None
    sent: datetime
    """When the window fell due or, for an alert that needs labels, when they were mature."""
    opened: datetime
    closed: datetime | None
    summary: str


@dataclass(frozen=True)
class ReplayedWindow:
    start: datetime
    end: datetime
    rows: int
    state: Literal["critical", "warning", "quiet", "unjudged"]
    """The gravest incident that holds it. Without one, unjudged if a shift could not be measured."""


@dataclass(frozen=True)
class Trial:
    """One size of one failure, from one onset."""

    size: float
    onset: datetime
    windows: int
    """Until it paged, the first included. Where it did not, how many it lasted."""
    alert: Alert | None = None
    summary: str | None = None


@dataclass(frozen=True)
class Sensitivity:
    """How one kind of failure fared."""

    kind: str
    description: str
    outcome: Outcome
    """caught: some size paged at every onset. sometimes: the largest paged at only some. missed: at none."""
    size: float | None = None
    """The smallest that was caught, or else the largest that was planted."""
    size_in_words: str | None = None
    trials: tuple[Trial, ...] = ()
    """All that the search made."""
    why_not_tried: str | None = None

    @property
    def deciding(self) -> list[Trial]:
        """One for each onset."""
        return [trial for trial in self.trials if trial.size == self.size]


@dataclass(frozen=True)
class Backtest:
    monitor: str
    seed: int
    error: str | None = None
    """Why nothing could be replayed."""
    replayed: Basis | None = None
    windows: tuple[ReplayedWindow, ...] = ()
    pages: tuple[Page, ...] = ()
    planted_in: Basis | None = None
    onsets: tuple[datetime, ...] = ()
    failures: tuple[Sensitivity, ...] = ()
    outlook: tuple[Remark, ...] = ()
    """As `shiftmon check` gives it."""
    caveats: tuple[str, ...] = ()
