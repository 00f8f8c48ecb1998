"""`shiftmon run`"""

from pathlib import Path
from typing import Annotated

import typer

from shiftmon.cli.status import ExitStatus


def run(
    config: Annotated[Path, typer.Argument(help="The configuration file.")],
    once: Annotated[bool, typer.Option("--once", help="Handle all that is due, then exit.")] = False,
    now: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Start the clock at this time; UTC unless it has an offset."),
    ] = None,
) -> None:
    """Run the monitors: catch up on every window that is due, then wait for the next."""
    from zoneinfo import ZoneInfo

    from shiftmon.config import load_config
    from shiftmon.config.values import parse_time
    from shiftmon.monitor.logs import logging_as

    settings = load_config(config)
    start = None if now is None else parse_time(now, ZoneInfo("UTC"))
    from shiftmon.monitor.daemon import serve
    from shiftmon.monitor.service import run_once

    with logging_as(settings):
        if not once:
            serve(config, start)
            return
        failures = run_once(settings, start)
    for failure in failures:
        typer.echo(f"error: {failure}", err=True)
    if failures:
        raise typer.Exit(
            ExitStatus.BAD_INPUT if any(failure.bad_input for failure in failures) else ExitStatus.FAILED
        )
