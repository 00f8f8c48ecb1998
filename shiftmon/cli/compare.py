"""`shiftmon compare`: one check of two files."""

import json
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from shiftmon.cli import arguments as given
from shiftmon.cli.status import Status
from shiftmon.errors import ConfigError, DataError

if TYPE_CHECKING:
    from shiftmon.result import Result


class Shift(StrEnum):
    concept = "concept"
    covariate = "covariate"


def compare(
    baseline: given.BaselineFile,
    window: given.WindowFile,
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
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report as a page.")] = None,
    fail_on: Annotated[
        list[Shift] | None,
        typer.Option(help="Exit with 3 if this shift is detected, and with 2 if it cannot be measured."),
    ] = None,
    alpha: Annotated[float | None, typer.Option(help="The significance level.")] = None,
    min_covariate: Annotated[float | None, typer.Option(help="The least size that counts, in nats.")] = None,
    min_concept: Annotated[float | None, typer.Option(help="The least size that counts, in nats.")] = None,
    threshold: Annotated[float | None, typer.Option(help="The score at which the model says yes.")] = None,
    top_k: Annotated[list[int] | None, typer.Option(help="Also measure on the k main features.")] = None,
    method: Annotated[
        Literal["residual", "difference"] | None, typer.Option(help="difference is the thesis's estimator.")
    ] = None,
    splits: Annotated[int | None, typer.Option(help="Repeats of the difference method.")] = None,
    max_rows: Annotated[
        int | None, typer.Option(min=1000, help="Sample beyond this many rows a side.")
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
    """Compare a window with a baseline, once."""
    if Shift.concept in (fail_on or ()) and label is None:
        raise ConfigError("--fail-on concept needs a label; name its column with --label")
    result = _compared(locals())
    if html:
        _write_page(result, html)
    if as_json:
        typer.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        from shiftmon.outputs.terminal import print_result

        print_result(result)
    _exit_on(result, fail_on or [])


def _compared(arguments: Mapping[str, Any]) -> "Result":
    from shiftmon.baseline import Baseline
    from shiftmon.config.monitor import MAX_ROWS
    from shiftmon.sources.roles import Limits
    from shiftmon.sources.tables import some_files, source_at
    from shiftmon.sources.whole import read_whole

    reading, roles = given.reading_from(arguments), given.roles_from(arguments)
    limits = Limits(arguments["max_rows"] or MAX_ROWS, arguments["seed"])
    first, second = (source_at(arguments[side], reading) for side in ("baseline", "window"))
    some_files(second)  # a wrong path should not wait for the baseline to be prepared
    frame, sampling = read_whole(first, roles, limits)
    baseline = Baseline(frame, sampling=sampling, **given.options_from(arguments, frame.columns))
    del frame
    frame, sampling = read_whole(second, roles, limits, baseline.ranges, baseline.categories)
    return baseline.compare(frame, sampling=sampling)


def _write_page(result: "Result", path: Path) -> None:
    try:
        result.to_html(path)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise ConfigError(
            f"{path}: {error.strerror}; give --html a file in a folder that you may write"
        ) from None


def _exit_on(result: "Result", shifts: list[Shift]) -> None:
    estimates = {shift.value: getattr(result, shift.value) for shift in shifts}
    if any(estimate.detected for estimate in estimates.values()):
        raise typer.Exit(Status.SHIFT_FOUND)
    for shift, estimate in estimates.items():
        if estimate.status != "ok":
            raise DataError(
                f"{shift} shift could not be measured ({estimate.status}), so --fail-on cannot pass"
            )
