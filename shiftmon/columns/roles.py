"""Which column plays which part."""

from dataclasses import replace

from shiftmon.columns.names import find_column, fold
from shiftmon.columns.options import Options
from shiftmon.errors import ConfigError


def resolved(options: Options, columns: list[str]) -> Options:
    """The options, with every column under the name that the data gives it."""
    known = set(columns)

    def find(name: str, setting: str) -> str:
        return name if name in known else find_column(name, columns, setting)

    one = {s: find(name, s) for s in ("label", "time", "id", "group") if (name := getattr(options, s))}
    lists = ("score", "features", "exclude", "categorical")
    many = {s: tuple(find(name, s) for name in getattr(options, s)) for s in lists}
    options = replace(options, **one, **many)  # type: ignore[arg-type]
    for name in (options.label, *options.score):
        if name is not None and role_columns(options).count(name) > 1:
            raise ConfigError(
                f"Column {name!r} is named for two roles. The label and the score need their own."
            )
    if options.label in options.features:
        raise ConfigError(f"The label {options.label!r} is also listed in `features`. Remove it there.")
    return options


def role_columns(options: Options) -> list[str]:
    return [name for name in (options.label, *options.score, options.time, options.id, options.group) if name]


def candidates(options: Options, columns: list[str]) -> list[str]:
    """The columns that may be features, in an order that does not depend on the data's."""
    names = set(options.features) or set(columns) - set(role_columns(options))
    return sorted(names - set(options.exclude), key=lambda name: (fold(name), name))
