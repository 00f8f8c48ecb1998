"""`shiftmon compare`: one check of two files."""

import json
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shiftmon.cli import arguments as given
from shiftmon.cli.status import ExitStatus
from shiftmon.config.monitor import MAX_ROWS
from shiftmon.errors import ConfigError, DataError

if TYPE_CHECKING:
    from shiftmon.result import Result


class Gate(StrEnum):
    concept = "concept"
    covariate = "covariate"
    failure = "failure"


@given.with_settings
def compare(
    baseline: given.BaselineFile,
    window: given.WindowFile,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report as a page.")] = None,
    fail_on: Annotated[
        list[Gate] | None,
        typer.Option(
            help="Exit with 3 if this, or any model or input failure, is found; 2 if it is not measured."
        ),
    ] = None,
    max_rows: Annotated[
        int | None, typer.Option(min=1000, help="Sample beyond this many rows a side.")
    ] = None,
    **settings: Any,
) -> None:
    """Compare a window with a baseline, once."""
    if Gate.concept in (fail_on or ()) and settings["label"] is None:
        raise ConfigError("--fail-on concept needs a label; name its column with --label")
    result = _compared(baseline, window, max_rows or MAX_ROWS, settings)
    if html:
        _write_page(result, html)
    if as_json:
        typer.echo(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        from shiftmon.outputs.terminal import print_result

        print_result(result)
    _exit_on(result, fail_on or [])


def _compared(first: str, second: str, max_rows: int, settings: Mapping[str, Any]) -> "Result":
    from shiftmon.baseline import Baseline
    from shiftmon.sources.files.listing import some_files
    from shiftmon.sources.tables import read_files, source_at

    reading, options, hints = given.reading_from(settings), given.options_from(settings), dict[str, str]()
    window = source_at(second, reading)
    some_files(window)  # a wrong path should not wait for the baseline to be prepared
    frame, sampling = read_files(source_at(first, reading), options, max_rows, hints=hints)
    baseline = Baseline(frame, sampling=sampling, **given.options_from(settings, frame.columns).keywords())
    del frame
    frame, sampling = read_files(window, options, max_rows, baseline, hints)
    return baseline.compare(frame, sampling=sampling)


def _write_page(result: "Result", path: Path) -> None:
    try:
        result.to_html(path)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise ConfigError(
            f"{path}: {error.strerror}; give --html a file in a folder that you may write"
        ) from None


def _exit_on(result: "Result", gates: list[Gate]) -> None:
    from shiftmon.figures import BLIND_SPOTS
    from shiftmon.report import causes

    if not gates:
        return
    estimates = {gate.value: getattr(result, gate.value) for gate in gates if gate != Gate.failure}
    # A loss that concept shift explains must not close a gate on covariate shift alone.
    failed = causes.failure(result) or (Gate.failure in gates and result.loss and result.loss.detected)
    if failed or any(estimate.detected for estimate in estimates.values()):
        raise typer.Exit(ExitStatus.SHIFT_FOUND)
    for shift, estimate in estimates.items():
        if estimate.status != "ok":
            raise DataError(
                f"{shift} shift could not be measured ({estimate.status}), so --fail-on cannot pass"
            )
    if Gate.failure in gates and (unjudged := causes.unjudged(result)):
        raise DataError(f"{unjudged} could not be judged on these rows and labels, so --fail-on cannot pass")
    for note in result.notes:
        if note.code in BLIND_SPOTS:
            raise DataError(f"--fail-on cannot pass, because a shift could go unseen. {note.message}")
