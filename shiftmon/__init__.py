"""Measure covariate and concept shift between a baseline and a window of a model's data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shiftmon import ratios
    from shiftmon.adapting import adapt
    from shiftmon.baseline import Baseline
    from shiftmon.comparing import compare
    from shiftmon.errors import ConfigError, DataError, ShiftmonError
    from shiftmon.figures import Estimate
    from shiftmon.result import Result

__all__ = [
    "Baseline",
    "ConfigError",
    "DataError",
    "Estimate",
    "Result",
    "ShiftmonError",
    "adapt",
    "compare",
    "ratios",
]

_HOMES = {
    "Baseline": "baseline",
    "ConfigError": "errors",
    "DataError": "errors",
    "Estimate": "figures",
    "Result": "result",
    "ShiftmonError": "errors",
    "adapt": "adapting",
    "compare": "comparing",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `shiftmon --help` loads neither NumPy nor pandas.
    if name == "ratios":
        return import_module("shiftmon.ratios")
    if name in _HOMES:
        return getattr(import_module(f"shiftmon.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'shiftmon' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
