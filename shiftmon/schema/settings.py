"""The base of all settings, and pydantic's findings put in the user's terms."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeVar, get_args
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from shiftmon.errors import ConfigError
from shiftmon.redaction import redact
from shiftmon.schema.names import nearest, suggestion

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


class Section(BaseModel):
    # An input that fails validation may be a URL that holds a password.
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


def as_list(value: Any) -> Any:
    return tuple(value) if _is_many(value) and not isinstance(value, Mapping) else (value,)


def _is_many(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ConfigError(f"{name!r} is not a time zone; use a name such as UTC or Europe/Berlin") from None
    return name


# A pandas column may be named by a number, and a class may be True.
Name = Annotated[str, BeforeValidator(lambda value: value if _is_many(value) else str(value))]
Names = Annotated[
    tuple[Name, ...], BeforeValidator(as_list), AfterValidator(lambda names: tuple(dict.fromkeys(names)))
]
Zone = Annotated[str, AfterValidator(_known_zone)]


def checked(model: type[Model], values: Any, *, context: Any = None) -> Model:
    """The validated settings, or a ConfigError with one line for each fault."""
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        raise ConfigError(redact("\n".join(_describe(error, model)))) from None


def _describe(error: ValidationError, model: type[BaseModel]) -> list[str]:
    lines: dict[str, str] = {}
    meant: set[tuple[int | str | None, ...]] = set()
    # A misspelt key is also a missing one, and the misspelling is the cause.
    for fault in sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden"):
        place, keys = _locate(fault["loc"], model)
        if fault["type"] == "extra_forbidden":
            meant.add((*fault["loc"][:-1], nearest(str(fault["loc"][-1]), keys)))
        if not (fault["type"] == "missing" and fault["loc"] in meant):
            lines.setdefault(place, f"{place}: {_wording(fault, keys)}".removeprefix(": "))
    shown = list(lines.values())[:_MOST_SHOWN]
    return shown + [f"and {len(lines) - len(shown)} more faults"] * (len(lines) > len(shown))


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
