"""`shiftmon report`"""

from pathlib import Path
from typing import Annotated

import typer

from shiftmon.errors import ConfigError


def report(
    config: Annotated[Path, typer.Argument(help="The configuration file.")],
    monitor: Annotated[str, typer.Argument(help="The monitor's name.")],
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where the page goes. By default MONITOR.html.")
    ] = None,
) -> None:
    """Write one monitor's history as a page."""
    from shiftmon.config import load_config
    from shiftmon.monitor.history import read_history
    from shiftmon.outputs.history_page import history_page

    settings = load_config(config)
    page = history_page(read_history(settings, settings.monitor(monitor).name))
    path = html or Path(f"{monitor}.html")
    try:
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror}; give --html another path") from None
    typer.echo(f"Wrote {path}")
