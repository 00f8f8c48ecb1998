"""Pydantic's findings, put in the user's terms."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from shiftmon.errors import ConfigError
from shiftmon.redaction import redact

Model = TypeVar("Model", bound=BaseModel)

_MOST_SHOWN = 10
_WORDING = {
    "model_type": "expected keys and values, such as {key: value}",
    "dict_type": "expected keys and values, such as {key: value}",
    "tuple_type": "expected a list, such as [a, b]",
    "string_type": "expected one value",
    "path_type": "expected a path",
    "too_long": "the list is longer than the limit of {max_length}",
}


def checked(model: type[Model], values: Any, *, context: Any = None) -> Model:
    """The validated settings, or a ConfigError with one line for each fault."""
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        raise ConfigError(redact("\n".join(_describe(error, model)))) from None


def _describe(error: ValidationError, model: type[BaseModel]) -> list[str]:
    lines: dict[str, str] = {}
    meant: set[tuple[int | str, ...]] = set()
    # A misspelt key is also a missing one, and the misspelling is the cause.
    for fault in sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden"):
        place, keys = _locate(fault["loc"], model)
        if fault["type"] == "extra_forbidden":
            meant |= {(*fault["loc"][:-1], key) for key in _nearest(str(fault["loc"][-1]), keys)}
        if not (fault["type"] == "missing" and fault["loc"] in meant):
            lines.setdefault(place, f"{place}: {_wording(fault, keys)}".removeprefix(": "))
    shown = list(lines.values())[:_MOST_SHOWN]
    return shown + [f"and {len(lines) - len(shown)} more faults"] * (len(lines) > len(shown))


def suggestion(word: str, choices: Sequence[str]) -> str:
    if near := _nearest(word, choices):
        return f"did you mean {near[0]!r}?"
    return f"choose from {', '.join(sorted(choices)[:50])}"


def _nearest(word: str, choices: Sequence[str]) -> list[str]:
    return get_close_matches(word.lower(), choices, n=1)


def _wording(fault: Mapping[str, Any], keys: Sequence[str]) -> str:
    if fault["type"] == "extra_forbidden":
        return f"unknown key; {suggestion(str(fault['loc'][-1]), keys)}"
    if fault["type"] == "missing":
        return "this key is required; add it"
    if fault["type"] in _WORDING:
        return _WORDING[fault["type"]].replace("{max_length}", str(fault.get("ctx", {}).get("max_length")))
    return fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")


def _locate(steps: Sequence[int | str], model: type[BaseModel] | None) -> tuple[str, list[str]]:
    """The place as `monitors[0].live.path`, and the keys that are allowed beside its last one."""
    place, keys = "", []
    for step in steps:
        if isinstance(step, int):
            place += f"[{step}]"
        elif model is not None:
            place += f".{step}"
            keys = list(model.model_fields)
            field = model.model_fields.get(step)
            model = _model_in(field.annotation) if field else None
    return place.removeprefix("."), keys


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
