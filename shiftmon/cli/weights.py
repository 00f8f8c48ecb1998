"""`shiftmon weights`: a training weight for each row of the baseline."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from shiftmon.cli import arguments as given
from shiftmon.errors import ConfigError

if TYPE_CHECKING:
    from shiftmon.adapting import Weights


def weights(
    baseline: given.BaselineFile,
    window: given.WindowFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write them: .csv or .parquet.")],
    label: given.Label = None,
    score: given.Score = None,
    time: given.Time = None,
    id: given.Id = None,
    group: given.Group = None,
    features: given.Features = None,
    exclude: given.Exclude = None,
    categorical: given.Categorical = None,
    task: given.Task = None,
    positive: given.Positive = None,
    seed: given.Seed = 0,
    representation: Annotated[
        Literal["selected", "prediction", "all"] | None,
        typer.Option(help="What to weight on; by default it is chosen from the data."),
    ] = None,
    target_ess: Annotated[
        float | None, typer.Option(help="Flatten until this share of the rows is effective; 0.5 by default.")
    ] = None,
    timezone: given.Timezone = "UTC",
    time_format: given.TimeFormat = None,
    time_of_day: given.TimeOfDay = None,
    format: given.Format = None,
    encoding: given.Encoding = None,
    delimiter: given.Delimiter = None,
    decimal: given.Decimal = None,
    thousands: given.Thousands = None,
    skip_rows: given.SkipRows = None,
    missing: given.Missing = None,
) -> None:
    """Write importance weights for retraining: one for each baseline row, in the file's order."""
    if out.resolve() in (Path(baseline).resolve(), Path(window).resolve()):
        raise ConfigError(f"{out} is one of the inputs; give --out another file")
    if out.is_dir() or not out.parent.is_dir():
        raise ConfigError(f"{out} cannot be written; give --out a file in a folder that exists")
    found = _weighed(locals())
    found.save(out)
    typer.echo(found.message)
    typer.echo(f"Features: {', '.join(map(repr, found.features))}")
    typer.echo(f"Wrote {len(found.values):,} weights to {out}")


def _weighed(arguments: Mapping[str, Any]) -> "Weights":
    from shiftmon.adapting import file_format, weigh
    from shiftmon.baseline import Baseline
    from shiftmon.sources.tables import read_table

    file_format(arguments["out"])
    reading, roles = given.reading_from(arguments), given.roles_from(arguments)
    first, second = (read_table(arguments[side], reading, roles) for side in ("baseline", "window"))
    chosen = {
        name: arguments[name] for name in ("representation", "target_ess") if arguments[name] is not None
    }
    return weigh(Baseline(first, **given.options_from(arguments, first.columns)), second, **chosen)
