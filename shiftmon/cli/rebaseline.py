"""`shiftmon rebaseline`"""

from pathlib import Path
from typing import Annotated

import typer


def rebaseline(
    config: Annotated[Path, typer.Argument(help="The configuration file, which names the new baseline.")],
    monitor: Annotated[str, typer.Argument(help="The monitor's name.")],
    start: Annotated[
        str,
        typer.Option("--from", metavar="TIME", help="In the monitor's time zone, unless it has an offset."),
    ],
) -> None:
    """Accept a change or a new model: close open incidents, and use the new baseline from TIME on."""
    from shiftmon.config import load_config
    from shiftmon.config.values import parse_time
    from shiftmon.monitor.service import rebaseline as accept

    settings = load_config(config)
    chosen = settings.monitor(monitor)
    time = parse_time(start, chosen.zone)
    accepted = accept(settings, chosen, time)
    closed = ", ".join(sorted({incident.alert for incident in accepted.closed})) or "no incident"
    typer.echo(f"Closed {closed}. The next cycle checks the windows from {time.isoformat()} on afresh.")
    if accepted.same_baseline:
        typer.echo(
            "The baseline is the same as before, so a shift that lasts will open a new incident. "
            "To accept it, point `baseline` at rows from after the change and run this again.",
            err=True,
        )
