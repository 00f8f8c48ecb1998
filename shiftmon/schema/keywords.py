"""A misspelt keyword of a public function gets the same message as a misspelt setting."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

from shiftmon.errors import ConfigError
from shiftmon.schema.names import suggestion

_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


def checks_keywords(function: Callable[_Arguments, _Returned]) -> Callable[_Arguments, _Returned]:
    """An unknown keyword raises ConfigError, with the name that was probably meant."""
    known = [name for name in signature(function).parameters if name != "self"]

    @wraps(function)
    def checked(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Returned:
        if faults := [
            f"{name}: unknown key; {suggestion(name, known)}" for name in kwargs if name not in known
        ]:
            raise ConfigError("\n".join(faults))
        return function(*args, **kwargs)

    return checked
