"""`shiftmon history`"""

import json
from pathlib import Path
from typing import Annotated

import typer


def history(
    config: Annotated[Path, typer.Argument(help="The configuration file.")],
    monitor: Annotated[str | None, typer.Option(metavar="NAME", help="Only this monitor.")] = None,
    wants_json: Annotated[bool, typer.Option("--json", help="Print it as JSON, with whole results.")] = False,
) -> None:
    """Print past windows and incidents. It works while the daemon runs."""
    from shiftmon.config import load_config
    from shiftmon.monitor.history import as_json, read_history

    settings = load_config(config)
    names = [monitor] if monitor else [each.name for each in settings.monitors]
    histories = [read_history(settings, name) for name in names]
    if wants_json:
        typer.echo(json.dumps(as_json(histories), indent=2))
        return

    from shiftmon.outputs.terminal import print_history

    for each in histories:
        print_history(each)
