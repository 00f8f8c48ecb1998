"""`shiftmon weights`: a training weight for each row of the baseline."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from shiftmon.cli import arguments as given
from shiftmon.errors import ConfigError


@given.with_settings
def weights(
    baseline: given.BaselineFile,
    window: given.WindowFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write them: .csv or .parquet.")],
    representation: Annotated[
        Literal["selected", "prediction", "all"] | None,
        typer.Option(help="What to weight on; by default it is chosen from the data."),
    ] = None,
    target_ess: Annotated[
        float | None, typer.Option(help="Flatten until this share of the rows is effective; 0.5 by default.")
    ] = None,
    **settings: Any,
) -> None:
    """Write importance weights for retraining: one for each baseline row, in the file's order."""
    if out.resolve() in (Path(baseline).resolve(), Path(window).resolve()):
        raise ConfigError(f"{out} is one of the inputs; give --out another file")
    if out.is_dir() or not out.parent.is_dir():
        raise ConfigError(f"{out} cannot be written; give --out a file in a folder that exists")

    from shiftmon.adapting import TARGET_ESS, file_format, weigh
    from shiftmon.baseline import Baseline
    from shiftmon.sources.tables import read_files, source_at

    file_format(out)
    reading, options, hints = given.reading_from(settings), given.options_from(settings), dict[str, str]()
    rows, _ = read_files(source_at(baseline, reading), options, hints=hints)
    prepared = Baseline(rows, **given.options_from(settings, rows.columns).keywords())
    rows, _ = read_files(source_at(window, reading), options, baseline=prepared, hints=hints)
    target_ess = TARGET_ESS if target_ess is None else target_ess
    found = weigh(prepared, rows, representation=representation, target_ess=target_ess)
    found.save(out)
    typer.echo(found.message)
    typer.echo(f"Features: {', '.join(map(repr, found.features))}")
    typer.echo(f"Wrote {len(found.values):,} weights to {out}")
