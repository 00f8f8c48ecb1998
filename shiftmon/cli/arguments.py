"""Arguments that several commands share. The flags for options and for reading come from their models."""

from collections.abc import Callable, Collection, Mapping
from inspect import Parameter, signature
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from shiftmon.config.sources import Reading
from shiftmon.schema.options import MANY_COLUMNS, ONE_COLUMN, Options
from shiftmon.schema.settings import checked

Command = TypeVar("Command", bound=Callable[..., None])

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML configuration.")]
BaselineFile = Annotated[
    str, typer.Argument(metavar="BASELINE", help="Parquet, CSV, JSON or Excel: a file, folder or glob.")
]
WindowFile = Annotated[str, typer.Argument(metavar="WINDOW", help="The rows to compare with it.")]


def with_settings(command: Command) -> Command:
    """Give the command a flag for each option and each setting for reading, in place of its `**settings`."""
    own = signature(command)
    fields = Options.model_fields | Reading.model_fields
    order = sorted(fields, key=lambda name: name in Reading.model_fields)
    flags = [
        Parameter(n, Parameter.KEYWORD_ONLY, default=None, annotation=_flag(n, fields[n])) for n in order
    ]
    parameters = [*list(own.parameters.values())[:-1], *flags]
    command.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def reading_from(settings: Mapping[str, Any]) -> Reading:
    return checked(Reading, {key: settings[key] for key in Reading.model_fields if settings[key] is not None})


def options_from(settings: Mapping[str, Any], columns: Collection[str] | None = None) -> Options:
    """`--exclude a,b` names two columns, unless one has that very name. Until `columns` tell, it is both."""

    def names(word: str) -> list[str]:
        parts = [part.strip() for part in word.split(",") if part]
        return [word, *parts] if columns is None else [word] if word in columns else parts

    lists = {role: [name for word in settings[role] or () for name in names(word)] for role in MANY_COLUMNS}
    return Options.among({**settings, **lists})


def _flag(name: str, field: FieldInfo) -> Any:
    text, metavar = str(field.description), None
    if name in MANY_COLUMNS:
        text, metavar = f"{text} Repeat the flag, or separate names by commas.", "COLUMNS"
    elif name in ONE_COLUMN:
        metavar = "COLUMN"
    if field.default not in (None, ()):
        text += f" By default {field.default}."
    return Annotated[_plain_type(field.annotation) | None, typer.Option(metavar=metavar, help=text)]


def _plain_type(annotation: Any) -> Any:
    """Without None and without validators, and with a list for a tuple, as Typer wants it."""
    origin, parts = get_origin(annotation), [part for part in get_args(annotation) if part is not NoneType]
    if origin is tuple:
        return list[_plain_type(parts[0])]  # type: ignore[misc]
    if origin is Literal:
        return annotation if all(part.isalpha() for part in parts) else str
    return _plain_type(parts[0]) if origin in (Annotated, Union, UnionType) else annotation
