"""The options that `compare`, `Baseline`, the commands and the configuration share."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo

from shiftmon.errors import ConfigError
from shiftmon.result import Task

Method = Literal["residual", "difference"]


@dataclass(frozen=True)
class Options:
    """docs/library.md describes each one. A single name may stand for a list of one."""

    label: str | None = None
    score: tuple[str, ...] = ()
    time: str | None = None
    id: str | None = None
    group: str | None = None
    features: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    task: Task | None = None
    positive: str | None = None
    threshold: float | None = None
    seed: int = 0
    time_format: str | None = None
    timezone: str = "UTC"
    alpha: float = 0.01
    min_covariate: float = 0.05
    min_concept: float | None = None
    method: Method = "residual"
    splits: int = 10
    top_k: tuple[int, ...] = ()

    @classmethod
    def of(cls, **given: Any) -> "Options":
        """Options from keyword arguments, where None stands for the default."""
        known = [option.name for option in fields(cls)]
        for name in given.keys() - known:
            near = get_close_matches(name, known, n=1)
            hint = f"Did you mean `{near[0]}`?" if near else f"The options are {', '.join(known)}."
            raise ConfigError(f"There is no option `{name}`. {hint}")
        return cls(**{name: value for name, value in given.items() if value is not None})

    def __post_init__(self) -> None:
        for name in ("label", "time", "id", "group", "positive"):
            self._set(name, _one_name(name, getattr(self, name)))
        for name in ("score", "features", "exclude", "categorical"):
            self._set(name, tuple(dict.fromkeys(map(str, _as_list(getattr(self, name))))))
        self._set("top_k", tuple(sorted({_whole("top_k", k, 0) for k in _as_list(self.top_k)} - {0})))
        self._set("seed", _whole("seed", self.seed, 0))
        self._set("splits", _whole("splits", self.splits, 1))
        _check_choice("task", self.task, (None, *get_args(Task)))
        _check_choice("method", self.method, get_args(Method))
        self._check_numbers()
        self._check_timezone()
        for name in ("task", "positive"):
            if getattr(self, name) is not None and self.label is None:
                raise ConfigError(f"`{name}` describes the label, so set `label` too.")

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)

    def _check_numbers(self) -> None:
        if not isinstance(self.alpha, Real) or not 0 < self.alpha < 1:
            raise ConfigError(f"`alpha` must lie between 0 and 1, not {self.alpha!r}.")
        for name in ("min_covariate", "min_concept"):
            nats = getattr(self, name)
            if nats is not None and not (isinstance(nats, Real) and 0 <= float(nats) < float("inf")):
                raise ConfigError(f"`{name}` must be a number of nats, 0 or more, not {nats!r}.")
        cut = self.threshold
        if cut is not None and not (isinstance(cut, Real) and abs(cut) < float("inf")):
            raise ConfigError(f"`threshold` must be a number, not {cut!r}.")

    def _check_timezone(self) -> None:
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, TypeError, OSError):
            raise ConfigError(
                f"`timezone` {self.timezone!r} is unknown. Use a name such as UTC or Europe/Berlin."
            ) from None


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _one_name(option: str, value: Any) -> str | None:
    if isinstance(value, Iterable) and not isinstance(value, str):
        raise ConfigError(f"`{option}` takes one name, not a {type(value).__name__}.")
    return None if value is None else str(value)


def _whole(option: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) < 2**31:
        raise ConfigError(f"`{option}` must be a whole number from {least} to 2³¹ − 1, not {value!r}.")
    return int(value)


def _check_choice(option: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ConfigError(f"`{option}` must be one of {', '.join(filter(None, choices))}, not {value!r}.")
