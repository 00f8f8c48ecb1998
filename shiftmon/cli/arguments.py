"""Arguments and options that several commands share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from shiftmon.config import Reading
    from shiftmon.sources.roles import Roles


def _column(text: str) -> Any:
    return typer.Option(metavar="COLUMN", help=text)


def _columns(text: str) -> Any:
    return typer.Option(metavar="COLUMNS", help=f"{text} Repeat the option, or separate names by commas.")


ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The YAML configuration.")]
BaselineFile = Annotated[
    str, typer.Argument(metavar="BASELINE", help="Parquet, CSV or JSON Lines: a file, folder or glob.")
]
WindowFile = Annotated[str, typer.Argument(metavar="WINDOW", help="The rows to compare with it.")]

Label = Annotated[str | None, _column("What the model predicts. Without it there is no concept shift.")]
Score = Annotated[list[str] | None, _columns("The model's output: one column, or one for each class.")]
Time = Annotated[str | None, _column("When each row happened.")]
Id = Annotated[str | None, _column("Identifies a row.")]
Group = Annotated[str | None, _column("Ties rows that depend on each other, such as a customer's.")]
Features = Annotated[list[str] | None, _columns("The features; by default, all without another role.")]
Exclude = Annotated[list[str] | None, _columns("Columns to leave out.")]
Categorical = Annotated[list[str] | None, _columns("Numbers that are codes.")]
Task = Annotated[
    Literal["binary", "multiclass", "continuous"] | None, typer.Option(help="The kind of label.")
]
Positive = Annotated[str | None, typer.Option(metavar="CLASS", help="A binary label's positive class.")]
Seed = Annotated[int, typer.Option(help="The same input and seed give the same result.")]
Timezone = Annotated[str, typer.Option(metavar="ZONE", help="The zone of times that have no offset.")]

Format = Annotated[
    Literal["parquet", "csv", "jsonl"] | None, typer.Option(help="Where the file's name does not tell.")
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="Of text files, if not UTF-8.")]
Delimiter = Annotated[str | None, typer.Option(metavar="CHARACTER", help="Between the fields of a CSV file.")]
Decimal = Annotated[str | None, typer.Option(metavar="MARK", help="',' for numbers such as 2,5.")]
Thousands = Annotated[str | None, typer.Option(metavar="MARK", help="',' for numbers such as 1,250.75.")]
SkipRows = Annotated[int | None, typer.Option(metavar="N", help="Lines above the header of a CSV file.")]
Missing = Annotated[
    list[str] | None, typer.Option(metavar="CODE", help="A code for a missing value, such as -200.")
]
TimeFormat = Annotated[
    str | None, typer.Option(metavar="FORMAT", help="Such as %d/%m/%Y or epoch_ms, where it is ambiguous.")
]
TimeOfDay = Annotated[str | None, _column("The hour or clock time, where --time holds only the date.")]
TimeFrom = Annotated[
    Literal["name", "modified"] | None, typer.Option(help="Date the rows by their file, if no column does.")
]


def reading_from(given: Mapping[str, Any]) -> "Reading":
    """The settings for reading files, out of a command's arguments by name."""
    from shiftmon.config import Reading
    from shiftmon.schema.settings import checked

    return checked(Reading, {key: given[key] for key in Reading.model_fields if given.get(key) is not None})


def roles_from(given: Mapping[str, Any]) -> "Roles":
    """What the readers need to know, out of a command's arguments by name."""
    from shiftmon.schema.options import Options
    from shiftmon.sources.roles import Roles, present

    def either_way(option: str) -> tuple[str, ...]:
        words = given.get(option) or []
        return (*words, *(column_names(words, []) or ()))

    return Roles(
        time=given.get("time"),
        id=given.get("id"),
        label=given.get("label"),
        timezone=Options.of(timezone=given.get("timezone")).timezone,
        codes=present(given.get("group"), *either_way("categorical")),
        named=either_way("features"),
        unused=either_way("exclude"),
    )


def options_from(given: Mapping[str, Any], columns: Iterable[Any]) -> dict[str, Any]:
    """The options of `Baseline` among a command's arguments."""
    from shiftmon.schema.options import Options

    names = [str(column) for column in columns]
    options = {option: given.get(option) for option in Options.model_fields}
    for option in ("score", "features", "exclude", "categorical"):
        options[option] = column_names(options[option], names)
    return {
        option: value
        for option, value in options.items()
        if value is not None and option not in ("decimal", "thousands", "missing")
    }


def column_names(words: list[str] | None, columns: list[str]) -> list[str] | None:
    """Split `a,b` into two names, unless one of `columns` has that very name."""
    if not words:
        return None
    return [
        name.strip() for word in words for name in ([word] if word in columns else word.split(",")) if name
    ]
