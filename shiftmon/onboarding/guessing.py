"""Which column plays which role, by its name and its values. Where that is unclear, no role is proposed."""

import pandas as pd

from shiftmon.errors import DataError
from shiftmon.schema.limits import FEWEST_TO_NAME
from shiftmon.schema.names import ID_WORDS, TIME_WORDS, words
from shiftmon.schema.times import AmbiguousTimes, parse_times, time_of_day

_AFTERWARDS = {"label", "labelled", "labeled", "updated", "last", "birth", "dob", "arrived", "closed", "end"}
_CLOCK_NAMES = {"hour", "hr", "time", "time_of_day"}
_LABEL_NAMES = {"label", "target", "y", "y_true", "class", "outcome", "actual", "truth", "ground_truth"}
_LABEL_WORDS = {
    "label",
    "target",
    "outcome",
    "default",
    "defaulted",
    "charged",
    "chargeback",
    "churn",
    "churned",
    "fraud",
    "clicked",
    "converted",
}
_SCORE_WORDS = {"pred", "predicted", "prediction", "prob", "proba", "probability", "yhat", "hat"}
_MISSING_CODES = (-99, -200, -999, -9999, -99999, -999999)


def guess_time(frame: pd.DataFrame, time_format: str | None) -> str | None:
    """The fullest column of times, and of those the one that sounds most like the prediction's moment."""
    found = [name for name in frame if _holds_times(frame[name], name, time_format)]

    def rank(name: str) -> tuple[bool, bool, bool]:
        return (
            frame[name].isna().mean() > 0.001,
            bool(_words(name) & _AFTERWARDS),
            not _words(name) & TIME_WORDS,
        )

    return min(found, key=rank, default=None)


def guess_time_of_day(frame: pd.DataFrame, time: str, timezone: str) -> str | None:
    local = frame[time].dropna().dt.tz_convert(timezone)
    if (local != local.dt.normalize()).any():
        return None
    named = (name for name in frame if name != time and name.lower() in _CLOCK_NAMES)
    return next((name for name in named if None not in map(time_of_day, frame[name].dropna().unique())), None)


def guess_score(frame: pd.DataFrame) -> str | None:
    """A credit score of 300 to 850 is an input, so a "score" must look like a probability."""
    numbers = frame.select_dtypes("number")
    chances = [
        name for name in numbers if numbers[name].dropna().between(0, 1).all() and numbers[name].nunique() > 2
    ]
    found = [name for name in chances if _words(name) & {*_SCORE_WORDS, "score", "p"}]
    found = found or [name for name in numbers if _words(name) & _SCORE_WORDS]
    return found[0] if len(found) == 1 else None


def guess_label(frame: pd.DataFrame, score: pd.Series | None) -> str | None:
    frame = frame.select_dtypes(exclude=["datetime", "datetimetz"])
    names = [name for name in frame if not _words(name) & {*_SCORE_WORDS, *TIME_WORDS, *ID_WORDS}]
    binary = [name for name in names if frame[name].nunique() == 2]
    for found in (
        [name for name in names if name.lower() in _LABEL_NAMES],
        [name for name in binary if _words(name) & _LABEL_WORDS],
        [name for name in binary if score is not None and _words(name) & (_words(str(score.name)) - {"p"})],
    ):
        if len(found) == 1:
            return found[0]
    return binary[0] if len(binary) == 1 and (score is not None or binary[0] == names[-1]) else None


def guess_id(frame: pd.DataFrame) -> str | None:
    return next((name for name in _ids(frame) if frame[name].is_unique), None)


def guess_group(frame: pd.DataFrame) -> str | None:
    """An id that comes back, such as a customer's. With few values it is rather a category."""
    repeated = [name for name in _ids(frame) if 300 < frame[name].nunique() < 0.9 * frame[name].count()]
    return repeated[0] if len(repeated) == 1 else None


def guess_missing(frame: pd.DataFrame) -> tuple[str, ...]:
    """Codes such as -200 that many rows share, and that lie far below all else wherever they occur."""
    columns = [values for _, values in frame.select_dtypes("number").items()]

    def is_code(code: int) -> bool:
        holding = [values for values in columns if (values == code).any()]
        apart = all(not values.between(2 * code, code / 2)[values != code].any() for values in holding)
        return apart and any((values == code).sum() >= FEWEST_TO_NAME for values in holding)

    return tuple(str(code) for code in _MISSING_CODES if is_code(code))


def few_valued(frame: pd.DataFrame) -> list[str]:
    """Columns that could make segments."""
    return [name for name in frame if frame[name].dtype.kind == "O" and 2 <= frame[name].nunique() <= 12]


def _ids(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if _words(name) & ID_WORDS]


def _holds_times(values: pd.Series, name: str, time_format: str | None) -> bool:
    values = values.dropna()
    numeric = values.dtype.kind in "biuf"
    if values.empty or (numeric and not _words(name) & TIME_WORDS):
        return False
    try:
        parse_times(values.iloc[:1000], column=name, time_format=time_format)
    except AmbiguousTimes:
        return True
    except DataError:
        return False
    return True


def _words(name: str) -> set[str]:
    return set(words(name))
