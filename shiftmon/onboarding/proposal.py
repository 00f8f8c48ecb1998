"""The settings of a first monitor, from a look at the user's data."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import pandas as pd

from shiftmon.columns.encoder import Encoder
from shiftmon.config import MonitorConfig, SourceConfig
from shiftmon.config.values import parse_period
from shiftmon.errors import DataError
from shiftmon.monitor.windows import Calendar
from shiftmon.onboarding import guessing
from shiftmon.schema.options import Options
from shiftmon.schema.settings import checked
from shiftmon.schema.times import instant
from shiftmon.sources.cache import Cache
from shiftmon.sources.frames import merged_frame
from shiftmon.sources.roles import Roles
from shiftmon.sources.source import open_source, raise_first

SAMPLE_ROWS = 50_000
_WINDOWS = ("1h", "1d", "1w", "1mo", "3mo")
_ROWS_A_WINDOW = 500
_FEWEST_WINDOWS = 4
_MOST_WINDOWS = 400
_BASELINE_SHARE = 1 / 3


@dataclass(frozen=True)
class Proposal:
    source: SourceConfig
    options: dict[str, Any]
    """The options of `Baseline`: those that the user gave, and those proposed."""
    window: str
    baseline_end: datetime | None
    """None where the data covers too little time to hold both a baseline and windows."""
    left_out: dict[str, str]
    """The reason for each column that cannot be a feature."""
    segments: list[str]


def sample_of(source: SourceConfig, options: Options) -> pd.DataFrame:
    return _sample(source, Roles.of(options))


def _sample(source: SourceConfig, roles: Roles) -> pd.DataFrame:
    with Cache.temporary() as cache:
        return merged_frame(open_source(source, roles, cache).head(SAMPLE_ROWS), source)


def propose(source: SourceConfig, given: Options, window: str | None = None) -> Proposal:
    """`given` holds the options that the user has chosen already."""
    source, roles = _dated(source, Roles.of(given))
    frame = _sample(source, roles)
    if frame.empty:
        raise DataError(f"{source.describe()}: it has no rows; give a sample of the model's data")
    if not source.missing and (codes := guessing.guess_missing(frame)):
        source = source.model_copy(update={"missing": codes})
        frame = _sample(source, roles)
    options = _with_roles(_flat(frame), {**given.keywords(), "time": roles.time})
    encoder, _ = Encoder.fit(frame, Options.of(**options))
    first, last, rows = _extent(source, roles)
    window = window or _window(frame[roles.time], last - first, rows)
    outline = {"name": "new", "baseline": "-", "live": "-", "time": "-", "timezone": source.timezone}
    calendar = Calendar(checked(MonitorConfig, outline | {"window": window}))
    end = calendar.after(calendar.containing(first + (last - first) * _BASELINE_SHARE)).start
    segments = guessing.few_valued(_flat(frame).filter(list(encoder.features)))
    return Proposal(source, options, window, end if end <= last else None, encoder.left_out, segments)


def _dated(source: SourceConfig, roles: Roles) -> tuple[SourceConfig, Roles]:
    """The source and its roles, with the time column and the clock column that it may need."""
    time = roles.time or ("time_of_file" if source.time_from else None)
    time = time or guessing.guess_time(_flat(_sample(source, roles)), source.time_format)
    if time is None:
        raise DataError(
            f"{source.describe()}: no column holds dates or times; name one with --time, or add "
            "--time-from modified to date the rows by their file's mtime (--time-from name, by its name)"
        )
    roles = replace(roles, time=time).requiring(time=time)
    if not (source.time_of_day or source.time_from):
        clock = guessing.guess_time_of_day(_sample(source, roles), time, source.timezone)
        source = source.model_copy(update={"time_of_day": clock})
    return source, roles


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """Without lists and maps, whose roles are not guessed."""
    return frame[[name for name in frame if not isinstance(frame[name].dtype, pd.ArrowDtype)]]


def _with_roles(frame: pd.DataFrame, given: dict[str, Any]) -> dict[str, Any]:
    options = dict(given)

    def free() -> pd.DataFrame:
        taken = [options.get(role) for role in ("time", "id", "group", "label")]
        taken += [name for role in ("score", "exclude", "features") for name in options.get(role) or ()]
        return frame.drop(columns=taken, errors="ignore")

    options["id"] = options.get("id") or guessing.guess_id(free())
    options["group"] = options.get("group") or guessing.guess_group(free())
    if not options.get("score") and (score := guessing.guess_score(free())):
        options["score"] = [score]
    scores = frame.get(options["score"][0]) if options.get("score") else None
    options["label"] = options.get("label") or guessing.guess_label(free(), scores)
    return {option: value for option, value in options.items() if value is not None}


def _extent(source: SourceConfig, roles: Roles) -> tuple[datetime, datetime, int]:
    with Cache.temporary() as cache:
        rows = open_source(source, roles, cache)
        raise_first(rows.problems())
        if (span := rows.span()) is None:
            raise DataError(f"{source.describe()}: column {roles.time!r} is empty; name another with --time")
        return instant(span[0]), instant(span[1]), rows.count()[0]


def _window(times: pd.Series, span: timedelta, rows: int) -> str:
    """The shortest with enough rows, of those that are no finer than the times and leave a few windows."""
    steps = times.dropna().drop_duplicates().sort_values().diff().dropna()
    finest = steps.median() * 0.9 if len(steps) else timedelta()
    lengths = {name: parse_period(name).length for name in _WINDOWS}
    coarse = [name for name, length in lengths.items() if length >= finest] or [_WINDOWS[-1]]
    fitting = [name for name in coarse if span / lengths[name] >= _FEWEST_WINDOWS]
    for name in fitting:
        if span / lengths[name] <= min(rows / _ROWS_A_WINDOW, _MOST_WINDOWS):
            return name
    return fitting[-1] if fitting else next(name for name in coarse if name != "1h")
