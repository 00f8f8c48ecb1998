"""`shiftmon backtest`: learn what a monitor pages for before trusting its silence."""

import logging
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from shiftmon.cli.arguments import ConfigFile
from shiftmon.cli.status import ExitStatus
from shiftmon.errors import ConfigError
from shiftmon.formatting import printable

_SECONDS_BETWEEN_LINES = 3


def backtest(
    config: ConfigFile,
    monitor: Annotated[str | None, typer.Option(metavar="NAME", help="Only this monitor.")] = None,
    windows: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many windows a planted failure lasts.")
    ] = 3,
    wants_json: Annotated[bool, typer.Option("--json", help="Print it as JSON, with every trial.")] = False,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write it as a page.")] = None,
) -> None:
    """Replay the history, then plant failures in it: what would have paged, and what would be missed."""
    from shiftmon.config import load_config

    settings = load_config(config)
    monitors = [settings.monitor(monitor)] if monitor else settings.monitors
    if html and not html.parent.is_dir():
        raise ConfigError(f"cannot write {html}: no such folder; give --html another path")

    from rich.console import Console

    from shiftmon.backtest import output
    from shiftmon.backtest.running import run_backtest

    logging.getLogger("shiftmon").addHandler(logging.NullHandler())  # The replay's incidents are no news.
    now, found = datetime.now(UTC), []
    for each in monitors:
        found.append(result := run_backtest(settings, each, now, windows, _Progress(each.name)))
        if result.error:
            typer.echo(f"error: {each.name}: {printable(result.error)}", err=True)
        elif not wants_json:
            output.print_backtest(result, Console(highlight=False))
    if wants_json:
        typer.echo(output.as_json(found))
    if html:
        try:
            html.write_text(output.as_page(found), encoding="utf-8")
        except OSError as error:
            raise ConfigError(f"cannot write {html}: {error.strerror}; give --html another path") from None
        typer.echo(f"Wrote {html}", err=True)
    if any(result.error for result in found):
        raise typer.Exit(ExitStatus.BAD_INPUT)


class _Progress:
    """Whole lines on standard error, so that a pipeline's log shows them too."""

    def __init__(self, monitor: str) -> None:
        self._monitor, self._doing, self._last = monitor, "", 0.0

    def __call__(self, doing: str, done: int, total: int) -> None:
        if doing != self._doing or done == total or time.monotonic() > self._last + _SECONDS_BETWEEN_LINES:
            self._doing, self._last = doing, time.monotonic()
            typer.echo(f"{self._monitor}: {doing}, {done} of {total}", err=True)
